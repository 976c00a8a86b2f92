"""Each language's definitions, and where its imports lead."""

import pytest

from support import write
from warmline.index.parsing.chunks import chunk
from warmline.index.parsing.syntax import LANGUAGES, language_of
from warmline.index.storage.graph import Graph

# A file's path and text, the names that it defines, and the file that it imports.
CASES = [
    ("p/a.py", "from .b import c\nK = 1\nclass A:\n  def m(s): pass\n", "K A A.m", "p/b.py"),
    ("t/a.py", "import json, p.q\ndef f(): pass\n", "f", "src/p/q/__init__.py"),
    ("a.js", "const b = require('./b');\nclass A { g = () => 1 }\n", "A A.g", "b/index.js"),
    ("flow.js", "import type {B} from './b';\nclass A<+T> { m(x: B): void {} }\n", "A A.m", "b.js"),
    ("s/a.ts", "import {b} from '../b.js';\nexport const K = 1;\ntype T = 1;\n", "K T", "b.ts"),
    ("a.tsx", "import B from '@/ui/b';\nconst App = () => <B/>;\n", "App", "src/ui/b.tsx"),
    (
        "a.go",
        'package a\nimport "example.org/me/store"\ntype T[K any] struct{}\nfunc (t *T[K]) M() {}\n',
        "T T.M",
        "store/disk.go",
    ),
    (
        "src/a.rs",
        "use crate::b::{C};\nstruct S;\nimpl<T> S<T> { fn m() {} }\n",
        "S S.m",
        "src/b.rs",
    ),
    ("A.java", "import p.q.B;\nclass A { A() {} void m() {} }\n", "A A.m", "main/p/q/B.java"),
    ("a.c", '#include "b.h"\n#define K 1\nint g();\nchar *f() {}\n', "K f", "include/b.h"),
    ("a.cpp", "#include <p/b.hpp>\nnamespace n { int& A::d() {} }\n", "n.A.d", "p/b.hpp"),
    (
        "A.cs",
        "using App.Data;\nclass A { int P {get;} void M() {} }\n",
        "A A.M A.P",
        "App/Data/B.cs",
    ),
    ("a.rb", "require 'p/b'\nmodule M\n def self.ok?; end\nend\n", "M M.ok?", "lib/p/b.rb"),
    ("a.php", "<?php\nuse App\\Db\\B;\nclass A { function m() {} }\n", "A A.m", "src/Db/B.php"),
    ("a.kt", "import p.B\nobject O {\n  fun f() = 1\n}\n", "O O.f", "main/p/B.kt"),
    ("a.sh", "source ./b.sh\nK=1\nf() { :; }\n", "K f", "b.sh"),
    ("a.lua", "local b = require('p.b')\nfunction M:i() end\n", "M.i", "lua/p/b/init.lua"),
]


@pytest.mark.parametrize(("path", "text", "names", "imported"), CASES, ids=[c[0] for c in CASES])
def test_definitions_and_imports(path, text, names, imported):
    chunks, graph = chunk(path, text), Graph()
    assert sorted(name for piece in chunks for name in piece.names) == sorted(names.split())
    graph.add(path, chunks)
    assert graph.imports(path) == set()
    for other in (imported, "src/p/__init__.py", "src/p/json.py"):
        graph.add(other, [])
        graph.appeared_or_went(other)
    assert (graph.imports(path), graph.importers(imported)) == ({imported}, {path})
    graph.remove(path, chunks)
    assert (graph.importers(imported), graph.definitions) == (set(), {})


def test_every_language_of_code_has_a_case():
    assert {language_of(case[0]) for case in CASES} == {one for one in LANGUAGES if not one.prose}


def test_markdown_splits_at_its_headings():
    body = "Some words about it.\n" * 20
    chunks = chunk("a.md", f"# Guide\n{body}\n## Install\n{body}\n## Run\n{body}")
    assert [(piece.symbol, piece.header) for piece in chunks] == [
        ("Guide", ""),
        ("Install", "# Guide"),
        ("Run", "# Guide"),
    ]


def test_the_tests_that_cover_a_file(root):
    fixture = """
        --- cart.py
        --- shop.py
        import cart
        --- tests/test_cart.py
        --- tests/checkout.py
        import cart
        --- tests/test_shop.py
    """
    graph = Graph()
    for path, text in write(root, fixture).items():
        graph.add(path, chunk(path, text))
    assert graph.tests("cart.py") == {"tests/test_cart.py", "tests/checkout.py"}

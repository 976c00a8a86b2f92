"""Each language's definitions, and where its imports lead."""

import pytest

from support import write
from warmline.index.parsing.chunks import chunk
from warmline.index.parsing.languages import LANGUAGES, language_of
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
    ("q/a.py", "from flask.json import b\n", "", "flask/json/__init__.py"),
    (
        "a.swift",
        "import Kit\nlet k = 1\nstruct A { init() {} }\nextension A { func g() {} }\n",
        "k A A.init A.g",
        "Sources/Kit/b.swift",
    ),
    ("a.scala", "import p.{B, C => D}\nobject O { def f() = 1 }\n", "O O.f", "main/p/B.scala"),
    (
        "a.ex",
        "defmodule A do\n alias My.WebApp\n def f(a) when a, do: 1\n defp g do\n end\nend\n",
        "A A.f A.g",
        "lib/my/web_app.ex",
    ),
    (
        "a.zig",
        'const b = @import("b.zig");\nconst k = 1;\nconst A = struct { fn f() void {} };\n',
        "k A A.f",
        "b.zig",
    ),
    (
        "A.vue",
        '<template>\n<p/></template>\n<script setup lang="ts">\nimport B from "./B.vue"\n'
        "function f(a: T) {}\n</script>\n<style>\n.box {}\n</style>\n",
        "f box",
        "B.vue",
    ),
    (
        "A.svelte",
        "<script>import b from './b';\nfunction f() {}</script>\n{#snippet row(a)}x{/snippet}\n",
        "f row",
        "b.ts",
    ),
    ("a.html", '<p id="top"></p><script>import "./b.js"; class A {}</script>\n', "top A", "b.js"),
    (
        "a.css",
        '@import "b.css";\n.a > #c-d { color: red }\n:root { --x: 1 }\n',
        "a c-d --x",
        "b.css",
    ),
]
# These have no imports that lead to a file.
DEFINITIONS = [
    ("a.sql", "CREATE TABLE s.a (id int);\nCREATE VIEW v AS SELECT 1;\n", "a v"),
    ("a.tf", 'resource "bucket" "logs" {\n}\nlocals {\n k = 1\n}\n', "logs k"),
    (
        "a.dart",
        "class A {\n  @override\n  Future<int> f(int a) async {\n    if (a) {\n      return g(a);\n"
        "    }\n  }\n  int get x => 1;\n}\n\nvoid main() {\n}\n",
        "A A.f A.x main",
    ),
    ("a.hs", "data T = T\nf :: Int\nf = 1\n", "T f"),
    ("a.R", "fit.all <- function(x) {\n}\n", "fit.all"),
    (
        "a.proto",
        "message M {\n  message N {}\n}\nservice S {\n  rpc Get(M) returns (M);\n}",
        "M M.N S S.Get",
    ),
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


@pytest.mark.parametrize(("path", "text", "names"), DEFINITIONS, ids=[c[0] for c in DEFINITIONS])
def test_definitions(path, text, names):
    assert [name for piece in chunk(path, text) for name in piece.names] == names.split()


def test_every_grammar_of_code_has_a_case():
    parsed = {one for one in LANGUAGES if one.queries and not (one.prose or one.data)}
    assert {language_of(case[0]) for case in CASES + DEFINITIONS} >= parsed


@pytest.mark.parametrize(
    ("path", "start", "entry", "end"),
    [
        ("a.yaml", "", "{key}:\n  text: {value}\n", ""),
        ("a.toml", "", '[{key}]\ntext = "{value}"\n', ""),
        ("a.json", "{\n", '"{key}": {{\n"text": "{value}"}},\n', '"end": 1}'),
    ],
)
def test_data_splits_at_its_keys_which_define_nothing(path, start, entry, end):
    entries = (entry.format(key=key, value="word " * 40) for key in ("build", "test", "deploy"))
    chunks = chunk(path, start + "".join(entries) + end)
    assert [piece.symbol for piece in chunks][:3] == ["build", "test", "deploy"]
    assert not any(piece.names for piece in chunks)


def test_a_components_script_splits_at_its_functions():
    script = "".join(f"function {name}() {{\n  go()\n}}\n" for name in ("open", "close"))
    chunks = chunk("A.vue", f"<script>\n{script}</script>\n<template>\n<p>Hi</p>\n</template>\n")
    assert [piece.symbol for piece in chunks if "go()" in piece.text] == ["open", "close"]


PROJECTS = """
--- web/tsconfig.json
{ // Aliases
  "compilerOptions": {"baseUrl": ".", "paths": {"~lib/*": ["src/shared/*"],
    "db": ["src/store.ts"],}}
}
--- web/src/page.ts
import { a } from '~lib/dates';
import { b } from 'db';
import { c } from 'src/ui';
--- web/src/shared/dates.ts
--- web/src/store.ts
--- web/src/ui/index.ts
--- other/lib/dates.ts
--- api/go.mod
module example.org/shop/v2
--- api/cmd/main.go
package main
import ("errors"; "example.org/shop/v2"; "example.org/shop/v2/store")
--- api/shop.go
--- api/store/disk.go
--- api/errors/own.go
--- crates/core/Cargo.toml
[package]
name = "shop-core"
--- crates/core/src/lib.rs
--- crates/core/src/cart/mod.rs
--- crates/core/src/cart/line.rs
use {super::{self, tax::Rate}, crate::{money::{Cents as C, round}}};
--- crates/core/src/cart/tax.rs
--- crates/core/src/money.rs
--- crates/cli/src/money.rs
--- crates/cli/src/main.rs
use shop_core::{Shop, cart::line::Line};
--- src/main/java/org/shop/Cart.java
import org.shop.tax.*;
--- src/test/java/org/shop/CartTest.java
--- src/main/java/org/shop/tax/Rate.java
--- src/main/java/org/shop/tax/Zone.java
"""


@pytest.mark.parametrize("order", [1, -1], ids=["manifests first", "manifests last"])
def test_imports_follow_manifests_packages_and_use_trees(root, order):
    graph = Graph()
    for path, text in [*write(root, PROJECTS).items()][::order]:
        graph.add(path, chunk(path, text))
        graph.appeared_or_went(path)
        graph.imports(path)

    def imported(folder, path):
        return sorted(one.removeprefix(folder) for one in graph.imports(folder + path))

    assert imported("web/src/", "page.ts") == ["shared/dates.ts", "store.ts", "ui/index.ts"]
    assert imported("api/", "cmd/main.go") == ["shop.go", "store/disk.go"]
    assert imported("crates/core/src/", "cart/line.rs") == [
        "cart/mod.rs",
        "cart/tax.rs",
        "money.rs",
    ]
    assert imported("crates/", "cli/src/main.rs") == ["core/src/cart/line.rs", "core/src/lib.rs"]
    assert imported("src/main/java/org/shop/", "Cart.java") == ["tax/Rate.java", "tax/Zone.java"]
    assert "src/main/java/org/shop/Cart.java" in graph.package(
        "src/test/java/org/shop/CartTest.java"
    )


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

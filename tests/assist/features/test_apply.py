"""Where an answer's code block lands. `$0` is the cursor, and `$1` the end of a selection."""

import pytest

from support import span, write
from warmline.assist.state.documents import Document
from warmline.lsp.client import RequestFailed
from warmline.lsp.positions import apply_change

CART = """\
import os


class Cart:
    @property
    def size(self):
        return 1

    def total(self):
        return 2
"""
SIZE = "    def size(self):\n        return 1\n"
TS = "class Cart {\n  size(): number {\n    return 1;\n  }\n}\n"
CASES = {
    "a method alone": ("a.py", CART, "def size(self):\n    return 7", CART.replace("1", "7")),
    "a class with one member": (
        "a.py",
        CART,
        "import re\n\nclass Cart:\n    # ... existing code ...\n"
        "    def total(self):\n        return 7\n",
        CART.replace("os\n", "os\nimport re\n").replace("2", "7"),
    ),
    "a new member": (
        "a.py",
        CART,
        "class Cart:\n    def clear(self):\n        pass",
        f"{CART}\n    def clear(self):\n        pass\n",
    ),
    "a helper beside it": (
        "a.py",
        CART,
        "def size(self):\n    return 1\n\ndef half(self):\n    return 0",
        CART.replace(SIZE, f"{SIZE}\n    def half(self):\n        return 0\n"),
    ),
    "a method of TypeScript": (
        "a.ts",
        TS,
        "size(): number {\n  return 7;\n}",
        TS.replace("1", "7"),
    ),
    "the selection": (
        "a.py",
        CART.replace("return 2", "$0return 2$1"),
        "n = 7\nreturn n",
        CART.replace("return 2", "n = 7\n        return n"),
    ),
    "an empty line": (
        "a.py",
        CART.replace(SIZE, f"{SIZE}$0"),
        "def half(self):\n    return 0",
        CART.replace(SIZE, f"{SIZE}    def half(self):\n        return 0"),
    ),
    "line ends": (
        "a.py",
        CART.replace("\n", "\r\n"),
        "def size(self):\n    return 7",
        CART.replace("1", "7"),
    ),
}


def applied(text, changes):
    document = Document("", "", text)
    for change in changes[::-1]:
        ends = [(at["line"], at["character"]) for at in map(change["range"].get, ("start", "end"))]
        apply_change(document, change["newText"], tuple(ends), "utf-32")
    return document.text


def apply(editor, file, marked, code):
    ends = [
        marked.partition(mark)[0].replace("$0", "").split("\n")
        for mark in ("$0", "$1")
        if mark in marked
    ] or [[""]]
    place = span(*(n for lines in (ends[0], ends[-1]) for n in (len(lines) - 1, len(lines[-1]))))
    editor.open(uri := file.as_uri(), text := marked.replace("$0", "").replace("$1", ""))
    edit = editor.request("warmline/apply", code=code, textDocument={"uri": uri}, range=place)
    return applied(text, edit["changes"][uri])


@pytest.mark.parametrize(("name", "before", "code", "after"), CASES.values(), ids=CASES)
def test_a_block_lands_where_it_belongs(daemon, root, name, before, code, after):
    assert apply(editor := daemon.editor(root), root / name, before, code) == after
    assert editor.warnings == []


def test_a_block_goes_to_the_source_that_defines_it(daemon, root):
    write(root, f"--- cart.py\n{CART}")
    editor, uri = daemon.editor(root), (root / "cart.py").as_uri()
    editor.sync()
    code = "def total(self):\n    return 7\n\nprint(Cart().total())"
    changes = editor.request("warmline/apply", code=code, sources=[{"uri": uri}])["changes"]
    assert applied(CART, changes[uri]) == CART.replace("2", "7")
    assert "'print(Cart().total())'" in editor.warnings[0]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def size(self):\n    # ... rest of the code\n    return 7", "leaves out some code"),
        ("def size(self):\n    return eval('7')", "a rule forbids"),
        ("x = (", "would not parse"),
    ],
)
def test_a_block_that_would_do_harm_is_refused(daemon, root, code, message):
    write(root, "--- AGENTS.md\nforbid: eval\n")
    (editor := daemon.editor(root)).sync()
    with pytest.raises(RequestFailed, match=message):
        apply(editor, root / "a.py", CART, code)

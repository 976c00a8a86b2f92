from hypothesis import given
from hypothesis import strategies as st

from support import functions
from warmline.index.parsing.chunks import LARGEST, TYPICAL, chunk


def symbols(path, text):
    return [piece.symbol for piece in chunk(path, text)]


def test_functions_and_small_classes_stay_whole():
    text = "import os\n\n# Why.\n@cached\ndef a():\n    pass\n\nclass B:\n    def c(self): ...\n"
    imports, a, b = chunk("x.py", text)
    assert imports.text == "import os"
    assert (a.symbol, a.start, a.end, a.signature) == ("a", 2, 5, "def a():")
    assert b.symbol == "B"


def test_a_large_class_splits_and_keeps_its_signature_as_a_header():
    methods = "".join(f"    {line}\n" for line in functions(20).splitlines())
    first, *rest = chunk("x.py", f'class Big(Base):\n    """Doc."""\n\n{methods}')
    assert first.symbol == "Big"
    assert [piece.symbol for piece in rest] == [f"Big.step_{i}" for i in range(20)]
    assert {piece.header for piece in rest} == {"class Big(Base):"}


def test_javascript_and_typescript_definitions():
    script = (
        "export const add = (a, b) => a + b;\nfunction* walk() {}\nexports.go = function () {};\n"
    )
    assert symbols("x.js", script) == ["add", "walk", "exports.go"]
    typed = "export interface Shape { area(): number }\ntype Id = string;\nexport class A {}\n"
    assert symbols("x.ts", typed) == ["Shape", "Id", "A"]
    assert symbols("x.tsx", "const App = () => <p>hi</p>;\n") == ["App"]


def test_other_text_becomes_line_windows():
    text = "".join(f"Line number {i} of some notes.\n" for i in range(1000))
    chunks = chunk("notes.txt", text)
    assert "".join(f"{piece.text}\n" for piece in chunks) == text
    assert max(len(piece.text) for piece in chunks) <= LARGEST + TYPICAL


def test_deep_nesting_and_broken_syntax_are_still_text():
    assert chunk("x.py", "x = " + "[\n" * 10_000 + "]\n" * 10_000)[0].text.startswith("x = [")
    assert "needle" in "".join(piece.text for piece in chunk("x.py", "def (:\n  needle )(\n"))


PIECES = st.sampled_from(
    [
        "def f{0}():\n    return {0}\n",
        "class C{0}:\n    size = {0}\n",
        "LIMIT_{0} = {0}\n",
        "TABLE_{0} = dict(alpha={0}, beta='a long enough value', gamma=None, delta=[1, 2, 3])\n",
        "# Note {0}.\n",
    ]
)


@given(st.lists(PIECES, max_size=150), st.data())
def test_adding_a_function_anywhere_makes_at_most_two_chunks_new(templates, data):
    pieces = [template.format(i) for i, template in enumerate(templates)]
    before = {piece.titled for piece in chunk("x.py", "\n".join(pieces))}
    pieces.insert(data.draw(st.integers(0, len(pieces))), "def added():\n    return 0\n")
    assert 1 <= len({piece.titled for piece in chunk("x.py", "\n".join(pieces))} - before) <= 2


@given(st.text("def x():\n\t{}[]#'é\f\u2028", max_size=300), st.sampled_from(["a.py", "a.ts", "a"]))
def test_chunks_are_the_files_own_lines_and_miss_no_word(text, path):
    lines = text.split("\n")
    covered = []
    for piece in chunk(path, text):
        assert piece.text == "\n".join(lines[piece.start : piece.end + 1])
        covered += range(piece.start, piece.end + 1)
    assert covered == sorted(set(covered))
    assert {i for i, line in enumerate(lines) if any(map(str.isalnum, line))} <= set(covered)

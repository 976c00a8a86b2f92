"""Jupyter notebooks, as files and as the cells that VS Code opens."""

import json

import pytest

from support import paths, suggestion

CODE = ["def smooth(frame):\n", '    return frame["räin"].rolling(7).mean()\n']


def notebook(output="", indent=1, source=CODE):
    cells = [
        {"cell_type": "markdown", "source": ["Weekly puffins"]},
        {"cell_type": "code", "source": []},
        {
            "cell_type": "code",
            "outputs": [{"data": {"text/plain": [output] * 3}}],
            "source": source,
        },
        {"cell_type": "code", "outputs": [], "source": ["%time smooth(gauge)"]},
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=indent)


@pytest.mark.parametrize("indent", [1, None])
@pytest.mark.parametrize("source", [CODE, "".join(CODE)], ids=["lines", "one string"])
def test_cells_are_indexed_as_code_without_their_outputs(daemon, root, indent, source):
    (root / "rain.ipynb").write_text(text := notebook("plotted " * 200_000, indent, source))
    (editor := daemon.editor(root)).sync()
    [hit, use] = editor.search("smooth")[:2]
    assert (hit["symbol"], hit["text"]) == ("smooth", "".join(CODE).rstrip())
    assert use["text"] == "%time smooth(gauge)"
    assert editor.search("puffins")[0]["text"] == "# Weekly puffins"
    assert not any("plotted" in hit["text"] for hit in editor.search("plotted"))
    if indent:
        assert "def smooth" in text.split("\n")[hit["line"]]


def test_a_damaged_notebook_is_counted_and_an_open_one_is_searched_as_code(daemon, root):
    (root / "rain.ipynb").write_text(notebook()[:-20])
    (editor := daemon.editor(root)).sync()
    assert editor.status()["roots"][0]["skipped"] == {"damaged notebook": 1}
    editor.open((root / "rain.ipynb").as_uri(), notebook())
    assert paths(editor, '"räin"')[0] == "rain.ipynb"


def test_a_cell_completes_from_the_other_cells_and_the_project(daemon, root):
    lines = "result = summarise_rainfall(frame, days=7)\n", "weekly = aggregate_by_week(gauge)\n"
    (root / "a.py").write_text(lines[0] * 2)
    (editor := daemon.editor(root)).sync()
    cells = [f"vscode-notebook-cell:{root}/n.ipynb#W{n}" for n in range(3)]
    editor.open(cells[0], lines[1] * 2, "python")
    for cell, line in zip(cells[1:], lines, strict=True):
        editor.open(cell, line[:20], "python")
        assert suggestion(editor, (cell, 0, 20), invoked=True).startswith(line[20:26])

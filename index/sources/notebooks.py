"""A Jupyter notebook as the code of its cells."""

import json

SUFFIX = ".ipynb"
CELL_GAP = 3  # So many blank lines stand between two cells, at least.


def is_notebook(path: str) -> bool:
    return path.lower().endswith(SUFFIX)


def cells_as_code(text: str) -> str:
    """Keeps each line on the row where the JSON has it, so that a place suits any text editor.

    Outputs are dropped, and prose becomes comments. Raises ValueError if it is no notebook.
    """
    lines: list[str] = []
    at = row = 0
    for cell in _cells(text):
        source = cell.get("source", [])
        source = source if isinstance(source, list) else [source]
        start = max(at, text.find('"source"', at))
        first = text.find('"', start + len('"source"')) if source else start
        at, row = start + 1, row + text.count("\n", at, start + 1)
        gap = max(CELL_GAP * bool(lines), row + text.count("\n", at, first) - len(lines))
        own = "".join(map(str, source)).removesuffix("\n").split("\n")
        mark = "" if cell.get("cell_type") == "code" else "# "
        lines += [""] * gap + [mark + line for line in own]
    return "\n".join(lines).replace("\r", "").encode(errors="replace").decode()


def _cells(text: str) -> list[dict[str, object]]:
    match json.loads(text):
        case {"cells": list(cells)} if all(isinstance(cell, dict) for cell in cells):
            return cells
    raise ValueError("it has no list of cells")

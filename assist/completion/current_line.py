"""The line being typed. What is known of it holds until something outside it changes."""

from dataclasses import dataclass

from ...index.query.recall import BUFFER_BYTES, Recall
from ...index.sources.secrets import redact
from ...index.storage.segments import flatten
from ..state.cursor import Cursor, joined
from .confidence import Trust
from .predictor import Predictor
from .shaping import indent_unit

STYLE_ROWS = 50  # The indentation is judged from this many rows on each side of the cursor.

# The other open files of the cursor's workspace, by path, most recently used first.
Others = dict[str, list[str]]


@dataclass(frozen=True)
class Inputs:
    others: Others
    trust: Trust
    repository: bool  # recall looks beyond the current file
    on_battery: bool


class CurrentLine:
    def __init__(self, cursor: Cursor, inputs: Inputs) -> None:
        self.cursor = cursor
        self._inputs = (cursor.version, inputs)
        nearby = cursor.lines[max(0, cursor.row - STYLE_ROWS) : cursor.row + STYLE_ROWS]
        self.indent_unit = indent_unit(nearby)
        recall, indent = _recall(cursor, inputs), ord(self.indent_unit[0])
        self.predictor = Predictor(recall, inputs.trust, indent, inputs.on_battery)

    @property
    def typed(self) -> bytes:
        return redact(self.cursor.typed).encode()

    def follow(self, cursor: Cursor, inputs: Inputs) -> bool:
        """Move to `cursor`, if it is on the same line and nothing else has changed."""
        old, row = self.cursor, cursor.row
        same = (
            (old.uri, old.row) == (cursor.uri, row)
            and self._inputs == (cursor.version, inputs)
            and old.lines[:row] == cursor.lines[:row]
            and old.lines[row + 1 :] == cursor.lines[row + 1 :]
        )
        if same:
            self.cursor = cursor
            self.predictor.observe(self.typed)
        return same


def _recall(cursor: Cursor, inputs: Inputs) -> Recall:
    others, workspace = (inputs.others, cursor.workspace) if inputs.repository else ({}, None)

    def flat(lines: list[str]) -> bytes:
        return flatten(redact(joined(lines)))

    # An open file is read from its buffer if there is room, and its saved text is then hidden.
    hidden, buffers, room = [cursor.path], [], BUFFER_BYTES
    for path, lines in others.items():
        if (size := sum(map(len, lines))) <= room:
            hidden.append(path)
            buffers.insert(0, flat(lines))
            room -= size
    above = flat(cursor.lines[cursor.rows_above(BUFFER_BYTES) : cursor.row])
    below = flat(cursor.lines_below(BUFFER_BYTES))
    segments = workspace.recall(cursor.path, list(others), hidden) if workspace else []
    return Recall(above, below, b"\0\n".join(buffers), segments)

"""Lists in brackets, such as parameters, arguments and imported names."""

import re
from dataclasses import dataclass

from .source_file import SourceFile

MAX_CHARACTERS = 4000
_MARKS = re.compile(r"[][(){},]")
_TYPE_MARKS = re.compile(r"[][(){},]|(?<=\w)<|(?<![-=])>")

Splice = tuple[int, int, str]  # The text between two offsets is replaced.


@dataclass(frozen=True)
class CommaList:
    text: str  # of the whole file
    spans: list[tuple[int, int]]
    start: int
    end: int  # where its closing bracket stands

    @property
    def items(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]

    def without(self, index: int) -> Splice:
        start, end = self.spans[index]
        if index + 1 < len(self.spans):
            return start, self.spans[index + 1][0], ""
        return (self.spans[index - 1][1], end, "") if index else (self.start, self.end, "")

    def with_item(self, index: int, item: str) -> Splice:
        """The item gets a line of its own if the last one has."""
        if not self.spans:
            return self.start, self.start, item
        last = self.spans[-1][0]
        lead = self.text[self.text.rfind("\n", 0, last) + 1 : last]
        comma = ", " if lead.strip() else f",\n{lead}"
        if index:
            return self.spans[index - 1][1], self.spans[index - 1][1], comma + item
        return self.spans[0][0], self.spans[0][0], item + comma


def read_list(
    file: SourceFile, start: int, end: int | None = None, has_types: bool = False
) -> CommaList | None:
    """Reads from `start` to the bracket that closes it, or else to `end`."""
    code, depth, cuts = file.code, 0, [start - 1]
    for mark in (_TYPE_MARKS if has_types else _MARKS).finditer(
        code, start, end or start + MAX_CHARACTERS
    ):
        depth += (mark[0] in "([{<") - (mark[0] in ")]}>")
        if depth < 0:
            end = mark.start()
            break
        if not depth and mark[0] == ",":
            cuts.append(mark.start())
    if end is None:
        return None
    spans = []
    for cut, stop in zip(cuts, [*cuts[1:], end], strict=True):
        if item := (piece := code[cut + 1 : stop]).strip():
            spans.append((first := stop - len(piece.lstrip()), first + len(item)))
    return CommaList(file.text, spans, start, end)


def callee(file: SourceFile, offset: int) -> str:
    """The name before the innermost bracket around `offset`."""
    depth, code = 0, file.code
    for mark in reversed([*_MARKS.finditer(code, max(0, offset - MAX_CHARACTERS), offset)]):
        depth += (mark[0] in ")]}") - (mark[0] in "([{")
        if depth < 0:
            return re.split(r"\W", code[max(0, mark.start() - 100) : mark.start()])[-1]
    return ""

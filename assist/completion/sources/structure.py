"""What the lines around say by their layout: brackets left open, and lines not to be repeated."""

import re
from functools import lru_cache

import numpy as np

from ..brackets import expected
from .context import Context, Typed

VOTES, PEAKS, FACTS = 1, 3, 13
COMMENT = re.compile(rb"(?:^|\s)(?://|#(?![\[!\w])|/\*|--\s)|^\*(?:\s|$)")
CLOSER = re.compile(rb"\s*[)\]}>]")
CONSTRUCTOR = re.compile(
    rb"\b(?:__init__|constructor|initialize|fn new|(?:public|private) [A-Z]\w*)\("
)
FUNCTION = re.compile(rb"(?!\s*class\b).*\(")
ENCLOSING_ROWS = 200


def enclosing(lines: list[bytes], depth: int | None) -> list[int]:
    """The rows of the headers whose blocks hold a line of this depth, innermost first."""
    rows: list[int] = []
    limit, in_header = (_depth(lines[-1]) + 1 if depth is None and lines else depth or 0), False
    for row in range(len(lines) - 1, max(-1, len(lines) - ENCLOSING_ROWS), -1):
        if in_header or _depth(lines[row]) < limit:
            rows.append(row)
            # A header that ends with `) {` or `):` began on an earlier line.
            if _depth(lines[row]) <= limit:
                limit, in_header = _depth(lines[row]), bool(CLOSER.match(lines[row]))
        if not limit and not in_header:
            break
    return rows


def function_start(context: Context, depth: int | None) -> int:
    """The first token of the outermost header with brackets. Names since are likely in scope."""
    lines = context.lines_above
    headers = [row for row in enclosing(lines, depth) if FUNCTION.match(lines[row])]
    row = context.rows[-1] + 1 - len(lines) + min(headers, default=len(lines))
    return int(context.rows.searchsorted(row))


class Structure:
    def __init__(self, context: Context) -> None:
        self._lines = above = context.lines_above
        self._above = above[-1] if above else b""
        self._below = context.lines_below[0] if context.lines_below else b""
        self._in_docstring = sum(line.count(b'"""') for line in above) % 2
        self._closers = lru_cache(4)(self._find_closers)
        self._in_constructor = lru_cache(4)(self._find_constructor)

    def vote(self, typed: Typed) -> tuple[np.ndarray, np.ndarray]:
        votes, peaks, line = np.zeros((VOTES, 256)), np.zeros((PEAKS, 256)), typed.line
        closers = self._closers(typed.depth)
        if closers.startswith(line) and closers != line:
            votes[0, closers[len(line)]] = 1
        for row, neighbour in enumerate((self._previous(typed), self._below.strip())):
            if (neighbour := neighbour + b"\n").startswith(line):
                peaks[row, neighbour[len(line)]] = (1 + len(line)) / len(neighbour)
        # Lines of a list end alike.
        if (previous := self._previous(typed)) and not expected(line) and line:
            peaks[2, 10 if line[-1] == previous[-1] else previous[-1]] = 1
        return votes, peaks

    def facts(self, typed: Typed) -> list[float]:
        """What holds for every candidate alike."""
        previous, depth = self._previous(typed), typed.depth
        above, below = _depth(self._above), _depth(self._below)
        steps = (
            [0] * 5
            if depth is None
            else [1, depth < above, depth > above, depth < below, depth > below]
        )
        prose = [bool(COMMENT.search(text)) for text in (typed.line, previous, self._below.strip())]
        opens = previous[-1:] in (b"{", b"(", b"[", b":")
        longer = max(-1, min(1, (len(typed.line) - len(previous)) / 20))
        inside = self._in_docstring, self._in_constructor(depth)
        return [*steps, *prose, *inside, opens, previous.endswith(b","), longer]

    def _previous(self, typed: Typed) -> bytes:
        if typed.depth is not None:
            return self._above.strip()
        return b"".join(typed.tokens).rpartition(b"\n")[0].rpartition(b"\n")[2]

    def _find_constructor(self, depth: int | None) -> bool:
        return any(CONSTRUCTOR.search(self._lines[row]) for row in enclosing(self._lines, depth))

    def _find_closers(self, depth: int | None) -> bytes:
        """What closes the brackets that the last line of this depth has left open."""
        rows = [] if depth is None else enclosing(self._lines, depth + 1)
        return expected(self._lines[rows[0]])[::-1] if rows else b""


def _depth(line: bytes) -> int:
    return len(line) - len(line.lstrip())

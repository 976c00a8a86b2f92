"""Where a name or a quoted string stands in a chunk, and which line a question is about."""

import re
from functools import lru_cache

from ..parsing.chunks import Chunk
from ..parsing.terms import IDEOGRAPHS
from ..sources.secrets import Screened


@lru_cache(64)
def pattern(text: str, is_word: bool) -> re.Pattern[str]:
    """Chinese and Japanese put no space between words, so those have no edges to check."""
    literal, letter = re.escape(text), rf"[^\W{IDEOGRAPHS}]"
    if not is_word or re.search(f"[{IDEOGRAPHS}]", text):
        return re.compile(literal)
    return re.compile(rf"{literal}(?!{letter})(?<!{letter}{literal})")


def rows_with(chunk: Chunk, sought: re.Pattern[str]) -> list[int]:
    rows, row, done = [], chunk.start, 0
    for match in sought.finditer(chunk.text):
        row, done = row + chunk.text.count("\n", done, match.start()), match.start()
        rows.append(row)
    return [*dict.fromkeys(rows)]


def line_of(chunk: Chunk, row: int) -> Screened:
    return chunk.text.split("\n")[row - chunk.start]


def defining_row(chunk: Chunk, name: str) -> int | None:
    rows = zip(chunk.names, chunk.rows, strict=False)
    return next((chunk.start + row for own, row in rows if f".{own}".endswith(f".{name}")), None)


def best_row(chunk: Chunk, wanted: set[str]) -> int:
    """The line with the most of the terms `wanted`. A definition's first is favoured."""
    lines = chunk.text.lower().split("\n")
    signature = chunk.signature.lower()

    def worth(line: str) -> float:
        letters = sum(len(term) for term in wanted if term in line) + 1
        return letters * (2 if signature and line.startswith(signature) else 1)

    return chunk.start + lines.index(max(lines, key=worth))

"""The excerpts of other code that the model reads before the file being edited."""

import re
from collections import Counter

from ...index.messages import Hit
from ...kvcache.prompt import Excerpt, Screened
from ..state.cursor import Cursor, fitting, joined

QUERY_ABOVE, QUERY_BELOW = 8, 3  # lines
QUERY_LINE_CHARACTERS = 200
EXCERPT_CHARACTERS = 520
RUN_ON = 0.3  # This share of an excerpt shows what comes after the matching lines.

WORD = re.compile(r"\w\w+")


def query(cursor: Cursor) -> str:
    below = cursor.lines[cursor.row + 1 : cursor.row + 1 + QUERY_BELOW]
    above = cursor.lines[max(0, cursor.row - QUERY_ABOVE) : cursor.row + 1]
    return joined(line[:QUERY_LINE_CHARACTERS] for line in (*below, *above))


def choose(cursor: Cursor, shown: range, hits: list[Hit], budget: int) -> tuple[Excerpt, ...]:
    """Returns excerpts with the best last, nearest the cursor. The rows `shown` are left out."""
    pieces: list[tuple[Hit, list[Screened]]] = []
    for hit in hits:
        rows = enumerate(hit.chunk.text.split("\n"), hit.chunk.start)
        own = hit.path == cursor.path
        pieces.append((hit, [line for row, line in rows if not (own and row in shown)]))
    wanted = set(WORD.findall(query(cursor)))
    words = [[wanted.intersection(WORD.findall(line)) for line in lines] for _, lines in pieces]
    commonness = Counter(word for lines in words for word in set().union(*lines))
    size = budget // max(1, round(budget / EXCERPT_CHARACTERS))
    chosen: list[Excerpt] = []
    for (hit, lines), line_words in zip(pieces, words, strict=True):
        room = min(size, budget)

        def likeness(start: int, lines: list = lines, found: list = line_words) -> float:
            count = fitting(lines[start:], int(size * (1 - RUN_ON)))
            return sum(commonness[w] ** -0.5 for w in sorted(set().union(*found[start:][:count])))

        start = max(range(len(lines)), key=likeness, default=0)
        end = start + fitting(lines[start:], room)
        start = end - fitting(reversed(lines[:end]), room)
        text = "".join(line + "\n" for line in lines[start:end])
        if end - start > 1 and all(text != other.text for other in chosen):
            chosen.append(Excerpt(hit.path, text))
            budget -= len(text) + len(hit.path)
    return tuple(reversed(chosen))

"""Where a prediction ends and becomes a suggestion."""

import re
import statistics
from dataclasses import dataclass
from itertools import pairwise

from ...index.query.recall import IS_WORD
from ..state.cursor import depth_of
from .brackets import expected

# A right suggestion is worth its length, and a wrong one costs a distraction, in characters.
DISTRACTION = 5.0
LEAST_ODDS = 1.7  # However long a suggestion is, its odds of being right must be at least this.
EAGERNESS_RANGE = 6.0  # Eagerness 0 multiplies the cost and the odds by this, and 1 divides them.
SHORTEST = 2  # Accepting a single character would save no keystroke.

WORD = re.compile(r"\w")
LOOP = re.compile(rb"(\S.{1,29}?)\1{3}")
OPENS_BLOCK = re.compile(r"([:{(\[]|=>|\bdo|\bthen)\s*$")
CLOSES_BLOCK = re.compile(r"\s*([)}\]]|end\b)")


@dataclass(frozen=True)
class Line:
    """A predicted line. Its last byte is never suggested: it is a newline, or the first doubt."""

    text: bytes
    confidences: list[float]  # Each is the chance that the text is right up to that byte.


def threshold(eagerness: float) -> float:
    """The confidence below which nothing is shown."""
    odds = LEAST_ODDS * _caution(eagerness)
    return odds / (1 + odds)


def _caution(eagerness: float) -> float:
    return EAGERNESS_RANGE ** (1 - 2 * eagerness)


def ends(typed: bytes, text: bytes, following: bytes) -> list[int]:
    """The lengths at which `text`, a line's prediction, makes a clean insertion."""
    limit = len(text) - 1
    if loop := LOOP.search(text):
        limit = min(limit, loop.end(1))
    try:
        text[:limit].decode()
    except UnicodeDecodeError as error:
        limit = error.start
    inside_word = (IS_WORD[a] and IS_WORD[b] for a, b in pairwise(text[: limit + 1]))
    found = [end for end, inside in enumerate(inside_word, 1) if not inside and text[:end].strip()]
    return _before(following.strip(), typed, text, found) if following.strip() else found


def best_end(line: Line, choices: list[int], eagerness: float) -> int:
    """The length that is worth most, or 0 if none is worth showing."""

    def worth(end: int) -> float:
        right = line.confidences[end - 1]
        return right * end - (1 - right) * DISTRACTION * _caution(eagerness)

    likely = (end for end in choices if line.confidences[end - 1] >= threshold(eagerness))
    best = max((end for end in likely if end >= SHORTEST), key=worth, default=0)
    return best if best and worth(best) > 0 else 0


def _before(following: bytes, typed: bytes, text: bytes, choices: list[int]) -> list[int]:
    """The `choices` that neither repeat the rest of the line nor unbalance its brackets."""
    stack = expected(typed)
    depths = (len(expected(following[:end], stack)) for end in range(len(following) + 1))
    supplied = len(stack) - min(depths)  # The editor has already typed these closers.
    for start in range(len(text)):
        depth = len(expected(text[:start], stack))
        rest = text[start:].rstrip()
        closes = len(expected(text[: start + 1], stack)) < supplied
        repeats = rest.startswith(following) or (bool(rest) and following.startswith(rest))
        if closes or (repeats and depth <= max(supplied, len(stack) * (not supplied))):
            choices = [end for end in choices if end <= start]
            break
    return [end for end in choices if len(expected(text[:end], stack)) <= len(stack)]


def missing_indent(previous: str, typed: str, unit: str) -> str:
    """The indentation of a block's first line, if the editor has left the cursor at the margin."""
    is_missing = not typed and OPENS_BLOCK.search(previous)
    return previous[: depth_of(previous)] + unit if is_missing else ""


def indent_unit(lines: list[str]) -> str:
    """What `lines` indent by."""
    if any(line.startswith("\t") for line in lines):
        return "\t"
    depths = [depth_of(line) for line in lines if line.strip()]
    steps = [b - a for a, b in pairwise(depths) if 1 < b - a <= 8]
    return " " * statistics.mode(steps or [4])


def starts_empty_block(previous: str, line: str, following: str) -> bool:
    """Whether `line` is blank, and is the only line of the block that `previous` opens."""
    opens = not line.strip() and OPENS_BLOCK.search(previous) is not None
    return opens and depth_of(following) <= depth_of(previous)


def continues_block(lines: list[str], new: str, following: str) -> bool:
    """Whether `new` belongs after `lines`, the cursor's and those suggested under it.

    `following` is the buffer's next line that is not blank.
    """
    if not new.strip() or new.rstrip() == following.rstrip() or new in lines[-2:]:
        return False
    depth, first = depth_of(new), depth_of(lines[0])
    if not OPENS_BLOCK.search(lines[0]):
        return depth >= first
    if len(lines) > 1 and depth_of(lines[-1]) <= first:
        return False
    return depth > first or (depth == first and CLOSES_BLOCK.match(new) is not None)

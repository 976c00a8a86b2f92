"""Where a prediction ends and becomes a suggestion."""

import re
from dataclasses import dataclass

from ..index.recall import IS_WORD
from .brackets import expected

# A suggestion is worth its length, less the bother of reading and accepting it, if it is right,
# and costs a distraction if it is wrong. Both are in characters.
BOTHER = 2.0
DISTRACTION = 4.0
EAGERNESS_RANGE = 8.0  # the costs at eagerness 0 are this many times those at 0.5
LENGTH_POWER = 1.0

LOOP = re.compile(rb"(\S.{1,29}?)\1{3}")
OPENS_BLOCK = re.compile(r"([:{(\[]|=>|\bdo|\bthen)\s*$")
CLOSES_BLOCK = re.compile(r"\s*([)}\]]|end\b)")


@dataclass(frozen=True)
class Line:
    """A predicted line. Its last byte is only a look ahead: a newline, or where doubt set in."""

    text: bytes
    confidences: list[float]  # that the text is right up to and including each byte

    @property
    def complete(self) -> bool:
        return self.text.endswith(b"\n")


def hopeless(eagerness: float) -> float:
    """The confidence below which no suggestion can gain from going on."""
    return 0.6 - 0.5 * eagerness


def ends(typed: bytes, text: bytes, following: bytes) -> list[int]:
    """The lengths at which `text`, a line's prediction, makes a clean insertion."""
    limit = len(text) - 1
    if loop := LOOP.search(text):
        limit = min(limit, loop.end(1))
    try:
        text[:limit].decode()
    except UnicodeDecodeError as error:
        limit = error.start
    found = [
        end
        for end in range(1, limit + 1)
        if not (IS_WORD[text[end - 1]] and IS_WORD[text[end]]) and text[:end].strip()
    ]
    return _before(following.strip(), typed, text, found) if following.strip() else found


def best_end(line: Line, choices: list[int], eagerness: float) -> int:
    """The length that is worth most, or 0 if none is worth showing."""
    scale = EAGERNESS_RANGE ** (1 - 2 * eagerness)

    def worth(end: int) -> float:
        right = line.confidences[end - 1]
        return right * (end - BOTHER) - (1 - right) * DISTRACTION * scale

    best = max(choices, key=worth, default=0)
    return best if best and worth(best) > 0 else 0


def _before(following: bytes, typed: bytes, text: bytes, choices: list[int]) -> list[int]:
    """The `choices` that neither repeat the rest of the line nor unbalance its brackets."""
    stack = expected(typed)
    depths = (len(expected(following[:end], stack)) for end in range(len(following) + 1))
    supplied = len(stack) - min(depths)  # closers that the editor has put there already
    for start in range(len(text)):
        depth = len(expected(text[:start], stack))
        rest = text[start:].rstrip()
        closes = len(expected(text[: start + 1], stack)) < supplied
        repeats = rest.startswith(following) or (bool(rest) and following.startswith(rest))
        if closes or (repeats and depth <= max(supplied, len(stack) * (not supplied))):
            choices = [end for end in choices if end <= start]
            break
    return [end for end in choices if len(expected(text[:end], stack)) <= len(stack)]


def depth_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def starts_empty_block(previous: str, line: str, following: str) -> bool:
    """Whether `line` is blank and all that the block opened by `previous` holds."""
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

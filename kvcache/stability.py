"""Which files go into a repository's snapshot, and in what order.

A changed token invalidates every later one, so the files least likely to change come first.
"""

import math
from dataclasses import dataclass

from .prompt import Excerpt

DEMOTED_SECONDS = 24 * 3600  # how long a saved file stays out
SHORTLIST = 24
LARGEST_SHARE = 0.4  # of the budget; a larger file enters as an outline
SMALLEST = 80  # characters; less is not worth its title


@dataclass(frozen=True)
class Candidate:
    path: str
    size: int
    is_code: bool
    importers: int
    commits: int  # recent ones that changed it
    saved_at: float | None


def shortlist(candidates: list[Candidate], budget: int, now: float) -> list[Candidate]:
    """The quiet files most worth their tokens, best first; all of them if they all fit."""
    quiet = [c for c in candidates if c.saved_at is None or now - c.saved_at > DEMOTED_SECONDS]
    quiet.sort(key=lambda c: (not c.is_code, -_worth(c), c.path))
    return quiet if _fits(quiet, budget) else quiet[:SHORTLIST]


def admit(
    ranked: list[Candidate], texts: list[tuple[str, str]], budget: int
) -> tuple[Excerpt, ...]:
    """Fill `budget` characters from a shortlist, given each file's text and outline."""
    whole = _fits(ranked, budget)
    largest = int(budget * LARGEST_SHARE)
    admitted: list[tuple[int, str, str]] = []
    for candidate, (text, outline) in zip(ranked, texts, strict=True):
        room = min(largest, budget - len(candidate.path))
        if not whole and len(text) > room:
            text = (outline if len(outline) >= SMALLEST else text)[: max(room, 0)]
            text = text[: text.rfind("\n") + 1]
            if len(text) < SMALLEST:
                continue
        admitted.append((candidate.commits, candidate.path, text))
        budget -= len(candidate.path) + len(text)
    return tuple(Excerpt(path, text) for _, path, text in sorted(admitted))


def _fits(candidates: list[Candidate], budget: int) -> bool:
    return sum(len(c.path) + c.size for c in candidates) <= budget


def _worth(candidate: Candidate) -> float:
    """In coarse steps, so that one more import or commit rarely changes the choice."""
    return (1 + candidate.importers.bit_length()) / math.sqrt(1 + candidate.commits.bit_length())

"""What past commits say of files and chunks: what each is for, and where the work goes on.

Only commits that HEAD reaches are read. Their terms and the hashes of their lines stay in memory,
and nothing of them is stored or shown.
"""

import math
import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..parsing.languages import is_code
from ..parsing.terms import keywords, terms
from ..sources import git

COMMITS, BATCH = 2000, 100
MAX_FILES = 20  # A commit that changes more says little of any one of them.
MESSAGE_CHARACTERS = 400
SHORTEST_LINE = 12  # Shorter lines are much alike.
_TRAILER = re.compile(r"^[\w-]+-(?:by|id): .*|\w+://\S+", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class _Commit:
    terms: frozenset[str]
    paths: tuple[str, ...]  # of code
    lines: np.ndarray  # the hashes of those that it wrote, and of their neighbours


class History:
    """Commits are known by their age: the latest is 0."""

    def __init__(self, commits: list[_Commit]) -> None:
        self._commits = commits
        by_term, by_path = defaultdict(list), defaultdict(list)
        for age, commit in enumerate(commits):
            for term in commit.terms:
                by_term[term].append(age)
            for path in commit.paths:
                by_path[path].append(age)
        self._by_term: dict[str, list[int]] = dict(by_term)
        self.ages = {path: np.array(ages) for path, ages in by_path.items()}
        self.shares = np.array([1 / len(commit.paths) for commit in commits])  # of each file
        self._lengths = np.sqrt([4 + len(commit.terms) for commit in commits])
        self.authors = lru_cache(4096)(self._authors)
        self._writers = lru_cache(256)(self._writers_of)

    def __len__(self) -> int:
        return len(self._commits)

    def paths(self, age: int) -> tuple[str, ...]:
        return self._commits[age].paths

    def likeness(self, wanted: set[str]) -> tuple[np.ndarray, np.ndarray]:
        """How like each commit's message is, from 0 to 1, and its share of the terms' uses."""
        likeness, shares, most = np.zeros(len(self)), np.zeros(len(self)), 1e-9
        for term in wanted:
            ages = self._by_term.get(term, [])
            rarity = math.log((len(self) + 2) / (len(ages) + 1))
            likeness[ages] += rarity
            shares[ages] += rarity / (len(ages) + 1)
            most += rarity
        scale = np.minimum(1, math.sqrt(4 + len(wanted)) / self._lengths)
        return likeness * scale / most, shares / most

    def _authors(self, path: str, text: str) -> list[int]:
        """The commits that wrote any line of `text`."""
        writers = self._writers(path)
        lines = map(hash, map(str.strip, text.split("\n"))) if writers else ()
        return sorted({*map(writers.__getitem__, writers.keys() & lines)})

    def _writers_of(self, path: str) -> dict[int, int]:
        writers: dict[int, int] = {}
        for age in self.ages[path][::-1].tolist() if path in self.ages else ():
            writers |= dict.fromkeys(self._commits[age].lines.tolist(), age)
        return writers


class HistoryReader:
    """Follows HEAD. `history` is replaced whole, as other threads read it."""

    def __init__(self, root: Path) -> None:
        self._root, self.history = root, History([])
        self._head: list[str] = []
        self._known: dict[str, _Commit | None] = {}

    def advance(self) -> bool:
        """Reads a few commits, and returns whether more are left."""
        try:
            if git.ordinary_commits(self._root, 1) == self._head:
                return False
            ids = git.ordinary_commits(self._root, COMMITS)
            unread = [one for one in ids if one not in self._known]
            self._read(unread[:BATCH])
        except git.GitError:  # History is only a hint, and the ignore rules report git's faults.
            return False
        if len(unread) > BATCH:
            return True
        self._head, self._known = ids[:1], {one: self._known[one] for one in ids}
        self.history = History([commit for commit in self._known.values() if commit])
        return False

    def _read(self, ids: list[str]) -> None:
        logged = {
            one: (message, code)
            for one, message, paths in git.messages(self._root, ids)
            if len(paths) <= MAX_FILES and (code := tuple(filter(is_code, paths)))
        }
        lines: dict[str, list[str]] = {}
        with suppress(git.GitError):  # A partial clone lacks the old contents.
            paths = {path for _, code in logged.values() for path in code}
            lines = git.written_lines(self._root, [*logged], paths)
        self._known |= dict.fromkeys(ids)
        for one, (message, code) in logged.items():
            said = " ".join(keywords(_TRAILER.sub("", message[:MESSAGE_CHARACTERS])))
            stripped = (line.strip() for line in lines.get(one, ()))
            hashes = {hash(line) for line in stripped if len(line) >= SHORTEST_LINE}
            self._known[one] = _Commit(frozenset(terms(said)), code, np.array([*hashes], np.int64))

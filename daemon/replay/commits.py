"""A sample of a repository's commits, each as the lines that a person would write in turn."""

import difflib
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz.distance import Postfix, Prefix

from ...assist.state.documents import LINE_END
from ...index.parsing.languages import is_program
from ...index.sources import git
from ...index.sources.files import MAX_FILE_BYTES

RECENT = 400  # The sample is drawn from this many of the last commits.
MAX_FILES, MIN_LINES, MAX_LINES = 8, 3, 120  # of source, in one commit
ALIKE = 0.6  # From this likeness, a new line is an old one that was changed.
TYPED_RUN = 120  # characters, in each of two files of a commit
LONGEST_LINE = 160


@dataclass(frozen=True)
class Step:
    """One line is written (`old` is None), deleted (`new` is None) or changed."""

    row: int  # once the steps above it have been made
    old: str | None
    new: str | None

    @property
    def can_be_typed(self) -> bool:
        new = self.new or ""
        return self.old is None and bool(new.strip()) and new.isascii() and len(new) <= LONGEST_LINE


@dataclass(frozen=True)
class Change:
    path: str
    before: list[str]
    after: list[str]
    steps: list[Step]


@dataclass(frozen=True)
class Commit:
    id: str
    changes: list[Change]  # code before its tests

    def typed(self, run: int = TYPED_RUN) -> set[tuple[str, int]]:
        """The paths and rows to type: a run of new lines in the first file, and one in the last."""
        files = [[(c.path, step) for step in c.steps if step.can_be_typed] for c in self.changes]
        files = [lines for lines in files if lines]
        found = set()
        for lines in files[:1] + files[1:][-1:]:
            room = run
            for path, step in lines[int(self.id, 16) % len(lines) :]:
                if room > 0:
                    found.add((path, step.row))
                    room -= len((step.new or "").strip())
        return found


def sample(
    root: Path, count: int, seed: int | None, recent: int = RECENT, to_type: bool = True
) -> list[Commit]:
    """Commits, oldest first; without a seed, the latest. `to_type` asks for lines to type."""
    ids = git.ordinary_commits(root, recent)
    found: dict[str, Commit] = {}
    for one in ids if seed is None else random.Random(seed).sample(ids, len(ids)):
        if len(found) < count and (commit := _read(root, one)) and (not to_type or commit.typed()):
            found[one] = commit
    return [found[one] for one in reversed(ids) if one in found]


def _read(root: Path, commit: str) -> Commit | None:
    counts = {path: n for path, n in git.changed_lines(root, commit).items() if is_program(path)}
    if len(counts) > MAX_FILES or not MIN_LINES <= sum(counts.values()) <= MAX_LINES:
        return None
    changes = []
    for path in sorted(counts, key=lambda path: ("test" in path.lower(), path)):
        texts = [git.content(root, revision, path) for revision in (f"{commit}^", commit)]
        if texts[1] and max(map(len, texts)) <= MAX_FILE_BYTES:
            before, after = (LINE_END.split(text.decode(errors="replace")) for text in texts)
            changes.append(Change(path, before, after, list(_steps(before, after))))
    return Commit(commit, changes)


def _steps(before: list[str], after: list[str]) -> Iterator[Step]:
    for gone, row, end in _hunks(before, after):
        for old in gone:
            scores = [_likeness(old, new) for new in after[row:end]]
            if max(scores, default=0) < ALIKE:
                yield Step(row, old, None)
                continue
            twin = row + scores.index(max(scores))
            yield from (Step(at, None, after[at]) for at in range(row, twin))
            yield Step(twin, old, after[twin])
            row = twin + 1
        yield from (Step(at, None, after[at]) for at in range(row, end))


def _hunks(before: list[str], after: list[str]) -> Iterator[tuple[list[str], int, int]]:
    """The old lines of each place that differs, and the rows of `after` that replace them."""
    top = Prefix.similarity(before, after)
    bottom = Postfix.similarity(before[top:], after[top:])
    old, new = before[top : len(before) - bottom], after[top : len(after) - bottom]
    for tag, start, end, row, stop in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        if tag != "equal":
            yield old[start:end], top + row, top + stop


def _likeness(old: str, new: str) -> float:
    return difflib.SequenceMatcher(None, old.strip(), new.strip()).ratio() if old.strip() else 0

"""When and how often each file was saved. Kept across restarts, as a hint that may be lost."""

import json
import time
from contextlib import suppress
from pathlib import Path

from .git import Commit

FORMAT = 1
REMEMBERED = 200
HALF_LIFE_SECONDS = 4 * 3600
RANK_DECAY = 0.7  # so the latest of two saves stands out, however close in time they were
FORGOTTEN = 0.01
# Recent commits stand in for the saves that were made before Warmline was there to see them.
COMMITTED, COMMIT_HALF_LIFE_SECONDS = 0.5, 7 * 24 * 3600
MAX_SAVES_AT_ONCE = 20  # More at once is a checkout or a formatter, and not the user's focus.


def faded(at: float, now: float, half_life: float = HALF_LIFE_SECONDS) -> float:
    """Returns the weight of something that happened at `at`, which decays from 1 to 0."""
    return 0.5 ** (max(0, now - at) / half_life)


class Saves:
    def __init__(self, folder: Path, commits: list[Commit]) -> None:
        self._commits = [c for c in commits if 0 < len(c.paths) <= MAX_SAVES_AT_ONCE][:12]
        self._file = folder / f"saves-{FORMAT}.json"
        # The time of the last save, and the faded count then. Latest first; replaced whole, as
        # other threads read it.
        self._saves: dict[str, tuple[float, float]] = {}
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = json.loads(self._file.read_bytes())
            self._saves = {path: (float(at), float(count)) for path, (at, count) in stored.items()}

    def record(self, paths: list[str], now: float) -> None:
        """`paths` are given latest first."""
        new = [(path, (now, self.of(path, now)[0] + 1)) for path in paths]
        older = [entry for entry in self._saves.items() if entry[0] not in paths]
        self._saves = dict((new + older)[:REMEMBERED])
        with suppress(OSError):
            self._file.write_text(json.dumps(self._saves))

    def of(self, path: str, now: float) -> tuple[float, float]:
        """The faded count of a file's saves, and the time of the last."""
        at, count = self._saves.get(path, (0.0, 0.0))
        return count * faded(at, now), at

    def recency(self) -> dict[str, float]:
        """From 1 for the file just saved down to 0."""
        now = time.time()
        scores: dict[str, float] = {}

        def note(path: str, weight: float, at: float, half_life: float) -> None:
            scores[path] = max(scores.get(path, 0), weight * faded(at, now, half_life))

        for rank, (path, (at, _)) in enumerate(self._saves.items()):
            note(path, RANK_DECAY**rank, at, HALF_LIFE_SECONDS)
        for rank, commit in enumerate(self._commits):
            for path in commit.paths:
                note(path, COMMITTED * RANK_DECAY**rank, commit.time, COMMIT_HALF_LIFE_SECONDS)
        return {path: score for path, score in scores.items() if score > FORGOTTEN}

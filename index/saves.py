"""When each file was last seen to be saved. Kept across restarts, as a hint that may be lost."""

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
MAX_SAVES_AT_ONCE = 20  # more is a checkout or a formatter, and says nothing of the user's focus


class Saves:
    def __init__(self, folder: Path, commits: list[Commit]) -> None:
        self._commits = [c for c in commits if 0 < len(c.paths) <= MAX_SAVES_AT_ONCE][:12]
        self._file = folder / f"saves-{FORMAT}.json"
        self.times: dict[str, float] = {}  # latest first; replaced whole, as other threads read it
        with suppress(OSError, ValueError, TypeError, AttributeError):
            self.times = {
                path: float(at) for path, at in json.loads(self._file.read_bytes()).items()
            }

    def record(self, paths: list[str]) -> None:
        """`paths` are given latest first."""
        older = [(path, at) for path, at in self.times.items() if path not in paths]
        self.times = dict(([(path, time.time()) for path in paths] + older)[:REMEMBERED])
        with suppress(OSError):
            self._file.write_text(json.dumps(self.times))

    def recency(self) -> dict[str, float]:
        """From 1 for the file just saved down to 0."""
        now = time.time()
        scores: dict[str, float] = {}

        def note(path: str, weight: float, at: float, half_life: float) -> None:
            scores[path] = max(scores.get(path, 0), weight * 0.5 ** (max(0, now - at) / half_life))

        for rank, (path, at) in enumerate(self.times.items()):
            note(path, RANK_DECAY**rank, at, HALF_LIFE_SECONDS)
        for rank, commit in enumerate(self._commits):
            for path in commit.paths:
                note(path, COMMITTED * RANK_DECAY**rank, commit.time, COMMIT_HALF_LIFE_SECONDS)
        return {path: score for path, score in scores.items() if score > FORGOTTEN}

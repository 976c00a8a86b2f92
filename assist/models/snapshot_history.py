"""What the choice of one snapshot remembers: which files prompts needed, and its last choices."""

import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from ...index.sources.saves import faded
from ...kvcache.prompt import Stable

FORMAT = 1
CHOICES = 8
READS_PER_EPOCH = 16  # Reads are counted in batches, so that one question changes no choice.
FORGOTTEN = 0.05


class SnapshotHistory:
    def __init__(self, folder: Path) -> None:
        self._file = folder / f"ledger-{FORMAT}.json"
        self.epoch = 0
        self._unweighed: list[set[str]] = []
        self._at, self._reads, self._needs = 0.0, 0.0, {}
        # The last choices of files, latest last, each with whether its files had changed since.
        self._choices: dict[Stable, bool] = {}
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            stored = json.loads(self._file.read_bytes())
            self._choices = {Stable.parse(one): bool(broken) for one, broken in stored["choices"]}
            needs = {path: float(count) for path, count in stored["needs"].items()}
            self._at, self._reads, self._needs = float(stored["at"]), float(stored["reads"]), needs

    @property
    def latest(self) -> Stable | None:
        return next(reversed(self._choices), None)

    def read(self, needed: set[str], now: float) -> None:
        self._unweighed.append(needed)
        if len(self._unweighed) == READS_PER_EPOCH:
            reads, self._needs = self.counts(now)
            for path in (path for paths in self._unweighed for path in paths):
                self._needs[path] = self._needs.get(path, 0) + 1
            self._at, self._reads, self._unweighed = now, reads + READS_PER_EPOCH, []
            self.epoch += 1

    def counts(self, now: float) -> tuple[float, dict[str, float]]:
        """Returns the number of reads, and how many needed each file. Older reads count less."""
        share = faded(self._at, now)
        needs = {path: n * share for path, n in self._needs.items() if n * share > FORGOTTEN}
        return self._reads * share, needs

    def incumbent(self, digests: dict[str, str]) -> Stable | None:
        """Returns the latest choice, or an earlier one that is valid again after a checkout."""
        returned = None
        for choice, was_broken in self._choices.items():
            broken = any(digests.get(file.path) != file.digest for file in choice.files)
            self._choices[choice] = broken
            if was_broken and not broken and not returned:
                returned = choice
        return returned or self.latest

    def chose(self, stable: Stable) -> None:
        self._choices.pop(stable, None)
        self._choices = dict([*self._choices.items(), (stable, False)][-CHOICES:])
        choices = [(asdict(choice), broken) for choice, broken in self._choices.items()]
        stored = {"at": self._at, "reads": self._reads, "needs": self._needs, "choices": choices}
        with suppress(OSError):
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(json.dumps(stored))

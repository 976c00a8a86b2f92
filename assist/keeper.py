"""Keeps one model's snapshot of one workspace: chosen, restored or built, and cut on a change."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from ..index.service import Indexer
from ..kvcache import stability
from ..kvcache.host import Host, Loaded
from ..kvcache.prompt import Stable
from . import rules
from .ledger import Ledger
from .ports import PAUSE_BATCH_SECONDS, Priority, Scheduler, Worker, WorkerDied, WorkerFailed
from .workspace import Workspace

if TYPE_CHECKING:
    from .model import Model

RULES_SHARE = 0.3  # of the size of completion's snapshot
NO_ROOM = "no room"
EXPLAINED = 20  # files that are out, of each kind


@dataclass(frozen=True)
class Snapshot:
    stable: Stable
    tokens: int
    origin: str  # prefilled or restored
    seconds: float


@dataclass
class Tally:
    """Since the daemon started."""

    hits: int = 0
    misses: int = 0  # prompts that found the snapshot missing or cut
    seconds_saved: float = 0.0


class Keeper:
    def __init__(
        self,
        model: "Model",
        workspace: Workspace,
        index: Worker[Indexer],
        scheduler: Scheduler,
        folder: Path,
    ) -> None:
        self._model, self._workspace = model, workspace
        self._index, self._scheduler, self._folder = index, scheduler, folder
        self.tally = Tally()
        self._failure = ""  # the last one told
        self.reset()

    def reset(self) -> None:
        """Start again from what is on disk."""
        self.snapshot: Snapshot | None = None
        self.looked = False  # for a stored snapshot
        self.why_in: dict[str, str] = {}
        self.why_out: dict[str, str] = {}
        self._ledger = Ledger(self._folder)
        self._digests: dict[str, str] = {}
        self._version = 0  # of the workspace, when it had those digests
        self._checked: object = None

    @property
    def outdated(self) -> bool:
        workspace = self._workspace
        usable = self._model.loaded and workspace.version and not workspace.error
        return bool(usable) and self._checked != self._inputs()

    def stable(self, editing: str = "") -> Stable:
        """The snapshot up to the first file that is out of date, or that is being edited."""
        workspace, bare = self._workspace, self._bare()
        if not self.snapshot or self.snapshot.stable.rules != bare.rules:
            return bare
        # A state can be cut anywhere, so what is left still costs no prefill.
        files = takewhile(
            lambda file: (
                file.path != editing
                and file.path not in workspace.edited
                and file.digest == self._digests.get(file.path)
                and workspace.changed_at.get(file.path, 0) <= self._version
            ),
            self.snapshot.stable.files,
        )
        return replace(bare, files=tuple(files))

    def read(self, used: Stable, needed: set[str]) -> None:
        """A prompt starts with `used`, and retrieval chose the files `needed` for it."""
        self._ledger.read(needed, time.time())
        snapshot, loaded = self.snapshot, self._model.loaded
        whole = snapshot is not None and snapshot.stable == used
        self.tally.hits += whole
        self.tally.misses += not whole
        if snapshot and loaded and snapshot.stable.size:
            share = min(1, used.size / snapshot.stable.size)
            self.tally.seconds_saved += share * snapshot.tokens / loaded.speed
        self._model.changed()

    async def run(self) -> None:
        workspace, model = self._workspace, self._model
        while True:
            with suppress(TimeoutError):  # by then, a saved file may have gone quiet
                cooling = any(reason != NO_ROOM for reason in self.why_out.values())
                async with asyncio.timeout(stability.COOLING_SECONDS if cooling else None):
                    await workspace.until(lambda: self.outdated, model)
            await workspace.until(
                lambda: workspace.searchable and workspace.rules is not None and model.loaded, model
            )
            inputs = self._inputs()
            try:
                await self._refresh()
            except WorkerDied:
                continue
            except WorkerFailed as error:
                if self._failure != (failure := str(error)):
                    self._failure = failure
                    model.warn(f"Cannot build the snapshot of {workspace.root}: {error}")
            self._checked, self.looked = inputs, True
            model.changed()

    def _inputs(self) -> object:
        workspace, ledger = self._workspace, self._ledger
        changes = workspace.version, frozenset(workspace.edited), workspace.rules
        return *changes, ledger, ledger.epoch, self._model.loaded

    def _bare(self) -> Stable:
        workspace, loaded = self._workspace, self._model.loaded
        text = "".join(map(rules.quoted, workspace.rules or ()))
        if self._model.use == "completion":
            room = int(loaded.budgets.stable * RULES_SHARE) if loaded else 0
            text = rules.fitting(workspace.rules or (), room)
        name = workspace.root.name.encode(errors="replace").decode()
        return Stable(name, (), text, str(workspace.root))

    def _loaded(self) -> Loaded:
        if not self._model.loaded:
            raise WorkerDied("The model was lost.")
        return self._model.loaded

    async def _refresh(self) -> None:
        # The first look may well be a restore, which is quick and which warming should follow.
        async with self._scheduler.turn(Priority.SNAPSHOT if self.looked else Priority.SAVE):
            stable = await self._choose()
            self.looked = True
            if not stable.size:
                self.snapshot = None
            found = not stable.size or await self._restore(stable)
            if not found and not self.snapshot and (latest := self._ledger.latest):
                await self._restore(latest)  # the part before its first changed file still serves
        self._model.changed()
        if not found:
            await self._build(stable)
        self._ledger.chose(stable)

    async def _choose(self) -> Stable:
        workspace, now = self._workspace, time.time()
        version, budget = workspace.version, self._loaded().budgets.stable
        reads, needs = self._ledger.counts(now)
        candidates = [
            stability.Candidate(
                **vars(f), needs=needs.get(f.path, 0), edited=f.path in workspace.edited
            )
            for f in await self._index.call(Indexer.facts, workspace.root)
            if f.path not in rules.FILES
        ]
        self._digests, self._version = {c.path: c.digest for c in candidates}, version
        incumbent = self._ledger.incumbent({c.path: c.digest for c in candidates if not c.edited})
        held = incumbent.files if incumbent else ()
        ranked, unstable = stability.shortlist(candidates, held, reads, budget, now)
        texts = await self._index.call(Indexer.texts, workspace.root, [c.path for c in ranked])
        files = stability.admit(ranked, texts, held, budget)
        sizes = {file.path: len(file.text) for file in files}
        self.why_in = {c.path: _merit(c, sizes[c.path]) for c in ranked if c.path in sizes}
        crowded = [c.path for c in ranked if c.path not in sizes][:EXPLAINED]
        self.why_out = dict(sorted(unstable.items())[:EXPLAINED])
        self.why_out |= dict.fromkeys(crowded, NO_ROOM)
        return replace(self._bare(), files=files)

    async def _restore(self, stable: Stable) -> bool:
        if self.snapshot and self.snapshot.stable == stable:
            return True
        self._loaded()
        if restored := await self._model.worker.call(Host.restore_snapshot, stable):
            self.snapshot = Snapshot(stable, restored.tokens, "restored", restored.seconds)
        return restored is not None

    async def _build(self, stable: Stable) -> None:
        loaded, worker, seconds = self._loaded(), self._model.worker, 0.0
        while True:
            async with self._scheduler.turn(Priority.SNAPSHOT):
                if self._model.loaded is not loaded:
                    raise WorkerDied("The model was lost.")
                start = time.monotonic()
                with self._model.guard(f"The snapshot of {self._workspace.root}", stable):
                    warmed = await worker.call(Host.warm_snapshot, stable, PAUSE_BATCH_SECONDS)
                self._model.prefilled += warmed.decoded
                seconds += time.monotonic() - start
                if not warmed.missing:
                    stored = await worker.call(Host.store_snapshot, stable)
                    seconds += stored.seconds
                    self.snapshot = Snapshot(stable, stored.tokens, "prefilled", seconds)
                    return


def _merit(c: stability.Candidate, size: int) -> str:
    counts = {"importers": c.importers, "needs": c.needs, "commits": c.commits, "saves": c.saves}
    facts = [f"{name} {count:.0f}" for name, count in counts.items() if round(count)]
    return ", ".join(["whole" if size >= c.size else "in outline", *(facts or ["never changed"])])

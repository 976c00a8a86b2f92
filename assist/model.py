"""The language model as the daemon sees it: loading, recovery, and each workspace's snapshot."""

import time
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from ..index.service import Indexer
from ..kvcache import stability
from ..kvcache.models import SMALL
from ..kvcache.prompt import Prompt, Stable
from ..kvcache.service import Forecast, Loaded, ModelHost
from .activity import Observed, spawn
from .ports import Priority, Progress, Scheduler, Worker, WorkerDied, WorkerFailed
from .settings import Settings
from .workspace import Workspace

MAX_CRASHES = 3  # while loading
# Of one batch of prefill, which a keystroke may have to wait out.
TYPING_BATCH_SECONDS, PAUSE_BATCH_SECONDS = 0.055, 0.12


@dataclass(frozen=True)
class Snapshot:
    stable: Stable
    version: int  # of the workspace
    tokens: int
    origin: str  # prefilled or restored
    seconds: float


class Model(Observed):
    def __init__(
        self,
        worker: Worker[ModelHost],
        index: Worker[Indexer],
        scheduler: Scheduler,
        settings: Settings,
    ) -> None:
        super().__init__()
        self.worker, self._index, self._scheduler = worker, index, scheduler
        self._settings = settings
        self.name = settings.model
        self.state = "none" if self.name == "none" else "unloaded"
        self.path: Path | None = None
        self.error: str | None = None
        self.loaded: Loaded | None = None
        self.prefilled = 0
        self.snapshots: dict[Path, Snapshot] = {}
        self._checked: dict[Path, tuple[int, Loaded]] = {}  # what each snapshot was chosen for
        worker.on_event = self._downloading
        worker.on_death = self._lost

    @property
    def settled(self) -> bool:
        return self.state in ("none", "ready", "failed")

    def start(self) -> None:
        if self.state == "unloaded":
            self._enter("loading")
            spawn(self._load())

    async def sync(self, workspaces: list[Workspace]) -> None:
        def done() -> bool:
            return self.settled and not any(map(self._needs_snapshot, workspaces))

        self.start()
        await self.until(done, *workspaces)

    def stable(self, workspace: Workspace | None, editing: str = "") -> Stable:
        """The snapshot up to the first file that is out of date, or that is being edited."""
        if workspace is None:
            return Stable("scratch")
        snapshot = self.snapshots.get(workspace.root)
        if not snapshot:
            return Stable(_title(workspace))
        # A state can be cut anywhere, so what is left still costs no prefill.
        files = takewhile(
            lambda file: (
                file.path != editing and workspace.changed_at.get(file.path, 0) <= snapshot.version
            ),
            snapshot.stable.files,
        )
        return Stable(snapshot.stable.repo, tuple(files))

    async def forecast(self, prompt: Prompt, typed: bytes) -> Forecast | None:
        """None if the prompt is not warm."""
        return await self.worker.call(ModelHost.forecast, prompt, typed) if self.loaded else None

    async def warm(self, prompt: Prompt, typed: bytes, priority: Priority) -> bool:
        """Prefill one batch; returns whether nothing is left to do."""
        async with self._scheduler.turn(priority):
            if not self.loaded:
                raise WorkerDied("The model is not loaded.")
            warmed = await self.worker.call(ModelHost.warm, prompt, typed, self._batch_seconds())
        self.prefilled += warmed.decoded
        return not warmed.missing

    async def keep_snapshot(self, workspace: Workspace) -> None:
        """Runs for as long as the workspace is open."""
        try:
            while True:
                await workspace.until(
                    lambda: workspace.searchable and self._needs_snapshot(workspace), self
                )
                if loaded := self.loaded:
                    version = workspace.version
                    try:
                        await self._refresh(workspace, loaded)
                    except WorkerDied:
                        continue
                    except WorkerFailed as error:
                        self.warn(f"Cannot build the snapshot of {workspace.root}: {error}")
                    self._checked[workspace.root] = (version, loaded)
                    self.changed()
        finally:
            self._checked.pop(workspace.root, None)
            if self.snapshots.pop(workspace.root, None) and self.loaded:
                spawn(self.worker.call(ModelHost.release, str(workspace.root)))

    def _needs_snapshot(self, workspace: Workspace) -> bool:
        if not self.loaded or not workspace.version or workspace.error:
            return False
        version, loaded = self._checked.get(workspace.root, (0, None))
        return version != workspace.version or loaded is not self.loaded

    async def _refresh(self, workspace: Workspace, loaded: Loaded) -> None:
        root, budget = workspace.root, loaded.budgets.stable
        # The first look may well be a restore, which is quick and which warming should follow.
        priority = Priority.SNAPSHOT if root in self._checked else Priority.SAVE
        async with self._scheduler.turn(priority):
            version = workspace.version
            facts = await self._index.call(Indexer.facts, root)
            candidates = [stability.Candidate(**vars(fact)) for fact in facts]
            ranked = stability.shortlist(candidates, budget, time.time())
            texts = await self._index.call(Indexer.texts, root, [c.path for c in ranked])
            stable = Stable(_title(workspace), stability.admit(ranked, texts, budget))
            if not stable.files:
                self.snapshots.pop(root, None)
                return
            if (old := self.snapshots.get(root)) and old.stable == stable:
                self.snapshots[root] = replace(old, version=version)
                return
            if restored := await self.worker.call(ModelHost.restore_snapshot, str(root), stable):
                self.snapshots[root] = Snapshot(
                    stable, version, restored.tokens, "restored", restored.seconds
                )
                return
        seconds, missing = 0.0, True
        while missing:
            async with self._scheduler.turn(Priority.SNAPSHOT):
                if self.loaded is not loaded:
                    raise WorkerDied("The model was lost.")
                start = time.monotonic()
                warmed = await self.worker.call(
                    ModelHost.warm_snapshot, stable, PAUSE_BATCH_SECONDS
                )
                self.prefilled += warmed.decoded
                seconds, missing = seconds + time.monotonic() - start, warmed.missing
                if not missing:
                    stored = await self.worker.call(ModelHost.store_snapshot, str(root), stable)
                    seconds += stored.seconds
                    self.snapshots[root] = Snapshot(
                        stable, version, stored.tokens, "prefilled", seconds
                    )

    def _batch_seconds(self) -> float:
        return TYPING_BATCH_SECONDS if self._scheduler.typing else PAUSE_BATCH_SECONDS

    def _enter(self, state: str) -> None:
        self.state = state
        self.changed()

    async def _load(self) -> None:
        for crashes in range(1, MAX_CRASHES + 1):
            try:
                self.path = path = self.path or await self._obtain()
                self._enter("loading")
                # It may calibrate, which other work would distort.
                async with self._scheduler.turn(Priority.SCAN):
                    size = self._settings.snapshot_tokens
                    self.loaded = await self.worker.call(ModelHost.load, path, size)
                return self._enter("ready")
            except WorkerFailed as error:
                if not isinstance(error, WorkerDied) or crashes == MAX_CRASHES:
                    self.error = f"{error} Completions come from the repository alone."
                    self.warn(self.error)
                    await self.worker.stop()
                    return self._enter("failed")

    async def _obtain(self) -> Path:
        try:
            self.name, path = await self.worker.call(ModelHost.obtain, self.name)
        except WorkerFailed as error:
            if self.name != "default" or isinstance(error, WorkerDied):
                raise
            self.name = SMALL.name
            path = await self._obtain()
            self.warn(f"{error} Using the small model until the next start.")
        finally:
            self.report(Progress("download", "Downloading the model", 0, 0, "MB"))
        return path

    def _downloading(self, _event: str, file: str, done: int, total: int) -> None:
        if self.state != "downloading":
            self._enter("downloading")
        if done < total:
            self.report(
                Progress("download", f"Downloading {file}", done >> 20, 1 + (total >> 20), "MB")
            )

    def _lost(self) -> None:
        if self.state == "ready":
            self.loaded = None
            self.snapshots.clear()
            self._enter("unloaded")
            self.start()


def _title(workspace: Workspace) -> str:
    return workspace.root.name.encode(errors="replace").decode()

"""A language model as the daemon sees it: loading, recovery, and each workspace's snapshot."""

import asyncio
import shutil
from pathlib import Path
from typing import Generic, TypeVar

from ..index.service import Indexer
from ..kvcache import snapshots
from ..kvcache.host import Host, Loaded
from ..kvcache.models import SMALL
from ..kvcache.prompt import Prompt, Stable
from ..kvcache.service import Forecast, ModelHost
from .activity import Observed, spawn
from .keeper import Keeper
from .ports import (
    PAUSE_BATCH_SECONDS,
    TYPING_BATCH_SECONDS,
    Priority,
    Progress,
    Scheduler,
    Worker,
    WorkerDied,
    WorkerFailed,
)
from .workspace import Workspace

MAX_CRASHES = 3  # while loading
WITHOUT = {"completion": "Completions come from the repository alone.", "chat": "Chat is off."}

H = TypeVar("H", bound=Host, covariant=True)


class Model(Observed, Generic[H]):
    def __init__(
        self,
        use: str,
        name: str,
        worker: Worker[H],
        index: Worker[Indexer],
        scheduler: Scheduler,
        cache: Path,
    ) -> None:
        super().__init__()
        self.use, self.name, self.worker = use, name, worker
        self._index, self._scheduler, self._cache = index, scheduler, cache
        self.state = "none" if name == "none" else "unloaded"
        self.path: Path | None = None
        self.error: str | None = None
        self.loaded: Loaded | None = None
        self.prefilled = 0
        self.keepers: dict[Workspace, Keeper] = {}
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
            keepers = (self.keepers[w] for w in workspaces if w in self.keepers)
            idle = self.settled or self.state == "unloaded"
            return idle and not any(keeper.outdated for keeper in keepers)

        await self.until(done, *workspaces)

    def stable(self, workspace: Workspace | None, editing: str = "") -> Stable:
        keeper = workspace and self.keepers.get(workspace)
        return keeper.stable(editing) if keeper else Stable("scratch")

    def read(self, workspace: Workspace | None, used: Stable, needed: set[str]) -> None:
        if keeper := workspace and self.keepers.get(workspace):
            keeper.read(used, needed)

    def keep(self, workspace: Workspace) -> asyncio.Task[None]:
        """Keeps a snapshot of `workspace` until the task is cancelled."""

        def release(_: object) -> None:
            del self.keepers[workspace]
            if self.loaded:
                spawn(self.worker.call(Host.release, str(workspace.root)))

        folder = self._folder(workspace)
        self.keepers[workspace] = Keeper(self, workspace, self._index, self._scheduler, folder)
        task = spawn(self.keepers[workspace].run())
        task.add_done_callback(release)
        return task

    async def clear(self, workspace: Workspace) -> None:
        """Forget the snapshots of `workspace` in every tier."""
        async with self._scheduler.turn(Priority.SAVE):
            await asyncio.to_thread(shutil.rmtree, self._folder(workspace), ignore_errors=True)
            if self.loaded:
                await self.worker.call(Host.release, str(workspace.root))
            self.keepers[workspace].reset()
        self.changed()

    def _folder(self, workspace: Workspace) -> Path:
        return snapshots.folder_of(self._cache, str(workspace.root)) / self.use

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
                    self.loaded = await self.worker.call(Host.load, path)
                return self._enter("ready")
            except WorkerFailed as error:
                if not isinstance(error, WorkerDied) or crashes == MAX_CRASHES:
                    self.error = f"{error} {WITHOUT[self.use]}"
                    self.warn(self.error)
                    await self.worker.stop()
                    return self._enter("failed")

    async def _obtain(self) -> Path:
        try:
            self.name, path = await self.worker.call(Host.obtain, self.name)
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
            for keeper in self.keepers.values():
                keeper.reset()
            self._enter("unloaded")
            self.start()


class CompletionModel(Model[ModelHost]):
    async def forecast(self, prompt: Prompt, typed: bytes) -> Forecast | None:
        """None if the prompt is not warm."""
        return await self.worker.call(ModelHost.forecast, prompt, typed) if self.loaded else None

    async def warm(self, prompt: Prompt, typed: bytes, priority: Priority) -> bool:
        """Prefill one batch; returns whether nothing is left to do."""
        async with self._scheduler.turn(priority):
            if not self.loaded:
                raise WorkerDied("The model is not loaded.")
            seconds = TYPING_BATCH_SECONDS if self._scheduler.typing else PAUSE_BATCH_SECONDS
            warmed = await self.worker.call(ModelHost.warm, prompt, typed, seconds)
        self.prefilled += warmed.decoded
        return not warmed.missing

"""All the open workspaces, and the one index worker that serves them."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...index.indexer import Indexer
from ...index.messages import Event
from ..interfaces import Refused, Worker, WorkerDied, WorkerFailed
from ..scheduler import Scheduler
from ..settings import Latest, Settings
from ..tasks import Observable, spawn
from .workspace import OpenPaths, Workspace


class Workspaces(Observable, dict[Path, Workspace]):
    def __init__(
        self, index: Worker[Indexer], scheduler: Scheduler, settings: Latest, open_paths: OpenPaths
    ) -> None:
        super().__init__()
        self._index, self._scheduler = index, scheduler
        self._settings, self._open_paths = settings, open_paths
        # Each is called when a workspace opens, and its task is cancelled when that closes.
        self.on_open: list[Callable[[Workspace], asyncio.Task[None]]] = []
        self._embedded_by_closed = 0
        self._failed_with: Settings | None = None  # The reranker did not load with these.
        index.on_event, index.on_death = self._on_event, self._on_death

    @property
    def embedded(self) -> int:
        return self._embedded_by_closed + sum(w.embedded for w in self.values())

    def open(self, folder: Path) -> Workspace:
        """The workspace on `folder`, opened if need be. It stays open while it has listeners."""
        try:
            root = folder.resolve(strict=True)
            next(root.iterdir(), None)
        except (OSError, RuntimeError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise Refused(f"Cannot open the folder {folder}: {reason}.") from error
        if Path.home().resolve().is_relative_to(root):
            raise Refused(
                f"{folder} is or holds your home folder, which is not indexed. Open a project's "
                "folder instead; open files still get completions."
            )
        if root not in self:
            self[root] = Workspace(root, self._index, self._scheduler, self._open_paths)
            tasks = [start(self[root]) for start in self.on_open]
            spawn(self._close_when_unused(self[root], tasks))
        elif not self[root].listeners:
            self[root].wake(rescan=True)
        return self[root]

    async def restart_index(self, has_embedder: bool = False) -> None:
        await self._index.stop()
        for workspace in self.values():
            workspace.embedder_error = None
            workspace.reopen(has_embedder)

    async def unload_embedder(self) -> None:
        """Replaces the worker, since ONNX Runtime never gives its memory back to the system."""
        if not self:
            await self._index.stop()
        elif await self._index.call(Indexer.has_embedder):
            await self.restart_index(has_embedder=True)
            await self._index.call(Indexer.defer_embedder)

    async def has_reranker(self) -> bool:
        """Loads the reranker if need be. If that fails, it warns once and returns False."""
        if not (settings := self._settings()).reranker or settings is self._failed_with:
            return False
        try:
            await self._index.call(Indexer.load_reranker)
        except WorkerFailed as error:
            self._failed_with = None if isinstance(error, WorkerDied) else settings
            self.warn(str(error))
            return False
        return True

    async def _close_when_unused(self, workspace: Workspace, tasks: list[asyncio.Task]) -> None:
        """A workspace outlives its last window, so that the next command finds it warm."""
        with suppress(TimeoutError):
            while True:
                await workspace.until(lambda: not workspace.listeners)
                async with asyncio.timeout(self._settings().release_minutes * 60 or None):
                    await workspace.until(lambda: workspace.listeners)
        for task in tasks:
            task.cancel()
        del self[workspace.root]
        self._embedded_by_closed += workspace.embedded
        await workspace.close()

    def _on_event(self, event: Event, root: Path, message: str = "") -> None:
        if event == "set aside":
            self.warn(message)
            for workspace in self.values():
                workspace.deaths = 0
        elif workspace := self.get(root):
            workspace.noticed() if event == "changed" else workspace.warn(message)

    def _on_death(self) -> None:
        for workspace in self.values():
            workspace.reopen()

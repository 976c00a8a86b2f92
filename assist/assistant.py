"""What all windows share: the workspaces, the model and the workers behind them."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..index.service import Indexer
from ..kvcache.service import ModelHost
from .activity import Observed, spawn
from .model import Model
from .ports import Refused, Scheduler, Worker, WorkerDied, WorkerFailed
from .settings import Settings
from .usage import Usage
from .workspace import Workspace

if TYPE_CHECKING:
    from .session import Session

LINGER_SECONDS = 600  # a workspace outlives its last window, so the next command finds it warm


class Assistant(Observed):
    def __init__(
        self,
        settings: Settings,
        scheduler: Scheduler,
        index: Worker[Indexer],
        model: Worker[ModelHost],
        cache: Path,
    ) -> None:
        super().__init__()
        self.settings, self.scheduler, self.index = settings, scheduler, index
        self.model = Model(model, index, scheduler, settings)
        self.usage = Usage(cache)
        self.sessions: list[Session] = []
        self.workspaces: dict[Path, Workspace] = {}
        self._embedded_by_closed = 0
        self._reranks = bool(settings.reranker)
        index.on_event = self._on_index_event
        index.on_death = self._on_index_death

    @property
    def embedded(self) -> int:
        return self._embedded_by_closed + sum(w.embedded for w in self.workspaces.values())

    def workspace(self, folder: Path) -> Workspace:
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
        if root not in self.workspaces:
            self.workspaces[root] = Workspace(root, self.index, self.scheduler, self._open_paths)
            spawn(self._keep(self.workspaces[root]))
        elif not self.workspaces[root].listeners:
            self.workspaces[root].wake(rescan=True)
        return self.workspaces[root]

    async def has_reranker(self) -> bool:
        """Loads it if need be. One that cannot be had is reported once, and left out."""
        if self._reranks:
            try:
                await self.index.call(Indexer.load_reranker)
            except WorkerFailed as error:
                self._reranks = isinstance(error, WorkerDied)
                self.warn(str(error))
                return False
        return self._reranks

    async def _keep(self, workspace: Workspace) -> None:
        snapshots = spawn(self.model.keep_snapshot(workspace))
        with suppress(TimeoutError):
            while True:
                await workspace.until(lambda: not workspace.listeners)
                async with asyncio.timeout(LINGER_SECONDS):
                    await workspace.until(lambda: workspace.listeners)
        snapshots.cancel()
        del self.workspaces[workspace.root]
        self._embedded_by_closed += workspace.embedded
        await workspace.close()
        self.changed()

    def _open_paths(self, root: Path) -> list[str]:
        return [path for session in self.sessions for path in session.buffers.files(root)]

    def _on_index_event(self, event: str, root: Path, message: str = "") -> None:
        if workspace := self.workspaces.get(root):
            if event == "changed":
                workspace.wake()
            else:
                workspace.warn(message)

    def _on_index_death(self) -> None:
        for workspace in self.workspaces.values():
            workspace.reopen()

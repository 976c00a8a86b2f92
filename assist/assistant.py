"""What all windows share: the workspaces, the model and the workers behind them."""

import asyncio
import weakref
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..index.service import Indexer
from ..kvcache.chat import ChatHost
from ..kvcache.host import Host
from ..kvcache.prompt import Stable
from ..kvcache.service import ModelHost
from .activity import Observed, spawn
from .context import estimate
from .endpoint import RemoteSpeaker
from .jobs import Jobs
from .memory import Memory
from .model import CompletionModel, Model
from .ports import Progress, Refused, Scheduler, Worker, WorkerDied, WorkerFailed
from .settings import Settings
from .speakers import Audience, LocalSpeaker, Speaker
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
        chat: Worker[ChatHost],
        cache: Path,
        data: Path,
    ) -> None:
        super().__init__()
        self.settings, self.scheduler, self.index = settings, scheduler, index
        self.model = CompletionModel("completion", settings.model, model, index, scheduler, cache)
        self.chat_model = Model("chat", settings.chat_model, chat, index, scheduler, cache)
        self.models = self.model, self.chat_model
        self.memory = Memory(data, index)
        self.jobs = Jobs(self)
        self.usage = Usage(cache)
        self.sessions: list[Session] = []
        self.workspaces: dict[Path, Workspace] = {}
        self._embedded_by_closed = 0
        self._locks = weakref.WeakValueDictionary[str, asyncio.Lock]()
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
            tasks = [model.keep(self.workspaces[root]) for model in self.models]
            tasks.append(spawn(self._keep_rules(self.workspaces[root])))
            spawn(self._keep(self.workspaces[root], tasks))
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

    async def speaker(self, tier: str, workspace: Workspace | None, audience: Audience) -> Speaker:
        """The tier's endpoint, or else the local chat model, which is loaded if need be."""
        if (endpoint := getattr(self.settings, tier)).url:
            return RemoteSpeaker(endpoint, self.count, self.any_stable)
        model = self.chat_model
        model.start()
        try:
            audience.progress(
                Progress("loading", "Loading the chat model", model.settled, 1, "model")
            )
            await model.until(lambda: model.settled)
        finally:
            audience.progress(Progress("loading", "", 1, 1, ""))
        if not (loaded := model.loaded):
            raise Refused(
                model.error or f"There is no chat model. Set chat_model or [{tier}] in config.toml."
            )
        if workspace:  # its snapshot may be a moment away, on disk
            keeper = model.keepers[workspace]
            await model.until(
                lambda: keeper.looked or workspace.error or not model.loaded, workspace
            )
        return LocalSpeaker(model, loaded, self.scheduler)

    def any_stable(self, workspace: Workspace | None) -> Stable:
        """For a model that is not ours: the files of chat's snapshot, or else of completion's."""
        chat = self.chat_model.stable(workspace)
        return chat if chat.files else self.model.stable(workspace)

    async def count(self, texts: list[str]) -> list[int]:
        """By the completion model's tokenizer if that is on disk, and otherwise overestimated."""
        model = self.model
        with suppress(WorkerFailed):
            unloaded = None if model.loaded else model.name
            usable = model.state not in ("none", "failed")
            if usable and (counts := await model.worker.call(Host.count, texts, unloaded)):
                return counts
        return await asyncio.to_thread(lambda: [estimate(text) for text in texts])

    def one_at_a_time(self, conversation: str) -> asyncio.Lock:
        return self._locks.setdefault(conversation, asyncio.Lock())

    async def refresh_rules(self) -> None:
        for workspace in (None, *self.workspaces.values()):
            await self.memory.refresh(workspace)

    async def _keep_rules(self, workspace: Workspace) -> None:
        while True:
            version = workspace.version
            await self.memory.refresh(workspace)
            await workspace.until(lambda read=version: workspace.version != read)

    async def _keep(self, workspace: Workspace, tasks: list[asyncio.Task[None]]) -> None:
        with suppress(TimeoutError):
            while True:
                await workspace.until(lambda: not workspace.listeners)
                async with asyncio.timeout(LINGER_SECONDS):
                    await workspace.until(lambda: workspace.listeners)
        for task in tasks:
            task.cancel()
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

"""What all windows share: the workspaces, the model and the workers behind them."""

import asyncio
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..index.service import Indexer
from ..kvcache.chat import ChatHost
from ..kvcache.host import Host
from ..kvcache.prompt import Stable
from ..kvcache.service import ModelHost
from . import power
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
        self.last_left = time.monotonic()  # when a window or a job last needed the daemon
        self.review_power()
        index.on_event = self._on_index_event
        index.on_death = self._on_index_death

    @property
    def embedded(self) -> int:
        return self._embedded_by_closed + sum(w.embedded for w in self.workspaces.values())

    def configure(self, settings: Settings) -> None:
        self.settings, self._reranks = settings, bool(settings.reranker)
        for session in self.sessions:
            session.configure()

    async def restart_index(self, has_embedder: bool = False) -> None:
        await self.index.stop()
        for workspace in self.workspaces.values():
            workspace.embedder_error = None
            workspace.reopen(has_embedder)

    def review_power(self) -> None:
        chosen = {session.settings.power for session in self.sessions} or {self.settings.power}
        if (frugal := any(map(power.on_battery, chosen))) != self.scheduler.frugal:
            self.scheduler.set_frugal(frugal)
            for workspace in self.workspaces.values():
                workspace.power_changed()
            self.changed()

    async def rest(self) -> None:
        """Unload the models that have not been used for a while."""
        if not (seconds := self.settings.unload_minutes * 60):
            return
        for model in self.models:
            if model.worker.pid and model.idle_seconds > seconds:
                await model.unload()
        if self.index.pid and self.index.idle_seconds > seconds:
            with suppress(WorkerFailed):
                await self._rest_index()

    async def _rest_index(self) -> None:
        """Only a new process is rid of ONNX Runtime, and of what indexing left in the heap."""
        if not self.workspaces:
            await self.index.stop()
        elif await self.index.call(Indexer.has_embedder):
            await self.restart_index(has_embedder=True)
            await self.index.call(Indexer.defer_embedder)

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
        if audience.confirm and not await model.agreed(audience.confirm, again=True):
            raise Refused("Chat needs its model, which was not downloaded.")
        model.start()
        try:
            audience.progress(
                Progress("loading", "Loading the chat model", model.settled, 1, "model")
            )
            await model.settle()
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
        """A workspace outlives its last window, so that the next command finds it warm."""
        with suppress(TimeoutError):
            while True:
                await workspace.until(lambda: not workspace.listeners)
                async with asyncio.timeout(self.settings.release_minutes * 60 or None):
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
        if event == "set aside":
            self.warn(message)
            for workspace in self.workspaces.values():
                workspace.deaths = 0
        elif workspace := self.workspaces.get(root):
            if event == "changed":
                workspace.noticed()
            else:
                workspace.warn(message)

    def _on_index_death(self) -> None:
        for workspace in self.workspaces.values():
            workspace.reopen()

"""Builds the parts that all windows share, and hands each what it uses."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from ..index.indexer import Indexer
from ..kvcache.chat import ChatHost
from ..kvcache.service import ModelHost
from . import power
from .completion.usage import Usage
from .features.audit import Auditor
from .features.jobs import Jobs
from .features.pipeline import Pipeline
from .interfaces import Worker, WorkerFailed
from .memory.store import Memory
from .models.model import CompletionModel, Model
from .models.selection import Backends
from .scheduler import Scheduler
from .settings import Settings
from .state.buffers import Buffers
from .state.workspaces import Workspaces
from .tasks import Observable, spawn


class Window(Protocol):
    settings: Settings
    buffers: Buffers

    def configure(self) -> list[str]: ...


class Assistant(Observable):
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
        self.sessions: list[Window] = []
        self.last_left = time.monotonic()  # when a window or a job last needed the daemon
        self.workspaces = Workspaces(index, scheduler, lambda: self.settings, self._open_paths)
        self.memory, self.usage = Memory(data, index), Usage(cache)
        shared = index, scheduler, cache, self.memory.rules
        self.model = CompletionModel("completion", settings.model, model, *shared)
        self.chat_model = Model("chat", settings.chat_model, chat, *shared)
        self.models = self.model, self.chat_model
        self.backends = Backends(self.model, self.chat_model, scheduler, lambda: self.settings)
        self.pipeline = Pipeline(self.backends, self.memory, index)
        self.auditor = Auditor(self.pipeline)
        self.jobs = Jobs(self.auditor, self.memory, self.workspaces.open)
        self.workspaces.on_open += [model.keep for model in self.models]
        self.workspaces.on_open.append(lambda workspace: spawn(self.memory.follow(workspace)))
        # Every window hears the warnings and the progress of these.
        self.observables = self, self.workspaces, *self.models, self.memory, self.jobs
        self.review_power()

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        for session in self.sessions:
            session.configure()

    def review_power(self) -> None:
        chosen = {session.settings.power for session in self.sessions} or {self.settings.power}
        if (on_battery := any(map(power.on_battery, chosen))) != self.scheduler.on_battery:
            self.scheduler.set_on_battery(on_battery)
            for workspace in self.workspaces.values():
                workspace.power_changed()
            self.changed()

    async def rest(self) -> None:
        """Lets idle models give memory back, and unloads those that have long been unused."""
        for model in self.models:
            await model.rest()
        if not (seconds := self.settings.unload_minutes * 60):
            return
        for model in self.models:
            if model.worker.pid and model.idle_seconds > seconds:
                await model.unload()
        if self.index.pid and self.index.idle_seconds > seconds:
            with suppress(WorkerFailed):
                await self.workspaces.unload_embedder()

    def _open_paths(self, root: Path) -> list[str]:
        return [path for session in self.sessions for path in session.buffers.files(root)]

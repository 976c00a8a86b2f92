"""A language model as the daemon sees it: its download, loading, unloading and recovery."""

import asyncio
import time
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, Literal, TypeVar

from ...kvcache.host import Host, Loaded
from ...kvcache.models import SMALL, Use
from ..interfaces import Confirm, Progress, Worker, WorkerDied, WorkerFailed
from ..scheduler import Priority, Scheduler
from ..tasks import Observable, spawn
from .consent import Consent

MAX_CRASHES = 3  # This many crashes, while loading or on one prompt, end the attempts.
WITHOUT = {"completion": "Completions come from the repository alone.", "chat": "Chat is off."}

ModelState = Literal["none", "unloaded", "downloading", "loading", "ready", "failed"]
H = TypeVar("H", bound=Host, covariant=True)


class Lifecycle(Observable, Generic[H]):
    def __init__(self, use: Use, name: str, worker: Worker[H], scheduler: Scheduler) -> None:
        super().__init__()
        self.use: Use = use
        self.name, self.worker, self._scheduler = name, worker, scheduler
        self.state: ModelState = "none" if name == "none" else "unloaded"
        self.path: Path | None = None
        self.error: str | None = None
        self.loaded: Loaded | None = None
        self.prefilled = 0
        self._chosen = name  # as the settings have it
        self._used = time.monotonic()
        self._loading: asyncio.Task[None] | None = None
        self._asking: asyncio.Task[None] | None = None
        self._consent = Consent(use, worker)
        self._strikes = Counter[int]()
        worker.on_event = self._downloading
        worker.on_death = self._lost

    @property
    def settled(self) -> bool:
        return self.state in ("none", "ready", "failed")

    @property
    def declined(self) -> bool:
        return self.state == "unloaded" and self._consent.declined is not None

    @property
    def idle_seconds(self) -> float:
        return min(time.monotonic() - self._used, self.worker.idle_seconds)

    def start(self, confirm: Confirm | None = None) -> None:
        """Load it, if need be. With `confirm`, a download waits for the user's yes."""
        self._used = time.monotonic()
        if self.state != "unloaded":
            return
        if not confirm or self._consent.given or self.path:
            self._enter("loading")
            self._loading = spawn(self._load())
        elif not self._asking or self._asking.done():
            self._asking = spawn(self._start_if_agreed(confirm))

    async def settle(self) -> None:
        """Wait until it is loaded, or cannot be."""
        while not self.settled:
            self.start()
            await self.until(lambda: self.settled or self.state == "unloaded")

    async def agreed(self, confirm: Confirm, again: bool = False) -> bool:
        """Whether it may be loaded; asks if that needs a download."""
        if self.state != "unloaded" or self.path:
            return True
        is_given = await self._consent.seek(self.name, confirm, again)
        self.changed()
        return is_given

    def choose(self, name: str, restart: bool) -> None:
        """Applies new settings. With `restart`, the worker is replaced even for the same model."""
        if restart or name != self._chosen:
            self._chosen = name
            spawn(self._replace())

    async def unload(self) -> None:
        """Give the worker's memory back. The next use finds the snapshots on disk."""
        if self.state == "ready":
            self._forget()
        if self.state not in ("loading", "downloading"):
            await self.worker.stop()

    @contextmanager
    def guard(self, what: str, content: Hashable) -> Iterator[None]:
        """Wraps a call that gives the worker `content`, and refuses what keeps killing it."""
        key = hash(content)
        if self._strikes[key] >= MAX_CRASHES:
            raise WorkerFailed(f"{what} is set aside.")
        try:
            yield
        except WorkerDied:
            self._strikes[key] += 1
            if self._strikes[key] == MAX_CRASHES:
                self.warn(f"{what} stopped the model {MAX_CRASHES} times, and is set aside.")
            raise

    def _enter(self, state: ModelState) -> None:
        self.state = state
        self.changed()

    def _forget(self) -> None:
        self.loaded = None
        self._enter("unloaded")

    async def _start_if_agreed(self, confirm: Confirm) -> None:
        with suppress(WorkerFailed):  # the next key tries again
            if await self.agreed(confirm):
                self.start()

    async def _replace(self) -> None:
        for task in filter(None, (self._loading, self._asking)):
            task.cancel()
        self._forget()
        self._enter("loading")  # holds off `start` until the old worker is gone
        await self.worker.stop()
        self.name, self.path, self.error = self._chosen, None, None
        self._consent = Consent(self.use, self.worker)
        self._enter("none" if self.name == "none" else "unloaded")

    async def _load(self) -> None:
        for crashes in range(1, MAX_CRASHES + 1):
            try:
                self.path = path = self.path or await self._obtain()
                self._enter("loading")
                # Loading may time the machine, and other work would distort that measurement.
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
            megabytes = done >> 20, 1 + (total >> 20)
            self.report(Progress("download", f"Downloading {file}", *megabytes, "MB"))

    def _lost(self) -> None:
        if self.state == "ready":
            self._forget()
            self.start()

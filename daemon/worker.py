"""The daemon's end of a worker process: starts it on demand, and again after it dies."""

import asyncio
import itertools
import logging
import pickle
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Concatenate, Generic

from ..assist.activity import spawn
from ..assist.ports import Arguments, Result, Service, WorkerDied, WorkerFailed
from . import host

log = logging.getLogger(__name__)

FIRST_BACKOFF, MAX_BACKOFF = 0.1, 5.0  # seconds
HEALTHY_SECONDS = 30  # a worker that lived this long resets the back-off


class WorkerProcess(Generic[Service]):
    def __init__(
        self,
        service: type[Service],
        arguments: tuple[Any, ...],
        log_file: Path,
        lock: int,
        first: host.Launched | None = None,
        niceness: int = 0,
    ) -> None:
        """`first` is a process that was launched ahead; later ones get its niceness."""
        self.on_event: Callable[..., None] = lambda *event: None
        self.on_death: Callable[[], None] = lambda: None
        self._service, self._arguments = service, arguments
        self._log_file, self._lock, self._first = log_file, lock, first
        self._niceness = first.niceness if first else niceness
        self._process = first.process if first else None
        self._writer: asyncio.StreamWriter | None = None
        self._starting: asyncio.Task[None] | None = None
        self._calls: dict[int, asyncio.Future[Any]] = {}
        self._ids = itertools.count(1)
        self._backoff = 0.0
        self._listening: asyncio.Task[None] | None = None
        self._used = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return 0 if self._calls else time.monotonic() - self._used

    def reconfigure(self, arguments: tuple[Any, ...]) -> bool:
        """Gives the next process other arguments; returns whether they differ."""
        before, self._arguments = self._arguments, arguments
        return before != arguments

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    async def call(
        self,
        method: Callable[Concatenate[Service, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        self._used = time.monotonic()
        while not self._writer:
            if not self._starting or self._starting.done():
                self._starting = spawn(self._start())
            await asyncio.shield(self._starting)
        call = next(self._ids)
        self._calls[call] = reply = asyncio.get_running_loop().create_future()
        if not self._writer.is_closing():
            self._writer.write(host.pack((call, method.__name__, args, kwargs)))
        try:
            return await reply
        finally:
            del self._calls[call]
            self._used = time.monotonic()

    async def stop(self) -> None:
        if process := self._process:
            self._process = self._first = None
            process.kill()
            await asyncio.to_thread(process.wait)
            if self._listening:
                await asyncio.wait([self._listening])

    async def _start(self) -> None:
        await asyncio.sleep(self._backoff)
        first, self._first = self._first, None
        process, ours, _ = first or await asyncio.to_thread(host.launch, self._niceness, self._lock)
        self._process = process
        reader, self._writer = await asyncio.open_unix_connection(sock=ours, limit=2**22)
        self._writer.write(host.pack((self._service, self._arguments, self._log_file)))
        self._listening = spawn(self._listen(reader, self._writer, process))

    async def _listen(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        process: subprocess.Popen[bytes],
    ) -> None:
        started = time.monotonic()
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                (length,) = host.LENGTH.unpack(await reader.readexactly(host.LENGTH.size))
                self._deliver(*pickle.loads(await reader.readexactly(length)))
        writer.close()
        crashed = self._process is process
        self._writer = self._process = None
        if time.monotonic() - started > HEALTHY_SECONDS:
            self._backoff = 0.0
        if crashed:
            self._backoff = min(max(2 * self._backoff, FIRST_BACKOFF), MAX_BACKOFF)
        name = self._service.__name__
        for reply in self._calls.values():
            if not reply.done():
                reply.set_exception(WorkerDied(f"Warmline's {name} worker stopped unexpectedly."))
        if crashed:
            self.on_death()
            process.kill()
            log.error(
                "The %s worker ended (status %s)", name, await asyncio.to_thread(process.wait)
            )

    def _deliver(self, kind: str, call: int, value: Any) -> None:
        reply = self._calls.get(call)
        if kind == "event":
            self.on_event(*value)
        elif reply and not reply.done():
            if kind == "error":
                reply.set_exception(WorkerFailed(value))
            else:
                reply.set_result(value)

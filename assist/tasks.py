"""Small tools for work that runs in the background."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from .interfaces import Listener, Progress

log = logging.getLogger(__name__)

_running: set[asyncio.Task[Any]] = set()  # the loop itself holds tasks only weakly


def spawn(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_finished)
    return task


def _finished(task: asyncio.Task[Any]) -> None:
    _running.discard(task)
    if not task.cancelled() and (error := task.exception()):
        log.error("A background task failed", exc_info=error)


class Observable:
    """State that tasks wait on and windows are told about."""

    def __init__(self) -> None:
        self.listeners: set[Listener] = set()
        self._untold: list[str] = []
        self._waiters: set[asyncio.Event] = set()

    def changed(self) -> None:
        for waiter in self._waiters:
            waiter.set()

    async def until(self, condition: Callable[[], object], *also: "Observable") -> None:
        """Wait for a condition that depends on this object, and on those in `also`."""
        waiter = asyncio.Event()
        for observed in (self, *also):
            observed._waiters.add(waiter)
        try:
            while not condition():
                waiter.clear()
                await waiter.wait()
        finally:
            for observed in (self, *also):
                observed._waiters.discard(waiter)

    def listen(self, listener: Listener) -> None:
        self.listeners.add(listener)
        while self._untold:
            listener.warn(self._untold.pop(0))
        self.changed()

    def leave(self, listener: Listener) -> None:
        self.listeners.discard(listener)
        self.changed()

    def warn(self, message: str, quoted: str = "") -> None:
        """Tells the open windows, or else the next one to open. `quoted` ends the message."""
        log.warning("The user was warned", stacklevel=2)
        message += quoted
        for listener in self.listeners:
            listener.warn(message)
        if not self.listeners and message not in self._untold:
            self._untold.append(message)

    def report(self, progress: Progress) -> None:
        for listener in self.listeners:
            listener.progress(progress)

"""What this layer needs from the process around it."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from enum import IntEnum
from typing import Concatenate, ParamSpec, Protocol, TypeVar

Service = TypeVar("Service", covariant=True)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Of one batch of a model's work, which a keystroke may have to wait out.
TYPING_BATCH_SECONDS, PAUSE_BATCH_SECONDS = 0.055, 0.12


class Refused(Exception):
    """A request that cannot be met. The message is meant for the user."""


class WorkerFailed(Refused):
    """A call into a worker raised."""


class WorkerDied(WorkerFailed):
    """The worker's process ended, and took its state with it. The next call starts another."""


class Worker(Protocol[Service]):
    """A process that hosts one `Service`."""

    on_event: Callable[..., None]
    on_death: Callable[[], None]

    @property
    def pid(self) -> int | None: ...

    @property
    def trouble(self) -> str:
        """A sentence for the user, while it hangs or its calls fail."""
        ...

    @property
    def idle_seconds(self) -> float:
        """Since its last call ended."""
        ...

    async def call(
        self,
        method: Callable[Concatenate[Service, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result: ...

    async def stop(self) -> None: ...


class Priority(IntEnum):
    """Kinds of background work, most urgent first."""

    SAVE = 0
    CHAT = 1
    WARMING = 2
    SCAN = 3
    SNAPSHOT = 4
    BACKFILL = 5
    AUDIT = 6
    UPKEEP = 7  # embedding a save, and compacting: these go on where backfill is paused


class Scheduler(Protocol):
    @property
    def frugal(self) -> bool:
        """Whether snapshots and backfill wait for mains power."""
        ...

    def set_frugal(self, frugal: bool) -> None: ...

    @property
    def typing(self) -> bool:
        """Whether another key is likely to come at any moment."""
        ...

    def key_pressed(self) -> None: ...

    def attend(self) -> None:
        """The user has put the cursor somewhere, and may start typing."""
        ...

    def foreground(self) -> AbstractContextManager[None]:
        """No background work starts while a user waits for this."""
        ...

    def hurry(self) -> AbstractContextManager[None]:
        """Background work does not wait for a pause in typing."""
        ...

    def turn(self, priority: Priority) -> AbstractAsyncContextManager[None]:
        """The right to do one short piece of background work."""
        ...


@dataclass(frozen=True)
class Progress:
    """The state of one long task. It is over when `done` reaches `total`."""

    task: str
    title: str
    done: int
    total: int
    unit: str


# Puts a question to the user, and returns whether the answer is yes.
Confirm = Callable[[str], Awaitable[bool]]


@dataclass(frozen=True)
class Listener:
    """How a window is told things that it did not ask about."""

    warn: Callable[[str], None]
    progress: Callable[[Progress], None]

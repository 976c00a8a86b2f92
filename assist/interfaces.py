"""What this layer needs from the process around it: workers, and a way to reach the user."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Concatenate, ParamSpec, Protocol, TypeVar

Service = TypeVar("Service", covariant=True)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Refused(Exception):
    """A request that cannot be met. The message is meant for the user."""


class InvalidParams(Exception):
    """A request that is malformed. The message is meant for its sender."""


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
    def trouble(self) -> str: ...  # This tells the user that the worker hangs or its calls fail.

    @property
    def idle_seconds(self) -> float: ...

    async def call(
        self,
        method: Callable[Concatenate[Service, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result: ...

    async def stop(self) -> None: ...


@dataclass(frozen=True)
class Progress:
    """The state of one long task. It is over when `done` reaches `total`."""

    task: str
    title: str
    done: int
    total: int
    unit: str

    @property
    def amount(self) -> str:
        return f"{self.done:,}/{self.total:,} {self.unit}" if self.unit else ""


# Puts a question to the user, and returns whether the answer is yes.
Confirm = Callable[[str], Awaitable[bool]]


@dataclass(frozen=True)
class Listener:
    """How a window is told things that it did not ask about."""

    warn: Callable[[str], None]
    progress: Callable[[Progress], None]

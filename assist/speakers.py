"""Who answers: the local chat model, or the endpoint that the user has set for a tier."""

import codecs
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from ..kvcache.chat import ChatHost
from ..kvcache.dialogue import Dialogue
from ..kvcache.host import Host, Loaded
from ..kvcache.prompt import Stable
from .model import Model
from .ports import PAUSE_BATCH_SECONDS, Priority, Progress, Refused, Scheduler
from .workspace import Workspace

# How long the local model may spend on retrieved code before it starts to answer.
READING_SECONDS = {"hot": 2.5, "warm": 12.0}
QUIET_SECONDS = 1.0  # of reading, after which progress is shown
FRAME_TOKENS = 8  # that a template puts around one message


@dataclass(frozen=True)
class Audience:
    hear: Callable[[str], None] = lambda text: None
    progress: Callable[[Progress], None] = lambda progress: None
    priority: Priority = Priority.CHAT
    stop: str = ""  # the answer is over once it contains this


@dataclass(frozen=True)
class Speech:
    text: str
    complete: bool  # it was not cut off by a limit


class Speaker(Protocol):
    name: str
    window: int  # tokens
    speed: float | None  # of reading, in tokens a second, if that is known

    def stable(self, workspace: Workspace | None) -> Stable: ...

    async def count(self, texts: list[str]) -> list[int]: ...

    async def say(self, dialogue: Dialogue, limit: int, audience: Audience) -> Speech: ...


def allowance(speaker: Speaker, tier: str) -> int | None:
    """How many new tokens a prompt may have, if there is a limit besides its budget."""
    seconds = READING_SECONDS.get(tier)
    return int(speaker.speed * seconds) if speaker.speed and seconds else None


class LocalSpeaker:
    def __init__(self, model: Model[ChatHost], loaded: Loaded, scheduler: Scheduler) -> None:
        self._model, self._loaded, self._scheduler = model, loaded, scheduler
        self.name, self.window = model.name, loaded.window
        self.speed: float | None = loaded.speed

    def stable(self, workspace: Workspace | None) -> Stable:
        return self._model.stable(workspace)

    async def count(self, texts: list[str]) -> list[int]:
        return await self._model.worker.call(Host.count, texts) or []

    async def say(self, dialogue: Dialogue, limit: int, audience: Audience) -> Speech:
        said, text, read, start = (), "", 0, time.monotonic()
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

        def report(missing: int) -> None:
            task = f"reading {id(dialogue)}"
            audience.progress(Progress(task, "Reading the code", read, read + missing, "tokens"))

        try:
            while len(said) < limit and not (audience.stop and audience.stop in text):
                async with self._scheduler.turn(audience.priority):
                    if not self._model.loaded:
                        raise Refused("The chat model stopped. Ask again.")
                    arguments = dialogue, said, limit, PAUSE_BATCH_SECONDS
                    spoken = await self._model.worker.call(ChatHost.speak, *arguments)
                self._model.prefilled += spoken.decoded
                read, said = read + spoken.decoded, said + spoken.tokens
                limit = min(limit, self.window - spoken.prompt)
                if time.monotonic() - start > QUIET_SECONDS:
                    report(spoken.missing)
                if more := decoder.decode(spoken.text):
                    text += more
                    audience.hear(more)
                if spoken.ended:
                    return Speech(text, True)
        finally:
            report(0)
        return Speech(text, len(said) < limit)

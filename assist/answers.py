"""What is checked of an answer outside the model."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..index.service import Indexer
from ..index.terms import names_in
from ..kvcache.dialogue import Dialogue
from . import rules
from .assistant import Assistant
from .context import Pack
from .router import Route
from .speakers import Audience, Speaker, Speech
from .workspace import Workspace

MAX_NAMES = 40


@dataclass(frozen=True)
class Answer:
    conversation: str
    text: str
    complete: bool
    pack: Pack
    route: Route
    speaker: str
    first_token_seconds: float
    unknown: list[str]  # names that are in neither the prompt nor the index
    forbidden: list[str]
    warnings: tuple[str, ...] = ()


class Occasion:
    """One request to one speaker, from the moment it came in."""

    def __init__(self, name: str, audience: Audience, tell: Callable[[str, str], None]) -> None:
        """`tell` gets `name` and each piece of the answer."""
        self.name, self.heard, self._tell = name, "", tell
        self.audience = replace(audience, hear=self.hear)
        self._start, self._first = time.monotonic(), 0.0
        self._warnings: dict[str, None] = {}

    async def ask(self, speaker: Speaker, dialogue: Dialogue, limit: int) -> Speech:
        before = self.heard
        speech = await speaker.say(dialogue, limit, self.audience)
        self.heard = before + speech.text  # what was streamed may have turned out to be thoughts
        if speech.warning:
            self._warnings[speech.warning] = None
        return speech

    def hear(self, text: str) -> None:
        self._first = self._first or time.monotonic()
        self.heard += text
        self._tell(self.name, text)

    async def checked(
        self,
        assistant: Assistant,
        workspaces: list[Workspace],
        prompts: list[Dialogue],
        complete: bool,
        pack: Pack,
        route: Route,
        speaker: Speaker,
    ) -> Answer:
        """The first of `workspaces` is the one whose rules apply."""
        waited = (self._first or time.monotonic()) - self._start
        messages = [m for dialogue in prompts for m in dialogue.messages if m.role != "assistant"]
        shown = "".join(part for message in messages for part in message.parts)
        unknown = [name for name in names_in(self.heard) if name not in shown][:MAX_NAMES]
        for workspace in workspaces if unknown else ():
            unknown = await assistant.index.call(Indexer.unknown, workspace.root, unknown)
        applied = assistant.memory.rules(next(iter(workspaces), None)) or ()
        flags = unknown, rules.broken(applied, self.heard), tuple(self._warnings)
        return Answer(self.name, self.heard, complete, pack, route, speaker.name, waited, *flags)

"""The path that chat, edits, reviews and audits share: a backend, a budget, prompts, checks."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from ...index.indexer import Indexer
from ...index.parsing.terms import names_in
from ...index.sources.secrets import Screened
from ...kvcache.dialogue import Dialogue, Message
from ..interfaces import Refused, Worker
from ..memory import rules
from ..memory.store import Memory
from ..models.chat_backends import (
    PROMPT_TOKENS,
    ChatBackend,
    Generation,
    GenerationOptions,
    LocalBackend,
    allowance,
)
from ..models.selection import Backends
from ..models.tiers import TIERS, Route
from ..retrieval.context import Pack
from ..state.workspace import Workspace

MAX_NAMES = 40
Home = Workspace | None


@dataclass(frozen=True)
class Answer:
    conversation: str
    text: str
    complete: bool
    pack: Pack
    route: Route
    model: str
    first_token_seconds: float
    unknown: list[str]  # names that are in neither the prompt nor the index
    forbidden: list[str]
    warnings: tuple[str, ...] = ()


class AnswerStream:
    """The text of one answer so far, and how long its first piece took."""

    def __init__(
        self, name: str, options: GenerationOptions, tell: Callable[[str, str], None] | None = None
    ) -> None:
        """`tell` is called with `name` and each piece of text. It is None if nobody reads along."""
        self.name, self.text, self.tell = name, "", tell
        self.options = replace(options, on_text=self.add)
        self.warnings: list[str] = []
        self.on_warning: Callable[[str], None] = lambda message: None
        self.start, self.first = time.monotonic(), 0.0

    def warn(self, *messages: str) -> None:
        for message in messages:
            if message and message not in self.warnings:
                self.warnings.append(message)
                self.on_warning(message)

    def add(self, text: str) -> None:
        self.first = self.first or time.monotonic()
        self.text += text
        if self.tell:
            self.tell(self.name, text)


@dataclass(frozen=True)
class Pipeline:
    backends: Backends
    memory: Memory
    index: Worker[Indexer]

    async def open(self, route: Route, given: list[Home], stream: AnswerStream) -> "Exchange":
        """The rules and the snapshot of the first workspace that is `given` apply."""
        workspaces = [*dict.fromkeys(filter(None, given))]
        home = next(iter(workspaces), None)
        backend = await self.backends.choose(route.tier, home, stream.options)
        return Exchange(self, backend, route, workspaces, stream)


@dataclass
class Exchange:
    """One request with one backend. It may take several prompts."""

    pipeline: Pipeline
    backend: ChatBackend
    route: Route
    workspaces: list[Workspace]
    stream: AnswerStream
    shown: str = ""  # what the prompts have held, the model's own answers aside
    complete: bool = True

    @property
    def fresh(self) -> int | None:
        return allowance(self.backend, self.route.tier)

    @property
    def applied_rules(self) -> tuple[rules.Rule, ...]:
        return self.pipeline.memory.rules(next(iter(self.workspaces), None)) or ()

    def budget(self, asked: int | None = None) -> int:
        """A prompt fills at most half the model's window."""
        return min(asked or TIERS[self.route.tier], self.backend.window // 2)

    def largest_budget(self, asked: int | None, limit: int) -> int:
        """The local model's tokens are counted exactly, so only its answer needs room."""
        spare = self.backend.window - limit - PROMPT_TOKENS
        most = spare if isinstance(self.backend, LocalBackend) else 0
        return max(self.budget(asked), min(asked or TIERS[self.route.tier], most))

    async def ask(self, dialogue: Dialogue, limit: int, stop: str = "") -> Generation:
        stream, before = self.stream, self.stream.text
        reply = await self.backend.generate(dialogue, limit, replace(stream.options, stop=stop))
        if reply.warning and not stream.tell:  # Here the user could not see that part is missing.
            raise Refused(reply.warning)
        stream.text = before + reply.text  # Some of the streamed text may have been reasoning.
        self.complete &= reply.complete
        stream.warn(reply.warning)
        asked = (message for message in dialogue.messages if message.role != "assistant")
        self.shown += "".join(part for message in asked for part in message.parts)
        return reply

    async def checked(self, pack: Pack) -> Answer:
        stream = self.stream
        waited = (stream.first or time.monotonic()) - stream.start
        unknown = [name for name in names_in(stream.text) if name not in self.shown][:MAX_NAMES]
        for workspace in self.workspaces if unknown else ():
            unknown = await self.pipeline.index.call(Indexer.unknown, workspace.root, unknown)
        said = stream.name, stream.text, self.complete, pack, self.route, self.backend.name, waited
        forbidden = rules.broken(self.applied_rules, stream.text)
        return Answer(*said, unknown, forbidden, tuple(stream.warnings))


def prompt(pack: Pack, task: Screened, opening: Screened = "") -> Dialogue:
    turn = Message("user", (*(item.text for item in pack.body), task))
    return Dialogue(pack.stable, (turn,), opening)

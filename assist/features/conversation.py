"""A conversation's working state, and which of its turns are in the model's window."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from ...index.sources.secrets import redact
from ...kvcache.dialogue import Message
from ...kvcache.prompt import Stable
from ..models.chat_backends import FRAME_TOKENS
from ..retrieval.context import Item, total


@dataclass
class Turn:
    question: str
    items: list[Item]  # the code and notes that came with the question
    answer: str = ""
    spoken: int = 0  # tokens of the question and the answer

    @property
    def tokens(self) -> int:
        return total(self.items) + self.spoken + 2 * FRAME_TOKENS

    @property
    def asked(self) -> Message:
        """A stored turn may be older than some rule for secrets, so it passes the gate again."""
        parts = *(item.text for item in self.items), self.question
        return Message("user", tuple(redact(part) for part in parts))


@dataclass
class Conversation:
    id: str
    stable: Stable | None = None  # The first turn fixes it, so that later prompts only append.
    turns: list[Turn] = field(default_factory=list)
    first: int = 0  # the earliest turn that is still in the window

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> Self:
        def item(fields: dict[str, Any]) -> Item:
            return replace(Item(**fields), lines=fields["lines"] and tuple(fields["lines"]))

        turns = [replace(Turn(**t), items=[*map(item, t["items"])]) for t in stored["turns"]]
        stable = stored["stable"] and Stable.parse(stored["stable"])
        return cls(stored["id"], stable, turns, stored["first"])

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def window(self) -> list[Turn]:
        return self.turns[self.first :]

    @property
    def tokens(self) -> int:
        return sum(turn.tokens for turn in self.window)

    @property
    def held(self) -> list[Item]:
        return [item for turn in self.window for item in turn.items]

    @property
    def earlier(self) -> tuple[str, ...]:
        """The turns that have left the window."""
        return tuple(f"{turn.question}\n{turn.answer}" for turn in self.turns[: self.first])

    @property
    def messages(self) -> list[Message]:
        pairs = ((turn.asked, Message("assistant", (redact(turn.answer),))) for turn in self.window)
        return [message for pair in pairs for message in pair]

    def shrink(self, tokens: int) -> None:
        """Drops the oldest turns until the rest fit. The last turn first loses only its code."""
        while self.window and self.tokens > tokens:
            oldest = self.window[0]
            self.first += len(self.window) > 1 or not oldest.items
            oldest.items = []

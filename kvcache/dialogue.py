"""A chat prompt, in the one form that both the local model and an endpoint are given."""

import re
from dataclasses import dataclass

from .prompt import Stable

INSTRUCTION = (
    "You are a programming assistant. Answer briefly, from the code that you are shown.\n\n"
)


@dataclass(frozen=True)
class Message:
    role: str
    parts: tuple[str, ...]  # tokenized one by one, so that a state can be cut between two


@dataclass(frozen=True)
class Dialogue:
    stable: Stable
    turns: tuple[Message, ...]
    opening: str = ""  # the start of the answer, for a model that can be told

    @property
    def messages(self) -> tuple[Message, ...]:
        files = (quoted(file.path, file.text) for file in self.stable.files)
        return Message("system", (self.stable.rules, INSTRUCTION, *files)), *self.turns


def quoted(title: str, code: str) -> str:
    fence = fence_for(code)
    return f"# {title}\n{fence}\n{code.rstrip()}\n{fence}\n\n"


def fence_for(code: str) -> str:
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])

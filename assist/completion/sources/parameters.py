"""The parameters of the function that is being written, and which of them it has not used yet."""

import re
from functools import lru_cache

import numpy as np

from .context import END, Context, Typed
from .imports import PROSE
from .structure import enclosing

VOTES, PEAKS = 4, 4
DEFINITION = re.compile(
    rb"(?:.*\b(?:def|fn|function|func(?: \(.*?\))?) ?\w*|\s*(?:(?:public|private|protected) [^=(]*"
    rb"|constructor|(?:export )?const \w+ = (?:async )?))(?:<[^(]*>)?\("
)
NESTED = re.compile(rb"\[[^][]*\]|<[^<>]*>|\([^()]*\)")
# The name comes first, or else after a type that starts with a capital or is primitive.
PARAMETER = re.compile(
    rb"(?:^|,)[\s*&.{]*(?:(?:mut|final|int|long|boolean|char|double|[A-Z@][\w.]*) +)*([a-z_]\w*)"
)
RECEIVERS = (b"self", b"."), (b"this", b".")


class Parameters:
    def __init__(self, context: Context) -> None:
        self._lines = context.lines_above
        self._declared = lru_cache(4)(self._find)

    def vote(self, typed: Typed) -> tuple[np.ndarray, np.ndarray]:
        """The rows are all of them, the unused, the next to be stored, and the one being stored."""
        votes, rank, tokens = np.zeros((VOTES, 256)), 0, typed.tokens
        for name, is_used in self._declared(typed.depth).items():
            is_due = not is_used and name not in tokens
            rank += is_due
            if name.startswith(typed.word):
                due = is_due / max(1, rank) ** 2
                is_value = len(tokens) < 7 and tokens.count(name) == 1 and b"=" in tokens[-2:]
                weights = 0.3, due, due * (tokens[-2:] in RECEIVERS and len(tokens) == 2), is_value
                votes[:, (name + bytes([END]))[len(typed.word)]] += weights
        return votes, 2 * votes

    def _find(self, depth: int | None) -> dict[bytes, bool]:
        for row in enclosing(self._lines, depth):
            if header := DEFINITION.match(self._lines[row]):
                text = PROSE.sub(b"", b"\n".join(self._lines[row:])[header.end() :])
                listed, body = _split(text)
                used = set(re.findall(rb"\w+", body))
                names = PARAMETER.findall(NESTED.sub(b"", NESTED.sub(b"", listed)))
                return {name: name in used for name in names if name not in (b"self", b"cls")}
        return {}


def _split(text: bytes) -> tuple[bytes, bytes]:
    """Parts `text` at the bracket that closes its list of parameters."""
    depth = 1
    for mark in re.finditer(rb"[()]", text):
        if not (depth := depth + (1 if mark[0] == b"(" else -1)):
            return text[: mark.start()], text[mark.end() :]
    return b"", b""

"""Predicts one line of one buffer, a byte at a time, and remembers each answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import numpy as np

from ...index.query.recall import Recall
from .confidence import Trust, judge, mixed, recalled

NEWLINE, SPACE, TAB = b"\n \t"
SURE = 0.99  # The model is not asked where recall alone is this sure.
BATTERY_SURE = 0.8  # On battery, it is asked still less often.
REMEMBERED = 4096

# The model's odds for the byte after some text of the line, or None if they cannot be had in time.
Ask = Callable[[bytes], Awaitable[np.ndarray | None]]


@dataclass(frozen=True)
class Step:
    byte: int
    probability: float
    modelled: bool


class Predictor:
    def __init__(self, recall: Recall, trust: Trust, indent: int, on_battery: bool) -> None:
        """`indent` is the byte that the file indents with."""
        self._recall, self._trust, self._indent = recall, trust, indent
        self._sure = BATTERY_SURE if on_battery else SURE
        self._steps: dict[bytes, Step] = {}
        self._unchecked: dict[bytes, np.ndarray] = {}
        self.computed = 0

    async def step(self, text: bytes, ask: Ask | None) -> Step:
        """The likeliest byte after `text`, which starts where the cursor's line does."""
        known = self._steps.get(text)
        if known and (known.modelled or known.probability >= self._sure or not ask):
            return known
        if len(self._steps) > REMEMBERED:
            self.forget()
        self.computed += 1
        step = self._steps[text] = await self._predict(text, ask)
        return step

    def forget(self) -> None:
        self._steps.clear()
        self._unchecked.clear()

    def observe(self, line: bytes) -> None:
        """Updates the trust in each expert, now that `line` shows what the user really typed."""
        for end, byte in enumerate(line):
            if (experts := self._unchecked.pop(line[:end], None)) is not None:
                self._trust.learn(experts, byte)

    async def _predict(self, text: bytes, ask: Ask | None) -> Step:
        lines = [line.lstrip() for line in text.split(b"\n")]
        line = lines[-1]
        evidence = self._recall.evidence(b"\n".join(lines))
        recall = judge("recall", recalled(evidence, line))
        # The editor indents the cursor's line, but only the model can indent a further line.
        indenting = not line and len(lines) > 1
        odds = await ask(text) if ask and (indenting or recall.max() < self._sure) else None
        if odds is None:
            return Step(NEWLINE, 0, False) if indenting else _best(recall, False)
        if indenting and (blank := self._blank(odds)):
            return blank
        odds = normalise(odds, line)
        mix = judge("model", mixed(evidence, line, recall, odds))
        self._unchecked[text] = experts = np.array([mix, recall, odds])
        return _best(self._trust.blend(experts), True)

    def _blank(self, odds: np.ndarray) -> Step | None:
        indent, newline = float(odds[SPACE] + odds[TAB]), float(odds[NEWLINE] + odds[0])
        if max(indent, newline) < 0.5:
            return None
        return Step(self._indent if indent > newline else NEWLINE, max(indent, newline), True)


def _best(probabilities: np.ndarray, modelled: bool) -> Step:
    byte = int(probabilities.argmax()) or NEWLINE  # with no candidate at all, the line ends
    return Step(byte, float(probabilities[byte]), modelled)


def normalise(odds: np.ndarray, line: bytes) -> np.ndarray:
    """Converts the model's odds to recall's text, which has no indentation and one line end."""
    odds = odds.copy()
    odds[NEWLINE] += odds[0] + odds[ord("\r")]
    odds[: ord("\t")] = odds[NEWLINE + 1 : SPACE] = 0
    if not line:
        odds[[NEWLINE, SPACE, TAB]] = 0
        odds /= odds.sum() + 1e-6
    return odds

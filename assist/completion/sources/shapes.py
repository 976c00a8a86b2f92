"""Lines that begin as the cursor's does, but for a name or two, and how each goes on."""

from collections import defaultdict
from functools import lru_cache

import numpy as np

from .context import Context, Typed
from .spelling import is_word, renamed

VOTES, PEAKS = 2, 3
OTHER_NAME, LEAST_LIKENESS = (
    0.5,
    0.1,
)  # Each name that differs multiplies a line's likeness by this.
NEAR_ROWS = 8
LINES = 16


class Shapes:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._starts = np.flatnonzero(np.diff(context.rows)) + 1
        rows, first_above = context.rows[self._starts], context.rows[context.above.start]
        apart = np.where(rows < first_above, rows - context.first_own_row, context.rows[-1] - rows)
        self._nearness = np.where(apart < 0, 0.05, 0.05 + 1 / (1 + abs(apart) / NEAR_ROWS))
        self._sequels = lru_cache(16)(self._find_sequels)

    def vote(self, typed: Typed) -> tuple[np.ndarray, np.ndarray]:
        rows, line = np.zeros((VOTES + PEAKS, 256)), typed.tokens
        if b"\n" in line:
            line = line[len(line) - line[::-1].index(b"\n") :]
        for text, weights in self._sequels(line).items():
            if text.startswith(typed.word) and text != typed.word:
                rows[:-1, text[len(typed.word)]] += weights
        rows[-1] = (rows[0] > 0) * min(len(line), 16)
        return rows[:VOTES], np.log1p(rows[VOTES:])

    def _find_sequels(self, line: tuple[bytes, ...]) -> dict[bytes, np.ndarray]:
        """Each next token, with the byte after it if it is a word, and the lines that have it."""
        context, at, likeness = self._context, self._starts, np.ones(len(self._starts))
        kept = np.arange(len(at) * bool(line))
        for offset, token in enumerate(line):
            kept = kept[at[kept] + offset + 2 < len(context.ids)]
            ids = context.ids[at[kept] + offset]
            other = OTHER_NAME * is_word(token) * context.is_word[ids]
            likeness[kept] *= np.where(ids == context.id_of.get(token), 1, other)
            kept = kept[likeness[kept] > LEAST_LIKENESS]
        weights = likeness**3 * self._nearness
        found: dict[bytes, np.ndarray] = defaultdict(lambda: np.zeros(VOTES + PEAKS - 1))
        for i in kept[np.argsort(-weights[kept])[:LINES]].tolist():
            *begun, was, after = context.tokens[at[i] : at[i] + len(line) + 2]
            names = {old: new for old, new in zip(begun, line, strict=True) if old != new}
            now = renamed(was, names) if is_word(was) else was
            near = likeness[i] * self._nearness[i]
            found[now + after[: is_word(was)]] += 8 * weights[i], near, 4 * near, now != was
        return found

"""Names that are due: in scope, declared and not yet used, newly made, or just renamed."""

from functools import lru_cache

import numpy as np

from .context import Context, Typed
from .imports import BUILT_IN
from .spelling import renamed
from .structure import enclosing, function_start

VOTES, PEAKS = 9, 3
NEAR_TOKENS, NEAR_ON_LINE = 60, 8
RECENT_NAMES = 25  # A name counts half as much once this many more have been written.


class Names:
    def __init__(self, context: Context) -> None:
        self._context, ids, size = context, context.ids, len(context.vocabulary)
        above, below = (
            np.bincount(ids[at], minlength=size) for at in (context.above, context.below)
        )
        self._last = np.full(size, -1)  # where each token last stands above the cursor
        np.maximum.at(self._last, ids[context.above], np.arange(len(ids))[context.above])
        self._near = (above > 0) / (1 + (len(ids) - self._last) / NEAR_TOKENS)
        recency, made, self._renamed = np.zeros((3, size))
        new_names = set(context.recent.renames.values())
        for age, name in enumerate(reversed(context.recent.names)):
            made[context.id_of[name]] += 1
            recency[context.id_of[name]] += 1 / (1 + age / RECENT_NAMES)
            self._renamed[context.id_of[name]] += (name in new_names) / (1 + age)
        self._once = self._near * (above + below == 1)
        self._new = [recency, recency * (above + below <= made), self._renamed]
        self._weights = lru_cache(16)(self._weigh)
        self._unused = lru_cache(4)(self._unused_in_headers)

    def vote(self, typed: Typed) -> tuple[np.ndarray, np.ndarray]:
        weights = self._weights(typed.tokens, typed.depth)
        votes = self._context.sums(typed.word, weights)
        return votes, np.sign(votes[:PEAKS]) + votes[:PEAKS]

    def _weigh(self, typed: tuple[bytes, ...], depth: int | None) -> np.ndarray:
        context, recent = self._context, self._context.recent
        on_line, replacing = np.zeros((2, len(context.vocabulary)))
        for age, token in enumerate(reversed(typed)):
            if token in context.id_of:
                on_line[context.id_of[token]] += 1 / (1 + age / NEAR_ON_LINE)
        if len(recent.replaced) > len(typed) and recent.replaced[: len(typed)] == typed:
            was = recent.replaced[len(typed)]  # The user has deleted it from this very place.
            if (now := renamed(was, recent.renames)) != was and now in context.id_of:
                replacing[context.id_of[now]] = 1
        unused = self._unused(depth)
        due = np.array([self._once, unused, self._renamed * (unused > 0)]) * (on_line == 0)
        in_scope = self._near * (self._last >= function_start(context, depth))
        return np.array([in_scope, *due, *self._new, replacing, on_line]) * context.is_word

    def _unused_in_headers(self, depth: int | None) -> np.ndarray:
        """Parameters and loop variables that have not been used yet. The first counts most."""
        context = self._context
        first_row = context.rows[-1] + 1 - len(context.lines_above)
        rows = [first_row + row for row in enclosing(context.lines_above, depth)]
        is_unused = np.isin(context.rows[self._last], rows) & context.is_word
        is_unused &= self._last >= function_start(context, depth)
        weights = np.zeros(len(is_unused))
        rank = 0
        for i in sorted(np.flatnonzero(is_unused).tolist(), key=self._last.__getitem__):
            at = self._last[i]
            if context.tokens[at - 2 if context.tokens[at - 1] == b" " else at - 1] in b"(,\n":
                rank += context.vocabulary[i] not in BUILT_IN
                weights[i] = (context.vocabulary[i] not in BUILT_IN) / max(1, rank)
            else:
                weights[i] = 0.1 * self._near[i]
        return weights

"""The same shape with other names: what followed wherever the context aligns with the cursor.

After `self.width = width`, `self.height = ` aligns with that line. The next token there is
`width`, for which `height` stands here.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .alignment import Alignment
from .context import END, Context, Typed
from .spelling import counterpart, renamed, renames
from .structure import function_start

# The first rows are views of the context: all of it, what was just written, what was deleted,
# other files, and lines of the cursor's depth.
VIEWS = 5
ANALOGUE, RENAMED, LOCAL, AGREEING, AFTER_ANY_WORD, AFTER_THIS_WORD, VOTES = range(VIEWS, VIEWS + 7)
KEPT_NAME, NEW_NAME, OLD_NAME, LOCAL_NAME, KEEPING, RENAMING, PEAKS = range(VIEWS, VIEWS + 7)

SHARPNESS = 2.5
NEAR_TOKENS, NEARNESS, WRITTEN, FOREIGN = 100, 0.5, 0.4, 1.2  # They add to or take from a score.
AGREEMENT = 0.25  # With this power of the weights, a second good analogue counts nearly as much.
LEAST_WEIGHT = 1e-6
ANALOGUES = 10  # The names are replaced at this many of the best places.
COMPARED_TOKENS = 120
WORDS = 48  # This many of the best words say what follows a word.


class _Analogue(NamedTuple):
    was: bytes  # the next token there
    now: bytes  # what stands for it here
    local: bytes  # the same, if it is a name that was introduced just before, and is unknown here
    sequel: bytes  # the token after it
    weight: float
    score: float


@dataclass(frozen=True)
class _NextTokens:
    weights: np.ndarray  # For each view, a row has the sum for each token of the vocabulary,
    scores: np.ndarray  # and here its best score.
    analogues: list[_Analogue]
    words: np.ndarray  # the ids of the best words
    word_weights: np.ndarray
    sequels: np.ndarray  # the byte after each of them


class Analogy:
    def __init__(self, context: Context) -> None:
        self._context, self._alignment = context, Alignment(context)
        prior = WRITTEN * context.is_written
        prior = prior - NEARNESS * np.log1p(context.distances.clip(0) / NEAR_TOKENS)
        prior[: context.below.start] = -FOREIGN
        prior[context.elsewhere] += WRITTEN
        self._separators = np.flatnonzero(context.ids == context.id_of[b"\0"])
        prior[self._separators] = -np.inf
        self._prior = prior.astype(np.float32)
        elsewhere = np.arange(context.elsewhere.start, context.elsewhere.stop)
        self._written = np.concatenate([elsewhere, np.flatnonzero(context.is_written)])
        self._lead = context.tokens[context.above][-COMPARED_TOKENS:]
        self._next = lru_cache(16)(self._next_tokens)

    def vote(self, typed: Typed) -> tuple[np.ndarray, np.ndarray]:
        context, word, found = self._context, typed.word, self._next(typed.tokens, typed.depth)
        votes, peaks = np.zeros((VOTES, 256)), np.zeros((PEAKS, 256))
        votes[:VIEWS] = context.sums(word, found.weights)
        peaks[:VIEWS] = context.peaks(word, found.scores)
        for was, now, local, sequel, weight, score in reversed(
            found.analogues
        ):  # The best is last.
            if local.startswith(word):
                byte = (local + sequel)[len(word)]
                votes[LOCAL, byte] += weight**AGREEMENT
                peaks[LOCAL_NAME, byte] = max(0, score) * (local != was)
            if now.startswith(word):
                byte = (now + sequel)[len(word)]
                votes[ANALOGUE, byte] += weight
                votes[AGREEING, byte] += weight**AGREEMENT
                votes[RENAMED, byte] += weight * (now != was)
                peaks[KEEPING if now == was else RENAMING, byte] += max(0, score) ** 4 / 2
                peaks[KEPT_NAME if now == was else NEW_NAME, byte] = max(0, score)
            if was != now and was.startswith(word) and not (word and now.startswith(word)):
                peaks[OLD_NAME, (was + bytes([END]))[len(word)]] = max(0, score)
        peaks[KEEPING:] = np.log1p(4 * peaks[KEEPING:])
        if word:
            is_this = found.words == context.id_of.get(word)
            votes[AFTER_ANY_WORD] = np.bincount(found.sequels, found.word_weights, 256)
            votes[AFTER_THIS_WORD] = np.bincount(found.sequels, found.word_weights * is_this, 256)
        return votes, peaks

    def _next_tokens(self, typed: tuple[bytes, ...], depth: int | None) -> _NextTokens:
        context, ids, tokens = self._context, self._context.ids, self._context.tokens
        scores = self._alignment.scores(typed) + self._prior
        mass = np.exp(SHARPNESS * (scores - scores.max()))
        scores = (scores + 4) / 10  # about 0 to 2, as the network's other inputs are
        level = np.flatnonzero(context.depths == depth)
        views = slice(None), self._written, context.deleted, context.passages, level
        size = len(context.vocabulary)
        weights = np.array([np.bincount(ids[view], mass[view], size) for view in views])
        best = np.zeros((VIEWS, size), np.float32)
        for row, view in zip(best, views, strict=True):
            np.maximum.at(row, ids[view], scores[view])
        top = np.flatnonzero(mass[:-1] > LEAST_WEIGHT)
        top = top[np.argsort(-mass[top])]
        ours, analogues = [*self._lead, *typed][-COMPARED_TOKENS:], []
        in_scope = len(tokens) + len(typed) - function_start(context, depth)
        for at in top[:ANALOGUES].tolist():
            now = local = was = tokens[at]
            if context.is_word[ids[at]]:
                there, here = self._compared(at, ours, len(typed))
                now = local = renamed(was, context.recent.renames | renames(there, here))
                if now == was:
                    local = counterpart(was, there, here[-in_scope:])
            weight, score = mass.item(at), scores.item(at)
            analogues.append(_Analogue(was, now, local, tokens[at + 1], weight, score))
        words = top[context.is_word[ids[top]]][:WORDS]
        sequels = np.array([tokens[at + 1][0] for at in words.tolist()], int)
        return _NextTokens(weights, best, analogues, ids[words], mass[words], sequels)

    def _compared(self, at: int, ours: list[bytes], typed: int) -> tuple[list[bytes], list[bytes]]:
        """The tokens before `at`, and as many of ours. If the two overlapped, they would match."""
        context = self._context
        start = int(self._separators[self._separators.searchsorted(at) - 1]) + 1
        apart = len(context.tokens) + typed - at if at >= context.above.start else len(ours)
        count = min(len(ours), at - start, apart)
        return context.tokens[at - count : at], ours[len(ours) - count :]

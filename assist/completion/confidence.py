"""One probability for the next byte, from recall's votes and the model's odds.

One small network turns recall's votes into probabilities, and a smaller one mixes those with the
model's. `bench/fit.py` fits both, with one model. Another model may be much better or much worse,
so the mix is blended with its two sources, in shares learned from what the user goes on to type.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ...index.network import load, score
from ...index.query.recall import IS_WORD, Evidence
from .brackets import QUOTES, expected
from .evidence import PEAKS, VOTES
from .sources.context import END
from .sources.structure import FACTS

RECALL_CANDIDATES, MIXED_CANDIDATES = 8, 5

# The starting weights of the three experts: the mix, recall alone and the model alone.
FIRST_TRUST = (0.96, 0.02, 0.02)
LEAST_TRUST = 0.01
LEARNING_RATE = 0.25  # At 1, which is Bayes' rule, a few bytes could swing the weights.
UNNAMED_BYTES = 40  # About this many bytes share the probability that no candidate gets.

_KINDS = (b" ", b"\n", b")]}", b"([{", QUOTES, b",", b".", b"_", b";", b":", b"=")
_RANGES = (range(65, 91), range(48, 58))
_CLASSES = np.array(
    [IS_WORD, *([byte in kind for byte in range(256)] for kind in (*_KINDS, *_RANGES))], np.float32
)
_ENDS_WORD = (~IS_WORD).astype(np.float32)


@dataclass(frozen=True)
class Candidates:
    values: np.ndarray  # the bytes
    features: np.ndarray  # a row for each


def recalled(evidence: Evidence, line: bytes) -> Candidates:
    """`line` is the cursor's line so far, without its indentation."""
    votes = _filled(evidence.votes, VOTES)
    totals = votes.sum(1, keepdims=True)
    support = (1 / (totals.T + 0.02) @ votes)[0]
    support[: END + 1] = 0
    values = _best(support, RECALL_CANDIDATES)
    votes = _chosen(votes, values)
    own = [votes / (totals + 1e-4), np.log((votes + 0.03) / (abs(totals - votes) + 0.03)) / 4]
    shared = [np.log(totals[:, 0] + 0.03) / 4]
    return Candidates(values, _features(evidence, line, values, own, shared))


def mixed(evidence: Evidence, line: bytes, recall: np.ndarray, odds: np.ndarray) -> Candidates:
    sources = np.array([recall, odds])
    values = _best(sources.sum(0), MIXED_CANDIDATES)
    logs = np.log(sources + 1e-4) / 4
    own = [sources[:, values], logs[:, values], np.log(1.002 - sources[:, values]) / 4]
    shared = [sources.max(1), sources.sum(1), -2 * (sources * logs).sum(1)]
    return Candidates(values, _features(evidence, line, values, own, shared))


def _best(support: np.ndarray, count: int) -> np.ndarray:
    values = np.argsort(-support)[:count]
    return values[support[values] > 0]


def _filled(rows: np.ndarray, count: int) -> np.ndarray:
    """Recall's evidence can be judged alone, as though the other sources were silent."""
    return rows if len(rows) == count else np.pad(rows, ((0, count - len(rows)), (0, 0)))


def _chosen(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The columns of the candidates. A vote for the end of the word counts for all that end it."""
    return rows[:, values] + rows[:, END, None] * _ENDS_WORD[values]


def _features(
    evidence: Evidence, line: bytes, values: np.ndarray, own: list[Any], shared: list[Any]
) -> np.ndarray:
    """Returns a network's input: each candidate's `own` columns, and the `shared` ones."""
    stack, word, peaks = expected(line), evidence.word, _filled(evidence.peaks, PEAKS)
    closes = [values == (stack[-1] if stack else -1)]
    in_string = bool(stack) and stack[-1] in QUOTES
    place = [word == 0, word == 1, min(word, 12) / 6, bool(stack), in_string, not line]
    place += [min(len(line), 120) / 80, *(evidence.facts or [0] * FACTS)]
    last = _CLASSES[:, line[-1] if line else 0]
    common = np.concatenate([*shared, peaks.max(1), place, last])
    rows = [*own, _chosen(peaks, values), _CLASSES[:, values], closes]
    return np.concatenate([*rows, common[:, None].repeat(len(values), 1)], dtype=np.float32).T


def weights_file(name: str) -> Path:
    return Path(__file__).with_name(f"confidence-{name}.json")


@cache
def _network(name: str) -> list[np.ndarray]:
    return load(weights_file(name))


def judge(name: str, found: Candidates) -> np.ndarray:
    """Returns each byte's probability by the network "recall" or "model"; 0 if no candidate."""
    odds = np.exp(np.minimum(score(_network(name), found.features), 30))
    probabilities = np.zeros(256, np.float32)
    probabilities[found.values] = odds / (1 + odds.sum())
    return probabilities


class Trust:
    """How far one model is trusted. `experts` is always the mix, recall, and the model's odds."""

    def __init__(self, shares: Sequence[float] = FIRST_TRUST) -> None:
        self.shares = np.maximum(np.array(shares, float).reshape(len(FIRST_TRUST)), LEAST_TRUST)
        self.shares /= self.shares.sum()

    def blend(self, experts: np.ndarray) -> np.ndarray:
        return self.shares @ experts

    def learn(self, experts: np.ndarray, typed: int) -> None:
        """Shifts weight to the experts that expected the byte that the user really typed."""
        unnamed = np.maximum(1 - experts.sum(1), 1e-3) / UNNAMED_BYTES
        moved = self.shares * np.maximum(experts[:, typed], unnamed) ** LEARNING_RATE
        self.shares = np.maximum(moved / moved.sum(), LEAST_TRUST)
        self.shares /= self.shares.sum()

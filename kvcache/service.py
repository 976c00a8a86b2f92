"""The model worker's interface. Importing it does not load llama.cpp."""

import logging
import platform
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import xxhash

from . import models, snapshots
from .calibration import Budgets, budgets, calibrate
from .prompt import Layout, Prompt, Stable

if TYPE_CHECKING:
    from .vocabulary import Tokens

log = logging.getLogger(__name__)

CATCH_UP_SECONDS = 0.15  # of prefill that a keystroke may cause; with more to do, it gets no answer
CACHED_DISTRIBUTIONS = 96
MIN_PREFILL = 8  # tokens; smaller batches waste most of their time


@dataclass(frozen=True)
class Loaded:
    identity: str  # of the weights
    infills: bool
    gpu: bool
    budgets: Budgets


@dataclass(frozen=True)
class Forecast:
    odds: np.ndarray  # for each next byte; see healing.next_byte
    cached: int  # tokens that were in the cache
    decoded: int


@dataclass(frozen=True)
class Warmed:
    missing: int
    decoded: int


@dataclass(frozen=True)
class Snapshot:
    tokens: int
    seconds: float


class ModelHost:
    LANES = (("obtain", "load"),)

    def __init__(self, emit: Callable[..., None], cache: Path, models: Path) -> None:
        self._emit, self._cache, self._models = emit, cache, models

    def obtain(self, name: str) -> tuple[str, Path]:
        """The name of the model meant, and its file."""
        if name == "default":
            name = models.default_profile().name
        return name, models.obtain(name, self._models, lambda *at: self._emit("download", *at))

    def load(self, path: Path, stable_tokens: int | None) -> Loaded:
        from .engine import Engine, Options, Weights
        from .pacing import Pacer
        from .sequences import Sequences

        weights = Weights(path)
        identity = _hash_file(path)
        build = f"{identity} {version('llama-cpp-python')} gpu={weights.gpu}"
        machine = xxhash.xxh3_64_hexdigest(f"{build} {platform.node()}".encode())
        calibration = calibrate(weights, self._cache / "calibration", machine)
        sizes = budgets(calibration, stable_tokens)
        options = Options(min(sizes.tokens, weights.window), calibration.flash_attention)
        self._recipe = f"{build} {options}"
        self._speed = self._recent_speed = calibration.prefill_per_second
        self._capacity = options.tokens
        self._vocabulary = weights.vocabulary
        self._layout = Layout(weights.vocabulary)
        engine = Engine(weights, options, calibration.prefill_threads)
        self._sequences = Sequences(engine, Pacer(calibration).threads)
        self._tokens = lru_cache(16)(self._fitted_tokens)
        self._distributions: dict[tuple[int, Tokens], np.ndarray] = {}  # least recently used first
        return Loaded(identity, self._layout.infills, weights.gpu, sizes)

    def count(self, texts: list[str]) -> list[int]:
        return [len(self._vocabulary.encode(text.encode())) for text in texts]

    def forecast(self, prompt: Prompt, typed: bytes) -> Forecast | None:
        """The odds for the byte after `typed`, or None if the prompt is too far from warm."""
        from .healing import next_byte

        settled, line = self._settle(prompt, typed)
        whole = settled + self._vocabulary.encode(line)
        if len(whole) + 4 > self._capacity:
            raise models.ModelError("The line does not fit in the model's context.")
        missing = self._sequences.missing(whole)
        if missing > 4 + self._speed * CATCH_UP_SECONDS:
            return None
        before, context = self._sequences.decoded, hash(settled)
        odds = next_byte(
            line,
            self._vocabulary,
            lambda path: self._after(settled, context, path),
            lambda path: (context, path) in self._distributions,
        )
        return Forecast(odds, len(whole) - missing, self._sequences.decoded - before)

    def warm(self, prompt: Prompt, typed: bytes, seconds: float) -> Warmed:
        """Prefill for about `seconds`."""
        settled, line = self._settle(prompt, typed)
        # The last token may yet be spelled otherwise.
        return self._prefill(settled + self._vocabulary.encode(line)[:-1], seconds)

    def restore_snapshot(self, owner: str, stable: Stable) -> Snapshot | None:
        start = time.perf_counter()
        tokens = self._head(stable)
        state = snapshots.load(self._cache / "snapshots", snapshots.key_of(self._recipe, tokens))
        if state is None or not self._sequences.pin(owner, tokens, state):
            return None
        return Snapshot(len(tokens), time.perf_counter() - start)

    def warm_snapshot(self, stable: Stable, seconds: float) -> Warmed:
        return self._prefill(self._head(stable), seconds)

    def store_snapshot(self, owner: str, stable: Stable) -> Snapshot:
        start = time.perf_counter()
        tokens = self._head(stable)
        state = self._sequences.export(tokens)
        self._sequences.pin(owner, tokens, state)
        try:
            key = snapshots.key_of(self._recipe, tokens)
            snapshots.store(self._cache / "snapshots", key, state)
        except OSError as error:
            log.warning("The snapshot is kept in memory only: %s", error)
        return Snapshot(len(tokens), time.perf_counter() - start)

    def release(self, owner: str) -> None:
        self._sequences.unpin(owner)

    def _head(self, stable: Stable) -> "Tokens":
        return self._layout.head(stable)[: self._capacity]

    def _prefill(self, tokens: "Tokens", seconds: float) -> Warmed:
        before, start = self._sequences.decoded, time.perf_counter()
        limit = max(MIN_PREFILL, round(self._recent_speed * seconds))
        missing = self._sequences.prefill(tokens[: self._capacity], limit)
        decoded = self._sequences.decoded - before
        if decoded >= MIN_PREFILL:  # the speed falls as the cache fills, and as the machine heats
            self._recent_speed = (self._recent_speed + decoded / (time.perf_counter() - start)) / 2
        return Warmed(missing, decoded)

    def _settle(self, prompt: Prompt, typed: bytes) -> tuple["Tokens", bytes]:
        """All the tokens before the cursor's line, and that line."""
        tokens, carry = self._tokens(prompt)
        lines, line = self._layout.split_last_line(carry + typed)
        return tokens + self._vocabulary.encode(lines), line

    def _fitted_tokens(self, prompt: Prompt) -> tuple["Tokens", bytes]:
        return self._layout.fit(prompt, self._capacity * 7 // 8)

    def _after(self, settled: "Tokens", context: int, path: "Tokens") -> np.ndarray:
        """The probabilities after `settled + path`; `context` is the hash of the former."""
        from .healing import probabilities

        odds = self._distributions.pop((context, path), None)
        if odds is None:
            odds = probabilities(self._sequences.logits(settled + path), self._vocabulary)
        self._distributions[context, path] = odds
        if len(self._distributions) > CACHED_DISTRIBUTIONS:
            del self._distributions[next(iter(self._distributions))]
        return odds


def _hash_file(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(2**22):
            digest.update(block)
    return digest.hexdigest()

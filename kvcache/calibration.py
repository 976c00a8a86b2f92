"""First-run measurements of a model on this machine, and the budgets that follow from them."""

import json
import math
import statistics
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

if TYPE_CHECKING:
    from .engine import Engine, Weights

FORMAT = 1
MAX_THREADS = 8
PROBE_TOKENS, PROBE_BATCH, PROBE_STEPS = 192, 32, 9
WORTH_MORE_THREADS = 1.2  # how much faster a step must be to earn twice the threads
WORTH_FLASH_ATTENTION = 1.1

# Each part of a prompt gets the tokens that this machine prefills in so many seconds.
STABLE_SECONDS, WORKING_SECONDS, AFTER_SECONDS = 1.0, 1.1, 0.35
SHORT_WINDOW_SECONDS, WINDOW_SECONDS = 0.5, 0.75
SLOWEST, FASTEST = 128, 2048  # Beyond these speeds, in tokens a second, the budgets stay the same.
CHARACTERS_PER_TOKEN = 3.8


@dataclass(frozen=True)
class Calibration:
    flash_attention: bool
    prefill_threads: int
    step_threads: int
    prefill_per_second: float
    step_seconds: float


@dataclass(frozen=True)
class Budgets:
    """The sizes of a prompt's parts, in characters, because the daemon has no tokenizer."""

    stable: int
    working: int
    after: int
    short_window: int
    window: int

    @property
    def tokens(self) -> int:
        """Returns room for the largest prompt, even of dense text, and for what is typed next."""
        return (self.stable + self.working + self.after + self.window) // 3 + 512


def budgets(calibration: Calibration, stable_tokens: int | None, factor: int = 1) -> Budgets:
    # Rounded coarsely, so that two noisy measurements of one machine give the same prompts.
    speed = 2 ** (round(2 * math.log2(calibration.prefill_per_second)) / 2)
    per_second = min(max(speed, SLOWEST), FASTEST) * CHARACTERS_PER_TOKEN
    stable = factor * STABLE_SECONDS * per_second
    if stable_tokens is not None:
        stable = stable_tokens * CHARACTERS_PER_TOKEN
    seconds = (WORKING_SECONDS, AFTER_SECONDS, SHORT_WINDOW_SECONDS, WINDOW_SECONDS)
    return Budgets(int(stable), *(int(part * per_second) for part in seconds))


def calibrate(weights: "Weights", folder: Path, key: str) -> Calibration:
    """The stored calibration for `key`, or a new one, which takes a few seconds."""
    file = folder / f"{key}-{FORMAT}.json"
    with suppress(OSError, ValueError, TypeError):
        stored = Calibration(**json.loads(file.read_bytes()))
        threads = (stored.prefill_threads, stored.step_threads)
        if min(stored.prefill_per_second, stored.step_seconds, *threads) > 0:
            return stored
    plain, flash = _measure(weights, False), _measure(weights, True)
    gain = flash.prefill_per_second / plain.prefill_per_second
    gain *= plain.step_seconds / flash.step_seconds
    # On a CPU, flash attention falls behind as the cache grows past what the probe fills.
    best = flash if gain > WORTH_FLASH_ATTENTION ** (1 if weights.gpu else 4) else plain
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(asdict(best)))
    return best


def _measure(weights: "Weights", flash_attention: bool) -> Calibration:
    from .engine import Engine, Options

    cores = psutil.cpu_count(logical=False) or 2
    with suppress(AttributeError):  # macOS has no affinity
        cores = min(cores, len(psutil.Process().cpu_affinity() or ()) or cores)
    threads = min(cores, MAX_THREADS)
    engine = Engine(weights, Options(PROBE_TOKENS + 64, flash_attention), threads)
    batches = [_time(engine, PROBE_BATCH) for _ in range(PROBE_TOKENS // PROBE_BATCH)]

    def step(count: int) -> float:
        engine.set_threads(count)
        return statistics.median(_time(engine, 1) for _ in range(PROBE_STEPS))

    # Steps are bound by memory, so fewer threads are often as fast, and cost less power. One
    # thread can match two here, but falls behind once the cache is fuller.
    step_threads, seconds = threads, step(threads)
    while step_threads > 3 and (slower := step(step_threads // 2)) < seconds * WORTH_MORE_THREADS:
        step_threads, seconds = step_threads // 2, slower
    engine.close()
    return Calibration(flash_attention, threads, step_threads, PROBE_BATCH / min(batches), seconds)


def _time(engine: "Engine", count: int) -> float:
    start = time.perf_counter()
    engine.append(0, tuple(range(count)), outputs=1)
    return time.perf_counter() - start

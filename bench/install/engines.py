"""The speed of the small model in several builds of the engine. Give each environment's Python."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

ROUNDS = 7
THREADS, BATCH, PREFILLED, STEPS = 2, 32, 512, 64


def measure(model: Path) -> list[float]:
    """Runs in the environment that is measured, which has Warmline but not the benchmarks."""
    from warmline.kvcache.engine import Engine, Options, Weights

    def timed(count: int) -> float:
        start = time.perf_counter()
        engine.append(0, tuple(range(100, 100 + count)), outputs=1)
        return time.perf_counter() - start

    engine = Engine(Weights(model), Options(1024, False), THREADS)
    batch = statistics.median(timed(BATCH) for _ in range(PREFILLED // BATCH))
    return [BATCH / batch, 1 / statistics.median(timed(1) for _ in range(STEPS))]


def main() -> None:
    from ..drivers.harness import table
    from ..shapes import small_model

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+")
    runs: dict[str, list[list[float]]] = {python: [] for python in parser.parse_args().pythons}
    for _ in range(ROUNDS):  # They take turns, so that a slow spell falls on all alike.
        for python, found in runs.items():
            found.append(
                json.loads(subprocess.check_output([python, "-P", __file__, small_model()]))
            )
    medians = {
        name: map(statistics.median, zip(*found, strict=True)) for name, found in runs.items()
    }
    rows = ([name, *(f"{one:.1f}" for one in speeds)] for name, speeds in medians.items())
    table(["", "prefill, tokens/s", "decoding, tokens/s"], rows)


if __name__ == "__main__":
    main() if __package__ else print(json.dumps(measure(Path(sys.argv[1]))))

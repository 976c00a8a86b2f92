"""How many threads llama.cpp gets right now.

Its threads meet at a barrier after every operation, so when another program holds one of the
cores they run many times slower than fewer threads would.
"""

import time

import psutil

from .calibration import Calibration

SAMPLE_SECONDS = 0.5


class Pacer:
    """Counts the cores that other processes have been using."""

    def __init__(self, calibration: Calibration) -> None:
        self._calibration = calibration
        self._cores = psutil.cpu_count() or 1
        self._sample = self._read()
        self._free = self._cores

    def threads(self, batch: int) -> int:
        wall, others = self._sample
        if time.monotonic() - wall > SAMPLE_SECONDS:
            self._sample = self._read()
            busy = (self._sample[1] - others) / (self._sample[0] - wall)
            self._free = max(1, round(self._cores - busy))
        wanted = self._calibration.step_threads if batch == 1 else self._calibration.prefill_threads
        return min(wanted, self._free)

    def _read(self) -> tuple[float, float]:
        """The time, and the CPU seconds of all other processes of normal priority."""
        times = psutil.cpu_times()
        return time.monotonic(), times.user + times.system - time.process_time()

"""Hands freed memory back to the system, which allocators are slow to do."""

import ctypes
import gc
import sys
import threading
import time
from contextlib import suppress

IDLE_SECONDS = 3


class IdleTrimmer:
    """Trims the heap once after each spell of work, on a thread that otherwise sleeps."""

    def __init__(self) -> None:
        self._worked = threading.Event()
        self.worked = self._worked.set
        threading.Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        while self._worked.wait():
            while self._worked.is_set():
                self._worked.clear()
                time.sleep(IDLE_SECONDS)
            _trim()


def release_memory() -> None:
    gc.collect()
    _trim()


def _trim() -> None:
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    with suppress(AttributeError):  # musl has neither
        if sys.platform == "darwin":
            ctypes.CDLL(None).malloc_zone_pressure_relief(None, ctypes.c_size_t(0))
        else:
            ctypes.CDLL(None).malloc_trim(ctypes.c_size_t(0))

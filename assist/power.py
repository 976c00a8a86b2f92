"""Whether the machine runs on its battery."""

import time
from contextlib import suppress
from functools import lru_cache

import psutil

CHECK_SECONDS = 30


def on_battery(setting: str) -> bool:
    if setting == "auto":
        return _is_unplugged(int(time.monotonic() // CHECK_SECONDS))
    return setting == "battery"


@lru_cache(1)
def _is_unplugged(_period: int) -> bool:
    with suppress(OSError):
        battery = psutil.sensors_battery()
        return battery is not None and battery.power_plugged is False
    return False

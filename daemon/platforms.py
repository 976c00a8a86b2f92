"""What differs between Linux and macOS, outside the watcher. The macOS side is untested."""

import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

IS_MAC = sys.platform == "darwin"


def cpu_features() -> set[str]:
    """Returns names such as `avx2` or `avx512f`, or nothing if the system does not say."""
    with suppress(OSError, subprocess.SubprocessError):
        if IS_MAC:
            names = ["machdep.cpu.features", "machdep.cpu.leaf7_features"]
            said = subprocess.run(["sysctl", "-n", *names], capture_output=True, text=True).stdout
            return set(said.lower().replace("avx1.0", "avx").split())
        text = Path("/proc/cpuinfo").read_text()
        found = re.search(r"^(?:flags|Features)\s*:(.*)", text, re.MULTILINE)
        return set(found[1].split()) if found else set()
    return set()


def watch_limit() -> int | None:
    """How many folders the user's programs can watch; None if there is no limit, as on macOS."""
    with suppress(OSError, ValueError):
        return None if IS_MAC else int(Path("/proc/sys/fs/inotify/max_user_watches").read_text())
    return None


def watches_in_use() -> int:
    count = 0
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # another user's, or gone
            for descriptor in (process / "fd").iterdir():
                with suppress(OSError):
                    if descriptor.readlink().name == "anon_inode:inotify":
                        info = (process / "fdinfo" / descriptor.name).read_text()
                        count += info.count("inotify wd")
    return count

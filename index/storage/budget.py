"""Keeps the indexes of all workspaces within a size on disk."""

import shutil
from contextlib import suppress
from pathlib import Path


def enforce(parent: Path, in_use: set[Path], limit: int) -> None:
    """Delete the indexes that were used longest ago until the rest fit. Open ones always stay."""
    with suppress(OSError):  # the cache may be deleted at any time
        folders = sorted(parent.iterdir(), key=lambda f: (f not in in_use, -f.stat().st_mtime_ns))
        used = 0
        for folder in folders:
            used += size(folder)
            if used > limit and folder not in in_use:
                shutil.rmtree(folder)


def size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())

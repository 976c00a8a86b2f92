"""The log: small, and free of the user's code."""

import logging
import os
import shutil
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

FORMAT = "%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"
MAX_BYTES = 2**20


class _Formatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:
        """Where it was raised, and its kind. Its message may quote a file or a query."""
        kind, error, frames = ei
        reason = f": {error.strerror}" if isinstance(error, OSError) else ""
        return f"{''.join(traceback.format_tb(frames))}{kind.__name__}{reason}"


def configure() -> None:
    """Log to standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(FORMAT))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # its messages quote source text


def redirect(file: Path) -> None:
    """Send standard error to `file`, or nowhere if that cannot be written."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    except OSError:
        descriptor = os.open(os.devnull, os.O_WRONLY)
    os.dup2(descriptor, sys.stderr.fileno())
    os.close(descriptor)


def rotate(file: Path) -> None:
    """By copying, since several processes hold the file open."""
    with suppress(OSError):
        if file.stat().st_size > MAX_BYTES:
            with suppress(OSError):
                shutil.copyfile(file, file.with_suffix(".old"))
            os.truncate(file, 0)

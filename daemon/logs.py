"""The log: small, and free of the user's code.

Any message may quote a file or a query, so the formatter writes only what cannot: the place of the
call, Warmline's own fixed sentences, paths, numbers, and the kinds and frames of exceptions.
"""

import faulthandler
import logging
import os
import shutil
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)

FORMAT = "%(asctime)s %(process)d %(levelname)s %(name)s %(filename)s:%(lineno)d %(message)s"
MAX_BYTES = 2**20
OWN_LOGGERS = ("warmline.", "__main__")

_handler = logging.StreamHandler()


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        is_own = record.name.startswith(OWN_LOGGERS)
        shown = {"msg": record.msg if is_own else "", "exc_text": None, "stack_info": None}
        shown["args"] = tuple(map(_harmless, record.args or ())) if is_own else ()
        return super().format(logging.makeLogRecord(vars(record) | shown))

    def formatException(self, ei: Any) -> str:
        _, error, frames = ei
        return f"{''.join(traceback.format_tb(frames))}{_harmless(error)}"


def _harmless(value: object) -> object:
    if isinstance(value, int | float | Path):
        return value
    if isinstance(value, OSError) and isinstance(value.errno, int):
        return f"{type(value).__name__}: {os.strerror(value.errno)}"
    return (value if isinstance(value, type) else type(value)).__name__


def configure() -> None:
    """Logs to standard error. Uncaught errors and warnings also go through the formatter."""
    _handler.setFormatter(_Formatter(FORMAT))
    logging.basicConfig(handlers=[_handler])
    logging.captureWarnings(True)
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # it logs each cancelled request
    threading.excepthook = sys.unraisablehook = lambda raised: _uncaught(raised.exc_value)


def redirect(file: Path) -> None:
    """Log to `file`, if it can be written. What libraries print to standard error is dropped."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stderr.fileno())
    sys.excepthook = lambda kind, error, frames: _uncaught(error)
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        _handler.setStream(stream := file.open("a", errors="backslashreplace"))
        faulthandler.enable(stream)  # for a crash in native code; it writes only frames


def _uncaught(error: BaseException | None) -> None:
    log.error("An exception was not caught", exc_info=error)


def rotate(file: Path) -> None:
    """Rotates the log by copying it, since several processes hold the file open."""
    with suppress(OSError):
        if file.stat().st_size > MAX_BYTES:
            with suppress(OSError):
                shutil.copyfile(file, file.with_suffix(".old"))
            os.truncate(file, 0)

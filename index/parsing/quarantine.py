"""Sets aside content that kills the index worker.

Before native code gets a text, a mark of it is written down, and afterwards wiped. A mark that the
next worker finds is a strike against that text.
"""

import json
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..sources.files import Skipped, digest
from ..sources.secrets import Screened
from .chunks import Chunk, chunk

FORMAT = 1
STRIKES = 3
MARK_BYTES = 16
REMEMBERED = 1000


class Quarantine:
    """Sets aside text that crashes a process, which has one of these. It is idle until `open`."""

    def __init__(self) -> None:
        self._marks: int | None = None
        self._strikes = Counter[str]()
        self._slots: dict[int, int] = {}  # an offset for each thread
        self._told: set[str] = set()
        self._lock = threading.Lock()

    def open(self, cache: Path, tell: Callable[[str], None]) -> None:
        self._file, self._tell = cache / f"strikes-{FORMAT}.json", tell
        with suppress(OSError, ValueError, TypeError, AttributeError):
            stored = json.loads(self._file.read_bytes())
            self._strikes = Counter({mark: int(count) for mark, count in stored.items()})
        with suppress(OSError):
            self._marks = os.open(cache / f"marks-{FORMAT}", os.O_RDWR | os.O_CREAT)
            left = os.pread(self._marks, 4096, 0).decode("latin-1")
            os.ftruncate(self._marks, 0)
            marks = {left[at : at + MARK_BYTES] for at in range(0, len(left), MARK_BYTES)}
            if marks := [mark for mark in marks if mark.isalnum()]:
                self._strikes.update(marks)
                self._save()

    @contextmanager
    def guard(self, name: str, text: str) -> Iterator[None]:
        """Raises Skipped if `text` is set aside. `name` is for the message."""
        mark = digest(text)
        if self._strikes[mark] >= STRIKES:
            if mark not in self._told:
                self._told.add(mark)
                cause = f"{name} stopped the index worker {STRIKES} times"
                self._tell(f"{cause}, and is set aside until it changes.")
            raise Skipped("set aside")
        self._note(mark.encode())
        try:
            yield
        finally:
            self._note(bytes(MARK_BYTES))
        if self._strikes.pop(mark, 0):  # It was read safely, so an earlier crash had another cause.
            self._save()

    def _note(self, mark: bytes) -> None:
        if self._marks is not None:
            with self._lock, suppress(OSError):
                slot = self._slots.setdefault(threading.get_ident(), len(self._slots) * MARK_BYTES)
                os.pwrite(self._marks, mark, slot)

    def _save(self) -> None:
        with self._lock, suppress(OSError):
            self._file.write_text(json.dumps(dict([*self._strikes.items()][-REMEMBERED:])))


QUARANTINE = Quarantine()


def guarded_chunks(path: str, text: Screened) -> list[Chunk]:
    with QUARANTINE.guard(path, text):
        return chunk(path, text)

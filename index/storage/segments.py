"""Repository text arranged for recall: reversed, so that a suffix array orders it by context."""

import mmap
import os
import tempfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..parsing.languages import code_suffix

SPAN = 128  # bytes of context that recall compares
PADDING = b"\0" * (SPAN + 4)
MAX_BYTES = 96 * 2**20
BLOCK = 4096  # Sizes are rounded up to this, since ctypes leaks a type for each size it sees.


def flatten(text: str) -> bytes:
    """Text without indentation or blank lines, so that code matches at any depth."""
    return b"\n".join(filter(None, map(bytes.strip, text.encode().split(b"\n"))))


@dataclass(frozen=True)
class SegmentFile:
    """How the index worker hands a segment to the daemon: a scratch file, mapped and unlinked."""

    file: Path
    paths: list[str]
    starts: list[int]
    size: int


def write_segment(folder: Path, files: Iterable[tuple[str, str]]) -> SegmentFile:
    """`files` are paths with their text, sorted by path."""
    from pydivsufsort import divsufsort

    text = bytearray(b"\0")
    paths: list[str] = []
    starts: list[int] = []
    for path, content in files:
        if len(text) > MAX_BYTES:
            break
        paths.append(path)
        starts.append(len(text))
        text += (b"\n" + flatten(content) + b"\n")[::-1] + b"\0"
    text += PADDING + b"\0" * (-len(text) % BLOCK)
    data = np.frombuffer(text, np.uint8)
    order = divsufsort(data)[text.count(0) :]  # separators sort first, and start no context
    folder.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=folder, suffix=".segment")
    with os.fdopen(descriptor, "wb") as file:
        file.write(text)
        file.write(order.data)
    return SegmentFile(Path(name), paths, starts, len(text))


def remove_segments(folder: Path) -> None:
    """Those that a killed daemon never picked up."""
    for file in folder.glob("*.segment"):
        file.unlink(missing_ok=True)


class Segment:
    def __init__(self, source: SegmentFile) -> None:
        with source.file.open("rb") as file:
            self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        source.file.unlink()
        self.paths = source.paths
        self.starts = np.array(source.starts, np.int64)
        self.suffixes = np.array([code_suffix(path) for path in source.paths], str)
        self.text = np.frombuffer(self._map, np.uint8, source.size)
        self.order = np.frombuffer(self._map, np.int32, offset=source.size)
        self._order = memoryview(self._map)[source.size :].cast("i")

    def matching(self, context: bytes) -> tuple[int, int]:
        """The run of `order` whose positions follow `context`, which is given reversed."""
        text, size = self._map, len(context)

        def key(position: int) -> bytes:
            return text[position : position + size]

        low = bisect_left(self._order, context, key=key)
        return low, bisect_right(self._order, context, low, key=key)

    def files_under(self, folder: str) -> slice:
        return slice(bisect_left(self.paths, f"{folder}/"), bisect_left(self.paths, f"{folder}0"))

    def file(self, path: str) -> slice:
        """The index of `path`, as a slice that is empty if this segment lacks it."""
        return slice(bisect_left(self.paths, path), bisect_right(self.paths, path))

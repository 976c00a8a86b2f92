"""KV states on disk.

llama.cpp aborts on a truncated state file and silently accepts a damaged or foreign one, so the
format is our own: magic, format version, key, checksum of the payload, payload. The key covers
the weights, the library, the context's options and the token ids. Anything amiss is a miss.
"""

import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import xxhash

MAGIC = b"WLKV"
FORMAT = 1
HEADER = struct.Struct("<4sI16s16s")
DISK_BYTES = 512 * 2**20


def key_of(recipe: str, tokens: tuple[int, ...]) -> bytes:
    return xxhash.xxh3_128_digest(f"{FORMAT} {recipe} {tokens}".encode())


def load(folder: Path, key: bytes) -> np.ndarray | None:
    path = _path(folder, key)
    try:
        data = path.read_bytes()
        path.touch()
    except OSError:
        return None
    payload = memoryview(data)[HEADER.size :]
    if data[: HEADER.size] != _header(key, payload):
        return None
    return np.frombuffer(payload, np.uint8)


def store(folder: Path, key: bytes, state: np.ndarray) -> None:
    """Write atomically, then drop the least recently used files beyond the budget."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / "partial"
    with partial.open("wb") as file:
        file.write(_header(key, state.data))
        file.write(state.data)
    partial.replace(_path(folder, key))
    used = 0
    for path in sorted(folder.glob("*.kv"), key=lambda path: -path.stat().st_mtime_ns):
        used += path.stat().st_size
        if used > DISK_BYTES and path != _path(folder, key):
            with suppress(OSError):
                path.unlink()


def _header(key: bytes, payload: memoryview) -> bytes:
    return HEADER.pack(MAGIC, FORMAT, key, xxhash.xxh3_128_digest(payload))


def _path(folder: Path, key: bytes) -> Path:
    """The format is part of the key, so one release never opens or overwrites another's file."""
    return folder / f"{key.hex()}.kv"

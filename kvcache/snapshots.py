"""KV states on disk.

llama.cpp aborts on a truncated state file and silently accepts a damaged or foreign one, so the
format is our own: magic, format version, key, checksum of the payload, payload. The key covers
the weights, the library, the context's options and the token ids. Anything amiss is a miss.
"""

import os
import struct
from contextlib import suppress
from pathlib import Path

import numpy as np
import xxhash

from .tiers import evictions

MAGIC = b"WLKV"
FORMAT = 1
HEADER = struct.Struct("<4sI16s16s")


def folder_of(cache: Path, owner: str) -> Path:
    """Returns a workspace's folder, which has one subfolder for completion and one for chat."""
    return cache / "snapshots" / xxhash.xxh3_64_hexdigest(os.fsencode(owner))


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
    return np.frombuffer(payload, np.uint8) if data.startswith(_header(key, payload)) else None


def store(folder: Path, key: bytes, state: np.ndarray, budget: int) -> None:
    """Write atomically, then bring the snapshots of all workspaces within `budget` bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / "partial"
    with partial.open("wb") as file:
        file.write(_header(key, state.data))
        file.write(state.data)
    partial.replace(_path(folder, key))
    with suppress(FileNotFoundError):  # the other worker is doing the same
        found = [(path.stat(), path) for path in folder.parent.parent.glob("*/*/*.kv")]
        found.sort(key=lambda entry: (entry[1] == _path(folder, key), entry[0].st_mtime_ns))
        sizes = {path: (path.parent.parent.name, status.st_size) for status, path in found}
        for path in evictions(sizes, budget):
            path.unlink()


def _header(key: bytes, payload: memoryview) -> bytes:
    return HEADER.pack(MAGIC, FORMAT, key, xxhash.xxh3_128_digest(payload))


def _path(folder: Path, key: bytes) -> Path:
    """The format is part of the key, so one release never opens or overwrites another's file."""
    return folder / f"{key.hex()}.kv"

"""A workspace's indexed files, in memory and kept equal to the store."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np

from . import store
from .chunks import Chunk
from .embedder import vector_key
from .store import Store, StoredFile

log = logging.getLogger(__name__)

VECTORS_PER_WRITE = 256
SPARE_VECTORS = 20_000  # kept for code that is gone, since a branch or an undo may bring it back

Place = tuple[str, int]  # a path, and a chunk's place among that file's


class Catalog:
    """One thread writes. Other threads read while holding `lock`."""

    def __init__(self, folder: Path) -> None:
        try:
            self.store = Store(folder)
            files, (keys, matrix) = self.store.files(), self.store.vectors()
            self.store.matches(["probe"], 1)
        except Exception:  # Lance reports damage in many ways
            log.warning("The index in %s is damaged and will be rebuilt", folder)
            store.erase(folder)
            self.store = Store(folder)
            files, (keys, matrix) = {}, self.store.vectors()
        self.lock = threading.Lock()
        self.files: dict[str, StoredFile] = {}
        self.definitions: dict[str, set[Place]] = defaultdict(set)
        self.chunks = 0
        self._places: dict[str, set[Place]] = defaultdict(set)  # by vector key
        self._unembedded: dict[str, Chunk] = {}
        self._set_vectors(keys, matrix)
        for path, file in files.items():
            self._add(path, file)

    @property
    def pending(self) -> int:
        """How many chunks have no vector yet."""
        return sum(len(self._places[key]) for key in self._unembedded)

    def replace(self, changes: dict[str, StoredFile | None]) -> None:
        removed = [path for path in changes if path in self.files]
        added = {path: file for path, file in changes.items() if file}
        if not removed and not added:
            return
        with self.lock:
            self.store.replace(removed, added)
            for path in removed:
                self._remove(path)
            for path, file in added.items():
                self._add(path, file)

    def unembedded(self, first: Iterable[str], limit: int) -> dict[str, Chunk]:
        """Chunks that need a vector, by key, starting with those of the paths `first`."""
        chunks = (c for path in first if path in self.files for c in self.files[path].chunks)
        keys = (key for key in (vector_key(c.titled) for c in chunks) if key in self._unembedded)
        chosen = list(islice(keys, limit)) or list(islice(self._unembedded, limit))
        return {key: self._unembedded[key] for key in chosen}

    def add_vector(self, key: str, vector: np.ndarray) -> None:
        with self.lock:
            row = len(self._keys)
            if row == len(self._matrix):
                spare = np.empty((row // 4 + VECTORS_PER_WRITE, len(vector)), np.float32)
                self._matrix = np.concatenate([self._matrix, spare])
            self._matrix[row] = vector
            self._rows[key] = row
            self._keys.append(key)
            del self._unembedded[key]
        if not self._unembedded or len(self._keys) - self._written >= VECTORS_PER_WRITE:
            self._write_vectors()

    def similarity(self, chunk: Chunk, query: np.ndarray) -> float | None:
        row = self._rows.get(vector_key(chunk.titled))
        return None if row is None else float(self._matrix[row] @ query)

    def nearest(self, query: np.ndarray, limit: int) -> list[Place]:
        scores = self._matrix[: len(self._keys)] @ query
        keys = (self._keys[row] for row in np.argsort(-scores))
        live = (self._places[key] for key in keys if key in self._places)
        return [place for places in islice(live, limit) for place in sorted(places)[:limit]]

    def compact(self) -> None:
        self._write_vectors()
        if dead := [key for key in self._keys if key not in self._places][:-SPARE_VECTORS]:
            self.store.remove_vectors(dead)
            with self.lock:
                self._set_vectors(*self.store.vectors())
        self.store.compact()

    def _set_vectors(self, keys: list[str], matrix: np.ndarray) -> None:
        self._keys, self._matrix, self._written = keys, matrix, len(keys)
        self._rows = {key: row for row, key in enumerate(keys)}

    def _write_vectors(self) -> None:
        if keys := self._keys[self._written :]:
            self.store.add_vectors(keys, self._matrix[self._written : len(self._keys)])
            self._written = len(self._keys)

    def _add(self, path: str, file: StoredFile) -> None:
        self.files[path] = file
        self.chunks += len(file.chunks)
        for ordinal, chunk in enumerate(file.chunks):
            key = vector_key(chunk.titled)
            self._places[key].add((path, ordinal))
            if key not in self._rows:
                self._unembedded[key] = chunk
            if chunk.defines:
                self.definitions[chunk.defines].add((path, ordinal))

    def _remove(self, path: str) -> None:
        file = self.files.pop(path)
        self.chunks -= len(file.chunks)
        for ordinal, chunk in enumerate(file.chunks):
            key = vector_key(chunk.titled)
            if _discard(self._places, key, (path, ordinal)):
                self._unembedded.pop(key, None)
            _discard(self.definitions, chunk.defines, (path, ordinal))


def _discard(places: dict[str, set[Place]], key: str, place: Place) -> bool:
    """Returns whether `key` has no place left."""
    places[key].discard(place)
    if places[key]:
        return False
    del places[key]
    return True

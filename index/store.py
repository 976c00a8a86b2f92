"""A workspace's chunks and vectors in LanceDB."""

import shutil
from collections import defaultdict
from dataclasses import dataclass, fields
from datetime import timedelta
from pathlib import Path
from typing import Any

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.expr import col
from lancedb.index import FTS

from .chunks import Chunk
from .embedder import DIMENSIONS

# Part of the folder's name, so that no release opens another format. Raise it whenever the
# tables or the chunking change.
FORMAT = 1
CACHE_BYTES = 32 * 2**20
KEEP_VERSIONS = timedelta(seconds=20)  # longer than any search that may still be reading one
COMPACT_AFTER_WRITES = 20
COMPACT_AFTER_ROWS = 1000

CHUNK_FIELDS = [field.name for field in fields(Chunk)]
CHUNKS = pa.schema(
    [(name, pa.int32()) for name in ("start", "end", "ordinal")]
    + [(name, pa.string()) for name in (*CHUNK_FIELDS[2:], "path", "digest", "terms")]
)
VECTORS = pa.schema([("key", pa.string()), ("vector", pa.list_(pa.float32(), DIMENSIONS))])


@dataclass(frozen=True)
class StoredFile:
    digest: str
    chunks: list[Chunk]


def erase(folder: Path) -> None:
    shutil.rmtree(folder / f"lance-{FORMAT}", ignore_errors=True)


class Store:
    def __init__(self, folder: Path) -> None:
        session = lancedb.Session(CACHE_BYTES, CACHE_BYTES)  # the default allows gigabytes
        database = lancedb.connect(folder / f"lance-{FORMAT}", session=session)
        self._chunks: Any = database.create_table("chunks", schema=CHUNKS, exist_ok=True)
        self._vectors: Any = database.create_table("vectors", schema=VECTORS, exist_ok=True)
        if not (indices := list(self._chunks.list_indices())):
            config = FTS(analyzer="code", split_identifiers=True, stem=True)
            self._chunks.create_index("terms", config=config)
        self._writes = 0
        self._unindexed = sum(index.num_unindexed_rows or 0 for index in indices)

    @property
    def slow(self) -> bool:
        """Whether so many rows are outside the full-text index that searches feel it."""
        return self._unindexed > COMPACT_AFTER_ROWS

    @property
    def untidy(self) -> bool:
        return self.slow or self._writes > COMPACT_AFTER_WRITES

    def files(self) -> dict[str, StoredFile]:
        columns = ["path", "digest", *CHUNK_FIELDS]
        table = self._chunks.search().select(columns).limit(None).to_arrow().sort_by("start")
        found: dict[tuple[str, str], list[Chunk]] = defaultdict(list)
        for path, digest, *values in zip(*(table[c].to_pylist() for c in columns), strict=True):
            found[path, digest].append(Chunk(*values))
        return {path: StoredFile(digest, chunks) for (path, digest), chunks in found.items()}

    def vectors(self) -> tuple[list[str], np.ndarray]:
        table = self._vectors.to_arrow()
        values = table["vector"].combine_chunks().flatten().to_numpy()
        return table["key"].to_pylist(), values.reshape(-1, DIMENSIONS)

    def replace(self, removed: list[str], added: dict[str, StoredFile]) -> None:
        """A crash between the two writes leaves files absent, and the next scan adds them."""
        if removed:
            self._chunks.delete(col("path").isin(removed))
        rows = [
            {name: getattr(chunk, name) for name in CHUNK_FIELDS}
            | {"path": path, "digest": file.digest, "ordinal": ordinal}
            | {"terms": f"{path}\n{chunk.titled}"}
            for path, file in added.items()
            for ordinal, chunk in enumerate(file.chunks)
        ]
        if rows:
            self._chunks.add(pa.Table.from_pylist(rows, CHUNKS))
        self._writes += 1
        self._unindexed += len(rows)

    def add_vectors(self, keys: list[str], vectors: np.ndarray) -> None:
        values = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), DIMENSIONS)
        self._vectors.add(pa.table([keys, values], schema=VECTORS))
        self._writes += 1

    def remove_vectors(self, keys: list[str]) -> None:
        self._vectors.delete(col("key").isin(keys))

    def matches(self, words: list[str], limit: int) -> list[tuple[str, int, float]]:
        """The best chunks by BM25: path, place among the file's chunks, and score."""
        if not words:
            return []
        query = self._chunks.search(" ".join(words), query_type="fts", fts_columns="terms")
        rows = query.select(["path", "ordinal", "_score"]).limit(limit).to_list()
        return [(row["path"], row["ordinal"], row["_score"]) for row in rows]

    def compact(self) -> None:
        for table in (self._chunks, self._vectors):
            table.optimize(cleanup_older_than=KEEP_VERSIONS)
        self._writes = self._unindexed = 0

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
import xxhash
from lancedb.expr import col
from lancedb.index import FTS

from .chunks import Chunk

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
LISTS = ("names", "imports")  # stored as lines, which load several times faster than lists


@dataclass(frozen=True)
class StoredFile:
    digest: str
    chunks: list[Chunk]


def erase(folder: Path) -> None:
    shutil.rmtree(folder / f"lance-{FORMAT}", ignore_errors=True)


class Store:
    def __init__(self, folder: Path, embedder: str) -> None:
        session = lancedb.Session(CACHE_BYTES, CACHE_BYTES)  # the default allows gigabytes
        self._database = database = lancedb.connect(folder / f"lance-{FORMAT}", session=session)
        self._chunks: Any = database.create_table("chunks", schema=CHUNKS, exist_ok=True)
        # Each embedder has a table of its own, made with its first vector.
        self._vectors_name = f"vectors-{xxhash.xxh3_64_hexdigest(embedder.encode())}"
        known = self._vectors_name in database.list_tables().tables
        self._vectors: Any = database.open_table(self._vectors_name) if known else None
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
            lists = (tuple(lines.splitlines()) for lines in values[-len(LISTS) :])
            found[path, digest].append(Chunk(*values[: -len(LISTS)], *lists))
        return {path: StoredFile(digest, chunks) for (path, digest), chunks in found.items()}

    def vectors(self) -> tuple[list[str], np.ndarray]:
        if self._vectors is None:
            return [], np.empty((0, 0), np.float32)
        table = self._vectors.to_arrow()
        vectors = table["vector"].combine_chunks()
        matrix = vectors.flatten().to_numpy().reshape(-1, vectors.type.list_size)
        return table["key"].to_pylist(), matrix

    def replace(self, removed: list[str], added: dict[str, StoredFile]) -> None:
        """A crash between the two writes leaves files absent, and the next scan adds them."""
        if removed:
            self._chunks.delete(col("path").isin(removed))
        rows = [
            {name: getattr(chunk, name) for name in CHUNK_FIELDS}
            | {name: "\n".join(getattr(chunk, name)) for name in LISTS}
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
        values = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])
        table = pa.table({"key": keys, "vector": values})
        if self._vectors is None:
            self._vectors = self._database.create_table(self._vectors_name, table)
        else:
            self._vectors.add(table)
        self._writes += 1

    def remove_vectors(self, keys: list[str]) -> None:
        self._vectors.delete(col("key").isin(keys))

    def matches(
        self, words: list[str], limit: int, only: set[str] | None = None
    ) -> list[tuple[str, int, float]]:
        """The best chunks by BM25: path, place among the file's chunks, and score."""
        if not words or only == set():
            return []
        query = self._chunks.search(" ".join(words), query_type="fts", fts_columns="terms")
        if only:
            query = query.where(col("path").isin(sorted(only)), prefilter=True)
        rows = query.select(["path", "ordinal", "_score"]).limit(limit).to_list()
        return [(row["path"], row["ordinal"], row["_score"]) for row in rows]

    def compact(self) -> None:
        for table in (self._chunks, self._vectors):
            if table is not None:
                table.optimize(cleanup_older_than=KEEP_VERSIONS)
        for name in set(self._database.list_tables().tables) - {"chunks", self._vectors_name}:
            self._database.drop_table(name)  # an earlier embedder's
        self._writes = self._unindexed = 0

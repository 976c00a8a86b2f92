"""The SQLite file under `data/`. It is the user's: one that cannot be read is never touched."""

import asyncio
import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeVar

from ..interfaces import Refused

# Version 2 has the same tables, and adds an outcome to each turn of a conversation. A turn without
# one is given it as it is read, so the migration rewrites nothing but this number.
FORMAT = 2
MAX_PATH = 500  # SQLite allows 512 bytes, which must include its journal's suffix.
SCHEMA = """
CREATE TABLE projects (id INTEGER PRIMARY KEY, anchor BLOB UNIQUE NOT NULL, mark TEXT NOT NULL);
-- An item with no project is user-wide. `forbid` and `citations` are JSON lists.
CREATE TABLE items (
    id TEXT PRIMARY KEY, project INTEGER, kind TEXT NOT NULL, text TEXT NOT NULL,
    forbid TEXT NOT NULL, citations TEXT NOT NULL
);
-- Conversations and jobs, as JSON.
CREATE TABLE records (
    kind TEXT NOT NULL, project INTEGER NOT NULL, id TEXT NOT NULL, updated REAL NOT NULL,
    state TEXT NOT NULL, PRIMARY KEY (kind, project, id)
);
"""

T = TypeVar("T")


class Database:
    def __init__(self, folder: Path) -> None:
        self.file = folder / "memory.sqlite"
        self._is_checked = False
        self._thread = ThreadPoolExecutor(1)

    async def read(self, work: Callable[[sqlite3.Connection], T], absent: T) -> T:
        return await self._submit(work) if self.file.exists() else absent

    async def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` as one transaction, which is on disk by the time this returns."""

        def migrated(connection: sqlite3.Connection) -> T:
            if connection.execute("PRAGMA user_version").fetchone() != (FORMAT,):
                connection.execute("BEGIN")
                connection.execute(f"PRAGMA user_version={FORMAT}")
            return work(connection)

        return await self._submit(migrated)

    async def _submit(self, work: Callable[[sqlite3.Connection], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._run, work)

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            self._check_version()
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with self._connect() as connection:
                connection.execute("PRAGMA synchronous = EXTRA")
                if not self._is_checked:  # a write could make hidden damage worse
                    if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                        raise sqlite3.DatabaseError("it is damaged, and is left as it is")
                    self._is_checked = True
                if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
                    version = f"PRAGMA user_version={FORMAT};"
                    connection.executescript(f"BEGIN; {SCHEMA} {version} COMMIT")
                with connection:
                    return work(connection)
        except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
            raise Refused(f"Cannot use the memory in {self.file}: {error}.") from error

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        """Where the path is too long for SQLite, it works on a copy that then replaces the file."""
        if len(os.fsencode(self.file.resolve())) <= MAX_PATH:
            with closing(sqlite3.connect(self.file)) as connection:
                yield connection
            return
        with closing(sqlite3.connect(":memory:")) as connection:
            if before := self.file.exists() and self.file.read_bytes():
                connection.deserialize(before)
            yield connection
            if (after := connection.serialize()) != before:
                _replace(self.file, after)

    def _check_version(self) -> None:
        """Reads the version from the header, since opening a database may already write to it."""
        if not self.file.exists():
            return
        with self.file.open("rb") as file:
            header = file.read(64)
        if header.startswith(b"SQLite format 3\0") and int.from_bytes(header[60:]) > FORMAT:
            raise Refused(f"{self.file} is from a newer Warmline, and is left as it is. Upgrade.")


def _replace(file: Path, data: bytes) -> None:
    with (partial := file.with_suffix(".partial")).open("wb") as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(file)
    folder = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)

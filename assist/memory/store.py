"""Durable memory: rules, notes, and the records of conversations and jobs."""

import asyncio
import json
import secrets
import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from weakref import WeakKeyDictionary, WeakValueDictionary

from ...index.indexer import Indexer
from ...index.sources.secrets import redact
from ..interfaces import Refused, Worker
from ..state.workspace import Workspace
from ..tasks import Observable
from . import projects, rules
from .database import Database
from .rules import Rule

Kind = Literal["rule", "note"]
Record = Literal["conversation", "audit"]
Json = dict[str, Any]
AGENTS_MARK = "agent-"  # The id of a note that an agent added begins so.


@dataclass(frozen=True)
class Entry:
    id: str
    kind: Kind
    text: str
    forbid: tuple[str, ...]
    everywhere: bool
    citations: list[tuple[str, str]]

    @property
    def by_agent(self) -> bool:
        return self.id.startswith(AGENTS_MARK)


@dataclass(frozen=True)
class Stored:
    state: Json
    updated: float  # seconds since the epoch
    size: int  # bytes


class Memory(Observable):
    def __init__(self, folder: Path, index: Worker[Indexer]) -> None:
        super().__init__()
        self.folder, self._index = folder, index
        self._database = Database(folder)
        self.everywhere: tuple[Rule, ...] | None = None  # the user-wide rules, once read
        self._rules = WeakKeyDictionary[Workspace, tuple[Rule, ...] | None]()
        self._locks = WeakValueDictionary[str, asyncio.Lock]()
        self._told: set[str] = set()
        self._reading = asyncio.Lock()

    async def add(
        self,
        workspace: Workspace | None,
        kind: Kind,
        text: str,
        forbid: tuple[str, ...],
        citations: list[tuple[str, str]] | None = None,
        by_agent: bool = False,
    ) -> str:
        """Stores a rule or a note, unless it exists. With no workspace it is user-wide."""
        if redact(text) != text:
            raise Refused(f"This {kind} holds a key or a token, which would end up in prompts.")
        if citations is None and workspace and kind == "note" and not workspace.error:
            await workspace.sync(embeddings=False)
            citations = await self._index.call(Indexer.cite, workspace.root, text)

        def insert(database: sqlite3.Connection) -> str:
            project = workspace and projects.ensure(database, workspace.root)
            values = project, kind, text, json.dumps(forbid)
            same = "SELECT id FROM items WHERE project IS ? AND kind=? AND text=? AND forbid=?"
            [name] = database.execute(same, values).fetchone() or [
                AGENTS_MARK * by_agent + new_id()
            ]
            upsert = "INSERT INTO items VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET"
            row = name, *values, json.dumps(citations or [])
            database.execute(f"{upsert} citations=excluded.citations", row)
            return name

        return await self._database.write(insert)

    async def remove(self, workspace: Workspace | None, name: str) -> None:
        def delete(database: sqlite3.Connection) -> int:
            project = workspace and projects.find(database, workspace.root)
            where = "id=? AND (project IS NULL OR project=?)"
            return database.execute(f"DELETE FROM items WHERE {where}", (name, project)).rowcount

        if not await self._database.read(delete, 0):
            raise Refused(f"There is no rule or note {name!r} here.")

    async def entries(self, workspace: Workspace | None) -> list[Entry]:
        """Returns the entries of `workspace` and the user-wide ones, oldest first."""

        def select(database: sqlite3.Connection) -> list[Entry]:
            project = workspace and projects.find(database, workspace.root)
            query = "SELECT * FROM items WHERE project IS NULL OR project=? ORDER BY rowid"
            return [
                Entry(name, kind, text, tuple(json.loads(forbid)), not owner, json.loads(cited))
                for name, owner, kind, text, forbid, cited in database.execute(query, (project,))
            ]

        return await self._database.read(select, [])

    async def stale(self, workspace: Workspace | None, entries: list[Entry]) -> list[bool]:
        if not workspace or not any(entry.citations for entry in entries):
            return [False] * len(entries)
        await workspace.ready()
        cited = [entry.citations for entry in entries]
        return await self._index.call(Indexer.outdated, workspace.root, cited)

    async def refresh(self, workspace: Workspace | None) -> list[Entry]:
        """Read the rules of `workspace` again, and return its notes. Problems are told once."""
        async with self._reading:  # Otherwise an older reading could overwrite a newer one.
            files, problems = [], []
            if workspace:
                files, problems = await asyncio.to_thread(rules.read_files, workspace.root)
            try:
                entries = await self.entries(workspace)
            except Refused as refusal:
                entries = []
                problems.append(f"{refusal} Its rules and notes are not applied.")
            for problem in set(problems) - self._told:
                self._told.add(problem)
                self.warn(problem)
            stored = [(Rule(redact(e.text), e.forbid), e) for e in entries if e.kind == "rule"]
            self.everywhere = tuple(rule for rule, entry in stored if entry.everywhere)
            if workspace:
                self._rules[workspace] = (*(rule for rule, _ in stored), *files)
                workspace.changed()
            self.changed()
        return [entry for entry in entries if entry.kind == "note"]

    async def refresh_all(self) -> None:
        for workspace in (None, *self._rules):
            await self.refresh(workspace)

    async def follow(self, workspace: Workspace) -> None:
        """Read the rules again whenever the workspace's files change."""
        self._rules.setdefault(workspace)
        try:
            while True:
                version = workspace.version
                await self.refresh(workspace)
                await workspace.until(lambda read=version: workspace.version != read)
        finally:
            del self._rules[workspace]

    def lock(self, name: str) -> asyncio.Lock:
        """Returns a lock to hold while the record `name` is read, changed and written again."""
        return self._locks.setdefault(name, asyncio.Lock())

    def rules(self, workspace: Workspace | None) -> tuple[Rule, ...] | None:
        """Returns the rules as they were last read, or None before the first reading."""
        return self._rules.get(workspace) if workspace else self.everywhere

    async def keep(self, kind: Record, root: Path | None, name: str, state: Json) -> None:
        def upsert(database: sqlite3.Connection) -> None:
            project = root and projects.ensure(database, root)
            row = kind, project or 0, name, time.time(), json.dumps(state)
            database.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)", row)

        await self._database.write(upsert)

    async def records(self, kind: Record, root: Path | None, name: str | None = None) -> list[Json]:
        """Returns the record called `name`, or else all of the project's, latest first."""
        return [one.state for one in await self.listed(kind, root, name)]

    async def listed(self, kind: Record, root: Path | None, name: str | None) -> list[Stored]:
        def select(database: sqlite3.Connection) -> list[Stored]:
            project = projects.find(database, root) if root else 0
            where = "kind=? AND project=? AND id=coalesce(?, id)"
            query = f"SELECT state, updated FROM records WHERE {where} ORDER BY updated DESC"
            rows = database.execute(query, (kind, project, name))
            return [Stored(json.loads(state), updated, len(state)) for state, updated in rows]

        return await self._database.read(select, [])

    async def all_records(self, kind: Record) -> list[Json]:
        """Returns the records of every project, oldest first."""
        query = "SELECT state FROM records WHERE kind=? ORDER BY updated"
        rows = await self._database.read(lambda db: db.execute(query, (kind,)).fetchall(), [])
        return [json.loads(state) for [state] in rows]

    async def drop(self, kind: Record, root: Path | None, name: str) -> None:
        def delete(database: sqlite3.Connection) -> int:
            values = kind, projects.find(database, root) if root else 0, name
            query = "DELETE FROM records WHERE kind=? AND project=? AND id=?"
            return database.execute(query, values).rowcount

        if not await self._database.read(delete, 0):
            raise Refused(f"There is no {kind} {name!r} here.")

    async def prune(self, kind: Record, root: Path | None, before: float) -> int:
        """Deletes the project's records last written before then, and frees their room."""

        def delete(database: sqlite3.Connection) -> int:
            values = kind, projects.find(database, root) if root else 0, before
            query = "DELETE FROM records WHERE kind=? AND project=? AND updated<?"
            count = database.execute(query, values).rowcount
            database.commit()
            if count:
                with suppress(sqlite3.OperationalError):  # On a full disk, the room is only reused.
                    database.execute("VACUUM")
            return count

        return await self._database.read(delete, 0)


def new_id() -> str:
    return secrets.token_hex(4)

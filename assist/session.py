"""One window: its folders, its unsaved buffers, and the requests that it can make."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from ..index.files import MAX_FILE_BYTES, Skipped, read_text
from ..index.messages import Buffer, Hit, Query, Results
from ..index.secrets import is_secret_file
from ..index.service import Indexer
from ..kvcache.service import ModelHost
from . import context, working_set
from .assistant import Assistant
from .completion import Completer, Suggestion
from .cursor import Cursor
from .documents import Document, Point
from .ports import Listener, Refused, WorkerFailed
from .settings import Settings
from .site import Others
from .warming import Warmer
from .workspace import Workspace

MAX_QUERY = 20_000  # characters
MAX_HITS = 1000


@dataclass(frozen=True)
class _Open:
    document: Document
    file: Path | None  # None for a buffer that has never been saved


class Session:
    def __init__(self, assistant: Assistant, listener: Listener) -> None:
        self._assistant, self._listener = assistant, listener
        self.settings: Settings = assistant.settings
        self.folders: dict[Path, Workspace] = {}  # by the path that the editor gave
        self._refusals: dict[Path, str] = {}
        self._open: dict[str, _Open] = {}  # by URI, least recently used first
        self._places: dict[str, tuple[Workspace | None, str]] = {}
        model, scheduler = assistant.model, assistant.scheduler
        self._warmer = Warmer(model, scheduler, self._related)
        self._completer = Completer(model, self._warmer, scheduler, assistant.usage, self._others)
        assistant.sessions.append(self)
        assistant.listen(listener)
        model.listen(listener)

    @property
    def workspaces(self) -> list[Workspace]:
        return list(dict.fromkeys(self.folders.values()))

    def close(self) -> None:
        self._completer.stop()
        self._warmer.stop()
        self._assistant.sessions.remove(self)
        for observed in (self._assistant, self._assistant.model, *self.workspaces):
            observed.leave(self._listener)
        if self._open:
            self._assistant.usage.save()

    def add_folder(self, folder: Path) -> None:
        try:
            self.folders[folder] = self._assistant.workspace(folder)
        except Refused as refusal:
            self._refusals[folder] = str(refusal)
            self._listener.warn(str(refusal))
            return
        self.folders[folder].listen(self._listener)
        self._places.clear()

    def remove_folder(self, folder: Path) -> None:
        self._refusals.pop(folder, None)
        workspace = self.folders.pop(folder, None)
        if workspace and workspace not in self.workspaces:
            workspace.leave(self._listener)
        self._places.clear()

    def open(self, document: Document, file: Path | None) -> None:
        self._open[document.uri] = _Open(document, file)
        self._assistant.model.start()

    def document(self, uri: str) -> Document:
        if uri not in self._open:
            raise Refused(f"{uri} is not open.")
        return self._open[uri].document

    def edited(self) -> None:
        self._assistant.scheduler.key_pressed()

    async def saved(self, uri: str) -> None:
        workspace, path = self._place(uri) if uri in self._open else (None, "")
        if workspace:
            await workspace.saved(path)

    def forget(self, uri: str) -> None:
        self._open.pop(uri, None)
        self._places.pop(uri, None)
        self._completer.forget(uri)

    def open_files(self, root: Path) -> dict[str, Document]:
        """By path, most recently used first."""
        places = ((self._place(uri), entry) for uri, entry in reversed(self._open.items()))
        return {
            path: entry.document
            for (workspace, path), entry in places
            if workspace and workspace.root == root and not is_secret_file(path)
        }

    def focus(self, uri: str, point: Point) -> None:
        if cursor := self._completable(uri, point):
            self._assistant.scheduler.attend()
            self._completer.focus(cursor)

    async def complete(self, uri: str, point: Point, invoked: bool) -> Suggestion | None:
        cursor = self._completable(uri, point)
        return cursor and await self._completer.complete(cursor, invoked, self.settings.eagerness)

    async def sync(self, embeddings: bool, model: bool) -> None:
        self._check_folders()
        with self._assistant.scheduler.hurry():
            if model:
                self._assistant.model.start()
            for workspace in self.workspaces:
                await workspace.sync(embeddings)
            if model:
                await self._assistant.model.sync(self.workspaces)
                await self._warmer.until(lambda: self._warmer.idle)

    async def search(self, text: str, limit: int) -> Results:
        if len(text) > MAX_QUERY:
            raise Refused(f"The query is longer than {MAX_QUERY:,} characters.")
        self._check_folders()
        text = text.encode(errors="replace").decode()
        with suppress(WorkerFailed):
            return await self._search(text, limit)
        for workspace in self.workspaces:  # the worker died, or the cache was deleted under it
            workspace.reopen()
        return await self._search(text, limit)

    async def context(
        self, query: str, budget: int, at: tuple[str, Point] | None
    ) -> tuple[context.Pack, bool]:
        """A pack, and whether retrieval is sure of it."""
        results = await self.search(query, 10 + budget // context.TOKENS_PER_HIT)
        cursor = self._cursor(*at) if at else None
        first = next(iter(self.workspaces), None)
        rules = await asyncio.to_thread(_rules, self.workspaces)
        stable = self._assistant.model.stable(cursor.workspace if cursor else first).files
        pack = await context.assemble(rules, stable, results.hits, cursor, budget, self._count)
        return pack, results.strong

    async def _search(self, text: str, limit: int) -> Results:
        for workspace in self.workspaces:
            await workspace.ready()
        roots = [workspace.root for workspace in self.workspaces]
        query = Query(text, roots, self._buffers(roots), min(limit, MAX_HITS))
        with self._assistant.scheduler.foreground():
            return await self._assistant.index.call(Indexer.search, query)

    async def _count(self, texts: list[str]) -> list[int]:
        if self._assistant.model.loaded:
            with suppress(WorkerFailed):
                return await self._assistant.model.worker.call(ModelHost.count, texts)
        return await asyncio.to_thread(lambda: [context.estimate(text) for text in texts])

    def _check_folders(self) -> None:
        if self._refusals and not self.folders:
            raise Refused(" ".join(self._refusals.values()))

    def _place(self, uri: str) -> tuple[Workspace | None, str]:
        """The innermost workspace that holds an open file, and the file's path there."""
        if uri not in self._places:
            file = self._open[uri].file
            self._places[uri] = (None, file.name if file else "untitled")
            real = file and Path(os.path.realpath(file))
            for workspace in sorted(self.workspaces, key=lambda w: len(w.root.parts)):
                if real and real.is_relative_to(workspace.root):
                    self._places[uri] = (workspace, real.relative_to(workspace.root).as_posix())
            workspace, path = self._places[uri]
            self._places[uri] = (workspace, path.encode(errors="replace").decode())
        return self._places[uri]

    def _cursor(self, uri: str, point: Point) -> Cursor | None:
        lines = self.document(uri).lines
        workspace, path = self._place(uri)
        if is_secret_file(path):
            return None
        return Cursor(uri, workspace, path, lines, point.row, point.column)

    def _completable(self, uri: str, point: Point) -> Cursor | None:
        cursor, settings = self._cursor(uri, point), self.settings
        self._open[uri] = entry = self._open.pop(uri)
        if not cursor or entry.document.language in settings.disabled_languages:
            return None
        if settings.disabled_paths:
            with suppress(ValueError):  # a malformed pattern matches nothing, as in git
                if GitIgnoreSpec.from_lines(settings.disabled_paths).match_file(cursor.path):
                    return None
        return cursor

    def _buffers(self, roots: list[Path]) -> list[Buffer]:
        return [
            Buffer(root, path, document.text[: MAX_FILE_BYTES + 1])
            for root in roots
            for path, document in self.open_files(root).items()
        ]

    def _others(self, cursor: Cursor) -> Others:
        files = self.open_files(cursor.workspace.root) if cursor.workspace else {}
        return {path: document.lines for path, document in files.items() if path != cursor.path}

    async def _related(self, cursor: Cursor, code: str) -> list[Hit]:
        assert cursor.workspace
        roots = [cursor.workspace.root]
        query = Query(code, roots, self._buffers(roots), working_set.HITS, code=True)
        return (await self._assistant.index.call(Indexer.search, query)).hits


def _rules(workspaces: list[Workspace]) -> list[str]:
    found: list[str] = []
    for workspace in workspaces:
        with suppress(FileNotFoundError, Skipped):
            found.append(read_text(workspace.root, context.RULES_FILE))
    return found

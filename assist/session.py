"""One window: its folders, its unsaved buffers, and the requests that it can make."""

import asyncio
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from ..index.files import Skipped, read_text
from ..kvcache.service import ModelHost
from . import context
from .assistant import Assistant
from .buffers import Buffers, Related
from .completion import Completer, Suggestion
from .cursor import Cursor
from .documents import Document, Point
from .finder import Finder
from .ports import Listener, Refused, WorkerFailed
from .settings import Settings
from .site import Others
from .warming import Warmer
from .workspace import Workspace


class Session:
    def __init__(self, assistant: Assistant, listener: Listener) -> None:
        self._assistant, self._listener = assistant, listener
        self.settings: Settings = assistant.settings
        self.folders: dict[Path, Workspace] = {}  # by the path that the editor gave
        self._refusals: dict[Path, str] = {}
        self.buffers = Buffers(lambda: self.workspaces)
        self.finder = Finder(assistant, self.buffers, self.usable_workspaces)
        model, scheduler = assistant.model, assistant.scheduler
        self._warmer = Warmer(model, scheduler, self.finder.around)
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
        if self.buffers:
            self._assistant.usage.save()

    def add_folder(self, folder: Path) -> None:
        try:
            self.folders[folder] = self._assistant.workspace(folder)
        except Refused as refusal:
            self._refusals[folder] = str(refusal)
            self._listener.warn(str(refusal))
            return
        self.folders[folder].listen(self._listener)
        self.buffers.folders_changed()

    def remove_folder(self, folder: Path) -> None:
        self._refusals.pop(folder, None)
        workspace = self.folders.pop(folder, None)
        if workspace and workspace not in self.workspaces:
            workspace.leave(self._listener)
        self.buffers.folders_changed()

    def usable_workspaces(self) -> list[Workspace]:
        """The workspaces, unless every folder was refused."""
        if self._refusals and not self.folders:
            raise Refused(" ".join(self._refusals.values()))
        return self.workspaces

    def open(self, document: Document, file: Path | None) -> None:
        self.buffers.open(document, file)
        self._assistant.model.start()

    def edited(self) -> None:
        self._assistant.scheduler.key_pressed()

    async def saved(self, uri: str) -> None:
        workspace, path = self.buffers.place(uri) if uri in self.buffers else (None, "")
        if workspace:
            await workspace.saved(path)

    def forget(self, uri: str) -> None:
        self.buffers.forget(uri)
        self._completer.forget(uri)

    def focus(self, uri: str, point: Point, related: Related | None) -> None:
        self.buffers.focus(uri, point, related)
        if cursor := self._completable(uri, point):
            self._assistant.scheduler.attend()
            self._completer.focus(cursor)

    async def complete(self, uri: str, point: Point, invoked: bool) -> Suggestion | None:
        self.buffers.focus(uri, point)
        cursor = self._completable(uri, point)
        return cursor and await self._completer.complete(cursor, invoked, self.settings.eagerness)

    async def sync(self, embeddings: bool, model: bool) -> None:
        self.usable_workspaces()
        with self._assistant.scheduler.hurry():
            if model:
                self._assistant.model.start()
            for workspace in self.workspaces:
                await workspace.sync(embeddings)
            if model:
                await self._assistant.model.sync(self.workspaces)
                await self._warmer.until(lambda: self._warmer.idle)

    async def context(
        self, query: str, budget: int, at: tuple[str, Point] | None
    ) -> tuple[context.Pack, bool]:
        """A pack, and whether retrieval is sure of it."""
        cursor = self.buffers.cursor(*at) if at else None
        results = await self.finder.search(query, 10 + budget // context.TOKENS_PER_HIT, cursor)
        first = next(iter(self.workspaces), None)
        rules = await asyncio.to_thread(_rules, self.workspaces)
        stable = self._assistant.model.stable(cursor.workspace if cursor else first).files
        pack = await context.assemble(rules, stable, results.hits, cursor, budget, self._count)
        return pack, results.strong

    async def _count(self, texts: list[str]) -> list[int]:
        if self._assistant.model.loaded:
            with suppress(WorkerFailed):
                return await self._assistant.model.worker.call(ModelHost.count, texts)
        return await asyncio.to_thread(lambda: [context.estimate(text) for text in texts])

    def _completable(self, uri: str, point: Point) -> Cursor | None:
        cursor, settings = self.buffers.cursor(uri, point), self.settings
        if not cursor or self.buffers.document(uri).language in settings.disabled_languages:
            return None
        if settings.disabled_paths:
            with suppress(ValueError):  # a malformed pattern matches nothing, as in git
                if GitIgnoreSpec.from_lines(settings.disabled_paths).match_file(cursor.path):
                    return None
        return cursor

    def _others(self, cursor: Cursor) -> Others:
        files = self.buffers.files(cursor.workspace.root) if cursor.workspace else {}
        return {path: document.lines for path, document in files.items() if path != cursor.path}


def _rules(workspaces: list[Workspace]) -> list[str]:
    found: list[str] = []
    for workspace in workspaces:
        with suppress(FileNotFoundError, Skipped):
            found.append(read_text(workspace.root, context.RULES_FILE))
    return found

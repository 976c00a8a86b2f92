"""Searches one window's workspaces, with its unsaved text in the place of the files."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ..index.messages import Hit, Query, Results
from ..index.service import Indexer
from . import working_set
from .assistant import Assistant
from .buffers import Buffers
from .cursor import Cursor
from .ports import WorkerFailed
from .workspace import Workspace

MAX_HITS = 1000


class Finder:
    def __init__(
        self, assistant: Assistant, buffers: Buffers, workspaces: Callable[[], list[Workspace]]
    ) -> None:
        self._assistant, self._buffers, self._workspaces = assistant, buffers, workspaces

    async def search(
        self,
        text: str,
        limit: int,
        at: Cursor | None = None,
        paths: tuple[str, ...] = (),
        languages: tuple[str, ...] = (),
        rerank: bool = False,
    ) -> Results:
        rerank = rerank and await self._assistant.has_reranker()
        query = Query(text, [], [], min(limit, MAX_HITS), False, paths, languages, rerank)
        with suppress(WorkerFailed):
            return await self._search(query, at)
        for workspace in self._workspaces():  # the worker died, or the cache was deleted under it
            workspace.reopen()
        return await self._search(query, at)

    async def around(self, cursor: Cursor, code: str) -> list[Hit]:
        """Code that resembles `code`, or defines what it uses."""
        assert cursor.workspace
        root = cursor.workspace.root
        query = Query(code, [root], self._buffers.for_search(root, cursor), working_set.HITS, True)
        return (await self._assistant.index.call(Indexer.search, query)).hits

    async def _search(self, query: Query, at: Cursor | None) -> Results:
        workspaces = self._workspaces()
        for workspace in workspaces:
            await workspace.ready()
        roots = [workspace.root for workspace in workspaces]
        buffers = [buffer for root in roots for buffer in self._buffers.for_search(root, at)]
        with self._assistant.scheduler.foreground():
            query = replace(query, roots=roots, buffers=buffers)
            return await self._assistant.index.call(Indexer.search, query)

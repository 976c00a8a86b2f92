"""Searches one window's workspaces, with its unsaved text in the place of the files."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from ...index.indexer import Indexer
from ...index.messages import Hit, Query, Results
from ..interfaces import Worker, WorkerFailed
from ..scheduler import Scheduler
from ..state.buffers import Buffers
from ..state.cursor import Cursor
from ..state.workspace import Workspace

MAX_HITS, WORKING_SET_HITS = 1000, 12


@dataclass(frozen=True)
class Finder:
    index: Worker[Indexer]
    scheduler: Scheduler
    has_reranker: Callable[[], Awaitable[bool]]
    buffers: Buffers
    workspaces: Callable[[], list[Workspace]]

    async def search(
        self,
        text: str,
        limit: int,
        at: Cursor | None = None,
        paths: tuple[str, ...] = (),
        languages: tuple[str, ...] = (),
        rerank: bool = False,
        packing: bool = False,
    ) -> Results:
        rerank = rerank and await self.has_reranker()
        query = Query(text, [], [], min(limit, MAX_HITS), False, paths, languages, rerank, packing)
        with suppress(WorkerFailed):
            return await self._search(query, at)
        for workspace in self.workspaces():  # the worker died, or the cache was deleted under it
            workspace.reopen()
        return await self._search(query, at)

    async def around(self, cursor: Cursor, code: str) -> list[Hit]:
        """Finds code that resembles `code`, or that defines what it uses."""
        assert cursor.workspace
        root = cursor.workspace.root
        query = Query(code, [root], self.buffers.for_search(root, cursor), WORKING_SET_HITS, True)
        return (await self.index.call(Indexer.search, query)).hits

    async def _search(self, query: Query, at: Cursor | None) -> Results:
        workspaces = self.workspaces()
        for workspace in workspaces:
            await workspace.ready()
        roots = [workspace.root for workspace in workspaces]
        buffers = [buffer for root in roots for buffer in self.buffers.for_search(root, at)]
        with self.scheduler.foreground():
            query = replace(query, roots=roots, buffers=buffers)
            return await self.index.call(Indexer.search, query)

"""Gathers what a question might need, for `context.assemble` to choose from."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..index.chunks import Chunk
from ..index.files import Skipped, check_name, check_text, digest, read_text
from ..index.ignore import Ignore
from ..index.messages import Hit
from ..index.secrets import redact
from ..index.service import Indexer
from ..kvcache.prompt import Stable
from . import context, rules
from .assistant import Assistant
from .buffers import WITHHELD, Buffers
from .context import Item, Offer, Pack
from .cursor import Cursor, joined
from .finder import Finder
from .router import MENTION, TIERS
from .workspace import Workspace

BUFFER_SHARE, MENTION_SHARE = 0.2, 0.6  # of the budget
CHARACTERS_PER_TOKEN = 3
TOKENS_PER_HIT = 140  # fewer than a typical chunk has, so that a search returns enough of them
MAX_MENTIONS, HITS_PER_MENTION = 16, 3
NEEDED_HITS = 5  # the best, which count towards their files' place in a snapshot


@dataclass(frozen=True)
class Request:
    text: str
    budget: int | None = None
    tier: str | None = None
    cursor: Cursor | None = None
    selection: tuple[int, int] | None = None  # rows, inclusive


class Packer:
    def __init__(
        self,
        assistant: Assistant,
        buffers: Buffers,
        finder: Finder,
        workspaces: Callable[[], list[Workspace]],
    ) -> None:
        self._assistant, self._buffers = assistant, buffers
        self.finder, self._workspaces = finder, workspaces

    def home(self, cursor: Cursor | None) -> Workspace | None:
        """The workspace whose rules, notes and snapshot apply."""
        return (cursor and cursor.workspace) or next(iter(self._workspaces()), None)

    async def pack(self, request: Request, budget: int) -> Pack:
        """For some other model, so only the budget limits it."""
        workspace = self.home(request.cursor)
        stable = self._assistant.any_stable(workspace)
        offer, _ = await self.offer(request, stable, budget, budget)
        return await context.assemble(offer, budget, self._assistant.count)

    async def offer(
        self,
        request: Request,
        stable: Stable,
        budget: int,
        fresh: int,
        earlier: tuple[str, ...] = (),
    ) -> tuple[Offer, list[Hit]]:
        """About `fresh` tokens of code will be chosen. `earlier` turns compete with the notes."""
        cursor, limit = request.cursor, 20 + min(budget, fresh) // TOKENS_PER_HIT
        found = await self.finder.search(request.text, limit, cursor, rerank=True)
        hits = [hit for hit in found.hits if hit.path not in rules.FILES]
        head, notes = await self.standing(self.home(cursor), request.text, earlier)
        mentioned, missing = await self._mentioned(request, budget)
        shown = cursor and self._buffers.refusal(cursor.uri) not in WITHHELD
        here = [around(cursor, request.selection, min(budget, fresh))] if cursor and shown else []
        asked = here + mentioned if request.selection else mentioned + here
        retrieved = [retrieved_item(hit.root, hit.path, hit.chunk) for hit in hits]
        stable = await self.unchanged(stable)
        return Offer(head, stable, asked, notes, retrieved, missing, found.strong), hits

    async def standing(
        self, workspace: Workspace | None, question: str, earlier: tuple[str, ...] = ()
    ) -> tuple[list[Item], list[Item]]:
        """The rules, and the notes that bear on `question`."""
        memory = self._assistant.memory
        entries = await memory.refresh(workspace)
        head = [Item("rule", r.text, r.path, title=r.title) for r in memory.rules(workspace) or ()]
        notes = [
            Item("note", entry.text, title="Note", stale=stale)
            for entry, stale in zip(entries, await memory.stale(workspace, entries), strict=True)
        ]
        notes += [Item("note", text, title="Earlier in this conversation") for text in earlier]
        if not notes:
            return head, []
        best = await self._assistant.index.call(Indexer.relevant, question, [n.body for n in notes])
        return head, [notes[i] for i in best]

    async def text(self, root: Path, path: str, likely: str = "") -> str:
        """Of a file as this window sees it, without secrets; empty if there is none to be had.

        It is quicker if `likely` is the text's digest.
        """
        with suppress(FileNotFoundError, Skipped):
            check_name(path, self._ignore(root))
            if document := self._buffers.files(root).get(path):
                return check_text(document.text)
            return await asyncio.to_thread(read_text, root, path, likely)
        return ""

    async def unchanged(self, stable: Stable) -> Stable:
        """Cut at the first file that differs now, whether or not the index has noticed."""
        for i, file in enumerate(stable.files):
            if digest(await self.text(Path(stable.owner), file.path, file.digest)) != file.digest:
                return replace(stable, files=stable.files[:i])
        return stable

    def _ignore(self, root: Path) -> Ignore | None:
        workspace = self._assistant.workspaces.get(root)
        return workspace and workspace.ignore

    async def _mentioned(self, request: Request, budget: int) -> tuple[list[Item], list[str]]:
        names = list(dict.fromkeys(MENTION.findall(request.text)))[:MAX_MENTIONS]
        room = int(budget * MENTION_SHARE * CHARACTERS_PER_TOKEN) // max(1, len(names))
        found = {
            name: await self._file(name, request, room) or await self._symbol(name)
            for name in names
        }
        items = [replace(item, asked=True) for items in found.values() for item in items]
        return items, [name for name in names if not found[name]]

    async def _file(self, name: str, request: Request, room: int) -> list[Item]:
        """Whole if it fits, and otherwise its chunks that best match the question."""
        for workspace in self._workspaces():
            root = workspace.root
            paths = await self._assistant.index.call(Indexer.files_named, root, name)
            for path in paths or self._buffers.files(root).keys() & {name}:
                text = (await self.text(root, path)).rstrip()
                if len(text) <= room:
                    return [Item("retrieved", text, path, (0, text.count("\n")), root=str(root))]
                hits = (
                    await self.finder.search(request.text, HITS_PER_MENTION, paths=(f"/{path}",))
                ).hits
                return [retrieved_item(hit.root, hit.path, hit.chunk) for hit in hits]
        return []

    async def _symbol(self, name: str) -> list[Item]:
        hits = (await self.finder.search(name, HITS_PER_MENTION)).hits
        bare = name.rpartition(".")[2]
        return [retrieved_item(h.root, h.path, h.chunk) for h in hits if bare in h.chunk.defines]


def needed(hits: list[Hit], workspace: Workspace | None) -> set[str]:
    return {hit.path for hit in hits[:NEEDED_HITS] if workspace and hit.root == workspace.root}


def retrieved_item(root: Path, path: str, chunk: Chunk) -> Item:
    return Item("retrieved", chunk.text, path, (chunk.start, chunk.end), chunk.header, str(root))


def around(cursor: Cursor, selection: tuple[int, int] | None, budget: int) -> Item:
    """The selection, or else the lines around the cursor."""
    characters = int(min(budget, TIERS["warm"]) * BUFFER_SHARE * CHARACTERS_PER_TOKEN)
    start, end = selection or (
        cursor.rows_above(characters * 2 // 3),
        cursor.row + len(cursor.lines_below(characters // 3)),
    )
    # Redacted whole, since these rows may hold only the middle of a private key.
    lines = redact(joined(cursor.lines)).split("\n")[start : end + 1]
    root = str(cursor.workspace.root) if cursor.workspace else ""
    return Item("buffer", "\n".join(lines), cursor.path, (start, end), "", root, bool(selection))

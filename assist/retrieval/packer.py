"""Gathers what a question might need, for `context.assemble` to choose from."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ...index.indexer import Indexer
from ...index.messages import Hit
from ...index.parsing.chunks import Chunk
from ...index.sources.files import Skipped, as_code, check_name, check_text, digest, read_text
from ...index.sources.secrets import Screened, redact
from ...kvcache.prompt import Stable
from ..interfaces import Worker
from ..memory import rules
from ..memory.store import Memory
from ..models.selection import Backends
from ..models.tiers import MENTION, TIERS, Tier
from ..state.buffers import WITHHELD, Buffers
from ..state.cursor import Cursor, joined
from ..state.workspace import Workspace
from . import context
from .context import Item, Offer, Pack
from .finder import Finder

BUFFER_SHARE, MENTION_SHARE = 0.2, 0.6  # of the budget
CHARACTERS_PER_TOKEN = 3
TOKENS_PER_HIT = 140  # A typical chunk has more, so a search returns enough hits to fill a pack.
MAX_MENTIONS, HITS_PER_MENTION = 16, 3
NEEDED_HITS = 5  # This many of the best hits count towards their files' place in a snapshot.
AGENTS_NOTE = "Note by an agent"


@dataclass(frozen=True)
class Request:
    text: str
    budget: int | None = None
    tier: Tier | None = None
    cursor: Cursor | None = None
    selection: tuple[int, int] | None = None  # rows, inclusive
    stable: bool = True  # whether a pack may begin with the snapshot's files


@dataclass(frozen=True)
class Packer:
    index: Worker[Indexer]
    memory: Memory
    backends: Backends
    buffers: Buffers
    finder: Finder
    workspaces: Callable[[], list[Workspace]]  # of this window
    by_root: Mapping[Path, Workspace]  # of all windows

    def home(self, cursor: Cursor | None) -> Workspace | None:
        """The workspace whose rules, notes and snapshot apply."""
        return (cursor and cursor.workspace) or next(iter(self.workspaces()), None)

    async def pack(self, request: Request, budget: int) -> Pack:
        """Makes a pack for an outside model, so only the budget limits its size."""
        workspace = self.home(request.cursor)
        stable = self.backends.any_stable(workspace if request.stable else None)
        offer, _ = await self.offer(request, stable, budget, budget)
        return await context.assemble(offer, budget, self.backends.count)

    async def offer(
        self, request: Request, stable: Stable, budget: int, fresh: int, earlier: Sequence[str] = ()
    ) -> tuple[Offer, list[Hit]]:
        """Gathers items for about `fresh` tokens of code. `earlier` turns compete with notes."""
        cursor, limit = request.cursor, 20 + min(budget, fresh) // TOKENS_PER_HIT
        found = await self.finder.search(request.text, limit, cursor, rerank=True, packing=True)
        hits = [hit for hit in found.hits if hit.path not in rules.FILES]
        head, notes = await self.standing(self.home(cursor), request.text, earlier)
        mentioned, missing = await self._mentioned(request, budget)
        shown = cursor and self.buffers.refusal(cursor.uri) not in WITHHELD
        here = [around(cursor, request.selection, min(budget, fresh))] if cursor and shown else []
        asked = here + mentioned if request.selection else mentioned + here
        retrieved = [retrieved_item(hit.root, hit.path, hit.chunk) for hit in hits]
        stable = await self.unchanged(stable)
        return Offer(head, stable, asked, notes, retrieved, missing, found.strong), hits

    async def standing(
        self, workspace: Workspace | None, question: str, earlier: Sequence[str] = ()
    ) -> tuple[list[Item], list[Item]]:
        """Returns the rules, and the notes that bear on `question`."""
        memory = self.memory
        entries = await memory.refresh(workspace)
        head = [Item("rule", r.text, r.path, title=r.title) for r in memory.rules(workspace) or ()]
        notes = [
            Item(
                "note",
                redact(entry.text),
                title=AGENTS_NOTE if entry.by_agent else "Note",
                stale=stale,
            )
            for entry, stale in zip(entries, await memory.stale(workspace, entries), strict=True)
        ]
        notes += [Item("note", redact(t), title="Earlier in this conversation") for t in earlier]
        if not notes:
            return head, []
        best = await self.index.call(Indexer.relevant, question, [n.body for n in notes])
        return head, [notes[i] for i in best]

    async def text(self, root: Path, path: str, likely: str = "") -> Screened:
        """Returns a file as this window sees it, or "". Its `likely` digest can save a check."""
        with suppress(FileNotFoundError, Skipped):
            check_name(path, (workspace := self.by_root.get(root)) and workspace.ignore)
            if document := self.buffers.files(root).get(path):
                return check_text(as_code(path, document.text))
            return await asyncio.to_thread(read_text, root, path, likely)
        return ""

    async def unchanged(self, stable: Stable) -> Stable:
        """Cuts the snapshot at the first file that differs now, even before the index notices."""
        for i, file in enumerate(stable.files):
            if digest(await self.text(Path(stable.owner), file.path, file.digest)) != file.digest:
                return replace(stable, files=stable.files[:i])
        return stable

    async def _mentioned(self, request: Request, budget: int) -> tuple[list[Item], list[str]]:
        names = list(dict.fromkeys(MENTION.findall(request.text)))[:MAX_MENTIONS]
        room = int(budget * MENTION_SHARE * CHARACTERS_PER_TOKEN) // max(1, len(names))
        found = {n: await self._file(n, request, room) or await self._symbol(n) for n in names}
        items = [replace(item, asked=True) for items in found.values() for item in items]
        return items, [name for name in names if not found[name]]

    async def _file(self, name: str, request: Request, room: int) -> list[Item]:
        """Returns the whole file if it fits, or else its chunks that best match the question."""
        for workspace in self.workspaces():
            root = workspace.root
            paths = await self.index.call(Indexer.files_named, root, name)
            for path in paths or self.buffers.files(root).keys() & {name}:
                text = (await self.text(root, path)).rstrip()
                if len(text) <= room:
                    return [Item("retrieved", text, path, (0, text.count("\n")), root=str(root))]
                only = (f"/{path}",)
                found = await self.finder.search(request.text, HITS_PER_MENTION, None, only)
                return [retrieved_item(hit.root, hit.path, hit.chunk) for hit in found.hits]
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
    last = cursor.row + len(cursor.lines_below(characters // 3))
    start, end = selection or (cursor.rows_above(characters * 2 // 3), last)
    # The whole text is redacted, since these rows may hold only the middle of a private key.
    lines = redact(joined(cursor.lines)).split("\n")[start : end + 1]
    root = str(cursor.workspace.root) if cursor.workspace else ""
    return Item("buffer", "\n".join(lines), cursor.path, (start, end), "", root, bool(selection))

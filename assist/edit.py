"""Rewrites a selection by instruction. Nothing is applied: the editor previews the result."""

import asyncio
import re
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

from ..index import syntax
from ..index.files import Skipped, decode, read_bytes
from ..index.messages import Tie
from ..index.secrets import redact
from ..index.service import Indexer
from ..kvcache.dialogue import Dialogue, Message, fence_for
from . import context, rules
from .assistant import Assistant
from .buffers import Buffers
from .cursor import Cursor
from .documents import Document, Point
from .packer import Packer, Request
from .ports import Refused
from .router import TIERS, route
from .shaping import depth_of
from .speakers import Audience, Speaker, allowance

MAX_CALLERS = 12
SPARE_TOKENS = 256  # that the rewritten code may have, beyond twice the original's
FENCED = re.compile(r"^(`{3,})[^\n`]*\n(.*?)\n?^\1", re.DOTALL | re.MULTILINE)
SIGNATURE = re.compile(r".*?\(.*?\)", re.DOTALL)


@dataclass(frozen=True)
class Replacement:
    document: Document  # as it was
    start: Point
    end: Point
    text: str  # with `\n` line ends


class Editor:
    def __init__(
        self, assistant: Assistant, packer: Packer, buffers: Buffers, audience: Audience
    ) -> None:
        self._assistant, self._packer = assistant, packer
        self._buffers, self._audience = buffers, audience

    async def edit(
        self, cursor: Cursor, end: Point, instruction: str, tier: str | None
    ) -> tuple[list[Replacement], list[str]]:
        """From `cursor` to `end`. Also says which callers could not be brought along."""
        document, start = self._buffers.document(cursor.uri), Point(cursor.row, cursor.column)
        way, home = route(instruction, tier), self._packer.home(cursor)
        speaker = await self._assistant.speaker(way.tier, home, self._audience)
        old = _between(cursor.lines, start, end)
        budget = min(TIERS[way.tier], speaker.window // 2)
        [size] = await speaker.count([instruction + old])
        if 2 * size > budget:
            raise Refused(f"The selection has {size:,} tokens; this tier takes {budget // 2:,}.")
        fresh = allowance(speaker, way.tier)
        request = Request(redact(f"{instruction}\n{old[:2000]}").replace("@", " "), cursor=cursor)
        offer, _ = await self._packer.offer(request, speaker.stable(home), budget, fresh or budget)
        others = [item for item in offer.retrieved if item.path != cursor.path]
        offer = replace(offer, retrieved=others)
        pack = await context.assemble(offer, budget - size, speaker.count, fresh and fresh // 2)
        place = Replacement(document, start, end, old)
        found, warnings = [await self._rewrite(speaker, pack, cursor, place, instruction)], []
        new = found[0].text
        if way.tier != "hot" and cursor.workspace and _signature(old) != _signature(new):
            bare = replace(pack, body=[])
            task = f"This code was changed from\n{old}\nto\n{new}\nUpdate its calls to match."
            callers = await self._callers(cursor, end)
            for path, caller in callers[:MAX_CALLERS]:
                try:
                    at = replace(cursor, path=path, lines=caller.document.lines)
                    found.append(await self._rewrite(speaker, bare, at, caller, task))
                except Refused as refusal:
                    warnings.append(f"{path}:{caller.start.row + 1} is left as it is. {refusal}")
            if len(callers) > MAX_CALLERS:
                warnings.append(f"{len(callers) - MAX_CALLERS} more callers are left as they are.")
        if document.lines != cursor.lines:
            raise Refused("The file changed while it was being rewritten.")
        return found, warnings

    async def _rewrite(
        self, speaker: Speaker, pack: context.Pack, at: Cursor, old: Replacement, instruction: str
    ) -> Replacement:
        lines, start, end = at.lines, old.start, old.end
        whole = "\n".join(lines)
        if redact(whole).split("\n")[start.row : end.row + 1] != lines[start.row : end.row + 1]:
            raise Refused("These lines hold a key or a token, which is never put in a prompt.")
        # The model sees the code at the margin, and its answer is indented again.
        before = lines[start.row][: start.column]
        lead = before[: depth_of(before)]
        code = textwrap.dedent(lead + old.text).strip("\n")
        first = next((line for line in (lead + old.text).split("\n") if line.strip()), lead)
        indent = first[: len(first) - len(code.partition("\n")[0])] if code else lead
        language, fence = syntax.language_of(at.path), fence_for(code)
        opening = f"{fence}{language.name if language else ''}\n"
        ask = (
            f"{opening}{code}\n{fence}\n\nRewrite this code from {at.path}. {redact(instruction)}\n"
            "Answer with the rewritten code alone, in one fenced block."
        )
        turn = Message("user", (*(item.text for item in pack.body), ask))
        limit = SPARE_TOKENS + 2 * sum(await speaker.count([code]))
        audience = replace(self._audience, stop=f"\n{fence}")
        speech = await speaker.say(Dialogue(pack.stable, (turn,), opening), limit, audience)
        if not speech.complete:
            raise Refused("The model did not finish the rewrite.")
        new = textwrap.indent(textwrap.dedent(_unfenced(speech.text, fence)).strip("\n"), indent)
        new = new.removeprefix(lead) + old.text[len(old.text.rstrip("\n")) :]
        if not new.strip():
            raise Refused("The model gave no code.")
        after = lines[end.row][end.column :]
        applied = self._assistant.memory.rules(self._packer.home(at)) or ()
        if rules.permitted(applied, before, new, after) != new:
            [string, *_] = rules.broken(applied, before + new + after)
            raise Refused(f"The rewrite has {string!r}, which a rule forbids.")
        result = "\n".join([*lines[: start.row], before + new + after, *lines[end.row + 1 :]])
        if await self._assistant.index.call(Indexer.breaks, at.path, whole, result):
            raise Refused("The rewrite does not parse.")
        return replace(old, text=new)

    async def _callers(self, cursor: Cursor, end: Point) -> list[tuple[str, Replacement]]:
        assert cursor.workspace
        root, rows = cursor.workspace.root, [cursor.row]
        text = "\n".join(cursor.lines)
        ties = await self._assistant.index.call(Indexer.ties, root, cursor.path, text, rows)
        found: list[tuple[str, Replacement]] = []
        for tie in ties:
            if tie.relation in ("caller", "test"):
                caller = await self._locate(root, tie)
                selected = (
                    caller
                    and tie.path == cursor.path
                    and (caller.start.row <= end.row and cursor.row <= caller.end.row)
                )
                if caller and not selected:
                    found.append((tie.path, caller))
        return found

    async def _locate(self, root: Path, tie: Tie) -> Replacement | None:
        """Where a chunk of the saved file stands now, if it still does."""
        if not (document := self._buffers.files(root).get(tie.path)):
            try:
                data = await asyncio.to_thread(read_bytes, root, tie.path)
            except (FileNotFoundError, Skipped):
                return None
            document = Document((root / tie.path).as_uri(), "", decode(data))
            document.line_end = "\r\n" if b"\r\n" in data else "\n"
        lines, wanted = document.lines, tie.chunk.text.split("\n")
        rows = (r for r in range(len(lines)) if lines[r : r + len(wanted)] == wanted)
        if (row := min(rows, key=lambda r: abs(r - tie.chunk.start), default=None)) is None:
            return None
        end = Point(row + len(wanted) - 1, len(wanted[-1]))
        return Replacement(document, Point(row, 0), end, tie.chunk.text)


def _between(lines: list[str], start: Point, end: Point) -> str:
    return "\n".join([*lines[start.row : end.row], lines[end.row][: end.column]])[start.column :]


def _unfenced(answer: str, fence: str) -> str:
    """An endpoint opens its own fence; the local model goes on from ours."""
    if match := FENCED.search(answer):
        return match[2]
    return f"\n{answer}".partition(f"\n{fence}")[0]


def _signature(code: str) -> str:
    match = SIGNATURE.match(code)
    return "".join((match[0] if match else code.partition("\n")[0]).split())

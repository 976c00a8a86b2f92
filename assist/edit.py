"""Rewrites a selection by instruction. Nothing is applied: the editor previews the result."""

import asyncio
import re
import textwrap
from contextlib import suppress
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
ENDS = re.compile(r"(\s*+(?=\S)|[ \t]*)(.*\S|)(\s*)", re.DOTALL)
SIGNATURE = re.compile(r".*?\(.*?\)", re.DOTALL)


@dataclass(frozen=True)
class Replacement:
    document: Document  # as it was
    start: Point
    end: Point
    text: str  # with `\n` line ends


@dataclass(frozen=True)
class _Rewritten:
    """A caller, whose place is looked up last since its file may change while the model answers."""

    tie: Tie
    text: str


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
        new = (await self._rewrite(speaker, pack, cursor, place, instruction)).text
        rewritten: list[_Rewritten] = []
        warnings: list[str] = []
        workspace, _ = self._buffers.file_of(cursor.uri)
        if way.tier != "hot" and workspace and _signature(old) != _signature(new):
            bare = replace(pack, body=[])
            task = f"This code was changed from\n{old}\nto\n{new}\nUpdate its calls to match."
            callers = await self._callers(cursor, end)
            for tie in callers[:MAX_CALLERS]:
                try:
                    caller = await self._locate(workspace.root, tie)
                    at = replace(cursor, path=tie.path, lines=caller.document.lines)
                    text = (await self._rewrite(speaker, bare, at, caller, task)).text
                    rewritten.append(_Rewritten(tie, text))
                except Refused as refusal:
                    warnings.append(_left(tie, refusal))
            if len(callers) > MAX_CALLERS:
                warnings.append(f"{len(callers) - MAX_CALLERS} more callers are left as they are.")
        found, texts = [replace(place, text=new)], [cursor.lines]
        for one in rewritten:
            try:
                assert workspace
                found.append(replace(await self._locate(workspace.root, one.tie), text=one.text))
                texts.append(found[-1].document.lines)
            except Refused as refusal:
                warnings.append(_left(one.tie, refusal))
        is_open = self._buffers.document(cursor.uri) is document
        if not is_open or [one.document.lines for one in found] != texts:
            raise Refused("The file changed while it was being rewritten.")
        return found, warnings

    async def _rewrite(
        self, speaker: Speaker, pack: context.Pack, at: Cursor, old: Replacement, instruction: str
    ) -> Replacement:
        lines, start, end = at.lines, old.start, old.end
        whole = "\n".join(lines)
        if redact(whole).split("\n")[start.row : end.row + 1] != lines[start.row : end.row + 1]:
            raise Refused("These lines hold a key or a token, which is never put in a prompt.")
        # The model sees the code at the margin, without the white space at the selection's ends.
        head, core, tail = ENDS.findall(old.text)[0]
        before = lines[start.row][: start.column]
        leading = (before + head).rpartition("\n")[2]
        lead = leading[: depth_of(leading)]
        code = textwrap.dedent(lead + core)
        indent = lead[: len(lead) - depth_of(code)]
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
        if speech.warning:
            raise Refused(speech.warning)
        if not speech.complete:
            raise Refused("The model did not finish the rewrite.")
        new = textwrap.indent(textwrap.dedent(_unfenced(speech.text, fence)).strip("\n"), indent)
        new = head + new.strip() + tail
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

    async def _callers(self, cursor: Cursor, end: Point) -> list[Tie]:
        assert cursor.workspace
        root, rows = cursor.workspace.root, [cursor.row]
        text = "\n".join(cursor.lines)
        ties = await self._assistant.index.call(Indexer.ties, root, cursor.path, text, rows)
        found: list[Tie] = []
        for tie in ties:
            with suppress(Refused):  # unsaved changes have done away with it
                if tie.relation in ("caller", "test"):
                    caller = await self._locate(root, tie)
                    overlaps = caller.start.row <= end.row and cursor.row <= caller.end.row
                    if not (overlaps and tie.path == cursor.path):
                        found.append(tie)
        return found

    async def _locate(self, root: Path, tie: Tie) -> Replacement:
        """Where a chunk of the saved file stands now."""
        if not (document := self._buffers.files(root).get(tie.path)):
            data = b""
            with suppress(FileNotFoundError, Skipped):
                data = await asyncio.to_thread(read_bytes, root, tie.path)
            document = Document((root / tie.path).as_uri(), "", decode(data))
            document.line_end = "\r\n" if b"\r\n" in data else "\n"
        lines, wanted = document.lines, tie.chunk.text.split("\n")
        rows = (r for r in range(len(lines)) if lines[r : r + len(wanted)] == wanted)
        if (row := min(rows, key=lambda r: abs(r - tie.chunk.start), default=None)) is None:
            raise Refused("It changed while it was being rewritten.")
        end = Point(row + len(wanted) - 1, len(wanted[-1]))
        return Replacement(document, Point(row, 0), end, tie.chunk.text)


def _left(tie: Tie, refusal: Refused) -> str:
    return f"{tie.path}:{tie.chunk.start + 1} is left as it is. {refusal}"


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

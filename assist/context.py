"""Context packs for chat: rules, stable files, retrieved chunks, then the buffer at the cursor."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ..index.messages import Hit
from ..index.secrets import redact
from ..kvcache.prompt import Excerpt
from .cursor import Cursor, joined
from .ports import Refused

RULES_FILE = ".warmline/rules.md"
TIERS = {"hot": 4000, "warm": 32_000, "cold": 200_000}  # default budgets, in tokens
STABLE_SHARE, BUFFER_SHARE = 0.2, 0.2
TOKENS_PER_HIT = 100  # fewer than a typical chunk has, so that a search returns enough of them
MAX_OMITTED = 20

Count = Callable[[list[str]], Awaitable[list[int]]]


@dataclass(frozen=True)
class Item:
    kind: str
    path: str
    lines: tuple[int, int] | None
    text: str  # as it stands in the pack


@dataclass(frozen=True)
class Pack:
    text: str
    tokens: int
    items: list[tuple[Item, int]]  # with their tokens, in prompt order
    omitted: list[tuple[Item, int]]


def estimate(text: str) -> int:
    """Tokens, when no tokenizer is loaded. It errs on the high side, so that budgets hold."""
    return len(re.findall(rb"[A-Z]?[a-z]{1,5}|\n\s*|\S", text.encode()))


async def assemble(
    rules: list[str],
    stable: tuple[Excerpt, ...],
    hits: list[Hit],
    cursor: Cursor | None,
    budget: int,
    count: Count,
) -> Pack:
    offered = [Item("rule", RULES_FILE, None, f"# Rules\n{text.strip()}\n\n") for text in rules]
    offered += [_buffer(cursor, budget)] if cursor else []
    offered += [_quote("stable", file.path, None, file.text) for file in stable]
    for hit in hits:
        lines = (hit.chunk.start, hit.chunk.end)
        offered.append(_quote("retrieved", hit.path, lines, hit.chunk.titled))
    sized = list(zip(offered, await count([item.text for item in offered]), strict=True))
    if (needed := sum(tokens for _, tokens in sized[: len(rules)])) > budget:
        raise Refused(f"The rules alone take {needed} tokens; the budget is {budget}.")

    taken: list[tuple[Item, int]] = []
    omitted: list[tuple[Item, int]] = []
    room, stable_room = budget, int(budget * STABLE_SHARE)
    for item, tokens in sized:
        if item.kind == "stable":
            stable_room -= tokens  # once it runs out it stays out: a snapshot is cut, not sieved
        if any(_holds(other, item) for other, _ in taken):
            continue
        if tokens > room or (item.kind == "stable" and stable_room < 0):
            omitted.append((item, tokens))
        else:
            taken.append((item, tokens))
            room -= tokens

    def of(kind: str) -> list[tuple[Item, int]]:
        return [entry for entry in taken if entry[0].kind == kind]

    # Models attend least to the middle, so the strongest chunks take the two ends.
    retrieved = of("retrieved")[::2] + of("retrieved")[1::2][::-1]
    items = of("rule") + of("stable") + retrieved + of("buffer")
    text = "".join(item.text for item, _ in items)
    return Pack(text, budget - room, items, omitted[:MAX_OMITTED])


def _quote(kind: str, path: str, lines: tuple[int, int] | None, text: str) -> Item:
    place = f"{path}:{lines[0] + 1}-{lines[1] + 1}" if lines else path
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Item(kind, path, lines, f"# {place}\n{fence}\n{text.rstrip()}\n{fence}\n\n")


def _buffer(cursor: Cursor, budget: int) -> Item:
    characters = int(min(budget, TIERS["warm"]) * BUFFER_SHARE * 3)
    start = cursor.rows_above(characters * 2 // 3)
    end = cursor.row + len(cursor.lines_below(characters // 3))
    return _quote(
        "buffer", cursor.path, (start, end), redact(joined(cursor.lines[start : end + 1]))
    )


def _holds(outer: Item, inner: Item) -> bool:
    """Whether `outer` already shows all of the retrieved chunk `inner`."""
    if inner.kind != "retrieved" or outer.path != inner.path or outer.kind == "retrieved":
        return False
    return all(line in outer.text for line in inner.text.split("\n")[2:-3])

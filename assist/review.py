"""Reviews a diff, with the definitions, callers and tests that it touches."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, zip_longest

from ..index.messages import Change
from ..index.service import Indexer
from ..kvcache.dialogue import Dialogue, Message
from . import context
from .answers import Answer, Occasion
from .assistant import Assistant
from .context import Item, Offer, Pack
from .cursor import fitting
from .packer import Packer, retrieved_item
from .ports import Refused
from .router import TIERS, Route
from .rules import FILES as RULE_FILES
from .speakers import PROMPT_TOKENS, allowance
from .workspace import Workspace

DIFF_CHARACTERS = 1.2  # in one part, for each token of the budget; the rest is for related code
QUERY_CHARACTERS = 4000
SIMILAR_HITS = 4  # code that may need the same change
TASK = (
    "Review the change in the diffs above. The other code is there for reference. List bugs, "
    "callers that it breaks and tests that it lacks, each with its path."
)


async def review(
    assistant: Assistant,
    packer: Packer,
    workspace: Workspace,
    revision: str | None,
    limit: int,
    occasion: Occasion,
) -> Answer:
    """A diff that is too large for one prompt is reviewed in parts."""
    index, finder, root = assistant.index, packer.finder, workspace.root
    await workspace.sync(embeddings=False)
    changes, skipped = await index.call(Indexer.changes, root, revision)
    if not changes:
        left = "".join(f" {path} is left out ({reason})." for path, reason in skipped.items())
        raise Refused(f"There is no change to review.{left[:500]}")
    speaker = await assistant.speaker("warm", workspace, occasion.audience)
    budget = min(TIERS["warm"], speaker.window // 2) - PROMPT_TOKENS
    parts = list(_parts(changes, int(budget * DIFF_CHARACTERS)))
    packs: list[Pack] = []
    prompts: list[Dialogue] = []
    complete = True
    for part in parts:
        paths = ", ".join(dict.fromkeys(change.path for change, _ in part))
        diffs = "\n".join(diff for _, diff in part)[:QUERY_CHARACTERS]
        rules, notes = await packer.standing(workspace, diffs)
        ties = [await index.call(Indexer.ties, root, c.path, c.text, c.rows) for c, _ in part]
        related = filter(None, chain(*zip_longest(*ties)))
        hits = (await finder.search(diffs, SIMILAR_HITS, rerank=True)).hits
        similar = [hit for hit in hits if hit.root == root and hit.path not in RULE_FILES]
        offer = Offer(
            rules,
            replace(speaker.stable(workspace), files=()),
            [Item("buffer", diff, change.path, asked=True) for change, diff in part],
            notes,
            [retrieved_item(root, one.path, one.chunk) for one in (*related, *similar)],
        )
        pack = await context.assemble(offer, budget, speaker.count, allowance(speaker, "warm"))
        turn = Message("user", (*(item.text for item in pack.body), TASK))
        if len(parts) > 1:
            occasion.hear("\n\n" * bool(packs) + f"## {paths}\n\n")
        packs.append(pack)
        prompts.append(Dialogue(pack.stable, (turn,)))
        complete &= (await occasion.ask(speaker, prompts[-1], limit)).complete
    omitted = [(Item("buffer", "", path), reason) for path, reason in skipped.items()]
    omitted += [entry for pack in packs for entry in pack.omitted]
    whole = replace(packs[0], body=[item for pack in packs for item in pack.body], omitted=omitted)
    way = Route("warm", "it is a review")
    return await occasion.checked(assistant, [workspace], prompts, complete, whole, way, speaker)


def _parts(changes: list[Change], characters: int) -> Iterator[list[tuple[Change, str]]]:
    part: list[tuple[Change, str]] = []
    for change in changes:
        lines = change.diff.split("\n")
        while lines:
            count = max(1, fitting(lines, characters))
            piece, lines = "\n".join(lines[:count]), lines[count:]
            if part and len(piece) + sum(len(diff) for _, diff in part) > characters:
                yield part
                part = []
            part.append((change, piece))
    yield part

"""One turn of a conversation. A follow-up appends to the last prompt, so only it is prefilled."""

import asyncio
from dataclasses import replace
from pathlib import Path

from ..index.files import digest
from ..index.messages import Hit
from ..index.secrets import redact
from ..index.terms import FILLER, terms
from ..kvcache.dialogue import INSTRUCTION, Dialogue
from . import context
from .activity import spawn
from .answers import Answer, Occasion
from .assistant import Assistant
from .context import Item, Offer, Pack, total
from .conversation import Conversation, Turn
from .packer import Packer, Request, needed
from .ports import Refused
from .router import TIERS, route
from .speakers import FRAME_TOKENS, Speaker, allowance
from .workspace import Workspace

KIND = "conversation"
MAX_TOKENS = 512  # of an answer, by default
KEPT_SHARE = 0.4  # of the room, once turns must leave; so the next few turns only append
NEW_TOPIC_HITS = 3
# Words that steer a conversation, and are no reason to fetch code.
SMALL_TALK = frozenset(
    terms(
        " ".join(FILLER) + " again also brief briefly continue detail else example explain go just "
        "longer mean more much no not now ok one please right say sentence shorter simple simpler "
        "so summarise summarize summary sure tell thanks then think words yes"
    )
)


class Chat:
    def __init__(self, assistant: Assistant, packer: Packer, workspaces: list[Workspace]) -> None:
        self._assistant, self._packer, self._workspaces = assistant, packer, workspaces

    async def answer(self, request: Request, limit: int, occasion: Occasion) -> Answer:
        assistant, home = self._assistant, self._packer.home(request.cursor)
        root = self._workspaces[0].root if self._workspaces else None
        async with assistant.one_at_a_time(occasion.name):
            stored = await assistant.memory.records(KIND, root, occasion.name)
            conversation = Conversation.parse(stored[0]) if stored else Conversation(occasion.name)
            way = route(request.text, request.tier, request.budget, len(conversation.turns))
            speaker = await assistant.speaker(way.tier, home, occasion.audience)
            budget = min(request.budget or TIERS[way.tier], speaker.window // 2)
            fresh = allowance(speaker, way.tier)
            turn, pack = await self._prepare(conversation, request, speaker, budget, fresh)
            dialogue = Dialogue(pack.stable, (*conversation.messages, turn.asked))
            try:
                speech = await occasion.ask(speaker, dialogue, limit)
            except asyncio.CancelledError:
                if occasion.heard:  # the user has read this much, and may ask about it
                    spawn(self._store(conversation, turn, occasion.heard, speaker, root))
                raise
            await self._store(conversation, turn, speech.text, speaker, root)
        workspaces = list(dict.fromkeys(filter(None, [home, *self._workspaces])))
        return await occasion.checked(
            assistant, workspaces, [dialogue], speech.complete, pack, way, speaker
        )

    async def _prepare(
        self,
        conversation: Conversation,
        request: Request,
        speaker: Speaker,
        budget: int,
        fresh: int | None,
    ) -> tuple[Turn, Pack]:
        """The new turn, and all the context that the prompt will hold."""
        home, turn = self._packer.home(request.cursor), Turn(redact(request.text), [])
        turn.spoken, instruction = await speaker.count([turn.question, INSTRUCTION])
        budget -= turn.tokens + instruction + FRAME_TOKENS
        if budget < 0:
            raise Refused(f"The message alone is {-budget:,} tokens over the budget.")
        fresh = fresh and max(1, fresh - turn.spoken)
        # Code that has changed since leaves the prompt, and is looked for again.
        again = await self._drop_changed(conversation)
        request = replace(request, text=f"{again}\n{turn.question}".strip())
        stable = conversation.stable or speaker.stable(home)
        offer, hits = await self._packer.offer(
            request, stable, budget, fresh or budget, conversation.earlier
        )
        if conversation.turns:
            pack = await _follow_up(conversation, offer, hits, turn, speaker, budget, fresh, again)
        else:
            pack = await context.assemble(offer, budget, speaker.count, fresh)
        self._assistant.chat_model.read(home, pack.stable, needed(hits, home))
        conversation.stable = pack.stable
        turn.items = [replace(item, digest=await self._digest(item)) for item in pack.body]
        return turn, replace(pack, body=conversation.held + turn.items)

    async def _drop_changed(self, conversation: Conversation) -> str:
        """Returns the question of the last turn that lost some code."""
        question = ""
        for turn in conversation.window:
            kept = [item for item in turn.items if await self._digest(item) == item.digest]
            if len(kept) < len(turn.items):
                turn.items, question = kept, turn.question
        return question

    async def _digest(self, item: Item) -> str:
        if not item.root:
            return ""
        return digest(await self._packer.text(Path(item.root), item.path, item.digest))

    async def _store(
        self, conversation: Conversation, turn: Turn, text: str, speaker: Speaker, root: Path | None
    ) -> None:
        turn.answer = text
        turn.spoken += sum(await speaker.count([text]))
        conversation.turns.append(turn)
        await self._assistant.memory.keep(KIND, root, conversation.id, conversation.stored())


async def _follow_up(
    conversation: Conversation,
    offer: Offer,
    hits: list[Hit],
    turn: Turn,
    speaker: Speaker,
    budget: int,
    fresh: int | None,
    again: str,
) -> Pack:
    """The head as it was, and only such code as the window lacks."""
    # The head keeps its files unless they, or new rules, no longer fit.
    head = await context.assemble(Offer(offer.rules, offer.stable), budget, speaker.count, 0)
    room = budget - head.tokens
    lost = conversation.stable is not None and head.stable.files != conversation.stable.files
    if not (again or lost or _changes_topic(conversation, head, offer, hits, turn.question)):
        seen = [item.path for item in conversation.held if item.kind == "buffer"]
        asked = [item for item in offer.asked if item.asked or item.path not in seen]
        offer = replace(offer, asked=asked, retrieved=[])
    offer = replace(offer, rules=[], stable=replace(offer.stable, files=()))

    async def new(tokens: int) -> Pack:
        held = head.items + conversation.held
        return await context.assemble(offer, max(0, tokens), speaker.count, fresh, held)

    pack = await new(int(room * (1 - KEPT_SHARE)))
    if conversation.tokens + total(pack.body) > room:
        conversation.shrink(min(int(room * KEPT_SHARE), fresh or room))
        pack = await new(room - conversation.tokens)
    return replace(pack, head=head.head, stable=head.stable)


def _changes_topic(
    conversation: Conversation, head: Pack, offer: Offer, hits: list[Hit], question: str
) -> bool:
    """Whether a best hit is named for the question, or has two words of it that are new."""
    wanted = set(terms(question)) - SMALL_TALK
    said = (part for message in conversation.messages for part in message.parts)
    new = wanted - set(terms(head.text + "".join(said)))
    held = {item.path for item in conversation.held}

    def is_new(hit: Hit) -> bool:
        matched = hit.why["definition"] or (hit.why["path"] and hit.path not in held)
        named = (wanted if matched else new) & set(terms(f"{hit.path} {hit.chunk.symbol}"))
        return bool(named) or len(new & set(terms(hit.chunk.text))) > 1

    return offer.strong and any(map(is_new, hits[:NEW_TOPIC_HITS]))

"""One turn of a conversation. A follow-up appends to the last prompt, so only it is prefilled."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ...index.messages import Hit
from ...index.parsing.terms import FILLER, terms
from ...index.sources.files import digest
from ...index.sources.secrets import redact
from ...kvcache.chat import ChatHost
from ...kvcache.dialogue import INSTRUCTION, Dialogue
from ..interfaces import Refused
from ..memory.store import Memory
from ..models.chat_backends import FRAME_TOKENS
from ..models.model import Model
from ..models.tiers import Count, route
from ..retrieval import context
from ..retrieval.context import Item, Offer, Pack, total
from ..retrieval.packer import Packer, Request, needed
from ..state.workspace import Workspace
from ..tasks import spawn
from .conversation import Conversation, Turn
from .pipeline import Answer, AnswerStream, Exchange, Pipeline

KIND = "conversation"
KEPT_SHARE = 0.4  # When old turns must go, this share stays, so the next few prompts only append.
NEW_TOPIC_HITS = 3
# Words that steer a conversation, and are no reason to fetch code.
SMALL_TALK = frozenset(
    terms(
        " ".join(FILLER) + " again also brief briefly continue detail else example explain go just "
        "longer mean more much no not now ok one please right say sentence shorter simple simpler "
        "so summarise summarize summary sure tell thanks then think words yes"
    )
)


@dataclass(frozen=True)
class Chat:
    pipeline: Pipeline
    memory: Memory
    packer: Packer
    chat_model: Model[ChatHost]  # its snapshot learns which files the questions need
    workspaces: Callable[[], list[Workspace]]

    async def answer(self, request: Request, limit: int, stream: AnswerStream) -> Answer:
        root = next((workspace.root for workspace in self.workspaces()), None)
        workspaces = [self.packer.home(request.cursor), *self.workspaces()]
        async with self.memory.lock(stream.name):
            stored = await self.memory.records(KIND, root, stream.name)
            conversation = Conversation.parse(stored[0]) if stored else Conversation(stream.name)
            way = route(request.text, request.tier, request.budget, len(conversation.turns))
            exchange = await self.pipeline.open(way, workspaces, stream)
            turn, pack = await self._prepare(conversation, request, exchange)

            async def store() -> None:
                turn.answer = stream.text
                turn.spoken += sum(await exchange.backend.count([turn.answer]))
                conversation.turns.append(turn)
                await self.memory.keep(KIND, root, conversation.id, conversation.stored())

            try:
                messages = *conversation.messages, turn.asked
                await exchange.ask(Dialogue(pack.stable, messages), limit)
            except asyncio.CancelledError:
                if stream.text:  # The part that was read is kept, as the user may ask about it.
                    spawn(store())
                raise
            await store()
        return await exchange.checked(pack)

    async def _prepare(
        self, conversation: Conversation, request: Request, exchange: Exchange
    ) -> tuple[Turn, Pack]:
        """The new turn, and all the context that the prompt will hold."""
        backend, budget, fresh = exchange.backend, exchange.budget(request.budget), exchange.fresh
        home, turn = self.packer.home(request.cursor), Turn(redact(request.text), [])
        turn.spoken, instruction = await backend.count([turn.question, INSTRUCTION])
        budget -= turn.tokens + instruction + FRAME_TOKENS
        if budget < 0:
            raise Refused(f"The message alone is {-budget:,} tokens over the budget.")
        fresh = fresh and max(1, fresh - turn.spoken)
        # Code that has changed since leaves the prompt, and is looked for again.
        again = await self._drop_changed(conversation)
        request = replace(request, text=f"{again}\n{turn.question}".strip())
        stable = conversation.stable or backend.stable(home)
        earlier = conversation.earlier
        offer, hits = await self.packer.offer(request, stable, budget, fresh or budget, earlier)
        count = backend.count
        if conversation.turns:
            # The head keeps its files unless they, or new rules, no longer fit.
            head = await context.assemble(Offer(offer.rules, offer.stable), budget, count, 0)
            lost = conversation.stable and head.stable.files != conversation.stable.files
            if not (again or lost or _is_new_topic(conversation, head, offer, hits, turn.question)):
                offer, hits = _only_asked(conversation, offer), []
            pack = await _follow_up(conversation, offer, head, count, budget, fresh)
        else:
            pack = await context.assemble(offer, budget, count, fresh)
        self.chat_model.read(home, pack.stable, needed(hits, home))
        conversation.stable = pack.stable
        turn.items = [replace(item, digest=await self._digest(item)) for item in pack.body]
        return turn, replace(pack, body=conversation.held + turn.items)

    async def _drop_changed(self, conversation: Conversation) -> str:
        """Removes outdated code from the turns, and returns the last question that lost some."""
        question = ""
        for turn in conversation.window:
            kept = [item for item in turn.items if await self._digest(item) == item.digest]
            if len(kept) < len(turn.items):
                turn.items, question = kept, turn.question
        return question

    async def _digest(self, item: Item) -> str:
        return item.root and digest(await self.packer.text(Path(item.root), item.path, item.digest))


def _only_asked(conversation: Conversation, offer: Offer) -> Offer:
    seen = [item.path for item in conversation.held if item.kind == "buffer"]
    asked = [item for item in offer.asked if item.asked or item.path not in seen]
    return replace(offer, asked=asked, retrieved=[])


async def _follow_up(
    conversation: Conversation, offer: Offer, head: Pack, count: Count, most: int, fresh: int | None
) -> Pack:
    """Packs a later turn: the head stays as it was, and only code not yet shown is added."""
    room = most - head.tokens
    offer = replace(offer, rules=[], stable=replace(offer.stable, files=()))

    async def new(tokens: int) -> Pack:
        held = head.items + conversation.held
        return await context.assemble(offer, max(0, tokens), count, fresh, held)

    pack = await new(int(room * (1 - KEPT_SHARE)))
    if conversation.tokens + total(pack.body) > room:
        conversation.shrink(min(int(room * KEPT_SHARE), fresh or room))
        pack = await new(room - conversation.tokens)
    return replace(pack, head=head.head, stable=head.stable)


def _is_new_topic(
    conversation: Conversation, head: Pack, offer: Offer, hits: list[Hit], question: str
) -> bool:
    """Whether a top hit is named in the question, or matches two of its words that are new."""
    wanted = set(terms(question)) - SMALL_TALK
    said = (part for message in conversation.messages for part in message.parts)
    new = wanted - set(terms(head.text + "".join(said)))
    held = {item.path for item in conversation.held}

    def is_new(hit: Hit) -> bool:
        matched = hit.why["definition"] or (hit.why["path"] and hit.path not in held)
        named = (wanted if matched else new) & set(terms(f"{hit.path} {hit.chunk.symbol}"))
        return bool(named) or len(new & set(terms(hit.chunk.text))) > 1

    return offer.strong and any(map(is_new, hits[:NEW_TOPIC_HITS]))

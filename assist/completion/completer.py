"""Inline completion for one window: the best answer in hand at the deadline, and then a longer."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from .. import power
from ..memory.rules import Rule
from ..models.model import CompletionModel
from ..scheduler import Scheduler
from ..settings import Settings
from ..state.cursor import Cursor
from ..state.edit_log import Edit
from ..tasks import spawn
from . import decoder as decoding
from . import shaping
from .current_line import CurrentLine, Inputs, Others
from .decoder import Decoder, Text
from .drafts import Drafts
from .suggestion import Origin, Request, Suggestion
from .usage import Usage
from .warming import Warmer

# Two deadlines, in seconds from the request: the model's, and that of the whole answer.
AUTOMATIC = (0.13, 0.15)
INVOKED = (1.7, 1.8)
RUN_AHEAD = (0.6, 0.6)
INVOKED_WARMING_SECONDS = 1.2
# After this long without a key, the line and then the block are worked on, each for so long.
PAUSE_SECONDS = 0.4
PAUSED_LINE, PAUSED_BLOCK = (0.45, 0.55), (1.5, 2.0)
GROWTH_SECONDS = 6  # Later than this after a request, its suggestion stays as it is.
SURER_THAN_A_SERVER = 0.9

MAX_COLUMN = 1000


class Completer:
    def __init__(
        self,
        model: CompletionModel,
        warmer: Warmer,
        scheduler: Scheduler,
        usage: Usage,
        others: Callable[[Cursor], Others],
        edits: Callable[[str], tuple[Edit, ...]] = lambda uri: (),
        drafts: Drafts | None = None,
    ) -> None:
        self._model, self._warmer, self._scheduler = model, warmer, scheduler
        self._usage, self._others, self._edits, self._drafts = usage, others, edits, drafts
        self.past_closers = False  # The editor lets a suggestion replace what follows the cursor.
        self.on_growth: Callable[[Cursor], None] = lambda cursor: None
        self._current: CurrentLine | None = None
        self._request: Request | None = None  # the last on the current line
        self._shown: Suggestion | None = None  # its answer
        self._ahead: asyncio.Task[None] | None = None
        self._answering = 0
        self._settings = Settings()
        warmer.on_warm = self._on_warm
        if drafts:
            drafts.on_arrival = self._on_draft

    def focus(self, cursor: Cursor, settings: Settings) -> None:
        self._settings = settings
        window = self._warmer.focus(cursor)
        self.stop()
        if self._visit(cursor) and (self._waiting() or (window and window.warm)):
            self._run_ahead()

    def stop(self) -> None:
        if self._ahead:
            self._ahead.cancel()

    def edited(self) -> None:
        """Nothing grows once its buffer has changed, though it may still be typed through."""
        self._request = self._request and replace(self._request, time=-GROWTH_SECONDS)
        self.stop()

    def forget(self, uri: str) -> None:
        self._warmer.forget(uri)
        if self._current and self._current.cursor.uri == uri:
            self.stop()
            self._current = None

    async def complete(
        self, cursor: Cursor, invoked: bool, settings: Settings, rules: tuple[Rule, ...]
    ) -> Suggestion | None:
        start = time.monotonic()
        self._settings = settings
        line, waiting = self._visit(cursor), self._waiting()
        if waiting and not invoked and (waiting.settings, waiting.rules) == (settings, rules):
            return self._shown  # No key was pressed, so the pause goes on.
        self._scheduler.key_pressed()
        self.stop()
        if not line:
            return None
        request = Request(cursor, invoked, settings, rules, line.closers, start)
        if self._drafts:
            self._drafts.want(cursor, settings)
        self._answering += 1
        try:
            suggestion = await (self._invoked if invoked else self._automatic)(line, request)
        finally:
            self._answering -= 1
        is_repeat = self._shown and self._request and self._request.is_at(cursor)
        self._request, self._shown = request, suggestion
        if not invoked:
            self._usage.answered(time.monotonic() - start)
        self._usage.shown += bool(
            suggestion and suggestion.source != "typed-through" and not is_repeat
        )
        self._run_ahead()
        return suggestion

    @property
    def _on_battery(self) -> bool:
        return power.on_battery(self._settings.power)

    def _visit(self, cursor: Cursor) -> CurrentLine | None:
        """Moves to the cursor's line. Returns None where nothing should be suggested."""
        if cursor.column > MAX_COLUMN or shaping.WORD.match(cursor.following):
            self._current = None
            return None
        loaded, without = self._model.loaded, self._settings.without
        others, trust = self._others(cursor), self._usage.trust(loaded.identity if loaded else "")
        more = self._edits(cursor.uri), without, self.past_closers
        inputs = Inputs(others, trust, "recall" not in without, self._on_battery, *more)
        if not (self._current and self._current.follow(cursor, inputs)):
            self._current, self._request, self._shown = CurrentLine(cursor, inputs), None, None
        return self._current

    def _decoder(self, line: CurrentLine, seconds: tuple[float, float], start: float) -> Decoder:
        window, deadlines = (
            self._warmer.focus(line.cursor),
            (start + seconds[0], start + seconds[1]),
        )
        return Decoder(line, self._model, window, deadlines, self._warmer.cooled)

    async def _automatic(self, line: CurrentLine, request: Request) -> Suggestion | None:
        last, shown, kept = self._request, self._shown, ""
        if last and shown and (last.settings, last.rules) == (request.settings, request.rules):
            if last.is_at(request.cursor) and not last.invoked:
                return shown  # It may have grown since.
            kept = last.rest(shown, request)
        decoder = self._decoder(line, AUTOMATIC, request.time)
        with self._scheduler.foreground():
            found = await decoder.suggest(False, request.settings)
        source, draft = _origin(decoder), self._draft(request)
        if draft.text and (
            draft.text.startswith(found.text) or found.confidence < SURER_THAN_A_SERVER
        ):
            source, found = "server", draft
        if shown and kept:  # While the user types along, the rest stays and may only grow.
            source = "typed-through"
            found = found if found.text.startswith(kept) else Text(kept, shown.confidence)
        return _suggestion(request, found, source, decoder)

    async def _invoked(self, line: CurrentLine, request: Request) -> Suggestion | None:
        window = self._warmer.focus(request.cursor)
        with suppress(TimeoutError):
            async with asyncio.timeout(INVOKED_WARMING_SECONDS):
                await self._warmer.until(lambda: not window or window.warm or self._warmer.idle)
        decoder = self._decoder(line, INVOKED, request.time)
        with self._scheduler.foreground():
            texts = await decoder.alternatives(request.settings)
        if self._drafts:
            await self._drafts.settle(request.time + INVOKED[1] - time.monotonic())
        found = [_suggestion(request, self._draft(request), "server")]
        found += [_suggestion(request, text, _origin(decoder), decoder) for text in texts]
        different: dict[str, Suggestion] = {}
        for suggestion in filter(None, found):
            different.setdefault(suggestion.text, suggestion)
        best, *others = [*different.values()][: decoding.ALTERNATIVES] or [None]
        return best and replace(best, alternatives=tuple(others))

    def _draft(self, request: Request) -> Text:
        return self._drafts.text(request) if self._drafts else Text()

    def _waiting(self) -> Request | None:
        """The last request, if the user is still where it was made and its answer may grow."""
        request, line = self._request, self._current
        if not request or not line or request.invoked or self._answering:
            return None
        is_fresh = time.monotonic() - request.time < GROWTH_SECONDS
        return request if is_fresh and request.is_at(line.cursor) else None

    def _grow(
        self, request: Request, found: Text, source: Origin, by: Decoder | None = None
    ) -> None:
        """What is on show only ever appears or gets longer."""
        old, new = self._shown.text if self._shown else "", _suggestion(request, found, source, by)
        if request is self._waiting() and new and new.text != old and new.text.startswith(old):
            self._usage.shown += not old
            self._shown = new
            self.on_growth(request.cursor)

    def _on_draft(self) -> None:
        if request := self._waiting():
            self._grow(request, self._draft(request), "server")

    def _on_warm(self) -> None:
        if self._current:
            self._current.predictor.forget()  # The fuller prompt may predict something better.
            self._run_ahead()

    def _run_ahead(self) -> None:
        self.stop()
        if self._current and not self._on_battery and not self._answering:
            self._ahead = spawn(self._use_idle_time(self._current))

    async def _use_idle_time(self, line: CurrentLine) -> None:
        await asyncio.sleep(0)  # This lets the reply be sent first.
        if "run-ahead" not in self._settings.without:
            await self._predict_next_key(line)
        if (request := self._waiting()) and "pause" not in self._settings.without:
            await asyncio.sleep(request.time + PAUSE_SECONDS - time.monotonic())
            await self._use_pause(line, request)

    async def _predict_next_key(self, line: CurrentLine) -> None:
        """Predict what follows the likeliest next key, so that it finds its answer waiting."""
        decoder = self._decoder(line, RUN_AHEAD, time.monotonic())
        with self._scheduler.foreground():
            text, _ = await decoder.suggest(False, self._settings)
            if self._shown and self._request and self._request.is_at(line.cursor):
                text = self._shown.text
            ahead = text.encode() or (await decoder.line(line.typed, floor=1)).text[:1]
            if b"\n" not in ahead:
                await decoder.line(line.typed + ahead, shaping.threshold(self._settings.eagerness))

    async def _use_pause(self, line: CurrentLine, request: Request) -> None:
        def shown() -> Text:
            return Text(self._shown.text, self._shown.confidence) if self._shown else Text()

        settings = request.settings
        with self._scheduler.foreground():
            decoder = self._decoder(line, PAUSED_LINE, time.monotonic())
            self._grow(
                request, await decoder.whole_line(shown(), settings), _origin(decoder), decoder
            )
            decoder = self._decoder(line, PAUSED_BLOCK, time.monotonic())
            floors = decoding.FURTHER_LINE_CONFIDENCE, decoding.PAUSED_BLOCK_CONFIDENCE
            each, together = (shaping.eased(floor, settings.eagerness) for floor in floors)
            block = await decoder.block(shown(), each, together, settings.max_lines)
            self._grow(request, block, _origin(decoder), decoder)


def _origin(decoder: Decoder) -> Origin:
    return "model" if decoder.modelled else "recall"


def _suggestion(
    request: Request, found: Text, source: Origin, decoder: Decoder | None = None
) -> Suggestion | None:
    text, closers = request.permit(found.text)
    tokens = (decoder.cached, decoder.decoded) if decoder else (0, 0)
    elapsed = (time.monotonic() - request.time) * 1000
    return Suggestion(text, source, found.confidence, *tokens, elapsed, closers) if text else None

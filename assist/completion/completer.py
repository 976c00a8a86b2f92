"""Inline completion for one window: the best answer in hand at the deadline."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from .. import power
from ..memory.rules import Rule, permitted
from ..models.model import CompletionModel
from ..scheduler import Scheduler
from ..settings import Settings
from ..state.cursor import Cursor
from ..tasks import spawn
from . import shaping
from .current_line import CurrentLine, Inputs, Others
from .decoder import Decoder
from .usage import Usage
from .warming import Warmer

# Two deadlines, in seconds from the request: the model's, and that of the whole answer.
AUTOMATIC = (0.13, 0.15)
INVOKED = (1.7, 1.8)
RUN_AHEAD = (0.6, 0.6)
INVOKED_WARMING_SECONDS = 1.2

MAX_COLUMN = 1000


@dataclass(frozen=True)
class Suggestion:
    text: str  # with `\n` line ends
    source: Literal["typed-through", "recall", "model"]
    confidence: float
    cached_tokens: int
    new_tokens: int
    milliseconds: float


class Completer:
    def __init__(
        self,
        model: CompletionModel,
        warmer: Warmer,
        scheduler: Scheduler,
        usage: Usage,
        others: Callable[[Cursor], Others],
    ) -> None:
        self._model, self._warmer, self._scheduler = model, warmer, scheduler
        self._usage, self._others = usage, others
        self._current: CurrentLine | None = None
        self._offered: tuple[Cursor, Suggestion] | None = None
        self._ahead: asyncio.Task[None] | None = None
        self._answering = 0
        self._settings = Settings()
        warmer.on_warm = self._on_warm

    def focus(self, cursor: Cursor, settings: Settings) -> None:
        self._settings = settings
        window = self._warmer.focus(cursor)
        if self._visit(cursor) and window and window.warm:
            self._run_ahead()

    def stop(self) -> None:
        if self._ahead:
            self._ahead.cancel()

    def forget(self, uri: str) -> None:
        self._warmer.forget(uri)
        if self._current and self._current.cursor.uri == uri:
            self.stop()
            self._current = None

    async def complete(
        self, cursor: Cursor, invoked: bool, settings: Settings, rules: tuple[Rule, ...]
    ) -> Suggestion | None:
        start = time.monotonic()
        self._scheduler.key_pressed()
        self._settings = settings
        if not (line := self._visit(cursor)):
            return None
        self._answering += 1
        try:
            if invoked:
                await self._await_warmth(cursor)
            with self._scheduler.foreground():
                suggestion = await self._suggest(line, invoked, start, rules)
        finally:
            self._answering -= 1
        self._offered = (cursor, suggestion) if suggestion else None
        if not invoked:
            self._usage.answered(time.monotonic() - start)
        self._usage.shown += bool(suggestion and suggestion.source != "typed-through")
        self._run_ahead()
        return suggestion

    @property
    def _on_battery(self) -> bool:
        return power.on_battery(self._settings.power)

    def _visit(self, cursor: Cursor) -> CurrentLine | None:
        """Moves to the cursor's line. Returns None where nothing should be suggested."""
        self.stop()
        if cursor.column > MAX_COLUMN or shaping.WORD.match(cursor.following):
            self._current = None
            return None
        loaded = self._model.loaded
        others, trust = self._others(cursor), self._usage.trust(loaded.identity if loaded else "")
        inputs = Inputs(others, trust, "recall" not in self._settings.without, self._on_battery)
        if not (self._current and self._current.follow(cursor, inputs)):
            self._current, self._offered = CurrentLine(cursor, inputs), None
        return self._current

    async def _await_warmth(self, cursor: Cursor) -> None:
        window = self._warmer.focus(cursor)
        with suppress(TimeoutError):
            async with asyncio.timeout(INVOKED_WARMING_SECONDS):
                await self._warmer.until(lambda: not window or window.warm or self._warmer.idle)

    async def _suggest(
        self, line: CurrentLine, invoked: bool, start: float, rules: tuple[Rule, ...]
    ) -> Suggestion | None:
        soft, hard = INVOKED if invoked else AUTOMATIC
        window, cooled = self._warmer.focus(line.cursor), self._warmer.cooled
        decoder = Decoder(line, self._model, window, (start + soft, start + hard), cooled)
        text, confidence = await decoder.suggest(invoked, self._settings)
        source = "model" if decoder.modelled else "recall"
        if self._offered and not invoked and (rest := _untyped(*self._offered, line.cursor)):
            # While the user types along with a suggestion, the rest stays and may only grow.
            source = "typed-through"
            if not text.startswith(rest):
                text, confidence = rest, self._offered[1].confidence
        if not (text := permitted(rules, line.cursor.typed, text, line.cursor.following)):
            return None
        elapsed = (time.monotonic() - start) * 1000
        return Suggestion(text, source, confidence, decoder.cached, decoder.decoded, elapsed)

    def _on_warm(self) -> None:
        if self._current:
            self._current.predictor.forget()  # The fuller prompt may predict something better.
            self._run_ahead()

    def _run_ahead(self) -> None:
        self.stop()
        wanted = not self._on_battery and "run-ahead" not in self._settings.without
        if self._current and wanted and not self._answering:
            self._ahead = spawn(self._predict_next_key(self._current))

    async def _predict_next_key(self, line: CurrentLine) -> None:
        """Predict what follows the likeliest next key, so that it finds its answer waiting."""
        await asyncio.sleep(0)  # This lets the reply be sent first.
        soft, hard = (time.monotonic() + seconds for seconds in RUN_AHEAD)
        decoder = Decoder(line, self._model, self._warmer.focus(line.cursor), (soft, hard))
        with self._scheduler.foreground():
            text, _ = await decoder.suggest(False, self._settings)
            if self._offered and self._offered[0] is line.cursor:
                text = self._offered[1].text
            ahead = text.encode() or (await decoder.line(line.typed, floor=1)).text[:1]
            if b"\n" not in ahead:
                await decoder.line(line.typed + ahead, shaping.threshold(self._settings.eagerness))


def _untyped(shown_at: Cursor, suggestion: Suggestion, cursor: Cursor) -> str:
    """What is left of a suggestion that the user has since typed the start of."""
    whole = shown_at.typed + suggestion.text
    typed_on = shown_at.column < cursor.column and whole.startswith(cursor.typed)
    rest = whole[cursor.column :] if typed_on and shown_at.following == cursor.following else ""
    return rest if rest.strip() else ""

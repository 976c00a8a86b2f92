"""Inline completion for one window: the best answer in hand at the deadline."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ..index.recall import BUFFER_BYTES, Recall
from ..index.secrets import redact
from ..index.segments import flatten
from . import shaping
from .activity import spawn
from .cursor import Cursor, joined
from .model import Model
from .ports import Scheduler
from .predictor import NEWLINE, SPACE, TAB, Predictor
from .shaping import Line
from .usage import Usage
from .warming import Warmer
from .windows import Window

# Seconds from the request. The model gets the first; recall finishes the answer by the second.
AUTOMATIC = (0.13, 0.15)
INVOKED = (1.7, 1.8)
RUN_AHEAD = (0.6, 0.6)
INVOKED_WARMING_SECONDS = 1.2

MAX_TYPED = 1000  # characters before the cursor on its line
MAX_LINE_BYTES = 160
MAX_LINES = 16
INVOKED_LINE_CONFIDENCE = 0.005  # below this, a further line is noise even to one who asked

# The other open files of the cursor's workspace, latest first, by path.
Others = Callable[[Cursor], dict[str, list[str]]]


@dataclass(frozen=True)
class Suggestion:
    text: str  # with `\n` line ends
    source: str  # typed-through, recall or model
    confidence: float
    cached_tokens: int
    new_tokens: int
    milliseconds: float


@dataclass
class _Site:
    """The line being typed. It lasts while nothing changes but that line."""

    cursor: Cursor
    version: tuple[int, bool]
    others: dict[str, list[str]]
    predictor: Predictor
    offered: tuple[str, Suggestion] | None = None  # and what stood before the cursor then


class _Attempt:
    """One run of predictions, with its deadlines and what it cost."""

    def __init__(
        self, model: Model, warmer: Warmer, site: _Site, start: float, limits: tuple[float, float]
    ) -> None:
        self._model, self._warmer, self._predictor = model, warmer, site.predictor
        self._cursor = site.cursor
        self._window: Window | None = warmer.focus(site.cursor)
        self._model_deadline, self._deadline = (start + limit for limit in limits)
        self.cached = self.decoded = 0
        self.modelled = False

    @property
    def has_model(self) -> bool:
        return bool(self._window and self._window.warm) and time.monotonic() < self._model_deadline

    async def line(self, text: bytes, floor: float, confidence: float = 1.0) -> Line:
        """Predict from `text` to the end of its line, or until confidence falls below `floor`."""
        predicted, confidences = b"", []
        while len(predicted) < MAX_LINE_BYTES and time.monotonic() < self._deadline:
            computed = self._predictor.computed
            step = await self._predictor.step(
                text + predicted, self._ask if self.has_model else None
            )
            confidence *= step.probability
            predicted += bytes([step.byte])
            confidences.append(confidence)
            self.modelled |= step.modelled
            if step.byte == NEWLINE or confidence < floor:
                break
            if computed != self._predictor.computed:
                await asyncio.sleep(0)  # lets a cancellation, or another window, in
        return Line(predicted, confidences)

    async def _ask(self, text: bytes) -> np.ndarray | None:
        window = self._window
        assert window
        with suppress(TimeoutError):
            async with asyncio.timeout(self._model_deadline - time.monotonic()):
                forecast = await self._model.forecast(
                    window.prompt, window.lead(self._cursor) + text
                )
            if forecast:
                self.cached = self.cached or forecast.cached
                self.decoded += forecast.decoded
                return forecast.odds
            self._warmer.cooled(window)
        self._window = None
        return None


class Completer:
    def __init__(
        self, model: Model, warmer: Warmer, scheduler: Scheduler, usage: Usage, others: Others
    ) -> None:
        self._model, self._warmer, self._scheduler = model, warmer, scheduler
        self._usage, self._others = usage, others
        self._site: _Site | None = None
        self._ahead: asyncio.Task[None] | None = None
        self._answering = 0
        self._eagerness = 0.5
        warmer.on_warm = self._on_warm

    def focus(self, cursor: Cursor) -> None:
        self.stop()
        self._visit(cursor)
        self._warmer.focus(cursor)

    def stop(self) -> None:
        if self._ahead:
            self._ahead.cancel()

    def forget(self, uri: str) -> None:
        self._warmer.forget(uri)
        if self._site and self._site.cursor.uri == uri:
            self.stop()
            self._site = None

    async def complete(self, cursor: Cursor, invoked: bool, eagerness: float) -> Suggestion | None:
        start = time.monotonic()
        self._scheduler.key_pressed()
        self.stop()
        self._eagerness = eagerness
        following = cursor.following
        if cursor.column > MAX_TYPED or following[:1].isalnum() or following[:1] == "_":
            return None
        site = self._visit(cursor)
        self._answering += 1
        try:
            if invoked:
                await self._await_warmth(cursor)
            with self._scheduler.foreground():
                suggestion = await self._suggest(site, invoked, start)
        finally:
            self._answering -= 1
        site.offered = (cursor.typed, suggestion) if suggestion else None
        if not invoked:
            self._usage.answered(time.monotonic() - start)
        self._usage.shown += bool(suggestion and suggestion.source != "typed-through")
        self._ahead = spawn(self._run_ahead(site))
        return suggestion

    async def _await_warmth(self, cursor: Cursor) -> None:
        window = self._warmer.focus(cursor)
        with suppress(TimeoutError):
            async with asyncio.timeout(INVOKED_WARMING_SECONDS):
                await self._warmer.until(lambda: not window or window.warm or self._warmer.idle)

    async def _suggest(self, site: _Site, invoked: bool, start: float) -> Suggestion | None:
        cursor = site.cursor
        attempt = _Attempt(
            self._model, self._warmer, site, start, INVOKED if invoked else AUTOMATIC
        )
        text, confidence = await self._predict(attempt, cursor, _typed(cursor), invoked)
        source = "model" if attempt.modelled else "recall"
        if site.offered and not invoked:
            # While the user types what is on show, the rest of it stays.
            before, old = site.offered
            whole = before + old.text
            if len(before) < cursor.column and whole.startswith(cursor.typed):
                rest = whole[cursor.column :]
                if rest.strip() and not cursor.following.strip() and text.startswith(rest):
                    source = "typed-through"
                elif rest.strip() and not rest.rstrip().endswith(cursor.following.strip() or "\0"):
                    text, confidence, source = rest, old.confidence, "typed-through"
        if not text:
            return None
        elapsed = (time.monotonic() - start) * 1000
        return Suggestion(text, source, confidence, attempt.cached, attempt.decoded, elapsed)

    async def _predict(
        self, attempt: _Attempt, cursor: Cursor, typed: bytes, invoked: bool
    ) -> tuple[str, float]:
        # One who asks wants the whole line, unless recall would have to invent it.
        whole = invoked and attempt.has_model
        eagerness = 1.0 if invoked else self._eagerness
        floor = 0.0 if whole else shaping.hopeless(eagerness)
        line = await attempt.line(typed, floor)
        choices = shaping.ends(typed, line.text, cursor.following.encode())
        end = max(choices, default=0) if whole else shaping.best_end(line, choices, eagerness)
        if not end:
            return "", 0.0
        text, confidence = line.text[:end], line.confidences[end - 1]
        reaches_end = line.complete and end == len(line.text) - 1
        below = cursor.line_below
        if reaches_end and below.strip().encode() == (typed + text).strip() and not invoked:
            return "", 0.0
        block = shaping.starts_empty_block(cursor.line_above, cursor.lines[cursor.row], below)
        if reaches_end and (invoked or block) and not cursor.following.strip():
            while attempt.has_model and text.count(b"\n") + 1 < MAX_LINES:
                # An automatic suggestion must be likely as a whole; an invoked one, line by line.
                so_far, least = (1.0, INVOKED_LINE_CONFIDENCE) if invoked else (confidence, floor)
                line = await attempt.line(typed + text + b"\n", least, so_far)
                new, lines = line.text[:-1], (typed + text).decode().split("\n")
                clean = line.complete and len(new) in shaping.ends(b"", line.text, b"")
                if not clean or not shaping.continues_block(lines, new.decode(), below):
                    break
                text += b"\n" + new
                confidence *= line.confidences[-1] / so_far
        return text.decode(), confidence

    async def _run_ahead(self, site: _Site) -> None:
        """Predict what follows the likeliest next key, so that it finds its answer waiting."""
        await asyncio.sleep(0)  # the reply goes first
        cursor, typed = site.cursor, _typed(site.cursor)
        attempt = _Attempt(self._model, self._warmer, site, time.monotonic(), RUN_AHEAD)
        with self._scheduler.foreground():
            await self._predict(attempt, cursor, typed, invoked=False)
            if site.offered:
                ahead = site.offered[1].text.encode()
            else:
                ahead = (await attempt.line(typed, floor=1)).text
            if b"\n" not in ahead:
                await attempt.line(typed + ahead, shaping.hopeless(self._eagerness))

    def _on_warm(self) -> None:
        idle = not self._answering and (not self._ahead or self._ahead.done())
        if self._site and idle and self._site.cursor.column <= MAX_TYPED:
            self._ahead = spawn(self._run_ahead(self._site))

    def _visit(self, cursor: Cursor) -> _Site:
        version = (cursor.workspace.version if cursor.workspace else 0, bool(self._model.loaded))
        others, site = self._others(cursor), self._site
        if site and site.version == version and site.others == others and _same_line(site, cursor):
            site.cursor = cursor
            site.predictor.observe(_typed(cursor))
            return site
        loaded = self._model.loaded
        trust = self._usage.trust(loaded.identity if loaded else "none")
        nearby = cursor.lines[max(0, cursor.row - 50) : cursor.row + 50]
        indent = TAB if any(line.startswith("\t") for line in nearby) else SPACE
        predictor = Predictor(recall_at(cursor, others), trust, indent)
        self._site = _Site(cursor, version, others, predictor)
        return self._site


def recall_at(cursor: Cursor, others: dict[str, list[str]]) -> Recall:
    def flat(lines: list[str]) -> bytes:
        return flatten(redact(joined(lines)))

    # An open file is read from its buffer if there is room, and its saved text is then hidden.
    hidden, buffers, room = [cursor.path], [], BUFFER_BYTES
    for path, lines in others.items():
        if (size := sum(map(len, lines))) <= room:
            hidden.append(path)
            buffers.insert(0, flat(lines))
            room -= size
    above = flat(cursor.lines[cursor.rows_above(BUFFER_BYTES) : cursor.row])
    below = flat(cursor.lines_below(BUFFER_BYTES))
    workspace = cursor.workspace
    segments = workspace.recall(cursor.path, list(others), hidden) if workspace else []
    return Recall(above, below, b"\0\n".join(buffers), segments)


def _typed(cursor: Cursor) -> bytes:
    return redact(cursor.typed).encode()


def _same_line(site: _Site, cursor: Cursor) -> bool:
    old, row = site.cursor, cursor.row
    return (
        (old.uri, old.row) == (cursor.uri, row)
        and old.lines[:row] == cursor.lines[:row]
        and old.lines[row + 1 :] == cursor.lines[row + 1 :]
    )

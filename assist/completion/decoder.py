"""One run of predictions against a deadline, and the suggestion that comes of it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from ..interfaces import WorkerFailed
from ..models.model import CompletionModel
from ..settings import Settings
from . import shaping
from .current_line import CurrentLine
from .predictor import NEWLINE
from .prompt_windows import PromptWindow
from .shaping import Line

MAX_LINE_BYTES = 160
INVOKED_LINE_CONFIDENCE = 0.05  # A further line less likely than this is left out even on request.


class Decoder:
    def __init__(
        self,
        current: CurrentLine,
        model: CompletionModel,
        window: PromptWindow | None,
        deadlines: tuple[float, float],
        on_cold: Callable[[PromptWindow], None] | None = None,
    ) -> None:
        """The model has until the first deadline; recall finishes the answer by the second."""
        self._current, self._cursor = current, current.cursor
        self._model, self._window, self._on_cold = model, window, on_cold
        self._model_deadline, self._deadline = deadlines
        self.cached = self.decoded = 0
        self.modelled = False

    async def suggest(self, invoked: bool, settings: Settings) -> tuple[str, float]:
        """The text to insert, which may be empty, and the confidence in it."""
        cursor, below = self._cursor, self._cursor.line_below
        current, above = cursor.lines[cursor.row], cursor.line_above
        indent = shaping.missing_indent(above, current, self._current.indent_unit)
        typed = self._current.typed + indent.encode()
        # A user who asked wants the whole line, unless recall would have to invent it.
        whole = invoked and self._has_model
        eagerness = 1.0 if invoked else settings.eagerness
        floor = 0.0 if whole else shaping.threshold(eagerness)
        line = await self.line(typed, floor)
        choices = shaping.ends(typed, line.text, cursor.following.encode())
        end = max(choices, default=0) if whole else shaping.best_end(line, choices, eagerness)
        if not end:
            return "", 0.0
        text, confidence = line.text[:end], line.confidences[end - 1]
        if line.text == text + b"\n" and not cursor.following.strip():
            if (typed + text).strip() == below.strip().encode() and not invoked:
                return "", 0.0
            if invoked or shaping.starts_empty_block(above, current, below):
                first, most = typed + text, settings.max_lines
                more, confidence = await self._block(first, confidence, floor, invoked, most)
                text += more
        return indent + text.decode(), confidence

    async def line(self, text: bytes, floor: float, confidence: float = 1.0) -> Line:
        """Predict from `text` to the end of its line, or until confidence falls below `floor`."""
        predictor, predicted, confidences = self._current.predictor, b"", []
        while len(predicted) < MAX_LINE_BYTES and time.monotonic() < self._deadline:
            computed = predictor.computed
            step = await predictor.step(text + predicted, self._ask if self._has_model else None)
            confidence *= step.probability
            predicted += bytes([step.byte])
            confidences.append(confidence)
            self.modelled |= step.modelled
            if step.byte == NEWLINE or confidence < floor:
                break
            if computed != predictor.computed:
                await asyncio.sleep(0)  # This lets a cancellation or another window's request run.
        return Line(predicted, confidences)

    @property
    def _has_model(self) -> bool:
        return bool(self._window and self._window.warm) and time.monotonic() < self._model_deadline

    async def _block(
        self, first: bytes, confidence: float, floor: float, invoked: bool, most: int
    ) -> tuple[bytes, float]:
        """Predicts further lines. Unasked, they must be likely together; on request, each alone."""
        more = b""
        while self._has_model and more.count(b"\n") + 1 < most:
            so_far, least = (1.0, INVOKED_LINE_CONFIDENCE) if invoked else (confidence, floor)
            line = await self.line(first + more + b"\n", least, so_far)
            new, lines = line.text[:-1], (first + more).decode().split("\n")
            clean = line.text.endswith(b"\n") and len(new) in shaping.ends(b"", line.text, b"")
            below = self._cursor.line_below
            if not (clean and shaping.continues_block(lines, new.decode(), below)):
                break
            more += b"\n" + new
            confidence *= line.confidences[-1] / so_far
        return more, confidence

    async def _ask(self, text: bytes) -> np.ndarray | None:
        window = self._window
        assert window
        typed = window.lead(self._cursor) + text
        with suppress(TimeoutError, WorkerFailed):
            async with asyncio.timeout(self._model_deadline - time.monotonic()):
                forecast = await self._model.forecast(window.prompt, typed)
            if forecast:
                self.cached = self.cached or forecast.cached
                self.decoded += forecast.decoded
                return forecast.odds
            if self._on_cold:
                self._on_cold(window)
        self._window = None
        return None

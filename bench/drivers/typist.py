"""Types holes back in real time, taking suggestions as a flawless, instant reader would."""

import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from warmline.daemon.replay.line import WORD
from warmline.daemon.replay.score import KEY_SECONDS, Score

from ..support.holes import Hole, indentation
from .harness import percentile

FOCUS_SECONDS = 2.0
COLUMNS = ("saved", "precision", "length", "in time", "median", "p99", "CPU s/min")


class Completer(Protocol):
    def open(self, hole: Hole, typed: str) -> None: ...

    def insert(self, text: str) -> None: ...

    def ask(self) -> Future[str]: ...

    def give_up(self) -> None:
        """The last request was not answered in time."""

    def close(self) -> None: ...

    def cpu_seconds(self) -> float: ...


@dataclass
class HoleScore(Score):
    seconds: float = 0
    cpu_seconds: float = 0

    def press(self, suggestion: str, truth: str) -> str:
        """Count one key; returns the text that it adds."""
        suggestion = suggestion.partition("\n")[0]
        word = WORD.match(suggestion)[0]
        added = truth[0]
        if suggestion and truth.startswith(suggestion):
            self.right.append(len(added := suggestion))
        elif word and truth.startswith(word):
            added = word
        self.shown += bool(suggestion)
        self.keys += 1
        self.characters += len(added)
        return added

    def quality(self) -> list[str]:
        return [f"{self.saved:.1%}", f"{self.precision:.1%}", f"{self.length:.1f}"]

    def figures(self) -> list[str]:
        """In the order of COLUMNS. A late request counts as 200 ms."""
        return [
            *self.quality(),
            f"{self.in_time:.1%}",
            *(f"{percentile(self.latencies, rank) * 1000:.0f} ms" for rank in (50, 99)),
            f"{60 * self.cpu_seconds / self.seconds:.0f}",
        ]


def replay(holes: list[Hole], completer: Completer) -> HoleScore:
    score = HoleScore()
    start, cpu = time.monotonic(), completer.cpu_seconds()
    for hole in holes:
        completer.open(hole, indentation(hole.lines[0]))
        time.sleep(FOCUS_SECONDS)
        type_hole(hole, completer, score)
        completer.close()
    score.seconds, score.cpu_seconds = time.monotonic() - start, completer.cpu_seconds() - cpu
    return score


def type_hole(hole: Hole, completer: Completer, score: HoleScore, paced: bool = True) -> None:
    for i, line in enumerate(hole.lines):
        if i:
            completer.insert("\n" + indentation(line))
        _type(line.lstrip(), completer, score, paced)


def _type(truth: str, completer: Completer, score: HoleScore, paced: bool) -> None:
    while truth:
        asked = time.monotonic()
        try:
            suggestion = completer.ask().result(KEY_SECONDS)
        except TimeoutError:
            completer.give_up()
            suggestion = ""
        latency = min(time.monotonic() - asked, KEY_SECONDS)
        score.latencies.append(latency)
        time.sleep(KEY_SECONDS - latency if paced else 0)
        added = score.press(suggestion if latency < KEY_SECONDS else "", truth)
        completer.insert(added)
        truth = truth[len(added) :]

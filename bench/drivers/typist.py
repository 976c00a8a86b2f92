"""Types holes back in real time, taking suggestions as a flawless, instant reader would."""

import re
import statistics
import time
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Protocol

from ..support.holes import Hole, indentation
from .harness import percentile

KEY_SECONDS = 0.2
FOCUS_SECONDS = 2.0
WORD = re.compile(r"\W*\w*")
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
class Score:
    characters: int = 0
    keys: int = 0
    shown: int = 0
    right: list[int] = field(default_factory=list)  # the lengths of wholly right suggestions
    latencies: list[float] = field(default_factory=list)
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

    @property
    def saved(self) -> float:
        return 1 - self.keys / self.characters

    @property
    def precision(self) -> float:
        return len(self.right) / max(1, self.shown)

    def quality(self) -> list[str]:
        return [
            f"{self.saved:.1%}",
            f"{self.precision:.1%}",
            f"{statistics.mean(self.right or [0]):.1f}",
        ]

    def figures(self) -> list[str]:
        """In the order of COLUMNS. A late request counts as 200 ms."""
        return [
            *self.quality(),
            f"{statistics.mean(seconds < KEY_SECONDS for seconds in self.latencies):.1%}",
            *(f"{percentile(self.latencies, rank) * 1000:.0f} ms" for rank in (50, 99)),
            f"{60 * self.cpu_seconds / self.seconds:.0f}",
        ]

    def __add__(self, other: "Score") -> "Score":
        return Score(*(mine + vars(other)[name] for name, mine in vars(self).items()))


def replay(holes: list[Hole], completer: Completer) -> Score:
    score = Score()
    start, cpu = time.monotonic(), completer.cpu_seconds()
    for hole in holes:
        completer.open(hole, indentation(hole.lines[0]))
        time.sleep(FOCUS_SECONDS)
        type_hole(hole, completer, score)
        completer.close()
    score.seconds, score.cpu_seconds = time.monotonic() - start, completer.cpu_seconds() - cpu
    return score


def type_hole(hole: Hole, completer: Completer, score: Score, paced: bool = True) -> None:
    for i, line in enumerate(hole.lines):
        if i:
            completer.insert("\n" + indentation(line))
        _type(line.lstrip(), completer, score, paced)


def _type(truth: str, completer: Completer, score: Score, paced: bool) -> None:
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

"""An audit: one question put to the whole repository, in one prompt or in parts."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ..index.messages import FileFacts

CHARACTERS_PER_TOKEN = 3.2  # on the low side, so that a part keeps its budget
TITLE_CHARACTERS = 30  # besides the path
STEPS_PER_PREFILL = 8  # a generated token costs about this many read ones


@dataclass(frozen=True)
class Slice:
    """One of `of` runs of a file's lines, of about equal size."""

    path: str
    index: int
    of: int

    def cut(self, text: str) -> tuple[int, str]:
        """Its first row and its text."""
        start, end = (
            text.rfind("\n", 0, len(text) * i // self.of) + 1 if i < self.of else len(text)
            for i in (self.index, self.index + 1)
        )
        return text.count("\n", 0, start), text[start:end].rstrip()


@dataclass
class Audit:
    id: str
    root: str
    question: str
    speaker: str
    limit: int  # tokens of each answer
    tokens: int  # about how many are to be read
    seconds: float | None  # likewise; None if the speaker's speed is unknown
    parts: list[list[Slice]]
    skipped: dict[str, int]  # files that the index leaves out, by reason
    state: str = "running"  # or done, cancelled, failed
    findings: list[str] = field(default_factory=list)  # for each part so far
    unread: list[str] = field(default_factory=list)  # files that were gone, or too dense to fit
    summary: str = ""
    error: str = ""

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> Self:
        parts = [[Slice(**one) for one in part] for part in stored["parts"]]
        return replace(cls(**stored), parts=parts)

    @property
    def paths(self) -> set[str]:
        return {one.path for part in self.parts for one in part}

    def report(self) -> str:
        done = len(self.findings)
        pending = {one.path for part in self.parts[done:] for one in part}
        covered = len(self.paths - pending - set(self.unread))
        lines = [f"# Audit: {' '.join(self.question.split())}", "", *filter(None, [self.summary])]
        lines += ["", "## Coverage", ""]
        lines.append(
            f"{self.speaker} read {covered:,} of the {len(self.paths):,} indexed files of "
            f"{self.root}, in {done} of {len(self.parts)} parts."
        )
        if len(self.parts) > 1:
            lines.append("Each part was read alone, so a fault that spans two may be missed.")
        if missed := sorted({*self.unread, *pending}):
            lines.append(f"Not read, or not wholly: {_listed(missed)}.")
        if self.skipped:
            counts = ", ".join(f"{n:,} {reason}" for reason, n in sorted(self.skipped.items()))
            lines.append(f"Not indexed: {counts}.")
        for number, (part, finding) in enumerate(zip(self.parts, self.findings, strict=False), 1):
            paths = _listed(list(dict.fromkeys(one.path for one in part)))
            lines += ["", f"## Part {number}", "", f"Files: {paths}", "", finding.strip()]
        return "\n".join(lines).replace("\n\n\n", "\n\n") + "\n"


def plan(files: list[FileFacts], budget: int) -> list[list[Slice]]:
    """Parts of about `budget` tokens. Path order keeps a folder's files together."""
    room = int(budget * CHARACTERS_PER_TOKEN)
    parts: list[list[Slice]] = []
    used = room
    for file in sorted(files, key=lambda file: file.path):
        size = file.size + len(file.path) + TITLE_CHARACTERS
        count = math.ceil(size / room)
        for index in range(count):
            if used + size / count > room:
                parts.append([])
                used = 0
            parts[-1].append(Slice(file.path, index, count))
            used += size / count
    return parts


def duration(tokens: int, answers: int, speed: float | None) -> float | None:
    """Seconds to read `tokens` and to write `answers` more."""
    return speed and (tokens + STEPS_PER_PREFILL * answers) / speed


def _listed(paths: list[str]) -> str:
    return ", ".join(f"`{path}`" for path in paths)

"""Runs of lines that are cut from a repository before indexing, to be typed back."""

import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from warmline.index.parsing import languages

FIRST_LINE = 25
RUN_LINES = 3
NOT_CODE = ("import ", "from ", "#", "//", "/*", "*", ">>>", "...")


@dataclass(frozen=True)
class Hole:
    path: Path
    line: int
    before: str
    lines: tuple[str, ...]
    after: str

    def text(self, typed: str) -> str:
        """The buffer once `typed` stands in the hole."""
        return f"{self.before}{typed}\n{self.after}"


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def is_code(line: str) -> bool:
    text = line.strip()
    return 20 <= len(text) <= 100 and ("(" in text or "=" in text) and not text.startswith(NOT_CODE)


def cut(
    source: Path, copy: Path, count: int, seed: int, wanted: Callable[[str], bool] = is_code
) -> list[Hole]:
    """Copy `source` and cut up to `count` runs from the copy, at most one from each file."""
    shutil.copytree(source, copy)
    rng = random.Random(seed)
    paths = sorted(
        path for path in copy.rglob("*") if path.is_file() and languages.is_program(path.name)
    )
    rng.shuffle(paths)
    holes: list[Hole] = []
    for path in paths:
        lines = path.read_text(encoding="utf-8", errors="replace").split("\n")
        starts = [
            start
            for start in range(FIRST_LINE, len(lines) - RUN_LINES)
            if all(map(wanted, lines[start : start + RUN_LINES]))
        ]
        if not starts:
            continue
        start = rng.choice(starts)
        end = start + RUN_LINES
        run = tuple(line.rstrip() for line in lines[start:end])
        hole = Hole(path, start, "\n".join(lines[:start]) + "\n", run, "\n".join(lines[end:]))
        path.write_text(hole.before + hole.after, encoding="utf-8")
        holes.append(hole)
        if len(holes) == count:
            break
    return holes

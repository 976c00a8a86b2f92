"""The places that a pasted report points at: by a traceback, a path, a module or a message."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from ..parsing.chunks import Chunk
from ..storage.catalog import Catalog
from .question import MESSAGE

MAX_FRAMES, MAX_MESSAGES, MAX_MODULES = 60, 4, 20
MAX_NAMESAKES, MAX_HOLDERS = 3, 6  # A clue that fits more files, or more chunks, is none.
FRAME_DECAY = 0.7  # for each frame outwards
MODULE = 0.3  # A report imports the public modules, and the fault often lies behind them.
RAISED = 2.0  # A message's own text is surer than a frame.
LIBRARY = re.compile(r"/lib/python[\d.]*/(?!(?:site|dist)-packages/)|/node_modules/|/rustc/")

_FILE = re.compile(
    r"(?<![\w./-])(?P<path>[\w./-]{1,300}\.[A-Za-z]\w{0,6})\b"
    r"(?:(?:\", line |:|#L|\()(?P<line>\d{1,7})(?:, in (?P<after>\w+))?)?"
)
_CALLER = re.compile(r"\bat ((?:[\w$]+[./ ])*)([\w$]+) ?\(\S*$")  # Java's and JavaScript's
_MODULE = re.compile(r"(?<![\w./])[a-z_]\w*(?:(?:\.|::)\w+)+")
_VALUE = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|<[^>]*>|\S*[\d/_]\S*|[:()\[\]]""")


@dataclass(frozen=True)
class Clue:
    weight: float  # 1 for the innermost frame
    row: int | None = None
    function: str = ""

    def fits(self, chunk: Chunk) -> bool:
        """A report is often of another version, so a function's name counts before its line."""
        if self.function:
            return self.function in chunk.defines or chunk.symbol.endswith(f".{self.function}")
        return self.row is not None and chunk.start <= self.row <= chunk.end


def clues(catalog: Catalog, text: str) -> dict[str, list[Clue]]:
    text, found = text.replace("\\", "/"), defaultdict(list)
    for path, clue in (*_frames(catalog, text), *_modules(catalog, text), *_raised(catalog, text)):
        found[path].append(clue)
    return dict(found)


def _frames(catalog: Catalog, text: str) -> Iterator[tuple[str, Clue]]:
    matches = [match for match in _FILE.finditer(text) if not LIBRARY.search(match["path"])]
    is_outermost_first = any(match["after"] for match in matches)  # as in Python
    depth = 0
    for match in (matches[::-1] if is_outermost_first else matches)[:MAX_FRAMES]:
        caller = _CALLER.search(text, max(0, match.start() - 200), match.start())
        package = caller[1].split(".")[:-2] if caller and "/" not in match["path"] else []
        if not (paths := _files(catalog, "/".join([*package, match["path"]]))):
            continue
        function = match["after"] or (caller[2] if caller else "")
        row = int(match["line"]) - 1 if match["line"] else None
        weight = (1 if row is None else FRAME_DECAY**depth) / len(paths)
        yield from ((path, Clue(weight, row, function)) for path in paths)
        depth += row is not None


def _files(catalog: Catalog, written: str) -> list[str]:
    """The files whose paths end most like `written`, which may be from another machine."""
    parts = written.split("/")[::-1]
    shared = {
        path: len(posixpath.commonprefix([path.split("/")[::-1], parts]))
        for path in catalog.named.get(parts[0], ())
    }
    most = max(shared.values(), default=0)
    best = [path for path, count in shared.items() if count == most]
    is_foreign = most == 1 and "-packages" in written  # a dependency's file of the same name
    return sorted(best) if len(best) <= MAX_NAMESAKES and not is_foreign else []


def _modules(catalog: Catalog, text: str) -> Iterator[tuple[str, Clue]]:
    for name in islice(dict.fromkeys(_MODULE.findall(text)), MAX_MODULES):
        parts = re.split(r"\.|::", name)[:8]
        for end in range(len(parts), 1, -1):
            stem = "/".join(parts[:end])
            paths = [
                path
                for suffix in (".py", ".java", ".kt", ".rs")
                for path in catalog.named.get(parts[end - 1] + suffix, ())
                if f"/{path}".endswith(f"/{stem}{suffix}")
            ]
            yield from ((path, Clue(MODULE, None, "".join(parts[end : end + 1]))) for path in paths)
            if paths:
                break


def _raised(catalog: Catalog, text: str) -> Iterator[tuple[str, Clue]]:
    """The code has a message without its values, and perhaps broken over lines."""
    for message in islice(dict.fromkeys(MESSAGE.findall(text)), MAX_MESSAGES):
        words = max((part.split() for part in _VALUE.split(message[:300])), key=len)
        for run in dict.fromkeys(map(" ".join, (words[:6], words[-4:]))) if len(words) > 2 else ():
            holders = (p for p in catalog.holders(run, None) if catalog.role(p[0]) == "source")
            if 0 < len(places := [*islice(holders, MAX_HOLDERS + 1)]) <= MAX_HOLDERS:
                for path, at in places:
                    yield path, Clue(RAISED / len(places), catalog.files[path].chunks[at].start)
                break

"""The uses of whatever a diff removes, renames or gives another signature."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ..messages import Change, Related
from ..parsing.chunks import Chunk, outline
from ..parsing.languages import is_code
from ..parsing.quarantine import QUARANTINE
from ..parsing.terms import WORD, is_compound
from ..sources.files import Skipped
from ..sources.secrets import Screened
from ..storage.catalog import Catalog
from . import exact

MAX_NAMES, MAX_USES = 40, 100
SIGNATURE_LINES = 40
ABOVE, BELOW = 3, 3  # An excerpt has so many lines around a use and its arguments.
CONSTRUCTORS = ("__init__", "__new__", "constructor", "initialize", "init", "__construct")
_BOUND = re.compile(r"\b(\w++)\s*+(?:[:;]|=(?!=))")
_COMMENT = re.compile(r"\s*(?:#|//|/\*|\*\s)")


@dataclass(frozen=True)
class _Name:
    """A name of `path` that its users can no longer use as they did."""

    path: str
    word: str
    is_gone: bool
    lost: frozenset[str] = frozenset()  # words that have left its signature, such as a parameter


def affected(catalog: Catalog, changes: list[Change], whole: list[Change]) -> list[Related]:
    """What `changes` may break, the likeliest first. They are a part of the diff `whole`."""
    names = [name for change in changes for name in _altered(change)][:MAX_NAMES]
    edited = {change.path: set(change.rows) for change in whole}
    ranked: dict[tuple[str, int], tuple[tuple[int, ...], Related]] = {}
    for name in names:
        for turn, (path, use) in enumerate(_uses(catalog, name)):
            is_updated = not edited.get(path, set()).isdisjoint(range(use.start, use.end + 1))
            is_broken = name.is_gone or not name.lost.isdisjoint(WORD.findall(use.text))
            is_aside = catalog.role(path) != "source"
            rank = is_updated, not is_broken, is_aside, turn
            ranked.setdefault((path, use.start), (rank, Related("caller", path, use)))
    return [one for _, one in sorted(ranked.values(), key=lambda entry: entry[0])][:MAX_USES]


def _altered(change: Change) -> Iterator[_Name]:
    if not is_code(change.path):
        return
    try:
        old, new = (_signatures(change.path, text) for text in (change.before, change.text))
    except Skipped:
        return
    for symbol, signatures in old.items():
        *outer, word = symbol.split(".")
        if symbol not in new:
            yield _Name(change.path, word, True)
        elif not signatures <= new[symbol]:
            lost = frozenset().union(*signatures).difference(*new[symbol])
            called = outer[-1] if outer and word in CONSTRUCTORS else word
            yield _Name(change.path, called, False, frozenset(filter(str.isidentifier, lost)))
    # Constants and fields are in no outline.
    unbound = set(_BOUND.findall(change.before)) - set(_BOUND.findall(change.text))
    for word in sorted(unbound):
        if is_compound(word) or (word.isupper() and len(word) > 2):
            is_gone = not exact.pattern(word, is_word=True).search(change.text)
            yield _Name(change.path, word, is_gone)


def _signatures(path: str, text: Screened) -> dict[str, set[tuple[str, ...]]]:
    """The tokens of each definition's head. A name has several if it is overloaded."""
    lines, found = text.split("\n"), dict[str, set[tuple[str, ...]]]()
    with QUARANTINE.guard(path, text):
        headers = outline(path, text)
    for header in headers:
        # A constructor that is named for its class, as in Java, is in no outline.
        name = re.escape(header.name.rpartition(".")[2])
        own = re.compile(rf"\s*(?:public |protected |private )?{name}\(.*[^;)]$")
        constructors = (row for row in range(header.row + 1, header.end) if own.match(lines[row]))
        for row in (header.row, *constructors):
            head = " ".join(lines[row : _closing_row(lines, row) + 1])
            found.setdefault(header.name, set()).add(tuple(re.findall(r"\w+|[^\w\s,]", head)))
    return found


def _closing_row(lines: list[Screened], row: int) -> int:
    """Where the parentheses close that open on `row`."""
    depth = 0
    for at, line in enumerate(lines[row : row + SIGNATURE_LINES], row):
        if (depth := depth + line.count("(") - line.count(")")) <= 0:
            return at
    return row


def _uses(catalog: Catalog, name: _Name) -> Iterator[tuple[str, Chunk]]:
    """Files that see the definition come first. The others may mean a namesake."""
    sought, graph = exact.pattern(name.word, is_word=True), catalog.graph
    holders = {
        path: chunks
        for path, file in catalog.files.items()
        if is_code(path) and (chunks := [c for c in file.chunks if name.word in c.text])
    }
    near = {p for p in holders if any(name.path in seen for seen in ({p}, *graph.reach(p)))}
    has_namesake = any(path != name.path for path, _ in graph.definitions.get(name.word, ()))
    is_distinct = not has_namesake and (is_compound(name.word) or name.path not in catalog.files)
    found = []
    for path in holders if is_distinct else near:
        rows = ((chunk, row) for chunk in holders[path] for row in exact.rows_with(chunk, sought))
        for turn, (chunk, row) in enumerate(rows):
            line = exact.line_of(chunk, row)
            if row != exact.defining_row(chunk, name.word) and not _COMMENT.match(line):
                is_call = bool(re.search(rf"\b{name.word}\s*[(<{{]", line))
                found.append(((not is_call, path not in near, turn, path), path, chunk, row))
    for _, path, chunk, row in sorted(found, key=lambda entry: entry[0])[:MAX_USES]:
        yield path, _excerpt(chunk, row)


def _excerpt(chunk: Chunk, row: int) -> Chunk:
    lines, row = chunk.text.split("\n"), row - chunk.start
    first, last = max(0, row - ABOVE), min(len(lines) - 1, _closing_row(lines, row) + BELOW)
    is_below = chunk.signature and chunk.signature not in "\n".join(lines[first : last + 1])
    header = f"{chunk.header}\n{chunk.signature}".strip("\n") if is_below else chunk.header
    start, text = chunk.start + first, "\n".join(lines[first : last + 1])
    return replace(chunk, start=start, end=chunk.start + last, text=text, header=header)

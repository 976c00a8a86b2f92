"""Splits a file into chunks of whole lines that follow its syntax tree.

Whether a chunk ends after a piece depends on that piece alone: always after a definition, and
otherwise by a hash of its text. So inserting a function makes at most two chunks new, where
filling chunks up to a size would shift every boundary after it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

import xxhash
from tree_sitter import Node

from ..sources.notebooks import CELL_GAP, is_notebook
from ..sources.secrets import Screened
from .headers import Header, headers
from .languages import is_code, language_of
from .syntax import analyse

# These sizes are in characters.
TYPICAL = 900
LARGEST = 2400
SMALL_CLASS = 500
TINY = 160  # In a declarative language, a smaller definition may share its chunk.
SIGNATURE = 160
MAX_DEPTH = 10
_LEAD = re.compile(r"\s*(?:[#@%;*]|//|/\*|--)")


@dataclass(frozen=True, slots=True)
class Chunk:
    start: int
    end: int  # inclusive
    text: Screened
    symbol: str  # such as `Table.add_row`; empty outside any definition
    header: Screened  # the signatures of the definitions that it lies inside
    signature: Screened  # the first line of the definition that starts in it
    names: tuple[str, ...] = ()  # all that it defines, each spelled like `symbol`
    imports: tuple[str, ...] = ()  # as paths without a suffix
    rows: tuple[int, ...] = ()  # of `names`, counted from `start`

    @property
    def titled(self) -> Screened:
        return f"{self.header}\n{self.text}" if self.header else self.text

    @property
    def defines(self) -> set[str]:
        """The bare names."""
        return {name.rpartition(".")[2] for name in self.names}


@dataclass(frozen=True)
class _Scope:
    symbol: str = ""
    header: Screened = ""
    depth: int = 0


@dataclass(frozen=True)
class _Piece:
    end: int  # exclusive; it starts where the piece before it ended
    scope: _Scope
    # It says whether a chunk ends here. With None, the piece's hash decides.
    closes: bool | None = None
    signature: Screened = ""


def chunk(path: str, text: Screened) -> list[Chunk]:
    file = _File(path, text)
    chunks: list[Chunk] = []
    group: list[_Piece] = []
    first = start = 0
    for piece in file.pieces():
        if group and (file.size(first, piece.end) > LARGEST + TYPICAL or file.begins_cell(start)):
            chunks += file.join(first, group)
            first, group = start, []
        group.append(piece)
        if file.closes(start, piece):
            chunks += file.join(first, group)
            first, group = piece.end, []
        start = piece.end
    return chunks + file.join(first, group)


def outline(path: str, text: Screened) -> list[Header]:
    """All that a file defines, or its headings or its keys."""
    return _File(path, text).outline


class _File:
    def __init__(self, path: str, text: Screened) -> None:
        language = language_of(path)
        self._lines, self._is_notebook = text.split("\n"), is_notebook(path)
        self._syntax = syntax = (
            analyse(language, text.encode()) if language and language.queries else None
        )
        self._prose = bool(language and language.prose)
        self._least = TINY if language and language.declarative else 0
        found = syntax.outline() if syntax else language and headers(language.name, self._lines)
        self.outline = sorted(found or [], key=lambda one: one.row)
        self._names = [(one.row, one.name) for one in self.outline] if is_code(path) else []
        self._imports = sorted(syntax.imports) if syntax else []
        self._offsets = [0, *accumulate(len(line) + 1 for line in self._lines)]

    def size(self, start: int, end: int) -> int:
        return self._offsets[end] - self._offsets[start]

    def pieces(self) -> Iterator[_Piece]:
        if self._syntax is None:
            return self._by_headers()
        return self._children(self._syntax.root, 0, len(self._lines), _Scope())

    def begins_cell(self, row: int) -> bool:
        return self._is_notebook and not any(self._lines[row : row + CELL_GAP])

    def closes(self, start: int, piece: _Piece) -> bool:
        if piece.closes is not None:
            return piece.closes
        text = "\n".join(self._lines[start : piece.end]).strip().encode()
        return xxhash.xxh32_intdigest(text) % TYPICAL < len(text)

    def join(self, start: int, group: list[_Piece]) -> list[Chunk]:
        filled = [i for i in range(start, group[-1].end if group else 0) if self._lines[i].strip()]
        if not any(char.isalnum() for i in filled for char in self._lines[i]):
            return []  # blank lines, or the closing brace of a class
        named = next((piece for piece in group if piece.signature), group[-1])
        text = "\n".join(self._lines[filled[0] : filled[-1] + 1])
        scope = named.scope
        rows = filled[0], filled[-1]
        names = _between(self._names, *rows)
        found = tuple(names), tuple(_between(self._imports, *rows)), tuple(names.values())
        return [Chunk(*rows, text, scope.symbol, scope.header, named.signature, *found)]

    def _by_headers(self) -> Iterator[_Piece]:
        """Each definition runs from the lines that touch it above to the next one."""
        start, scope, signature = 0, _Scope(), ""
        for header in [*self.outline, None]:
            end = header.row if header else len(self._lines)
            while header and end > start + 1 and _LEAD.match(self._lines[end - 1]):
                end -= 1
            if scope.symbol and self.size(start, end) <= LARGEST:
                yield _Piece(end, scope, True, signature)
            elif pieces := [*self._paragraphs(start, end, replace(scope, header=signature))]:
                pieces[0] = replace(pieces[0], scope=scope, signature=signature)
                yield from (*pieces[:-1], replace(pieces[-1], closes=True))
            if header:
                start, scope = end, _Scope(header.name)
                signature = self._lines[header.row][:SIGNATURE]

    def _paragraphs(self, start: int, end: int, scope: _Scope) -> Iterator[_Piece]:
        for stop in range(start + 1, end + 1):
            if stop == end or not self._lines[stop].strip():
                if self.size(start, stop) > LARGEST:
                    yield from (_Piece(line + 1, scope) for line in range(start, stop))
                else:
                    yield _Piece(stop, scope)
                start = stop

    def _children(self, node: Node, start: int, end: int, scope: _Scope) -> Iterator[_Piece]:
        """Pieces that cover the lines from `start` to `end`, one or more for each child."""
        assert self._syntax
        children, imports = node.named_children, self._syntax.marks["import"]
        for child, following in zip(children, [*children[1:], None], strict=False):
            row, column = child.end_point
            stop = min(row + (column > 0), end)
            if stop <= start:
                continue
            if child.id in imports and self.size(start, stop) <= LARGEST:
                yield _Piece(stop, scope, not (following and following.id in imports))
            else:
                yield from self._node(child, start, stop, scope)
            start = stop
        yield from self._paragraphs(start, end, scope)

    def _node(self, node: Node, start: int, end: int, scope: _Scope) -> Iterator[_Piece]:
        assert self._syntax
        size = self.size(max(start, node.start_point[0]), end)
        deeper = replace(scope, depth=scope.depth + 1)
        if inner := self._syntax.inner.get(node.id):
            *pieces, last = self._children(inner, start, end, deeper)
            yield from (*pieces, replace(last, closes=True))
            return
        if node.id in self._syntax.marks["transparent"] and node.named_child_count:
            yield from self._children(node, start, end, scope)
            return
        if definition := self._syntax.definition(node):
            signature, body = self._lines[definition.row][:SIGNATURE], definition.body
            outer = "" if self._prose else scope.symbol
            own = replace(scope, symbol=f"{outer}.{definition.name}".strip("."))
            if size <= (LARGEST if definition.kind == "function" or not body else SMALL_CLASS):
                yield _Piece(end, own, True if size > self._least else None, signature)
                return
            if body and scope.depth < MAX_DEPTH:
                header = f"{scope.header}\n{signature}".strip("\n")
                inside = _Scope(own.symbol, header, deeper.depth)
                opening = min(end, max(start, definition.row + 1))
                pieces = [_Piece(opening, own, False, signature)]
                pieces += self._children(body, opening, end, inside)
                # The opening lines are a chunk of their own, and the last member closes its chunk.
                member = next((i for i, p in enumerate(pieces) if i and p.signature), 0)
                while member > 1 and pieces[member - 1].closes is False:
                    member -= 1
                for i in (member - 1, -1):
                    pieces[i] = replace(pieces[i], closes=True)
                yield from pieces
                return
        if size <= LARGEST:
            leads = node.type.endswith(("comment", "decorator"))
            is_lead = leads or node.id in self._syntax.marks["lead"]
            yield _Piece(end, scope, False if is_lead else None)
        elif node.named_child_count and scope.depth < MAX_DEPTH:
            yield from self._children(node, start, end, deeper)
        else:
            yield from self._paragraphs(start, end, scope)


def _between(found: list[tuple[int, str]], first: int, last: int) -> dict[str, int]:
    """The values whose rows are from `first` to `last`, each with its distance from `first`."""
    within: dict[str, int] = {}
    for row, value in found[bisect_left(found, (first,)) : bisect_left(found, (last + 1,))]:
        within.setdefault(value, row - first)
    return within

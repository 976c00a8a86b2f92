"""Splits a file into chunks of whole lines that follow its syntax tree.

Whether a chunk ends after a piece depends on that piece alone: always after a definition, and
otherwise by a hash of its text. So inserting a function makes at most two chunks new, where
filling chunks up to a size would shift every boundary after it.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

import xxhash
from tree_sitter import Node

from ..sources.secrets import Screened
from .syntax import analyse, language_of

# These sizes are in characters.
TYPICAL = 900
LARGEST = 2400
SMALL_CLASS = 500
SIGNATURE = 160
MAX_DEPTH = 10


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
        if group and file.size(first, piece.end) > LARGEST + TYPICAL:
            chunks += file.join(first, group)
            first, group = start, []
        group.append(piece)
        if file.closes(start, piece):
            chunks += file.join(first, group)
            first, group = piece.end, []
        start = piece.end
    return chunks + file.join(first, group)


class _File:
    def __init__(self, path: str, text: Screened) -> None:
        language = language_of(path)
        self._syntax = syntax = language and analyse(language, text.encode())
        self._prose = bool(language and language.prose)
        self._names = sorted(syntax.names()) if syntax and not self._prose else []
        self._imports = sorted(syntax.imports) if syntax else []
        self._lines = text.split("\n")
        self._offsets = [0, *accumulate(len(line) + 1 for line in self._lines)]

    def size(self, start: int, end: int) -> int:
        return self._offsets[end] - self._offsets[start]

    def pieces(self) -> Iterator[_Piece]:
        if self._syntax is None:
            return self._paragraphs(0, len(self._lines), _Scope())
        return self._children(self._syntax.root, 0, len(self._lines), _Scope())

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
        found = _between(self._names, *rows), _between(self._imports, *rows)
        return [Chunk(*rows, text, scope.symbol, scope.header, named.signature, *found)]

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
        if definition := self._syntax.definition(node):
            signature, body = self._lines[definition.row][:SIGNATURE], definition.body
            outer = "" if self._prose else scope.symbol
            own = replace(scope, symbol=f"{outer}.{definition.name}".strip("."))
            if size <= (LARGEST if definition.kind == "function" or not body else SMALL_CLASS):
                yield _Piece(end, own, True, signature)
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


def _between(found: list[tuple[int, str]], first: int, last: int) -> tuple[str, ...]:
    """The values whose rows are from `first` to `last`."""
    within = found[bisect_left(found, (first,)) : bisect_left(found, (last + 1,))]
    return tuple(dict.fromkeys(value for _, value in within))

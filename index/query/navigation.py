"""Where a name is defined and used, and what a file defines."""

import re

from ..messages import Location, Query
from ..parsing.chunks import Chunk, outline
from ..parsing.quarantine import QUARANTINE
from ..repository import Repository
from ..sources.secrets import Screened
from . import exact
from .candidates import open_chunks

ROLES = ("source", "example", "test", "generated", "text")  # in the order in which they are listed

Files = dict[str, list[Chunk]]


def definitions(repository: Repository, query: Query, origin: str) -> list[Location]:
    """With an `origin`, a file that uses the name, only those that it sees, if there are any."""
    catalog, name = repository.catalog, _qualified(query.text)
    places = catalog.graph.definitions.get(name.rpartition(".")[2], ())
    files = {path: catalog.files[path].chunks for path, _ in places} | open_chunks(
        repository, query
    )
    found = _defined(repository, files, name)
    if not found and "." in name:  # It may be qualified by its module.
        module, name = name.split(".")[-2:]
        inside = {path: own for path, own in files.items() if module in re.split("[/.]", path)}
        found = _defined(repository, inside, name)
    for visible in ({origin}, *catalog.graph.reach(origin)) if origin else ():
        if seen := [one for one in found if one.path in visible]:
            return seen
    return found


def references(repository: Repository, query: Query, origin: str) -> list[Location]:
    """With an `origin`, the uses of a namesake are left out where imports tell them apart."""
    graph, name = repository.catalog.graph, _qualified(query.text).rpartition(".")[2]
    files = {path: file.chunks for path, file in repository.catalog.files.items()}
    sought, found = exact.pattern(name, is_word=True), []
    for path, chunks in (files | open_chunks(repository, query)).items():
        for chunk in chunks:
            rows = exact.rows_with(chunk, sought) if name in chunk.text else []
            own = exact.defining_row(chunk, name) if rows else None
            found += [_location(repository, path, chunk, row) for row in rows if row != own]
    meant = {one.path for one in definitions(repository, query, origin)}
    others = {path for path, _ in graph.definitions.get(name, ())} - meant

    def means_another(path: str) -> bool:
        nearest = (seen for seen in ({path}, *graph.reach(path)) if seen & (meant | others))
        return next(nearest, meant).isdisjoint(meant)

    foreign = set(filter(means_another, {one.path for one in found})) if meant and others else ()
    return _ordered(repository, [one for one in found if one.path not in foreign])


def symbols(repository: Repository, path: str, text: Screened) -> list[Location]:
    lines = text.split("\n")
    with QUARANTINE.guard(path, text):
        found = outline(path, text)
    return [Location(repository.root, path, *one, lines[one.row]) for one in found]


def _qualified(name: str) -> str:
    return re.sub(r"::|->|(?<=\w)#", ".", name.strip().strip("`").removesuffix("()"))


def _defined(repository: Repository, files: Files, name: str) -> list[Location]:
    found = []
    for path, chunks in files.items():
        for at, chunk in enumerate(chunks):
            for own, row in zip(chunk.names, chunk.rows, strict=False):
                if f".{own}".endswith(f".{name}"):
                    end, text = _end(chunks[at:], own), exact.line_of(chunk, chunk.start + row)
                    found.append(Location(repository.root, path, chunk.start + row, end, own, text))
    return _ordered(repository, found)


def _end(chunks: list[Chunk], symbol: str) -> int:
    """A long definition goes on through the chunks that lie inside it."""
    end = chunks[0].end
    for chunk in chunks[1:]:
        if not chunk.header or not f"{chunk.symbol}.".startswith(f"{symbol}."):
            break
        end = chunk.end
    return end


def _location(repository: Repository, path: str, chunk: Chunk, row: int) -> Location:
    return Location(repository.root, path, row, row, chunk.symbol, exact.line_of(chunk, row))


def _ordered(repository: Repository, found: list[Location]) -> list[Location]:
    role = {path: repository.catalog.role(path) for path in {one.path for one in found}}
    return sorted(found, key=lambda one: (ROLES.index(role[one.path]), one.path, one.row))

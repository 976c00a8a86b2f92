"""The symbol graph: where names are defined, and which files import which.

Imports are resolved by their spelling alone, against the paths in the workspace. That needs no
build system, and is the same for every language.
"""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from ..parsing.chunks import Chunk
from ..parsing.roles import stem_under_test
from ..parsing.syntax import language_of

FOLDER_MODULES = ("__init__", "index", "mod", "init")  # files that stand for their folder

Place = tuple[str, int]  # a path, and a chunk's place among that file's
Key = tuple[str, ...]  # a family of languages, then the parts of a module's path
K = TypeVar("K")
V = TypeVar("V")


class Graph:
    def __init__(self) -> None:
        self.definitions: dict[str, set[Place]] = defaultdict(set)  # by bare name
        self._modules: dict[Key, set[str]] = defaultdict(set)
        self._endings: dict[Key, set[str]] = defaultdict(set)  # by every ending of each key
        self._specs: dict[str, set[str]] = {}
        self._mentions: dict[str, set[str]] = defaultdict(set)  # importers, by a part of the spec
        self._tests: dict[str, set[str]] = defaultdict(set)  # by the stem that they are named for
        self._imports: dict[str, set[str]] = {}
        self._importers: dict[str, set[str]] = defaultdict(set)
        self._unresolved: set[str] = set()

    def add(self, path: str, chunks: list[Chunk]) -> None:
        for index, key, value in self._entries(path, chunks):
            index[key].add(value)
        self._specs[path] = {spec for chunk in chunks for spec in chunk.imports}
        self._unresolved.add(path)

    def remove(self, path: str, chunks: list[Chunk]) -> None:
        for index, key, value in self._entries(path, chunks):
            discard(index, key, value)
        del self._specs[path]
        self._unresolved.add(path)

    def appeared_or_went(self, path: str) -> None:
        """Resolves again the imports of other files, which may now lead elsewhere."""
        self._unresolved |= self._mentions.get(_key(path)[-1], set())

    def imports(self, path: str) -> set[str]:
        self._settle()
        return self._imports.get(path, set())

    def importers(self, path: str) -> set[str]:
        self._settle()
        return self._importers.get(path, set())

    def tests(self, path: str) -> set[str]:
        """The test files that import `path` or are named for it."""
        importing = {other for other in self.importers(path) if stem_under_test(other) is not None}
        named = self._tests.get(posixpath.splitext(posixpath.basename(path))[0].lower(), set())
        return (importing | named) - {path}

    def resolve(self, path: str, specs: Iterable[str]) -> set[str]:
        """The files that `specs` name when they stand in `path`."""
        own = _key(path)
        return {found for spec in specs for found in self._resolve(path, own, spec)} - {path}

    def _entries(self, path: str, chunks: list[Chunk]) -> Iterable[tuple[dict, object, object]]:
        key = _key(path)
        yield self._modules, key, path
        for start in range(1, len(key)):
            yield self._endings, (key[0], *key[start:]), path
        if stem := stem_under_test(path):
            yield self._tests, stem, path
        for ordinal, chunk in enumerate(chunks):
            for name in chunk.defines:
                yield self.definitions, name, (path, ordinal)
            for spec in chunk.imports:
                for part in _absolute(path, spec) or spec.split("/"):
                    yield self._mentions, part, path

    def _settle(self) -> None:
        while self._unresolved:
            path = self._unresolved.pop()
            for old in self._imports.pop(path, ()):
                discard(self._importers, old, path)
            if specs := self._specs.get(path):
                self._imports[path] = self.resolve(path, specs)
                for new in self._imports[path]:
                    self._importers[new].add(path)

    def _resolve(self, path: str, own: Key, spec: str) -> set[str]:
        family, absolute = own[0], _absolute(path, spec)
        parts = absolute or spec.split("/")
        if parts[-1] in FOLDER_MODULES:
            parts = parts[:-1]
        # The last part may be a name inside the module.
        for module in filter(None, (parts, parts[:-1])):
            if found := self._modules.get((family, *module)):
                return found
            if absolute:
                continue
            # The first parts may name the project itself, and the workspace may nest its sources.
            for start in range(len(module)):
                key = (family, *module[start:])
                if len(key) == 2 and start:
                    found = self._modules.get(key, set()) if len(module) > 2 else set()
                else:
                    found = self._endings.get(key, set())
                if len(module) == 1:
                    found = {other for other in found if self._is_visible(other, own)}
                if found:
                    return _nearest(path, found)
        return set()

    def _is_visible(self, other: str, own: Key) -> bool:
        """Whether a lone name can mean `other`: `json` is not some package's `json` module."""
        parent = _key(other)[:-1]
        return parent not in self._modules or parent in (own, own[:-1])


def discard(index: dict[K, set[V]], key: K, value: V) -> bool:
    """Returns whether `key` has no value left."""
    values = index.get(key, set())
    values.discard(value)
    if not values:
        index.pop(key, None)
    return not values


def _key(path: str) -> Key:
    language = language_of(path)
    parts = posixpath.splitext(path)[0].split("/")
    if language and (language.imports_folders or parts[-1] in FOLDER_MODULES):
        parts.pop()
    return (language.queries.partition(" ")[0] if language else "", *parts)


def _absolute(path: str, spec: str) -> list[str]:
    """The parts of a relative import, from the workspace's root. Nothing for any other."""
    if not spec.startswith("."):
        return []
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), spec)).split("/")


def _nearest(path: str, others: set[str]) -> set[str]:
    shared = {other: posixpath.commonprefix([path, other]).count("/") for other in others}
    most = max(shared.values())
    return {other for other in others if shared[other] == most}

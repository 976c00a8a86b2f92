"""Scores a search's candidates: words, vectors, the symbol graph, then open and recent files.

This is the whole ranking for code and for exact queries, and the first stage for questions. Parts
are fused by score, not by rank, so chunks that match equally stay equal until the boosts part them.
"""

import math
import posixpath
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache

from ..messages import Hit, Query
from ..parsing import roles
from ..parsing.chunks import Chunk
from ..parsing.terms import WORD, terms
from ..repository import Repository
from ..storage.graph import FOLDER_MODULES
from .candidates import Candidate, buffer_chunks
from .question import Question

# A chunk's score is the sum of these weights, each scaled by how well it matches in that way.
LEXICAL_WEIGHT, DENSE_WEIGHT = 0.45, 0.55
DENSE_FLOOR = 0.4  # this share of the best similarity counts as none
UNRELATED = 0.1  # a similarity that any two texts can have
DEFINITION_WEIGHT = 0.5
SYMBOL_WEIGHT = 2.0  # in place of that, if the name is all that is asked
# A chunk gains this for holding what is sought, and again for defining it. No boost is as large.
EXACT_STEP = 10.0
PATH_WEIGHT = 0.35  # the query's words are in the file's name
FILE_WEIGHT = 0.6  # other chunks of the file match too
FILE_DECAY = 0.6

# Each boost adds a share of that score, according to where the chunk is.
IMPORTED_BOOST = 0.04  # A file gets all of it once it has IMPORTED_BY importers.
IMPORTED_BY = 16
DEPENDENCY_BOOST = 0.4  # the focused code uses it; a quarter if only its file is imported
ROLE_PENALTY = {"source": 0.0, "text": 0.25, "example": 0.4, "test": 0.45, "generated": 0.5}
ASKED_BOOST = 0.3
TITLE_CHARACTERS = 200  # Only these ask for a role: the rest of a long report mentions them all.
OPEN_BOOST, FOCUS_BOOST, RECENT_BOOST = 0.22, 0.13, 0.2
FOCUS_HALF_LIFE_SECONDS = 600
FOCUS_RANK_DECAY = 0.6
REPEAT_DECAY = 0.55  # A score is multiplied by this for each better hit from the same file.


def rank(query: Query, question: Question, candidates: list[Candidate]) -> list[Hit]:
    """The hits among `candidates`, best first, each with every stage's part."""
    files: dict[tuple[Repository, str], list[tuple[Candidate, dict[str, float]]]]
    files = defaultdict(list)
    for candidate, why in zip(candidates, matches(query, question, candidates), strict=True):
        if why["lexical"] + why["dense"] + why["definition"] > 0 or candidate.holds:
            files[candidate.repository, candidate.path].append((candidate, why))
    places = {repository: Place(repository, query) for repository in {r for r, _ in files}}
    hits: list[Hit] = []
    for (repository, path), found in files.items():
        place, own = places[repository], []
        shares = place.shares(path)
        for candidate, why in found:
            match = sum(why.values())
            why |= {stage: match * share for stage, share in shares.items()}
            why["graph"] += match * place.dependency(candidate)
            chunk = _labelled(candidate, question)
            own.append(Hit(repository.root, path, chunk, sum(why.values()), why))
        own.sort(key=lambda hit: (-hit.score, hit.chunk.start))
        own = own if query.code else [_repeated(hit, i) for i, hit in enumerate(own)]
        tiers = {c.chunk.start: _tier(c) for c, _ in found} if question.literal else {}
        hits += [adjusted(h, "exact", tiers[h.chunk.start]) for h in own] if tiers else own
    return sorted(hits, key=lambda hit: (-hit.score, hit.path, hit.chunk.start))


def matches(
    query: Query, question: Question, candidates: list[Candidate]
) -> list[dict[str, float]]:
    """The ways in which each candidate matches, wherever the user is."""
    top = max((c.similarity or 0 for c in candidates), default=0)
    wanted = set() if query.code else question.terms
    whys = [_match(candidate, question, top) for candidate in candidates]
    files: dict[tuple[Repository, str], list[dict[str, float]]] = defaultdict(list)
    for candidate, why in zip(candidates, whys, strict=True):
        files[candidate.repository, candidate.path].append(why)
    support = {file: _support(own) if wanted else 0 for file, own in files.items()}
    most = max(support.values(), default=0) or 1
    for file, own in files.items():
        named = PATH_WEIGHT * _path_match(file[1], wanted)
        for why in own:
            why["path"], why["file"] = named, FILE_WEIGHT * support[file] / most
    return whys


@lru_cache(2)
def asked_roles(text: str) -> frozenset[str]:
    title = text.strip().partition("\n")[0][:TITLE_CHARACTERS]
    return frozenset(role for role, words in roles.ASKED_BY.items() if words.search(title))


def adjusted(hit: Hit, stage: str, change: float) -> Hit:
    return replace(hit, score=hit.score + change, why=hit.why | {stage: change})


def _tier(c: Candidate) -> float:
    return EXACT_STEP * (c.holds + (c.definition > 0) + (c.definition > 0.5))


def _labelled(c: Candidate, question: Question) -> Chunk:
    """A chunk may define several names; it is shown under the one that was asked for."""
    asked = (name for name in c.chunk.names if f".{name}".endswith(f".{question.symbol}"))
    return replace(c.chunk, symbol=name) if (name := next(asked, None)) else c.chunk


def _match(c: Candidate, question: Question, top: float) -> dict[str, float]:
    lexical, dense = (LEXICAL_WEIGHT + DENSE_WEIGHT) * c.lexical, 0.0  # until it has a vector
    if c.similarity is not None:
        floor = max(UNRELATED, DENSE_FLOOR * top)
        lexical = LEXICAL_WEIGHT * c.lexical
        dense = DENSE_WEIGHT * max(0, c.similarity - floor) / max(top - floor, UNRELATED)
    definition = (SYMBOL_WEIGHT if question.symbol else DEFINITION_WEIGHT) * c.definition
    return {"lexical": lexical, "dense": dense, "definition": definition}


def _support(whys: list[dict[str, float]]) -> float:
    matches = sorted((why["lexical"] + why["dense"] for why in whys), reverse=True)
    return sum(match * FILE_DECAY**i for i, match in enumerate(matches))


def _path_match(path: str, wanted: set[str]) -> float:
    folder, stem = posixpath.split(posixpath.splitext(path)[0])
    if stem in FOLDER_MODULES:
        folder, stem = posixpath.split(folder)
    return max(name_overlap(stem, wanted), name_overlap(posixpath.basename(folder), wanted) / 2)


@lru_cache(16_384)
def _name_terms(name: str) -> frozenset[str]:
    return frozenset(terms(name))


def name_overlap(name: str, wanted: set[str]) -> float:
    """The share of a name's terms that the query has. Names abbreviate: `auth`, `config`."""
    parts = _name_terms(name)
    return len(parts & _beginnings(frozenset(wanted))) / max(1, len(parts))


@lru_cache(16)
def _beginnings(wanted: frozenset[str]) -> frozenset[str]:
    return wanted.union(term[:end] for term in wanted for end in range(3, min(len(term), 30)))


def _repeated(hit: Hit, better: int) -> Hit:
    return adjusted(hit, "repeat", hit.score * (REPEAT_DECAY**better - 1))


class Place:
    """Where the user is in one repository, and what that says of each file."""

    def __init__(self, repository: Repository, query: Query) -> None:
        self._catalog, self._recency = repository.catalog, repository.saves.recency()
        buffers = [buffer for buffer in query.buffers if buffer.root == repository.root]
        self._open = {
            buffer.path: OPEN_BOOST
            + FOCUS_BOOST * FOCUS_RANK_DECAY**i * 0.5 ** (buffer.idle / FOCUS_HALF_LIFE_SECONDS)
            for i, buffer in enumerate(buffers)
        }
        self._asked = asked_roles(query.text)
        self._visible: set[str] = set()
        self._package: set[str] = set()
        self._used: set[str] = set()
        self._related: tuple[tuple[str, int], ...] = ()
        self._own_role = ""
        for buffer in buffers:
            if buffer.row is not None:
                chunks = buffer_chunks(buffer.path, buffer.text)
                specs = {spec for chunk in chunks for spec in chunk.imports}
                graph = self._catalog.graph
                self._visible = graph.resolve(buffer.path, specs) | {buffer.path}
                self._package = graph.package(buffer.path)
                current = next((c for c in reversed(chunks) if c.start <= buffer.row), None)
                self._used = set(WORD.findall(current.text)) - current.defines if current else set()
                self._related = buffer.related
                if query.code:
                    self._asked, self._own_role = frozenset(), self._catalog.role(buffer.path)

    def shares(self, path: str) -> dict[str, float]:
        importers = min(len(self._catalog.graph.importers(path)), IMPORTED_BY)
        role = self._catalog.role(path)
        penalty = 0.0 if role == self._own_role or role in self._asked else ROLE_PENALTY[role]
        return {
            "graph": IMPORTED_BOOST * math.log1p(importers) / math.log1p(IMPORTED_BY),
            "role": ASKED_BOOST if role in self._asked - {"text"} else -penalty,
        } | self.attention(path)

    def attention(self, path: str) -> dict[str, float]:
        recent = RECENT_BOOST * self._recency.get(path, 0)
        return {"open": self._open.get(path, 0.0), "recent": recent}

    def dependency(self, c: Candidate) -> float:
        if any(p == c.path and c.chunk.start <= row <= c.chunk.end for p, row in self._related):
            return DEPENDENCY_BOOST
        if c.path not in self._visible and c.path not in self._package:
            return 0.0
        if not self._used.isdisjoint(c.chunk.defines):
            return DEPENDENCY_BOOST
        return DEPENDENCY_BOOST / 4 * (c.path in self._visible and c.path not in self._open)

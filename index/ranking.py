"""Search: BM25, dense vectors, definitions, then open-file and recency boosts.

Stages are fused by score, not by rank, so chunks that match equally stay equal until the
boosts part them.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from rank_bm25 import BM25L

from .chunks import Chunk, chunk
from .files import Skipped, check_name, check_text
from .messages import Hit, Query, Results
from .repository import Repository

CANDIDATES = 60
MAX_WORDS = 64

LEXICAL_WEIGHT, DENSE_WEIGHT = 0.45, 0.55
DENSE_FLOOR = 0.4  # this share of the best similarity counts as none
UNRELATED = 0.1  # a similarity that any two texts can have
DEFINITION_WEIGHT = 0.5
MAX_NAMESAKES = 8
OPEN_BOOST, RECENT_BOOST = 0.3, 0.2

STRONG_SIMILARITY = 0.4
STRONG_COVERAGE = 0.75

SUBWORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]+")


@dataclass
class _Candidate:
    repository: Repository
    path: str
    chunk: Chunk
    lexical: float = 0.0
    definition: float = 0.0
    similarity: float | None = None


def search(query: Query, repositories: list[Repository], vector: np.ndarray | None) -> Results:
    # Of code, the words nearest the cursor matter most, and they come last.
    words = list(dict.fromkeys(re.findall(r"\w+", query.text)[:: -1 if query.code else 1]))
    words = words[:MAX_WORDS]
    candidates: list[_Candidate] = []
    for repository in repositories:
        with repository.catalog.lock:
            candidates += _gather(repository, query, words, vector)
    top_similarity = max((c.similarity or 0 for c in candidates), default=0)
    floor = max(UNRELATED, DENSE_FLOOR * top_similarity)
    opened = {(buffer.root, buffer.path) for buffer in query.buffers}
    recency = {repository.root: repository.saves.recency() for repository in repositories}
    hits = []
    for c in candidates:
        root = c.repository.root
        dense = c.lexical  # stands in until the chunk has a vector
        if c.similarity is not None:
            dense = max(0, c.similarity - floor) / max(top_similarity - floor, UNRELATED)
        why = {
            "lexical": LEXICAL_WEIGHT * c.lexical,
            "dense": DENSE_WEIGHT * dense,
            "definition": DEFINITION_WEIGHT * c.definition,
        }
        if c.similarity is None:
            why["lexical"], why["dense"] = why["lexical"] + why["dense"], 0.0
        match = sum(why.values())
        why["open"] = match * OPEN_BOOST * ((root, c.path) in opened)
        why["recent"] = match * RECENT_BOOST * recency[root].get(c.path, 0)
        if match > 0:
            hits.append(Hit(root, c.path, c.chunk, sum(why.values()), why))
    hits.sort(key=lambda hit: (-hit.score, hit.path, hit.chunk.start))
    strong = bool(hits) and (
        top_similarity >= STRONG_SIMILARITY
        or _coverage(words, f"{hits[0].path} {hits[0].chunk.titled}") >= STRONG_COVERAGE
    )
    return Results(hits[: query.limit], strong)


def _gather(
    repository: Repository, query: Query, words: list[str], vector: np.ndarray | None
) -> list[_Candidate]:
    catalog = repository.catalog
    found: dict[tuple[str, Chunk], _Candidate] = {}

    def stored(path: str, ordinal: int) -> _Candidate:
        chunk = catalog.files[path].chunks[ordinal]
        return found.setdefault((path, chunk), _Candidate(repository, path, chunk))

    limit = max(CANDIDATES, query.limit)
    matches = catalog.store.matches(words, limit)
    best = max((score for _, _, score in matches), default=1)
    for path, ordinal, score in matches:
        stored(path, ordinal).lexical = score / best
    for path, ordinal in catalog.nearest(vector, limit) if vector is not None else ():
        stored(path, ordinal)
    for name in _names(words, query.code):
        places = catalog.definitions.get(name, ())
        for place in places if len(places) <= MAX_NAMESAKES else ():
            stored(*place).definition = len(places) ** -0.5

    candidates = list(found.values())
    for buffer in query.buffers:
        if buffer.root == repository.root and not repository.ignore.excludes(buffer.path):
            candidates = _overlay(candidates, repository, buffer.path, buffer.text, words)
    for c in candidates if vector is not None else ():
        c.similarity = catalog.similarity(c.chunk, vector)  # pyright: ignore[reportArgumentType]
    return candidates


def _names(words: list[str], code: bool) -> list[str]:
    """The words that are meant as identifiers: in a question, plain ones are just English."""
    if code or len(words) == 1:
        return words
    return [word for word in words if len(SUBWORD.findall(word)) > 1]


def _overlay(
    candidates: list[_Candidate], repository: Repository, path: str, text: str, words: list[str]
) -> list[_Candidate]:
    """Put an open buffer's chunks in the place of its file's."""
    chunks = _buffer_chunks(path, text)
    file = repository.catalog.files.get(path)
    if file and file.chunks == chunks:
        return candidates
    saved = {chunk.titled for chunk in file.chunks} if file else set()
    scored = {c.chunk.titled: c for c in candidates if c.path == path}
    result = [c for c in candidates if c.path != path]
    for kept in chunks:
        if old := scored.get(kept.titled):
            result.append(_Candidate(repository, path, kept, old.lexical, old.definition))
    unsaved = [chunk for chunk in chunks if chunk.titled not in saved]
    if unsaved:
        # BM25L, because BM25Okapi scores zero or less on a corpus of one or two documents.
        corpus = BM25L([_terms(f"{path} {chunk.titled}") or [""] for chunk in unsaved])
        scores = corpus.get_scores(_terms(" ".join(words)))
        names = _names(words, code=False)
        for new, score in zip(unsaved, scores, strict=True):
            # The best of a few chunks may still be a poor match, so coverage sets the scale.
            coverage = _coverage(words, f"{path} {new.titled}")
            lexical = float(score / max(scores.max(), 1e-9)) * coverage
            result.append(_Candidate(repository, path, new, lexical, new.defines in names))
    return result


@lru_cache(64)
def _buffer_chunks(path: str, text: str) -> list[Chunk]:
    try:
        check_name(path)
        return chunk(path, check_text(text))
    except Skipped:
        return []


def _terms(text: str) -> list[str]:
    return [term.lower() for term in SUBWORD.findall(text)]


def _coverage(words: list[str], text: str) -> float:
    """The share of the query's letters whose terms are in `text`; long terms say the most."""
    wanted = set(_terms(" ".join(words)))
    return sum(map(len, wanted.intersection(_terms(text)))) / max(1, sum(map(len, wanted)))

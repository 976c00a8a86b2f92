"""What the fitted ranker is told of each candidate. Nothing here depends on the embedder."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..parsing.terms import SUBWORD, WORD, terms
from ..repository import Repository
from ..storage.graph import FOLDER_MODULES
from ..storage.history import History
from .candidates import Candidate
from .question import Question, without_type
from .ranking import name_overlap

HALF_LIVES = (8, 80, 800)  # in commits
MAX_SUBWORDS = 200
VOTERS = 40  # the commits most like the question
LEADERS = 3  # The code that so many of the best chunks use, and that uses them, is noted.

Columns = Iterator[tuple[str, np.ndarray]]  # each with the name of its signal


class Recollection:
    """What one repository's history says to one question."""

    def __init__(self, history: History, question: Question) -> None:
        self._history = history
        self._likeness, self._uses = history.likeness(question.terms)
        self._votes = np.array([self._likeness**2, self._uses]) * np.sqrt(history.shares)

    def files(self) -> list[str]:
        """Those that commits like the question have changed, the likeliest first."""
        votes, totals = self._votes[1], defaultdict(float)
        for age in np.argsort(-votes)[: min(VOTERS, np.count_nonzero(votes))].tolist():
            for path in self._history.paths(age):
                totals[path] += votes[age]
        return sorted(totals, key=lambda path: -totals[path])

    def of_file(self, path: str) -> list[float]:
        if (ages := self._history.ages.get(path)) is None:
            return [0.0] * 3
        return [self._likeness[ages].max(), *np.sqrt(self._votes[:, ages].sum(1))]

    def of_chunks(self, candidates: list[Candidate]) -> np.ndarray:
        """The best likeness and heats among each one's authors, and how many those are."""
        authors = [self._history.authors(one.path, one.chunk.text) for one in candidates]
        rows = np.repeat(np.arange(len(authors)), counts := [*map(len, authors)])
        heats = 0.5 ** (np.arange(len(self._history)) / np.array(HALF_LIVES)[:, None])
        values = np.array([self._likeness, np.sqrt(self._uses), *heats]).T
        found = np.zeros((len(authors), values.shape[1]))
        np.maximum.at(found, rows, values[[age for ages in authors for age in ages]])
        return np.column_stack([found, np.log1p(counts) / 3])


class Signals:
    """A row for each candidate. `whys` are the first stage's parts of their scores."""

    def __init__(
        self,
        text: str,
        question: Question,
        candidates: list[Candidate],
        whys: list[dict[str, float]],
        recollections: dict[Repository, Recollection],
    ) -> None:
        self._text, self._question, self._candidates = text, question, candidates
        self._whys, self._recollections = whys, recollections
        numbers: dict[tuple[Repository, str], int] = {}
        own = [numbers.setdefault((c.repository, c.path), len(numbers)) for c in candidates]
        self.files, self.file_of = [*numbers], np.array(own)
        self._texts = [one.chunk.text.lower() for one in candidates]
        subwords = SUBWORD.findall(" ".join(question.words))[:MAX_SUBWORDS]
        self._stems = [*dict.fromkeys(map(_stem, subwords))]
        self._held = _holds(self._texts, self._stems)
        self._rarity = _rarity(self._held)
        self._is_source = np.array([r.catalog.role(path) == "source" for r, path in self.files])
        parts = self._words, self._vectors, self._names, self._paths, self._shape
        found = (one for part in (*parts, self._neighbours, self._history) for one in part())
        names, columns = zip(*found, strict=True)
        self.names, self.values = np.array(names), np.array(columns, np.float32).T

    def _words(self) -> Columns:
        lexical = np.array([one.lexical for one in self._candidates])
        covered = self._held @ self._rarity
        in_file = np.zeros((len(self.files), len(self._stems)))
        np.add.at(in_file, self.file_of, self._held)
        pairs = [*pairwise(SUBWORD.findall(without_type(self._text[:200]).lower()))][:12]
        pairs = [(first, _stem(second)) for first, second in pairs if len(first + second) > 5]
        phrases = sum(_holds(self._texts, [gap.join(p) for p in pairs]) for gap in ("", "_", " "))
        phrases = np.minimum(phrases, 1)
        yield from (("bm25", column) for column in self._spread(lexical))
        for column in (
            *self._spread(covered),
            *self._spread(_relative(phrases @ _rarity(phrases)))[::2],
            (np.minimum(in_file, 1) @ self._rarity)[self.file_of],
            _relative(np.log1p(in_file) @ self._rarity)[self.file_of],
        ):
            yield "words", column

    def _vectors(self) -> Columns:
        pairs = zip(self._candidates, self._whys, strict=True)
        dense = _relative(np.array([why["dense"] for why in self._whys]))
        guessed = [np.nan if c.similarity is not None else c.lexical for c, _ in pairs]
        for column in self._spread(np.where(np.isnan(guessed), dense, guessed)):
            yield "vectors", column

    def _names(self) -> Columns:
        chunks, question = [one.chunk for one in self._candidates], self._question
        bare = [chunk.symbol.rpartition(".")[2] for chunk in chunks]
        words = {word.lower() for word in question.words}
        spelled = _holds([chunk.text for chunk in chunks], question.names[:16])
        defined = [" ".join((chunk.symbol, *chunk.names)).lower() for chunk in chunks]
        overlaps = {name: name_overlap(name, question.terms) for name in set(bare)}
        for values in (
            [one.definition for one in self._candidates],
            [overlaps[name] for name in bare],
            [name.lower() in words for name in bare],
            _holds(defined, self._stems) @ self._rarity,
            spelled @ _rarity(spelled),
        ):
            column = np.array(values, float)
            yield from (("names", column), ("names", self._best(column)))

    def _paths(self) -> Columns:
        words, wanted, rows = {w.lower() for w in self._question.words}, self._question.terms, []
        stems = []
        for _, path in self.files:
            *folders, stem = posixpath.splitext(path)[0].split("/")
            stem = folders.pop() if stem in FOLDER_MODULES and folders else stem
            around = [name_overlap(folder, wanted) for folder in folders[-3:]]
            named = name_overlap(stem, wanted), stem.lower().strip("_") in words
            rows.append([*named, sum(around[-1:]), max(around, default=0)])
            stems.append(stem.lower())
        whole = _holds([path.lower() for _, path in self.files], self._stems) @ self._rarity
        own = _holds(stems, self._stems) @ self._rarity
        for column in (*np.array(rows, float).T, own, _relative(own), _relative(whole)):
            yield "paths", column[self.file_of]

    def _shape(self) -> Columns:
        rows = []
        for one, text in zip(self._candidates, self._texts, strict=True):
            chunk = one.chunk
            lines = chunk.end - chunk.start + 1
            remarks = text.count("\n *") + text.count("  *") + text.count("//") + text.count("# ")
            flags = chunk.signature, chunk.imports, chunk.header, chunk.names, not chunk.start
            counts = len(text), text.count("if "), text.count("("), len(chunk.imports)
            rows.append([*counts, min(1, remarks / lines), *map(bool, flags)])
        shape = np.array(rows, float).T
        sizes = [
            (
                len(file.chunks) if (file := r.catalog.files.get(path)) else 1,
                len(r.catalog.graph.importers(path)),
            )
            for r, path in self.files
        ]
        per_file = np.log1p(sizes)[self.file_of].T / 4
        for column in (*(np.log1p(shape[:4]) / 4), *shape[4:], *per_file):
            yield "shape", column

    def _neighbours(self) -> Columns:
        chunks = [one.chunk for one in self._candidates]
        own = [why["lexical"] + why["dense"] + why["definition"] for why in self._whys]
        own = _relative(np.array(own) * self._is_source[self.file_of])
        starts, ends = np.array([(chunk.start, chunk.end) for chunk in chunks]).T
        order = np.lexsort((starts, self.file_of))
        above, below, beside = order[:-1], order[1:], np.zeros(len(chunks))
        touches = (self.file_of[above] == self.file_of[below]) & (starts[below] - ends[above] < 9)
        beside[above] = touches * own[below]
        beside[below] = np.maximum(beside[below], touches * own[above])
        leaders = [chunks[at] for at in np.argsort(-own)[:LEADERS]]
        used = set(WORD.findall(" ".join(chunk.text for chunk in leaders)))
        names = {chunk.symbol.rpartition(".")[2] for chunk in leaders} - {""}
        uses = _holds([chunk.text for chunk in chunks], sorted(names))
        is_used = np.array([chunk.symbol.rpartition(".")[2] in used for chunk in chunks], float)
        yield from (("neighbours", column) for column in (beside, uses @ _rarity(uses), is_used))

    def _history(self) -> Columns:
        """Only source has one here: a changelog is in every commit, and is the point of none."""
        pairs = zip(self.files, self._is_source, strict=True)
        rows = [self._recollections[r].of_file(path * bool(own)) for (r, path), own in pairs]
        files, chunks = np.array(rows).T, np.zeros((len(self._candidates), 3 + len(HALF_LIVES)))
        for repository, recollection in self._recollections.items():
            own = np.array([r is repository for r, _ in self.files]) & self._is_source
            if (at := np.flatnonzero(own[self.file_of])).size:
                chunks[at] = recollection.of_chunks([self._candidates[i] for i in at])
        for column in (files[0], *map(_relative, files), files[2]):
            yield "messages", column[self.file_of]
        yield from (("lines", column) for column in (*chunks.T, _relative(chunks[:, 0])))

    def _best(self, column: np.ndarray) -> np.ndarray:
        """For each candidate, the highest value in its file."""
        best = np.zeros(len(self.files))
        np.maximum.at(best, self.file_of, column)
        return best[self.file_of]

    def _spread(self, column: np.ndarray) -> list[np.ndarray]:
        """A value, its standing among all, and its file's best and sum."""
        above = len(column) - np.searchsorted(np.sort(column), column, "right")
        total = _relative(np.sqrt(np.bincount(self.file_of, column**4)))[self.file_of]
        return [column, (column > 0) / np.sqrt(1 + above), self._best(column), total]


@lru_cache(4096)
def _stem(word: str) -> str:
    """The start that a word shares with its other forms: `quer` for `query`."""
    return posixpath.commonprefix([word.lower(), *terms(word)[:1]])


def _holds(texts: list[str], parts: Iterable[str]) -> np.ndarray:
    rows = [[part in text for text in texts] for part in parts]
    return np.array(rows, float).reshape(len(rows), len(texts)).T


def _rarity(held: np.ndarray) -> np.ndarray:
    """Weights that sum to 1. What few candidates hold tells the most, unless none does."""
    counts = held.sum(0)
    rarity = np.log((len(held) + 2) / (counts + 1)) * (counts > 0)
    return rarity / max(rarity.sum(), 1e-9)


def _relative(column: np.ndarray) -> np.ndarray:
    return column / max(column.max(), 1e-9)

"""The chance that the user wants a candidate. `bench/edits/fit.py` fits the network."""

import posixpath
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from functools import lru_cache
from math import log1p
from pathlib import Path
from typing import get_args

import numpy as np
from rapidfuzz import fuzz
from rapidfuzz.distance import Postfix, Prefix

from ...index.network import load, score
from ...index.parsing.languages import suffix_of
from ...index.parsing.roles import stem_under_test
from ..state.cursor import depth_of
from .candidates import Candidate, Context, Kind, Standing
from .feedback import Feedback
from .history import Example
from .scopes import is_declaration
from .source_file import SourceFile, occurrences
from .spelling import subwords
from .tokens import KEYWORDS, is_renaming, openness

WEIGHTS = Path(__file__).with_name("confidence.json")
KINDS = [kind for part in get_args(Kind) for kind in get_args(part)]
COMPARED = 4  # of a candidate's examples
_COMMENT = re.compile(r"\s*(?:#|//|/?\*)")
_IMPORT = re.compile(r"\s*(?:import|from|(?:pub )?use|export \{)\b|\t\"[\w./-]+\"$")
_HEADER = re.compile(r"\b(?:def|class|fn|func|function|public|private|protected|interface)\b")
_WORD = re.compile(r"\w+")


def judge(features: np.ndarray, layers: list[np.ndarray] | None = None) -> np.ndarray:
    return 1 / (1 + np.exp(-np.clip(score(layers or load(WEIGHTS), features), -30, 30)))


def features(context: Context, candidates: list[Candidate], feedback: Feedback) -> np.ndarray:
    """A row for each candidate."""
    peers: dict[tuple[Example, SourceFile], set[int]] = defaultdict(set)
    rivals: dict[tuple[SourceFile, int], list[Candidate]] = defaultdict(list)
    for one in candidates:
        peers[one.latest, one.file].add(one.row)
        rivals[one.file, one.row].append(one)
    ordered = {key: sorted(rows) for key, rows in peers.items()}
    files = Counter(example for example, _ in peers)
    lessons = {example: _lesson(context, example) for example in files}
    rows, moment = [], _moment(context)
    for one in candidates:
        examples = sorted(one.examples, key=lambda example: example.age)
        rows.append(
            [
                *(kind in one.kinds for kind in KINDS),
                *_support(context, one, examples, feedback),
                *_rivalry(one, rivals[one.file, one.row]),
                *_place(context, one, examples, ordered[one.latest, one.file]),
                _count(files[one.latest]),
                *map(max, zip(*(_likeness(one, e) for e in examples[:COMPARED]), strict=True)),
                *_content(one),
                *_standings(one.standings),
                *lessons[one.latest],
                *moment,
            ]
        )
    return np.array(rows, np.float32)


def _count(number: float) -> float:
    return log1p(number) / 2


def _moment(context: Context) -> list[float]:
    """What the user is about."""
    last, recent = context.examples[0], context.examples[:6]
    return [
        not last.before,
        not last.after,
        _count(len(last.before) + len(last.after)),
        sum(example.is_change for example in recent) / len(recent),
        _count(len({example.file for example in context.examples})),
    ]


def _lesson(context: Context, example: Example) -> list[float]:
    """Whether an example renames something, or only puts one known name in another's place."""
    was, now = ({*_WORD.findall("\n".join(side))} for side in (example.before, example.after))
    gone, come = (max(sorted(words), key=len, default="") for words in (was - now, now - was))
    file, holders = example.file, context.project.holders
    return [
        _count(len(holders(gone))) if gone else 0,
        _count(len(holders(come))) if come else 0,
        bool(come) and not holders(come),
        _count(_uses(file, gone)) if gone else 0,
        _count(_uses(file, come)) if come else 0,
        bool(gone) and _is_declared(file, gone),
        bool(come) and _is_declared(file, come),
        any(gone in line for one in context.examples[:24] for line in one.after if gone),
        any(gone in "".join(one.before) for one in context.examples if gone and not one.after),
        len(subwords(gone)) > 1,
        example.is_change and is_renaming(example.before[0], example.after[0]),
        openness("".join(example.before)) != openness("".join(example.after)),
        gone in KEYWORDS or come in KEYWORDS,
    ]


def _is_declared(file: SourceFile, name: str) -> bool:
    return any(is_declaration(file, at, name) for at in occurrences(name, file.code)[:12])


def _support(
    context: Context, one: Candidate, examples: list[Example], feedback: Feedback
) -> list[float]:
    latest, ignored = examples[0], [feedback.ignored[example.first] for example in examples]
    return [
        bool(one.entailed),
        one.share,
        len(examples) == 1,
        len(examples) > 2,
        _count(len(examples)),
        _count(len({example.file for example in examples}) - 1),
        _count(sum(example.file is one.file for example in examples)),
        latest.age == 0,
        _count(latest.age),
        _count(sum(other.is_change for other in context.examples[: latest.age])),
        len(examples) / (examples[-1].age + 1),
        _count(len(context.examples)),
        _count(context.contradictions[latest]),
        _count(ignored[0]),
        _count(max(ignored)),
        _count(feedback.ignored[one.key]),
        _count(one.holders),
    ]


def _standings(standings: list[Standing]) -> list[float]:
    """Of the narrowest pattern, the best taught, and the widest that was never passed by."""
    none = Standing(0, 0, 0, 0)
    chosen = (
        min(standings, key=lambda one: one.matches, default=none),
        max(standings, key=lambda one: (one.examples, -one.matches), default=none),
        max((one for one in standings if not one.passed), key=lambda s: s.matches, default=none),
    )
    return [value for one in chosen for count in one for value in (_count(count), count == 0)]


def _rivalry(one: Candidate, rivals: list[Candidate]) -> list[float]:
    others = [other for other in rivals if other is not one]
    return [
        _count(len(others)),
        any(other.latest.age < one.latest.age for other in others),
        any(len(other.examples) > len(one.examples) for other in others),
        any(len(other.kinds) > len(one.kinds) for other in others),
        any("combined" in other.kinds or other.share > one.share for other in others),
        any(other.entailed for other in others),
    ]


def _place(
    context: Context, one: Candidate, examples: list[Example], peers: list[int]
) -> list[float]:
    """`peers` are the rows of this file that the same example proposes to edit."""
    file, row, source = one.file, one.row, examples[0].file
    is_here = file is context.file
    cursor = context.row if is_here else 0
    made = [example.row for example in examples if example.file is file]
    edited = [example.row for example in context.examples[:12] if example.file is file]
    passed = [*made, cursor] if is_here else made or [0]
    folders = (posixpath.dirname(path) + "/" for path in (file.path, source.path))
    return [
        is_here,
        file is source,
        bool(edited),
        is_here and row < cursor,
        is_here and bool(edited) and (row < cursor) == (edited[-1] > cursor),  # the user's way
        _count(abs(row - cursor)) / 2 if is_here else 0,
        _count(min((abs(row - other) for other in made), default=1000)) / 2,
        bool(edited) and min(edited) < row < max(edited),
        _count(len(peers)),
        _count(bisect_left(peers, cursor)),
        _count(abs(bisect_left(peers, row) - bisect_left(peers, cursor))),
        _count(bisect_left(peers, max(passed)) - bisect_left(peers, min(passed))),
        any(_parent(file, row) == _parent(file, other) for other in made[:COMPARED]),
        any(_outermost(file, row) == _outermost(file, other) for other in made[:COMPARED]),
        len({*folders}) == 1,
        suffix_of(file.path) == suffix_of(source.path),
        *(_is_test(path) for path in (file.path, source.path)),
        fuzz.ratio(posixpath.basename(file.path), posixpath.basename(source.path)) / 100,
    ]


@lru_cache(256)
def _is_test(path: str) -> bool:
    return stem_under_test(path) is not None


def _parent(file: SourceFile, row: int) -> int:
    return file.parent(min(row, len(file.lines) - 1))


def _outermost(file: SourceFile, row: int) -> int:
    """The row of the function or method around `row`, or else of its top-level statement."""
    while (above := _parent(file, row)) >= 0 and not _HEADER.search(_line(file, row)):
        row = above
    return row


def _line(file: SourceFile, row: int) -> str:
    return file.lines[row].strip() if 0 <= row < len(file.lines) else ""


def _likeness(one: Candidate, example: Example) -> list[float]:
    line, model = (one.old or one.new)[0], (example.before or example.after)[0]
    mine = _split(line, one.new[0] if one.old and one.new else "")
    theirs = _split(model, example.after[0] if example.is_change else "")
    below = _line(example.file, example.row + len(example.after))
    return [
        line.strip() == model.strip(),
        fuzz.ratio(line.strip(), model.strip()) / 100,
        fuzz.ratio(_WORD.sub("a", line.strip()), _WORD.sub("a", model.strip())) / 100,
        depth_of(line) == depth_of(model),
        mine[1:3] == theirs[1:3],
        _count(Postfix.similarity(mine[0], theirs[0])),
        _count(Prefix.similarity(mine[3], theirs[3])),
        _count(Prefix.similarity(line.strip(), model.strip())),
        fuzz.ratio(_line(one.file, one.row - 1), example.edit.lead.strip()) / 100,
        fuzz.ratio(_line(one.file, one.row + len(one.old)), below) / 100,
        bool(_COMMENT.match(line)) == bool(_COMMENT.match(model)),
        mine[0].count('"') % 2 == theirs[0].count('"') % 2,
    ]


@lru_cache(4096)
def _split(old: str, new: str) -> tuple[str, str, str, str]:
    """The text before the change, what goes, what comes, and the text after it."""
    old, new = f"\n{old.strip()}\n", f"\n{new.strip()}\n"
    head = Prefix.similarity(old, new)
    tail = Postfix.similarity(old[head:], new[head:])
    return (
        old[:head],
        old[head : len(old) - tail],
        new[head : len(new) - tail],
        old[len(old) - tail :],
    )


def _content(one: Candidate) -> list[float]:
    example, file = one.latest, one.file
    old, new = "\n".join(one.old), "\n".join(one.new)
    was, now = "\n".join(example.before), "\n".join(example.after)
    before, after = {*_WORD.findall(old)}, {*_WORD.findall(new)}
    gone, come = sorted(before - after, key=len), sorted(after - before, key=len)
    taught = {*_WORD.findall(now)} - {*_WORD.findall(was)}
    nearby = "\n".join(file.lines[max(0, one.row - 25) : one.row + 1])
    _, removed, added, _ = _split(was, now)
    return [
        not one.old,
        not one.new,
        _count(len(one.old) + len(one.new)),
        *(
            bool(kind.match(line))
            for kind in (_COMMENT, _IMPORT)
            for line in (old or new, was or now)
        ),
        *(bool(_HEADER.search(line)) for line in (old or new, was or now)),
        *map(_count, (len(removed), len(added), len(gone), len(come), len(old), len(taught))),
        fuzz.ratio(was, now) / 100,
        _count(len(gone[-1])) if gone else 0,
        _count(len(come[-1])) if come else 0,
        fuzz.ratio(gone[-1], come[-1]) / 100 if gone and come else 0,
        bool(gone) and gone[-1].isdigit(),
        bool(gone) and gone[-1] in now,
        bool(gone) and gone[-1] in _imported(example.file),
        _count(_uses(file, gone[-1])) if gone else 0,
        _count(_uses(file, come[-1])) if come else 0,
        all(word in nearby for word in come),
        all(_uses(file, word) for word in come),
        not taught.isdisjoint(before),
        taught.issubset(after),
        openness(old) != openness(new),
        openness(old) != openness(was),
    ]


@lru_cache(1024)
def _uses(file: SourceFile, word: str) -> int:
    return file.text.count(word)


@lru_cache(16)
def _imported(file: SourceFile) -> str:
    return "\n".join(filter(_IMPORT.match, file.lines[:100]))

"""Tokens prefilled over a run of saves and questions: `python -m bench.saves`.

It uses the product's search, choice of stable files and tokenizer, on a simulated clock. The
tokens are counted, not prefilled: a state is reused up to the first file that differs.
"""

import random
import shutil
import statistics
import tempfile
from collections import Counter
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from warmline.assist.models.snapshot_history import SnapshotHistory
from warmline.assist.retrieval.packer import NEEDED_HITS
from warmline.daemon.config import folders
from warmline.index.indexer import Indexer, Options
from warmline.index.messages import Query
from warmline.index.parsing.chunks import chunk
from warmline.index.sources.saves import Saves
from warmline.kvcache import stability
from warmline.kvcache.dialogue import quoted
from warmline.kvcache.engine import Weights
from warmline.kvcache.prompt import Excerpt

from .drivers.harness import table
from .shapes import small_model
from .support import corpus
from .support.plots import plot

PACKAGE = "scrapy==2.12.0"
FILES, SIZES = 30, range(800, 3000)
BUSY_FILES, BUSY_SAVES, BUSY_QUESTIONS = 4, 0.9, 0.5
EVENTS, SECONDS_APART, SEEDS = 200, 20, range(10)
RATIOS = (0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 40, 100)  # of saves to questions
POLICIES = ("Warmline", "Path-ordered snapshot", "Retrieval alone")


class Project:
    """Small enough for one snapshot, so that all three policies can give the same context."""

    def __init__(self, scratch: Path) -> None:
        self.root, source = scratch / "code", corpus.fetch(PACKAGE)
        files = [f for f in sorted(source.rglob("*.py")) if f.stat().st_size in SIZES]
        for file in random.Random(0).sample([f for f in files if "def " in f.read_text()], FILES):
            (copy := self.root / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        self.index = Indexer(lambda *event: None, scratch, folders().models, Options())
        self.index.open(self.root)
        self.index.load_embedder()
        while self.index.update(self.root, False).counts.unread:
            pass
        while self.index.embed(self.root, [])[1].pending:
            pass
        self.facts = {fact.path: fact for fact in self.index.facts(self.root)}
        self.paths = sorted(self.facts)
        self.texts = dict(zip(self.paths, self.index.texts(self.root, self.paths), strict=True))
        self._vocabulary = Weights(small_model(), vocabulary_only=True).vocabulary

    def tokens(self, files: tuple[Excerpt, ...], after: tuple[Excerpt, ...] = ()) -> int:
        """Of `files`, less those that a state of `after` already holds."""
        shared = len([*takewhile(lambda pair: pair[0] == pair[1], zip(files, after, strict=False))])
        return sum(
            len(self._vocabulary.encode(quoted(f.path, f.text).encode())) for f in files[shared:]
        )

    def retrieve(self, path: str, rng: random.Random) -> tuple[Excerpt, ...]:
        name = rng.choice(
            [name for piece in chunk(path, self.texts[path][0]) for name in piece.names]
        )
        hits = self.index.search(Query(f"how does {name} work", [self.root], [], NEEDED_HITS)).hits
        return tuple(Excerpt(hit.path, hit.chunk.titled) for hit in hits)


def run(project: Project, ratio: float, seed: int, folder: Path) -> Counter[str]:
    rng, history, saves = random.Random(seed), SnapshotHistory(folder), Saves(folder, [])
    busy, versions, cost = rng.sample(project.paths, BUSY_FILES), Counter[str](), Counter[str]()
    rest = [path for path in project.paths if path not in busy]
    budget = sum(len(path) + fact.size for path, fact in project.facts.items())
    count = round(EVENTS * ratio / (1 + ratio))
    ours = by_path = ()
    for event, is_save in enumerate(
        rng.sample([True] * count + [False] * (EVENTS - count), EVENTS)
    ):
        now = 10**9 + event * SECONDS_APART
        path = rng.choice(
            busy if rng.random() < (BUSY_SAVES if is_save else BUSY_QUESTIONS) else rest
        )
        if is_save:
            versions[path] += 1
            saves.record([path], now)
        reads, needs = history.counts(now)
        candidates = []
        for other, fact in project.facts.items():
            recent, at = saves.of(other, now)
            fact = replace(fact, digest=str(versions[other]), saves=recent, saved_at=at)
            candidates.append(stability.Candidate(**vars(fact), needs=needs.get(other, 0)))
        ranked, _ = stability.shortlist(candidates, ours, reads, budget, now)
        chosen = stability.admit(ranked, [project.texts[c.path] for c in ranked], ours, budget)
        ordered = tuple(Excerpt(p, project.texts[p][0], str(versions[p])) for p in project.paths)
        costs = [project.tokens(chosen, ours), project.tokens(ordered, by_path), 0]
        ours, by_path = chosen, ordered
        if not is_save:
            hits = project.retrieve(path, rng)
            history.read({hit.path for hit in hits}, now)
            held = {file.path for file in ours}
            retrieved = project.tokens(tuple(hit for hit in hits if hit.path not in held))
            costs[0] += retrieved
            costs[2] = project.tokens(ours) + retrieved
        cost.update(dict(zip(POLICIES, costs, strict=True)))
    return cost


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project, means = Project(Path(scratch)), {policy: [] for policy in POLICIES}
        whole = tuple(Excerpt(path, text) for path, (text, _) in project.texts.items())
        print(f"{FILES} files of {project.tokens(whole):,} tokens in all.")
        for ratio in RATIOS:
            runs = [run(project, ratio, seed, Path(scratch, "unstored")) for seed in SEEDS]
            for policy in POLICIES:
                means[policy].append(round(statistics.mean(cost[policy] for cost in runs)))
        project.index.close(project.root)
    table(["saves per question", *POLICIES], zip(RATIOS, *means.values(), strict=True))
    with plot("saves", "saves per question", f"tokens prefilled in {EVENTS} events") as axes:
        for policy, costs in means.items():
            axes.loglog(RATIOS, costs, "o-", label=policy)
        margins = [ours / alone for ours, _, alone in zip(*means.values(), strict=True)]
        for i in range(1, len(RATIOS)):
            if margins[i - 1] < 1 <= margins[i]:
                share = (1 - margins[i - 1]) / (margins[i] - margins[i - 1])
                even = RATIOS[i - 1] + share * (RATIOS[i] - RATIOS[i - 1])
                axes.axvline(even, color="grey", linestyle=":", label=f"Break-even, {even:.0f}")


if __name__ == "__main__":
    main()

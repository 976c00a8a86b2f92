"""Precomputed states for single chunks (kvRAG) against exact prefill: `python -m bench.splice`.

Each excerpt of the working set is prefilled alone, stored, shifted to its position and spliced
in. Its tokens then never attend to the excerpts before it, so the result is approximate.
"""

import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from warmline.assist.state.cursor import Cursor
from warmline.kvcache.engine import MAX_BATCH, MAX_OUTPUTS, Engine, Options, Weights, llama
from warmline.kvcache.prompt import Layout, Prompt
from warmline.kvcache.vocabulary import Tokens

from .drivers.harness import table
from .shapes import small_model
from .support import corpus, holes, offline

HOLES = 8  # in each package
MAIN, SPARE = 0, 1


class Splicer(Engine):
    def read(self, sequence: int, tokens: Tokens) -> None:
        for start in range(0, len(tokens), MAX_BATCH):
            self.append(sequence, tokens[start : start + MAX_BATCH])

    def precompute(self, head: Tokens, tokens: Tokens) -> np.ndarray:
        """After the prompt's head, which attention leans on, but stored without it."""
        self.read(SPARE, head + tokens)
        llama.llama_memory_seq_rm(self._memory, SPARE, 0, len(head))
        state = self.save(SPARE)
        self.cut(SPARE, 0)
        return state

    def splice(self, head: Tokens, tokens: Tokens, state: np.ndarray) -> None:
        assert self.restore(SPARE, tokens, state)
        llama.llama_memory_seq_add(self._memory, SPARE, -1, -1, len(self.held[MAIN]) - len(head))
        llama.llama_memory_seq_cp(self._memory, SPARE, MAIN, -1, -1)
        self.cut(SPARE, 0)
        self.held[MAIN] += tokens

    def judge(self, tokens: Tokens) -> Iterator[tuple[bool, float]]:
        """For each token but the first: whether it was the likeliest, and its surprise."""
        for start in range(0, len(tokens) - 1, MAX_OUTPUTS):
            batch = tokens[start : min(start + MAX_OUTPUTS, len(tokens) - 1)]
            for logits, true in zip(
                self.append(MAIN, batch, len(batch)), tokens[start + 1 :], strict=False
            ):
                total = np.log(np.exp(logits - logits.max()).sum()) + logits.max()
                yield logits.argmax() == true, float(total - logits[true])


def prompts(reader: offline.Reader) -> Iterator[tuple[Prompt, holes.Hole]]:
    for package in corpus.HELD_OUT:
        with offline.indexed(package, HOLES, seed=1) as (root, cut, indexer):
            for hole in cut:
                path, lines = str(hole.path.relative_to(root)), hole.text("").split("\n")
                cursor = Cursor("", None, path, lines, hole.line, 0)
                yield reader.window(indexer, root, cursor, short=False).prompt, hole


def main() -> None:
    weights = Weights(small_model())
    engine, layout = (
        Splicer(weights, Options(1536, False, unified=True), 2),
        Layout(weights.vocabulary),
    )
    seconds, surprise, exact = defaultdict(list), defaultdict(list), defaultdict(list)
    for prompt, hole in prompts(offline.Reader()):
        head, bare = layout.head(prompt.stable), replace(prompt, working=())
        chunks = [layout.excerpts((excerpt,)) for excerpt in prompt.working]
        tokens, carry = layout.tokens(bare)
        states = [engine.precompute(head, chunk) for chunk in chunks]
        for way in ("Exact prefill", "Spliced", "No excerpts"):
            engine.cut(MAIN, 0)
            engine.read(MAIN, head)
            start = time.perf_counter()
            if way == "Exact prefill":
                engine.read(MAIN, sum(chunks, ()))
            for chunk, state in zip(chunks, states, strict=True) if way == "Spliced" else ():
                engine.splice(head, chunk, state)
            engine.read(MAIN, tokens[len(head) :])
            seconds[way].append(time.perf_counter() - start)
            run = weights.vocabulary.encode(carry + "\n".join([*hole.lines, ""]).encode())
            judged = list(engine.judge(run))
            surprise[way] += [value for _, value in judged]
            breaks = [i for i, t in enumerate(run) if b"\n" in weights.vocabulary.pieces[t]]
            for first, last in pairwise(breaks):
                exact[way].append(
                    all(right for right, _ in judged[first + (last - first) // 3 : last])
                )
    rows = (
        [way, len(exact[way]), f"{statistics.mean(map(bool, exact[way])):.1%}"]
        + [f"{statistics.mean(values[way]):.2f}" for values in (surprise, seconds)]
        for way in seconds
    )
    table(["", "lines", "exact", "nats per token", "seconds to warm"], rows)


if __name__ == "__main__":
    main()

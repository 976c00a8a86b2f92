"""Fits the confidence's networks on the tuning packages: `python -m bench.fit recall|model`.

Fit `recall` first, since `model` builds on it. They take about 3 and 25 minutes on two cores.
"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import numpy as np

from warmline.assist.completion.confidence import Candidates, judge, mixed, recalled, weights_file
from warmline.assist.completion.predictor import normalise

from .support import corpus, network, offline

Labelled = list[tuple[Candidates, int]]

RECALL_SEEDS, RECALL_HOLES = range(100, 106), 50
MODEL_SEEDS, MODEL_HOLES = range(200, 203), 12
CHECKED_SHARE = 0.15


def label(package: str, seed: int, reader: offline.Reader | None = None) -> Labelled:
    found: Labelled = []
    count, varied = (
        (MODEL_HOLES, seed == MODEL_SEEDS[-1]) if reader else (RECALL_HOLES, seed % 3 == 0)
    )
    for case in offline.cases(package, count, seed, reader, varied):
        for end, byte in enumerate((case.line + b"\n")[case.indent :], case.indent):
            line = case.line[case.indent : end]
            evidence = case.recall.evidence(line)
            candidates = recalled(evidence, line)
            if case.odds:
                odds = normalise(case.odds(case.line[:end]), line)
                candidates = mixed(evidence, line, judge("recall", candidates), odds)
            found.append((candidates, byte))
    return found


def fit(name: str, labelled: Labelled, widths: list[int], epochs: int, decay: float) -> None:
    examples = network.stack(labelled)
    rows = np.arange(len(labelled))
    checked = rows >= len(rows) * (1 - CHECKED_SHARE)  # the last packages
    layers = network.train(examples[~checked], widths, epochs, decay)
    print(f"fitted: {network.assess(layers, examples[~checked])}")
    print(f"unseen: {network.assess(layers, examples[checked])}")
    layers = network.train(examples, widths, epochs, decay)
    rounded = [np.round(layer.astype(float), 3).tolist() for layer in layers]
    weights_file(name).write_text(json.dumps(rounded, separators=(",", ":")) + "\n")


def main() -> None:
    if sys.argv[1:] == ["recall"]:
        with ProcessPoolExecutor() as pool:
            parts = pool.map(label, *zip(*product(corpus.TUNING, RECALL_SEEDS), strict=True))
            fit("recall", [example for part in parts for example in part], [32, 16], 10, 0.02)
    elif sys.argv[1:] == ["model"]:
        reader = offline.Reader()
        parts = (label(*task, reader) for task in product(corpus.TUNING, MODEL_SEEDS))
        fit("model", [example for part in parts for example in part], [16], 30, 0.3)
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main()

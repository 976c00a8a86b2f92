"""Token healing: the model's odds for the next *byte*, wherever in a token the cursor stands.

The text so far can be spelled as whole tokens followed by a stem, the start of one more. Each
such spelling contributes the mass of the tokens that extend its stem. Only a spelling that could
carry a fair part of the total is worth a step of the model.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from .sequences import common_length
from .vocabulary import Tokens, Vocabulary

END = 0  # stands in for every control token: the model wants to stop
WORTH_A_STEP = 0.1
TINY = 1e-30

# The probabilities of all tokens after a path, in the vocabulary's byte order.
Distribution = Callable[[Tokens], np.ndarray]


def probabilities(logits: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    odds = np.exp(logits[vocabulary.order] - logits.max())
    return odds / odds.sum()


def next_byte(text: bytes, vocabulary: Vocabulary, after: Distribution) -> np.ndarray:
    """256 probabilities. They sum to less than 1 by the mass of the spellings left unexplored."""
    spellings = _spellings(text, vocabulary)
    paths = [path for path, _ in spellings]
    shared = len(reduce(lambda a, b: a[: common_length(a, b)], paths))
    mass = np.zeros(256)
    unexplored = 0.0
    for path, stem in spellings:
        weight, floor = 1.0, WORTH_A_STEP * mass.sum()
        for i in range(shared, len(path)):
            if weight < floor:
                break
            weight *= float(after(path[:i])[vocabulary.rank[path[i]]])
        if weight < floor:
            unexplored += 0.0 if stem else weight
            continue
        follow, edges = vocabulary.branches(stem)
        odds = after(path)
        mass[follow] += weight * np.add.reduceat(odds[: edges[-1]], edges[:-1]).astype(float)
        if not stem:
            mass[END] += weight * odds[: edges[0]].sum()
    return (mass / (mass.sum() + unexplored + TINY)).astype(np.float32)


def _spellings(text: bytes, vocabulary: Vocabulary) -> list[tuple[Tokens, bytes]]:
    """Longest stem first, which is the order of fewest steps."""
    found: list[tuple[Tokens, bytes]] = []
    for cut in range(max(0, len(text) - vocabulary.longest), len(text) + 1):
        whole, stem = text[:cut], text[cut:]
        if not vocabulary.extends(stem):
            continue
        # No tokenizer splits indentation in the middle.
        if len(stem) > 1 and stem.isspace() and whole[-1:].isspace():
            continue
        found.append((vocabulary.encode(whole), stem))
    return found

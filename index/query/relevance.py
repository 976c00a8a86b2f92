"""Which of a few short texts, such as notes, bear on a question."""

from collections.abc import Callable

import numpy as np
from rank_bm25 import BM25L

from ..parsing.terms import coverage, keywords, terms

EMBEDDED = 200  # Only this many of the latest texts are embedded. Older ones are found by words.
SIMILAR = 0.35
COVERED = 0.2


def relevant(
    question: str, texts: list[str], embed: Callable[[str], np.ndarray | None]
) -> list[int]:
    """Returns the indices of the texts that bear on the question, best first."""
    wanted = set(terms(" ".join(keywords(question))))
    lexical = BM25L([terms(text) or [""] for text in texts]).get_scores(sorted(wanted))
    lexical /= max(lexical.max(), 1e-9)
    asked, scores = embed(question), {}
    for i, text in enumerate(texts):
        vector = embed(text) if i >= len(texts) - EMBEDDED else None
        similarity = 0.0 if asked is None or vector is None else float(asked @ vector)
        if similarity >= SIMILAR or coverage(wanted, text) >= COVERED:
            scores[i] = similarity + lexical[i] / 2
    return sorted(scores, key=lambda i: (-scores[i], -i))

"""Asks every source about the next byte, and stacks their answers for the confidence."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from ...index.query import recall
from ...index.query.recall import Evidence, Recall
from .sources import analogy, imports, names, parameters, shapes, structure, subwords
from .sources.context import Context, Source, Typed

# Each source by its name in the `without` setting, with its numbers of votes and of peaks.
SOURCES: dict[str, tuple[Callable[[Context], Source], int, int]] = {
    "analogy": (analogy.Analogy, analogy.VOTES, analogy.PEAKS),
    "shapes": (shapes.Shapes, shapes.VOTES, shapes.PEAKS),
    "parameters": (parameters.Parameters, parameters.VOTES, parameters.PEAKS),
    "names": (names.Names, names.VOTES, names.PEAKS),
    "imports": (imports.Imports, imports.VOTES, imports.PEAKS),
    "subwords": (subwords.Subwords, subwords.VOTES, subwords.PEAKS),
    "structure": (structure.Structure, structure.VOTES, structure.PEAKS),
}
VOTES = recall.BUFFER_VIEWS + recall.REPOSITORY_VIEWS + sum(row[1] for row in SOURCES.values())
PEAKS = 2 * recall.PEAKS + sum(row[2] for row in SOURCES.values())


class Sources:
    def __init__(self, recall: Recall, context: Context, without: Collection[str] = ()) -> None:
        self._recall = recall
        self._sources = {
            name: build(context) for name, (build, *_) in SOURCES.items() if name not in without
        }

    def evidence(self, typed: bytes) -> Evidence:
        """The evidence for the byte after `typed`, which starts where the cursor's line does."""
        found, so_far = self._recall.evidence(typed), Typed.of(typed)
        answers = [(found.votes, found.peaks)]
        for name, (_, votes, peaks) in SOURCES.items():
            source, silence = self._sources.get(name), np.zeros((votes + peaks, 256))
            answers.append(source.vote(so_far) if source else (silence[:votes], silence[votes:]))
        votes, peaks = (
            np.concatenate(rows, dtype=np.float32) for rows in zip(*answers, strict=True)
        )
        layout = self._sources.get("structure")
        facts = layout.facts(so_far) if isinstance(layout, structure.Structure) else ()
        return replace(found, votes=votes, peaks=peaks, facts=facts)

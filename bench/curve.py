"""Keys saved against precision, as eagerness varies: `python -m bench.curve`.

The typist does not wait between keys, and each prompt is warm before the first.
"""

from collections import defaultdict

from .drivers.harness import table
from .drivers.typist import COLUMNS, HoleScore, type_hole
from .replay import Warmline, fresh_daemon, prepare
from .support import corpus, holes
from .support.plots import plot

HOLES = 5
EAGERNESS = (0.0, 0.25, 0.5, 0.75, 1.0)
MODELS = {"small": "Recall and the small model", "none": "Recall alone"}


def sweep(model: str) -> dict[float, HoleScore]:
    scores: dict[float, HoleScore] = defaultdict(HoleScore)
    for package in corpus.HELD_OUT:
        root, cut = prepare(package, HOLES, seed=1)
        with fresh_daemon(model) as daemon:
            completer = Warmline(editor := daemon.editor(root))
            editor.sync(embeddings=True, model=True)
            for hole in cut:
                for eagerness in EAGERNESS:
                    editor.configure(eagerness=eagerness)
                    completer.open(hole, holes.indentation(hole.lines[0]))
                    editor.sync(model=True)
                    type_hole(hole, completer, scores[eagerness], paced=False)
                completer.close()
    return scores


def main() -> None:
    with plot("saved-precision", "precision, %", "keys saved, %") as axes:
        for model, label in MODELS.items():
            scores = sweep(model)
            table([label, *COLUMNS[:3]], ([value, *s.quality()] for value, s in scores.items()))
            points = [(100 * score.precision, 100 * score.saved) for score in scores.values()]
            axes.plot(*zip(*points, strict=True), "o-", label=label)
            for value, point in zip(scores, points, strict=True):
                axes.annotate(f"{value:g}", point, xytext=(4, 4), textcoords="offset points")


if __name__ == "__main__":
    main()

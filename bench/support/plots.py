"""The plots of docs/performance.md."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[2] / "docs"


@contextmanager
def plot(name: str, x: str, y: str) -> Iterator[Axes]:
    figure = Figure((6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.grid(alpha=0.3)
    yield axes
    axes.legend()
    DOCS.mkdir(exist_ok=True)
    with matplotlib.rc_context({"savefig.dpi": 110}):
        figure.savefig(DOCS / f"{name}.png", metadata={"Software": None})

"""The predictor's inputs for a set of holes, without a daemon and without real time."""

import random
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from warmline.assist.completion import prompt_windows, working_set
from warmline.assist.retrieval.finder import WORKING_SET_HITS
from warmline.assist.state.cursor import Cursor, joined
from warmline.daemon.config import folders
from warmline.index.indexer import Indexer, Options
from warmline.index.messages import Query
from warmline.index.query.recall import Recall, file_weights
from warmline.index.storage.segments import Segment, flatten, write_segment
from warmline.kvcache import host
from warmline.kvcache.prompt import Stable
from warmline.kvcache.service import ModelHost

from . import corpus, holes

SHORT_SHARE = 0.25  # of lines, for which the model has only the short prompt


@dataclass(frozen=True)
class Case:
    """One line to be typed."""

    line: bytes
    recall: Recall
    odds: Callable[[bytes], np.ndarray] | None

    @property
    def indent(self) -> int:
        return len(self.line) - len(self.line.lstrip())


class Reader:
    """The small model, with the prompts that the daemon would give it."""

    def __init__(self) -> None:
        places = folders()
        self.host = ModelHost(lambda *event: None, places.cache, places.models, host.Options())
        self.loaded = self.host.load(self.host.obtain("small")[1])

    def window(
        self, indexer: Indexer, root: Path, cursor: Cursor, short: bool
    ) -> prompt_windows.PromptWindow:
        if short:
            return prompt_windows.short(cursor, self.loaded, Stable(root.name))
        query = Query(working_set.query(cursor), [root], [], WORKING_SET_HITS, code=True)
        return prompt_windows.full(
            cursor, self.loaded, Stable(root.name), indexer.search(query).hits
        )

    def odds(
        self, window: prompt_windows.PromptWindow, cursor: Cursor
    ) -> Callable[[bytes], np.ndarray]:
        def after(text: bytes) -> np.ndarray:
            typed = window.lead(cursor) + text
            while not (forecast := self.host.forecast(window.prompt, typed)):
                self.host.warm(window.prompt, typed, 1.0)
            return forecast.odds

        return after


@contextmanager
def indexed(
    package: str, count: int, seed: int, wanted: Callable[[str], bool] = holes.is_code
) -> Iterator[tuple[Path, list[holes.Hole], Indexer]]:
    """A copy of `package` with holes cut in it, searchable by words."""
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, corpus.name(package))
        cut = holes.cut(corpus.fetch(package), root, count, seed, wanted)
        indexer = Indexer(lambda *event: None, Path(scratch), Path(scratch), Options())
        indexer.open(root)
        while indexer.update(root, rescan=False).counts.unread:
            pass
        yield root, cut, indexer
        indexer.close(root)


def cases(
    package: str, count: int, seed: int, reader: Reader | None = None, varied: bool = False
) -> Iterator[Case]:
    """With `varied`, also comments, imports, new files, and files with no repository."""
    rng = random.Random(f"{package} {seed}")
    wanted = (lambda line: bool(line.strip())) if varied else holes.is_code
    with indexed(package, count, seed, wanted) as (root, cut, indexer):
        files = sorted(str(path.relative_to(root)) for path in root.rglob("*") if path.is_file())
        texts = ((path, (root / path).read_text(encoding="utf-8")) for path in files)
        segment = Segment(write_segment(root.parent, texts))
        for hole in cut:
            path = str(hole.path.relative_to(root))
            below = [] if varied and rng.random() < 0.25 else hole.after.split("\n")
            alone = varied and rng.random() < 0.4
            before = hole.before.split("\n")[:-1]
            if varied and rng.random() < 0.6:
                before, below = before[-rng.randint(1, 25) :], below[: rng.randint(0, 10)]
            segments = [] if alone else [(segment, file_weights(segment, path, {}, [path]))]
            window, short = None, varied or rng.random() < SHORT_SHARE
            for i, line in enumerate(hole.lines):
                above, indent = (
                    [*before, *hole.lines[:i]],
                    holes.indentation(line),
                )
                cursor = Cursor("", None, path, [*above, indent, *below], len(above), len(indent))
                recall = Recall(flatten(joined(above)), flatten(joined(below)), b"", segments)
                window = window or (reader and reader.window(indexer, root, cursor, short))
                yield Case(line.encode(), recall, reader and reader.odds(window, cursor))

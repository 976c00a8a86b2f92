"""Line accuracy, with each source of context switched off in turn: `python -m bench.accuracy`."""

import argparse
import random
import re
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from warmline.assist.completion import prompt_windows
from warmline.assist.completion.predictor import NEWLINE, normalise
from warmline.assist.state.cursor import Cursor
from warmline.kvcache.prompt import Stable

from .drivers.harness import Editor, table
from .replay import fresh_daemon, prepare
from .support import corpus, holes, offline

# Those with the same prompt follow each other, so that it is warmed once.
SETUPS = {
    "Everything": [],
    "Without recall from other files": ["recall"],
    "Without the working set": ["working-set"],
    "Without the snapshot": ["snapshot"],
    "The current file only, with recall from it": ["recall", "working-set", "snapshot"],
}
ALONE = "The model alone, with the current file only"

Place = tuple[str, int, int, str]  # the text in the hole, the cursor, and the rest of its line


def places(hole: holes.Hole, rng: random.Random) -> Iterator[Place]:
    """For each line, a boundary between tokens in its first half."""
    for i, line in enumerate(hole.lines):
        indent = len(holes.indentation(line))
        ends = (token.end() for token in re.finditer(r"\w+|\S", line))
        column = rng.choice([indent, *(end for end in ends if 2 * end < len(line) + indent)])
        yield "\n".join([*hole.lines[:i], line[:column]]), hole.line + i, column, line[column:]


def daemon_results(
    editor: Editor, hole: holes.Hole, spots: list[Place]
) -> Iterator[tuple[str, bool]]:
    uri = hole.path.as_uri()
    for name, without in SETUPS.items():
        editor.configure(without=[*without, "run-ahead"], max_lines=1)
        if without != ["recall"]:
            editor.notify("textDocument/didClose", textDocument={"uri": uri})
        for typed, row, column, rest in spots:
            editor.open(uri, hole.text(typed))
            editor.focus(uri, row, column)
            if row == hole.line:
                editor.sync(model=True)
            items = editor.complete(uri, row, column, invoked=True)[1].result()["items"]
            yield name, "".join(item["insertText"] for item in items).rstrip() == rest
    editor.notify("textDocument/didClose", textDocument={"uri": uri})


def alone(
    reader: offline.Reader, root: Path, hole: holes.Hole, spots: list[Place]
) -> Iterator[bool]:
    """Greedy decoding with token healing, on the lines above and below the cursor."""
    path, window = str(hole.path.relative_to(root)), None
    for typed, row, column, rest in spots:
        cursor = Cursor("", None, path, hole.text(typed).split("\n"), row, column)
        window = window or prompt_windows.full(cursor, reader.loaded, Stable(root.name), [])
        odds, line = reader.odds(window, cursor), (cursor.typed + rest).encode()
        yield all(
            normalise(odds(line[:end]), line[:end].lstrip()).argmax() == byte
            for end, byte in enumerate([*line, NEWLINE])
            if end >= len(cursor.typed.encode())
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--holes", type=int, default=28, help="in each package")
    options, rng, reader = parser.parse_args(), random.Random(1), offline.Reader()
    right: dict[str, list[bool]] = defaultdict(list)
    for package in corpus.HELD_OUT:
        root, cut = prepare(package, options.holes, seed=1)
        with fresh_daemon("small") as daemon:
            editor = daemon.editor(root)
            editor.sync(embeddings=True, model=True)
            for hole in cut:
                spots = list(places(hole, rng))
                for name, result in daemon_results(editor, hole, spots):
                    right[name].append(result)
                right[ALONE] += alone(reader, root, hole, spots)
            print(f"{package}: {len(cut)} holes", file=sys.stderr)
    rows = ([name, len(found), f"{statistics.mean(found):.1%}"] for name, found in right.items())
    table(["", "lines", "exact"], rows)


if __name__ == "__main__":
    main()

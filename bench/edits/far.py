"""How soon an edit is proposed in another file of Django: `python -m bench.edits.far`."""

import random
import re
import tempfile
import time
from pathlib import Path

from warmline.daemon.replay.typist import DaemonEditor
from warmline.lsp.client import place

from ..drivers.harness import Daemon, percentile, table
from ..support import corpus

RENAMES, MAX_STEPS = 100, 30
FUNCTION = re.compile(r"def ([a-z]+_\w+)\(")


def main() -> None:
    root, seconds = corpus.fetch(corpus.DJANGO), {"this file": [], "another file": []}
    texts = {file: file.read_text(encoding="utf-8") for file in sorted(root.rglob("*.py"))}
    files = {file.as_uri(): file for file in texts}
    functions = [
        (file, row, match)
        for file, text in texts.items()
        for row, match in enumerate(map(FUNCTION.match, text.split("\n")))
        if match
    ]
    # On battery the backlog of vectors waits, and next edits need none.
    with (
        tempfile.TemporaryDirectory() as home,
        Daemon(Path(home), "none", {"power": "battery"}) as daemon,
    ):
        daemon.editor(root).sync()
        for file, row, match in random.Random(1).sample(functions, RENAMES):
            client, editors = daemon.editor(root), {}
            uri, text = file.as_uri(), "_renamed"
            start = end = row, match.end(1)
            for _ in range(MAX_STEPS):  # Each proposal is taken, and none is saved.
                if uri not in editors:
                    editors[uri] = DaemonEditor(client, False)
                    editors[uri].open(files[uri], texts[files[uri]])
                editors[uri].replace(start, end, text)
                asked = time.perf_counter()
                if not (
                    edits := client.request("warmline/nextEdit", **place(uri, *start))["edits"]
                ):
                    break
                is_here = edits[0]["textDocument"]["uri"] == uri
                seconds["this file" if is_here else "another file"].append(
                    time.perf_counter() - asked
                )
                uri, text = edits[0]["textDocument"]["uri"], edits[0]["newText"]
                start, end = (
                    (at["line"], at["character"])
                    for at in map(edits[0]["range"].get, ("start", "end"))
                )
            client.close()
    rows = (
        [where, len(times), *(f"{1000 * percentile(times, rank):.0f} ms" for rank in (50, 95))]
        for where, times in seconds.items()
    )
    table(["the proposal is in", "proposals", "median", "p95"], rows)


if __name__ == "__main__":
    main()

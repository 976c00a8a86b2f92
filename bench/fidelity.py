"""What a chat model recalls of facts planted in its context: `python -m bench.fidelity`."""

import argparse
import random
import statistics
import tempfile
from pathlib import Path

from .drivers.harness import Daemon, Editor, table
from .support import corpus
from .support.plots import plot

DEPTHS = (0, 25, 50, 75, 100)  # per cent
FILLS = (0.12, 0.25, 0.45)  # of the window; a pack takes at most half
NAMES = ("walrus", "teapot", "glacier", "violin", "saffron")
CHARACTERS_PER_TOKEN = 3.6


def probe(editor: Editor, filler: str, characters: int, rng: random.Random) -> list[bool]:
    """Plants a fact at each depth, and asks for each in a conversation of its own."""
    start = rng.randrange(len(filler) - characters)
    lines = filler[start : start + characters].split("\n")[1:-1]
    facts = [(f"{name.upper()}_LIMIT", str(rng.randrange(1000, 10_000))) for name in NAMES]
    rng.shuffle(facts)
    for depth, (name, value) in reversed([*zip(DEPTHS, facts, strict=True)]):
        lines.insert(depth * len(lines) // 100, f"{name} = {value}")
    editor.open(uri := "untitled:probe", "\n".join(lines))
    span = {"start": {"line": 0, "character": 0}, "end": {"line": len(lines), "character": 0}}
    options = {"textDocument": {"uri": uri}, "range": span, "tier": "warm", "maxTokens": 32}
    answers = [editor.chat(f"What is the value of {name}?", **options) for name, _ in facts]
    assert all(answer["context"]["items"] for answer in answers), "the text did not fit"
    return [value in answer["text"] for answer, (_, value) in zip(answers, facts, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="small", help="as WARMLINE_MODEL")
    parser.add_argument("--url", help="an endpoint to ask instead")
    parser.add_argument("--window", type=int, default=8192)
    parser.add_argument("--trials", type=int, default=4)
    options, rng = parser.parse_args(), random.Random(1)
    files = sorted(corpus.fetch("tornado==6.4.2").glob("tornado/[a-z]*.py"))
    filler = "".join(file.read_text() for file in files)
    settings = {"chat_window": options.window, "chat_model": options.model}
    if options.url:
        settings |= {"warm.url": options.url, "warm.window": options.window}
    recalled = {}
    with tempfile.TemporaryDirectory() as home, Daemon(Path(home), "none", settings) as daemon:
        editor = daemon.editor()
        for fill in FILLS:
            characters = int(fill * options.window * CHARACTERS_PER_TOKEN)
            trials = [probe(editor, filler, characters, rng) for _ in range(options.trials)]
            recalled[f"{fill:.0%} of the window"] = [
                round(100 * statistics.mean(found)) for found in zip(*trials, strict=True)
            ]
    table(["recalled, %", *map(str, DEPTHS)], ([name, *row] for name, row in recalled.items()))
    with plot("fidelity", "depth of the fact, % of the text", "recalled, %") as axes:
        for (name, shares), marker in zip(recalled.items(), "os^", strict=True):
            axes.plot(DEPTHS, shares, marker=marker, alpha=0.8, label=name)
        axes.set(ylim=(-5, 105), xticks=DEPTHS)


if __name__ == "__main__":
    main()

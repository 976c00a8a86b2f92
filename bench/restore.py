"""Time to the first token, from a snapshot on disk and from nothing: `python -m bench.restore`."""

import os
import statistics
import tempfile
import time
from pathlib import Path

from warmline.daemon.config import folders
from warmline.kvcache.chat import ChatHost
from warmline.kvcache.dialogue import Dialogue, Message
from warmline.kvcache.host import Options
from warmline.kvcache.prompt import Excerpt, Stable

from .drivers.harness import table
from .shapes import small_model
from .support import corpus

TOKENS, RUNS = 2000, 3
QUESTION = "Which function in this file splits a long line of text, and what is returned?"
BATCH_SECONDS = 1.0  # so that the cold prefill runs in full batches


def first_token(host: ChatHost, dialogue: Dialogue) -> None:
    while not ((spoken := host.speak(dialogue, (), 1, BATCH_SECONDS)).tokens or spoken.ended):
        pass


def uncache(folder: Path) -> None:
    """So that the read really comes from the disk."""
    for path in folder.rglob("*.kv") if hasattr(os, "posix_fadvise") else ():
        with path.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        host = ChatHost(lambda *event: None, Path(scratch), folders().models, Options())
        host.load(small_model())
        text = (corpus.fetch(corpus.HELD_OUT[0]) / "rich/text.py").read_text()[: 5 * TOKENS]
        while host.count([text])[0] > TOKENS - 35:  # the template and the instruction add those
            text = text[:-20]
        stable = Stable("rich", (Excerpt("text.py", text),))
        dialogue = Dialogue(stable, (Message("user", (QUESTION,)),))
        colds, restores, warms = [], [], []
        for _ in range(RUNS):
            host.release(stable.owner)
            start = time.perf_counter()
            first_token(host, dialogue)
            colds.append(time.perf_counter() - start)
            tokens = host.store_snapshot(stable).tokens
            host.release(stable.owner)
            uncache(Path(scratch))
            start = time.perf_counter()
            assert host.restore_snapshot(stable)
            restores.append(time.perf_counter() - start)
            first_token(host, dialogue)
            warms.append(time.perf_counter() - start)
        print(f"A snapshot of {tokens} tokens, and a question of {host.count([QUESTION])[0]}.")
    times = {"Cold": colds, "From the snapshot": warms, "The restore alone": restores}
    cold, *_ = medians = [statistics.median(seconds) for seconds in times.values()]
    rows = zip(times, medians, strict=True)
    table(
        ["", "ms", "times shorter"], ([n, f"{s * 1000:,.0f}", f"{cold / s:.0f}"] for n, s in rows)
    )


if __name__ == "__main__":
    main()

"""What Warmline costs a laptop with Django open: idle CPU, memory, and a second window."""

import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import psutil

from .drivers.harness import Daemon, Editor, cpu_seconds, megabytes, row, table
from .support import corpus

IDLE_SECONDS = 60
SETTLE_SECONDS = 20  # for the index to be compacted
FILES = ("db/models/query.py", "http/request.py", "forms/fields.py", "urls/resolvers.py")
WINDOWS = 10


def pids(editor: Editor) -> list[int]:
    return [*editor.status()["pids"], editor.process.pid]


def idle(label: str, editor: Editor) -> None:
    working = f"{megabytes(pids(editor)):.0f}"
    time.sleep(SETTLE_SECONDS)
    watched = pids(editor)
    before = cpu_seconds(watched)
    time.sleep(IDLE_SECONDS)
    share = (cpu_seconds(watched) - before) / IDLE_SECONDS
    each = ", ".join(f"{megabytes([pid]):.0f}" for pid in watched)
    private = sum(_private(psutil.Process(pid).memory_info()) for pid in watched) / 1e6
    row([label, f"{share:.2%}", f"{megabytes(watched):.0f} ({each})", f"{private:.0f}", working])


def _private(memory: Any) -> int:
    """What no file backs, so that the system cannot take it back without swapping."""
    return memory.rss - getattr(memory, "shared", 0)


def work(editor: Editor, root: Path) -> None:
    for name in FILES:
        file = root / "django" / name
        editor.open(file.as_uri(), text := file.read_text(), "python")
        for line in range(40, text.count("\n"), 400):
            editor.focus(file.as_uri(), line, 0)
            editor.sync(model=True)
            editor.complete(file.as_uri(), line, 0, invoked=True)[1].result()
        editor.search(f"how does {name} work")


def second_windows(daemon: Daemon, first: Editor, root: Path) -> None:
    file, times, sizes = root / "django" / FILES[1], [], []
    for _ in range(WINDOWS):
        before, start = megabytes(pids(first)), time.perf_counter()
        editor = daemon.editor(root)
        editor.open(file.as_uri(), file.read_text(), "python")
        editor.status()
        times.append((time.perf_counter() - start) * 1000)
        sizes.append(megabytes([*pids(first), editor.process.pid]) - before)
        editor.close()
    print(
        f"\nA second window is served after {statistics.median(times):.0f} ms (at most "
        f"{max(times):.0f}), and adds {statistics.median(sizes):.0f} MB (at most {max(sizes):.0f})."
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Daemon(Path(scratch, "home"), "small") as daemon:
        root = Path(shutil.copytree(corpus.fetch(corpus.DJANGO), Path(scratch, "code")))
        editor = daemon.editor(root, reportState=True)
        editor.sync(embeddings=True, model=True)
        work(editor, root)
        table(["", "idle CPU", "MB (daemon, workers, forwarder)", "private", "after work"])
        idle("The small model loaded", editor)
        editor.chat("How are URLs resolved?", maxTokens=32)
        editor.sync(model=True)
        idle("And loaded for chat too", editor)
        daemon.configure({"unload_minutes": 0.1})
        idle("Unloaded", editor)
        daemon.configure({})
        daemon.editor(passive=True).close()
        start = time.perf_counter()
        editor.focus((root / "django" / FILES[0]).as_uri(), 40, 0)
        while not (snapshots := editor.status()["snapshots"]):
            time.sleep(0.01)
        waited = time.perf_counter() - start
        print(f"\nThe model is back {waited:.1f} s after a key ({snapshots[0]['origin']}).")
        editor.sync(model=True)
        second_windows(daemon, editor, root)


if __name__ == "__main__":
    main()

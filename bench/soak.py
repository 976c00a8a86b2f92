"""Four windows type, save, search, chat and take notes while branches switch and processes fail.

A process is killed, or a worker is hung by stopping it for good.

With `--kills 0 --hangs 0 --pause 20`, it shows whether memory and disk level off. Chat, snapshots
and compaction all wait for a pause, so without one their memory is hardly used.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from warmline.index.storage import budget, embedder
from warmline.index.storage.store import Store

from .drivers.harness import Daemon, Editor, megabytes, row, table
from .support import corpus

WINDOWS = 4
KEY_SECONDS = 0.2
SWITCH_SECONDS = 45
ANSWER_SECONDS = 120
SAMPLES = 15


class Window(threading.Thread):
    def __init__(
        self, editor: Editor, files: list[Path], seed: int, end: float, pause: float = 0
    ) -> None:
        super().__init__()
        self._pause = pause
        self.editor, self._files, self._random, self._end = editor, files, random.Random(seed), end
        self.replies: list[Future[Any]] = []
        self.notes: list[tuple[str, Future[Any]]] = []
        self.saves = 0

    def run(self) -> None:
        texts = {file: file.read_text() for file in self._files}
        lines = [line for text in texts.values() for line in text.split("\n") if 8 < len(line) < 60]
        while time.monotonic() < self._end:
            file = self._random.choice(self._files)
            text, line = texts[file], self._random.choice(lines).strip()
            uri, last = file.as_uri(), text.count("\n")
            self.editor.open(uri, text, "python")
            self.editor.focus(uri, last, 0)
            for column, key in enumerate(line):
                self.editor.insert(uri, last, column, key)
                self.replies.append(self.editor.complete(uri, last, column + 1)[1])
                time.sleep(KEY_SECONDS)
            file.write_text(f"{text}{line}\n")
            self.saves += 1
            self.editor.notify("textDocument/didSave", textDocument={"uri": uri})
            self._ask(line)
            self.editor.notify("textDocument/didClose", textDocument={"uri": uri})
            time.sleep(self._random.uniform(0, 6))
            if (left := (self._end - time.monotonic()) % 60) < self._pause:
                time.sleep(left)

    def _ask(self, line: str) -> None:
        self.replies.append(self.editor.send("warmline/search", query=line)[1])
        if self._random.random() < 0.5:
            text = f"Note {len(self.notes)} of {self.name}."
            self.notes.append(
                (text, self.editor.send("warmline/memory/add", kind="note", text=text)[1])
            )
            self.replies.append(self.notes[-1][1])
        if self._random.random() < (0.05 if self._pause else 0.02):
            self.replies.append(self.editor.send("warmline/chat", message=line, maxTokens=8)[1])


def git(root: Path, *arguments: str) -> None:
    identity = ["-c", "user.name=soak", "-c", "user.email=soak@example.org"]
    subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)


def repository(root: Path) -> list[Path]:
    """Two branches that differ in every file. Returns the files that both have."""
    shutil.copytree(corpus.fetch("httpx==0.28.1"), root)
    files = sorted(file for file in root.rglob("*.py") if file.stat().st_size)
    for command in ("init -b main", "add .", "commit -m main", "switch -c other"):
        git(root, *command.split())
    for file in files:
        file.write_text(file.read_text().replace("response", "reply") + "BRANCH = 2\n")
    shutil.copytree(corpus.fetch("jinja2==3.1.4"), root / "vendor")
    for command in ("add .", "commit -m other"):
        git(root, *command.split())
    return files


def processes(daemon: Daemon, forwarders: bool = False) -> list[psutil.Process]:
    """Those of this daemon alone, known by its private WARMLINE_HOME."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_ours = process.environ().get("WARMLINE_HOME") == str(daemon.home)
            if is_ours and (forwarders or "-m" in process.cmdline()):
                found.append(process)
    return found


def sizes(daemon: Daemon) -> list[object]:
    by_age = sorted(processes(daemon), key=psutil.Process.create_time)
    each = [round(megabytes([process.pid])) for process in by_age]
    return [sum(each), ", ".join(map(str, each)), round(budget.size(daemon.home) / 1e6)]


def disturb(daemon: Daemon, root: Path, seconds: float, kills: int, hangs: int = 0) -> Counter[str]:
    chance, start, done = random.Random(0), time.monotonic(), Counter[str]()
    events = [(chance.uniform(0, seconds), "kill") for _ in range(kills)]
    events += [(chance.uniform(0, seconds), "hang") for _ in range(hangs)]
    events += [(at, "switch") for at in range(SWITCH_SECONDS, int(seconds), SWITCH_SECONDS)]
    events += [(seconds * (i + 1) / SAMPLES, "sample") for i in range(SAMPLES)]
    table(["minute", "memory, MB", "of each process, oldest first", "disk, MB"])
    for at, event in sorted(events):
        time.sleep(max(0, start + at - time.monotonic()))
        if event == "switch":
            git(root, "switch", "--force", ("main", "other")[done["branch switches"] % 2])
            done["branch switches"] += 1
        elif event == "sample":
            with suppress(OSError, psutil.Error):  # it went while it was being counted
                row([f"{at / 60:g}", *sizes(daemon)])
        while event in ("kill", "hang"):
            time.sleep(0.05)
            with suppress(psutil.Error, IndexError):  # until there is one to kill
                victim = chance.choice(processes(daemon))
                kind = "daemon" if "--detach" in victim.cmdline() else "worker"
                if event == "kill":
                    victim.kill()
                    done[f"{kind}s killed"] += 1
                    break
                if kind == "worker":
                    victim.suspend()
                    done["workers hung"] += 1
                    break
    return done


def stored(daemon: Daemon, editor: Editor) -> tuple[Any, ...]:
    """All that a search rests on: the chunks, their terms and their vectors."""
    editor.sync(embeddings=True)
    daemon.close_editors()
    daemon.stop()
    [folder] = (daemon.home / "cache/index").iterdir()
    store = Store(folder, embedder.DEFAULT)
    files, vectors = store.files(), dict(zip(*store.vectors(), strict=True))
    terms = sorted(match[:2] for match in store.matches(["py", "metadata"], 10**6, None))
    return files, terms, {key: vectors[key].tobytes() for f in files.values() for key in f.keys}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--hangs", type=int, default=30)
    parser.add_argument("--pause", type=float, default=0, help="idle seconds in each minute")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Daemon(Path(scratch, "home"), "small") as daemon:
        files = repository(root := Path(scratch, "code"))
        daemon.editor(root).sync(embeddings=True, model=True)
        end = time.monotonic() + options.minutes * 60
        windows = [
            Window(daemon.editor(root), files[i::WINDOWS], i, end, options.pause)
            for i in range(WINDOWS)
        ]
        for window in windows:
            window.start()
        done = disturb(daemon, root, options.minutes * 60, options.kills, options.hangs)
        for window in windows:
            window.join()
        replies = [reply for window in windows for reply in window.replies]
        answered, unanswered = wait(replies, ANSWER_SECONDS)
        errors = Counter(str(e)[:90] for reply in answered if (e := reply.exception()))
        notes = {
            t for w in windows for t, reply in w.notes if reply.done() and not reply.exception()
        }
        editor = windows[0].editor
        kept = {item["text"] for item in editor.request("warmline/memory/list")["items"]}
        warnings = Counter(warning[:200] for warning in editor.warnings)
        lived = stored(daemon, editor)
        left = processes(daemon, forwarders=True)
        with Daemon(Path(scratch, "fresh"), "none") as fresh:
            is_equal = lived == stored(fresh, fresh.editor(root))
        counts = {"requests": len(replies), "saves": sum(w.saves for w in windows), **done}
        faults = {
            "notes lost": len(notes - kept),
            "requests unanswered": len(unanswered),
            "processes left": len(left),
            "index differs from a fresh one": int(not is_equal),
        }
        print()
        table(["", "count"], (counts | {"notes acknowledged": len(notes)} | faults).items())
        print()
        table(["error reply or warning", "count"], (errors + warnings).most_common())
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()

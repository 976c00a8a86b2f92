"""The typing replay: `python -m bench.replay`. docs/performance.md describes it."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from warmline.daemon.config import folders
from warmline.kvcache.models import obtain

from .drivers.harness import Daemon, Editor, cpu_seconds, row, table, tool
from .drivers.peer import Peer, llama_server
from .drivers.typist import COLUMNS, HoleScore, replay
from .support import corpus, holes

# Kept between runs, so that vectors are computed once. Nothing learned from typing is kept.
WORK = corpus.CACHE / "replay"
LONG_QUESTION, QUEUED_QUESTIONS = "Explain at length how errors are handled.", 50


class Warmline:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._uri, self._row, self._column, self._request = "", 0, 0, 0

    def open(self, hole: holes.Hole, typed: str) -> None:
        self._uri, self._row, self._column = hole.path.as_uri(), hole.line, len(typed)
        self._editor.open(self._uri, hole.text(typed))
        self._editor.focus(self._uri, self._row, self._column)

    def insert(self, text: str) -> None:
        self._editor.insert(self._uri, self._row, self._column, text)
        if "\n" in text:
            self._row, self._column = self._row + 1, -1
        self._column += len(text)

    def ask(self, invoked: bool = False) -> Future[str]:
        self._request, reply = self._editor.complete(self._uri, self._row, self._column, invoked)
        text: Future[str] = Future()

        def answered(_: object) -> None:
            if not reply.exception():
                text.set_result("".join(item["insertText"] for item in reply.result()["items"]))

        reply.add_done_callback(answered)
        return text

    def give_up(self) -> None:
        self._editor.notify("$/cancelRequest", id=self._request)

    def close(self) -> None:
        self._editor.notify("textDocument/didClose", textDocument={"uri": self._uri})

    def cpu_seconds(self) -> float:
        return cpu_seconds([*self._editor.status()["pids"], self._editor.process.pid])


def prepare(package: str, count: int, seed: int) -> tuple[Path, list[holes.Hole]]:
    root = WORK / corpus.name(package)
    shutil.rmtree(root, ignore_errors=True)
    return root, holes.cut(corpus.fetch(package), root, count, seed)


def fresh_daemon(model: str, settings: dict[str, Any] | None = None) -> Daemon:
    for pattern in ("usage-*", "index/*/saves-*", "snapshots/*/*/ledger-*"):
        for learned in WORK.glob(f"home/cache/{pattern}"):
            learned.unlink()
    return Daemon(WORK / "home", model, settings)


@contextmanager
def beside(load: str | None, daemon: Daemon, root: Path) -> Iterator[None]:
    with ExitStack() as stack:
        if load == "busy":
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: 1"]))
            stack.callback(process.kill)
        elif load == "indexing":
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "django")
            shutil.copytree(corpus.fetch(corpus.DJANGO), copy)
            daemon.editor(copy)
        elif load == "chat":
            asker = daemon.editor(root)
            asker.chat("Hello", maxTokens=1)
            for _ in range(QUEUED_QUESTIONS):  # one conversation, so they are answered in turn
                asker.send("warmline/chat", message=LONG_QUESTION, conversation=str(id(asker)))
        yield


def show(name: str, score: HoleScore) -> None:
    row([name, f"{score.characters:,}", *score.figures()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="*", default=corpus.HELD_OUT)
    parser.add_argument("--holes", type=int, default=10, help="in each package")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--model", default="small", help="as WARMLINE_MODEL")
    parser.add_argument(
        "--load", choices=("indexing", "busy", "chat"), help="run this beside the replay"
    )
    parser.add_argument("--set", default="", metavar="TOML", help="settings")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    with_peer = not options.no_peer and options.model != "none"
    if with_peer and not tool("llama-server"):
        sys.exit("The peer needs llama-server: run `make tools`, or pass --no-peer.")

    table(["", "characters", *COLUMNS])
    ours, every_hole = HoleScore(), []
    for package in options.packages:
        root, cut = prepare(package, options.holes, options.seed)
        with fresh_daemon(options.model, tomllib.loads(options.set)) as daemon:
            editor = daemon.editor(root)
            editor.sync(embeddings=True, model=True)
            with beside(options.load, daemon, root):
                show(package, score := replay(cut, Warmline(editor)))
        ours, every_hole = ours + score, every_hole + cut
    show("Warmline", ours)
    if with_peer:
        model = obtain(options.model, folders().models, lambda *progress: None)
        with llama_server(tool("llama-server"), model) as server:
            show("llama-server", replay(every_hole, Peer(server)))


if __name__ == "__main__":
    main()

"""How quickly input past each limit is refused, with each process's memory capped. Linux only."""

import itertools
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from warmline.assist.state.buffers import MAX_BUFFER
from warmline.index.sources.ignore import MAX_FILES
from warmline.lsp import framing
from warmline.lsp.address import address, attach
from warmline.lsp.client import RequestFailed
from warmline.lsp.protocol import MAX_REQUESTS

from .drivers.harness import Daemon, Editor, row, table

HEADROOM = 256 * 2**20  # that a process may allocate, beyond what it has


def cap(pids: list[int]) -> None:
    for pid in pids:
        size = psutil.Process(pid).memory_info().data + HEADROOM
        resource.prlimit(pid, resource.RLIMIT_DATA, (size, size))


def raw(editor: Editor, data: bytes) -> object:
    reply = editor.expect(None)
    editor.write(data)
    return reply.result()


def saved(editor: Editor, file: Path, text: str) -> object:
    file.write_text(text)
    [root] = editor.sync()["roots"]
    file.unlink()
    return root["skipped"] or f"indexed as {root['chunks'] - 1} chunks"


def opened(editor: Editor, text: str, column: int) -> object:
    editor.open("untitled:1", text)
    return editor.complete("untitled:1", 0, column)[1].result()


def flood(editor: Editor) -> object:
    requests = range(1000, 1002 + 2 * MAX_REQUESTS)
    replies = [editor.expect(request) for request in requests]
    editor.write(b"".join(framing.encode(id=i, method="warmline/sync") for i in requests))
    return next(filter(None, (reply.exception() for reply in reversed(replies))))


def deaf(daemon: Daemon) -> object:
    connection = attach(address(daemon.home.resolve()))
    assert connection
    with connection, suppress(ConnectionError):
        connection.sendall(framing.encode(id=0, method="initialize", params={"capabilities": {}}))
        for request in itertools.count(1):  # each reply quotes the method
            connection.sendall(framing.encode(id=request, method="x" * 2**20))
    return "closed"


def configured(daemon: Daemon, editor: Editor, text: str) -> object:
    (daemon.home / "config.toml").write_text(text)
    daemon.editor()  # a new connection has the file read at once
    editor.status()
    return editor.warnings[-1]


def crowded(folder: Path) -> Path:
    for number in range(MAX_FILES + 1000):
        if number % 100 == 0:
            (inside := folder / f"p{number // 100}").mkdir(parents=True)
        os.close(os.open(inside / f"m{number}.py", os.O_CREAT))
    return folder


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, Daemon(Path(scratch, "home"), "none") as daemon:
        (root := Path(scratch, "code")).mkdir()
        (root / "a.py").write_text("x = 1\n")
        many, file = crowded(Path(scratch, "many")), root / "b.js"
        large, lines = "value = compute(rows)\n" * 2_400_000, "[\n" * 10_000 + "]\n" * 10_000
        words = "word " * 2_000_000
        cases: dict[str, Callable[[Editor], object]] = {
            "A message of 1 GB": lambda e: raw(e, b"Content-Length: 1000000000\r\n\r\n"),
            "A header without end": lambda e: raw(e, b"x" * 10**5),
            "JSON nested 100,000 deep": lambda e: raw(e, framing.frame(b"[" * 100_000)),
            "A query of 10 MB": lambda e: e.search(words),
            "A chat message of 10 MB": lambda e: e.chat(words),
            "A note of 10 MB": lambda e: e.request("warmline/memory/add", kind="note", text=words),
            "1,000 requests at once": flood,
            "64 MB of replies left unread": lambda e: deaf(daemon),
            "A config.toml of 50 MB": lambda e: configured(daemon, e, large),
            "A file of 50 MB": lambda e: saved(e, file, large),
            "A line of 1 MB": lambda e: saved(e, file, "a=1;" * 250_000),
            "10,000 nested brackets": lambda e: saved(e, file, f"x = {lines}"),
            "A buffer of 16 MB": lambda e: opened(e, large[: 2 * MAX_BUFFER], 5),
            "The cursor at column 1,000,000": lambda e: opened(e, "a=1;" * 250_000, 10**6),
            "A workspace of 201,000 files": lambda e: daemon.editor(many).search("x"),
        }
        first = daemon.editor(root)
        cap(before := first.sync(embeddings=True)["pids"])
        table(["", "ms", "result"])
        for name, case in cases.items():
            editor = daemon.editor(root)
            editor.sync()
            cap([editor.process.pid])
            start = time.perf_counter()
            try:
                result = case(editor)
            except RequestFailed as error:
                result = error
            elapsed = (time.perf_counter() - start) * 1000
            row([name, round(elapsed), str(result).replace(scratch, "")[:70]])
        if first.status()["pids"] != before:
            sys.exit("A process died.")


if __name__ == "__main__":
    main()

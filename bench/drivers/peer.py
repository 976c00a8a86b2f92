"""llama-server on loopback, driven as editor plug-ins drive it."""

import http.client
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from warmline.assist.state.documents import Document, Point
from warmline.daemon.replay.line import Offer
from warmline.daemon.replay.typist import Position

from ..support.holes import Hole
from .harness import cpu_seconds

WINDOW_LINES = 24
MAX_TOKENS = 32
START_SECONDS = 60


class LlamaServer:
    def __init__(self, pid: int, port: int) -> None:
        self.pid, self._port = pid, port
        self.url = f"http://127.0.0.1:{port}/v1"

    def call(self, path: str, **body: Any) -> Any:
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request("POST" if body else "GET", path, json.dumps(body) if body else None)
            return json.load(connection.getresponse())


@contextmanager
def llama_server(program: str, model: Path) -> Iterator[LlamaServer]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c 4096 -np 1 --cache-reuse 256".split()
    quiet = subprocess.DEVNULL
    with subprocess.Popen([program, "-m", model, *options], stdout=quiet, stderr=quiet) as process:
        try:
            server, deadline = LlamaServer(process.pid, port), time.monotonic() + START_SECONDS
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(OSError):
                    if server.call("/health").get("status") == "ok":
                        break
                time.sleep(0.1)
            else:
                raise RuntimeError(f"{program} did not start.")
            yield server
        finally:
            process.kill()


class Peer:
    """A window that holds still, one request in flight, whole lines, and typed-through reuse."""

    def __init__(self, server: LlamaServer) -> None:
        self._server = server
        self._in_flight = ThreadPoolExecutor(1)
        self._text = self._predicted = ""
        self._reply: Future[str] = Future()

    def open(self, hole: Hole, typed: str) -> None:
        self.warm("".join(hole.before.splitlines(keepends=True)[-WINDOW_LINES:]) + typed)

    def warm(self, text: str) -> None:
        self._text = text
        self._in_flight.submit(self._complete, text)

    def move(self, text: str) -> None:
        self._text = text

    def insert(self, text: str) -> None:
        self._text += text

    def ask(self) -> Future[str]:
        if rest := self._rest(self._text):
            self._reply = Future()
            self._reply.set_result(rest)
        else:
            self._reply = self._in_flight.submit(self._complete, self._text)
        return self._reply

    def give_up(self) -> None:
        self._reply.cancel()  # one that has started runs on, and may be typed through

    def close(self) -> None:
        self._predicted = ""

    def cpu_seconds(self) -> float:
        return cpu_seconds([self._server.pid])

    def _rest(self, text: str) -> str:
        predicted = self._predicted
        return predicted[len(text) :] if predicted.startswith(text) else ""

    def _complete(self, text: str) -> str:
        if not self._rest(text):
            options = {"n_predict": MAX_TOKENS, "temperature": 0, "stop": ["\n"]}
            reply = self._server.call("/completion", prompt=text, cache_prompt=True, **options)
            self._predicted = text + reply["content"]
        return self._rest(text)


class PeerEditor:
    """The peer, for the commit replay."""

    def __init__(self, server: LlamaServer) -> None:
        self._peer, self._document, self._top = Peer(server), Document("", "", ""), 0
        self.give_up = self._peer.give_up

    def open(self, file: Path, text: str) -> None:
        self._document.replace(text)

    def replace(self, start: Position, end: Position, text: str) -> None:
        lines = self._document.lines
        last = Point(len(lines) - 1, len(lines[-1]))
        self._document.replace(
            text, tuple(last if at[0] > last.row else Point(*at) for at in (start, end))
        )

    def focus(self, row: int) -> None:
        self._top = max(0, row - WINDOW_LINES)
        self._peer.warm(self._before((row, 0)))

    def ask(self, at: Position) -> Future[Offer]:
        self._peer.move(self._before(at))
        offer = Future[Offer]()
        reply = self._peer.ask()
        reply.add_done_callback(
            lambda _: reply.cancelled() or offer.set_result(Offer(reply.result()))
        )
        return offer

    def catch_up(self, checkout: bool) -> None:
        """It reads no files."""

    def close(self, file: Path) -> None:
        self._peer.close()

    def _before(self, at: Position) -> str:
        lines = self._document.lines
        return "\n".join([*lines[self._top : at[0]], lines[at[0]][: at[1]]])

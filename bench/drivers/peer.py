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
        self._text = "".join(hole.before.splitlines(keepends=True)[-WINDOW_LINES:]) + typed
        self._in_flight.submit(self._complete, self._text)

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

"""A small blocking client, for the command line, the benchmarks and the tests."""

import itertools
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

from . import framing

Json = dict[str, Any]


class RequestFailed(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class Client:
    def __init__(self, reader: BinaryIO, writer: BinaryIO) -> None:
        self.on_notification: Callable[[str, Any], None] = lambda method, params: None
        self.on_request: Callable[[str, Any], Any] = lambda method, params: None
        self._reader, self._writer = reader, writer
        self._ids = itertools.count(1)
        self._replies: dict[int | None, Future[Any]] = {}
        self._lock = threading.Lock()
        self.is_lost = False
        threading.Thread(target=self._read, daemon=True).start()

    @classmethod
    def over(cls, connection: socket.socket) -> Self:
        with connection:  # The two files keep the socket open after this.
            return cls(connection.makefile("rb"), connection.makefile("wb"))

    def initialize(self, folders: list[Path], encoding: str = "utf-32", **options: Any) -> Json:
        capabilities = {
            "general": {"positionEncodings": [encoding]},
            "window": {"workDoneProgress": True},
            "textDocument": {"inlineCompletion": {}},
        }
        named = [{"uri": folder.as_uri(), "name": folder.name} for folder in folders]
        params = {"workspaceFolders": named, "initializationOptions": options}
        result = self.request("initialize", capabilities=capabilities, **params)
        self.notify("initialized")
        return result

    def close(self) -> None:
        with suppress(OSError, ValueError):
            self.notify("exit")
            self._writer.close()

    def write(self, data: bytes) -> None:
        with self._lock, suppress(ConnectionError):  # the reader then fails every request
            self._writer.write(data)
            self._writer.flush()

    def notify(self, method: str, **params: Any) -> None:
        given = {} if method == "exit" else {"params": params}
        self.write(framing.encode(method=method, **given))

    def expect(self, request: int | None) -> Future[Any]:
        """Returns the future reply with this id. That to a malformed message has the id None."""
        reply = self._replies[request] = Future()
        if self.is_lost:
            self._fail_all()
        return reply

    def send(self, method: str, **params: Any) -> tuple[int, Future[Any]]:
        reply = self.expect(request := next(self._ids))
        given = {"params": params} if params else {}
        self.write(framing.encode(id=request, method=method, **given))
        return request, reply

    def request(self, method: str, **params: Any) -> Any:
        return self.send(method, **params)[1].result()

    def open(self, uri: str, text: str, language: str = "") -> None:
        item = {"uri": uri, "languageId": language, "version": 0, "text": text}
        self.notify("textDocument/didOpen", textDocument=item)

    def insert(self, uri: str, line: int, character: int, text: str) -> None:
        position = {"line": line, "character": character}
        change = {"range": {"start": position, "end": position}, "text": text}
        document = {"uri": uri, "version": 1}
        self.notify("textDocument/didChange", textDocument=document, contentChanges=[change])

    def focus(self, uri: str, line: int, character: int) -> None:
        self.notify("warmline/didFocus", **place(uri, line, character))

    def complete(
        self, uri: str, line: int, character: int, invoked: bool = False
    ) -> tuple[int, Future[Any]]:
        context = {"triggerKind": 1 if invoked else 2}
        method = "textDocument/inlineCompletion"
        return self.send(method, **place(uri, line, character), context=context)

    def _read(self) -> None:
        with suppress(OSError, framing.FramingError), self._reader:
            while (body := framing.read_body(self._reader)) is not None:
                self._dispatch(framing.decode(body))
        self.is_lost = True
        self._fail_all()

    def _dispatch(self, message: Json) -> None:
        if "method" not in message:
            reply = self._replies.pop(message["id"])
            if error := message.get("error"):
                reply.set_exception(RequestFailed(error["code"], error["message"]))
            else:
                reply.set_result(message.get("result"))
        elif "id" in message:
            with suppress(ValueError):  # closed meanwhile
                result = self.on_request(message["method"], message.get("params"))
                self.write(framing.encode(id=message["id"], result=result))
        else:
            self.on_notification(message["method"], message.get("params"))

    def _fail_all(self) -> None:
        with suppress(KeyError):
            while True:
                lost = RequestFailed(framing.REQUEST_FAILED, "The daemon closed the connection.")
                self._replies.popitem()[1].set_exception(lost)


def place(uri: str, line: int, character: int) -> Json:
    return {"textDocument": {"uri": uri}, "position": {"line": line, "character": character}}

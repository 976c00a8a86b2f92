"""pygls, mended for a daemon: every request gets one plain reply, and `exit` ends one window."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import JsonRPCNotification, JsonRPCRequestMessage, LanguageServerProtocol
from pygls.protocol.json_rpc import MsgId

from ..assist.interfaces import InvalidParams, Refused
from . import framing

log = logging.getLogger(__name__)

MAX_REQUESTS = 512  # in flight on one connection
TOO_MANY = f"Too many requests are waiting; the limit is {MAX_REQUESTS}."
INVALID_PARAMS, INTERNAL_ERROR, NOT_INITIALIZED, CANCELLED = -32602, -32603, -32002, -32800
COMPLETIONS = (types.TEXT_DOCUMENT_INLINE_COMPLETION, types.TEXT_DOCUMENT_COMPLETION)


class Protocol(LanguageServerProtocol):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.readers: dict[str, Callable[[Any], Any]] = {}  # of the params of our own methods
        self._completing: dict[str, MsgId] = {}
        # pygls's own documents break lines where the protocol does not, and its `exit` would
        # end the whole daemon.
        documents = (f"textDocument/did{event}" for event in ("Open", "Change", "Close"))
        for method in (*documents, types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, types.EXIT):
            del self.fm.builtin_features[method]

    def receive(self, body: bytes) -> None:
        try:
            data = framing.decode(body)
        except ValueError as error:
            return self._reject(None, framing.PARSE_ERROR, f"Bad JSON: {error}")
        method, request = data.get("method"), data.get("id")
        if not isinstance(request, int | str | None):
            return self._reject(None, framing.INVALID_REQUEST, "An id is a number or a string.")
        if method is None and ("result" in data or "error" in data):
            if request in self._result_types:  # to us, an error is the same as no result
                self._handle_response(request, data.get("result"))
        elif not isinstance(method, str) or data.get("jsonrpc") != "2.0":
            self._reject(request, framing.INVALID_REQUEST, "This is not a JSON-RPC 2.0 request.")
        elif request is None:
            self._notification(method, data)
        else:
            self._request(request, method, data)

    def supersede_completions(self) -> None:
        while self._completing:
            self._cancel(self._completing.popitem()[1])

    def cancel_all(self) -> None:
        for request in list(self._request_futures):
            self._cancel(request)

    def _cancel(self, request: MsgId) -> None:
        if future := self._request_futures.get(request):
            future.cancel()

    def _notification(self, method: str, data: dict[str, Any]) -> None:
        if self._workspace is None and method != types.EXIT:
            return
        try:
            message = self._typed(data, JsonRPCNotification(method, "2.0", data.get("params")))
        except InvalidParams as error:
            return self._server.report_server_error(error, JsonRpcException)
        self.handle_message(message)

    def _request(self, request: MsgId, method: str, data: dict[str, Any]) -> None:
        if self._workspace is None and method != types.INITIALIZE:
            return self._reject(request, NOT_INITIALIZED, "Send `initialize` first.")
        if self._shutdown or (self._workspace is not None and method == types.INITIALIZE):
            return self._reject(request, framing.INVALID_REQUEST, f"It is too late for {method}.")
        if request in self._request_futures:
            return self._reject(request, framing.INVALID_REQUEST, "That id is still in use.")
        if len(self._request_futures) > MAX_REQUESTS:
            return self._reject(request, framing.REQUEST_FAILED, TOO_MANY)
        try:
            plain = JsonRPCRequestMessage(request, method, "2.0", data.get("params"))
            message = self._typed(data, plain)
        except (InvalidParams, Refused) as error:
            code = framing.REQUEST_FAILED if isinstance(error, Refused) else INVALID_PARAMS
            return self._reject(request, code, str(error))
        if method in COMPLETIONS:
            if method in self._completing:
                self._cancel(self._completing[method])
            self._completing[method] = request
        self.handle_message(message)

    def _typed(self, data: dict[str, Any], plain: Any) -> Any:
        """Standard messages get lsprotocol's types, and ours those of `methods/params.py`."""
        if (kind := self.get_message_type(plain.method)) is None:
            if read := self.readers.get(plain.method):
                plain.params = read(plain.params)
            return plain
        try:
            return self._converter.structure(data, kind)
        except Exception as error:  # cattrs passes on whatever a field's validator raises
            raise InvalidParams(f"The params of {plain.method} are malformed.") from error

    def _reject(self, request: MsgId | None, code: int, message: str) -> None:
        assert self.writer
        self.writer.write(framing.error_reply(request, code, message))

    def _send_handler_result(self, future: Future[Any], *, msg_id: MsgId) -> None:
        """As in pygls, but an error carries a message for the user and no traceback."""
        self._request_futures.pop(msg_id, None)
        try:
            self._send_response(msg_id, result=future.result())
        except asyncio.CancelledError:
            self._reject(msg_id, CANCELLED, "The request was cancelled or superseded.")
        except (InvalidParams, JsonRpcException) as error:
            self._reject(msg_id, INVALID_PARAMS, str(error))
        except Refused as error:
            self._reject(msg_id, framing.REQUEST_FAILED, str(error))
        except Exception as error:
            log.exception("A request failed")
            self._reject(msg_id, INTERNAL_ERROR, f"Internal error ({type(error).__name__}).")

    def _check_handler_result(self, future: Future[Any]) -> None:
        for key in [key for key, known in self._request_futures.items() if known is future]:
            del self._request_futures[key]  # pygls leaves one behind for each notification
        if not future.cancelled() and isinstance(error := future.exception(), Exception):
            self._server.report_server_error(error, JsonRpcException)

"""Serves one connection to the daemon's socket."""

import asyncio
from contextlib import suppress

from lsprotocol import types

from ..assist.app import Assistant
from . import framing

# Importing them fills HANDLERS.
from .methods import actions, answers, editor, edits, features, navigation, status  # noqa: F401
from .methods.params import Params
from .server import HANDLERS, Server


async def serve(
    assistant: Assistant, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    server = Server(assistant, writer)
    register(server)
    try:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                header = await reader.readuntil(framing.HEADER_END)
                server.protocol.receive(await reader.readexactly(framing.body_length(header)))
    except (framing.FramingError, asyncio.LimitOverrunError) as error:
        server.writer.write(framing.error_reply(None, framing.PARSE_ERROR, str(error)))
    finally:
        server.closed()
        writer.close()


def register(server: Server) -> None:
    for method, handler in HANDLERS.items():
        server.feature(method)(handler)
        if isinstance(kind := handler.__annotations__.get("params"), type(Params)):
            server.protocol.readers[method] = kind.read  # pyright: ignore[reportAttributeAccessIssue]
    options = types.InlineCompletionOptions()
    server.feature(types.TEXT_DOCUMENT_INLINE_COMPLETION, options)(editor.inline_completion)
    kinds = types.CodeActionOptions([actions.KIND], resolve_provider=True)
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)(actions.code_actions)
    server.command(editor.ACCEPTED)(editor.accepted)
    server.command(edits.EDIT)(edits.apply_edit)

"""Serves one connection to the daemon's socket."""

import asyncio
from contextlib import suppress

from ..assist.assistant import Assistant
from . import framing, handlers
from .server import Server


async def serve(
    assistant: Assistant, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    server = Server(assistant, writer)
    handlers.register(server)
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

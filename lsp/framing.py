"""The protocol's base layer: a header, then a JSON body. Uses only the standard library."""

import json
from typing import Any, BinaryIO

MAX_HEADER = 4096
MAX_BODY = 64 * 2**20
HEADER_END = b"\r\n\r\n"

PARSE_ERROR, INVALID_REQUEST, REQUEST_FAILED = -32700, -32600, -32803


class FramingError(Exception):
    """The stream cannot be followed any further."""


def body_length(header: bytes) -> int:
    for line in header.split(b"\r\n"):
        name, _, value = line.partition(b":")
        if name.strip().lower() == b"content-length" and value.strip().isdigit():
            if len(value) > 20 or int(value) > MAX_BODY:
                raise FramingError(f"A message is larger than {MAX_BODY >> 20} MB.")
            return int(value)
    raise FramingError("A message has no valid Content-Length header.")


def read_body(stream: BinaryIO) -> bytes | None:
    """The next message, or None at the end of the stream."""
    header = b""
    while not header.endswith(HEADER_END):
        if len(header) >= MAX_HEADER:
            raise FramingError("A message's header does not end.")
        if not (line := stream.readline(MAX_HEADER)):
            return None
        header += line
    length = body_length(header)
    body = stream.read(length)
    return body if len(body) == length else None


def frame(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def encode(**message: Any) -> bytes:
    return frame(json.dumps({"jsonrpc": "2.0", **message}).encode())


def error_reply(request: int | str | None, code: int, message: str) -> bytes:
    return encode(id=request, error={"code": code, "message": message})


def decode(body: bytes) -> dict[str, Any]:
    """Raises ValueError unless `body` is a JSON object."""
    try:
        message = json.loads(body)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    if not isinstance(message, dict):
        raise ValueError("it is not an object")
    return message

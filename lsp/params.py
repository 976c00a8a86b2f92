"""Reads the params of Warmline's own methods, which arrive as plain JSON."""

from typing import Any, TypeVar

from .positions import Position
from .protocol import InvalidParams

T = TypeVar("T")
_NAMES = {str: "a string", int: "a whole number", bool: "true or false", dict: "an object"}


def optional(params: Any, name: str, kind: type[T]) -> T | None:
    if params is None or params == []:  # Lua cannot tell an empty object from an empty list
        return None
    if not isinstance(params, dict):
        raise InvalidParams("The params must be an object.")
    value = params.get(name)
    if value is not None and type(value) is not kind:
        raise InvalidParams(f"{name!r} must be {_NAMES[kind]}.")
    return value


def required(params: Any, name: str, kind: type[T]) -> T:
    value = optional(params, name, kind)
    if value is None:
        raise InvalidParams(f"{name!r} is missing; it must be {_NAMES[kind]}.")
    return value


def positive(params: Any, name: str, default: int) -> int:
    value = optional(params, name, int)
    if value is not None and value < 1:
        raise InvalidParams(f"{name!r} must be at least 1.")
    return value or default


def query(params: Any) -> str:
    text = required(params, "query", str)
    if not text.strip():
        raise InvalidParams("The query is empty.")
    return text


def place(params: Any) -> tuple[str, Position]:
    """`textDocument` and `position`; without the latter, the start of the document."""
    uri = required(required(params, "textDocument", dict), "uri", str)
    position = optional(params, "position", dict) or {"line": 0, "character": 0}
    line, character = required(position, "line", int), required(position, "character", int)
    if min(line, character) < 0:
        raise InvalidParams("A position cannot be negative.")
    return uri, (line, character)

"""Reads the params of Warmline's own methods, which arrive as plain JSON."""

from typing import Any, TypeVar

from ..assist.buffers import Related
from ..assist.ports import Refused
from ..assist.router import TIERS
from ..index.patterns import is_malformed
from ..index.syntax import LANGUAGES
from .positions import Position, to_path
from .protocol import InvalidParams

T = TypeVar("T")
_NAMES = {
    str: "a string",
    int: "a whole number",
    bool: "true or false",
    dict: "an object",
    list: "a list",
}
MAX_RELATED = 64
MAX_TEXT = 20_000  # characters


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


def text(params: Any, name: str) -> str:
    value = required(params, name, str)
    if not value.strip():
        raise InvalidParams(f"The {name} is empty.")
    if len(value) > MAX_TEXT:
        raise Refused(f"The {name} is longer than {MAX_TEXT:,} characters.")
    return value.encode(errors="replace").decode()


def tier(params: Any) -> str | None:
    if (name := optional(params, "tier", str)) not in (None, *TIERS):
        raise InvalidParams(f"'tier' must be one of {', '.join(TIERS)}.")
    return name


def place(params: Any) -> tuple[str, Position]:
    """`textDocument` and `position`; without the latter, the start of the document."""
    uri = required(required(params, "textDocument", dict), "uri", str)
    position = optional(params, "position", dict)
    return uri, _position(position) if position else (0, 0)


def span(value: Any) -> list[Position]:
    """The two ends of a Range, in order."""
    return sorted(_position(required(value, end, dict)) for end in ("start", "end"))


def _position(value: Any) -> Position:
    line, character = required(value, "line", int), required(value, "character", int)
    if min(line, character) < 0:
        raise InvalidParams("A position cannot be negative.")
    return line, character


def citations(params: Any) -> list[tuple[str, str]] | None:
    if (cited := optional(params, "citations", list)) is None:
        return None
    return [(required(one, "path", str), required(one, "digest", str)) for one in cited]


def strings(params: Any, name: str) -> tuple[str, ...]:
    values = optional(params, name, list) or []
    if not all(isinstance(value, str) and value for value in values):
        raise InvalidParams(f"{name!r} must be a list of strings, none of them empty.")
    return tuple(value.encode(errors="replace").decode() for value in values)


def filters(params: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """`paths` and `languages`."""
    paths, languages = strings(params, "paths"), strings(params, "languages")
    known = dict.fromkeys(language.name for language in LANGUAGES)
    if unknown := [name for name in languages if name not in known]:
        raise InvalidParams(f"The language {unknown[0]!r} is not one of {', '.join(known)}.")
    if malformed := next(filter(is_malformed, paths), None):
        raise InvalidParams(f"'paths' must be in gitignore syntax, which {malformed!r} is not.")
    return paths, languages


def related(params: Any) -> Related | None:
    """`related`, a list of the protocol's Locations or LocationLinks."""
    if (locations := optional(params, "related", list)) is None:
        return None
    found = []
    for location in locations[:MAX_RELATED]:
        uri = optional(location, "targetUri", str) or required(location, "uri", str)
        target = optional(location, "targetRange", dict) or required(location, "range", dict)
        if file := to_path(uri):
            found.append((file, span(target)[0][0]))
    return tuple(found)

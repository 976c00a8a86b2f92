"""Positions in the negotiated encoding, and file URIs. Uses only the standard library."""

import os
import re
from pathlib import Path
from urllib.parse import unquote_to_bytes, urlsplit

from ..assist.state.documents import Document, Point

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}

# How Vim's git plug-ins name a revision, between the repository's folder and the path inside it.
_REVISION = re.compile(r"/\.git(?:/worktrees/[^/]+)?/+(?::\d:/?|[^/:]+[/:])")

Position = tuple[int, int]  # a line, and a count of the encoding's code units


def to_point(document: Document, position: Position, encoding: str) -> Point:
    """A position past the end of its line or of the document means that end."""
    row, units = position
    if row >= len(document.lines):
        return Point(len(document.lines) - 1, len(document.lines[-1]))
    codec, width = _CODECS[encoding]
    before = document.lines[row].encode(codec)[: units * width]
    return Point(row, len(before.decode(codec, errors="ignore")))


def from_point(document: Document, point: Point, encoding: str) -> Position:
    codec, width = _CODECS[encoding]
    return point.row, len(document.lines[point.row][: point.column].encode(codec)) // width


def apply_change(
    document: Document, text: str, span: tuple[Position, Position] | None, encoding: str
) -> None:
    ends = [to_point(document, position, encoding) for position in sorted(span or ())]
    document.replace(text, (ends[0], ends[1]) if ends else None)


def to_path(uri: str) -> Path | None:
    """Returns None for a buffer that is not a file, such as `untitled:`."""
    return stands_for(uri) if uri[:5].lower() == "file:" else None


def stands_for(uri: str) -> Path | None:
    """The file whose text a buffer shows, even as a notebook cell, a revision or a remote copy."""
    try:
        parts = urlsplit(uri)
        path = os.fsdecode(unquote_to_bytes(parts.path))
    except ValueError:
        return None
    if parts.scheme == "git":  # VS Code's may add a suffix to the path
        path = path.removesuffix(".git")
    elif parts.scheme != "file":
        path = _REVISION.sub("/", path, count=1)
    return Path(path) if path[:1] == "/" and "\0" not in path else None

"""One window's open buffers: where each lies, and which was used last."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ...index.messages import Buffer
from ...index.sources.files import MAX_FILE_BYTES, Skipped, check_name, decode, read_bytes, stamp
from ...index.sources.secrets import is_secret_file
from ..interfaces import Refused
from .cursor import Cursor
from .documents import Document, Point
from .edit_log import Edit, EditLog
from .workspace import Workspace

MAX_BUFFER = 8 * 2**20  # characters; a larger buffer is followed, but never read
CELL_SCHEME = "vscode-notebook-cell:"

Place = tuple[Workspace | None, str]  # Outside any workspace, the path is just the file's name.
Related = tuple[tuple[Path, int], ...]  # files and rows, from the editor's own language server
WITHHELD = {
    "secret": "This file holds secrets, which are never put in a prompt.",
    "too large": f"This file is larger than {MAX_BUFFER >> 20} MB.",
    "ignored": "This file is ignored, and so is never put in a prompt; see .warmlineignore.",
}


@dataclass
class _Open:
    document: Document
    file: Path | None  # None for a buffer that has never been saved
    is_secret: bool  # This goes by its name, and by the name of any file that it links to.
    is_view: bool  # it shows a part or a revision of `file`, and so does not take its place
    logged: list[str]  # its lines, as the log of edits last saw them
    used: float = field(default_factory=time.monotonic)
    place: Place | None = None
    stamp: tuple[int, ...] = ()  # of its file, at its last edit


class Buffers:
    def __init__(self, workspaces: Callable[[], list[Workspace]]) -> None:
        self._workspaces = workspaces
        self._open: dict[str, _Open] = {}  # by URI, least recently used first
        self._focus: tuple[str, int] = ("", 0)  # a URI and a row
        self._related: Related = ()
        self._log = EditLog()
        self._edited: dict[str, Place] = {}  # where each logged file lies, even once it is closed

    def __len__(self) -> int:
        return len(self._open)

    def __contains__(self, uri: str) -> bool:
        return uri in self._open

    def open(self, document: Document, file: Path | None, is_view: bool = False) -> None:
        names = (str(file), os.path.realpath(file)) if file else ()
        is_secret = any(map(is_secret_file, names))
        self._open[document.uri] = _Open(document, file, is_secret, is_view, document.lines)

    def edited(self, uri: str) -> None:
        entry = self._open[uri]
        old, entry.logged = entry.logged, entry.document.lines
        # A few lines from the middle of a private key would not be recognised as a secret.
        has_key = any("PRIVATE KEY" in "\n".join(text) for text in (old, entry.logged))
        if self.refusal(uri) or has_key or _is_reloaded(entry):
            return
        self._edited[uri] = self.place(uri)
        self._log.record(uri, old, entry.logged)

    def edits(self, uri: str) -> tuple[Edit, ...]:
        """Returns the latest edits of this buffer, and of the readable files of its workspace."""
        wanted = self.edited_paths(uri)
        return tuple(edit for edit in self._log.edits if edit.uri in wanted)

    def undone(self, uri: str) -> tuple[Edit, ...]:
        wanted = self.edited_paths(uri)
        return tuple(edit for edit in self._log.undone if edit.uri in wanted)

    def edited_paths(self, uri: str) -> dict[str, str]:
        """Returns, by URI, the path of each file whose edits may serve this buffer."""
        own, logged = self.place(uri)[0], {e.uri for e in (*self._log.edits, *self._log.undone)}
        self._edited = {other: self._edited[other] for other in logged}
        return {
            other: path
            for other, (w, path) in self._edited.items()
            if other == uri or (own and w is own and not _refusal(w, path))
        }

    def file_of(self, uri: str) -> Place:
        """Like `place`, except that a diff or a notebook cell belongs to no workspace."""
        return (None, "") if uri in self._open and self._open[uri].is_view else self.place(uri)

    def forget(self, uri: str) -> None:
        self._open.pop(uri, None)

    def folders_changed(self) -> None:
        for entry in self._open.values():
            entry.place = None

    def document(self, uri: str) -> Document:
        if uri not in self._open:
            raise Refused(f"{uri} is not open.")
        return self._open[uri].document

    def focus(self, uri: str, point: Point, related: Related | None = None) -> None:
        """Without `related`, the last locations are kept while the focus stays in one buffer."""
        self.document(uri)
        self._open[uri] = entry = self._open.pop(uri)
        entry.used = time.monotonic()
        if related is not None or uri != self._focus[0]:
            self._related = related or ()
        self._focus = uri, point.row

    def place(self, uri: str) -> Place:
        if not (entry := self._open.get(uri)):
            return None, ""
        entry.place = entry.place or self.locate(entry.file)
        return entry.place

    def locate(self, file: Path | None) -> Place:
        """Returns the innermost workspace that holds `file`, and the path there."""
        workspace, path = None, file.name if file else "untitled"
        real = file and Path(os.path.realpath(file))
        for other in sorted(self._workspaces(), key=lambda w: len(w.root.parts)):
            if real and real.is_relative_to(other.root):
                workspace, path = other, real.relative_to(other.root).as_posix()
        return workspace, path.encode(errors="replace").decode()

    def cursor(self, uri: str, point: Point) -> Cursor | None:
        """Returns None in a file that holds secrets, or that is too large."""
        lines = self.document(uri).lines
        if self.refusal(uri) in ("secret", "too large"):
            return None
        return Cursor(uri, *self.place(uri), lines, point.row, point.column)

    def refusal(self, uri: str) -> str:
        """Returns the reason, if any, why a buffer's text may serve only its own completions."""
        if not (entry := self._open.get(uri)):
            return "closed"
        workspace, path = self.place(uri)
        if entry.is_secret or is_secret_file(path):
            return "secret"
        if entry.document.size > MAX_BUFFER:
            return "too large"
        return _refusal(workspace, path)

    async def require(self, uri: str) -> None:
        """Raises unless the user may put this buffer in a prompt by selecting it."""
        self.document(uri)
        if workspace := self.place(uri)[0]:
            await workspace.until(lambda: workspace.ignore)
        if (reason := self.refusal(uri)) in WITHHELD:
            raise Refused(WITHHELD[reason])

    def files(self, root: Path) -> dict[str, Document]:
        """Returns the open files under `root` by path, most recently used first."""
        places = ((self.file_of(uri), entry) for uri, entry in reversed(self._open.items()))
        return {
            path: entry.document
            for (workspace, path), entry in places
            if workspace and workspace.root == root and not self.refusal(entry.document.uri)
        }

    async def peek(self, root: Path, path: str) -> Document:
        """Returns a file's buffer, or else the file as an editor would open it."""
        if document := self.files(root).get(path):
            return document
        data = b""
        with suppress(FileNotFoundError, Skipped):
            data = await asyncio.to_thread(read_bytes, root, path)
        document = Document((root / path).as_uri(), "", decode(data))
        document.line_end = "\r\n" if b"\r\n" in data else "\n"
        return document

    def other_cells(self, uri: str) -> list[Document]:
        """Returns the rest of the notebook of which `uri` is a cell, in the order of their use."""
        file = self._open[uri].file if uri.startswith(CELL_SCHEME) and uri in self._open else None
        cells = (one for one in self._open.values() if file and one.file == file)
        return [
            c.document
            for c in cells
            if c.document.uri != uri and c.document.uri.startswith(CELL_SCHEME)
        ]

    def for_search(self, root: Path, at: Cursor | None) -> list[Buffer]:
        """Returns the open files as a search takes them. `at` overrides the last focus."""
        uri, row = (at.uri, at.row) if at else self._focus
        places = ((self.locate(file), line) for file, line in self._related)
        related = tuple((path, line) for (w, path), line in places if w and w.root == root)
        found = []
        for path, document in self.files(root).items():
            idle = time.monotonic() - self._open[document.uri].used
            text, focused = document.text[: MAX_FILE_BYTES + 1], document.uri == uri
            found.append(Buffer(root, path, text, idle, row if focused else None, related))
        return found


def _is_reloaded(entry: _Open) -> bool:
    """Whether the buffer has only followed its file, which a checkout or a tool has written."""
    if not entry.file or entry.stamp == (now := stamp(entry.file, follow=True)):
        return False
    entry.stamp, real = now, Path(os.path.realpath(entry.file))
    return not differs(real.parent, real.name, entry.document.text, if_unreadable=True)


def differs(root: Path, path: str, text: str, if_unreadable: bool = False) -> bool:
    """Whether a buffer's text is not its file's."""
    with suppress(FileNotFoundError, Skipped):
        # Some editors add the last line's end when they save, and some when they load.
        return decode(read_bytes(root, path)).removesuffix("\n") != text.removesuffix("\n")
    return if_unreadable


def _refusal(workspace: Workspace | None, path: str) -> str:
    if workspace and not workspace.ignore:
        return "ignored"  # The ignore rules have not been read yet, so assume the worst.
    try:
        check_name(path, workspace and workspace.ignore)
    except Skipped as reason:
        return str(reason)
    return ""

"""The gate for file content: which files are text worth knowing, and their text without secrets.

Whatever goes into the index, recall, a snapshot or a prompt has passed `check_name` and
`check_text`, whether it comes from the disk, from git or from an open buffer.
"""

import codecs
import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from statistics import median_low
from typing import Literal, Protocol, cast

import charset_normalizer
import xxhash

from .notebooks import cells_as_code, is_notebook
from .secrets import Screened, is_secret_file, redact

MAX_FILE_BYTES = 2 * 2**20
MAX_NOTEBOOK_BYTES = 32 * 2**20  # with its outputs, which are dropped
MINIFIED_BYTES, MINIFIED_LINE = 4096, 400  # A minified file, and most of its lines, are longer.
MAX_LINE, KEPT_END = 20_000, 200  # of a longer line, only the two ends are kept
DATA_SUFFIXES = (
    *(".csv", ".tsv", ".po", ".pot", ".svg", ".map", ".log", ".tsbuildinfo"),
    *(".lock", ".lockb", ".lockfile", ".lock.json", ".lock.hcl", "-lock.json", "-lock.yaml"),
    *("-lock.yml", "/go.sum", "/go.work.sum", "/npm-shrinkwrap.json", "/shrinkwrap.yaml"),
    *("/package.resolved", "/cartfile.resolved", "/project.assets.json", "/pylock.toml"),
    *("/cabal.project.freeze", "/.pnp.cjs", "/.pnp.loader.mjs", "/.pnp.data.json"),
)
MINIFIED_SUFFIXES = (".min.js", ".min.mjs", ".min.css")

WESTERN_ENCODINGS = ["utf_16", "utf_32", "cp1252", "latin_1"]
ENCODINGS = [*WESTERN_ENCODINGS, "cp1251", "gb18030", "cp932"]
# One accented letter also reads well as Cyrillic or Chinese, but those come several in a row.
FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4}")


Reason = Literal[
    "ignored", "secret", "data", "minified", "binary", "empty", "too large", "set aside", "symlink",
    "not a regular file", "unreadable", "name is not UTF-8", "it links out of the workspace",
    "damaged notebook",
]  # fmt: skip


class Skipped(Exception):
    """A file that is not indexed. `status` counts it under its reason."""

    def __init__(self, reason: Reason) -> None:
        self.reason: Reason = reason


class Rules(Protocol):
    def excludes(self, path: str) -> bool: ...


def read_text(root: Path, path: str, checked: str = "") -> Screened:
    """The file's text with `\\n` line ends and without secrets. May raise FileNotFoundError.

    `checked` is the digest of a text that this has returned before, which needs no second look.
    """
    text = as_code(path, decode(read_bytes(root, path)))
    return cast(Screened, text) if checked and digest(text) == checked else check_text(text)


def as_code(path: str, text: str) -> str:
    """A notebook's cells, or any other file as it is."""
    try:
        return cells_as_code(text) if is_notebook(path) and text.strip() else text
    except (ValueError, RecursionError) as error:
        raise Skipped("damaged notebook") from error


def read_bytes(root: Path, path: str) -> bytes:
    """The file as it is, if its name, kind and size allow. May raise FileNotFoundError."""
    if not path.isprintable() and path != path.encode(errors="replace").decode():
        raise Skipped("name is not UTF-8")
    try:
        status = (root / path).lstat()
        if stat.S_ISLNK(status.st_mode):
            raise Skipped("symlink")
        if not stat.S_ISREG(status.st_mode):
            raise Skipped("not a regular file")
        check_name(path)
        if status.st_size > (most := MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_FILE_BYTES):
            raise Skipped("too large")
        # The flags cover a file that turned into a link or a FIFO since the check above.
        with open(os.open(root / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(most)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise FileNotFoundError(path) from error
    except OSError as error:
        raise Skipped("unreadable") from error


def stamp(file: Path, follow: bool = False) -> tuple[int, ...]:
    """Changes with the file; empty if there is none. The time of writing comes first."""
    with suppress(OSError):
        status = file.stat(follow_symlinks=follow)
        return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
    return ()


def digest(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode())


def check_name(path: str, ignore: Rules | None = None) -> None:
    if ignore and ignore.excludes(path):
        raise Skipped("ignored")
    if is_secret_file(path):
        raise Skipped("secret")
    if f"/{path}".lower().endswith(DATA_SUFFIXES):
        raise Skipped("data")
    if path.lower().endswith(MINIFIED_SUFFIXES):
        raise Skipped("minified")


def check_text(text: str) -> Screened:
    if len(text) > MAX_FILE_BYTES:
        raise Skipped("too large")
    if "\0" in text:
        raise Skipped("binary")
    if not text.strip():
        raise Skipped("empty")
    lengths = [len(line) for line in text.split("\n") if line]
    if len(text) > MINIFIED_BYTES and median_low(lengths) > MINIFIED_LINE:
        raise Skipped("minified")
    text = redact(text)
    return "\n".join(map(_shortened, text.split("\n"))) if max(lengths) > MAX_LINE else text


def _shortened(line: Screened) -> Screened:
    """Cuts the middle out of a long line. Its end stays, as it closes quotes and brackets."""
    return f"{line[:KEPT_END]}…{line[-KEPT_END:]}" if len(line) > MAX_LINE else line


def decode(data: bytes) -> str:
    """Returns the text, with `\n` line ends. A binary file's result has a NUL in it."""
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        text = data.decode()
    except UnicodeDecodeError:
        encodings = ENCODINGS if FOREIGN_WORD.search(data) else WESTERN_ENCODINGS
        # All of it is judged as one piece, since a source file may have only one such comment.
        best = charset_normalizer.from_bytes(data, 1, len(data), 1.5, encodings).best()
        text = str(best or "\0")
    return text.replace("\r\n", "\n").replace("\r", "\n")

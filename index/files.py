"""The gate for file content: which files are text worth knowing, and their text without secrets.

Whatever goes into the index, recall, a snapshot or a prompt has passed `check_name` and
`check_text`, whether it comes from the disk, from git or from an open buffer.
"""

import codecs
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import xxhash

from .secrets import is_secret_file, redact

if TYPE_CHECKING:
    from .ignore import Ignore

MAX_FILE_BYTES = 2 * 2**20
MINIFIED_BYTES, MINIFIED_LINE = 4096, 400  # larger than the first, with longer lines on average
MAX_LINE = 20_000
DATA_SUFFIXES = (".csv", ".tsv", ".po", ".pot", ".svg", ".map", ".lock", "-lock.json", ".log")


class Skipped(Exception):
    """A file that is not indexed. The argument is the reason that `status` counts it under."""


def read_text(root: Path, path: str, checked: str = "") -> str:
    """The file's text with `\\n` line ends and without secrets. May raise FileNotFoundError.

    `checked` is the digest of a text that this has returned before, which needs no second look.
    """
    text = decode(read_bytes(root, path))
    return text if checked and digest(text) == checked else check_text(text)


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
        if status.st_size > MAX_FILE_BYTES:
            raise Skipped("too large")
        # The flags cover a file that turned into a link or a FIFO since the check above.
        with open(os.open(root / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(MAX_FILE_BYTES)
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


def check_name(path: str, ignore: "Ignore | None" = None) -> None:
    if ignore and ignore.excludes(path):
        raise Skipped("ignored")
    if is_secret_file(path):
        raise Skipped("secret")
    if path.endswith(DATA_SUFFIXES):
        raise Skipped("data")


def check_text(text: str) -> str:
    if len(text) > MAX_FILE_BYTES:
        raise Skipped("too large")
    if "\0" in text:
        raise Skipped("binary")
    if len(text) > MINIFIED_BYTES:
        lines = text.split("\n")
        if len(text) > MINIFIED_LINE * len(lines) or max(map(len, lines)) > MAX_LINE:
            raise Skipped("minified")
    if not text.strip():
        raise Skipped("empty")
    return redact(text)


def decode(data: bytes) -> str:
    utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    utf32 = data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE))
    try:
        text = data.decode("utf-32" if utf32 else "utf-16" if utf16 else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.removeprefix(codecs.BOM_UTF8).decode("latin-1")
    return text.replace("\r\n", "\n").replace("\r", "\n")

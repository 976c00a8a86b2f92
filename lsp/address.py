"""Finding the user's daemon, and starting it. Uses only the standard library."""

import fcntl
import hashlib
import os
import re
import select
import socket
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from . import environment

VERSION = "0.2.0"
START_SECONDS = 30
# -P keeps the current folder, which may be a stranger's repository, off the import path.
DAEMON_COMMAND = [sys.executable, "-P", "-m", "warmline.daemon.entry", "--detach"]


class Unreachable(Exception):
    """The daemon cannot be reached or started. The message is meant for the user."""


@dataclass(frozen=True)
class Address:
    socket: Path  # its name has the version, so that a client never talks to an older daemon
    lock: Path  # It has the daemon's pid. A daemon of any version holds it, as do its workers.
    start_lock: Path

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Keeps any other process from starting a daemon."""
        with self.start_lock.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def home() -> Path | None:
    chosen = os.environ.get("WARMLINE_HOME")
    return Path(chosen).expanduser().resolve() if chosen else None


def address(base: Path | None = None) -> Address:
    """Returns the address for the WARMLINE_HOME `base`, which is by default this process's own."""
    # A socket's path is limited to about 100 bytes, so it cannot lie in WARMLINE_HOME. Nor does
    # it depend on TMPDIR or XDG_RUNTIME_DIR, which differ between an editor and a terminal.
    folder = Path(f"/tmp/warmline-{os.getuid()}")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
    except OSError as error:
        raise Unreachable(f"Cannot create {folder}: {error.strerror}.") from error
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise Unreachable(f"{folder} is not a folder that only you can open. Remove it.")
    name = hashlib.sha256(bytes(base or home() or Path.home())).hexdigest()[:16]
    return Address(*(folder / f"{name}{end}" for end in (f"-{VERSION}.sock", ".lock", ".start")))


def release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def listening(where: Address) -> dict[tuple[int, ...], Path]:
    """The socket of each daemon that is running, by its version."""
    found = {}
    for version, path in _sockets(where):
        if not path.is_symlink() and (connection := _open(path)):
            connection.close()
            found[version] = path
    return found


def _sockets(where: Address) -> list[tuple[tuple[int, ...], Path]]:
    paths = where.socket.parent.glob(f"{where.lock.stem}-*.sock")
    return [(release(path.stem.partition("-")[2]), path) for path in paths]


def connect(command: list[str]) -> socket.socket:
    """A connection to the daemon, which `command` starts if none is listening."""
    where = address()
    if connection := attach(where):
        return connection
    with where.starting():
        return attach(where) or _start(command, where)


def attach(where: Address) -> socket.socket | None:
    """Connects if a daemon is running. A newer daemon will do, since releases only add methods."""
    if connection := _open(where.socket):
        return connection
    newer = (path for version, path in _sockets(where) if version > release(VERSION))
    return next(filter(None, map(_open, newer)), None)


def _open(path: Path) -> socket.socket | None:
    connection = socket.socket(socket.AF_UNIX)
    with suppress(OSError):
        connection.connect(str(path))
        return connection
    connection.close()
    return None


def _start(command: list[str], where: Address) -> socket.socket:
    """`command` forks, which puts the daemon out of reach of an editor that kills its children.

    The daemon keeps the pipe until it listens, and writes to it only to say why it cannot.
    """
    streams: Any = {"stdin": DEVNULL, "stdout": DEVNULL, "stderr": PIPE}
    with Popen(command, **streams, env=environment.for_daemon(), start_new_session=True) as starter:
        assert starter.stderr
        said, deadline = b"", time.monotonic() + START_SECONDS
        while select.select([starter.stderr], [], [], max(0, deadline - time.monotonic()))[0]:
            if not (more := os.read(starter.stderr.fileno(), 4096)):
                break
            said += more
    if connection := attach(where):
        return connection
    reason = said.decode(errors="replace").strip().rpartition("\n")[2] or "It gave no reason."
    raise Unreachable(f"The daemon did not start. {reason}")

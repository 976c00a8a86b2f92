"""Which stored project a folder is, even after a move or in another worktree."""

import json
import os
import sqlite3
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ..index import git

MARKED_ENTRIES = 64


def find(database: sqlite3.Connection, root: Path) -> int | None:
    anchor = git.anchor(root) or root
    known = database.execute("SELECT id, anchor, mark FROM projects ORDER BY id DESC").fetchall()
    for place in (anchor, root):
        for number, old in ((number, mark) for number, at, mark in known if at == bytes(place)):
            # Without a first commit to go by, the mark must keep up with the files.
            mark = None if json.loads(old)["origin"] else _mark(root)
            if mark and mark["entries"] and json.dumps(mark) != old:
                database.execute(
                    "UPDATE projects SET mark=? WHERE id=?", (json.dumps(mark), number)
                )
            return number
    if orphans := [entry for entry in known if not os.path.exists(entry[1])]:
        mark = _mark(root)
        for number, _, old in orphans:
            if _is_same(json.loads(old), mark):
                database.execute("UPDATE projects SET anchor=? WHERE id=?", (bytes(anchor), number))
                return number
    return None


def ensure(database: sqlite3.Connection, root: Path) -> int:
    if found := find(database, root):
        return found
    row = bytes(git.anchor(root) or root), json.dumps(_mark(root))
    return database.execute("INSERT INTO projects VALUES (NULL, ?, ?)", row).lastrowid or 0


def _mark(root: Path) -> dict[str, Any]:
    """A move keeps the first commit, and the times of the files."""
    mark = {"origin": "", "inode": 0, "entries": []}
    with suppress(OSError):
        entries = sorted(root.iterdir())[:MARKED_ENTRIES]
        mark["entries"] = [f"{entry.lstat().st_mtime_ns} {entry.name}" for entry in entries]
        mark["inode"] = root.stat().st_ino
        mark["origin"] = _origin(root, tuple(mark["entries"]))
    return mark


@lru_cache(64)
def _origin(root: Path, _entries: tuple[str, ...]) -> str:
    """Finding the first commit walks the whole history."""
    return git.origin(root)


def _is_same(old: dict[str, Any], new: dict[str, Any]) -> bool:
    if old["origin"] and new["origin"]:
        return old["origin"] == new["origin"]
    shared = len(set(old["entries"]) & set(new["entries"]))
    # An inode alone proves nothing: a deleted folder's goes to the next one made.
    return shared > 0 and (old["inode"] == new["inode"] or 2 * shared >= len(old["entries"]))

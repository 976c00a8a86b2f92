"""Which stored project a folder is, even after a move or in another worktree."""

import json
import os
import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..index import git

MARKED_ENTRIES = 64


def find(database: sqlite3.Connection, root: Path) -> int | None:
    anchor = git.anchor(root) or root
    known = database.execute("SELECT id, anchor, mark FROM projects ORDER BY id DESC").fetchall()
    for place in (anchor, root):
        if found := next((number for number, at, _ in known if at == bytes(place)), None):
            return found
    if orphans := [entry for entry in known if not os.path.exists(entry[1])]:
        mark = _mark(root)
        for number, _, old in orphans:
            if _is_same(json.loads(old), mark):
                database.execute("UPDATE projects SET anchor=? WHERE id=?", (bytes(anchor), number))
                return number
    return None


def ensure(database: sqlite3.Connection, root: Path) -> int:
    """Also notes how the folder looks now."""
    mark = json.dumps(_mark(root))
    if found := find(database, root):
        database.execute("UPDATE projects SET mark=? WHERE id=?", (mark, found))
        return found
    row = bytes(git.anchor(root) or root), mark
    return database.execute("INSERT INTO projects VALUES (NULL, ?, ?)", row).lastrowid or 0


def _mark(root: Path) -> dict[str, Any]:
    """A move keeps the first commit, and the times of the files."""
    mark = {"origin": git.origin(root), "inode": 0, "entries": []}
    with suppress(OSError):
        entries = sorted(root.iterdir())[:MARKED_ENTRIES]
        mark["entries"] = [f"{entry.lstat().st_mtime_ns} {entry.name}" for entry in entries]
        mark["inode"] = root.stat().st_ino
    return mark


def _is_same(old: dict[str, Any], new: dict[str, Any]) -> bool:
    if old["origin"] and new["origin"]:
        return old["origin"] == new["origin"]
    shared = len(set(old["entries"]) & set(new["entries"]))
    # An inode alone proves nothing: a deleted folder's goes to the next one made.
    return shared > 0 and (old["inode"] == new["inode"] or 2 * shared >= len(old["entries"]))

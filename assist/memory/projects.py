"""Which stored project a folder is, even after a move or in another worktree.

A project is stored with its anchor, which is its path, and a mark by which its folder is known
again. A path alone proves nothing, since another repository may take the place of the first.
"""

import json
import os
import sqlite3
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...index.sources import git
from ...index.sources.files import digest

MARKED_ENTRIES = 64

Mark = dict[str, Any]


def find(database: sqlite3.Connection, root: Path) -> int | None:
    rows = database.execute("SELECT id, anchor, mark FROM projects ORDER BY id DESC")
    known = [(number, Path(os.fsdecode(at)), json.loads(mark)) for number, at, mark in rows]
    try:
        anchor = (is_versioned := git.anchor(root)) or root
        for place in dict.fromkeys((anchor, root)):
            for number, at, old in known:
                if at == place and (mark := _continued(old, root)):
                    if mark != old:
                        update = "UPDATE projects SET mark=? WHERE id=?"
                        database.execute(update, (json.dumps(mark), number))
                    return number
        here = git.origins_in(root, [old["origin"] for _, _, old in known if old["origin"]])
        mark = _mark(root)
        for number, at, old in known:
            by_history = old["origin"] and is_versioned
            matches = old["origin"] in here if by_history else _shares_files(old, mark)
            if matches and not _is_still_at(old, at):
                _vacate(database, anchor)
                database.execute("UPDATE projects SET anchor=? WHERE id=?", (bytes(anchor), number))
                return number
    except git.GitError:  # Without git, the path alone decides, and nothing is changed.
        return next((number for number, at, _ in known if at == root), None)
    return None


def ensure(database: sqlite3.Connection, root: Path) -> int:
    if found := find(database, root):
        return found
    anchor, mark = root, _mark(root)
    with suppress(git.GitError):
        anchor, mark = git.anchor(root) or root, mark | _history(root, mark)
    _vacate(database, anchor)
    row = bytes(anchor), json.dumps(mark)
    return database.execute("INSERT INTO projects VALUES (NULL, ?, ?)", row).lastrowid or 0


def _vacate(database: sqlite3.Connection, anchor: Path) -> None:
    """Frees an anchor. Its project keeps an impossible one until its folder is found again."""
    taken = database.execute("SELECT id FROM projects WHERE anchor=?", (bytes(anchor),)).fetchone()
    if taken:
        nowhere = b"%s\0%d" % (bytes(anchor), *taken)
        database.execute("UPDATE projects SET anchor=? WHERE id=?", (nowhere, *taken))


def _continued(old: Mark, root: Path) -> Mark | None:
    """Returns the mark to store if the folder at a project's path is still that project."""
    has_origin = old["origin"] and git.origins_in(root, [old["origin"]])
    if has_origin and "remote" in old:
        return old
    new = _mark(root)
    new |= _history(root, new)
    if not old["origin"]:
        is_same = _names(old) & _names(new) or not _names(old) or _shares_files(old, new)
        is_same = is_same or (old["inode"] == new["inode"] and not new["origin"])
        return (new if new["entries"] else old) if is_same else None
    # The first commit changes when history is rewritten, and differs between shallow clones.
    is_clone = new["remote"] == old["remote"] != "" if "remote" in old else git.is_shallow(root)
    is_same = has_origin or _kept_files(old, new) or is_clone
    return (new if new["origin"] else old) if is_same else None


def _is_still_at(old: Mark, anchor: Path) -> bool:
    with suppress(git.GitError):
        return os.path.exists(anchor) and _continued(old, anchor) is not None
    return True


def _mark(root: Path) -> Mark:
    """Returns what identifies a folder after a move, which keeps the times of its files."""
    mark = {"origin": "", "inode": 0, "entries": [], "changed": []}
    with suppress(OSError):
        entries = sorted(root.iterdir())[:MARKED_ENTRIES]
        mark["entries"] = [f"{entry.lstat().st_mtime_ns} {entry.name}" for entry in entries]
        mark["changed"] = [f"{entry.lstat().st_ctime_ns} {entry.name}" for entry in entries]
        mark["inode"] = root.stat().st_ino
    return mark


def _history(root: Path, mark: Mark) -> Mark:
    remote = git.remote(root).encode(errors="replace").decode()
    return {"origin": _origin(root, tuple(mark["entries"])), "remote": remote and digest(remote)}


@lru_cache(64)
def _origin(root: Path, _entries: tuple[str, ...]) -> str:
    """Reuses a known first commit where it can, because finding one walks the whole history."""
    return git.origin(root)


def _names(mark: Mark) -> set[str]:
    """Returns the folder's own file names, without those that any project has."""
    names = (entry.partition(" ")[2] for entry in mark["entries"])
    return {name for name in names if not name.startswith((".", "README", "LICENSE"))}


def _kept_files(old: Mark, new: Mark) -> bool:
    """Whether some file was moved, not copied. A copy can keep the mtime, but never the ctime."""
    times = "changed" if "changed" in old else "entries"  # release 0.2.0 kept only the latter
    return old["inode"] == new["inode"] and not set(old[times]).isdisjoint(new[times])


def _shares_files(old: Mark, new: Mark) -> bool:
    shared = len(set(old["entries"]) & set(new["entries"]))
    # An inode alone proves nothing: a deleted folder's goes to the next one made.
    return shared > 0 and (old["inode"] == new["inode"] or 2 * shared >= len(old["entries"]))

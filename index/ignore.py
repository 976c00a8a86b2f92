"""Which paths of a workspace are left out: git's rules, then `.warmlineignore`."""

import os
import posixpath
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from . import git
from .files import MAX_FILE_BYTES, decode, stamp
from .patterns import Patterns, spec

MAX_FILES = 200_000  # that a workspace may have, besides those that are left out
RULE_FILES = (".gitignore", ".warmlineignore")
JUDGED_PATHS = 100_000  # folders, which every path below them asks about
VERSION_CONTROL = (".git", ".hg", ".svn", ".jj")
# The weakest rules: any ignore file can bring these back.
DEFAULTS = (
    *("node_modules/", "__pycache__/", ".venv/", ".tox/", ".mypy_cache/", ".ruff_cache/"),
    *(".pytest_cache/", ".DS_Store", "*~", ".*.sw[a-p]", ".#*"),
)


# Each ignore file's patterns, strongest first. A path is made relative to the file's own folder by
# dropping so many characters from its start, and putting the string there.
Chain = list[tuple[Patterns, int, str]]


class Ignore:
    """The rules as they stood when first needed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.problems: list[str] = []  # with rule files; grows as more of them are read
        self._read: dict[Path, tuple[list[str], str]] = {}
        prefix, self._index = git.place(root)
        self._ignores_case = bool(self._index) and git.ignores_case(root)
        self._outer = self._from_above(prefix)
        self._defaults = Patterns(DEFAULTS)
        own = self._rules(root / ".warmlineignore")
        self._strongest = spec(own) if any(own) else None
        self._index_stamp = self._index and stamp(self._index)
        self._tracked = git.tracked_but_ignored(root) if self._index else []
        self._kept = {p for p in self._tracked if not self._is_left_out_by_default(p)}
        # An ignored folder is still entered for what git tracks in it, or `!a/b.py` names.
        self._entered = {f for path in (*self._kept, *_named(own)) for f in _folders_above(path)}
        self._watched = [*self._read, *filter(None, [self._index])]
        self._chain = lru_cache(JUDGED_PATHS)(self._chain)
        self._is_open = lru_cache(JUDGED_PATHS)(self._is_open)
        self._is_wanted = lru_cache(JUDGED_PATHS)(self._is_wanted)

    def is_outdated(self) -> bool:
        if self._index and self._index_stamp != (now := stamp(self._index)):
            if git.tracked_but_ignored(self._root) != self._tracked:
                return True
            self._index_stamp = now
        return any(_lines(path) != known for path, known in list(self._read.items()))

    def stamps(self) -> list[tuple[int, ...]]:
        """Of the sources of rules that lie where no watcher of the workspace sees them."""
        return [stamp(path, follow=True) for path in self._watched]

    def excludes(self, path: str, is_folder: bool = False) -> bool:
        """Whether `path`, or a folder above it, is left out."""
        # From the top down, so that a deep path does not recurse.
        if not all(map(self._is_open, _folders_above(path))):
            return True
        return bool(path) and (not self._is_open(path) if is_folder else self._matches(path, False))

    def walk(self, folder: str, files: bool = True) -> Iterator[tuple[str, bool]]:
        """Every path below `folder` that is not left out, and whether it is a folder to enter."""
        pending = [folder]
        while pending:
            current, names = pending.pop(), []
            lead = f"{current}/" if current else ""
            try:
                with os.scandir(self._root / current) as entries:
                    for entry in entries:
                        if entry.is_dir(follow_symlinks=False):
                            if self._is_open(path := lead + entry.name):
                                yield path, True
                                pending.append(path)
                        elif files:
                            names.append(entry.name)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                yield current, False  # so that it is counted as skipped
            is_plain = not names or self._is_plain(lead, names)
            for name in names:
                if is_plain or not self._matches(lead + name, False):
                    yield lead + name, False

    def _is_plain(self, start: str, names: list[str]) -> bool:
        """Whether no rule touches these files of a folder, which is quicker than judging each."""
        folder = start.removesuffix("/")
        return not (
            self._strongest
            or folder in self._entered
            or any(name in names for name in VERSION_CONTROL)
            or any(p.touch_any(lead + start[cut:], names) for p, cut, lead in self._chain(folder))
        )

    def _from_above(self, prefix: str) -> Chain:
        """The rules from outside the root, which lies at `prefix` in its repository."""
        parts = prefix.split("/")[:-1]
        chain: Chain = []
        for up, folder in enumerate(self._root.parents[: len(parts)], 1):
            patterns = Patterns(self._rules(folder / ".gitignore"), self._ignores_case)
            chain.append((patterns, 0, "/".join([*parts[-up:], ""])))
        users, private = git.exclude_files(self._root)
        is_ours = self._index or private.is_relative_to(self._root / ".git")
        excludes = self._rules(users) + (self._rules(private) if is_ours else [])
        return [*chain, (Patterns([*DEFAULTS, *excludes], self._ignores_case), 0, prefix)]

    def _rules(self, path: Path) -> list[str]:
        if path not in self._read:
            self._read[path] = _, problem = _lines(path)
            if problem:
                self.problems.append(f"The rules in {path} are not applied: {problem}.")
        return self._read[path][0]

    def _is_left_out_by_default(self, path: str) -> bool:
        places = [(path, False), *((folder, True) for folder in _folders_above(path))]
        return any(self._defaults.verdict(p, posixpath.basename(p), kind) for p, kind in places)

    def _is_open(self, folder: str) -> bool:
        is_store = posixpath.basename(folder) in VERSION_CONTROL
        return self._is_wanted(folder) or (folder in self._entered and not is_store)

    def _is_wanted(self, folder: str) -> bool:
        return not self._matches(folder, True)

    def _matches(self, path: str, is_folder: bool) -> bool:
        parent, _, name = path.rpartition("/")
        if name in VERSION_CONTROL:
            return True
        if self._strongest:
            verdict = self._strongest.check_file(f"{path}/" if is_folder else path).include
            if verdict is not None:
                return verdict
        if path in self._kept:
            return False
        if parent in self._entered and not self._is_wanted(parent):
            return True
        for patterns, cut, lead in self._chain(parent):
            if (verdict := patterns.verdict(lead + path[cut:], name, is_folder)) is not None:
                return verdict
        return is_folder and os.path.exists(f"{self._root}/{path}/pyvenv.cfg")

    def _chain(self, folder: str) -> Chain:
        """The rules that bear on what is in `folder`."""
        above = self._chain(posixpath.dirname(folder)) if folder else self._outer
        if not (lines := self._rules(self._root / folder / ".gitignore")):
            return above
        return [(Patterns(lines, self._ignores_case), len(folder) + bool(folder), ""), *above]


def _folders_above(path: str) -> list[str]:
    return [path[: slash.start()] for slash in re.finditer("/", path)]


def _named(lines: Iterable[str]) -> Iterator[str]:
    """The paths that `!` patterns spell out, up to their first wildcard."""
    for line in lines:
        if line.startswith("!"):
            yield re.split(r"[*?\[\\]", line[1:].strip().strip("/"))[0]


def _lines(path: Path) -> tuple[list[str], str]:
    """Its lines, or else why it cannot be used."""
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            if not stat.S_ISREG((status := path.stat()).st_mode):
                return [], ""
            if status.st_size > MAX_FILE_BYTES:
                return [], f"it is larger than {MAX_FILE_BYTES >> 20} MB"
            if "\0" in (text := decode(path.read_bytes())):
                return [], "it is not text, or is UTF-16 without a byte order mark"
            return text.split("\n"), ""
    except OSError as error:
        return [], str(error.strerror).lower()
    return [], ""

"""Which paths of a workspace are left out: git's rules, then `.warmlineignore`."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from . import git
from .files import MAX_FILE_BYTES, decode

RULE_FILES = (".gitignore", ".warmlineignore")
JUDGED_PATHS = 100_000  # the watcher and the scan ask about the same ones
VERSION_CONTROL = (".git", ".hg", ".svn", ".jj")
# The weakest rules: any ignore file can bring these back.
DEFAULTS = (
    *("node_modules/", "__pycache__/", ".venv/", ".tox/", ".mypy_cache/", ".ruff_cache/"),
    *(".pytest_cache/", ".DS_Store", "*~", ".*.sw[a-p]", ".#*"),
)


class Ignore:
    """The rules as they stood when first needed."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._read: dict[Path, list[str]] = {}
        excludes = [line for path in git.exclude_files(root) for line in self._rules(path)]
        self._weakest = _spec([*DEFAULTS, *excludes])
        self._strongest = _spec(self._rules(root / ".warmlineignore"))
        self._specs = cache(self._specs)
        self._verdict = lru_cache(JUDGED_PATHS)(self._verdict)

    def is_outdated(self) -> bool:
        return any(_lines(path) != lines for path, lines in list(self._read.items()))

    def excludes(self, path: str, is_folder: bool = False) -> bool:
        """Whether `path`, or a folder above it, is left out."""
        parent = posixpath.dirname(path)
        return bool(path) and (self.excludes(parent, True) or self._matches(path, is_folder))

    def walk(self, folder: str) -> Iterator[tuple[str, bool]]:
        """Every path below `folder` that is not left out, and whether it is a folder to enter."""
        pending = [folder]
        while pending:
            current = pending.pop()
            try:
                entries = list(os.scandir(self._root / current))
            except PermissionError:
                yield current, False  # so that it is counted as skipped
                continue
            except OSError:
                continue
            for entry in entries:
                path = f"{current}/{entry.name}" if current else entry.name
                is_folder = entry.is_dir(follow_symlinks=False)
                if not self._matches(path, is_folder):
                    yield path, is_folder
                    if is_folder:
                        pending.append(path)

    def _rules(self, path: Path) -> list[str]:
        return self._read.setdefault(path, _lines(path))

    def _matches(self, path: str, is_folder: bool) -> bool:
        if (verdict := self._verdict(path, is_folder)) is not None:
            return verdict
        return is_folder and os.path.exists(f"{self._root}/{path}/pyvenv.cfg")

    def _verdict(self, path: str, is_folder: bool) -> bool | None:
        if posixpath.basename(path) in VERSION_CONTROL:
            return True
        name = f"{path}/" if is_folder else path
        specs = self._specs(posixpath.dirname(path))
        for spec, folder in [(self._strongest, ""), *specs, (self._weakest, "")]:
            if spec.patterns:
                verdict = spec.check_file(name[len(folder) :].lstrip("/")).include
                if verdict is not None:
                    return verdict
        return None

    def _specs(self, folder: str) -> list[tuple[GitIgnoreSpec, str]]:
        """The `.gitignore` files that bear on `folder`, nearest first, each with its own folder."""
        above = self._specs(posixpath.dirname(folder)) if folder else []
        lines = self._rules(self._root / folder / ".gitignore")
        return [(_spec(lines), folder), *above] if lines else above


def _lines(path: Path) -> list[str]:
    try:
        if path.is_file() and path.stat().st_size < MAX_FILE_BYTES:
            return decode(path.read_bytes()).split("\n")
    except OSError:
        pass
    return []


def _spec(lines: Iterable[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_valid, lines))


def _is_valid(line: str) -> bool:
    """git passes over a malformed pattern; pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True

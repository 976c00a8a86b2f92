"""Which paths of a workspace are left out: git's rules, then `.warmlineignore`."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from . import git
from .files import MAX_FILE_BYTES, decode

RULE_FILES = (".gitignore", ".warmlineignore")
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
        self._nested: dict[str, GitIgnoreSpec] = {}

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
        if posixpath.basename(path) in VERSION_CONTROL:
            return True
        name = f"{path}/" if is_folder else path
        for spec, folder in self._specs(path):
            if spec.patterns:
                verdict = spec.check_file(name[len(folder) :].lstrip("/")).include
                if verdict is not None:
                    return verdict
        return is_folder and os.path.exists(f"{self._root}/{path}/pyvenv.cfg")

    def _specs(self, path: str) -> Iterator[tuple[GitIgnoreSpec, str]]:
        """The rules that bear on `path`, strongest first, each with the folder that holds it."""
        yield self._strongest, ""
        while path:
            path = posixpath.dirname(path)
            if path not in self._nested:
                self._nested[path] = _spec(self._rules(self._root / path / ".gitignore"))
            yield self._nested[path], path
        yield self._weakest, ""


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

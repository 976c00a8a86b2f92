"""One ignore file's patterns, matched as git matches them.

pathspec lets a folder's pattern decide for everything below it, so that `!src/` would bring back
files that git leaves out. Its translations are used here, but against one path at a time.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

ANY_FOLDER = "^(?:.+/)?"
OR_BELOW = "(?:(?P<ps_d>/)|$)"
CLASSES = {
    "alpha": "a-zA-Z",
    "digit": "0-9",
    "alnum": "a-zA-Z0-9",
    "lower": "a-z",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
    "space": " \t",
    "blank": " \t",
}


class _Rule(NamedTuple):
    regex: re.Pattern[str]
    by_name: bool  # and otherwise by the whole path
    folders_only: bool
    excludes: bool


class Patterns:
    def __init__(self, lines: Iterable[str]) -> None:
        self._rules = [rule for line in lines if (rule := _rule(line))][::-1]
        # Most paths match nothing, which one expression finds out far sooner than many.
        self._names, self._paths = (
            re.compile("|".join(r.regex.pattern for r in self._rules if r.by_name == by_name))
            for by_name in (True, False)
        )

    def verdict(self, path: str, name: str, is_folder: bool) -> bool | None:
        """Whether the last pattern that matches leaves `path` out; None if none matches."""
        if self._names.fullmatch(name) or self._paths.fullmatch(path):
            for regex, by_name, folders_only, excludes in self._rules:
                if (is_folder or not folders_only) and regex.fullmatch(name if by_name else path):
                    return excludes
        return None


def _rule(line: str) -> _Rule | None:
    line = line if line.endswith("\\ ") else line.rstrip(" ")
    folders_only = line.endswith("/")
    line = re.sub(r"/\*\*$", "/**/*", line.removesuffix("/"))
    line = re.sub(r"\[:(\w+):\]", lambda match: CLASSES.get(match[1], ""), line)
    with suppress(ValueError, re.error):  # git passes over a malformed pattern
        pattern = GitIgnoreSpecPattern(line)
        if pattern.regex and pattern.include is not None:
            source = str(pattern.regex.pattern).removesuffix(OR_BELOW)
            source = f"{ANY_FOLDER}.+" if source == "." else source
            by_name = source.startswith(ANY_FOLDER) and "/" not in line
            regex = re.compile(source.removeprefix(ANY_FOLDER) if by_name else source)
            return _Rule(regex, by_name, folders_only, pattern.include)
    return None

"""Patterns in gitignore syntax.

pathspec lets a folder's pattern decide for everything below it. That suits filters and
`.warmlineignore`, which use `spec`, but `!src/` would bring back files that git leaves out. So
`Patterns` matches the same translations against one path at a time.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from pathspec import GitIgnoreSpec
from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

# What pathspec makes of `**/` at the start, of `/**` further in, and of a pattern's end.
ANY_FOLDER, ANY_DEPTH = "^(?:.+/)?", "(?:/.+)?"
OR_BELOW = "(?:(?P<ps_d>/)|$)"
CLASSES = {"alpha": "a-zA-Z", "alnum": "a-zA-Z0-9", "lower": "a-z", "upper": "A-Z"}
CLASSES |= {"digit": "0-9", "xdigit": "0-9a-fA-F", "space": " \t", "blank": " \t"}
# A star, and what lies between it and the next one in the same name.
_STAR_RUN = re.compile(r"\[\^/\]\*((?:\[\^/\]|[^/])*?)(?=\[\^/\]\*)")


class _Rule(NamedTuple):
    regex: re.Pattern[str]
    by_name: bool  # If false, the pattern is matched against the whole path.
    folders_only: bool
    excludes: bool


class Patterns:
    """One ignore file's patterns, matched as git matches them."""

    def __init__(self, lines: Iterable[str], ignore_case: bool = False) -> None:
        flags = re.IGNORECASE | re.ASCII if ignore_case else 0
        self._rules = [rule for line in lines if (rule := _rule(line, flags))][::-1]
        # Most paths match nothing, which one expression finds out far sooner than many.
        self._names, self._paths = (
            re.compile("|".join(r.regex.pattern for r in self._rules if r.by_name == kind), flags)
            for kind in (True, False)
        )

    def touch_any(self, lead: str, names: list[str]) -> bool:
        """False if no pattern matches any of these names, whose paths start with `lead`."""
        paths = (lead + name for name in names) if self._paths.pattern else ()
        return any(map(self._names.fullmatch, names)) or any(map(self._paths.fullmatch, paths))

    def verdict(self, path: str, name: str, is_folder: bool) -> bool | None:
        """Whether the last pattern that matches leaves `path` out; None if none matches."""
        if self._names.fullmatch(name) or self._paths.fullmatch(path):
            for regex, by_name, folders_only, excludes in self._rules:
                if (is_folder or not folders_only) and regex.fullmatch(name if by_name else path):
                    return excludes
        return None


def spec(lines: Iterable[str]) -> GitIgnoreSpec:
    """A malformed pattern matches nothing, as in git."""
    return GitIgnoreSpec([one for line in lines if (one := _pattern(line))], backend="simple")


def is_malformed(line: str) -> bool:
    return _pattern(line) is None


def _pattern(line: str) -> GitIgnoreSpecPattern | None:
    try:
        source, include = GitIgnoreSpecPattern.pattern_to_regex(line)
        return GitIgnoreSpecPattern(re.compile(_committed(source)) if source else None, include)
    except (ValueError, re.error):
        return None


def _committed(source: str) -> str:
    """Each wildcard but the last takes its earliest fit, and keeps it.

    That loses no match. Trying every fit would take hours for `*a*a*a*a*a*a*a*a*b`.
    """
    first, *rest = _STAR_RUN.sub(r"(?>[^/]*?\1)", source).split(ANY_DEPTH)
    if not rest:
        return first
    if first.startswith(ANY_FOLDER):
        first = f"^(?>(?:.+?/)??{first.removeprefix(ANY_FOLDER)}(?=/))"
    middle = "".join(f"(?>(?:/.+?)??{part}(?=/))" for part in rest[:-1])
    return first + middle + ANY_DEPTH + rest[-1]


def _rule(line: str, flags: int) -> _Rule | None:
    line = line if line.endswith("\\ ") else line.rstrip(" ")
    folders_only = line.endswith("/")
    line = re.sub(r"/\*\*$", "/**/*", line.removesuffix("/"))
    line = re.sub(r"\[:(\w+):\]", lambda match: CLASSES.get(match[1], ""), line)
    pattern = _pattern(line)
    if not pattern or not pattern.regex or pattern.include is None:
        return None
    source = str(pattern.regex.pattern).removesuffix(OR_BELOW)
    source = f"{ANY_FOLDER}.+" if source == "." else source
    by_name = source.startswith(ANY_FOLDER) and "/" not in line
    regex = re.compile(source.removeprefix(ANY_FOLDER) if by_name else source, flags)
    return _Rule(regex, by_name, folders_only, pattern.include)

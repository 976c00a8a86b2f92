"""A diff, made from texts that have passed the same gate as indexed files."""

import difflib
import re
from contextlib import suppress
from pathlib import Path
from typing import cast

from ..messages import Change
from ..sources import git
from ..sources.files import Skipped, as_code, check_name, check_text, decode, read_text
from ..sources.ignore import Ignore
from ..sources.secrets import Screened

MAX_FILES = 500
HUNK = re.compile(r"@@ -\S+ \+(\d+)")


def changes(
    root: Path, ignore: Ignore, revision: str | None, staged: bool = False
) -> tuple[list[Change], dict[str, str]]:
    """What differs from `revision`, or within a range; and why each other file is left out."""
    old, new, paths = (git.staged if staged else git.compared)(root, revision)
    if len(paths) > MAX_FILES:
        raise git.GitError(f"{len(paths):,} files differ; a review takes at most {MAX_FILES}.")
    found: list[Change] = []
    skipped: dict[str, str] = {}
    for path in paths:
        try:
            check_name(path, ignore)
            before, after = _text(root, old, path), _text(root, new, path)
        except Skipped as reason:
            skipped[path] = str(reason)
            continue
        if before != after:
            found.append(_change(path, before, after))
    return found, skipped


def _text(root: Path, revision: str | None, path: str) -> Screened:
    with suppress(FileNotFoundError):
        try:
            if revision is None:
                return read_text(root, path)
            return check_text(as_code(path, decode(git.content(root, revision, path))))
        except Skipped as reason:
            if reason.reason != "empty":
                raise
    return ""


def _change(path: str, before: Screened, after: Screened) -> Change:
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in (before, after))
    lines = list(difflib.unified_diff(old, new, lineterm=""))[2:]
    rows, row = [], 0
    for line in lines:
        if start := HUNK.match(line):
            row = int(start[1]) - 1
            continue
        if line[0] != " ":
            rows.append(row)
        row += line[0] != "-"
    return Change(path, cast(Screened, "\n".join(lines)), sorted(set(rows)), after, before)

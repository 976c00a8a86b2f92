"""The little that Warmline asks git. Without git or a repository, the answers are empty."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

RECENT_COMMITS = 300
TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Commit:
    time: float
    paths: list[str]  # those that it modified; adding a file is no sign that it will change


def history(root: Path) -> list[Commit]:
    """The latest first."""
    options = ["--no-show-signature", "--no-renames", "--diff-filter=M", "--relative", "-z"]
    log = _run(root, "log", f"-{RECENT_COMMITS}", "--name-only", "--format=%x00%x00%ct", *options)
    entries = (
        entry.strip("\0").replace("\0\n", "\0", 1).split("\0") for entry in log.split("\0\0")
    )
    return [Commit(float(at), paths) for at, *paths in entries if at.isdigit()]


def exclude_files(root: Path) -> list[Path]:
    """The user's global ignore file, then the repository's private one."""
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    users = _run(root, "config", "--path", "core.excludesFile").strip() or config / "git/ignore"
    private = _run(root, "rev-parse", "--git-path", "info/exclude").strip() or ".git/info/exclude"
    return [root / users, root / private]


def place(root: Path) -> tuple[str, Path | None]:
    """The path of `root` in its repository, with a final slash, and that repository's index.

    A folder that the repository around it ignores is a project of its own, as under a home folder
    that is kept in git.
    """
    lines = _run(root, "rev-parse", "--git-path", "index", "--show-prefix").split("\n")
    if len(lines) < 3 or (lines[1] and _run(root, "check-ignore", "--no-index", str(root))):
        return "", None
    return lines[1], root / lines[0]


def ignores_case(root: Path) -> bool:
    """git sets this where the file system does, as on macOS."""
    return _run(root, "config", "--bool", "core.ignoreCase").strip() == "true"


def tracked_but_ignored(root: Path) -> list[str]:
    options = ("--cached", "--ignored", "--exclude-standard", "-z")
    return _run(root, "ls-files", *options).split("\0")[:-1]


def compared(root: Path, revision: str | None) -> tuple[str, str | None, list[str]]:
    """Two revisions, of which None is the working tree, and the files that differ.

    If the working tree equals the one revision given, that commit is compared with its parent.
    """
    first, dots, second, *_ = *re.split(r"(\.\.\.?)", revision or "HEAD", maxsplit=1), "", ""
    old, new = _commit(root, first or "HEAD"), _commit(root, second or "HEAD") if dots else None
    if new and dots == "...":
        old = _run(root, "merge-base", old, new).strip() or old

    def differing(*sides: str) -> list[str]:
        options = ("--name-only", "--no-renames", "--relative", "--ignore-submodules", "-z")
        return _run(root, "diff", *options, *sides, "--").split("\0")[:-1]

    if new:
        return old, new, differing(old, new)
    if not (paths := differing(old)) and revision:
        parent = _commit(root, f"{old}^")
        return parent, old, differing(parent, old)
    untracked = _run(root, "ls-files", "--others", "--exclude-standard", "-z").split("\0")[:-1]
    return old, None, sorted(paths + untracked)


def content(root: Path, revision: str, path: str) -> bytes:
    """Empty if the file is not in that revision."""
    return os.fsencode(_run(root, "cat-file", "blob", f"{revision}:./{path}"))


def anchor(root: Path) -> Path | None:
    """Where `root` lies within its repository, spelled alike in each of its worktrees."""
    lines = _run(root, "rev-parse", "--git-common-dir", "--show-prefix").split("\n")
    if len(lines) < 3:
        return None
    common = (root / lines[0]).resolve()
    return (common.parent if common.name == ".git" else common) / lines[1]


def origin(root: Path) -> str:
    """What identifies `root` wherever its repository is moved: the first commit, and the prefix."""
    first = _run(root, "rev-list", "--max-parents=0", "HEAD").split()
    return f"{first[-1]} {_run(root, 'rev-parse', '--show-prefix').strip()}" if first else ""


def _commit(root: Path, revision: str) -> str:
    options = ("--verify", "--quiet", "--end-of-options")
    if found := _run(root, "rev-parse", *options, f"{revision}^{{commit}}").strip():
        return found
    raise ValueError(f"git knows no commit {revision!r} in {root}.")


def _run(root: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", root, "-c", "core.fsmonitor=false", *arguments],
            env={**os.environ, "GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, ValueError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(done.stdout)

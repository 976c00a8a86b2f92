"""The little that Warmline asks git. Without git or a repository, the answers are empty."""

import os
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
    if not (root / ".git").exists():
        return [root / users]
    private = _run(root, "rev-parse", "--git-path", "info/exclude").strip() or ".git/info/exclude"
    return [root / users, root / private]


def _run(root: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", root, *arguments],
            env={**os.environ, "GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return os.fsdecode(done.stdout)

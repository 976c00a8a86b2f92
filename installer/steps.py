"""Runs the commands of an install, and shows how far each has come."""

import re
import subprocess
import sys
import threading
import time
from collections import deque
from pathlib import Path

COUNT = re.compile(r"\s*\[(\d+)/(\d+)\] ")  # as Ninja reports
TICK_SECONDS, LINE_SECONDS = 1, 15  # A terminal's line is rewritten; a log gets new ones.
KEPT_LINES = 30

_START = time.monotonic()
_CLEAR = "\r\x1b[K" * sys.stdout.isatty()


class Failed(Exception):
    """The message is for the user."""


def say(text: str, end: str = "\n") -> None:
    minutes, seconds = divmod(int(time.monotonic() - _START), 60)
    print(f"{_CLEAR}{minutes}:{seconds:02} {text}", end=end, flush=True)


def run(what: str, *command: str | Path, shown: bool = True) -> str:
    """Returns the last lines of the output. With `shown`, it reports until the command ends."""
    last, state, ended = deque[str](maxlen=KEPT_LINES), what, threading.Event()

    def report() -> None:
        while not ended.wait(TICK_SECONDS if _CLEAR else LINE_SECONDS):
            say(state, end="" if _CLEAR else "\n")

    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, errors="replace", **pipes) as process:  # pyright: ignore[reportCallIssue, reportArgumentType]
        if shown:
            say(what, end="" if _CLEAR else "\n")
            threading.Thread(target=report, daemon=True).start()
        try:
            for line in process.stdout or ():
                last.append(line)
                if count := COUNT.match(line):
                    state = f"{what}: {count[1]} of {count[2]}"
        finally:
            ended.set()
    if process.returncode:
        raise Failed(f"{what} failed (status {process.returncode}):\n{''.join(last)}".strip())
    if shown:
        say(f"{what}: done")
    return "".join(last).strip()


def pip(python: Path, *arguments: str | Path) -> tuple[str | Path, ...]:
    return python, "-m", "pip", "--disable-pip-version-check", "--no-input", *arguments

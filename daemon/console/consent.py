"""Asks on the terminal before a command makes the daemon download a model."""

import sys
from contextlib import suppress
from typing import Any

from . import display

TERMINAL = "/dev/tty"  # Standard input may be a pipe, whose text is part of a question.


def can_ask() -> bool:
    """A script is not asked, since nobody would answer."""
    with suppress(OSError), open(TERMINAL):
        return sys.stderr.isatty()
    return False


def answer(method: str, params: Any) -> Any:
    """Replies to a request of the daemon's. Its first action is the yes."""
    if method != "window/showMessageRequest":
        return None
    display.settle()
    display.err.print(f"{display.plain(params['message'])} [y/N] ", end="")
    with open(TERMINAL, errors="replace") as terminal:
        is_yes = terminal.readline().strip().lower() in ("y", "yes")
    return params["actions"][0] if is_yes else None

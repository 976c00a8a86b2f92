"""Reads what is piped to a command, without waiting for a caller that only left its input open."""

import os
import select
import sys

from ...index.sources.files import decode
from ...lsp.address import Unreachable
from . import display

MAX_BYTES = 2_000_000
FIRST_SECONDS, SILENT_SECONDS = 1, 3  # for the first byte, and between later ones


def read(to_the_end: bool) -> str:
    """Without `to_the_end`, a terminal is not read, and a silent pipe is given up."""
    if sys.stdin is None or (sys.stdin.isatty() and not to_the_end):
        return ""
    source, data = sys.stdin.fileno(), b""
    is_patient = to_the_end or _is_in_a_pipeline()
    while len(data) <= MAX_BYTES:
        seconds = None if is_patient else SILENT_SECONDS if data else FIRST_SECONDS
        if not select.select([source], [], [], seconds)[0]:
            got = "only what came so far is read" if data else "it is not read"
            display.warning(f"Standard input is open but silent, so {got}. Add - to wait for it.")
            break
        if not (more := os.read(source, 2**16)):
            break
        data += more
    if len(data) > MAX_BYTES:
        raise Unreachable(f"Standard input has over {MAX_BYTES:,} bytes. Pipe it through `tail`.")
    if "\0" in (text := decode(data)):
        raise Unreachable("Standard input is not text.")
    return text


def _is_in_a_pipeline() -> bool:
    """An interactive shell gives each pipeline a process group, which its first command leads."""
    return os.getpgrp() not in (os.getpid(), os.getpgid(os.getppid()))

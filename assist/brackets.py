"""Which brackets and quotes stand open on a line. A guess that needs no grammar."""

import re

CLOSERS = {ord(a): ord(b) for a, b in ("()", "[]", "{}", '""', "''", "``")}
QUOTES = b"\"'`"
_MARKS = re.compile(rb"""\\.|[][(){}"'`]""")


def expected(text: bytes, stack: bytes = b"") -> bytes:
    """The closers that `text` leaves to be typed, innermost last, given those before it."""
    for mark in _MARKS.findall(text):
        if stack.endswith(mark):
            stack = stack[:-1]
        elif mark[0] in CLOSERS and not (stack and stack[-1] in QUOTES):
            stack += bytes([CLOSERS[mark[0]]])
    return stack

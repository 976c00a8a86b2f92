"""Which brackets and quotes stand open on a line. A guess that needs no grammar."""

import re

CLOSERS = {ord(a): ord(b) for a, b in ("()", "[]", "{}", '""', "''", "``")}
QUOTES = b"\"'`"
_MARKS = re.compile(rb"""\\.|[][(){}"'`]""")


def expected(text: bytes, stack: bytes = b"") -> bytes:
    """Returns the closing brackets that are still to be typed after `text`, innermost last."""
    for mark in _MARKS.findall(text):
        if stack.endswith(mark):
            stack = stack[:-1]
        elif mark[0] in CLOSERS and not (stack and stack[-1] in QUOTES):
            stack += bytes([CLOSERS[mark[0]]])
    return stack

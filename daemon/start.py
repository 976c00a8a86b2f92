"""The daemon's first moments. The index worker's imports take longest, so they start first."""

import gc
import os
import sys

from ..lsp.address import Unreachable, address
from . import host, lock, logs

INDEX_NICENESS = 10


def run(detached: bool, replace: bool = False) -> int:
    """Serve until stopped; returns the exit status. A detached daemon logs to a file.

    A daemon of an older version is always replaced, and with `replace`, any other.
    """
    os.umask(0o077)
    logs.configure()
    try:
        where = address()
        held = lock.succeed(where, replace)
        index = host.launch(INDEX_NICENESS, held, "warmline.index.search")
        gc.disable()  # imports make no garbage; `serve` turns it on again
        from .server import serve

        serve(where, held, index, detached)
    except (Unreachable, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0

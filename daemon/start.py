"""The daemon's first moments. The index worker's imports take longest, so they start first."""

import gc
import logging
import os
import sys

from ..lsp.address import Unreachable, address
from . import host, lock

INDEX_NICENESS = 10


def run(detached: bool) -> int:
    """Serve until stopped; returns the exit status. A detached daemon logs to a file."""
    os.umask(0o077)
    logging.basicConfig(format=host.LOG_FORMAT)
    try:
        where = address()
        held = lock.acquire(where.lock)
        index = host.launch(INDEX_NICENESS, held, "warmline.index.search")
        gc.disable()  # imports make no garbage; `serve` turns it on again
        from .server import serve

        serve(where, held, index, detached)
    except (Unreachable, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0

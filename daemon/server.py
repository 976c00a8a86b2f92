"""The daemon's life: take the lock, listen, and stop on a signal or once nobody needs it."""

import asyncio
import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from functools import partial

import uvloop

from ..assist.activity import spawn
from ..assist.assistant import Assistant
from ..index.service import Indexer, Options
from ..kvcache import host
from ..kvcache.chat import ChatHost
from ..kvcache.service import ModelHost
from ..lsp import connection
from ..lsp.address import Address, Unreachable, address
from . import lock
from .config import Folders, folders, load_settings
from .host import LOG_FORMAT
from .scheduler import Scheduler
from .worker import WorkerProcess

log = logging.getLogger(__name__)

INDEX_NICENESS = 10
SNAPSHOT_DISK_SHARE = 0.25  # the indexes get the rest
IDLE_SECONDS = 1800  # with no window, after which a daemon that an editor started exits
MAX_LOG_BYTES = 2**20


def run(detached: bool) -> int:
    """Serve until stopped; returns the exit status. A detached daemon logs to a file."""
    os.umask(0o077)
    logging.basicConfig(format=LOG_FORMAT)
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # its messages quote source text
    try:
        where, places = address(), folders()
        held = lock.acquire(where.lock)
        places.cache.mkdir(parents=True, exist_ok=True)
        uvloop.run(_serve(where, places, held, detached))
    except (Unreachable, OSError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


async def _serve(where: Address, places: Folders, held: int, detached: bool) -> None:
    settings, problems = load_settings(places.config)
    os.chdir("/")
    disk = settings.disk_megabytes * 2**20
    snapshots, stores = int(disk * SNAPSHOT_DISK_SHARE), (places.cache, places.models)
    indexing = Options(settings.embedder, settings.reranker, disk - snapshots)
    hosting = host.Options(settings.snapshot_tokens, settings.chat_window, snapshots)
    index = WorkerProcess(Indexer, (*stores, indexing), INDEX_NICENESS, held)
    model = WorkerProcess(ModelHost, (*stores, hosting), 0, held)
    chat = WorkerProcess(ChatHost, (*stores, hosting), 0, held)
    assistant = Assistant(settings, Scheduler(), index, model, chat, places.cache, places.data)
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    where.socket.unlink(missing_ok=True)
    server = await asyncio.start_unix_server(partial(connection.serve, assistant), where.socket)
    if detached:
        _log_to_file(places)
        spawn(_until_idle(assistant)).add_done_callback(lambda _: stopping.set())
    for problem in problems:
        assistant.warn(problem)
    spawn(assistant.jobs.resume_all())
    gc.freeze()  # a full collection would otherwise walk every imported module, mid-keystroke

    await stopping.wait()
    server.close()
    where.socket.unlink(missing_ok=True)
    assistant.usage.save()
    for task in asyncio.all_tasks() - {asyncio.current_task()}:
        task.cancel()
    await asyncio.gather(index.stop(), model.stop(), chat.stop())


async def _until_idle(assistant: Assistant) -> None:
    jobs = assistant.jobs
    with suppress(TimeoutError):
        while True:
            await assistant.until(lambda: not assistant.sessions and not jobs.running, jobs)
            async with asyncio.timeout(IDLE_SECONDS):
                await assistant.until(lambda: assistant.sessions)


def _log_to_file(places: Folders) -> None:
    """Also closes the pipe on which whoever started the daemon is waiting."""
    places.log.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        if places.log.stat().st_size > MAX_LOG_BYTES:
            places.log.replace(places.log.with_suffix(".old"))
    with places.log.open("ab") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())

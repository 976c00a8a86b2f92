"""The daemon's life: listen, and stop on a signal or once nobody needs it."""

import asyncio
import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import uvloop

from ..assist.activity import spawn
from ..assist.assistant import Assistant
from ..index.service import Indexer, Options
from ..kvcache import host
from ..kvcache.chat import ChatHost
from ..kvcache.service import ModelHost
from ..lsp import connection
from ..lsp.address import Address
from .config import Folders, folders, load_settings
from .host import Launched
from .scheduler import Scheduler
from .worker import WorkerProcess

log = logging.getLogger(__name__)

SNAPSHOT_DISK_SHARE = 0.25  # the indexes get the rest
IDLE_SECONDS = 1800  # with no window, after which a daemon that an editor started exits
MAX_LOG_BYTES = 2**20


def serve(where: Address, held: int, index: Launched, detached: bool) -> None:
    logging.getLogger("pygls").setLevel(logging.CRITICAL)  # its messages quote source text
    places = folders()
    places.cache.mkdir(parents=True, exist_ok=True)
    _rotate(places.log)
    uvloop.run(_serve(where, places, held, index, detached))


async def _serve(
    where: Address, places: Folders, held: int, first: Launched, detached: bool
) -> None:
    settings, problems = load_settings(places.config)
    os.chdir("/")
    disk = settings.disk_megabytes * 2**20
    snapshots, stores = int(disk * SNAPSHOT_DISK_SHARE), (places.cache, places.models)
    indexing = Options(settings.embedder, settings.reranker, disk - snapshots)
    hosting = host.Options(settings.snapshot_tokens, settings.chat_window, snapshots)
    index = WorkerProcess(Indexer, (*stores, indexing), places.log, held, first)
    model = WorkerProcess(ModelHost, (*stores, hosting), places.log, held)
    chat = WorkerProcess(ChatHost, (*stores, hosting), places.log, held)
    assistant = Assistant(settings, Scheduler(), index, model, chat, places.cache, places.data)
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    where.socket.unlink(missing_ok=True)
    server = await asyncio.start_unix_server(partial(connection.serve, assistant), where.socket)
    if detached:
        _log_to_file(places.log)
        spawn(_until_idle(assistant)).add_done_callback(lambda _: stopping.set())
    for problem in problems:
        assistant.warn(problem)
    spawn(assistant.jobs.resume_all())
    gc.freeze()  # a full collection would otherwise walk every imported module, mid-keystroke
    gc.enable()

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


def _rotate(log_file: Path) -> None:
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError):
        if log_file.stat().st_size > MAX_LOG_BYTES:
            log_file.replace(log_file.with_suffix(".old"))


def _log_to_file(log_file: Path) -> None:
    """Also closes the pipe on which whoever started the daemon is waiting."""
    with log_file.open("ab") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())

"""Runs audits in the background. Each part is stored as it ends, so a kill costs at most one."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from ..interfaces import Listener, Refused
from ..memory.store import Memory
from ..state.workspace import Workspace
from ..tasks import Observable, spawn
from .audit import Audit, Auditor

log = logging.getLogger(__name__)

KIND = "audit"


class Jobs(Observable):
    def __init__(
        self, auditor: Auditor, memory: Memory, open_workspace: Callable[[Path], Workspace]
    ) -> None:
        super().__init__()
        self._auditor, self._memory, self._open_workspace = auditor, memory, open_workspace
        self.running: dict[str, tuple[Audit, asyncio.Task[None]]] = {}
        self._switching = asyncio.Lock()  # held while a job is started or cancelled

    async def start(self, job: Audit) -> None:
        async with self._switching:
            job = next((stored for stored in await self.all() if stored.id == job.id), job)
            if job.id not in self.running and job.state != "done":
                job.state, job.error = "running", ""
                await self._store(job)
                self.running[job.id] = job, (task := spawn(self._run(job)))
                task.add_done_callback(lambda _: self._ended(job))

    async def resume_all(self) -> None:
        with suppress(Refused):  # the memory reports its own faults
            for job in await self.all():
                if job.state == "running":
                    await self.start(job)

    async def all(self) -> list[Audit]:
        stored = map(Audit.parse, await self._memory.all_records(KIND))
        return [self.running[job.id][0] if job.id in self.running else job for job in stored]

    async def find(self, name: str) -> Audit:
        if job := next((job for job in await self.all() if job.id == name), None):
            return job
        raise Refused(f"There is no job {name!r}.")

    async def cancel(self, job: Audit) -> None:
        async with self._switching:
            if job.id in self.running:
                task = self.running[job.id][1]
                task.cancel()
                await asyncio.wait([task])
            if (job := await self.find(job.id)).state == "running":
                await self._store(replace(job, state="cancelled"))

    def report_file(self, job: Audit) -> Path:
        return self._memory.folder / "reports" / f"{job.id}.md"

    async def _run(self, job: Audit) -> None:
        listener = Listener(lambda message: None, lambda progress: None)
        workspace = None
        try:
            workspace = self._open_workspace(Path(job.root))
            workspace.listeners.add(listener)  # A workspace stays open while it has a listener.
            await self._auditor.run(job, workspace, self._store)
            (file := self.report_file(job)).parent.mkdir(parents=True, exist_ok=True)
            await asyncio.to_thread(file.write_text, job.report(), errors="replace")
            await self._store(replace(job, state="done"))
            job.state = "done"
        except Exception as error:
            job.state, job.error = "failed", str(error)
            if not isinstance(error, Refused | OSError):
                log.exception("An audit failed")
                job.error = f"Internal error ({type(error).__name__})."
            self.warn(f"The audit {job.id} failed: {job.error}")
            await self._store(job)
        finally:
            if workspace:
                workspace.report(job.progress(len(job.parts)))
                workspace.leave(listener)

    def _ended(self, job: Audit) -> None:
        del self.running[job.id]
        self.changed()

    async def _store(self, job: Audit) -> None:
        await self._memory.keep(KIND, None, job.id, asdict(job))

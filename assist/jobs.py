"""Runs audits in the background. Each part is stored as it ends, so a kill costs at most one."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..index.files import Skipped, check_name, read_text
from ..index.ignore import Ignore
from ..index.secrets import redact
from ..index.service import Indexer
from ..kvcache.dialogue import Dialogue, Message
from ..kvcache.prompt import Stable
from . import audit, context, rules
from .activity import Observed, spawn
from .audit import Audit, Slice
from .context import Item
from .memory import new_id
from .ports import Listener, Priority, Progress, Refused
from .router import TIERS
from .speakers import PROMPT_TOKENS, Audience, Speaker
from .workspace import Workspace

if TYPE_CHECKING:
    from .assistant import Assistant

log = logging.getLogger(__name__)

KIND = "audit"
LEAST_BUDGET = 200  # tokens of code in a part
AUDIENCE = Audience(priority=Priority.AUDIT)
PART_TASK = "Answer for the code above alone, and name the files.\n"
CUT_OFF = "\n\n(This answer was cut off.)"
SUMMARY_TASK = "These are findings from the parts of one repository. Sum them up, to answer:\n"


class Jobs(Observed):
    def __init__(self, assistant: "Assistant") -> None:
        super().__init__()
        self._assistant = assistant
        self.running: dict[str, tuple[Audit, asyncio.Task[None]]] = {}
        self._switching = asyncio.Lock()  # held while a job is started or cancelled

    async def plan(
        self, workspace: Workspace, question: str, limit: int, audience: Audience
    ) -> Audit:
        await workspace.sync(embeddings=False)
        speaker = await self._assistant.speaker("cold", workspace, audience)
        _, budget = await self._head(workspace, speaker, question, limit)
        facts = await self._assistant.index.call(Indexer.facts, workspace.root)
        if not (parts := audit.plan(facts, budget)):
            raise Refused(f"{workspace.root} has no file to audit.")
        tokens = int(sum(file.size for file in facts) / audit.CHARACTERS_PER_TOKEN)
        cost = limit, tokens, audit.duration(tokens, limit * len(parts), speaker.speed)
        about = new_id(), str(workspace.root), redact(question), speaker.name
        return Audit(*about, *cost, parts, workspace.counts.skipped)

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
        stored = map(Audit.parse, await self._assistant.memory.all_records(KIND))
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
        return self._assistant.memory.folder / "reports" / f"{job.id}.md"

    async def _run(self, job: Audit) -> None:
        listener = Listener(lambda message: None, lambda progress: None)
        workspace = None
        try:
            workspace = self._assistant.workspace(Path(job.root))
            workspace.listeners.add(listener)  # keeps it open
            await self._work(job, workspace)
        except Exception as error:
            job.state, job.error = "failed", str(error)
            if not isinstance(error, Refused | OSError):
                log.exception("An audit failed")
                job.error = f"Internal error ({type(error).__name__})."
            self.warn(f"The audit {job.id} failed: {job.error}")
            await self._store(job)
        finally:
            if workspace:
                workspace.report(_progress(job, len(job.parts)))
                workspace.leave(listener)

    def _ended(self, job: Audit) -> None:
        del self.running[job.id]
        self.changed()

    async def _work(self, job: Audit, workspace: Workspace) -> None:
        await workspace.until(lambda: workspace.ignore)
        speaker = await self._assistant.speaker("cold", workspace, AUDIENCE)
        stable, budget = await self._head(workspace, speaker, job.question, job.limit)

        async def ask(*parts: str) -> str:
            dialogue = Dialogue(stable, (Message("user", (*parts, job.question)),))
            speech = await speaker.say(dialogue, job.limit, AUDIENCE)
            if speech.warning:  # the report would claim that code was read which was not
                raise Refused(speech.warning)
            return speech.text + CUT_OFF * (not speech.complete)

        for part in job.parts[len(job.findings) :]:
            workspace.report(_progress(job, len(job.findings)))
            items = await context.sized(
                await asyncio.to_thread(_read, job, part, workspace.ignore), speaker.count
            )
            # The plan only guessed at tokens, so a part may take more than half the window.
            while context.total(items) > budget + speaker.window // 2 - job.limit:
                job.unread.append(items.pop().path)
            job.findings.append(await ask(*(item.text for item in items), PART_TASK))
            await self._store(job)
        findings = job.findings
        while len(findings) > 1:
            size = max(2, budget // job.limit)
            spaced = [f"{finding.strip()}\n\n" for finding in findings]
            groups = [spaced[start : start + size] for start in range(0, len(spaced), size)]
            findings = [await ask(*group, SUMMARY_TASK) for group in groups]
        job.summary = findings[0].strip() if len(job.parts) > 1 else ""
        file = self.report_file(job)
        file.parent.mkdir(parents=True, exist_ok=True)
        await asyncio.to_thread(file.write_text, job.report(), errors="replace")
        await self._store(replace(job, state="done"))
        job.state = "done"

    async def _head(
        self, workspace: Workspace, speaker: Speaker, question: str, limit: int
    ) -> tuple[Stable, int]:
        """The rules, and the tokens that they leave for code."""
        if limit > (most := speaker.window // 2):
            raise Refused(f"An answer of {speaker.name} may have at most {most:,} tokens.")
        await self._assistant.memory.refresh(workspace)
        text = "".join(map(rules.quoted, workspace.rules or ()))
        budget = min(TIERS["cold"], speaker.window // 2) - PROMPT_TOKENS
        budget -= sum(await speaker.count([text, question]))
        if budget < LEAST_BUDGET:
            raise Refused("The rules and the question leave no room for code in this model.")
        return Stable(workspace.root.name, (), text, str(workspace.root)), budget

    async def _store(self, job: Audit) -> None:
        await self._assistant.memory.keep(KIND, None, job.id, asdict(job))


def _read(job: Audit, part: list[Slice], ignore: Ignore | None) -> list[Item]:
    items: list[Item] = []
    for one in part:
        try:
            check_name(one.path, ignore)
            row, text = one.cut(read_text(Path(job.root), one.path))
        except (FileNotFoundError, Skipped):
            job.unread.append(one.path)
            continue
        items.append(Item("retrieved", text, one.path, (row, row + text.count("\n"))))
    return items


def _progress(job: Audit, done: int) -> Progress:
    return Progress(job.id, "Auditing", done, len(job.parts), "parts")

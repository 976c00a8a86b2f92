"""The methods of search, context, chat, reviews, audits and the memory."""

from dataclasses import replace
from pathlib import Path

from ...assist.features.audit import Audit
from ...assist.features.chat import KIND
from ...assist.features.conversation import Conversation
from ...assist.features.jobs import Jobs
from ...assist.features.pipeline import Answer, AnswerStream
from ...assist.interfaces import InvalidParams, Refused
from ...assist.memory.store import new_id
from ...assist.models.tiers import TIERS, Route, route
from ...assist.retrieval.context import Item, Pack
from ...assist.retrieval.packer import Request
from ...assist.state.workspace import Workspace
from ...index.messages import Results
from ..positions import to_path
from ..server import Server, handles
from . import params as takes
from . import results


@handles("warmline/search")
async def search(ls: Server, params: takes.Search) -> results.Search:
    options = params.limit, None, tuple(params.paths), tuple(params.languages), params.rerank
    return _found(await ls.session.finder.search(params.query, *options), ls.session.spellings)


@handles("warmline/context")
async def context(ls: Server, params: takes.Context) -> results.Pack:
    request = replace(_request(ls, params, params.query), stable=params.stable)
    way = route(params.query, params.tier, params.budget)
    return _pack(await ls.session.packer.pack(request, params.budget or TIERS[way.tier]), way)


@handles("warmline/chat")
async def chat(ls: Server, params: takes.Chat) -> results.Answer:
    request, stream = _request(ls, params, params.message), _stream(ls, params)
    return _answer(ls, await ls.session.chat.answer(request, params.max_tokens, stream))


@handles("warmline/conversation/list")
async def list_conversations(ls: Server, params: takes.Listing) -> dict[str, list[results.Result]]:
    stored = await ls.assistant.memory.records(KIND, _root(ls, params), params.conversation)
    return {"conversations": [results.Conversation.of(Conversation.parse(one)) for one in stored]}


@handles("warmline/conversation/remove")
async def remove_conversation(ls: Server, params: takes.ByConversation) -> None:
    await ls.assistant.memory.drop(KIND, _root(ls, params), params.conversation)


@handles("warmline/review")
async def review_changes(ls: Server, params: takes.Review) -> results.Answer:
    workspace, stream = _folder(ls, params), _stream(ls, params)
    return _answer(ls, await ls.session.review(workspace, params.rev, params.max_tokens, stream))


@handles("warmline/audit")
async def audit(ls: Server, params: takes.Audit) -> results.Job:
    asked = params.question, params.max_tokens, ls.generation_options
    job = await ls.assistant.auditor.plan(_folder(ls, params), *asked)
    if params.estimate:
        job.state = "estimated"
    else:
        await ls.assistant.jobs.start(job)
    return _job(ls.assistant.jobs, job)


@handles("warmline/jobs/list")
async def list_jobs(ls: Server, params: takes.Listing) -> dict[str, list[results.Job]]:
    jobs = ls.assistant.jobs
    found = [await jobs.find(params.id)] if params.id else await jobs.all()
    return {"jobs": [_job(jobs, job, job.report() if params.id else None) for job in found]}


@handles("warmline/jobs/cancel")
async def cancel_job(ls: Server, params: takes.ById) -> None:
    await ls.assistant.jobs.cancel(await ls.assistant.jobs.find(params.id))


@handles("warmline/jobs/resume")
async def resume_job(ls: Server, params: takes.ById) -> None:
    await ls.assistant.jobs.start(await ls.assistant.jobs.find(params.id))


@handles("warmline/memory/add")
async def remember(ls: Server, params: takes.Remember) -> dict[str, str]:
    if params.forbid and params.kind != "rule":
        raise InvalidParams("Only a rule can forbid strings.")
    if params.by_agent and params.kind != "note":
        raise InvalidParams("An agent can add only notes.")
    workspace, memory = None if params.everywhere else _folder(ls, params), ls.assistant.memory
    cited = None if params.citations is None else [(c.path, c.digest) for c in params.citations]
    entry = params.kind, params.text, tuple(params.forbid), cited, params.by_agent
    name = await memory.add(workspace, *entry)
    await memory.refresh_all()
    return {"id": name}


@handles("warmline/memory/list")
async def list_memory(ls: Server, params: takes.Rooted) -> dict[str, list[results.Entry]]:
    workspace, memory = _workspace(ls, params), ls.assistant.memory
    entries, items = await memory.entries(workspace), []
    if workspace and any(entry.citations for entry in entries):
        await workspace.sync(embeddings=False)
    for entry, stale in zip(entries, await memory.stale(workspace, entries), strict=True):
        cited = [{"path": path, "digest": digest} for path, digest in entry.citations]
        items.append(results.Entry.of(entry, stale=stale, citations=cited))
    return {"items": items}


@handles("warmline/memory/remove")
async def forget(ls: Server, params: takes.ById) -> None:
    await ls.assistant.memory.remove(_workspace(ls, params), params.id)
    await ls.assistant.memory.refresh_all()


def _request(ls: Server, params: takes.Question, text: str) -> Request:
    cursor = selection = None
    if params.text_document:
        point = ls.point(uri := params.text_document.uri, params.position)
        if params.range and params.range.start != params.range.end:
            point, end = (ls.point(uri, at) for at in params.range.ends)
            selection = point.row, max(point.row, end.row - (end.column == 0))
        cursor = ls.session.buffers.cursor(uri, point)
    return Request(text, params.budget, params.tier, cursor, selection)


def _stream(ls: Server, params: takes.Answered) -> AnswerStream:
    def tell(conversation: str, text: str) -> None:
        ls.protocol.notify("warmline/chatDelta", {"conversation": conversation, "text": text})

    return AnswerStream(params.conversation or new_id(), ls.generation_options, tell)


def _found(found: Results, folders: dict[Path, Path]) -> results.Search:
    files = ((hit, folders.get(hit.root, hit.root) / hit.path) for hit in found.hits)
    hits = [results.Hit.of(h, uri=file, lines=(h.chunk.start, h.chunk.end)) for h, file in files]
    return results.Search.of(found, hits=hits, plan=found)


def _pack(pack: Pack, way: Route) -> results.Pack:
    def shown(item: Item, reason: str | None = None) -> results.Item:
        stale = item.stale if item.kind == "note" else None
        return results.Item.of(item, reason=reason, stale=stale)

    omitted = [shown(*entry) for entry in pack.omitted]
    return results.Pack.of(pack, route=way, items=[*map(shown, pack.items)], omitted=omitted)


def _answer(ls: Server, answer: Answer) -> results.Answer:
    for warning in answer.warnings:
        ls.warn(warning)
    items = [item for item in (*answer.pack.body, *answer.pack.cited) if item.root]
    sources = [results.Source.of(item, uri=Path(item.root, item.path)) for item in items]
    return results.Answer.of(answer, context=_pack(answer.pack, answer.route), sources=sources)


def _job(jobs: Jobs, job: Audit, report: str | None = None) -> results.Job:
    file = job.state == "done" and jobs.report_file(job)
    return results.Job.of(job, files=len(job.paths), report_file=file, report=report)


def _workspace(ls: Server, params: takes.Rooted) -> Workspace | None:
    """Returns the workspace that `root` names, by URI or by path, or else the first."""
    workspaces = ls.session.usable_workspaces()
    if (root := params.root) is None:
        return next(iter(workspaces), None)
    workspace, path = ls.session.buffers.locate(to_path(root) or Path(root.replace("\0", "")))
    if not workspace or path != ".":
        raise InvalidParams(f"{root} is not one of this window's folders.")
    return workspace


def _folder(ls: Server, params: takes.Rooted) -> Workspace:
    if not (workspace := _workspace(ls, params)):
        raise Refused("This needs a workspace folder.")
    return workspace


def _root(ls: Server, params: takes.Rooted) -> Path | None:
    workspace = _workspace(ls, params)
    return workspace and workspace.root

"""The methods that ask a model, and those of the memory and the cache behind them."""

from pathlib import Path
from typing import Any

from lsprotocol import types

from ..assist import chat as chatting
from ..assist import memory, review
from ..assist.answers import Answer, Occasion
from ..assist.conversation import Conversation
from ..assist.cursor import Cursor
from ..assist.documents import Point
from ..assist.edit import Editor
from ..assist.packer import Request
from ..assist.ports import Refused
from ..assist.router import TIERS, route
from ..assist.speakers import Audience
from ..assist.workspace import Workspace
from . import params as read
from . import results
from .positions import from_point, to_path
from .protocol import InvalidParams
from .results import Json
from .server import Server

EDIT = "warmline.edit"
AUDIT_TOKENS = 200  # of each part's answer, by default
ACTIONS = {
    "Warmline: simplify": "Make it simpler, without changing what it does.",
    "Warmline: document": "Add a short documentation comment, and change nothing else.",
    "Warmline: fix": "Fix any bug in it, and change nothing else.",
}


async def context(ls: Server, params: Any) -> Json:
    request = _request(ls, params, "query")
    way = route(request.text, request.tier, request.budget)
    pack = await ls.session.packer.pack(request, request.budget or TIERS[way.tier])
    return results.context(pack, way)


async def chat(ls: Server, params: Any) -> Json:
    request, occasion = _request(ls, params, "message"), _occasion(ls, params)
    limit = read.positive(params, "maxTokens", chatting.MAX_TOKENS)
    talk = chatting.Chat(ls.assistant, ls.session.packer, ls.session.usable_workspaces())
    return _answer(ls, await talk.answer(request, limit, occasion))


async def list_conversations(ls: Server, params: Any) -> Json:
    name = read.optional(params, "conversation", str)
    stored = await ls.assistant.memory.records(chatting.KIND, _root(ls, params), name)
    return {"conversations": [results.conversation(Conversation.parse(one)) for one in stored]}


async def remove_conversation(ls: Server, params: Any) -> None:
    name = read.text(params, "conversation")
    await ls.assistant.memory.drop(chatting.KIND, _root(ls, params), name)


async def edit(ls: Server, params: Any) -> types.WorkspaceEdit:
    instruction, tier = read.text(params, "instruction"), read.tier(params)
    uri, _ = read.place(params)
    start, end = (ls.point(uri, at) for at in read.span(read.required(params, "range", dict)))
    cursor = ls.session.buffers.cursor(uri, start)
    await ls.session.buffers.require(uri)
    assert cursor
    editor = Editor(ls.assistant, ls.session.packer, ls.session.buffers, _audience(ls))
    replacements, warnings = await editor.edit(cursor, end, instruction, tier)
    for warning in warnings:
        ls.warn(warning)
    changes: dict[str, list[types.TextEdit]] = {}
    for one in replacements:
        ends = (
            types.Position(*from_point(one.document, p, ls.encoding)) for p in (one.start, one.end)
        )
        text = one.text.replace("\n", one.document.line_end)
        changes.setdefault(one.document.uri, []).append(types.TextEdit(types.Range(*ends), text))
    wanted = ls.client_capabilities.workspace and ls.client_capabilities.workspace.workspace_edit
    versions = {one.document.uri: one.document.version for one in replacements}
    versioned = [
        types.TextDocumentEdit(
            types.OptionalVersionedTextDocumentIdentifier(uri, versions[uri]), edits
        )
        for uri, edits in changes.items()
    ]
    # A client that takes versions prefers them. The plug-ins of release 0.2.0 read `changes`.
    return types.WorkspaceEdit(
        dict(changes), versioned if wanted and wanted.document_changes else None
    )


def code_actions(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    """The model runs only once one is chosen."""
    kind, span, settings = types.CodeActionKind.RefactorRewrite, params.range, ls.assistant.settings
    only = params.context.only or [kind]
    wanted = any(kind.value.startswith(str(getattr(one, "value", one))) for one in only)
    has_model = settings.hot.url or ls.assistant.chat_model.state not in ("none", "failed")
    if span.start == span.end or not wanted or not has_model:
        return []
    documents = ls.client_capabilities.text_document
    support = documents and documents.code_action and documents.code_action.resolve_support
    ends = {"start": span.start, "end": span.end}
    place = {name: {"line": at.line, "character": at.character} for name, at in ends.items()}
    actions = []
    for title, instruction in ACTIONS.items():
        data = {
            "textDocument": {"uri": params.text_document.uri},
            "range": place,
            "instruction": instruction,
        }
        resolves = support and "edit" in support.properties
        command = None if resolves else types.Command(title=title, command=EDIT, arguments=[data])
        actions.append(types.CodeAction(title, kind=kind, data=data, command=command))
    return actions


async def resolve_action(ls: Server, action: types.CodeAction) -> types.CodeAction:
    if not action.command:
        action.edit = await edit(ls, action.data)
    return action


async def apply_edit(ls: Server, *arguments: Any) -> None:
    """For an editor that cannot resolve a code action's edit."""
    change = await edit(ls, next(iter(arguments), None))
    ls.workspace_apply_edit(types.ApplyWorkspaceEditParams(change, "Warmline"))


async def review_changes(ls: Server, params: Any) -> Json:
    workspace, revision = _folder(ls, params), read.optional(params, "rev", str)
    limit, occasion = read.positive(params, "maxTokens", chatting.MAX_TOKENS), _occasion(ls, params)
    packer = ls.session.packer
    return _answer(
        ls, await review.review(ls.assistant, packer, workspace, revision, limit, occasion)
    )


async def audit(ls: Server, params: Any) -> Json:
    question, limit = (
        read.text(params, "question"),
        read.positive(params, "maxTokens", AUDIT_TOKENS),
    )
    jobs = ls.assistant.jobs
    job = await jobs.plan(_folder(ls, params), question, limit, _audience(ls))
    if read.optional(params, "estimate", bool):
        job.state = "estimated"
    else:
        await jobs.start(job)
    return results.job(jobs, job)


async def list_jobs(ls: Server, params: Any) -> Json:
    jobs, name = ls.assistant.jobs, read.optional(params, "id", str)
    if name:
        job = await jobs.find(name)
        return {"jobs": [results.job(jobs, job) | {"report": job.report()}]}
    return {"jobs": [results.job(jobs, job) for job in await jobs.all()]}


async def cancel_job(ls: Server, params: Any) -> None:
    await ls.assistant.jobs.cancel(await ls.assistant.jobs.find(read.text(params, "id")))


async def resume_job(ls: Server, params: Any) -> None:
    await ls.assistant.jobs.start(await ls.assistant.jobs.find(read.text(params, "id")))


async def remember(ls: Server, params: Any) -> Json:
    kind, text = read.required(params, "kind", str), read.text(params, "text")
    forbid, everywhere = read.strings(params, "forbid"), read.optional(params, "everywhere", bool)
    if kind not in memory.KINDS:
        raise InvalidParams("'kind' must be rule or note.")
    if forbid and kind != "rule":
        raise InvalidParams("Only a rule can forbid strings.")
    workspace = None if everywhere else _folder(ls, params)
    name = await ls.assistant.memory.add(workspace, kind, text, forbid, read.citations(params))
    await ls.assistant.refresh_rules()
    return {"id": name}


async def list_memory(ls: Server, params: Any) -> Json:
    workspace, store = _workspace(ls, params), ls.assistant.memory
    entries = await store.entries(workspace)
    if workspace and any(entry.citations for entry in entries):
        await workspace.sync(embeddings=False)
    stale = await store.stale(workspace, entries)
    return {"items": [results.entry(*pair) for pair in zip(entries, stale, strict=True)]}


async def forget(ls: Server, params: Any) -> None:
    await ls.assistant.memory.remove(_workspace(ls, params), read.text(params, "id"))
    await ls.assistant.refresh_rules()


def cache(ls: Server, params: Any) -> Json:
    return results.cache(ls.assistant, ls.session)


async def clear_cache(ls: Server, params: Any) -> None:
    for workspace in ls.session.workspaces:
        for model in ls.assistant.models:
            await model.clear(workspace)


def _answer(ls: Server, answer: Answer) -> Json:
    for warning in answer.warnings:
        ls.warn(warning)
    return results.answer(answer)


def _request(ls: Server, params: Any, field: str) -> Request:
    text, tier = read.text(params, field), read.tier(params)
    cursor: Cursor | None = None
    selection = None
    if read.optional(params, "textDocument", dict):
        uri, position = read.place(params)
        point: Point = ls.point(uri, position)
        if (span := read.optional(params, "range", dict)) and len(set(read.span(span))) == 2:
            point, end = (ls.point(uri, at) for at in read.span(span))
            selection = point.row, max(point.row, end.row - (end.column == 0))
        cursor = ls.session.buffers.cursor(uri, point)
    return Request(text, read.positive(params, "budget", 0) or None, tier, cursor, selection)


def _audience(ls: Server) -> Audience:
    return Audience(progress=ls.show_progress, confirm=ls.session.confirm)


def _occasion(ls: Server, params: Any) -> Occasion:
    def tell(conversation: str, text: str) -> None:
        ls.protocol.notify("warmline/chatDelta", {"conversation": conversation, "text": text})

    given = read.optional(params, "conversation", str)
    return Occasion(
        read.text(params, "conversation") if given else memory.new_id(), _audience(ls), tell
    )


def _workspace(ls: Server, params: Any) -> Workspace | None:
    """The one that `root` names, by URI or path, or else the first."""
    workspaces = ls.session.usable_workspaces()
    if (root := read.optional(params, "root", str)) is None:
        return next(iter(workspaces), None)
    workspace, path = ls.session.buffers.locate(to_path(root) or Path(root.replace("\0", "")))
    if not workspace or path != ".":
        raise InvalidParams(f"{root} is not one of this window's folders.")
    return workspace


def _folder(ls: Server, params: Any) -> Workspace:
    if not (workspace := _workspace(ls, params)):
        raise Refused("This needs a workspace folder.")
    return workspace


def _root(ls: Server, params: Any) -> Path | None:
    workspace = _workspace(ls, params)
    return workspace and workspace.root


HANDLERS = {
    types.CODE_ACTION_RESOLVE: resolve_action,
    "warmline/context": context,
    "warmline/chat": chat,
    "warmline/conversation/list": list_conversations,
    "warmline/conversation/remove": remove_conversation,
    "warmline/edit": edit,
    "warmline/review": review_changes,
    "warmline/audit": audit,
    "warmline/jobs/list": list_jobs,
    "warmline/jobs/cancel": cancel_job,
    "warmline/jobs/resume": resume_job,
    "warmline/memory/add": remember,
    "warmline/memory/list": list_memory,
    "warmline/memory/remove": forget,
    "warmline/cache": cache,
    "warmline/cache/clear": clear_cache,
}

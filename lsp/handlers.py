"""Translates each method into a call on the window's session."""

import re
from pathlib import Path
from typing import Any

from lsprotocol import types

from ..assist.completion import Suggestion
from ..assist.documents import Document
from . import asking, results
from . import params as read
from .positions import Position, apply_change, stands_for, to_path
from .server import Server

ACCEPTED = "warmline.accepted"
DEFAULT_HITS = 10
MAX_PROBLEMS = 10


def register(server: Server) -> None:
    for method, handler in (HANDLERS | asking.HANDLERS).items():
        server.feature(method)(handler)
    options = types.InlineCompletionOptions()
    server.feature(types.TEXT_DOCUMENT_INLINE_COMPLETION, options)(inline_completion)
    actions = types.CodeActionOptions([types.CodeActionKind.RefactorRewrite], resolve_provider=True)
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, actions)(asking.code_actions)
    server.command(ACCEPTED)(accepted)
    server.command(asking.EDIT)(asking.apply_edit)


def initialize(ls: Server, params: types.InitializeParams) -> None:
    options = params.initialization_options
    options = options if isinstance(options, dict) else {}
    _configure(ls, options.get("settings"))
    if ls.session.settings.completion_list:
        ls.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions())(completion)
    uris = [folder.uri for folder in params.workspace_folders or ()] or [params.root_uri or ""]
    folders = [path for path in map(to_path, uris) if path]
    for folder in folders or ([Path(params.root_path)] if params.root_path else []):
        ls.session.add_folder(folder)
    ls.session.confirm = ls.confirm if options.get("confirmDownloads") else None
    ls.reports_state = bool(options.get("reportState"))
    if not options.get("passive"):
        ls.assistant.model.start(ls.session.confirm)


def initialized(ls: Server, params: types.InitializedParams) -> None:
    ls.greeted()


def exit_window(ls: Server, params: None) -> None:
    ls.writer.close()


def did_change_configuration(ls: Server, params: types.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict):
        _configure(ls, params.settings.get("warmline"))


def did_change_folders(ls: Server, params: types.DidChangeWorkspaceFoldersParams) -> None:
    for path in filter(None, (to_path(folder.uri) for folder in params.event.removed)):
        ls.session.remove_folder(path)
    for path in filter(None, (to_path(folder.uri) for folder in params.event.added)):
        ls.session.add_folder(path)


def did_open(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    language = str(getattr(item.language_id, "value", item.language_id))
    document = Document(item.uri, language, item.text, item.version)
    ls.session.open(document, stands_for(item.uri), is_view=not to_path(item.uri))


def did_change(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    ls.protocol.supersede_completions()
    document = ls.session.buffers.document(params.text_document.uri)
    for change in params.content_changes:
        span = None
        if isinstance(change, types.TextDocumentContentChangePartial):
            span = _position(change.range.start), _position(change.range.end)
        apply_change(document, change.text, span, ls.encoding)
    document.version = params.text_document.version
    ls.session.edited(document.uri)


async def did_save(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    await ls.session.saved(params.text_document.uri)


def did_close(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    ls.session.forget(params.text_document.uri)


def did_focus(ls: Server, params: Any) -> None:
    uri, position = read.place(params)
    ls.session.focus(uri, ls.point(uri, position), read.related(params))


async def inline_completion(
    ls: Server, params: types.InlineCompletionParams
) -> types.InlineCompletionList:
    uri = params.text_document.uri
    invoked = params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked
    line_end = ls.session.buffers.document(uri).line_end
    suggestion = await ls.session.complete(uri, ls.point(uri, _position(params.position)), invoked)
    if not suggestion:
        return types.InlineCompletionList([])
    item = types.InlineCompletionItem(
        suggestion.text.replace("\n", line_end),
        range=types.Range(params.position, params.position),
        command=_accepted_command(suggestion),
    )
    return types.InlineCompletionList([item])


async def completion(ls: Server, params: types.CompletionParams) -> types.CompletionList:
    """The same suggestion, as a one-item list for editors without inline completion."""
    uri = params.text_document.uri
    point = ls.point(uri, _position(params.position))
    typed = ls.session.buffers.document(uri).lines[point.row][: point.column]
    suggestion = await ls.session.complete(uri, point, invoked=False)
    if not suggestion:
        return types.CompletionList(True, [])
    # Editors filter the list by the word before the cursor, and replace that word.
    text = re.split(r"\W", typed)[-1] + suggestion.text.partition("\n")[0]
    kind, command = types.CompletionItemKind.Text, _accepted_command(suggestion)
    item = types.CompletionItem(text, kind=kind, detail="Warmline", command=command)
    return types.CompletionList(True, [item])


def accepted(ls: Server, *arguments: Any) -> None:
    ls.assistant.usage.accepted += 1


async def sync(ls: Server, params: Any) -> None:
    embeddings, model = (bool(read.optional(params, key, bool)) for key in ("embeddings", "model"))
    await ls.session.sync(embeddings, model)


def status(ls: Server, params: Any) -> results.Json:
    return results.status(ls.assistant, ls.session)


async def search(ls: Server, params: Any) -> results.Json:
    query, limit = read.text(params, "query"), read.positive(params, "limit", DEFAULT_HITS)
    rerank = bool(read.optional(params, "rerank", bool))
    found = await ls.session.finder.search(query, limit, None, *read.filters(params), rerank)
    return results.search(ls.session, found)


def _configure(ls: Server, values: Any) -> None:
    for problem in ls.session.configure(values if isinstance(values, dict) else {})[:MAX_PROBLEMS]:
        ls.warn(problem)


def _position(position: types.Position) -> Position:
    return position.line, position.character


def _accepted_command(suggestion: Suggestion) -> types.Command:
    return types.Command(title="Accepted", command=ACCEPTED, arguments=[results.cost(suggestion)])


HANDLERS = {
    types.INITIALIZE: initialize,
    types.INITIALIZED: initialized,
    types.EXIT: exit_window,
    types.WORKSPACE_DID_CHANGE_CONFIGURATION: did_change_configuration,
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: did_change_folders,
    types.TEXT_DOCUMENT_DID_OPEN: did_open,
    types.TEXT_DOCUMENT_DID_CHANGE: did_change,
    types.TEXT_DOCUMENT_DID_SAVE: did_save,
    types.TEXT_DOCUMENT_DID_CLOSE: did_close,
    "warmline/didFocus": did_focus,
    "warmline/sync": sync,
    "warmline/status": status,
    "warmline/search": search,
}

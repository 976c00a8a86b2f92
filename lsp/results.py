"""The JSON of Warmline's own results. docs/protocol.md describes it."""

import os
from pathlib import Path
from typing import Any

from ..assist.answers import Answer
from ..assist.assistant import Assistant
from ..assist.audit import Audit
from ..assist.completion import Suggestion
from ..assist.context import Item, Pack
from ..assist.conversation import Conversation
from ..assist.jobs import Jobs
from ..assist.keeper import Keeper
from ..assist.memory import Entry
from ..assist.model import Model
from ..assist.router import Route
from ..assist.session import Session
from ..assist.workspace import Workspace
from ..index.messages import Results
from . import state
from .address import VERSION

Json = dict[str, Any]


def _confidence(strong: bool) -> str:
    return "strong" if strong else "weak"


def _folders(session: Session) -> dict[Path, Path]:
    """Each root as the editor spelled it, which may be through a link."""
    return {workspace.root: folder for folder, workspace in session.folders.items()}


def cost(suggestion: Suggestion) -> Json:
    return {
        "source": suggestion.source,
        "confidence": round(suggestion.confidence, 3),
        "cachedTokens": suggestion.cached_tokens,
        "newTokens": suggestion.new_tokens,
        "ms": round(suggestion.milliseconds, 1),
    }


def search(session: Session, results: Results) -> Json:
    folders = _folders(session)
    hits = [
        {
            "uri": (folders.get(hit.root, hit.root) / hit.path).as_uri(),
            "path": hit.path,
            "startLine": hit.chunk.start,
            "endLine": hit.chunk.end,
            "symbol": hit.chunk.symbol,
            "text": hit.chunk.text,
            "score": round(hit.score, 4),
            "why": {stage: round(part, 4) for stage, part in hit.why.items()},
        }
        for hit in results.hits
    ]
    plan = {"corrections": results.corrections, "cached": results.cached}
    return {"hits": hits, "confidence": _confidence(results.strong), "plan": plan}


def _item(item: Item) -> Json:
    path = {"path": item.path} if item.path else {}
    lines = {"startLine": item.lines[0], "endLine": item.lines[1]} if item.lines else {}
    stale = {"stale": item.stale} if item.kind == "note" else {}
    return {"kind": item.kind, **path, "tokens": item.tokens, **lines, **stale}


def context(pack: Pack, route: Route) -> Json:
    return {
        "text": pack.text,
        "tokens": pack.tokens,
        "tier": route.tier,
        "tierReason": route.reason,
        "confidence": _confidence(pack.strong),
        "items": [_item(item) for item in pack.items],
        "omitted": [_item(item) | {"reason": reason} for item, reason in pack.omitted],
    }


def answer(found: Answer) -> Json:
    sources = [
        {
            "uri": Path(item.root, item.path).as_uri(),
            "path": item.path,
            "startLine": item.lines[0] if item.lines else 0,
            "endLine": item.lines[1] if item.lines else 0,
        }
        for item in (*found.pack.body, *found.pack.cited)
        if item.root
    ]
    return {
        "conversation": found.conversation,
        "text": found.text,
        "complete": found.complete,
        "model": found.speaker,
        "context": context(found.pack, found.route),
        "firstTokenMs": round(found.first_token_seconds * 1000, 1),
        "sources": sources,
        "unknownNames": found.unknown,
        "forbidden": found.forbidden,
        "warnings": list(found.warnings),
    }


def conversation(found: Conversation) -> Json:
    turns = [{"message": turn.question, "text": turn.answer} for turn in found.turns]
    return {"conversation": found.id, "turns": turns, "firstInWindow": found.first}


def entry(found: Entry, stale: bool) -> Json:
    return {
        "id": found.id,
        "kind": found.kind,
        "text": found.text,
        "stale": stale,
        "forbid": list(found.forbid),
        "everywhere": found.everywhere,
        "citations": [{"path": path, "digest": digest} for path, digest in found.citations],
    }


def job(jobs: Jobs, audit: Audit) -> Json:
    return {
        "id": audit.id,
        "uri": Path(audit.root).as_uri(),
        "question": audit.question,
        "state": audit.state,
        "model": audit.speaker,
        "files": len(audit.paths),
        "tokens": audit.tokens,
        "seconds": audit.seconds and round(audit.seconds),
        "parts": len(audit.parts),
        "done": len(audit.findings),
        "error": audit.error or None,
        "reportFile": str(jobs.report_file(audit)) if audit.state == "done" else None,
    }


def _uris(assistant: Assistant, session: Session) -> dict[Workspace, str]:
    """The window's workspaces, or all if it has none."""
    workspaces, folders = session.workspaces or assistant.workspaces.values(), _folders(session)
    return {w: folders.get(w.root, w.root).as_uri() for w in workspaces}


def _model(model: Model[Any]) -> Json:
    return {
        "state": model.state,
        "name": model.name,
        "path": model.path and str(model.path),
        "pid": model.worker.pid,
        "gpu": bool(model.loaded and model.loaded.gpu),
        "error": model.error,
    }


def _snapshot(uri: str, model: Model[Any], keeper: Keeper) -> Json:
    snapshot = keeper.snapshot
    return {
        "uri": uri,
        "use": model.use,
        "files": [file.path for file in keeper.stable().files],
        "tokens": snapshot.tokens if snapshot else 0,
        "origin": snapshot and snapshot.origin,
        "ms": round(snapshot.seconds * 1000, 1) if snapshot else 0,
    }


def cache(assistant: Assistant, session: Session) -> Json:
    return {
        "snapshots": [
            _snapshot(uri, model, keeper := model.keepers[workspace])
            | {
                "cuttable": model.loaded.cuttable,
                "in": keeper.why_in,
                "out": keeper.why_out,
                "hits": keeper.tally.hits,
                "misses": keeper.tally.misses,
                "secondsSaved": round(keeper.tally.seconds_saved, 1),
            }
            for workspace, uri in _uris(assistant, session).items()
            for model in assistant.models
            if model.loaded
        ]
    }


def status(assistant: Assistant, session: Session) -> Json:
    usage, uris = assistant.usage, _uris(assistant, session)
    workers = assistant.index, *(model.worker for model in assistant.models)
    prefilled = sum(model.prefilled for model in assistant.models)
    return {
        "version": VERSION,
        "pid": os.getpid(),
        "pids": [os.getpid(), *(worker.pid for worker in workers if worker.pid)],
        "clients": len(assistant.sessions),
        **state.summary(assistant, session),
        "roots": [
            {
                "uri": uri,
                "files": workspace.counts.files,
                "chunks": workspace.counts.chunks,
                "embedded": workspace.counts.chunks - workspace.counts.pending,
                "pending": workspace.counts.pending
                + max(workspace.counts.unread, workspace.scanning),
                "skipped": workspace.counts.skipped,
                "scanning": workspace.scanning,
                "paused": workspace.paused,
                "error": workspace.error,
                "embedderError": workspace.embedder_error,
            }
            for workspace, uri in uris.items()
        ],
        "model": _model(assistant.model),
        "chatModel": _model(assistant.chat_model),
        "snapshots": [
            _snapshot(uri, model, keeper)
            for workspace, uri in uris.items()
            for model in assistant.models
            if (keeper := model.keepers[workspace]).snapshot
        ],
        "counters": {"embeddedChunks": assistant.embedded, "prefilledTokens": prefilled},
        "completions": {
            "shown": usage.shown,
            "accepted": usage.accepted,
            "ms": usage.percentiles(),
        },
    }

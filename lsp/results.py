"""The JSON of Warmline's own results. docs/protocol.md describes it."""

import os
from pathlib import Path
from typing import Any

from ..assist.assistant import Assistant
from ..assist.completion import Suggestion
from ..assist.context import Item, Pack
from ..assist.session import Session
from ..index.messages import Results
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


def context(pack: Pack, tier: str, strong: bool) -> Json:
    def entry(item: Item, tokens: int) -> Json:
        lines = {"startLine": item.lines[0], "endLine": item.lines[1]} if item.lines else {}
        return {"kind": item.kind, "path": item.path, "tokens": tokens, **lines}

    return {
        "text": pack.text,
        "tokens": pack.tokens,
        "tier": tier,
        "confidence": _confidence(strong),
        "items": [entry(*sized) for sized in pack.items],
        "omitted": [entry(*sized) for sized in pack.omitted],
    }


def status(assistant: Assistant, session: Session) -> Json:
    model, usage, folders = assistant.model, assistant.usage, _folders(session)
    workspaces = session.workspaces or list(assistant.workspaces.values())
    uris = {w.root: folders.get(w.root, w.root).as_uri() for w in workspaces}
    return {
        "version": VERSION,
        "pid": os.getpid(),
        "pids": [pid for pid in (os.getpid(), assistant.index.pid, model.worker.pid) if pid],
        "clients": len(assistant.sessions),
        "roots": [
            {
                "uri": uris[workspace.root],
                "files": workspace.counts.files,
                "chunks": workspace.counts.chunks,
                "embedded": workspace.counts.chunks - workspace.counts.pending,
                "pending": workspace.counts.pending
                + max(workspace.counts.unread, workspace.scanning),
                "skipped": workspace.counts.skipped,
                "scanning": workspace.scanning,
                "error": workspace.error,
                "embedderError": workspace.embedder_error,
            }
            for workspace in workspaces
        ],
        "model": {
            "state": model.state,
            "name": model.name,
            "path": model.path and str(model.path),
            "pid": model.worker.pid,
            "gpu": bool(model.loaded and model.loaded.gpu),
            "error": model.error,
        },
        "snapshots": [
            {
                "uri": uris[root],
                "use": "completion",
                "files": [file.path for file in snapshot.stable.files],
                "tokens": snapshot.tokens,
                "origin": snapshot.origin,
                "ms": round(snapshot.seconds * 1000, 1),
            }
            for root, snapshot in model.snapshots.items()
            if root in uris
        ],
        "counters": {"embeddedChunks": assistant.embedded, "prefilledTokens": model.prefilled},
        "completions": {
            "shown": usage.shown,
            "accepted": usage.accepted,
            "ms": usage.percentiles(),
        },
    }

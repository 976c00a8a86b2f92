"""Keeps the Python names of release 0.2.0 working. It is loaded only when one is asked for.

An old module is a proxy: reading or setting one of its names reads or sets the name where it now
lives. Nothing in Warmline itself uses what is here.
"""

import functools
import inspect
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Annotated, Any, Protocol, TypeVar, get_args

# Each old module, and the modules that now hold its names. `warmline.` is left out.
MOVED = {
    "bench.corpus": "bench.support.corpus",
    "bench.harness": "bench.drivers.harness",
    "bench.holes": "bench.support.holes",
    "bench.neovim": "bench.drivers.neovim",
    "bench.network": "bench.support.network",
    "bench.offline": "bench.support.offline",
    "bench.peer": "bench.drivers.peer",
    "bench.plots": "bench.support.plots",
    "bench.typist": "bench.drivers.typist",
    "bench.vscode": "bench.drivers.vscode",
    "assist.activity": "assist.tasks",
    "assist.answers": "assist.features.pipeline",
    "assist.assistant": "assist.app",
    "assist.attempt": "assist.completion.decoder",
    "assist.audit": "assist.features.audit",
    "assist.brackets": "assist.completion.brackets",
    "assist.buffers": "assist.state.buffers",
    "assist.chat": "assist.features.chat assist.features.conversation",
    "assist.completion": "assist.completion.completer assist.completion.suggestion",
    "assist.confidence": "assist.completion.confidence",
    "assist.consent": "assist.models.consent",
    "assist.context": "assist.retrieval.context assist.retrieval.items assist.models.tiers",
    "assist.conversation": "assist.features.conversation",
    "assist.cursor": "assist.state.cursor",
    "assist.database": "assist.memory.database",
    "assist.documents": "assist.state.documents",
    "assist.edit": "assist.features.edit",
    "assist.endpoint": "assist.models.endpoint assist.models.connection",
    "assist.finder": "assist.retrieval.finder",
    "assist.jobs": "assist.features.jobs assist.features.audit",
    "assist.keeper": "assist.models.snapshot_manager",
    "assist.ledger": "assist.models.snapshot_history",
    "assist.memory": "assist.memory.store",
    "assist.model": "assist.models.model assist.models.lifecycle",
    "assist.packer": "assist.retrieval.packer assist.retrieval.mentions",
    "assist.ports": "assist.interfaces assist.scheduler",
    "assist.predictor": "assist.completion.predictor",
    "assist.projects": "assist.memory.projects",
    "assist.reasoning": "assist.models.reasoning",
    "assist.review": "assist.features.review",
    "assist.router": "assist.models.tiers",
    "assist.rules": "assist.memory.rules",
    "assist.shaping": "assist.completion.shaping",
    "assist.site": "assist.completion.current_line",
    "assist.speakers": "assist.models.chat_backends",
    "assist.unsaved": "assist.state.unsaved",
    "assist.usage": "assist.completion.usage",
    "assist.warming": "assist.completion.warming",
    "assist.windows": "assist.completion.prompt_windows",
    "assist.working_set": "assist.completion.working_set",
    "assist.workspace": "assist.state.workspace",
    "daemon.caretaker": "daemon.supervisor",
    "daemon.cli": "daemon.console.app daemon.console.lookup daemon.console.models",
    "daemon.cli_chat": "daemon.console.chat",
    "daemon.cli_memory": "daemon.console.memory",
    "daemon.cli_setup": "daemon.console.setup",
    "daemon.commands": "daemon.console.common",
    "daemon.display": "daemon.console.display daemon.console.lookup daemon.console.answers",
    "daemon.doctor": "daemon.console.doctor",
    "daemon.plugins": "daemon.console.plugins",
    "daemon.purge": "daemon.console.purge",
    "daemon.scheduler": "assist.scheduler",
    "daemon.service": "daemon.console.service",
    "index.budget": "index.storage.budget",
    "index.candidates": "index.query.candidates index.query.question",
    "index.catalog": "index.storage.catalog",
    "index.changes": "index.query.changes",
    "index.chunks": "index.parsing.chunks",
    "index.citations": "index.query.citations",
    "index.credentials": "index.sources.credentials",
    "index.embedder": "index.storage.embedder",
    "index.files": "index.sources.files",
    "index.fsevents": "index.sources.fsevents",
    "index.git": "index.sources.git",
    "index.graph": "index.storage.graph",
    "index.ignore": "index.sources.ignore",
    "index.inotify": "index.sources.inotify",
    "index.lookout": "index.sources.monitor",
    "index.patterns": "index.sources.patterns",
    "index.quarantine": "index.parsing.quarantine",
    "index.randomness": "index.sources.randomness",
    "index.ranking": "index.query.ranking",
    "index.recall": "index.query.recall",
    "index.relevance": "index.query.relevance",
    "index.roles": "index.parsing.roles",
    "index.saves": "index.sources.saves",
    "index.search": "index.query.search",
    "index.secrets": "index.sources.secrets",
    "index.segments": "index.storage.segments",
    "index.service": "index.indexer",
    "index.store": "index.storage.store",
    "index.syntax": "index.parsing.syntax index.parsing.languages",
    "index.terms": "index.parsing.terms",
    "index.ties": "index.query.related",
    "index.trim": "index.allocator",
    "index.watcher": "index.sources.watcher",
    "lsp.asking": "lsp.methods.features lsp.methods.answers lsp.methods.edits lsp.methods.status",
    "lsp.handlers": "lsp.methods.editor lsp.methods.status lsp.connection",
    "lsp.params": "lsp.methods.params",
    "lsp.results": "lsp.methods.results",
}
RENAMED = {
    "bench.typist": {"Score": "HoleScore"},
    "assist.activity": {"Observed": "Observable"},
    "assist.answers": {"Occasion": "AnswerStream"},
    "assist.attempt": {"Attempt": "Decoder"},
    "assist.endpoint": {"RemoteSpeaker": "EndpointBackend"},
    "assist.jobs": {"AUDIENCE": "OPTIONS"},
    "assist.keeper": {"Keeper": "SnapshotManager", "Tally": "SnapshotUsage"},
    "assist.ledger": {"Ledger": "SnapshotHistory"},
    "assist.predictor": {"FRUGAL_SURE": "BATTERY_SURE"},
    "assist.site": {"Site": "CurrentLine"},
    "assist.speakers": {
        "Audience": "GenerationOptions",
        "LocalSpeaker": "LocalBackend",
        "Speaker": "ChatBackend",
        "Speech": "Generation",
    },
    "assist.windows": {"Window": "PromptWindow"},
    "daemon.caretaker": {"Caretaker": "Supervisor"},
    "index.lookout": {"Lookout": "ChangeMonitor"},
    "index.ties": {"MAX_TIES": "MAX_RELATED", "ties": "related"},
}
# The old names of each class's attributes, methods and keyword arguments. A dotted new name
# reaches into a part of the object.
MEMBERS = {
    "assist.app.Assistant": {
        "any_stable": "backends.any_stable",
        "count": "backends.count",
        "embedded": "workspaces.embedded",
        "has_reranker": "workspaces.has_reranker",
        "one_at_a_time": "memory.lock",
        "refresh_rules": "memory.refresh_all",
        "restart_index": "workspaces.restart_index",
        "speaker": "backends.choose",
        "workspace": "workspaces.open",
    },
    "assist.completion.current_line.Inputs": {"frugal": "on_battery"},
    "assist.completion.decoder.Decoder": {},
    "assist.features.jobs.Jobs": {"plan": "_auditor.plan"},
    "assist.features.pipeline.Answer": {"speaker": "model"},
    "assist.features.pipeline.AnswerStream": {
        "audience": "options",
        "hear": "add",
        "heard": "text",
    },
    "assist.models.chat_backends.ChatBackend": {"say": "generate"},
    "assist.models.chat_backends.GenerationOptions": {"hear": "on_text"},
    "assist.models.chat_backends.LocalBackend": {"say": "generate"},
    "assist.models.endpoint.EndpointBackend": {"say": "generate"},
    "assist.models.model.Model": {"keepers": "managers"},
    "assist.models.snapshot_manager.SnapshotManager": {"tally": "usage"},
    "assist.scheduler.Scheduler": {"frugal": "on_battery", "set_frugal": "set_on_battery"},
    "index.indexer.Indexer": {"ties": "related"},
}
KEYWORDS = {"audience": "options", "frugal": "on_battery", "occasion": "stream", "site": "current"}
# For each old module, a function that makes the names whose signatures have changed since.
ADAPTERS: dict[str, Callable[[], dict[str, Any]]] = {}


def find_spec(name: str) -> ModuleSpec | None:
    return ModuleSpec(name, _Loader()) if name.removeprefix("warmline.") in MOVED else None


def released(module: str, name: str) -> Any:
    """What `name` in the old `module` stands for."""
    old = module.removeprefix("warmline.")
    if name == "__all__":
        names = (name for home in _homes(old) for name in vars(home) if name[0] != "_")
        return sorted({*names, *RENAMED.get(old, ()), *_adapted(old)})
    if name in _adapted(old):
        return _adapted(old)[name]
    return getattr(*_locate(old, name))


class _Proxy(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return released(self.__name__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        old = self.__name__.removeprefix("warmline.")
        if name.startswith("__") or name in _adapted(old):
            return super().__setattr__(name, value)
        setattr(*_locate(old, name), value)

    def __delattr__(self, name: str) -> None:
        if name in vars(self):
            return super().__delattr__(name)
        delattr(*_locate(self.__name__.removeprefix("warmline."), name))

    def __dir__(self) -> list[str]:
        return self.__all__


class _Loader(Loader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Proxy(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        _adapted(module.__name__.removeprefix("warmline."))


def _module(name: str) -> Any:
    return import_module(name if name.startswith("bench.") else f"warmline.{name}")


def _now(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(_module(module), name)


def _homes(old: str) -> list[ModuleType]:
    return [_module(name) for name in MOVED[old].split()]


@functools.cache  # A name that is deleted and set again, as `mock.patch` does, keeps its home.
def _locate(old: str, name: str) -> tuple[ModuleType, str]:
    name, homes = RENAMED.get(old, {}).get(name, name), _homes(old)
    if name.startswith("__") and name not in ("__doc__", "__file__"):
        raise AttributeError(name)
    return next((home for home in homes if name in vars(home)), homes[0]), name


@functools.cache
def _adapted(old: str) -> dict[str, Any]:
    """Also gives the classes that are loaded by now their old members."""
    _homes(old)
    for path in MEMBERS:
        if f"warmline.{path.rpartition('.')[0]}" in sys.modules:
            _restore_members(path)
    return ADAPTERS.get(old, dict)()


@functools.cache
def _restore_members(path: str) -> None:
    kind = _now(path)
    for old, new in MEMBERS[path].items():
        is_field = new in getattr(kind, "__dataclass_fields__", ())
        is_method = inspect.isfunction(getattr(kind, new, None)) and not is_field
        setattr(kind, old, _with_keywords(getattr(kind, new)) if is_method else _alias(new))
    if not issubclass(kind, tuple) and Protocol not in kind.__bases__:
        kind.__init__ = _with_keywords(kind.__init__, **MEMBERS[path])


def _alias(path: str) -> property:
    def get(self: Any) -> Any:
        value = functools.reduce(getattr, path.split("."), self)
        return _with_keywords(value) if inspect.ismethod(value) else value

    return property(get, lambda self, value: setattr(self, path, value))


def _with_keywords(function: Callable[..., Any], **more: str) -> Callable[..., Any]:
    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        renamed = {(KEYWORDS | more).get(name, name): value for name, value in named.items()}
        return function(*arguments, **renamed)

    return call


def _adapts(old: str) -> Callable[[Callable[[], dict[str, Any]]], Any]:
    return lambda make: ADAPTERS.setdefault(old, make)


def _built_from(path: str, build: Callable[..., tuple[Any, ...]], **members: Any) -> type:
    """The class at `path`, for callers who give it the arguments that `build` takes."""
    kind = _now(path)

    def initialize(self: Any, *arguments: Any, **named: Any) -> None:
        kind.__init__(self, *build(*arguments, **named))

    signature = inspect.signature(build)
    return type(kind.__name__, (kind,), dict(members, __init__=initialize, __signature__=signature))


@_adapts("assist.answers")
def _answers() -> dict[str, Any]:
    async def checked(
        self: Any,
        assistant: Any,
        workspaces: Any,
        prompts: Any,
        complete: bool,
        pack: Any,
        route: Any,
        speaker: Any,
    ) -> Any:
        asked = (m for dialogue in prompts for m in dialogue.messages if m.role != "assistant")
        shown = "".join(part for message in asked for part in message.parts)
        parts = assistant.pipeline, speaker, route, workspaces, self, shown, complete
        return await _now("assist.features.pipeline.Exchange")(*parts).checked(pack)

    _now("assist.features.pipeline.AnswerStream").checked = checked
    return {}


@_adapts("assist.chat")
def _chat() -> dict[str, Any]:
    def build(assistant: Any, packer: Any, workspaces: Any) -> tuple[Any, ...]:
        return assistant.pipeline, assistant.memory, packer, assistant.chat_model, workspaces

    answer = _with_keywords(_now("assist.features.chat.Chat").answer)
    chat = _built_from("assist.features.chat.Chat", build, answer=answer)
    return {"Chat": chat, "MAX_TOKENS": _default("Answered", "max_tokens")}


@_adapts("assist.edit")
def _edit() -> dict[str, Any]:
    def build(assistant: Any, packer: Any, buffers: Any, audience: Any) -> tuple[Any, ...]:
        return assistant.pipeline, packer, buffers, audience

    return {"Editor": _built_from("assist.features.edit.Editor", build)}


@_adapts("assist.finder")
def _finder() -> dict[str, Any]:
    def build(assistant: Any, buffers: Any, workspaces: Any) -> tuple[Any, ...]:
        has_reranker = assistant.workspaces.has_reranker
        return assistant.index, assistant.scheduler, has_reranker, buffers, workspaces

    return {"Finder": _built_from("assist.retrieval.finder.Finder", build)}


@_adapts("assist.jobs")
def _jobs() -> dict[str, Any]:
    def build(assistant: Any) -> tuple[Any, ...]:
        return assistant.auditor, assistant.memory, assistant.workspaces.open

    return {"Jobs": _built_from("assist.features.jobs.Jobs", build)}


@_adapts("assist.memory")
def _memory() -> dict[str, Any]:
    return {"KINDS": get_args(_now("assist.memory.store.Kind"))}


@_adapts("assist.packer")
def _packer() -> dict[str, Any]:
    def build(assistant: Any, buffers: Any, finder: Any, workspaces: Any) -> tuple[Any, ...]:
        shared = assistant.index, assistant.memory, assistant.backends
        return *shared, buffers, finder, workspaces, assistant.workspaces

    return {"Packer": _built_from("assist.retrieval.packer.Packer", build)}


@_adapts("assist.predictor")
def _predictor() -> dict[str, Any]:
    def build(recall: Any, trust: Any, indent: int, frugal: bool) -> tuple[Any, ...]:
        return recall, trust, frugal

    return {"Predictor": _built_from("assist.completion.predictor.Predictor", build)}


@_adapts("assist.review")
def _review() -> dict[str, Any]:
    async def review(
        assistant: Any, packer: Any, workspace: Any, revision: Any, limit: int, occasion: Any
    ) -> Any:
        arguments = packer, workspace, revision, limit, occasion
        return await _now("assist.features.review.review")(assistant.pipeline, *arguments)

    return {"review": review}


@_adapts("assist.speakers")
def _speakers() -> dict[str, Any]:
    allowance = _now("assist.models.chat_backends.allowance")
    return {"allowance": _with_keywords(allowance, speaker="backend")}


@_adapts("assist.working_set")
def _working_set() -> dict[str, Any]:
    return {"HITS": _now("assist.retrieval.finder.WORKING_SET_HITS")}


@_adapts("assist.workspace")
def _workspace() -> dict[str, Any]:
    """A workspace used to carry its rules, which the memory now holds."""
    _now("assist.state.workspace.Workspace").rules = None
    memory = _now("assist.memory.store.Memory")
    refresh = memory.refresh

    @functools.wraps(refresh)
    async def refresh_both(self: Any, workspace: Any) -> Any:
        notes = await refresh(self, workspace)
        if workspace:
            workspace.rules = self.rules(workspace)
        return notes

    memory.refresh = refresh_both
    return {}


def _default(kind: str, field: str) -> Any:
    return _now(f"lsp.methods.params.{kind}").model_fields[field].default


def _json(result: Any) -> Any:
    """Warmline's own results used to be plain JSON."""
    if isinstance(result, dict):
        return {name: _json(value) for name, value in result.items()}
    if isinstance(result, list):
        return [_json(value) for value in result]
    return result.model_dump() if hasattr(result, "model_dump") else result


def _plain_handlers(methods: Callable[[str], bool]) -> dict[str, Any]:
    """The handlers of those `methods`, taking and giving plain JSON, by name and by method."""

    def plain(handler: Any) -> Any:
        read = getattr(handler.__annotations__.get("params"), "read", lambda given: given)

        async def later(ls: Any, params: Any) -> Any:
            return _json(await handler(ls, read(params)))

        def now(ls: Any, params: Any) -> Any:
            return _json(handler(ls, read(params)))

        return later if inspect.iscoroutinefunction(handler) else now

    current = _now("lsp.connection.HANDLERS")
    handlers = {method: plain(current[method]) for method in filter(methods, current)}
    return {current[method].__name__: handlers[method] for method in handlers} | {
        "HANDLERS": handlers
    }


def _was_in_handlers(method: str) -> bool:
    own = method.startswith(("warmline/", "codeAction/"))
    return not own or method.removeprefix("warmline/") in ("didFocus", "sync", "status", "search")


@_adapts("lsp.handlers")
def _handlers() -> dict[str, Any]:
    return _plain_handlers(_was_in_handlers) | {"DEFAULT_HITS": _default("Search", "limit")}


@_adapts("lsp.asking")
def _asking() -> dict[str, Any]:
    handlers = _plain_handlers(lambda method: not _was_in_handlers(method))
    resolve = {"resolve_action": _now("lsp.methods.edits.resolve_action")}
    return handlers | resolve | {"AUDIT_TOKENS": _default("Audit", "max_tokens")}


@_adapts("lsp.params")
def _params() -> dict[str, Any]:
    pydantic, takes = import_module("pydantic"), _module("lsp.methods.params")

    def field(params: Any, name: str, kind: Any, default: Any = ...) -> Any:
        value = Annotated[kind, pydantic.Field(alias=name)], default
        return pydantic.create_model("One", __base__=takes.Params, value=value).read(params).value

    def place(params: Any) -> tuple[str, tuple[int, int]]:
        at = field(params, "position", takes.Position, None)
        uri = field(params, "textDocument", takes.Document).uri
        return uri, (at.line, at.character) if at else (0, 0)

    def citations(params: Any) -> list[tuple[str, str]] | None:
        cited = field(params, "citations", list[takes.Citation], None)
        return cited and [(one.path, one.digest) for one in cited]

    def filters(params: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
        search = takes.Search.read({**(params or {}), "query": "any"})
        return tuple(search.paths), tuple(search.languages)

    def related(params: Any) -> tuple[Any, ...] | None:
        if (given := field(params, "related", list[takes.Location], None)) is None:
            return None
        to_path, given = _now("lsp.positions.to_path"), given[: takes.MAX_RELATED]
        return tuple((file, at.range.ends[0][0]) for at in given if (file := to_path(at.uri)))

    return {
        "T": TypeVar("T"),
        "optional": lambda params, name, kind: field(params, name, kind, None),
        "required": lambda params, name, kind: field(params, name, kind),
        "positive": lambda params, name, default: field(params, name, takes.Positive, default),
        "text": lambda params, name: field(params, name, takes.Text),
        "tier": lambda params: field(params, "tier", takes.Tier, None),
        "span": lambda value: takes.Range.read(value).ends,
        "strings": lambda params, name: tuple(field(params, name, list[takes.Word], [])),
        **{function.__name__: function for function in (place, citations, filters, related)},
    }


@_adapts("lsp.results")
def _results() -> dict[str, Any]:
    results, features = _module("lsp.methods.results"), _module("lsp.methods.features")
    methods, answers = _module("lsp.methods.status"), _module("lsp.methods.answers")

    def entry(found: Any, stale: bool) -> Any:
        cited = [{"path": path, "digest": digest} for path, digest in found.citations]
        return _json(results.Entry.of(found, stale=stale, citations=cited))

    def of_window(handler: Any) -> Any:
        return lambda assistant, session: _json(
            handler(SimpleNamespace(assistant=assistant, session=session), None)
        )

    return {
        "Json": dict[str, Any],
        "cost": lambda suggestion: _json(results.Cost.of(suggestion)),
        "search": lambda session, results: _json(features._found(results, session.spellings)),
        "context": lambda pack, route: _json(answers._pack(pack, route)),
        "answer": lambda found: _json(answers._answer(found)),
        "conversation": lambda found: _json(answers._conversation(found)),
        "entry": entry,
        "job": lambda jobs, audit: _json(features._job(jobs, audit)),
        "cache": of_window(methods.cache),
        "status": of_window(methods.status),
    }

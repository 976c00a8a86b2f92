"""Settings. Each is defined once, here."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ..index import embedder


def _setting(default: Any, expects: str, accepts: Any, editor: bool = True) -> Any:
    return field(default=default, metadata={"expects": expects, "ok": accepts, "editor": editor})


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and "\0" not in value


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _switch(editor: bool) -> Any:
    return _setting(False, "true or false", lambda v: isinstance(v, bool), editor)


def _minutes(default: float) -> Any:
    expects = "a number of minutes, or 0 for never"
    return _setting(default, expects, lambda v: type(v) in (int, float) and 0 <= v < 10**6, False)


def _name(default: str) -> Any:
    return _setting(default, "a string", lambda v: _is_text(v) and (v or not default), False)


def _count(default: int | None, least: int, most: int, editor: bool = False) -> Any:
    expects = f"a whole number from {least} to {most}"
    return _setting(default, expects, lambda v: type(v) is int and least <= v <= most, editor)


_TABLE = {"expects": "a table", "ok": lambda v: isinstance(v, dict), "editor": False}


def _is_url(value: Any) -> bool:
    try:
        parts = urlsplit(value if isinstance(value, str) else "")
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and "@" not in parts.netloc


def _among(*choices: str) -> Any:
    expects = f"a list of some of {', '.join(choices)}"
    return _setting((), expects, lambda v: _is_names(v) and set(v) <= set(choices))


@dataclass(frozen=True)
class Endpoint:
    url: str = _setting("", "an http or https address without a password", _is_url)
    model: str = _name("")
    key_variable: str = _name("")
    window: int = _count(32_768, 1024, 10**7)
    timeout: int = _count(300, 1, 86_400)  # seconds


@dataclass(frozen=True)
class Settings:
    # An editor's settings can come from a cloned repository, so they cannot name a model
    # or an endpoint.
    model: str = _name("default")
    chat_model: str = _name("")  # empty follows `model`
    chat_window: int = _count(8192, 1024, 2**20)
    hot: Endpoint = field(default=Endpoint(), metadata=_TABLE)
    warm: Endpoint = field(default=Endpoint(), metadata=_TABLE)
    cold: Endpoint = field(default=Endpoint(), metadata=_TABLE)
    embedder: str = _name(embedder.DEFAULT)
    reranker: str = _name("")
    snapshot_tokens: int | None = _count(None, 0, 32_000)
    disk_megabytes: int = _count(2048, 1, 10**7)
    eagerness: float = _setting(
        0.5, "a number from 0 to 1", lambda v: type(v) in (int, float) and 0 <= v <= 1
    )
    max_lines: int = _count(16, 1, 64, editor=True)
    disabled_languages: tuple[str, ...] = _setting((), "a list of strings", _is_names)
    disabled_paths: tuple[str, ...] = _setting((), "a list of strings", _is_names)
    without: tuple[str, ...] = _among("recall", "snapshot", "working-set", "run-ahead")
    power: str = _setting(
        "auto", "auto, mains or battery", ("auto", "mains", "battery").__contains__
    )
    completion_list: bool = _switch(editor=True)
    offline: bool = _switch(editor=False)
    unload_minutes: float = _minutes(10)
    release_minutes: float = _minutes(10)
    exit_minutes: float = _minutes(30)


S = TypeVar("S", Settings, Endpoint)


def apply(
    base: S, values: dict[str, Any], source: str, from_editor: bool = False
) -> tuple[S, list[str]]:
    """`base` with the good `values` applied, and a message for each bad one."""
    known = {setting.name: setting.metadata for setting in fields(base)}
    problems: list[str] = []
    for key, value in values.items():
        if key not in known:
            problems.append(f"{source}: there is no setting {key[:80]!r}.")
        elif from_editor and not known[key]["editor"]:
            problems.append(f"{source}: {key!r} can be set only in config.toml.")
        elif not known[key]["ok"](value):
            problems.append(f"{source}: {key!r} must be {known[key]['expects']}.")
        elif isinstance(value, dict):
            table, inner = apply(getattr(base, key), value, f"{source}, [{key}]")
            base, problems = replace(base, **{key: table}), problems + inner
        else:
            base = replace(base, **{key: tuple(value) if isinstance(value, list) else value})
    return base, problems

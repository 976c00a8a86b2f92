"""Reads a TOML file so that one bad line costs only its own setting."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ..index.sources.files import decode

MAX_BYTES = 64 * 2**10
STATEMENT = re.compile(r"""^(?=[ \t]*(?:\[[ \t]*[A-Za-z]|[A-Za-z_]|["'][^\n]*=))""", re.MULTILINE)
FAULTS = (ValueError, RecursionError)  # a TOMLDecodeError is the former


def read(file: Path) -> tuple[dict[str, Any], list[str]]:
    """The values, and a message for each statement that is left out."""
    try:
        if not file.exists():
            return {}, []
        if not file.is_file() or file.stat().st_size > MAX_BYTES:
            return {}, [f"{file} is ignored: it is not a file of at most {MAX_BYTES >> 10} KB."]
        text = decode(file.read_bytes())
    except OSError as error:
        return {}, [f"{file} is ignored: {error.strerror}."]
    if "\0" in text:
        return {}, [f"{file} is ignored: it is not text, or is UTF-16 without a byte order mark."]
    try:
        return tomllib.loads(text), []
    except FAULTS as error:
        values, problems = _salvage(text, file)
        return values, problems or [f"{file}: {error}; the last value is used."]


def _salvage(text: str, file: Path) -> tuple[dict[str, Any], list[str]]:
    values: dict[str, Any] = {}
    problems: list[str] = []
    header: str | None = ""  # It is None under a broken header, whose keys are then left out.
    line = 1
    for statement in STATEMENT.split(text):
        is_header = statement.lstrip(" \t").startswith("[")
        try:
            if is_header:
                header = None
                _merge(values, tomllib.loads(statement))
                header = statement.partition("\n")[0]
            elif header is not None:
                _merge(values, tomllib.loads(f"{header}\n{statement}"))
        except FAULTS as error:
            key = re.split(r"[=\n]", statement.strip())[0].strip()[:80]
            reason = re.sub(r" \(at .*", "", str(error))[:120]
            problems.append(f"{file}, line {line}: {key!r} is ignored. {reason}.")
        line += statement.count("\n")
    return values, problems


def _merge(into: dict[str, Any], values: dict[str, Any]) -> None:
    for key, value in values.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = value

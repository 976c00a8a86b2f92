"""A file's import statements, and how one is written for another file."""

import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache

from .lists import CommaList, read_list
from .source_file import SourceFile

# A statement has a `list` of names, or else `one` thing that gives a name.
_STATEMENTS = {
    "python": r"from (?P<module>[\w.]+) import (?P<list>\([^)]*\)|[^\n#]*[^\s#])"
    r"|import (?P<one>[\w.]+(?: as \w+)?)$",
    "javascript": r"import (?:type )?(?:(?P<list>\{[^}]*\})|(?P<one>(?:\* as )?\w+))"
    r" from ['\"](?P<module>[^'\"\n]+)['\"];?",
    "rust": r"use (?:(?P<module>[\w:]+)::(?P<list>\{[^{}]*\})|(?P<one>[\w:]+(?: as \w+)?));",
    "java": r"import (?:static )?(?P<one>[\w.]+\*?);",
    "kotlin": r"import (?P<one>[\w.]+\*?(?: as \w+)?)$",
    "go": r"(?:import |\t)(?P<one>(?:\w+ )?\"[^\"\n]+\")$",
}
_PATTERNS = {name: re.compile(f"^(?:{one})", re.MULTILINE) for name, one in _STATEMENTS.items()}
HEAD_CHARACTERS = 20_000  # Imports stand within these.


@dataclass(frozen=True)
class Statement:
    match: re.Match[str]
    module: str  # from the workspace's root, if the statement has it relative to its file
    items: CommaList | None
    names: list[str]


@lru_cache(64)
def statements(file: SourceFile) -> list[Statement]:
    if not (pattern := _PATTERNS.get(file.language)):
        return []
    found, end = [], HEAD_CHARACTERS
    if file.language == "go" and (first := re.search(r"\n(?:func|type|var|const) ", file.text)):
        end = first.start()
    for match in pattern.finditer(file.text, 0, end):
        groups, items = match.groupdict(), None
        if not file.code[match.start() : match.end()].strip(" \1") and file.language != "go":
            continue
        if listed := groups.get("list"):
            items = read_list(file, match.start("list") + (listed[0] in "({"), match.end("list"))
        texts = items.items if items else [groups["one"]]
        names = [_bound_name(text, file.language) for text in texts]
        found.append(Statement(match, _absolute(groups.get("module") or "", file), items, names))
    return found


def _bound_name(item: str, language: str) -> str:
    words = re.findall(r"\w+|\*", re.sub(r'/v\d+"', "", item)) or [""]
    is_first = " as " not in item and (language == "python" or (language == "go" and " " in item))
    return words[0 if is_first else -1]


def _absolute(module: str, file: SourceFile) -> str:
    if not module.startswith("."):
        return module
    if file.language == "python":
        dots = len(module) - len(module.lstrip("."))
        module = "../" * (dots - 1) + module[dots:].replace(".", "/")
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(file.path), module))


def _relative(module: str, file: SourceFile) -> str:
    if not module.startswith("/"):
        return module
    path = posixpath.relpath(module, posixpath.join("/", posixpath.dirname(file.path)))
    if file.language != "python":
        return path if path.startswith(".") else f"./{path}"
    parts = [part for part in path.split("/") if part != "."]
    return "." * (1 + parts.count("..")) + ".".join(part for part in parts if part != "..")


def item_of(statement: Statement, name: str) -> str:
    return statement.items.items[statement.names.index(name)] if statement.items else ""


def written_for(file: SourceFile, statement: Statement, name: str) -> str:
    """A statement that imports only `name` into `file`, as `statement` does into its own."""
    match, item = statement.match, item_of(statement, name)
    module = _relative(statement.module, file)
    if file.language == "javascript":
        text = match[0].replace(match["list"], f"{{ {item} }}") if item else match[0]
        return module.join(text.rsplit(match["module"], 1))
    if item:
        is_python = file.language == "python"
        return f"from {module} import {item}" if is_python else f"use {module}::{item};"
    if file.language == "go":
        return ("\t" if "\nimport (" in file.text else "import ") + match["one"]
    return match[0]

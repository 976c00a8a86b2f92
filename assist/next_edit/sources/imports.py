"""An import for a name that has come into use, and none for one whose last use has gone."""

import posixpath
import re
from collections import Counter
from pathlib import PurePosixPath

from rapidfuzz.distance import Prefix

from ...completion.sources.imports import BUILT_IN
from .. import scopes
from ..candidates import Context, Lines
from ..history import Example
from ..import_statements import Statement, item_of, statements, written_for
from ..source_file import SourceFile, occurrences, whole_word
from ..tokens import is_name, openness

MAX_EXAMPLES = 4
MAX_NAMES = 3  # that are sought in other files
_PACKAGE = re.compile(r"^package .*", re.MULTILINE)
_IMPORTING = re.compile(r"\s*(?:import|(?:pub )?use|from|export(?= \{))\b")


def propose(context: Context) -> None:
    own = [one for one in context.examples[:MAX_EXAMPLES] if one.file is context.file]
    for example in own if own and not context.file.has_open_prose else ():
        before, after = _names(example.before), _names(example.after)
        is_whole = openness("".join(example.before)) == openness("".join(example.after))
        for name in before if is_whole else ():
            if name not in after:
                _remove(context, example, name)
        new = [name for name in after if name not in before and _is_unbound(context, name)]
        for name in new[:MAX_NAMES]:
            _add(context, example, name)


def _names(lines: Lines) -> list[str]:
    found = re.findall(r"(?<![\w.])\w+", "\n".join(lines))
    return [name for name in dict.fromkeys(found) if is_name(name)]


def _remove(context: Context, example: Example, name: str) -> None:
    file = example.file
    statement = next((one for one in statements(file) if name in one.names), None)
    if not statement or posixpath.basename(file.path) == "__init__.py":  # which re-exports
        return
    start, end = statement.match.span()
    if start <= file.starts[example.row] <= end + 1:
        return
    if any(not start <= at < end for at in occurrences(name, file.text) if _is_use(file, at, name)):
        return
    if statement.items and len(statement.names) > 1:
        splice = statement.items.without(statement.names.index(name))
        context.add_splice("import", example, file, splice, entailed=True)
    else:
        rows = range(file.row_at(start), file.row_at(end) + 1)
        context.add("import", [example], file, rows, (), entailed=True)


def _is_use(file: SourceFile, at: int, name: str) -> bool:
    """A string may name a type, and a doc comment may link to one. Plain words do not count."""
    is_prose = scopes.role_at(file, at, name) == "prose"
    return not is_prose or file.text[at - 1] in "\"'[{#" or not name.islower()


def _is_unbound(context: Context, name: str) -> bool:
    file = context.file
    if len(name) < 2 or name.encode() in BUILT_IN:
        return False
    written = {line for one in context.examples if one.file is file for line in one.after}
    places = []
    for match in whole_word(name).finditer(file.code):
        if scopes.role_at(file, match.start(), name) == "plain":
            if file.lines[file.row_at(match.start())] not in written:
                return False  # The file did without an import before.
            places.append(match.start())
    if file.language == "go":
        places = [at for at in places if file.code.startswith(".", at + len(name))]
    is_imported = any(name in one.names for one in statements(file))
    on_import = any(_IMPORTING.match(file.lines[_top(file, at)]) for at in places)
    return bool(places) and not (is_imported or on_import or scopes.declarations(file, name))


def _add(context: Context, example: Example, name: str) -> None:
    file, votes, models = example.file, Counter[str](), {}
    homes = [path for path in context.project.holders(name) if PurePosixPath(path).stem == name]
    for other in (*filter(None, map(context.project.file, homes[:2])), *context.files(name)):
        is_near = posixpath.dirname(other.path) == posixpath.dirname(file.path)
        if other.language != file.language or other is file:
            continue
        if _shares_package(file, other) and _is_global(other, name):
            return
        if _does_without(other, name):
            return  # The language or the platform provides it.
        for statement in statements(other):
            is_relative = re.search(r"\b(?:super|self)::", statement.match[0])
            if name in statement.names and _leads_to(statement, file):
                return  # It belongs here, and is yet to be written.
            if name in statement.names and (is_near or not is_relative):
                votes[text := written_for(file, statement, name)] += 1
                models[text] = statement
    for text, _ in votes.most_common(1):
        _insert(context, example, models[text], name, text)


def _leads_to(statement: Statement, file: SourceFile) -> bool:
    module = re.sub(r"\.[jt]sx?$", "", statement.module).replace(".", "/").replace("::", "/")
    own = re.sub(r"(/__init__|/index|/mod)?\.\w+$", "", f"/{file.path}")
    return bool(module) and own.endswith("/" + module.removeprefix("crate").lstrip("/"))


def _shares_package(file: SourceFile, other: SourceFile) -> bool:
    if file.language == "go":
        return posixpath.dirname(other.path) == posixpath.dirname(file.path)
    own, its = (_PACKAGE.search(one.code) for one in (file, other))
    return bool(own and its and own[0] == its[0])


def _does_without(file: SourceFile, name: str) -> bool:
    if file.language not in ("javascript", "rust") or re.search(r"::\*;", file.code):
        return False
    uses = (at for at in occurrences(name, file.code) if scopes.role_at(file, at, name) == "plain")
    first = next(uses, None)
    is_imported = first is None or _IMPORTING.match(file.lines[_top(file, first)])
    return not is_imported and not scopes.declarations(file, name)


def _top(file: SourceFile, at: int) -> int:
    """The row of the top-level statement around an offset."""
    return [*scopes.outward(file, file.row_at(at))][-1]


def _is_global(file: SourceFile, name: str) -> bool:
    return any(file.parent(file.row_at(at)) < 0 for at in scopes.declarations(file, name))


def _insert(context: Context, example: Example, model: Statement, name: str, text: str) -> None:
    file, item = example.file, item_of(model, name)
    own = statements(file)
    for one in own:
        is_alike = (" type " in one.match[0][:12]) == (" type " in text[:12])
        if item and one.items and one.module == model.module and is_alike:
            index = sum(other < name for other in one.names)
            splice = one.items.with_item(index, item)
            return context.add_splice("import", example, file, splice, entailed=True)
    if own:
        # It goes beside the statement that it is most like, which keeps groups and their order.
        most = max(Prefix.similarity(one.match[0], text) for one in own)
        alike = [one.match for one in own if Prefix.similarity(one.match[0], text) == most]
        above = [match for match in alike if match[0] < text or "__future__" in match[0]]
        row = file.row_at(above[-1].end()) + 1 if above else file.row_at(alike[0].start())
        lines: Lines = (text,)
    else:
        row, lines = _first_row(file, text)
    context.add("import", [example], file, range(row, row), lines, entailed=True)


def _first_row(file: SourceFile, text: str) -> tuple[int, Lines]:
    """Where a file's only import goes: after its package, or its opening comment or docstring."""
    if package := _PACKAGE.search(file.code):
        return file.row_at(package.start()) + 1, ("", text)
    first = file.row_at(len(file.code) - len(file.code.lstrip(" \t\n\1")))
    while first and file.lines[first - 1].strip() and not file.lines[first - 1].endswith('"""'):
        first -= 1  # A comment that touches the first statement is that statement's.
    return first + file.lines[first].startswith("#!"), (text, "")

"""A parameter that was added or removed, at the function's calls and in its doc comment."""

import re
from dataclasses import dataclass

from ...state.cursor import depth_of
from .. import scopes
from ..candidates import Context
from ..history import Example
from ..lists import CommaList, Splice, read_list
from ..source_file import SourceFile, occurrences

MAX_EXAMPLES = 12
RECEIVERS = ("self", "cls", "this")
_KEYWORD = re.compile(r"(\w+)=(?!=)")
_OPTIONAL = re.compile(r"=(?!>)|\?:|^\*|\.\.\.")
# Sphinx's, Javadoc's and JSDoc's, Rust's list, and Google's.
_ENTRY = re.compile(
    r"(\s*(?:[*/]+ )?(?::param |@param (?:\{.*?\} )?|[*-] `)|\s+(?=\w+(?: \(.*?\))?: ))(\w+)(`?:?)"
)


@dataclass(frozen=True)
class _Change:
    example: Example
    function: scopes.Function  # as it is now
    name: str
    index: int  # among the arguments of a call
    text: str  # of the parameter, if it was added
    before: list[str]  # the names of the parameters


def propose(context: Context) -> None:
    for example in context.examples[:MAX_EXAMPLES]:
        if change := _change(example):
            _document(context, change)
            _follow_calls(context, change)


def _change(example: Example) -> _Change | None:
    file, row = example.file, example.row
    function = next(scopes.functions_around(file, row), None)
    if not function or not function.name or row > file.row_at(function.parameters.end):
        return None
    end = file.row_at(function.parameters.end) + 2
    lines = [*file.lines[function.row : row], *example.before]
    lines += file.lines[row + len(example.after) : end]
    was = scopes.function_at(SourceFile(file.path, lines), 0) if lines else None
    if not was or was.name != function.name:
        return None
    old, new = ([n for n in one.names if n and n not in RECEIVERS] for one in (was, function))
    if len(names := {*old} ^ {*new}) != 1:
        return None
    name = names.pop()
    if name in old:
        return _Change(example, function, name, old.index(name), "", old)
    text = function.parameters.items[function.names.index(name)]
    return _Change(example, function, name, new.index(name), text, old)


def _follow_calls(context: Context, change: _Change) -> None:
    example = change.example
    name = scopes.called_as(example.file, change.function)
    is_constructor = name == scopes.class_around(example.file, change.function.row)[0]
    is_only = len(scopes.callables(example.file, name or "_")) <= 1 + is_constructor
    later = [other for other in context.examples if other.age < example.age]
    for file in dict.fromkeys([example.file, *context.files(f"{name}(")]) if name else ():
        declared = scopes.callables(file, name) if f"{name}(" in file.text else None
        if declared is None or (file is not example.file and declared):
            continue
        for at in [at for at in occurrences(name, file.code) if at not in declared][:40]:
            call = file.code.startswith("(", at + len(name)) and read_list(file, at + len(name) + 1)
            if not call:
                continue
            rows = range(file.row_at(at), file.row_at(call.end) + 1)
            if any(other.file is file and other.row in rows for other in later):
                continue
            if splice := _added(change, call) if change.text else _removed(change, call):
                is_needed = not _OPTIONAL.search(change.text)
                context.add_splice("call site", example, file, splice, is_only and is_needed)


def _keywords(call: CommaList) -> list[str]:
    """Each argument's keyword, or nothing if it goes by its position."""
    return [match[1] if (match := _KEYWORD.match(item)) else "" for item in call.items]


def _removed(change: _Change, call: CommaList) -> Splice | None:
    keywords = _keywords(call)
    if change.name in keywords:
        return call.without(keywords.index(change.name))
    has_defaults = any(map(_OPTIONAL.search, change.function.parameters.items))
    fits = len(keywords) == len(change.before) or has_defaults
    return call.without(change.index) if fits and keywords.count("") > change.index else None


def _added(change: _Change, call: CommaList) -> Splice | None:
    """The argument is named as the parameter is, which is often right and else easy to change."""
    keywords, name = _keywords(call), change.name
    if name in keywords or len(keywords) > len(change.before):
        return None
    if keywords.count("") >= change.index:
        return call.with_item(change.index, name)
    return call.with_item(len(keywords), f"{name}={name}") if any(keywords) else None


def _document(context: Context, change: _Change) -> None:
    file, function, entries = change.example.file, change.function, {}
    for row in function.rows:
        match = _ENTRY.match(file.lines[row])
        if match and scopes.role_at(file, file.starts[row] + match.start(2), match[2]) == "prose":
            entries[match[2]] = range(row, _entry_end(file, row)), match
    if not change.text and change.name in entries:
        context.add("doc", [change.example], file, entries[change.name][0], (), entailed=True)
    elif change.text and change.name not in entries:
        above = [entries[name] for name in change.before[: change.index] if name in entries]
        below = [entries[name] for name in change.before[change.index :] if name in entries]
        if above or below:
            rows, match = above[-1] if above else below[0]
            row = rows.stop if above else rows.start
            line = match[1] + change.name + (match[3] or ":" * (not match[1].strip()))
            context.add("doc", [change.example], file, range(row, row), (line,), entailed=True)


def _entry_end(file: SourceFile, row: int) -> int:
    def depth(line: str) -> int:
        return depth_of(re.sub(r"[*/]", " ", line[:20], count=3)) if line.strip(" \t*/") else -1

    end = row + 1
    while end < len(file.lines) and depth(file.lines[end]) > depth(file.lines[row]):
        end += 1
    return end

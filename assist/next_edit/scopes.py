"""Functions and what they declare, by indentation, since a parse of each version takes too long."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from .lists import CommaList, read_list
from .source_file import SourceFile, occurrences
from .tokens import KEYWORDS, is_name

_GENERICS = r"\s*(?:<[^(]*>|\[[^(]*\])?\("
_HEADER = re.compile(rf"\b(def|fn|func|function|fun)\b[ *]*(?:\([^)]*\) (?=\w))?(\w*){_GENERICS}")
_ANONYMOUS = {"go": "func", "javascript": "function", "php": "function"}
_CALLBACK = re.compile(r"\((?=[^()]*\)(?:: [^=]+)? [=-]> \{$)")
_ARROW = re.compile(rf"(\w+)(?:: [^=(]+ =| =|:) (?:async )?{_GENERICS}")
_METHOD = re.compile(rf"\s*((?:[\w<>\[\],.?@*&:]++ ++)*+)[#*]?(\w+){_GENERICS}")
_BODY = re.compile(r"\)\s*(?:throws [\w., ]+|const|: [^;=\n]+?)?\s*\{")
_ARROW_BODY = re.compile(r"\)(?:: [^;=\n]+)? =>")
_STATEMENTS = frozenset(("return", "new", "else", "throw", "await", "case", "match", "if", "go"))
_CLASS = re.compile(
    r"\b(?:class|struct|interface|trait|enum|impl|type)\b(?:<.*?>)? (?:.* for )?(\w+)"
)
_LEAD = ("/*", "*", "//", "@", "#[")  # Such lines above a function belong to it.
CONSTRUCTORS = ("__init__", "constructor")
TYPE_FIRST = ("java", "c", "csharp")

_DECLARING = re.compile(
    r"\b(?:def|class|fn|func|function|fun|struct|enum|interface|type|trait|let|var|val|const|lambda)"
    r"(?: mut)? [({\[]?(?:\w+, )*$|^func \(.*\) $|^(?:with|except) .* as $"
    r"|^(?!impl).*\bfor \(?(?:\w+, )*$"
)
_TYPED = re.compile(r"(?:^|[ (])(\w+)(?:<.*>|\[\])* [*&]?$")
_TARGETS = re.compile(r"(?:(?:if|for) )?(?:\w+, )*$|(?:self|this)\.$")
_ASSIGNED = re.compile(r"(?:, \w+)*(?:: [^=]+)? +:?= ")
_FIELD = re.compile(r"\??: | +[\w*\[]|[,(]|$")
_ACCESS = re.compile(r"(?:(?<!\.)\.(?:<.*>)?|->|::)\Z")

Role = Literal["prose", "member", "label", "plain"]  # A label is `name=` in a call, or `name:`.


@dataclass(frozen=True)
class Function:
    name: str
    row: int
    rows: range  # with the comment above it
    parameters: CommaList
    names: list[str]  # of the parameters


@lru_cache(512)
def function_at(file: SourceFile, row: int) -> Function | None:
    """The function whose header begins on `row`."""
    if "(" not in file.lines[row] or not (found := _header(file, row)):
        return None
    name, parameters = found
    first = row
    while first and file.lines[first - 1].lstrip().startswith(_LEAD):
        first -= 1
    names = [_parameter_name(file.code[a:b], file.language) for a, b in parameters.spans]
    return Function(name, row, range(first, file.block_end(row)), parameters, names)


def _header(file: SourceFile, row: int) -> tuple[str, CommaList] | None:
    line = file.code_of(row)

    def parameters(match: re.Match[str]) -> CommaList | None:
        return read_list(file, file.starts[row] + match.end(), has_types=file.language != "python")

    if (match := _HEADER.search(line)) and (match[2] or match[1] == _ANONYMOUS.get(file.language)):
        return (match[2], found) if (found := parameters(match)) else None
    if file.language in ("python", "rust"):
        return None
    if (match := _METHOD.match(line)) and is_name(match[2]) and (found := parameters(match)):
        is_abstract = match[1] and file.code.startswith(");", found.end)
        has_body = _BODY.match(file.code, found.end)
        if _STATEMENTS.isdisjoint(match[1].split()) and (has_body or is_abstract):
            return match[2], found
    match = _ARROW.search(line)
    if match and (found := parameters(match)) and _ARROW_BODY.match(file.code, found.end):
        return match[1], found
    match = _CALLBACK.search(line)
    return ("", found) if match and (found := parameters(match)) else None


def _parameter_name(text: str, language: str) -> str:
    words = [*filter(is_name, re.findall(r"\w+", re.split("[:=]", text)[0]))] or [""]
    return words[-1 if language in TYPE_FIRST else 0]


def outward(file: SourceFile, row: int) -> Iterator[int]:
    """`row`, and then each row that it is indented under."""
    while row >= 0:
        yield row
        row = file.parent(row)


def functions_around(file: SourceFile, row: int) -> Iterator[Function]:
    """The innermost comes first."""
    return filter(None, (function_at(file, header) for header in outward(file, row)))


def class_around(file: SourceFile, row: int) -> tuple[str, range]:
    """Its name and its rows. Both are empty outside any class."""
    for header in outward(file, file.parent(row)):
        if match := _CLASS.search(file.code_of(header)):
            return match[1], range(header, file.block_end(header))
    return "", range(0)


def called_as(file: SourceFile, function: Function) -> str:
    return class_around(file, function.row)[0] if function.name in CONSTRUCTORS else function.name


def role_at(file: SourceFile, at: int, name: str) -> Role:
    code = file.code
    if not code.startswith(name, at):
        return "prose"
    before, after = code[max(0, at - 200) : at], code[at + len(name) : at + len(name) + 2]
    if _ACCESS.search(before[-80:]):
        return "member"
    mark = r"=[^=]" if file.language == "python" else r":[^:=]"
    is_listed = before.rstrip().endswith(("(", ",", "{"))
    return "label" if is_listed and re.match(mark, after) else "plain"


def is_declaration(file: SourceFile, at: int, name: str) -> bool:
    if not file.code.startswith(name, at):
        return False
    row = file.row_at(at)
    line, column = file.code_of(row), at - file.starts[row]
    before, after = line[:column].lstrip(), line[column + len(name) :]
    if before.startswith(("import ", "from ", "use ")):
        return False
    if _DECLARING.search(before) and not (before == "type " and after in (",", "")):
        return True
    if function := next(functions_around(file, row), None):
        if function.row == row and function.name == name:
            return True
        for (start, end), own in zip(function.parameters.spans, function.names, strict=True):
            if start <= at < end:
                return own == name
    if file.language in TYPE_FIRST:
        typed = _TYPED.search(before)
        return bool(typed and typed[1] not in KEYWORDS and re.match(r" ?[=;:,)]", after))
    if _TARGETS.match(before) and (assigned := _ASSIGNED.match(after)):
        return file.language == "python" or ":=" in assigned[0] or not function
    is_in_class = file.parent(row) >= 0 and re.search(
        r"\b(?:class|struct|interface|enum)\b", file.code_of(file.parent(row))
    )
    return bool(is_in_class and KEYWORDS.issuperset(before.split()) and _FIELD.match(after))


@lru_cache(512)
def declarations(file: SourceFile, name: str) -> list[int]:
    """The offsets at which the file declares `name`, in any scope."""
    return [at for at in occurrences(name, file.code)[:200] if is_declaration(file, at, name)]


def callables(file: SourceFile, name: str) -> list[int]:
    """Those declarations that a call may mean: not the parameters and fields of that name."""

    def may_be_called(at: int) -> bool:
        function = function_at(file, row := file.row_at(at))
        is_class = (match := _CLASS.search(file.code_of(row))) and match[1] == name
        return (file.parent(row) < 0 and not function) or bool(
            is_class or (function and function.name == name)
        )

    return [*filter(may_be_called, declarations(file, name))]


def owner_of_declaration(file: SourceFile, at: int, name: str) -> Function | None:
    """The function to which a declaration is local."""
    if role_at(file, at, name) == "member":
        return None
    row = file.row_at(at)
    around = functions_around(file, row)
    return next((one for one in around if one.row < row or at >= one.parameters.start), None)


@lru_cache(512)
def _owners(file: SourceFile, name: str) -> set[int]:
    found = (owner_of_declaration(file, at, name) for at in declarations(file, name))
    return {function.row for function in found if function}


def owner(file: SourceFile, row: int, name: str) -> Function | None:
    """The function to which `name` is local, as it is used on `row`."""
    return next((f for f in functions_around(file, row) if f.row in _owners(file, name)), None)

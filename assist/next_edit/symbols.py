"""The symbol that an edit renamed, and which uses of its old name are its own."""

import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ..completion.sources.imports import BUILT_IN
from . import scopes
from .history import Example
from .lists import callee
from .source_file import SourceFile, occurrences
from .spelling import subwords

# Whether a use is surely the symbol's, may be, or belongs to another of the same name.
Relation = Literal["own", "unsure", "foreign"]
_MARKED = re.compile(r"(?:[`{$]|param (?:\w+ |\{.*\} )?|:type |^\s*(?:\* )?(?=\w+(?: \(.*\))?:))")
_SELF = ("self.", "this.", "cls.", "Self::")


@dataclass(frozen=True)
class Symbol:
    old: str
    new: str
    file: SourceFile
    row: int  # of its declaration
    function: scopes.Function | None  # to which it is local
    is_member: bool = False

    @property
    def identity(self) -> tuple[SourceFile, str, int]:
        """It is the same for the parameters of a function's overloads."""
        if self.function and self.function.name:
            return self.file, self.function.name, self.file.parent(self.function.row)
        return self.file, "", self.function.row if self.function else self.row

    @cached_property
    def is_compound(self) -> bool:
        return len(subwords(self.old)) > 1

    def relation(self, file: SourceFile, at: int) -> Relation:
        row, role = file.row_at(at), scopes.role_at(file, at, self.old)
        if self.function:
            return self._to_local(self.function, file, at, role)
        if role == "prose":
            return "own" if self.is_compound and not self._is_rivalled(file) else "unsure"
        if role != "member" and scopes.owner(file, row, self.old):
            return "foreign"
        return (self._to_member if self.is_member else self._to_global)(file, at, role)

    def _to_local(
        self, function: scopes.Function, file: SourceFile, at: int, role: scopes.Role
    ) -> Relation:
        row, parameters = file.row_at(at), function.parameters
        if file is self.file and parameters.start <= at < parameters.end:
            return "own" if scopes.is_declaration(file, at, self.old) else "unsure"
        if file is self.file and self._is_overload(function, at):
            return "own"
        if role == "label" and file.language in ("python", "kotlin"):
            name = scopes.called_as(self.file, function)
            has_own = file is not self.file and scopes.callables(file, name)
            is_passed = self.new in function.names and callee(file, at) == name
            return "own" if is_passed and not has_own else "foreign"
        if file is not self.file or row not in function.rows or role in ("member", "label"):
            return "foreign"
        if role == "prose":
            line, column = file.lines[row], at - file.starts[row]
            is_marked = any(mark.end() == column for mark in _MARKED.finditer(line))
            is_key = line[column - 1 : column] in ("'", '"')  # It may name something else.
            return "own" if is_marked or (self.is_compound and not is_key) else "unsure"
        inner = scopes.owner(file, row, self.old)
        return "foreign" if inner and inner.row > function.row else "own"

    def _is_overload(self, function: scopes.Function, at: int) -> bool:
        """Python and TypeScript declare one function several times, with the same parameters."""
        file = self.file
        other = next(scopes.functions_around(file, file.row_at(at)), None)
        if (
            not other
            or other.name != function.name
            or file.language not in ("python", "javascript")
        ):
            return False
        is_beside = file.parent(other.row) == file.parent(function.row)
        return (
            bool(other.name) and is_beside and other.parameters.start <= at < other.parameters.end
        )

    def _to_member(self, file: SourceFile, at: int, role: scopes.Role) -> Relation:
        name, rows = scopes.class_around(self.file, self.row)
        is_inside = file is self.file and file.row_at(at) in rows
        is_implicit = role == "plain" and file.language in (*scopes.TYPE_FIRST, "kotlin")
        if file.code.endswith(_SELF, 0, at) or is_implicit:
            if is_inside:
                return "own"
            around = scopes.class_around(file, file.row_at(at))[1]
            if any(file.row_at(other) in around for other in scopes.declarations(file, self.old)):
                # A class that names this one may implement it, and then has to follow.
                return "unsure" if occurrences(name, file.lines[around.start]) else "foreign"
        elif role == "label":
            return "own" if name and callee(file, at) == name else "unsure"
        elif role == "plain":
            return "unsure"
        is_near = file is self.file or (name and name in file.text)
        is_sure = self.is_compound or (is_near and len(self.old) > 3)
        return "own" if is_sure and not self._is_rivalled(file) else "unsure"

    def _to_global(self, file: SourceFile, at: int, role: scopes.Role) -> Relation:
        folder, name = posixpath.split(posixpath.splitext(self.file.path)[0])
        modules = name, posixpath.basename(folder)
        if role == "member":
            receiver = re.split(r"\W+", file.code[max(0, at - 80) : at].rstrip(".:"))[-1]
            if receiver in modules or (file.code.endswith("::", 0, at) and self.is_compound):
                return "own"
            return "foreign" if self._is_rivalled(file) else "unsure"
        if self._is_rivalled(file):
            return "unsure" if file is self.file else "foreign"
        is_beside = file.language in ("go", "java") and posixpath.dirname(file.path) == folder
        is_tied = file is self.file or is_beside or bool(occurrences(name, file.text))
        return "own" if role == "plain" and (is_tied or self.is_compound) else "unsure"

    def _is_rivalled(self, file: SourceFile) -> bool:
        """Whether `file` still declares the old name outside a function."""
        found = scopes.declarations(file, self.old)
        return any(not scopes.owner_of_declaration(file, at, self.old) for at in found)


def renamed_symbol(example: Example, old: str, new: str, uses: int) -> Symbol | None:
    """Returns None if the edit only put one symbol in another's place. It made `uses` lines."""
    file, row = example.file, example.row
    places = [file.starts[row] + column for column in occurrences(new, file.code_of(row))]
    for at in places:
        if scopes.is_declaration(file, at, new):
            function = scopes.owner_of_declaration(file, at, new)
            if any(
                _outlives(file, other, old, at, function)
                for other in scopes.declarations(file, old)
            ):
                return None
            is_method = file.lines[row].startswith("func (")
            return Symbol(old, new, file, row, function, is_method or file.parent(row) >= 0)
    # A rename may begin at a use, which then has a name that nothing declares.
    is_unknown = len(file.rows_with(new)) <= uses and not scopes.declarations(file, new)
    if not any(scopes.role_at(file, at, new) == "plain" for at in places):
        return None
    function = scopes.owner(file, row, old) if is_unknown else None
    # Or its declaration has been renamed already, which leaves the old name only at its uses.
    if (own := scopes.owner(file, row, new)) and not scopes.declarations(file, old):
        is_confined = all(file.row_at(at) in own.rows for at in occurrences(old, file.code))
        function = own if is_confined and old.encode() not in BUILT_IN else None
    return function and Symbol(old, new, file, function.row, function)


def _outlives(
    file: SourceFile, at: int, old: str, renamed: int, function: scopes.Function | None
) -> bool:
    """Whether the declaration at `at` keeps the old name in use beside the one at `renamed`."""
    if function:
        return at < renamed and scopes.owner_of_declaration(file, at, old) == function
    is_beside = file.parent(file.row_at(at)) == file.parent(file.row_at(renamed))
    return is_beside and scopes.role_at(file, at, old) != "member"

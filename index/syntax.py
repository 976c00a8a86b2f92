"""The languages that have a grammar, and parsing within a time limit."""

import importlib
import posixpath
import time
from dataclasses import dataclass
from functools import cache

import tree_sitter

PARSE_SECONDS = 2.0
READ_BYTES = 16_384


@dataclass(frozen=True)
class Language:
    module: str
    loader: str
    functions: frozenset[str]
    classes: frozenset[str]
    wrappers: frozenset[str]  # nodes that hold a definition: decorators, `export`, `const f = ...`


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _script(module: str, loader: str) -> Language:
    return Language(
        module,
        loader,
        _names(
            "function_declaration generator_function_declaration method_definition"
            " arrow_function function_expression generator_function"
            " type_alias_declaration enum_declaration"
        ),
        _names(
            "class_declaration abstract_class_declaration class interface_declaration"
            " internal_module"
        ),
        _names(
            "export_statement lexical_declaration variable_declaration variable_declarator"
            " expression_statement assignment_expression field_definition public_field_definition"
        ),
    )


PYTHON = Language(
    "tree_sitter_python",
    "language",
    _names("function_definition"),
    _names("class_definition"),
    _names("decorated_definition"),
)
JAVASCRIPT = _script("tree_sitter_javascript", "language")
TYPESCRIPT = _script("tree_sitter_typescript", "language_typescript")
BY_SUFFIX = {
    **dict.fromkeys((".py", ".pyi"), PYTHON),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), TYPESCRIPT),
    ".tsx": _script("tree_sitter_typescript", "language_tsx"),
}


def language_of(path: str) -> Language | None:
    return BY_SUFFIX.get(posixpath.splitext(path)[1])


def parse(language: Language, source: bytes) -> tree_sitter.Tree:
    """A file that takes too long is parsed as though it ended where the time ran out."""
    deadline = time.monotonic() + PARSE_SECONDS

    def read(offset: int, _: tree_sitter.Point) -> bytes:
        return source[offset : offset + READ_BYTES] if time.monotonic() < deadline else b""

    return tree_sitter.Parser(_grammar(language)).parse(read)


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    loader = getattr(importlib.import_module(language.module), language.loader)
    return tree_sitter.Language(loader())

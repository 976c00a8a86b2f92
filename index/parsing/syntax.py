"""The languages that have a grammar, and what a file in one of them defines and imports.

To add a language, give it a row in LANGUAGES and a file in `queries/`, with these captures:

    @function, @class   a definition, with its @name; @owner is the type that it belongs to, and
                        @body is needed only where the grammar has no field `body`
    @scope              lends its @name to the definitions inside, but defines nothing
    @declaration        defines its @name, but is not worth a chunk of its own
    @wrapper            stands for its last child, as `export` does
    @lead               belongs to whatever follows, as comments do
    @import             an import statement
    @module, @member    what is imported, and a name taken from it
"""

import importlib
import posixpath
import re
import time
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import tree_sitter
from tree_sitter import Node

PARSE_SECONDS = 2.0
READ_BYTES = 16_384
QUERY_DEPTH = 14  # no definition worth finding lies deeper in the tree
MAX_NAME = 160
KINDS = ("function", "class", "scope", "declaration")  # the first that captures a node counts


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: str
    queries: str  # languages whose first query is the same can import each other
    grammar: str = ""  # `package:function`, where that is not `tree_sitter_NAME:language`
    imports_folders: bool = False
    prose: bool = False
    fallback: str = ""  # the suffix of a language to try if this one finds errors


LANGUAGES = (
    PYTHON := Language("python", ".py .pyi", "python"),
    # Flow's type annotations are near enough to TypeScript's.
    Language("javascript", ".js .jsx .mjs .cjs", "javascript", fallback=".tsx"),
    Language("typescript", ".ts .mts .cts", "javascript typescript", ":language_typescript"),
    Language("typescript", ".tsx", "javascript typescript", ":language_tsx"),
    Language("go", ".go", "go", imports_folders=True),
    Language("rust", ".rs", "rust"),
    Language("java", ".java", "java"),
    Language("c", ".c", "c"),
    # A header may be in either language, and the C++ grammar reads both.
    Language("cpp", ".h .cc .cpp .cxx .hh .hpp .hxx", "c cpp"),
    Language("csharp", ".cs", "csharp", "tree_sitter_c_sharp:", imports_folders=True),
    Language("ruby", ".rb .rake", "ruby"),
    Language("php", ".php", "php", ":language_php"),
    Language("kotlin", ".kt .kts", "kotlin"),
    Language("bash", ".sh .bash", "bash"),
    Language("lua", ".lua", "lua"),
    Language("markdown", ".md .markdown", "markdown", prose=True),
)
BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}


@dataclass(frozen=True)
class Definition:
    kind: str
    name: str
    row: int  # of its name
    node: Node
    body: Node | None


@dataclass(frozen=True)
class Syntax:
    root: Node
    definitions: dict[int, Definition] = field(default_factory=dict)  # by node id
    marks: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))  # node ids
    imports: list[tuple[int, str]] = field(default_factory=list)  # with their rows

    def definition(self, node: Node) -> Definition | None:
        """The function, class or scope that `node` is or wraps."""
        while not (found := self.definitions.get(node.id)) or found.kind == "declaration":
            if node.id not in self.marks["wrapper"] or not node.named_child_count:
                return None
            node = node.named_children[-1]
        return found

    def names(self) -> list[tuple[int, str]]:
        """Every name defined, with those around it, as in `Table.add_row`, and its row."""
        found: list[tuple[int, str]] = []
        around: list[Definition] = []
        for one in sorted(
            self.definitions.values(), key=lambda d: (d.node.start_byte, -d.node.end_byte)
        ):
            while around and around[-1].node.end_byte <= one.node.start_byte:
                around.pop()
            outer = [d.name for d in around if d.kind != "declaration"]
            parts = ".".join([*outer, one.name]).split(".")
            is_constructor = one.kind == "function" and parts[-2:] == parts[-1:] * 2
            if one.kind != "scope" and not is_constructor:
                found.append((one.row, ".".join(parts)))
            around.append(one)
        return found


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def language_of(path: str) -> Language | None:
    return BY_SUFFIX.get(suffix_of(path))


def is_code(path: str) -> bool:
    return (language := language_of(path)) is not None and not language.prose


def parse(language: Language, source: bytes) -> tree_sitter.Tree:
    """A file that takes too long is parsed as though it ended where the time ran out."""
    deadline = time.monotonic() + PARSE_SECONDS

    def read(offset: int, _: tree_sitter.Point) -> bytes:
        return source[offset : offset + READ_BYTES] if time.monotonic() < deadline else b""

    return tree_sitter.Parser(_grammar(language)).parse(read)


def errors(path: str, text: str) -> int:
    """How many syntax errors `text` has. A language without a grammar has none."""
    language = language_of(path)
    return _errors(parse(language, text.encode()).root_node) if language else 0


def _errors(root: Node) -> int:
    pending, count = [root], 0
    while pending:
        node = pending.pop()
        broken = [child for child in node.children if child.has_error]
        count += node.is_error or (node.has_error and not broken)
        pending += broken
    return count


def analyse(language: Language, source: bytes) -> Syntax:
    syntax = Syntax(parse(language, source).root_node)
    if syntax.root.has_error and language.fallback:
        other = analyse(BY_SUFFIX[language.fallback], source)
        if _errors(other.root) < _errors(syntax.root) or syntax.root.is_error:
            return other
    cursor = tree_sitter.QueryCursor(_query(language))
    cursor.set_max_start_depth(QUERY_DEPTH)
    for _, match in cursor.matches(syntax.root):
        nodes = {capture: found[0] for capture, found in match.items()}

        def text(capture: str, nodes: dict[str, Node] = nodes) -> str:
            node = nodes.get(capture)
            spelled = source[node.start_byte : node.end_byte][:MAX_NAME] if node else b""
            return spelled.decode(errors="replace")

        for mark in nodes.keys() & {"wrapper", "lead", "import"}:
            syntax.marks[mark].update(node.id for node in match[mark])
        if "module" in nodes:
            spec = _spec(text("module"), text("member"))
            syntax.imports.append((nodes["module"].start_point[0], spec))
        if kind := next((kind for kind in KINDS if kind in nodes), None):
            node, known = nodes[kind], syntax.definitions.get(nodes[kind].id)
            body = nodes.get("body") or node.child_by_field_name("body")
            name = text("name") if language.prose else _dotted(f"{text('owner')}.{text('name')}")
            if name and (not known or known.kind == "declaration" or (body and not known.body)):
                row = nodes["name"].start_point[0]
                syntax.definitions[node.id] = Definition(kind, name, row, node, body)
    return syntax


def _dotted(name: str) -> str:
    """`*Stack[T].push` and `Stack<T>::push` are both `Stack.push`."""
    return ".".join(re.findall(r"[\w$~#-]+[?!]?", re.sub(r"<.*>|\[.*\]", "", name)))


def _spec(module: str, member: str) -> str:
    """An import in any language's spelling, as a path without a suffix."""
    module = module.strip("\"'<>")
    stem, suffix = posixpath.splitext(module)
    suffix = suffix.lower() if "/" in module or suffix == ".H" else suffix
    if "/" in module or (suffix in BY_SUFFIX and len(suffix) > 2) or suffix == ".h":
        return stem if suffix in BY_SUFFIX else module
    dots = len(module) - len(module.lstrip("."))
    parts = ["." if p == "super" else p for p in re.findall(r"[\w@-]+", f"{module}.{member}")]
    return "/".join(["."][:dots] + [".."] * (dots - 1) + [p for p in parts if p != "crate"])


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    package, _, function = language.grammar.partition(":")
    module = importlib.import_module(package or f"tree_sitter_{language.name}")
    return tree_sitter.Language(getattr(module, function or "language")())


@cache
def _query(language: Language) -> tree_sitter.Query:
    files = (Path(__file__).parent / "queries" / f"{name}.scm" for name in language.queries.split())
    return tree_sitter.Query(_grammar(language), "".join(file.read_text() for file in files))

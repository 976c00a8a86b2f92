"""The code that a piece of prose speaks of."""

import re
from itertools import chain
from typing import TYPE_CHECKING

from ..parsing.terms import WORD, names_in
from ..sources.files import digest
from .paths import files_named

if TYPE_CHECKING:  # the daemon imports this module, and must not load LanceDB
    from ..storage.catalog import Catalog

MAX_NAMESAKES = 3
MAX_CITED = 32

Citation = tuple[str, str]  # a path, and the digest of that file or of one of its chunks

_FILE = re.compile(r"(?<![\w./-])([\w./-]{1,200}\.\w+)(?::(\d+))?")


def cite(catalog: "Catalog", text: str) -> list[Citation]:
    """Definitions and lines are cited by their chunks, so other changes to a file do not count."""
    lines = {p: line for name, line in _FILE.findall(text) for p in files_named(catalog, name)}
    chunks = [
        (path, chunk)
        for path, line in lines.items()
        for chunk in catalog.files[path].chunks
        if line and chunk.start < int(line[:9]) <= chunk.end + 1
    ]
    marked = names_in(text)
    for name in dict.fromkeys(marked + (WORD.findall(_FILE.sub("", text)) if lines else [])):
        places = sorted(catalog.graph.definitions.get(name, ()))
        places = [p for p in places if p[0] in lines] or (places if name in marked else [])
        if len(places) <= MAX_NAMESAKES:
            chunks += [(path, catalog.files[path].chunks[ordinal]) for path, ordinal in places]
    whole = sorted(lines.keys() - {path for path, _ in chunks})
    cited = [(path, digest(chunk.text)) for path, chunk in chunks]
    return [*cited, *((path, catalog.files[path].digest) for path in whole)][:MAX_CITED]


def holds(catalog: "Catalog", citation: Citation) -> bool:
    path, cited = citation
    file = catalog.files.get(path)
    return bool(file) and cited in {file.digest, *(digest(chunk.text) for chunk in file.chunks)}


def is_known(catalog: "Catalog", name: str) -> bool:
    texts = (chunk.text for file in catalog.files.values() for chunk in file.chunks)
    return name in catalog.graph.definitions or any(name in t for t in chain(catalog.files, texts))

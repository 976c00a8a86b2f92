"""The code that a change to some lines may touch."""

from itertools import chain, zip_longest

from ..messages import Related
from ..parsing.languages import is_code
from ..parsing.roles import stem_under_test
from ..storage.catalog import Catalog
from .candidates import buffer_chunks

MAX_RELATED = 200


def related(catalog: Catalog, path: str, text: str, rows: list[int]) -> list[Related]:
    """The chunks around `rows`, then their callers, definitions and tests by turns."""
    around = [c for c in buffer_chunks(path, text) if any(c.start <= r <= c.end for r in rows)]
    names = sorted({chunk.symbol.rpartition(".")[2] for chunk in around} - {""})
    mentions = [found for name in names for found in catalog.references(path, name)]
    mentions = [found for found in mentions if is_code(found[0])]  # A changelog calls nothing.
    covering = catalog.graph.tests(path)
    tests = [Related("test", *found) for found in mentions if stem_under_test(found[0]) is not None]
    tests = tests or [
        Related("test", test, chunk)
        for test in sorted(covering)
        for chunk in catalog.files[test].chunks
        if any(name in chunk.text for name in names)
    ]
    kinds = (
        [Related("caller", *found) for found in mentions if stem_under_test(found[0]) is None],
        [Related("definition", *found) for chunk in around for found in catalog.uses(path, chunk)],
        sorted(tests, key=lambda one: one.path not in covering),
    )
    found: dict[tuple[str, str], Related] = {}
    enclosing = [Related("enclosing", path, chunk) for chunk in around]
    for one in chain(enclosing, filter(None, chain(*zip_longest(*kinds)))):
        found.setdefault((one.path, one.chunk.text), one)
    return list(found.values())[:MAX_RELATED]

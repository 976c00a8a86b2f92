"""The code that a change to some lines may touch."""

from itertools import chain, zip_longest

from .candidates import buffer_chunks
from .catalog import Catalog
from .messages import Tie
from .roles import stem_under_test

MAX_TIES = 200


def ties(catalog: Catalog, path: str, text: str, rows: list[int]) -> list[Tie]:
    """The chunks around `rows`, then their callers, definitions and tests by turns."""
    around = [c for c in buffer_chunks(path, text) if any(c.start <= r <= c.end for r in rows)]
    names = sorted({chunk.symbol.rpartition(".")[2] for chunk in around} - {""})
    mentions = [found for name in names for found in catalog.references(path, name)]
    covering = catalog.graph.tests(path)
    tests = [Tie("test", *found) for found in mentions if stem_under_test(found[0]) is not None]
    tests = tests or [
        Tie("test", test, chunk)
        for test in sorted(covering)
        for chunk in catalog.files[test].chunks
        if any(name in chunk.text for name in names)
    ]
    kinds = (
        [Tie("caller", *found) for found in mentions if stem_under_test(found[0]) is None],
        [Tie("definition", *found) for chunk in around for found in catalog.uses(path, chunk)],
        sorted(tests, key=lambda tie: tie.path not in covering),
    )
    found: dict[tuple[str, str], Tie] = {}
    enclosing = [Tie("enclosing", path, chunk) for chunk in around]
    for tie in chain(enclosing, filter(None, chain(*zip_longest(*kinds)))):
        found.setdefault((tie.path, tie.chunk.text), tie)
    return list(found.values())[:MAX_TIES]

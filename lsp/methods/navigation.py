"""The methods that find definitions and references, and outline a file."""

from ...assist.retrieval.navigator import Navigator
from ...index.messages import Location
from ..server import Server, handles
from . import params as takes
from . import results


@handles("warmline/definition")
async def definition(ls: Server, params: takes.Named) -> results.Locations:
    found = await Navigator(ls.session.packer).find(params.name, params.path)
    return _locations(ls, found, params.limit)


@handles("warmline/references")
async def references(ls: Server, params: takes.Named) -> results.Locations:
    found = await Navigator(ls.session.packer).find(params.name, params.path, uses=True)
    return _locations(ls, found, params.limit)


@handles("warmline/outline")
async def outline(ls: Server, params: takes.Outline) -> results.Locations:
    found = await Navigator(ls.session.packer).outline(params.path)
    return _locations(ls, found, len(found))


def _locations(ls: Server, found: list[Location], limit: int) -> results.Locations:
    folders = ls.session.spellings
    files = ((one, folders.get(one.root, one.root) / one.path) for one in found[:limit])
    locations = [results.Location.of(one, uri=file) for one, file in files]
    return results.Locations(locations=locations, total=len(found))

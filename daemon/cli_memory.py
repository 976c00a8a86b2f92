"""`warmline memory`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from pydantic import BaseModel, ValidationError

from ..index.files import decode
from ..lsp.address import Unreachable
from ..lsp.client import RequestFailed
from . import display
from .commands import OPTIONS, AsJson, connected, print_json, reporting

FORMAT = 1  # of an export


class Citation(BaseModel):
    path: str
    digest: str


class Item(BaseModel):
    kind: Literal["rule", "note"]
    text: str
    forbid: list[str] | None = None
    everywhere: bool | None = None
    citations: list[Citation] | None = None


class Versioned(BaseModel):
    format: int


class Export(Versioned):
    items: list[Item]


app = typer.Typer(help="Rules and notes that outlast any conversation.", **OPTIONS)


@app.command()
def add(
    text: str,
    kind: Annotated[str, typer.Option(help="rule, in every prompt; or note, when relevant.")] = "",
    rule: Annotated[bool, typer.Option("--rule", help="The same as --kind rule.")] = False,
    forbid: Annotated[list[str] | None, typer.Option(help="A string never to suggest.")] = None,
    everywhere: Annotated[bool, typer.Option("--everywhere", help="In every project.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remember a note, or a rule."""
    kind = kind or ("rule" if rule or forbid else "note")
    with connected(None if everywhere else Path()) as client:
        fields = {"kind": kind, "text": text, "forbid": forbid, "everywhere": everywhere}
        result = client.request("warmline/memory/add", **fields)
    print_json(result) if as_json else print(result["id"])


@app.command("list")
def list_items(as_json: AsJson = False) -> None:
    """Show this project's rules and notes, and the user-wide ones."""
    with connected(Path(), needs_folder=False) as client:
        result = client.request("warmline/memory/list")
    print_json(result) if as_json else display.memory(result["items"])


@app.command()
def remove(item: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Forget a rule or a note."""
    with connected(Path(), needs_folder=False) as client:
        client.request("warmline/memory/remove", id=item)


@app.command()
def export() -> None:
    """Print what `list` shows, as JSON that `import` reads."""
    with connected(Path(), needs_folder=False) as client:
        items = client.request("warmline/memory/list")["items"]
    print_json(Export(format=FORMAT, items=items).model_dump())


@app.command("import")
def import_items(file: Annotated[Path, typer.Argument(help="An export, or - for stdin.")]) -> None:
    """Add the items of an export to this project. Those that it has already are not doubled."""
    with reporting():
        items = _read_export(file)
    with connected(Path(), needs_folder=False) as client:
        for number, item in enumerate(items, 1):
            try:
                client.request("warmline/memory/add", **item.model_dump())
            except RequestFailed as error:
                done = "Those before it are imported."
                raise Unreachable(f"{file}, item {number}: {error} {done}") from error
    print(f"Imported {len(items)}.")


def _read_export(file: Path) -> list[Item]:
    text = decode(sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes())
    try:
        if Versioned.model_validate_json(text).format > FORMAT:
            raise Unreachable(f"{file} is from a newer Warmline. Upgrade to import it.")
        return Export.model_validate_json(text).items
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{at + 1 if isinstance(at, int) else at}: " for at in first["loc"])
        cause = place.replace("items: ", "item ", len(first["loc"]) > 1) + first["msg"]
        raise Unreachable(f"{file} is not an export of Warmline's memory: {cause}.") from error

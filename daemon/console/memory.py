"""`warmline memory`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ...index.sources.files import decode
from ...lsp.address import Unreachable
from ...lsp.client import RequestFailed
from . import display
from .common import OPTIONS, AsJson, connected, has_memory, print_json, reporting

FORMAT = 1  # of an export
EXPORTED = ("kind", "text", "forbid", "everywhere", "citations", "byAgent")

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
    if as_json:
        return print_json(result)
    if not display.out.is_terminal:  # A script gets the id alone.
        print(result["id"])
    where = "every project" if everywhere else "this project"
    undo = f"`warmline memory remove {result['id']}` forgets it."
    display.err.print(f"Remembered as a {kind} for {where}. {undo}")


@app.command("list")
def list_items(as_json: AsJson = False) -> None:
    """Show this project's rules and notes, and the user-wide ones."""
    print_json({"items": _items()}) if as_json else display.memory(_items())


@app.command()
def remove(item: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Forget a rule or a note."""
    with connected(Path() if has_memory(Path()) else None, needs_folder=False) as client:
        client.request("warmline/memory/remove", id=item)
    display.err.print("Forgotten.")


@app.command()
def export() -> None:
    """Print what `list` shows, as JSON that `import` reads."""
    items = [{key: i[key] for key in EXPORTED if i[key] or key != "byAgent"} for i in _items()]
    print_json({"format": FORMAT, "items": items})


@app.command("import")
def import_items(file: Annotated[Path, typer.Argument(help="An export, or - for stdin.")]) -> None:
    """Add the items of an export to this project. Those that it has already are not doubled."""
    with reporting():
        items = _read_export(file)
    with connected(Path(), needs_folder=False) as client:
        for number, item in enumerate(items, 1):
            try:
                client.request("warmline/memory/add", **item)
            except RequestFailed as error:
                done = "Those before it are imported."
                raise Unreachable(f"{file}, item {number}: {error} {done}") from error
    print(f"Imported {len(items)}.")


def _items() -> list[dict[str, Any]]:
    """A folder is opened only if it has notes of its own, whose staleness needs the index."""
    if not has_memory(None):
        return []
    with connected(Path() if has_memory(Path()) else None, needs_folder=False) as client:
        return client.request("warmline/memory/list")["items"]


def _read_export(file: Path) -> list[dict[str, Any]]:
    """Every item is checked before any is added."""
    from ...lsp.methods.params import InvalidParams, Refused, Remember

    place = ""
    try:
        data = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
        match json.loads(decode(data)):
            case {"format": int(version)} if version > FORMAT:
                raise Unreachable(f"{file} is from a newer Warmline. Upgrade to import it.")
            case {"format": int(), "items": list(items)}:
                for number, item in enumerate(items, 1):
                    place = f"item {number}: "
                    Remember.read(item)
                return [{key: item[key] for key in EXPORTED if key in item} for item in items]
        raise ValueError("it needs a number as 'format', and a list as 'items'")
    except (ValueError, RecursionError, InvalidParams, Refused) as error:
        message = f"{file} is not an export of Warmline's memory: {place}{error}"
        raise Unreachable(message) from error

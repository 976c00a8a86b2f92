"""`warmline conversations`."""

import sys
import time
from pathlib import Path
from typing import Annotated

import typer

from ...lsp.address import Unreachable
from ...lsp.client import Json
from . import answers, display
from .common import AsJson, connected, has_memory, print_json, reporting

DAY_SECONDS = 86_400

Id = Annotated[str, typer.Argument(metavar="ID")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]

app = typer.Typer(pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def conversations(call: typer.Context, as_json: AsJson = False) -> None:
    """List this project's conversations, and what they take on disk."""
    if not call.invoked_subcommand:
        print_json(_listed()) if as_json else answers.conversations(_listed())


@app.command()
def show(conversation: Id) -> None:
    """Print a conversation, with its sources and warnings."""
    for turn in _one(conversation)["turns"]:
        answers.turn(turn)


@app.command()
def remove(conversation: Id, yes: Yes = False) -> None:
    """Delete a conversation."""
    _confirm(f"Delete {answers.title(_one(conversation))!r}?", yes)
    with connected(Path()) as client:
        client.request("warmline/conversation/remove", conversation=conversation)
    print("Deleted.")


@app.command()
def prune(
    days: Annotated[int, typer.Option(min=0, max=10**6, help="Since their last question.")],
    yes: Yes = False,
) -> None:
    """Delete this project's old conversations."""
    before = time.time() - days * DAY_SECONDS
    if not (old := [one for one in _listed()["conversations"] if one["updated"] < before]):
        return print("No conversation is that old.")
    _confirm(f"Delete {answers.amount(old)}?", yes)
    with connected(Path()) as client:
        client.request("warmline/conversation/prune", before=before)
    print(f"Deleted {answers.amount(old)}.")


def _listed(name: str | None = None) -> Json:
    if not has_memory(Path()):
        return {"conversations": [], "bytes": 0}
    with connected(Path()) as client:
        return client.request("warmline/conversation/list", conversation=name)


def _one(name: str) -> Json:
    with reporting():
        if not (found := _listed(name)["conversations"]):
            raise Unreachable(f"There is no conversation {name!r} here.")
    return found[0]


def _confirm(question: str, yes: bool) -> None:
    if not yes and sys.stdin.isatty():
        typer.confirm(display.plain(question), abort=True, err=True)

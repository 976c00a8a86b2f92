"""The command line."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ..assist.documents import LINE_END
from ..index.files import MAX_FILE_BYTES, decode
from ..kvcache import models
from ..lsp.address import VERSION, Unreachable, address, connect
from ..lsp.client import Client, RequestFailed
from ..lsp.forwarder import forward
from . import display, lock
from .config import folders
from .entry import DAEMON_COMMAND

REPOSITORY_MARKS = (".git", ".hg", ".jj")
PROJECT_MARKS = (".warmline", ".warmlineignore", "pyproject.toml", "package.json", "go.mod")
INVALID_PARAMS = -32602
POLL_SECONDS = 0.2

OPTIONS: dict[str, Any] = {"no_args_is_help": True, "pretty_exceptions_enable": False}
app = typer.Typer(add_completion=False, **OPTIONS)
models_app = typer.Typer(help="List, download and import language models.", **OPTIONS)
app.add_typer(models_app, name="models")

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def _version(wanted: bool) -> None:
    if wanted:
        print(VERSION)
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True)] = False,
) -> None:
    """Local code completion and chat context. Commands work on the workspace around this folder."""


@app.command()
def lsp(stdio: Annotated[bool, typer.Option("--stdio", help="The default.")] = False) -> None:
    """Serve an editor on standard input and output."""
    raise typer.Exit(forward(DAEMON_COMMAND))


@app.command()
def daemon() -> None:
    """Run the daemon in the foreground."""
    from .server import run

    raise typer.Exit(run(detached=False))


@app.command()
def stop() -> None:
    """Stop the daemon and its workers."""
    with _reporting():
        print("Stopped." if lock.stop_holder(address().lock) else "No daemon is running.")


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show the index, the model, the snapshots and how completions fare."""
    with _connected(Path()) as client:
        state = client.request("warmline/status")
    _print_json(state) if as_json else display.status(state)


@app.command()
def index(path: Annotated[Path, typer.Argument()] = Path(), as_json: AsJson = False) -> None:
    """Bring the index of the workspace around PATH up to date, with its vectors."""
    with _connected(path) as client:
        client.request("warmline/sync")
        # Waiting in `sync` would make the work stop yielding to someone who is typing.
        while (root := client.request("warmline/status")["roots"][0])["pending"]:
            if root["error"] or root["embedderError"]:
                break
            time.sleep(POLL_SECONDS)
        client.request("warmline/sync", embeddings=True)
        state = client.request("warmline/status")
    _print_json(state) if as_json else print(display.root_summary(state["roots"][0]))


@app.command()
def search(
    query: str,
    limit: Annotated[int, typer.Option("-k", "--limit", min=1, help="How many hits.")] = 10,
    explain: Annotated[bool, typer.Option("--explain", help="Show each stage's part.")] = False,
    paths: Annotated[
        list[str] | None, typer.Option("--path", help="Only here, in gitignore syntax.")
    ] = None,
    languages: Annotated[list[str] | None, typer.Option("--language", help="Only in this.")] = None,
    as_json: AsJson = False,
) -> None:
    """Search the workspace by words and by meaning."""
    with _connected(Path()) as client:
        client.request("warmline/sync")
        result = client.request(
            "warmline/search", query=query, limit=limit, paths=paths, languages=languages
        )
    _print_json(result) if as_json else display.hits(result, explain)


@app.command()
def context(
    query: str,
    budget: Annotated[int | None, typer.Option(min=1, help="In tokens.")] = None,
    tier: Annotated[str, typer.Option(help="hot, warm or cold: the default budget.")] = "hot",
    as_json: AsJson = False,
) -> None:
    """Print a context pack for a question, ready to paste or pipe to any model."""
    with _connected(Path()) as client:
        client.request("warmline/sync")
        pack = client.request("warmline/context", query=query, budget=budget, tier=tier)
    if as_json:
        return _print_json(pack)
    display.raw(pack["text"])
    display.err.print(display.pack_summary(pack), style="dim")


@app.command()
def complete(
    place: Annotated[str, typer.Argument(metavar="FILE:LINE:COL")],
    explain: Annotated[bool, typer.Option("--explain", help="Show source and cost.")] = False,
    as_json: AsJson = False,
) -> None:
    """Complete at a place in a file, as if the rest of that line were not yet written."""
    if not (match := re.fullmatch(r"(.+):([1-9]\d{0,8}):([1-9]\d{0,8})", place, re.DOTALL)):
        raise typer.BadParameter("write FILE:LINE:COL, with lines and columns counted from 1")
    file, row, column = Path(match[1]).absolute(), int(match[2]) - 1, int(match[3]) - 1
    with _reporting():
        if not file.is_file() or file.stat().st_size > MAX_FILE_BYTES:
            raise Unreachable(f"{file} is not a file of at most {MAX_FILE_BYTES >> 20} MB.")
        lines = LINE_END.split(decode(file.read_bytes()))
    if row >= len(lines) or column > len(lines[row]):
        raise typer.BadParameter(f"{display.plain(place)} is past the end of the file or the line")
    if re.search(r"\w", lines[row][column:]):  # closers alone stay, as an editor would add them
        lines[row] = lines[row][:column]
    inside = file.resolve().is_relative_to(_workspace(Path.cwd()))
    with _connected(Path() if inside else file.parent, needs_folder=False) as client:
        client.open(file.as_uri(), "\n".join(lines))
        client.request("warmline/sync", model=True)
        client.focus(file.as_uri(), row, column)
        client.request("warmline/sync", model=True)
        result = client.complete(file.as_uri(), row, column, invoked=True)[1].result()
    if as_json:
        return _print_json(result)
    for item in result["items"]:
        display.raw(item["insertText"])
        if explain:
            display.err.print(display.cost_summary(item["command"]["arguments"][0]), style="dim")
    if not result["items"]:
        display.warning("No suggestion.")


@models_app.command("list")
def list_models(as_json: AsJson = False) -> None:
    """Show the profiles and imported models."""
    rows = models.installed(folders().models)
    _print_json({"models": rows}) if as_json else display.models(rows, folders().models)


@models_app.command()
def pull(name: Annotated[str, typer.Argument()] = "default") -> None:
    """Download a profile now, instead of on first use."""
    with _reporting(), display.bars() as bars:

        def progress(file: str, done: int, total: int) -> None:
            bars.show(file, file, 100 * done / max(total, 1), f"{done >> 20:,} MB")

        profile = models.default_profile().name if name == "default" else name
        path = models.obtain(profile, folders().models, progress)
    print(path)


@models_app.command("import")
def import_model(
    folder: Path,
    name: Annotated[str | None, typer.Option(help="By default, the folder's.")] = None,
) -> None:
    """Convert a folder of Llama-family safetensors. Use it with WARMLINE_MODEL=NAME."""
    with _reporting():
        print(models.import_model(folder, name or folder.resolve().name, folders().models))


def _print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


def _workspace(folder: Path) -> Path:
    """The repository around `folder`, else the project around it, else the folder itself."""
    folder = folder.resolve()
    below_home = [f for f in (folder, *folder.parents) if not Path.home().is_relative_to(f)]
    for marks in (REPOSITORY_MARKS, PROJECT_MARKS):
        for candidate in below_home:
            if any((candidate / mark).exists() for mark in marks):
                return candidate
    return folder


@contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except (Unreachable, RequestFailed, models.ModelError, OSError) as error:
        display.err.print(display.plain(f"warmline: {error}"), style="red")
        wrong_call = isinstance(error, RequestFailed) and error.code == INVALID_PARAMS
        raise typer.Exit(2 if wrong_call else 1) from error


@contextmanager
def _connected(folder: Path, needs_folder: bool = True) -> Iterator[Client]:
    with _reporting():
        if not folder.is_dir():
            raise Unreachable(f"{folder} is not a folder.")
        root = _workspace(folder)
        refused = Path.home().is_relative_to(root) and not needs_folder
        with closing(Client.over(connect(DAEMON_COMMAND))) as client, display.bars(client):
            # Passive: only `complete` is worth downloading or loading a model for.
            client.initialize([] if refused else [root], passive=True)
            yield client

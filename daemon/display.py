"""Results and progress on a terminal. Users' text is always shown as text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

from ..lsp.client import Client, Json
from ..lsp.positions import to_path

PREVIEW_LINES = 8
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def plain(text: object) -> str:
    """`text` without the characters that a terminal would obey."""
    return CONTROL.sub("\ufffd", str(text))


def raw(text: str) -> None:
    """Print text that may be piped to another program, which must get it unchanged."""
    print(plain(text) if out.is_terminal else text)


def warning(message: object) -> None:
    err.print(plain(message), style="yellow")


class Bars:
    """The daemon's progress reports and warnings."""

    def __init__(self) -> None:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[detail]}", markup=False),
            TimeElapsedColumn(),
        )
        self.progress = Progress(*columns, console=err, redirect_stdout=False)
        self._tasks: dict[str, TaskID] = {}

    def show(self, key: str, title: str, percentage: float, detail: str) -> None:
        if key not in self._tasks:
            self.progress.start()
            self._tasks[key] = self.progress.add_task(plain(title), total=100, detail="")
        self.progress.update(self._tasks[key], completed=percentage, detail=detail)

    def notified(self, method: str, params: Any) -> None:
        if method == "window/showMessage":
            warning(params["message"])
        elif method == "$/progress":
            value, token = params["value"], params["token"]
            if value["kind"] == "begin" or token in self._tasks:
                done, detail = value.get("percentage", 100), value.get("message", "done")
                self.show(token, value.get("title", ""), done, detail)

    def close(self) -> None:
        if self._tasks:
            self.progress.stop()


@contextmanager
def bars(client: Client | None = None) -> Iterator[Bars]:
    shown = Bars()
    if client:
        client.on_notification = shown.notified
    try:
        yield shown
    finally:
        if client:
            client.on_notification = lambda method, params: None
        shown.close()


def root_summary(root: Json) -> str:
    summary = f"{root['files']:,} files, {root['chunks']:,} chunks, {root['embedded']:,} embedded"
    if skipped := ", ".join(f"{n:,} {reason}" for reason, n in sorted(root["skipped"].items())):
        summary += f"; skipped {skipped}"
    return root["error"] or summary + (" (scanning)" if root["scanning"] else "")


def status(state: Json) -> None:
    model, counters, completions = state["model"], state["counters"], state["completions"]
    rows = [("Daemon", f"{state['version']}, pid {state['pid']}, {state['clients']} connected")]
    where = " on the GPU" if model["gpu"] else ""
    rows.append(("Model", model["error"] or f"{model['name']}: {model['state']}{where}"))
    for root in state["roots"]:
        rows += [("Workspace", str(to_path(root["uri"]))), ("  Index", root_summary(root))]
        for snapshot in state["snapshots"]:
            if snapshot["uri"] == root["uri"]:
                rows.append(("  Snapshot", snapshot_summary(snapshot)))
    latency = "".join(f", {name} {ms:g} ms" for name, ms in completions["ms"].items())
    rows.append(
        (
            "Completions",
            f"{completions['shown']:,} shown, {completions['accepted']:,} accepted{latency}",
        )
    )
    embedded, prefilled = counters["embeddedChunks"], counters["prefilledTokens"]
    rows.append(("Since start", f"{embedded:,} chunks embedded, {prefilled:,} tokens prefilled"))
    for label, value in rows:
        out.print(Text.assemble((f"{label:<13}", "bold"), plain(value)))


def snapshot_summary(snapshot: Json) -> str:
    size = f"{len(snapshot['files'])} files, {snapshot['tokens']:,} tokens"
    return f"{size}, {snapshot['origin']} in {snapshot['ms']:,.0f} ms"


def hits(result: Json, explain: bool = False) -> None:
    for word, name in result["plan"]["corrections"].items():
        warning(f"Nothing is called {word}; searching for {name}.")
    for hit in result["hits"]:
        place = plain(f"{hit['path']}:{hit['startLine'] + 1}")
        parts = ", ".join(f"{stage} {part:.2f}" for stage, part in hit["why"].items() if part)
        score = f"{hit['score']:.2f}" + (f" ({parts})" if explain else "")
        out.print(
            Text.assemble((place, "bold cyan"), "  ", plain(hit["symbol"]), (f"  {score}", "dim"))
        )
        code = plain("\n".join(hit["text"].split("\n")[:PREVIEW_LINES]))
        lexer, first = Syntax.guess_lexer(hit["path"]), hit["startLine"] + 1
        preview = Syntax(code, lexer, theme="ansi_dark", line_numbers=True, start_line=first)
        out.print(preview, "", soft_wrap=False)
    if not result["hits"]:
        warning("Nothing matches.")
    elif result["confidence"] == "weak":
        warning("These matches are weak.")


def pack_summary(pack: Json) -> str:
    return (
        f"{pack['tokens']:,} tokens in {len(pack['items'])} items, "
        f"{len(pack['omitted'])} left out; retrieval is {pack['confidence']}"
    )


def cost_summary(cost: Json) -> str:
    return (
        f"{cost['source']}, confidence {cost['confidence']:.2f}, {cost['cachedTokens']} cached and "
        f"{cost['newTokens']} new tokens, {cost['ms']:g} ms"
    )


def models(rows: list[Json], folder: Path) -> None:
    table = Table("Name", "Source", "Size", "On disk", box=None)
    for row in rows:
        cells = (
            row["name"],
            row["source"],
            f"{row['megabytes']:,} MB",
            "yes" if row["path"] else "no",
        )
        table.add_row(*(Text(plain(cell)) for cell in cells))
    out.print(table, soft_wrap=False)
    err.print(plain(f"Models are kept in {folder}."), style="dim")

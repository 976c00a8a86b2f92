"""Results and progress on a terminal. Users' text is always shown as text."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from ...lsp.client import Client, Json
from ...lsp.positions import to_path

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def plain(text: object) -> str:
    """`text` without the characters that a terminal would obey."""
    return CONTROL.sub("\ufffd", str(text))


def raw(text: str, end: str = "\n") -> None:
    """Print text that may be piped to another program, which must get it unchanged."""
    print(plain(text) if out.is_terminal else text, end=end, flush=True)


def warning(message: object) -> None:
    err.print(plain(message), style="yellow")


class Bars:
    """The daemon's progress reports and warnings."""

    def __init__(self) -> None:
        title = TextColumn("{task.description}", markup=False)
        detail = TextColumn("{task.fields[detail]}", markup=False)
        columns = title, BarColumn(), detail, TimeElapsedColumn()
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
            while self._tasks:
                self.progress.remove_task(self._tasks.popitem()[1])


_shown: list[Bars] = []


def settle() -> None:
    """End the progress bars, which would draw over what is printed next."""
    for shown in _shown:
        shown.close()


@contextmanager
def bars(client: Client | None = None) -> Iterator[Bars]:
    _shown.append(shown := Bars())
    if client:
        client.on_notification = shown.notified
    try:
        yield shown
    finally:
        if client:
            client.on_notification = lambda method, params: None
        _shown.pop().close()


def root_summary(root: Json) -> str:
    summary = f"{root['files']:,} files, {root['chunks']:,} chunks, {root['embedded']:,} embedded"
    if skipped := ", ".join(f"{n:,} {reason}" for reason, n in sorted(root["skipped"].items())):
        summary += f"; skipped {skipped}"
    summary += " (embedding waits for mains power)" * root["paused"]
    return root["error"] or summary + (" (scanning)" if root["scanning"] else "")


def status(state: Json) -> None:
    model, counters, completions = state["model"], state["counters"], state["completions"]
    style = "bold yellow" if state["state"] == "limited" else "bold green"
    out.print(Text.assemble((f"{state['state'].capitalize():<13}", style), plain(state["detail"])))
    if not state["pid"]:
        return
    windows = f"{state['clients'] - 1} other connections, {_megabytes(state['pids']):,} MB"
    rows = [("Daemon", f"{state['version']}, pid {state['pid']}, {windows}")]
    where = " on the GPU" if model["gpu"] else ""
    rows.append(("Model", model["error"] or f"{_model(model)}{where}"))
    chat = state["chatModel"]
    rows.append(("Chat model", chat["error"] or _model(chat)))
    for root in state["roots"]:
        rows += [("Workspace", str(to_path(root["uri"]))), ("  Index", root_summary(root))]
        for snapshot in state["snapshots"]:
            if snapshot["uri"] == root["uri"]:
                rows.append(("  Snapshot", f"{snapshot['use']}: {snapshot_summary(snapshot)}"))
    latency = "".join(f", {name} {ms:g} ms" for name, ms in completions["ms"].items())
    taken = f"{completions['shown']:,} shown, {completions['accepted']:,} accepted"
    rows.append(("Completions", taken + latency))
    embedded, prefilled = counters["embeddedChunks"], counters["prefilledTokens"]
    rows.append(("Since start", f"{embedded:,} chunks embedded, {prefilled:,} tokens prefilled"))
    for label, value in rows:
        out.print(Text.assemble((f"{label:<13}", "bold"), plain(value)))


def _model(model: Json) -> str:
    if model["state"] == "none":
        return "none"
    speed = model.get("tokensPerSecond")  # A daemon of an earlier release gives none.
    reading = f", reading {speed:,.0f} tokens a second" if speed else ""
    return f"{model['name']}: {model['state']}{reading}"


def _megabytes(pids: list[int]) -> int:
    total = 0
    for pid in pids:
        with suppress(psutil.Error):
            total += psutil.Process(pid).memory_info().rss
    return total >> 20


def findings(found: list[Json]) -> None:
    styles = {"ok": "green", "note": "yellow", "fault": "bold red"}
    for one in found:
        level = (f"{one['level']:<6}", styles[one["level"]])
        out.print(Text.assemble(level, (f"{one['check']:<11}", "bold"), plain(one["detail"])))
        if one["remedy"]:
            out.print(f"{'':17}{plain(one['remedy'])}")


def snapshot_summary(snapshot: Json) -> str:
    size = f"{len(snapshot['files'])} files, {snapshot['tokens']:,} tokens"
    origin = "loaded from disk" if snapshot["origin"] == "restored" else "read by the model"
    return f"{size}, {origin} in {snapshot['ms']:,.0f} ms"


def estimate_summary(job: Json) -> str:
    time = f"about {math.ceil(job['seconds'] / 60)} min" if job["seconds"] else "at its own pace"
    size = f"{job['files']:,} files, about {job['tokens']:,} tokens, in {job['parts']:,} parts"
    return plain(f"{size}; {job['model']} reads them, {time}.")


def jobs(found: list[Json]) -> None:
    def row(job: Json) -> tuple[object, ...]:
        state, parts = job["error"] or job["state"], f"{job['done']}/{job['parts']}"
        return job["id"], state, parts, to_path(job["uri"]), job["question"]

    table(("Id", "State", "Parts", "Workspace", "Question"), map(row, found), "There are no jobs.")


def memory(items: list[Json]) -> None:
    def row(item: Json) -> tuple[str, ...]:
        marks = "".join(f", {mark}" for mark in ("everywhere", "stale") if item[mark])
        marks += ", by an agent" * item["byAgent"]
        return item["id"], item["kind"] + marks, item["text"], "\n".join(item["forbid"])

    table(("Id", "Kind", "Text", "Forbids"), map(row, items), "Nothing is remembered here.")


def cache(result: Json) -> None:
    out.print(
        "Each model reads some files that rarely change ahead of time, so that you need not wait.\n"
    )
    for one in result["snapshots"]:
        state = snapshot_summary(one) if one["origin"] else "nothing yet"
        out.print(Text.assemble((f"For {one['use']}: ", "bold"), state))
        used = f"{one['hits']:,} of {one['hits'] + one['misses']:,} prompts"
        out.print(f"It was ready for {used}, which saved {one['secondsSaved']:g} s of reading.")
        if not one["cuttable"]:
            out.print("When one of these files changes, this model must read them all again.")
        rows = [(path, "yes", one["in"].get(path, "")) for path in one["files"]]
        rows += [(path, "no", why) for path, why in one["out"].items()]
        table(("File", "Read ahead", "Why"), rows, "")
        out.print()
    if not result["snapshots"]:
        warning("No model is at work on this folder now, so there is nothing to show.")


def table(heads: tuple[str, ...], rows: Iterable[Iterable[object]], empty: str) -> None:
    drawn = Table(*(Column(head, overflow="fold") for head in heads), box=None)
    for cells in rows:
        drawn.add_row(*(Text(plain(cell)) for cell in cells))
    out.print(drawn if drawn.row_count else empty, soft_wrap=False)


def replay(result: Json) -> None:
    model = "no model" if result["model"] == "none" else f"the model {result['model']}"
    typed = f"{result['characters']:,} characters of {result['commits']} commits"
    out.print(plain(f"Typed {typed}, with {model}."))
    rows = (
        (
            "saved",
            f"{result['saved']:.0%}",
            "of keys, by a typist who reads at once and never errs",
        ),
        (
            "net",
            f"{result['net']:.0%}",
            "of keys, less three for reading and taking each suggestion",
        ),
        ("precision", f"{result['precision']:.0%}", "of suggestions were wholly right"),
        ("length", f"{result['length']:.1f}", "characters in a right suggestion"),
        ("in time", f"{result['inTime']:.0%}", "of keys were answered within 200 ms"),
    )
    for name, figure, meaning in rows:
        out.print(f"{name:<10}{figure:>5}  {meaning}")


def cost_summary(cost: Json) -> str:
    tokens = f"{cost['cachedTokens']} cached and {cost['newTokens']} new tokens"
    return f"{cost['source']}, confidence {cost['confidence']:.2f}, {tokens}, {cost['ms']:g} ms"


def models(rows: list[Json], folder: Path) -> None:
    def cells(row: Json) -> tuple[str, ...]:
        sizes = (f"{n:,} MB" if n else "" for n in (row.get("downloadMegabytes"), row["megabytes"]))
        return row["name"], row["source"], *sizes, "yes" if row["path"] else "no"

    table(("Name", "Source", "Download", "Size", "On disk"), map(cells, rows), "")
    err.print(plain(f"Models are kept in {folder}."), style="dim")

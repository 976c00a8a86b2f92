"""Answers, packs and conversations on a terminal."""

import time

from rich.filesize import decimal
from rich.text import Text

from ...lsp.client import Json
from .display import err, out, plain, raw, table, warning

LISTED_SOURCES = 5
ENDINGS = {"cut off": "The answer was cut off.", "stopped": "The answer was stopped."}


def pack_summary(pack: Json) -> str:
    size = f"{pack['tokens']:,} tokens in {len(pack['items'])} items"
    tier = f"{pack['tier']} tier, as {plain(pack['tierReason'])}"
    return f"{size}, {len(pack['omitted'])} left out; retrieval is {pack['confidence']}; {tier}"


def answer(result: Json, all_sources: bool = False) -> None:
    """Prints the sources and warnings that follow the streamed text."""
    print(flush=True)
    _remarks(result, all_sources)
    if not result["complete"]:
        warning("The answer was cut off; --max-tokens allows a longer one.")
    waited = f"{plain(result['model'])} began after {result['firstTokenMs'] / 1000:.1f} s"
    err.print(f"{pack_summary(result['context'])}; {waited}", style="dim")


def turn(stored: Json) -> None:
    out.print(plain(f"> {stored['message']}\n"), style="bold")
    raw(stored["text"])
    _remarks(stored, all_sources=True)
    for message in filter(
        None, (*stored["warnings"], stored["error"], ENDINGS.get(stored["ending"]))
    ):
        warning(message)
    out.print()


def conversations(result: Json) -> None:
    def row(one: Json) -> tuple[object, ...]:
        day = time.strftime("%Y-%m-%d", time.localtime(one["updated"]))
        return one["conversation"], day, len(one["turns"]), decimal(one["bytes"]), title(one)

    found, heads = (
        result["conversations"],
        ("Id", "Last used", "Questions", "Size", "First question"),
    )
    table(heads, map(row, found), "There are no conversations here.")
    if found:
        err.print(f"{amount(found)}. `prune --days N` deletes the old ones.", style="dim")


def title(conversation: Json) -> str:
    return " ".join(conversation["turns"][0]["message"].split())[:80]


def amount(found: list[Json]) -> str:
    size = decimal(sum(one["bytes"] for one in found))
    return f"{len(found):,} conversation{'s' * (len(found) != 1)} ({size})"


def _remarks(result: Json, all_sources: bool) -> None:
    places = [*dict.fromkeys(f"{s['path']}:{s['startLine'] + 1}" for s in result["sources"])]
    if listed := places if all_sources else places[:LISTED_SOURCES]:
        rest = len(places) - len(listed)
        more = f", and {rest} more (--sources lists them)" if rest else ""
        label, named = ("\nSources: ", "bold"), (plain(", ".join(listed)), "cyan")
        out.print(Text.assemble(label, named, (more, "dim")))
    if names := result["unknownNames"]:
        warning(f"Not in the code, so perhaps invented: {', '.join(names)}")
    if strings := result["forbidden"]:
        warning(f"Your rules forbid: {', '.join(strings)}")

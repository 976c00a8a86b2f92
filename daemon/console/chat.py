"""The commands that make context for a model, or ask one."""

import sys
import time
from pathlib import Path
from typing import Annotated, Any

import typer

from ...lsp.client import Client, Json
from . import display
from .common import OPTIONS, POLL_SECONDS, AsJson, connected, print_json

FOLLOW = "The last conversation."
CONFIRMED_SECONDS = 300  # an audit that would take longer is confirmed first

app = typer.Typer(**OPTIONS)
jobs_app = typer.Typer(pretty_exceptions_enable=False)
app.add_typer(jobs_app, name="jobs")

Budget = Annotated[int | None, typer.Option(min=1, help="Of the context, in tokens.")]
Tier = Annotated[str | None, typer.Option(help="hot, warm or cold. By default, it is chosen.")]
MaxTokens = Annotated[int | None, typer.Option(min=1, help="Of each answer.")]


@app.command()
def context(query: str, budget: Budget = None, tier: Tier = None, as_json: AsJson = False) -> None:
    """Print a context pack for a question, ready to paste or pipe to any model."""
    with connected(Path()) as client:
        client.request("warmline/sync")
        pack = client.request("warmline/context", query=query, budget=budget, tier=tier)
    if as_json:
        return print_json(pack)
    display.raw(pack["text"])
    display.err.print(display.pack_summary(pack), style="dim")


@app.command()
def ask(
    question: str,
    follow: Annotated[bool, typer.Option("--continue", "-c", help=FOLLOW)] = False,
    conversation: Annotated[str | None, typer.Option(help="The one with this id.")] = None,
    budget: Budget = None,
    tier: Tier = None,
    max_tokens: MaxTokens = None,
    as_json: AsJson = False,
) -> None:
    """Ask about the code. Write @path or @symbol to have it included."""
    with connected(Path()) as client:
        client.request("warmline/sync")
        if follow and (past := client.request("warmline/conversation/list")["conversations"]):
            conversation = past[0]["conversation"]
        options = {"budget": budget, "tier": tier, "maxTokens": max_tokens}
        _converse(client, "chat", as_json, message=question, conversation=conversation, **options)


@app.command()
def review(
    rev: Annotated[str | None, typer.Argument(help="A commit, or A..B. By default, HEAD.")] = None,
    max_tokens: MaxTokens = None,
    as_json: AsJson = False,
) -> None:
    """Review what differs from REV, with the definitions, callers and tests that it touches."""
    with connected(Path()) as client:
        _converse(client, "review", as_json, rev=rev, maxTokens=max_tokens)


@app.command()
def audit(
    question: str,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only say what it takes.")] = False,
    detach: Annotated[bool, typer.Option("--detach", help="Do not wait for it.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Start even a long one.")] = False,
    max_tokens: MaxTokens = None,
    as_json: AsJson = False,
) -> None:
    """Put a question to the whole repository, as a background job."""
    with connected(Path()) as client:
        asked = {"question": question, "maxTokens": max_tokens}
        job = client.request("warmline/audit", **asked, estimate=True)
        display.err.print(display.estimate_summary(job))
        if estimate:
            return print_json(job) if as_json else None
        if not yes and sys.stdin.isatty() and (job["seconds"] or 0) > CONFIRMED_SECONDS:
            display.settle()
            typer.confirm("Start it?", abort=True, err=True)
        job = client.request("warmline/audit", **asked)
        hint = f"Job {job['id']} goes on if you leave; see `warmline jobs`."
        display.err.print(hint, style="dim")
        while not detach and job["state"] == "running":
            time.sleep(5 * POLL_SECONDS)
            [job] = client.request("warmline/jobs/list", id=job["id"])["jobs"]
    if as_json:
        print_json(job)
    elif not detach:
        display.raw(job["report"])
    if job["state"] not in ("running", "done"):
        display.warning(job["error"] or "It was cancelled.")
        raise typer.Exit(1)


@jobs_app.callback(invoke_without_command=True)
def jobs(call: typer.Context, as_json: AsJson = False) -> None:
    """List the audits."""
    if not call.invoked_subcommand:
        result = _job_request("list")
        print_json(result) if as_json else display.jobs(result["jobs"])


@jobs_app.command()
def show(job: str) -> None:
    """Print a job's report, as far as it has got."""
    display.raw(_job_request("list", id=job)["jobs"][0]["report"])


@jobs_app.command()
def cancel(job: str) -> None:
    """Stop a job. What it has found is kept."""
    _job_request("cancel", id=job)


@jobs_app.command()
def resume(job: str) -> None:
    """Go on with a job that was cancelled or failed."""
    _job_request("resume", id=job)


def _job_request(action: str, **params: Any) -> Json:
    with connected(None) as client:
        return client.request(f"warmline/jobs/{action}", **params)


def _converse(client: Client, method: str, as_json: bool, **params: Any) -> None:
    others = client.on_notification

    def notified(name: str, delta: Any) -> None:
        if name != "warmline/chatDelta":
            others(name, delta)
        elif not as_json:
            display.settle()
            display.raw(delta["text"], end="")

    client.on_notification = notified
    answer = client.request(f"warmline/{method}", **params)
    display.settle()
    print_json(answer) if as_json else display.answer(answer)

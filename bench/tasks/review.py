"""Whether a review is shown the caller that a change forgot: `bench.tasks.review CLONE...`."""

import argparse
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from warmline.index.parsing.languages import is_program
from warmline.index.sources import git

from ..drivers.endpoint import MockEndpoint
from ..drivers.harness import Daemon, row, table

COMMITS, MAX_FILES, MAX_LINES = 1500, 12, 300
WINDOW = 8192  # as the local model's
DEFINITION = re.compile(
    r"\b(?:def|func(?: \(.*?\))?|fn|function|(?:public|protected|static) [\w<>\[\] ]+?)"
    r" (\w{4,})[(<]"
)


class Case(NamedTuple):
    commit: str
    caller: str  # the file that is left as it was
    lines: list[str]  # its uses that the commit updates


def run(folder: Path, *arguments: str) -> str:
    command = ["git", "-C", folder, *arguments]
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout


def cases(clone: Path) -> Iterator[Case]:
    """Commits that rewrite a function's head in one file, and a call of it in another."""
    for commit in git.ordinary_commits(clone, COMMITS):
        sizes = {}
        with suppress(git.GitError):  # A partial clone may lack the commit's files.
            sizes = git.changed_lines(clone, commit)
        if not 2 <= len(sizes) <= MAX_FILES or sum(sizes.values()) > MAX_LINES:
            continue
        patch, gone = run(clone, "show", "-U0", "--no-renames", "--format=", commit), {}
        for path, hunks in re.findall(r"(?ms)^\+\+\+ b/(.*?)$(.*?)(?=^diff |\Z)", patch):
            added = {line.strip() for line in re.findall(r"(?m)^\+(.*)", hunks)}
            deleted = (line.strip() for line in re.findall(r"(?m)^-(.*)", hunks))
            gone[path] = [line for line in deleted if line not in added and is_program(path)]
        heads = {path: DEFINITION.findall("\n".join(lines)) for path, lines in gone.items()}
        for path, lines in gone.items():
            names = {name for other in heads for name in heads[other]} - set(heads[path])
            if uses := [line for line in lines if names & set(re.findall(r"(\w+)\(", line))]:
                yield Case(commit, path, uses)
                break


def shown(clone: Path, count: int, daemon: Daemon, endpoint: MockEndpoint) -> list[bool]:
    found = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in islice(cases(clone), count):
            git.check_out_parent(clone, case.commit, copy := Path(scratch, clone.name))
            run(copy, "restore", f"--source={case.commit}", "--", ".", f":(exclude){case.caller}")
            endpoint.reset()
            daemon.editor(copy).request("warmline/review")
            daemon.close_editors()
            prompts = "".join(map(endpoint.prompt, range(len(endpoint.requests))))
            excerpts = re.findall(rf"(?s)# {re.escape(case.caller)}:\d.*?\n```\n\n", prompts)
            found.append(any(line in excerpt for line in case.lines for excerpt in excerpts))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=lambda path: Path(path).absolute())
    parser.add_argument("--commits", type=int, default=15, help="of each clone, at most")
    parser.add_argument("--path", help="a folder with the `warmline` package of another release")
    options, everything = parser.parse_args(), []
    release = {"PYTHONPATH": options.path} if options.path else {}
    table(["", "commits", "the caller is shown"])
    with tempfile.TemporaryDirectory() as home, MockEndpoint() as endpoint:
        settings = {"warm.url": endpoint.url, "warm.window": WINDOW}
        with Daemon(Path(home), "none", settings, **release) as daemon:
            for clone in options.clones:
                everything += (found := shown(clone, options.commits, daemon, endpoint))
                row([f"· {clone.name}", len(found), sum(found)])
    row(["All", len(everything), sum(everything)])


if __name__ == "__main__":
    main()

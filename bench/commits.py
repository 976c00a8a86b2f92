"""The commit replay: `python -m bench.commits CLONE...`. docs/performance.md describes it."""

import argparse
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from warmline.daemon.config import folders
from warmline.daemon.replay.commits import sample
from warmline.daemon.replay.score import Score
from warmline.daemon.replay.typist import DaemonEditor, Editor, Typist
from warmline.index.sources import git
from warmline.kvcache.models import obtain

from .drivers.harness import Daemon, cpu_seconds, percentile, row, table, tool
from .drivers.peer import PeerEditor, llama_server
from .support import ablation

COLUMNS = ("characters", "saved", "net", "precision", "length", "whole lines", "blocks right")
TIMES = ("in time", "median", "p99", "CPU s/min")

Started = Iterator[tuple[Editor, Callable[[], list[int]]]]  # with the ids of its processes


@contextmanager
def warmline(options: argparse.Namespace, copy: Path) -> Started:
    settings, release = (
        tomllib.loads(options.set),
        {"PYTHONPATH": options.path} if options.path else {},
    )
    with Daemon(copy.parent / "home", options.model, settings, **release) as daemon:
        client = daemon.editor(copy)
        editor = DaemonEditor(client, embeddings=True)
        yield editor, lambda: [*client.status()["pids"], client.process.pid]


@contextmanager
def peer(options: argparse.Namespace, copy: Path) -> Started:
    model = obtain(options.model, folders().models, lambda *progress: None)
    with llama_server(tool("llama-server"), model) as server:
        yield PeerEditor(server), lambda: [server.pid]


def replay(
    name: str, start: Callable[..., Started], options: argparse.Namespace, count: int
) -> dict[str, Score]:
    """Replays `count` commits of each clone, and returns their scores by id."""
    scores, seconds, cpu = {}, 0.0, 0.0
    for clone in options.clones:
        commits = sample(clone, count, options.seed)
        with tempfile.TemporaryDirectory() as scratch:
            git.check_out_parent(clone, commits[0].id, copy := Path(scratch, clone.name))
            with start(options, copy) as (editor, pids):
                typist = Typist(editor, copy, start is warmline, options.pause)
                for commit in commits:
                    typist.check_out(clone, commit)
                    seconds, cpu = seconds - time.monotonic(), cpu - cpu_seconds(pids())
                    scores[commit.id] = typist.make(commit)
                    seconds, cpu = seconds + time.monotonic(), cpu + cpu_seconds(pids())
        row([f"· {clone.name}", *figures(scores[commit.id] for commit in commits), ""])
    row([name, *figures(scores.values()), f"{60 * cpu / seconds:.0f}"])
    return scores


def figures(scores: Iterable[Score]) -> list[str]:
    score = sum(scores, Score())
    shares = (f"{share:.1%}" for share in (score.saved, score.net, score.precision))
    lines = (
        f"{score.whole_lines / score.lines:.1%} of {score.lines}",
        f"{score.right_blocks} of {score.blocks}",
    )
    times = (f"{percentile(score.latencies, rank) * 1000:.0f} ms" for rank in (50, 99))
    return [
        f"{score.characters:,}",
        *shares,
        f"{score.length:.1f}",
        *lines,
        f"{score.in_time:.1%}",
        *times,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=lambda path: Path(path).absolute())
    parser.add_argument("--commits", type=int, default=28, help="of each clone")
    parser.add_argument("--peer-commits", type=int, default=8, help="of those, for the slow peer")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--model", default="small", help="as WARMLINE_MODEL")
    parser.add_argument("--set", default="", metavar="TOML", help="settings")
    parser.add_argument("--pause", type=float, default=0, help="seconds at each line's start")
    parser.add_argument(
        "--path", help="a folder that holds the `warmline` package of another release"
    )
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--sources", action="store_true", help="show what each source adds")
    options = parser.parse_args()
    if options.sources:
        return ablation.compare(options.clones, options.commits)
    with_peer = not options.no_peer and options.model != "none"
    if with_peer and not tool("llama-server"):
        sys.exit("The peer needs llama-server: run `make tools`, or pass --no-peer.")
    table(["", *COLUMNS, *TIMES])
    scores = replay("Warmline", warmline, options, options.commits)
    if with_peer:
        shared = replay("llama-server", peer, options, min(options.commits, options.peer_commits))
        row(["Warmline, on the same commits", *figures(scores[one] for one in shared), ""])


if __name__ == "__main__":
    main()

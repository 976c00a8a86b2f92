"""Search quality on labelled queries: `python -m bench.search [SET.json ...]`.

A set is `{package, queries: [{query, files}]}`. Without one, it takes those in
`queries.json`, whose queries are model-labelled.
"""

import argparse
import json
import math
import statistics
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from .drivers.harness import Daemon, table
from .support import corpus

RANKS = 10
PACK_TOKENS = 3000
# Each row adds its stages to those above it.
STAGES = {
    "BM25": ["lexical"],
    "+ vectors": ["dense"],
    "+ names and paths": ["definition", "path"],
    "+ the file's other matches": ["file"],
    "+ the fitted ranker, and roles": ["fitted", "exact", "graph", "role"],
}


def ndcg(paths: list[str], labelled: list[str]) -> float:
    """Each labelled file gains 1 at the rank of its first hit."""
    ranks = [paths.index(file) for file in labelled if file in paths[:RANKS]]
    ideal = range(min(len(labelled), RANKS))
    return sum(1 / math.log2(r + 2) for r in ranks) / sum(1 / math.log2(r + 2) for r in ideal)


def staged(hits: list[dict[str, Any]]) -> dict[str, list[str]]:
    """The order that the hits would have with only the first stages of their scores."""
    orders, stages = {}, []
    for name, more in STAGES.items():
        stages += more
        ordered = sorted(hits, key=lambda hit: -sum(hit["why"].get(stage, 0) for stage in stages))
        orders[name] = [hit["path"] for hit in ordered]
    return orders | {"+ fewer hits from one file (all)": [hit["path"] for hit in hits]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", type=Path)
    parser.add_argument("--reranker", default="", help="as the setting; see bench.export")
    options = parser.parse_args()
    sets = [json.loads(file.read_bytes()) for file in options.sets] or corpus.QUERIES
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    reranking = []
    with Daemon(corpus.CACHE / "search", "small", {"reranker": options.reranker}) as daemon:
        for one in sets:
            editor, name = daemon.editor(corpus.fetch(one["package"])), corpus.name(one["package"])
            editor.sync(embeddings=True, model=True)
            for case in one["queries"]:
                query, labelled = case["query"], case["files"]
                orders = staged(editor.search(query, limit=200))
                if options.reranker:
                    start = time.perf_counter()
                    orders["+ cross-encoder"] = [
                        h["path"] for h in editor.search(query, rerank=True)
                    ]
                    reranking.append(time.perf_counter() - start)
                for stage, paths in orders.items():
                    scores[stage][name].append(ndcg(paths, labelled))
                pack = editor.request("warmline/context", query=query, budget=PACK_TOKENS)
                holds = any(i["path"] in labelled and i["kind"] != "stable" for i in pack["items"])
                scores["A pack retrieves a labelled file"][name].append(holds)
    rows = []
    for stage, packages in scores.items():
        means = [statistics.mean(values) for values in packages.values()]
        rows.append([stage, *(f"{mean:.3f}" for mean in (*means, statistics.mean(means)))])
    table(["NDCG@10", *scores["BM25"], "mean"], rows)
    if reranking:
        print(
            f"With the cross-encoder a search takes {statistics.median(reranking) * 1000:.0f} ms."
        )


if __name__ == "__main__":
    main()

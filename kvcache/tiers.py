"""Shares the budget of a tier (RAM or disk) among workspaces."""

from collections import Counter
from typing import TypeVar

K = TypeVar("K")


def evictions(entries: dict[K, tuple[str, int]], budget: int) -> list[K]:
    """What must go, given each entry's owner and size, least recently used first.

    Whoever holds the most gives up its oldest, so a busy workspace cannot empty the tier for
    the others. The newest entry always stays.
    """
    left, gone = dict(entries), []
    while len(left) > 1 and sum(size for _, size in left.values()) > budget:
        held: Counter[str] = Counter()
        for owner, size in left.values():
            held[owner] += size
        gone.append(max([*left][:-1], key=lambda key: held[left[key][0]]))
        del left[gone[-1]]
    return gone

"""Names as runs of sub-words, so that one is found and replaced in any naming style."""

import re
from collections.abc import Sequence
from functools import lru_cache

from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from ....index.query.recall import IS_WORD

LONGEST = 63  # A longer word is read as several.
AROUND = 5  # tokens on each side of a name, which say what it is for
TOKEN = re.compile(rb"[\w\x80-\xff]{1,%d}| +|." % LONGEST, re.DOTALL)
SUBWORD = re.compile(rb"[A-Z]+\d*(?![a-z])|[A-Z]?[a-z\x80-\xff]+\d*|\d+")

Parts = tuple[bytes, ...]
Renames = dict[bytes, bytes]  # The latest comes last.


def is_word(token: bytes) -> bool:
    return bool(token) and bool(IS_WORD[token[0]])


@lru_cache(8192)
def parts(name: bytes) -> Parts:
    return tuple(part.lower() for part in SUBWORD.findall(name))


def renames(old: Sequence[bytes], new: Sequence[bytes]) -> Renames:
    """The word that stands in `new` in the place of each word of `old`, which may be itself."""
    found: Renames = {}
    for op in Levenshtein.opcodes(old, new):
        before, after = old[op.src_start : op.src_end], new[op.dest_start : op.dest_end]
        if op.tag == "equal" or (op.tag == "replace" and len(before) <= 2):
            for was, now in zip(before, after, strict=True):
                if was in found or (was != now and is_word(was) and is_word(now)):
                    found.pop(was, None)
                    found[was] = now
    return found


def counterpart(name: bytes, old: list[bytes], new: list[bytes]) -> bytes:
    """If only `old` has `name`, the word of `new` that has most of the same tokens around it."""
    if name not in old or name in new:
        return name
    old, new = ([b" " if token == b"\n" else token for token in side] for side in (old, new))
    at, best, most = old.index(name), name, 1
    for rival, word in enumerate(new):
        if new[rival - 1] == old[at - 1] and is_word(word) and word not in old:
            before = Postfix.similarity(old[:at][-AROUND:], new[:rival][-AROUND:])
            after = Prefix.similarity(old[at + 1 :][:AROUND], new[rival + 1 :][:AROUND])
            if before + after > most:
                best, most = word, before + after
    return best


def renamed(name: bytes, known: Renames) -> bytes:
    """After `get_user` became `get_order`, `USER_ID` becomes `ORDER_ID`."""
    if name in known:
        return known[name]
    for was, now in reversed(known.items()):
        if was != now and (new := _respelled(name, *_difference(was, now), b"_" in now)) != name:
            return new
    return name


@lru_cache(4096)
def _difference(was: bytes, now: bytes) -> tuple[Parts, Parts]:
    """The sub-words that differ. One that is the same is kept if either side would be empty."""
    old, new = parts(was), parts(now)
    while min(len(old), len(new)) > 1 and old[0] == new[0]:
        old, new = old[1:], new[1:]
    while min(len(old), len(new)) > 1 and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    return old, new


@lru_cache(8192)
def _respelled(name: bytes, old: Parts, new: Parts, is_snake: bool) -> bytes:
    have = parts(name)
    start = next((i for i in range(len(have)) if have[i : i + len(old)] == old), None)
    if start is None or not old or not new or old == new:
        return name
    matches = list(SUBWORD.finditer(name))[start : start + len(old)]
    first = matches[0][0]
    if name.isupper():
        text = b"_".join(new).upper()
    elif b"_" in name.strip(b"_") or (is_snake and name.islower()):
        text = b"_".join(new)
    else:
        text = b"".join([new[0], *map(bytes.capitalize, new[1:])])
    text = text[:1].upper() + text[1:] if first[:1].isupper() else text
    return name[: matches[0].start()] + text + name[matches[-1].end() :]

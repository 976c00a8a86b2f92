"""The choice of a snapshot's files."""

from dataclasses import replace

from warmline.kvcache import stability
from warmline.kvcache.stability import Candidate

NOW = 10**6
TEXT = "a line of some thirty characters\n" * 6


def file(path, **facts):
    return replace(Candidate(path, "1", len(TEXT), True, 0, 0, 0, 0), **facts)


def choose(files, held=(), reads=0, room=3):
    budget = room * (len(TEXT) + 20)
    ranked, _ = stability.shortlist(files, held, reads, budget, NOW)
    return stability.admit(ranked, [(TEXT, "")] * len(ranked), held, budget)


def paths(*arguments, **options):
    return "".join(excerpt.path for excerpt in choose(*arguments, **options))


def test_value_admits_and_stability_orders_whatever_order_the_files_come_in():
    files = [
        file("a", importers=30, commits=3),
        file("b"),
        file("c", importers=2),
        file("d", needs=9),
    ]
    assert paths(files, reads=10) == paths(files[::-1], reads=10) == "cda"


def test_a_saved_file_returns_once_its_reads_would_repay_it():
    a, b = file("a"), file("b")
    held = choose([a, b])
    saved = replace(a, digest="2", saves=1, saved_at=NOW)
    assert paths([saved, b], held, reads=100) == "b"
    cooled = replace(saved, saved_at=NOW - stability.COOLING_SECONDS)
    assert paths([cooled, b], held) == "b"
    assert paths([cooled, b], held, reads=100) == "ba"
    assert paths([replace(cooled, saves=0.2), b], held) == "ba"


def test_a_rival_must_be_clearly_better_to_displace_a_file():
    files = [file(name, importers=1) for name in "abcd"]
    held = choose(files)
    assert choose([*files[:3], file("d", importers=2)], held) == held
    assert paths([*files[:3], file("d", importers=20)], held) == "abd"


def test_a_large_file_enters_as_an_outline():
    large = file("a", size=50 * len(TEXT))
    [excerpt] = stability.admit([large], [(TEXT * 50, "def outline():\n" * 8)], (), 1000)
    assert excerpt.text == "def outline():\n" * 8

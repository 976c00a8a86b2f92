"""Names, quoted strings, and the line of each match."""

import json

import pytest

from support import write

FILLER = "".join(f"def choices_{n}(show):\n    return show.choices\n\n\n" for n in range(150))
FIXTURE = f'''--- noise.py
{FILLER}--- ui.py
def prompt(text):
    """Asks, and lists the choices."""
    show_choices_later = True
    return ask(text, show_choices)


def other():
    return show_choices
--- tests/test_ui.py
assert not show_choices, "No such option: --show-all"
--- flags.py
import os
show_choices = True
--- cart.py
def total(rows):
    # 计算购物车的总价
    return sum(rows)
--- notes.md
ユーザー登録を処理する。장바구니를 비웁니다.
'''


@pytest.fixture
def editor(daemon, root):
    write(root, FIXTURE)
    (editor := daemon.editor(root)).sync()
    return editor


def places(hits):
    return [(hit["path"], hit["line"]) for hit in hits]


def test_all_holders_of_a_name_come_first_and_its_definition_before_them(editor):
    found = places(editor.search("show_choices"))
    assert found[0] == ("flags.py", 1)
    assert sorted(found[1:4]) == [("tests/test_ui.py", 0), ("ui.py", 3), ("ui.py", 7)]


@pytest.mark.parametrize("query", ['"such option: --sh"', "--show-all", "'ow-al'"])
def test_a_quoted_string_or_an_option_is_matched_as_it_is(editor, query):
    assert places(editor.search(query))[0] == ("tests/test_ui.py", 0)


def test_a_quoted_string_that_is_nowhere_is_not_corrected(editor):
    result = editor.request("warmline/search", query='"show_choises"')
    assert (result["confidence"], result["plan"]["corrections"]) == ("weak", {})


@pytest.mark.parametrize(
    ("query", "place"),
    [
        ("购物车", ("cart.py", 1)),
        ("购物车 总价", ("cart.py", 1)),
        ("如何计算购物车总价", ("cart.py", 1)),
        ("登録", ("notes.md", 0)),
        ("장바구니 비우기", ("notes.md", 0)),
    ],
)
def test_chinese_japanese_and_korean_words_match(editor, query, place):
    assert places(editor.search(query))[0] == place


def test_the_command_takes_bare_words_and_marks_the_matching_line(editor, daemon, root):
    found = daemon.run("search", "what", "lists", "and", "asks", "--json", cwd=root).stdout
    assert json.loads(found)["hits"][0]["symbol"] == "prompt"
    shown = daemon.run("search", "show_choices_later", "-k", "1", cwd=root).stdout
    assert shown.startswith("ui.py:3")
    assert [line.split()[:3] for line in shown.split("\n") if "❱" in line] == [
        ["❱", "3", "show_choices_later"]
    ]

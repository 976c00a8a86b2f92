"""What the user selects, mentions or pipes in reaches the model, or they are told."""

import json
import os
import pty
import subprocess

import pytest

from bench.drivers.harness import WARMLINE
from support import TAX, commit, functions, git, span, told, write

TOKEN = "ghp_" + "a1B2" * 9
SHOP = f"""{TAX}\
--- CHANGES.md
Explain this: gross is new.
--- .github/bug_report.md
Explain this bug, and explain what you expected.
"""
TRACEBACK = 'Traceback:\n  File "rates.py", line 2, in vat_rate\nKeyError: "narwhal"\n'


def select(editor, file, text, first=0, last=None):
    editor.open(file.as_uri(), text)
    rows = span(first, 0, text.count("\n") if last is None else last + 1, 0)
    return {"textDocument": {"uri": file.as_uri()}, "range": rows}


def sources(answer):
    return [source["path"] for source in answer["sources"]]


def test_a_selection_comes_first_then_what_it_calls_its_callers_and_its_tests(remote, root):
    daemon, _ = remote
    files, editor = write(root, SHOP), daemon.editor(root)
    place = select(editor, root / "tax.py", files["tax.py"], 2, 3)
    wanted = ["tax.py", "rates.py", "cart.py", "tests/test_tax.py"]
    assert sources(editor.chat("Explain this", **place)) == wanted
    at = {"textDocument": place["textDocument"], "position": {"line": 3, "character": 0}}
    assert set(sources(editor.chat("What does this do?", **at))) == set(wanted)


def test_a_long_selection_is_read_in_a_larger_tier_or_cut_with_a_notice(remote, root):
    daemon, endpoint = remote
    editor = daemon.editor(root)
    place = select(editor, root / "steps.py", text := functions(150))
    answer = editor.chat("Explain this", **place)
    assert (answer["context"]["tier"], answer["warnings"]) == ("warm", [])
    editor.chat("Why?", conversation=answer["conversation"])
    assert endpoint.prompt().count(text.strip()) == 1

    answer = editor.chat("Explain this", tier="hot", **place)
    [notice], [source] = answer["warnings"], answer["sources"]
    assert f"steps.py:1-750 is cut at line {source['endLine'] + 1}." in notice
    assert editor.warnings == [notice]
    assert "def step_50(" in endpoint.prompt()
    assert 3000 < answer["context"]["tokens"] <= 4000
    again = editor.chat("Why?", tier="hot", conversation=answer["conversation"], **place)
    assert (again["warnings"], endpoint.prompt().count("def step_0(")) == ([notice], 1)
    write(root, f"--- other.py\n{functions(90, 'other')}")
    editor.sync()
    editor.chat("And @other.py?", tier="hot", conversation=answer["conversation"])
    assert "def other_89(" in endpoint.prompt()
    assert told(editor, "no more room") == []  # Only the last question's code is missed.


def test_small_things_stay_whole_beside_a_large_one(remote, root):
    daemon, endpoint = remote
    write(root, f"{SHOP}--- [big] one.py\n{functions(400)}")
    editor = daemon.editor(root)
    log = {"name": "log", "text": f"first {TOKEN}\n" + "more of the same\n" * 9000 + TRACEBACK}
    answer = editor.chat(
        "Is step_333 in @[big] one.py like @rates.py?", budget=2000, attachments=[log]
    )
    for text in ("return 1.2", "def step_333(", "first", "narwhal"):
        assert text in endpoint.prompt()
    assert TOKEN not in endpoint.prompt()
    assert "log is cut to its ends" in answer["warnings"][0]
    assert "[big] one.py:1-1998 is cut to the parts" in answer["warnings"][0]


@pytest.mark.parametrize("name", [".env", "private.py"])
def test_a_selection_that_is_withheld_is_named(remote, root, name):
    daemon, endpoint = remote
    write(root, f"--- .gitignore\nprivate.py\n--- {name}\nnarwhal = 1\n")
    editor = daemon.editor(root)
    answer = editor.chat("Explain this", **select(editor, root / name, "narwhal = 1\n"))
    assert "did not get the selection" in answer["warnings"][0]
    assert "narwhal" not in endpoint.prompt()


def test_any_path_can_be_mentioned_and_is_completed(daemon, root):
    names = [
        "app/[id]/page.tsx",
        "app/(shop)/@modal/+page.ts",
        "my notes/to do.md",
        "größe/表.py",
        "diff",
    ]
    write(root, "".join(f"--- {name}\nconst n{i} = 1;\n" for i, name in enumerate(names)))
    write(root, f"--- lib/steps.py\n{functions(3)}")
    editor = daemon.editor(root)

    def asked(query):
        pack = editor.request("warmline/context", query=query)
        return [(i["path"], i["startLine"], i["endLine"]) for i in pack["items"]][:1], pack[
            "warnings"
        ]

    for name in names:
        offered = editor.request("warmline/mentions", prefix=name[:-1])["mentions"]
        [mention] = [one["text"] for one in offered if one["detail"] == "file"]
        for query in ("Explain {}", "({}), please?", "{}: why", "{}是"):
            assert asked(query.format(mention)) == ([(name, 0, 0)], []), query
    assert asked(f"Explain @{root}/{names[0]}.") == ([(names[0], 0, 0)], [])
    assert asked("Explain @steps.py:6-8") == ([("lib/steps.py", 5, 7)], [])
    assert asked("Explain @lib/") == ([("lib/steps.py", 0, 12)], [])
    assert "@app/[id]/none.tsx:" in asked("Explain @app/[id]/none.tsx")[1][0]
    assert asked("Mail me@example.org\n```\n@property\n```")[1] == []


def test_the_diff_what_is_staged_and_the_problems_can_be_mentioned(remote, root):
    daemon, endpoint = remote
    commit(root, f"{SHOP}--- .env\nKEY=narwhal\n")
    editor = daemon.editor(root)
    assert editor.chat("@diff")["warnings"] == ["The model did not get @diff: it is empty."]
    write(root, "--- rates.py\ndef vat_rate(day):\n    return 1.2\n")
    git(root, "add", ".")
    write(root, "--- new.py\nunstaged = 1\n")
    editor.sync()
    for mention, has_all in (("@diff", True), ("@staged", False)):
        assert sources(editor.chat(f"Explain {mention}."))[0] == "tax.py"
        assert "+def vat_rate(day):" in endpoint.prompt()
        assert ("+unstaged" in endpoint.prompt()) == has_all
    problems = [
        {"uri": (root / "tax.py").as_uri(), "line": 3, "message": "Missing argument"},
        {"uri": (root / ".env").as_uri(), "line": 0, "message": "narwhal is unquoted"},
    ]
    answer = editor.chat("Fix @problems", problems=problems)
    assert "tax.py:4: Missing argument\n    return net * vat_rate()" in endpoint.prompt()
    assert "narwhal" not in endpoint.prompt()
    assert answer["warnings"] == ["The model got 1 of the 2 problems."]
    assert "only an editor" in editor.chat("Fix @problems")["warnings"][0]


def test_piped_text_is_read_and_an_open_input_hangs_nothing(remote, root):
    daemon, endpoint = remote
    write(root, SHOP)

    def ask(*words, **streams):
        options = {"cwd": root, "env": daemon.environment, "capture_output": True, "timeout": 40}
        return subprocess.run([WARMLINE, *words], **options, **streams)

    done = ask("ask", "explain this error", input=TRACEBACK.replace("\n", "\r\n").encode("utf-16"))
    assert TRACEBACK in endpoint.prompt()
    assert b"Sources: rates.py:1" in done.stdout
    ask("ask", "-", input=b"What is @gross?")
    assert endpoint.prompt().endswith("What is @gross?")
    assert "narwhal" in json.loads(ask("context", "why", "--json", input=b"narwhal").stdout)["text"]
    assert b"not text" in ask("ask", "why", input=b"\x7fELF\0\0\xff").stderr
    assert b"over 2,000,000 bytes" in ask("ask", "why", input=b"x" * 3_000_000).stderr
    reading, writing = os.pipe()
    done = ask("ask", "Hello", stdin=reading)
    os.close(reading), os.close(writing)
    assert (done.returncode, b"open but silent" in done.stderr) == (0, True)


def test_a_slow_command_in_a_shells_pipeline_is_waited_for(remote, root):
    daemon, endpoint = remote
    script = f"set -m; (sleep 3; echo narwhal) | {WARMLINE} ask why"
    ours, terminal = pty.openpty()
    options = {"cwd": root, "env": daemon.environment, "stdin": terminal, "capture_output": True}
    subprocess.run(["bash", "-c", script], **options, check=True, start_new_session=True)
    os.close(ours), os.close(terminal)
    assert "narwhal" in endpoint.prompt()

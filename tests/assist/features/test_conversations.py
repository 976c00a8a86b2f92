import json
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from bench.drivers.endpoint import MockEndpoint
from support import eventually, functions, write
from warmline.lsp.client import RequestFailed

BILLING = "--- billing.py\ndef refund_order(order):\n    return order.total * -1\n"
SHOWN = ("text", "complete", "sources", "unknownNames", "forbidden", "warnings")
CUT_OFF = [{"choices": [{"delta": {"content": "Use `undo_charge`"}, "finish_reason": "length"}]}]


def listed(editor):
    return editor.request("warmline/conversation/list")


def test_a_reopened_conversation_has_all_that_was_shown(remote, root):
    daemon, endpoint = remote
    write(root, BILLING)
    editor, endpoint.replies = daemon.editor(root), [CUT_OFF, (400, {}, "No."), None]
    first = editor.chat("Is @refund_order like @nothing.py?", conversation="one")
    with pytest.raises(RequestFailed, match="HTTP 400") as failure:
        editor.chat("A failed question", conversation="one")
    request, _ = editor.send("warmline/chat", message="A stopped question", conversation="one")
    eventually(lambda: len(endpoint.requests) == 3)
    editor.notify("$/cancelRequest", id=request)
    editor.chat("And now?", conversation="one")
    assert [m["role"] for m in endpoint.requests[-1]["messages"]] == [
        "system",
        "user",
        "assistant",
        "user",
    ]

    [one] = listed(editor)["conversations"]
    assert [turn["ending"] for turn in one["turns"]] == ["cut off", "failed", "stopped", "whole"]
    assert one["turns"][1]["error"] == str(failure.value)
    for name in SHOWN:
        assert one["turns"][0][name] == first[name]
    assert one["turns"][0]["context"].items() <= first["context"].items()
    assert first["sources"] and first["warnings"] and first["unknownNames"]
    shown = daemon.run("conversations", "show", "one", cwd=root)
    assert "Sources: billing.py:1" in shown.stdout
    assert "was stopped" in shown.stderr


def test_conversations_show_their_size_and_are_pruned_by_age(remote, root, tmp_path):
    daemon, _ = remote
    write(root, f"--- steps.py\n{functions(150)}--- ../other/a.py\nx = 1\n")
    editor, other = daemon.editor(root), daemon.editor(tmp_path / "other")
    other.chat("Elsewhere")
    editor.chat("Explain @steps.py")
    between = time.time()
    editor.chat("Newer", conversation="new", budget=200)
    assert "2 conversations (" in daemon.run("conversations", cwd=root).stderr
    assert "No conversation" in daemon.run("conversations", "prune", "--days", "1", cwd=root).stdout
    before = listed(editor)["bytes"]
    assert editor.request("warmline/conversation/prune", before=between) == {"deleted": 1}
    assert before - listed(editor)["bytes"] > 9000
    assert daemon.run("conversations", "remove", "new", "-y", cwd=root).returncode == 0
    assert (listed(editor)["conversations"], len(listed(other)["conversations"])) == ([], 1)


def test_the_memory_of_release_0_2_0_opens_whole_and_is_migrated_by_its_first_write(
    own_daemon, root
):
    write(root, BILLING)
    script = Path(__file__).with_name("memory-0.2.0.sql").read_text()
    with MockEndpoint() as endpoint:
        daemon = own_daemon(settings={"hot.url": endpoint.url})
        (file := daemon.home / "data/memory.sqlite").parent.mkdir()
        with closing(sqlite3.connect(file)) as database, database:
            database.executescript(script.replace("$ROOT", str(root)))
            database.execute("UPDATE projects SET anchor=?", (bytes(root),))
        editor = daemon.editor(root)
        [old] = listed(editor)["conversations"]
        assert [(t["message"], t["text"], t["ending"]) for t in old["turns"]] == [
            ("What does refund_order do?", "It negates the total.", "unknown"),
            ("Why?", "It is money back.", "unknown"),
        ]
        assert old["turns"][0]["sources"][0]["uri"] == (root / "billing.py").as_uri()
        assert int.from_bytes(file.read_bytes()[60:64]) == 1

        editor.chat("Sure?", conversation=old["conversation"])
        for text in ("Use cents.", "order.total * -1", "It is money back."):
            assert text in endpoint.prompt()
    assert int.from_bytes(file.read_bytes()[60:64]) == 2
    daemon.stop()
    assert listed(editor)["conversations"][0]["turns"][:2] == old["turns"]
    items = json.loads(daemon.run("memory", "list", "--json", cwd=root).stdout)["items"]
    assert [(i["text"], i["forbid"], i["stale"]) for i in items] == [
        ("Use cents.", ["float("], False),
        ("refund_order is audited.", [], False),
    ]
    assert [job["state"] for job in editor.request("warmline/jobs/list")["jobs"]] == ["done"]

import pytest

from support import functions, open_at_cursor, write
from warmline.lsp.client import RequestFailed
from warmline.lsp.client import place as position

FIXTURE = f"""\
--- .warmline/rules.md
Never use tabs.
--- units.py
METRES_PER_MILE = 1609.344  # a constant that the other modules of this project rely upon
--- billing.py
import units

def refund_order(order):
    return order.total * -1

{functions(60)}"""


def test_a_pack_is_in_prompt_order_and_says_what_it_left_out(model_daemon, root):
    write(root, FIXTURE)
    editor = model_daemon.editor(root)
    editor.sync(embeddings=True, model=True)
    place = open_at_cursor(editor, root / "draft.py", "answer = $0\n")
    pack = editor.request(
        "warmline/context", query="refund order step", budget=400, **position(*place)
    )
    kinds = [item["kind"] for item in pack["items"]]
    assert list(dict.fromkeys(kinds)) == ["rule", "stable", "retrieved", "buffer"]
    assert pack["text"].startswith("# Rules\nNever use tabs.")
    assert "order.total * -1" in pack["text"]
    assert sum(item["tokens"] for item in pack["items"]) == pack["tokens"] <= 400
    assert pack["omitted"]


def test_rules_are_never_dropped_silently(daemon, root):
    write(root, FIXTURE)
    with pytest.raises(RequestFailed, match="rules alone"):
        daemon.editor(root).request("warmline/context", query="refund", budget=3)

from itertools import pairwise

from warmline.assist.state.edit_log import EditLog


def logged(*versions):
    log, versions = EditLog(), [text.split("\n") for text in versions]
    for old, new in pairwise(versions):
        log.record("a", old, new)
    return [(edit.row, edit.before, edit.after) for edit in log.edits]


def test_keystrokes_on_one_line_are_one_edit_and_an_undone_edit_is_none():
    assert logged("a\nb = 1", "a\nb = ", "a\nb = 2", "a\nb = 20") == [(1, ("b = 1",), ("b = 20",))]
    assert logged("a\nb = 1", "a\nb = ", "a\nb = 1") == []


def test_a_new_line_is_an_edit_of_its_own():
    assert logged("a\nb\nz", "a\nz", "a\n\nz", "a\nc\nz") == [(1, ("b",), ()), (1, (), ("c",))]


def test_a_formatter_teaches_nothing():
    assert logged("x=1\npass\n" * 20, "x = 1\npass\n" * 20) == []

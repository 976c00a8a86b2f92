"""A person at a window, who changes text and takes the next edits that are proposed."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from rapidfuzz.distance import Postfix, Prefix

from support import span, write
from warmline.lsp.client import place

# For both editors: a parameter with two uses, and a caller that has a namesake beside it.
RENAME = """--- prompts.py
def prompt(text, show_choices=True):
    if show_choices:
        text += " (y/n)"
    return ask(text, show_choices)
--- options.py
from prompts import prompt


class Option:
    def __init__(self, show_choices):
        self.show_choices = show_choices

    def ask(self):
        return prompt("Go on?", show_choices=self.show_choices)
"""


def renamed(files):
    """What the files of RENAME become."""
    return {
        "prompts.py": files["prompts.py"].replace("show_choices", "verbose"),
        "options.py": files["options.py"].replace("show_choices=self", "verbose=self"),
    }


class Person:
    def __init__(self, daemon, root, fixture, **options):
        self.root, self.original = root, write(root, fixture)
        self.texts, self.versions = dict(self.original), {}
        self.editor = daemon.editor(root, **options)
        self.editor.sync()

    def open(self, path):
        if path not in self.versions:
            self.versions[path] = 0
            self.editor.open((self.root / path).as_uri(), self.texts[path])

    def splice(self, path, start, end, new):
        self.open(path)
        text, uri = self.texts[path], (self.root / path).as_uri()
        change = {"range": span(*position(text, start), *position(text, end)), "text": new}
        self.versions[path] += 1
        document = {"uri": uri, "version": self.versions[path]}
        self.editor.notify("textDocument/didChange", textDocument=document, contentChanges=[change])
        self.texts[path] = text[:start] + new + text[end:]
        self.cursor = place(uri, *position(self.texts[path], start + len(new)))

    def types(self, path, old, new):
        """Changes the first `old` to `new`: deletes what differs, and types a key at a time."""
        head = Prefix.similarity(old, new)
        tail = Postfix.similarity(old[head:], new[head:])
        start = self.texts[path].index(old)
        self.splice(path, start + head, start + len(old) - tail, "")
        for at, key in enumerate(new[head : len(new) - tail], start + head):
            self.splice(path, at, at, key)
        return self

    def proposals(self, method="warmline/nextEdit", **more):
        return self.editor.request(method, **self.cursor, **more)["edits"]

    def take(self, edit):
        file = Path(unquote(urlsplit(edit["textDocument"]["uri"]).path))
        path = file.relative_to(self.root).as_posix()
        assert edit["textDocument"]["version"] == self.versions.get(path)
        start, end = (offset(self.texts[path], edit["range"][side]) for side in ("start", "end"))
        assert self.texts[path][start:end] == edit["oldText"]
        self.splice(path, start, end, edit["newText"])

    def takes_all(self):
        """Returns the texts once nothing more is proposed."""
        for _ in range(20):
            if not (edits := self.proposals()):
                return self.texts
            self.take(edits[0])
        raise AssertionError(f"The proposals never end: {self.texts}")


def position(text, offset):
    lines = text[:offset].split("\n")
    return len(lines) - 1, len(lines[-1])


def offset(text, at):
    return sum(len(line) + 1 for line in text.split("\n")[: at["line"]]) + at["character"]

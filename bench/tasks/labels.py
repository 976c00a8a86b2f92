"""Tasks from commits, whose answer is the code that they change, and labelled questions."""

import difflib
import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warmline.daemon.replay.commits import RECENT, sample
from warmline.index.sources import git

FEWEST_WORDS = 4
QUESTIONS = json.loads(Path(__file__).with_name("questions.json").read_bytes())  # model-labelled


@dataclass(frozen=True)
class Task:
    commit: str
    subject: str
    message: str  # the subject, and all that follows it
    places: dict[str, set[int]]  # the parent's rows that change, in files that are no tests

    def is_in(self, path: str, start: int, end: int) -> bool:
        return any(start <= row <= end for row in self.places.get(path, ()))


def tasks(clone: Path, count: int, recent: int = RECENT) -> list[Task]:
    """Those among `count` commits that have a subject worth the name. The oldest comes first."""
    commits, found = sample(clone, count, 1, recent, to_type=False), []
    messages = {one: text for one, text, _ in git.messages(clone, [c.id for c in commits])}
    for commit in commits:
        message = re.sub(r"\s*\(#\d+\)", "", messages[commit.id]).strip()
        subject = " ".join(message.partition("\n\n")[0].split())
        places = {
            change.path: _rows(change.before, change.after)
            for change in commit.changes
            if "test" not in change.path.lower() and change.before != [""]
        }
        if places and len(subject.split()) >= FEWEST_WORDS:
            found.append(Task(commit.id, subject, message, places))
    return found


def questions(clone: Path, copy: Path) -> dict[str, Any] | None:
    """Those on a clone of this name, if any. `copy` is put at the revision that they ask about."""
    if asked := next((one for one in QUESTIONS if one["clone"] == clone.name), None):
        subprocess.run(["git", "-C", copy, "checkout", "-qf", asked["revision"]], check=True)
    return asked


def _rows(before: list[str], after: list[str]) -> set[int]:
    """The first row of each change. An insertion counts for the row above it."""
    changes = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return {row - (tag == "insert") for tag, row, *_ in changes if tag != "equal"}

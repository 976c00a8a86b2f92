"""Keeps a reasoning model's thoughts out of its answer."""

import re
from collections.abc import Callable

OPENING = re.compile(r"\s*<(think|thinking|thought|reasoning)>")
MAY_BE_OPENING = re.compile(r"\s*(?:<[a-z]{0,9})?")
# Some templates put the opening tag in the prompt, so the answer has only the closing one.
LONE_END = re.compile(r"^</think>\n", re.MULTILINE)


class Reply:
    """Takes a model's output piece by piece, and passes on what is known to be its answer."""

    def __init__(self, hear: Callable[[str], None]) -> None:
        self._hear = hear
        self._output, self._passed = "", 0
        self.has_thought = False

    def add(self, more: str) -> None:
        self._output += more
        if not MAY_BE_OPENING.fullmatch(self._output):
            self._pass_on()

    @property
    def text(self) -> str:
        if not (opening := OPENING.match(self._output)):
            return self._output
        self.has_thought = True
        return self._output.partition(f"</{opening[1]}>")[2].lstrip()

    def finish(self) -> str:
        self._pass_on()
        before, *after = LONE_END.split(self.text, maxsplit=1)
        is_quoted = "<think>" in before or before.count("```") % 2
        return after[0].lstrip() if after and not is_quoted else self.text

    def _pass_on(self) -> None:
        if new := self.text[self._passed :]:
            self._passed += len(new)
            self._hear(new)

"""A completion prompt, ordered by rate of change, and its tokens in each model family's layout."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, LiteralString, Self, TypeAlias

if TYPE_CHECKING:  # the daemon builds prompts, and must not load llama.cpp to do so
    from .vocabulary import Tokens, Vocabulary

Screened: TypeAlias = LiteralString  # It is as in index/sources/secrets.py, which is another layer.
END = 0  # Among the odds of the next byte, it stands for every control token: the model would stop.


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: Screened
    digest: str = ""  # of the whole file, for one in a snapshot


@dataclass(frozen=True)
class Stable:
    """The head of every prompt in one repository: what the snapshot holds."""

    repo: str
    files: tuple[Excerpt, ...] = ()
    rules: Screened = ""
    owner: str = ""  # the workspace whose share of the cache it uses

    @classmethod
    def parse(cls, stored: dict[str, Any]) -> Self:
        """The reverse of `asdict`."""
        return replace(cls(**stored), files=tuple(Excerpt(**file) for file in stored["files"]))

    @property
    def size(self) -> int:
        return len(self.rules) + sum(len(file.text) for file in self.files)


@dataclass(frozen=True)
class Prompt:
    """A prompt up to the anchor, which is a line's start. Typing after it only appends tokens."""

    stable: Stable
    working: tuple[Excerpt, ...]
    path: str
    before: Screened
    # It starts with the rest of the cursor's line. Only infill models read it.
    after: Screened = ""


class Layout:
    def __init__(self, vocabulary: "Vocabulary") -> None:
        self._vocabulary = vocabulary
        declared, marker = vocabulary.declared, vocabulary.marker
        self._pre, self._suf, self._mid = declared("pre"), declared("suf"), declared("mid")
        self.infills = bool(self._pre and self._suf and self._mid)
        self._repo = declared("rep") or marker("<repo_name>")
        self._separator = declared("sep") or marker("<file_sep>")
        self._starcoder = self.infills and self._pre == marker("<fim_prefix>") and self._separator

    def head(self, stable: Stable) -> "Tokens":
        tokens = self._vocabulary.start
        if self._repo:
            name = stable.repo if self._starcoder else f"{stable.repo}\n"
            tokens += self._repo + self._encode(name)
        rules = (Excerpt("RULES.md", stable.rules),) if stable.rules else ()
        return tokens + self.excerpts(rules + stable.files)

    def tokens(self, prompt: Prompt) -> tuple["Tokens", bytes]:
        """The prompt's tokens, and its last bytes if they belong to the token typed next."""
        settled, carry = self.split_last_line(prompt.before.encode())
        before = self._vocabulary.encode(settled)
        tokens = self.head(prompt.stable) + self.excerpts(prompt.working)
        if self._starcoder:
            tokens += self._separator + self._pre + self._encode(f"{prompt.path}\n")
        else:
            tokens += self._title(prompt.path) + (self._pre if self.infills else ())
        if self.infills:
            return tokens + before + self._suf + self._encode(prompt.after) + self._mid, carry
        return tokens + before, carry

    def fit(self, prompt: Prompt, limit: int) -> tuple["Tokens", bytes]:
        """Like `tokens`, but drops the least useful parts of a prompt longer than `limit`."""
        while len((laid_out := self.tokens(prompt))[0]) > limit:
            if prompt.stable.files:
                prompt = replace(prompt, stable=replace(prompt.stable, files=()))
            elif prompt.working:
                prompt = replace(prompt, working=prompt.working[1:])
            elif prompt.before or prompt.after:
                before = prompt.before[len(prompt.before) // 2 + 1 :]
                after = prompt.after[: len(prompt.after) // 2]
                prompt = replace(prompt, before=before, after=after)
            else:
                break
        return laid_out

    def split_last_line(self, text: bytes) -> tuple[bytes, bytes]:
        """Splits off the last line, before or after the newline so that no token is cut in two."""
        settled = text[: text.rfind(b"\n") + 1]
        if self._vocabulary.newline_leads:
            settled = settled.rstrip()
        return settled, text[len(settled) :]

    def _encode(self, text: str) -> "Tokens":
        return self._vocabulary.encode(text.encode())

    def _title(self, path: str) -> "Tokens":
        if self._separator:
            return self._separator + self._encode(f"{path}\n")
        return self._encode(f"\n# {path}\n")

    def excerpts(self, excerpts: tuple[Excerpt, ...]) -> "Tokens":
        return tuple(t for e in excerpts for t in self._title(e.path) + self._encode(e.text))

"""A model's tokens: text to ids, and ids ordered by their bytes."""

import ctypes
from bisect import bisect_left
from functools import lru_cache
from typing import Any

import llama_cpp
import numpy as np

llama: Any = llama_cpp  # see engine.py

Tokens = tuple[int, ...]


class Vocabulary:
    def __init__(self, model: Any) -> None:
        self._vocab: Any = llama.llama_model_get_vocab(model)
        self.size = llama.llama_vocab_n_tokens(self._vocab)
        buffer = ctypes.create_string_buffer(1024)
        self.pieces = [self._piece(token, buffer) for token in range(self.size)]
        # In this order, the tokens that start with any given bytes are one run.
        order = sorted(range(self.size), key=self.pieces.__getitem__)
        self.order = np.array(order)
        self.rank = np.argsort(self.order)
        self._sorted = [self.pieces[token] for token in order]
        self.longest = max(map(len, self.pieces))

        add_bos = llama.llama_vocab_get_add_bos(self._vocab)
        self.start: Tokens = (llama.llama_vocab_bos(self._vocab),) if add_bos else ()
        template = llama.llama_model_chat_template(model, None)
        self.chat_template: str | None = template and template.decode(errors="replace")
        ids = {name: getattr(llama, f"llama_vocab_{name}")(self._vocab) for name in ("bos", "eos")}
        self.named = {  # as a chat template spells them
            f"{name}_token": llama.llama_vocab_get_text(self._vocab, token).decode(errors="replace")
            for name, token in ids.items()
            if token >= 0
        }
        # SentencePiece adds a space before any text, so a newline is put first and then dropped.
        newline = self._tokenize(b"\n", special=False)
        self._guard = 0 if self.spell(newline) == b"\n" else len(newline)
        # Whether a newline and the indentation after it form one token.
        self.newline_leads = len(self.encode(b"\n    x")) == 2
        self.encode = lru_cache(1024)(self.encode)
        self.branches = lru_cache(4096)(self.branches)

    def encode(self, text: bytes) -> Tokens:
        """The tokens of `text`, in which markers such as `<|im_end|>` stay plain text."""
        whole = text.decode(errors="ignore").encode()
        if whole != text:  # it ends inside a character, which llama.cpp would replace
            return self.encode(whole) + self._raw(text[len(whole) :])
        if self._guard:
            return self._tokenize(b"\n" + text, special=False)[self._guard :]
        return self._tokenize(text, special=False)

    def spell(self, tokens: Tokens) -> bytes:
        return b"".join(self.pieces[token] for token in tokens)

    def markup(self, text: str) -> Tokens:
        """The tokens of a template's own text, in which markers are control tokens."""
        return self._tokenize(text.encode(), special=True)

    def ends(self, token: int) -> bool:
        return bool(llama.llama_vocab_is_eog(self._vocab, token))

    def marker(self, text: str) -> Tokens:
        """The control token written as `text`, or nothing if this model has none."""
        tokens = self.markup(text)
        return tokens if len(tokens) == 1 and not self.pieces[tokens[0]] else ()

    def declared(self, role: str) -> Tokens:
        """The GGUF's fill-in-the-middle token for pre, suf, mid, rep or sep, if any."""
        token = getattr(llama, f"llama_vocab_fim_{role}")(self._vocab)
        return (token,) if token >= 0 else ()

    def extends(self, stem: bytes) -> bool:
        """Whether some token starts with `stem` and goes on."""
        start = bisect_left(self._sorted, stem + b"\0")
        return start < self.size and self._sorted[start].startswith(stem)

    def branches(self, stem: bytes) -> tuple[np.ndarray, np.ndarray]:
        """The bytes that can follow `stem` inside one token, and the edges of their runs."""
        start = bisect_left(self._sorted, stem + b"\0")
        follow: list[int] = []
        edges = [start]
        while start < self.size and self._sorted[start].startswith(stem):
            byte = self._sorted[start][len(stem)]
            start = bisect_left(self._sorted, stem + bytes([byte]) + b"\xff" * self.longest, start)
            follow.append(byte)
            edges.append(start)
        return np.array(follow, np.intp), np.array(edges, np.intp)

    def _raw(self, data: bytes) -> Tokens:
        ranks = (bisect_left(self._sorted, bytes([byte])) for byte in data)
        return tuple(int(self.order[min(rank, self.size - 1)]) for rank in ranks)

    def _piece(self, token: int, buffer: Any) -> bytes:
        """Control tokens have no bytes, so they are never suggested."""
        length = llama.llama_token_to_piece(self._vocab, token, buffer, len(buffer), 0, False)
        return buffer[: max(length, 0)]

    def _tokenize(self, text: bytes, special: bool) -> Tokens:
        out = (llama.llama_token * (len(text) + 2))()
        count = llama.llama_tokenize(self._vocab, text, len(text), out, len(out), False, special)
        return tuple(out[:count])

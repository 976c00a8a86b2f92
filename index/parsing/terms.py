"""Words, and the terms inside identifiers."""

import re
from functools import lru_cache

from py_rust_stemmers import SnowballStemmer  # pyright: ignore[reportAttributeAccessIssue]

SUBWORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W_]+")
WORD = re.compile(r"\w+")
IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff"  # and kana and Hangul
_RUN = re.compile(f"[{IDEOGRAPHS}]+")
# Words that make a question, and say nothing of what it is about.
_FILLER = (
    "a an the of to in on at by for from with into as and or is are was were be been being do does "
    "did done how what where which when why who it its this that these those there their they i we "
    "you me my our can could should would will about between through during via"
)
FILLER = frozenset(_FILLER.split())

_stem = lru_cache(65_536)(SnowballStemmer("english").stem_word)


def terms(text: str) -> list[str]:
    """`parsedHeaders` has the terms `pars` and `header`."""
    return [_stem(term.lower()) for term in SUBWORD.findall(segmented(text))]


def segmented(text: str, singles: bool = False) -> str:
    """Chinese, Japanese and Korean as overlapping pairs, which match without a dictionary."""

    def pairs(run: re.Match[str]) -> str:
        found = [run[0][at : at + 2] for at in range(len(run[0]) - 1)]
        return f" {' '.join([*found, *run[0]] if singles or not found else found)} "

    return text if text.isascii() else _RUN.sub(pairs, text)


def keywords(question: str) -> list[str]:
    words = list(dict.fromkeys(WORD.findall(segmented(question))))
    return [word for word in words if word.lower() not in FILLER] or words


def is_compound(word: str) -> bool:
    """Whether a word can only be an identifier."""
    return "_" in word or len(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", word)) > 1


def coverage(wanted: set[str], text: str) -> float:
    """The share of the letters of `wanted` whose terms are in `text`; long terms say the most."""
    return sum(map(len, wanted.intersection(terms(text)))) / max(1, sum(map(len, wanted)))


def names_in(text: str) -> list[str]:
    """The words that are written as identifiers."""
    code = " ".join(re.findall(r"`([\w.]+)(?:\(.{0,80}?\))?`", text))
    marked = {*WORD.findall(code), *re.findall(r"\b(\w+)\(", text)}
    words = (w for w in dict.fromkeys(WORD.findall(text)) if len(w) > 1 and not w[0].isdigit())
    return [word for word in words if word in marked or is_compound(word)]

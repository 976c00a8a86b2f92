"""The definitions of a language that has no grammar, from the lines that begin them."""

import re
from collections.abc import Sequence
from typing import NamedTuple

MAX_LINE = 300
_KEYWORD = (
    r"(?:[a-z]+ ){0,3}?(?:class|struct|enum|interface|trait|mixin|extension|module|contract|library"
    r"|message|service|rpc|input|union|type|typedef|newtype|data|def|function|sub|proc|func|macro"
    r"|modifier|event|package) ([A-Za-z_][\w-]*+)"
)
# A type and a name, then parameters that lead to a body. Calls and statements are ruled out.
_TYPED = (
    r"(?!(?:return|await|throw|new|else|case|yield|if|for|while|switch|catch)\b)"
    r"(?:[\w<>\[\],.?]++ \*?)+(?!(?:if|for|while|switch|catch)\b)(\w+)(?:<[^(]*>)?"
    r"(?:\((?:.*\)(?: async\*?| sync\*)? ?(?:\{|=>)|[{\[]?$)|(?<=get )(?: \{| =>))"
)
_PARTICULAR = {
    "clojure": r"\(def[a-z-]* (?:\^\S+ )*([^\s()\[]+)",
    "dart": rf"{_TYPED}|(?:[\w<>,?]+ )*get (\w+)|^(?:const|final) (?:\S+ )?(\w+) =",
    "erlang": r"^([a-z]\w*)\(.*->",
    "fsharp": r"^let (?:rec |inline |private )*(\w+)",
    "groovy": _TYPED,
    "haskell": r"^([a-z][\w']*) ::",
    "julia": r"^(\w+)!?\(.*\) = ",
    "objc": rf"@(?:interface|implementation|protocol) (\w+)|^[-+] ?\(.*?\) ?(\w+)|{_TYPED}",
    "ocaml": r"^(?:let (?:rec )?|val )(\w+)",
    "r": r"([\w.]+) *(?:<-|=) *function\b",
}


class Header(NamedTuple):
    row: int
    end: int  # the last row of its body
    name: str  # with those that it is indented under


def headers(language: str, lines: Sequence[str]) -> list[Header]:
    pattern = re.compile("|".join(filter(None, (_KEYWORD, _PARTICULAR.get(language)))))
    found: list[Header] = []
    around: list[tuple[int, int]] = []  # the depth of each open one, and its place in `found`
    for row, line in enumerate(lines):
        if not line.strip():
            continue
        depth = len(line) - len(text := line.lstrip())
        is_closer = text[0] in ")]}" or text == "end"
        while around and around[-1][0] >= depth + is_closer:
            around.pop()
        for _, at in around:
            found[at] = found[at]._replace(end=row)
        if match := pattern.match(line, depth, MAX_LINE):
            name = next(filter(None, match.groups()))
            outer = f"{found[around[-1][1]].name}." if around else ""
            around.append((depth, len(found)))
            found.append(Header(row, row, outer + name))
    return found

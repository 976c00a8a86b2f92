"""An import, in any language's spelling, as paths without a suffix."""

import posixpath
import re

from .languages import BY_SUFFIX, Language

PACKAGE = "*"  # as the last part of a spec, it stands for every file of a Java package
# In these a dot parts packages, so `flask.json` is no file with a suffix.
_DOTTED = ("python", "java", "kotlin", "scala", "csharp", "rust", "elixir", "lua", "swift")
_GROUP = re.compile(r"([\w:.]*)\{([^{}]*)\}")
MAX_CHARACTERS = 4000


def specs(language: Language, module: str, member: str) -> list[str]:
    if language.family in ("rust", "scala", "elixir"):
        tree = re.sub(r"^import |//.*| (?:as|=>) \w+", "", module[:MAX_CHARACTERS])
        return [_dotted(language, one, "") for one in _flattened("".join(tree.split()))]
    module = module.strip("\"'<>")
    if "/" in module or language.family not in _DOTTED:
        stem, suffix = posixpath.splitext(module)
        if suffix.lower() in BY_SUFFIX and language.family != "go":
            return [stem]
        if "/" in module or language.family == "javascript":
            return [module]
    return [_dotted(language, module, member)]


def _flattened(tree: str) -> list[str]:
    """`a::{b, c::{d}}` is `a::b` and `a::c::d`."""
    count = 1
    while count:
        tree, count = _GROUP.subn(
            lambda group: ",".join(group[1] + one for one in group[2].split(",") if one), tree
        )
    return [path for path in tree.split(",") if re.search(r"\w", path)]


def _dotted(language: Language, module: str, member: str) -> str:
    dots = len(module) - len(module.lstrip("."))
    parts = re.findall(r"[\w@-]+", f"{module}.{member}")
    if language.family == "elixir":
        parts = [re.sub(r"(?<=[a-z\d])(?=[A-Z])", "_", part).lower() for part in parts]
    elif language.family == "rust":
        parts = [part for at, part in enumerate(parts) if part != "self" or not at]
    elif language.family == "java" and member:
        parts.append(PACKAGE)
    return "/".join(["."][:dots] + [".."] * (dots - 1) + parts)

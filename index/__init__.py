"""What is known about the code: files, chunks, stores, ranking and recall."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Any

_COMPAT = "warmline.daemon.compat"


class _ReleasedPaths:
    """Finds the modules of release 0.2.0. It is asked last, and every layer imports this one."""

    def find_spec(self, name: str, *_: Any) -> Any:
        is_ours = name.startswith(("warmline.", "bench.")) and name != _COMPAT
        return import_module(_COMPAT).find_spec(name) if is_ours else None


def released(package: str, name: str) -> Any:
    """The `__getattr__` of a package that was one module in that release."""
    if name.startswith("_") or find_spec(f"{package}.{name}"):
        raise AttributeError(name)
    return import_module(_COMPAT).released(package, name)


sys.meta_path.append(_ReleasedPaths())

import ast
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from warmline.lsp.address import VERSION

SOURCE = Path(__file__).parent.parent
MAY_IMPORT = {
    "daemon": {"lsp", "assist", "index", "kvcache"},
    "lsp": {"assist", "index", "kvcache", "pygls", "lsprotocol"},
    "assist": {"index", "kvcache"},
    "index": set(),
    "kvcache": set(),
}


def imported(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level != 1:
            names = [node.module] if node.module else [alias.name for alias in node.names]
            yield from (name.partition(".")[0] for name in names)


def loaded_by(module):
    script = (
        f"import sys; before = set(sys.modules); import {module}; "
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_one_way(layer):
    guarded = {*MAY_IMPORT, "pygls", "lsprotocol", "warmline"}
    used = {name for file in (SOURCE / layer).glob("*.py") for name in imported(file)}
    assert used & guarded <= MAY_IMPORT[layer]


def test_the_forwarder_needs_only_the_standard_library():
    loaded = loaded_by("warmline.daemon.entry, warmline.lsp.forwarder")
    assert loaded - sys.stdlib_module_names == {"warmline"}


def test_the_daemon_leaves_native_libraries_to_its_workers():
    native = {"llama_cpp", "lancedb", "onnxruntime", "fastembed"}
    assert not loaded_by("warmline.daemon.server") & native


def test_the_version_is_the_packages():
    assert version("warmline") == VERSION

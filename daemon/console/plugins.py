"""Installs the editors' plug-ins from this package."""

import json
import os
import re
import shutil
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from ... import editors
from ...lsp.address import VERSION, Unreachable
from .common import run_program

SOURCE = Path(editors.__file__).parent
VSIX = SOURCE / "vscode" / "warmline.vsix"  # there if `make vsix` ran before the package was built
CODE_COMMANDS = ("code", "code-insiders", "codium", "code-server", "cursor")
MAC_COMMAND = "/Applications/Visual Studio Code.app/Contents/Resources/app/bin/code"
RECORD = "command.json"  # where `warmline` is, for an editor whose PATH lacks it


def install_neovim() -> Path:
    """Installs the plug-in as a start-up package, and returns its folder."""
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    application = os.environ.get("NVIM_APPNAME") or "nvim"
    target = data / application / "site/pack/warmline/start/warmline"
    if target.is_symlink() or (target.exists() and not (target / RECORD).exists()):
        raise Unreachable(f"{target} was not made by this command. Move it aside.")
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir(parents=True)
    (target / RECORD).write_text(_record())
    shutil.copytree(SOURCE / "nvim", target, dirs_exist_ok=True)
    tags = re.findall(r"(?<!\S)\*(\S+)\*(?!\S)", (target / "doc/warmline.txt").read_text())
    (target / "doc/tags").write_text("".join(f"{t}\twarmline.txt\t/*{t}*\n" for t in sorted(tags)))
    return target


def find_vscode() -> str | None:
    return next(filter(None, map(shutil.which, (*CODE_COMMANDS, MAC_COMMAND))), None)


def install_vscode(editor: str | None, arguments: list[str], offline: bool) -> str:
    """Installs with the editor's own command, which also gets `arguments`. Returns that command."""
    names = [editor] if editor else CODE_COMMANDS
    if not (command := shutil.which(editor) if editor else find_vscode()):
        remedy = "Give VS Code's command with --editor."
        raise Unreachable(f"Cannot find {' or '.join(names)}. {remedy}")
    with tempfile.TemporaryDirectory() as scratch:
        built = VSIX if _is_built() else _build(Path(scratch, "built.vsix"), offline)
        vsix = shutil.copyfile(built, Path(scratch, VSIX.name))
        with zipfile.ZipFile(vsix, "a") as archive:
            archive.writestr(f"extension/{RECORD}", _record())
        run_program([command, *arguments, "--install-extension", str(vsix), "--force"])
    return command


def _is_built() -> bool:
    """A clone may still hold the build of an earlier version."""
    with suppress(FileNotFoundError), zipfile.ZipFile(VSIX) as archive:
        return json.loads(archive.read("extension/package.json"))["version"] == VERSION
    return False


def _record() -> str:
    return json.dumps(str(Path(sys.executable).with_name("warmline")))


def _build(target: Path, offline: bool) -> Path:
    from .extension import build

    if offline:
        raise Unreachable(
            "This install has only the extension's source. Building it needs `offline` to be "
            "unset. A wheel from `make dist` has it ready built."
        )
    build(SOURCE / "vscode", target)
    return target

"""Installs the editors' plug-ins from this package."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from ... import editors
from ...lsp.address import VERSION, Unreachable

SOURCE = Path(editors.__file__).parent
VSIX = SOURCE / "vscode" / "warmline.vsix"  # there if `make vsix` ran before the package was built
CODE_COMMANDS = ("code", "code-insiders", "codium", "code-server", "cursor")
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


def install_vscode(editor: str | None, arguments: list[str], offline: bool) -> str:
    """Installs with the editor's own command, which also gets `arguments`. Returns that command."""
    names = [editor] if editor else CODE_COMMANDS
    if not (command := next(filter(None, map(shutil.which, names)), None)):
        raise Unreachable(
            f"Cannot find {' or '.join(names)}. Give VS Code's command with --editor; on macOS, "
            "first run \"Shell Command: Install 'code' command in PATH\" in it."
        )
    with tempfile.TemporaryDirectory() as scratch:
        built = VSIX if _is_built() else _build(Path(scratch, "source"), offline)
        vsix = shutil.copyfile(built, Path(scratch, VSIX.name))
        with zipfile.ZipFile(vsix, "a") as archive:
            archive.writestr(f"extension/{RECORD}", _record())
        _run([command, *arguments, "--install-extension", str(vsix), "--force"])
    return command


def _is_built() -> bool:
    """A clone may still hold the build of an earlier version."""
    with suppress(FileNotFoundError), zipfile.ZipFile(VSIX) as archive:
        return json.loads(archive.read("extension/package.json"))["version"] == VERSION
    return False


def _record() -> str:
    return json.dumps(str(Path(sys.executable).with_name("warmline")))


def _build(folder: Path, offline: bool) -> Path:
    if offline or not (npm := shutil.which("npm")):
        need = "`offline` to be unset" if offline else "Node.js 20 or later, with npm"
        raise Unreachable(
            f"This install has only the extension's source. Building it needs {need}. A wheel "
            "from `make dist` has it ready built."
        )
    print("Building the extension with npm.", file=sys.stderr)
    shutil.copytree(SOURCE / "vscode", folder, ignore=shutil.ignore_patterns("node_modules"))
    _run([npm, "ci", "--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund"], folder)
    _run([npm, "run", "package"], folder)
    return folder / VSIX.name


def _run(command: list[str], folder: Path | None = None) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = (done.stdout + done.stderr).strip()[-1000:]
        raise Unreachable(f"{Path(command[0]).name} failed:\n{said}")

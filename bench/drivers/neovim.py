"""Real Neovim, with the plug-in as `warmline setup nvim` installs it. The tests use this too."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pynvim

from .harness import WARMLINE, Daemon, tool

SETUP = "require('warmline').setup({ keys = true })"


def environment(daemon: Daemon, scratch: Path, config: str) -> dict[str, str]:
    """For a Neovim that has only `config` and the plug-in, and keeps its state in `scratch`."""
    own = {f"XDG_{kind}_HOME": str(scratch / kind) for kind in ("CONFIG", "DATA", "STATE")}
    (scratch / "CONFIG/nvim").mkdir(parents=True, exist_ok=True)
    (scratch / "CONFIG/nvim/init.lua").write_text(f"vim.o.swapfile = false\n{config}\n")
    command = [WARMLINE, "setup", "nvim"]
    subprocess.run(command, env=daemon.environment | own, check=True, capture_output=True)
    return own


def attach(socket: Path) -> pynvim.Nvim:
    for _ in range(1000):
        if socket.exists():
            break
        time.sleep(0.02)
    return pynvim.attach("socket", path=str(socket))


@contextmanager
def neovim(daemon: Daemon, scratch: Path, file: Path, config: str = SETUP) -> Iterator[pynvim.Nvim]:
    """On `file`, in its folder, with a screen to draw on."""
    command = [tool("nvim") or "nvim", "--headless", "--listen", scratch / "socket", file]
    variables = daemon.environment | environment(daemon, scratch, config)
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=file.parent, env=variables, stdin=quiet) as process:
        try:
            nvim = attach(scratch / "socket")
            nvim.ui_attach(160, 40, True)
            yield nvim
            nvim.close()
        finally:
            process.kill()

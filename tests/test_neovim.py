"""Real Neovim, with the configurations exactly as the docs give them."""

import re
import subprocess
from pathlib import Path

import pytest

from bench.harness import WARMLINE
from support import eventually, require, write

SOURCE = Path(__file__).parent.parent
LINE = "total = compute_grand_total(rows)"
GHOST = """luaeval('(vim.tbl_get(vim.api.nvim_buf_get_extmarks(0, -1, 0, -1,
    {details = true, type = "virt_text"}), 1, 4, "virt_text", 1, 1) or "")')""".replace("\n", "")


@pytest.mark.parametrize("page", ["README.md", "docs/editors.md"])
def test_a_suggestion_shows_and_tab_accepts_it(model_daemon, root, tmp_path_factory, page):
    nvim, scratch = require("nvim"), tmp_path_factory.mktemp("nvim")
    config = re.search(r"```lua\n(.*?)```", (SOURCE / page).read_text(), re.DOTALL)[1]
    (scratch / "init.lua").write_text(config.replace("~/warmline", str(SOURCE)))
    write(root, "--- .git/HEAD\n--- sums.py\n" + f"{LINE}\n" * 4 + "--- new.py\n")
    model_daemon.editor(root).sync(model=True)
    environment = model_daemon.environment | {"XDG_STATE_HOME": str(scratch)}
    environment["PATH"] = f"{Path(WARMLINE).parent}:{environment['PATH']}"
    server = str(scratch / "socket")

    def remote(*arguments):
        command = [nvim, "--clean", "--headless", "--server", server, *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=30).stdout

    command = [
        nvim,
        "--clean",
        "--headless",
        "--listen",
        server,
        "-u",
        scratch / "init.lua",
        "new.py",
    ]
    with subprocess.Popen(command, cwd=root, env=environment, stdin=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: remote("--remote-expr", "luaeval('#vim.lsp.get_clients()')") == "1")
            remote("--remote-send", "itotal = comp")
            eventually(lambda: remote("--remote-expr", GHOST) == "ute_grand_total(rows)")
            remote("--remote-send", "<Tab>")
            eventually(lambda: remote("--remote-expr", "getline(1)") == LINE)
        finally:
            process.kill()

"""Takes the README's screenshots, of both editors at work on a copy of Warmline's own code."""

import io
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from .drivers import neovim
from .drivers.harness import Daemon, tool
from .drivers.vscode import Window, vscode

SOURCE = Path(__file__).parent.parent
FILE, LINE, TYPED = (
    "index/indexer.py",
    "            return files_named(catalog, name)",
    "return f",
)
QUESTION, EXPLAINED = "Explain this in one sentence.", ("assist/memory/store.py", "def new_id")
SEARCH = "how is a hung worker killed"
RENAMED, HEADER = "index/sources/saves.py", "def faded(at: float, now: float, "
NEW_NAME, HALF = "halving", 102  # pixels
ANSWER_MS = 120_000
CONFIG = """
vim.o.number, vim.o.termguicolors, vim.o.title = true, true, false
vim.o.statusline = " %f %m%=%{v:lua.require('warmline').statusline()} "
"""


def row_of(file: Path, start: str) -> int:
    return next(
        n for n, line in enumerate(file.read_text().split("\n"), 1) if line.startswith(start)
    )


def in_vscode(window: Window, row: int) -> None:
    window.open(EXPLAINED[0], row_of(SOURCE / EXPLAINED[0], EXPLAINED[1]))
    for _ in range(2):
        window.keys.press("Shift+ArrowDown")
    window.ask(QUESTION)
    window.chat.get_by_text("Context:").wait_for(timeout=ANSWER_MS)
    window.command("View: New Editor Group Below")
    window.page.mouse.move(700, 200)
    for _ in range(3):
        window.page.mouse.wheel(0, 100)
    window.open(FILE, row)
    window.keys.press("End")
    window.page.wait_for_timeout(5000)
    window.keys.type(TYPED, delay=250)
    if window.page.locator(".suggest-widget.visible").count():  # VS Code's own list
        window.keys.press("Escape")
    expect(window.ghost.first).to_be_visible()
    window.page.wait_for_timeout(1000)
    window.page.screenshot(path=SOURCE / "docs/vscode.png")
    window.command("View: Join All Editor Groups")


def next_edit(window: Window, root: Path) -> None:
    """A parameter has been renamed. The upper half is dark, and the lower light."""
    row = row_of(root / RENAMED, HEADER)
    window.command("View: Close Primary Side Bar")
    picture = Image.new("RGB", (1800, 2 * HALF))
    for half, theme in enumerate(("Dark Modern", "Light Modern")):
        window.configure({"workbench.colorTheme": theme})
        window.open(RENAMED, row)
        for _ in HEADER:
            window.keys.press("ArrowRight")
        window.keys.press("Control+Delete")
        window.keys.type(NEW_NAME, delay=100)
        if window.page.locator(".suggest-widget.visible").count():
            window.keys.press("Escape")
        window.page.wait_for_timeout(1500)
        line = window.page.locator(".view-overlays .current-line").first.bounding_box()
        clip = {"x": 0, "y": line["y"] - 6, "width": 1200, "height": HALF / 1.5}
        picture.paste(Image.open(io.BytesIO(window.page.screenshot(clip=clip))), (0, half * HALF))
        window.command("File: Revert File")
    picture.crop((70, 0, 1400, 2 * HALF)).save(SOURCE / "docs/next-edit.png")
    window.configure({})


def in_neovim(window: Window, row: int, environment: dict[str, str]) -> None:
    """In VS Code's terminal, which is as good as any."""
    window.command("Terminal: Create New Terminal in Editor Area")
    window.page.wait_for_timeout(3000)
    variables = [f"{name}={value}" for name, value in environment.items()]
    launch = shlex.join(["env", *variables, tool("nvim") or "", f"+{row}", FILE])
    for line in (launch, f":Warmline search {SEARCH}", ":resize 6 | wincmd p | normal zz"):
        window.keys.insert_text(line)
        window.keys.press("Enter")
        window.page.wait_for_timeout(3000)
    window.keys.press("Shift+A")
    window.keys.type(TYPED, delay=250)
    window.page.wait_for_timeout(1500)
    window.page.locator(".terminal-editor .xterm-screen").screenshot(
        path=SOURCE / "docs/neovim.png"
    )


def main() -> None:
    subprocess.run(["make", "vsix"], cwd=SOURCE, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as top, Daemon(Path(top, "home"), "small") as daemon:
        root, scratch = Path(top, "warmline"), Path(top)
        for folder in ("assist", "daemon", "index", "kvcache", "lsp"):
            shutil.copytree(SOURCE / folder, root / folder)
        (root / ".warmlineignore").touch()
        lines = (root / FILE).read_text().split("\n")
        lines[row := lines.index(LINE)] = " " * 12
        (root / FILE).write_text("\n".join(lines))
        daemon.editor(root).sync(embeddings=True, model=True)
        with vscode(daemon, scratch, scale=1.5) as window:
            window.load(root)
            in_vscode(window, row + 1)
            next_edit(window, root)
            in_neovim(window, row + 1, neovim.environment(daemon, scratch, CONFIG + neovim.SETUP))


if __name__ == "__main__":
    main()

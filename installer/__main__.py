"""Installs Warmline, and its plug-in for each editor that is found. Run it again to upgrade."""

import argparse
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import engine
from .steps import Failed, pip, run, say
from .support import refuse_unsupported

SOURCE = engine.HERE.parent


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./install", description=__doc__)
    add = parser.add_argument
    add("url", nargs="?", help="a git URL to install from, instead of this clone")
    add("--prefix", type=Path, default=Path.home() / ".local", help="by default, ~/.local")
    add("--no-editors", action="store_true", help="install no plug-in")
    add("--compile", action="store_true", help="compile the engine, and look for no prebuilt one")
    index = os.environ.get("WARMLINE_ENGINE_INDEX") or engine.INDEX
    add("--engine-index", default=index, metavar="URL", help="a mirror of the prebuilt engines")
    add("--check", action="store_true", help="only say whether this machine is supported")
    add("--engine-only", action="store_true", help=argparse.SUPPRESS)  # into this Python, for make
    add("--portable", type=Path, help=argparse.SUPPRESS)  # writes the engine's wheel, for make
    return parser.parse_args()


def install(options: argparse.Namespace, scratch: Path) -> None:
    prefix = options.prefix.expanduser().absolute()
    environment = prefix / "lib/warmline"
    python, program = environment / "bin/python", environment / "bin/warmline"
    if not python.exists() or not python.with_name("pip").exists():
        run(f"Making {environment}", sys.executable, "-m", "venv", "--clear", environment)
    libraries = [one for one in engine.REQUIREMENTS if one != engine.ENGINE]
    with ThreadPoolExecutor() as pool:  # Downloads go on while the engine compiles.
        command = pip(python, "install", *libraries, "diskcache")  # The engine needs that one.
        fetching = pool.submit(run, "Installing the libraries", *command, shown=False)
        wheel = _engine(python, scratch, options)
        if not fetching.done():
            say("Installing the libraries")
        fetching.result()
    if wheel:
        engine.install(python, wheel)
    shutil.rmtree(SOURCE / "build/lib", ignore_errors=True)  # It may hold modules that are gone.
    run("Installing Warmline", *pip(python, "install", SOURCE))
    run("Stopping an earlier daemon", program, "stop", shown=False)
    _link(program, prefix / "bin/warmline")
    if not options.no_editors:
        print(run("Installing the editors' plug-ins", program, "setup", "editors"))
    say("Installed. Open a project in your editor, and type.")


def _engine(python: Path, scratch: Path, options: argparse.Namespace) -> Path | None:
    """The wheel to install, unless the engine that is there will do."""
    if not os.environ.get("CMAKE_ARGS") and engine.is_installed(python):
        return None
    return engine.obtain(python, scratch, None if options.compile else options.engine_index)


def _link(program: Path, link: Path) -> None:
    if not os.path.lexists(link):
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(program)
    if link.resolve() != program.resolve():
        say(f"{link} is another install's. Remove that, as by `pipx uninstall warmline`.")
        say(f"Until you do and run this again, the command is {program}.")
    elif shutil.which("warmline") != str(link):
        say(f"For the `warmline` command, put {link.parent} first on your PATH.")


def _install_from(url: str, scratch: Path) -> None:
    """That revision's own installer does the work, since it knows what that revision needs."""
    clone = "git", "clone", "--depth", "1", "--", url.removeprefix("git+"), scratch / "warmline"
    run("Cloning", *clone)
    arguments = [one for one in sys.argv[1:] if one != url]
    if status := os.spawnv(os.P_WAIT, script := scratch / "warmline/install", [script, *arguments]):
        sys.exit(status)


def main() -> None:
    options, python = parse(), Path(sys.executable)
    refuse_unsupported()
    if options.check:
        return print("This machine is supported.")
    try:
        with tempfile.TemporaryDirectory(prefix="warmline-install-") as folder:
            if options.url:
                _install_from(options.url, Path(folder))
            elif options.portable:
                engine.portable(python, Path(folder), options.portable)
            elif not options.engine_only:
                install(options, Path(folder))
            elif wheel := _engine(python, Path(folder), options):
                engine.install(python, wheel)
    except (Failed, OSError) as error:
        sys.exit(f"\n{error}")
    except KeyboardInterrupt:
        sys.exit("\nStopped. Run it again to go on.")


main()

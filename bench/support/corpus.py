"""Real code for the benchmarks, from the package registries at pinned versions."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

CACHE = platformdirs.user_cache_path("warmline") / "bench"
DJANGO = "Django==5.1.4"
# Figures are reported on the first set. The confidence is fitted on the second, and only on it.
HELD_OUT = ("rich==13.9.4", "httpx==0.28.1", DJANGO, "rxjs@7.8.1")
TUNING = (
    "werkzeug==3.1.3",
    "jinja2==3.1.4",
    "tornado==6.4.2",
    "scrapy==2.12.0",
    "celery==5.4.0",
    "sphinx==8.1.3",
    "aiohttp==3.11.10",
    "networkx==3.4.2",
    "mobx@6.13.5",
    "@tanstack/query-core@5.62.0",
)
QUERIES = json.loads((Path(__file__).parents[1] / "queries.json").read_bytes())  # model-labelled
SOURCE_SUFFIXES = (".py", ".ts")


def fetch(package: str, inside: str = "src", suffixes: tuple[str, ...] = SOURCE_SUFFIXES) -> Path:
    """The source files of `name==version` from PyPI, or those `inside` npm's `name@version`."""
    folder = CACHE / f"{package} {inside * (inside != 'src')}".strip().replace("/", "-")
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if "==" in package:
            pip = [sys.executable, "-m", "pip", "install", "-qq", "--no-deps", "--no-compile"]
            source = Path(scratch, "site")
            subprocess.run([*pip, "--target", source, package], check=True)
        else:
            subprocess.run(["npm", "pack", "-s", package], cwd=scratch, check=True, stdout=-1)
            shutil.unpack_archive(next(Path(scratch).glob("*.tgz")), scratch)
            source = Path(scratch, "package", inside)
        for path in list(source.rglob("*")):
            if path.is_file() and path.suffix not in suffixes:
                path.unlink()
        source.rename(folder)
    return folder


def name(package: str) -> str:
    return re.split("==|@", package.rpartition("/")[2])[0]

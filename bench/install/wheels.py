"""From the wheels of `make dist` to a model's suggestion, with no compiler and no Node.js."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ..drivers.harness import row, table
from ..shapes import small_model

LIMIT_SECONDS = 90
PROGRAMS = ("git", "sh", "uname")  # all that is on the path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dist", type=Path)
    dist = parser.parse_args().dist.resolve()
    [wheel] = dist.glob("warmline-*.whl")
    small_model()  # Downloads of models are not timed.
    with tempfile.TemporaryDirectory() as folder:
        scratch, start = Path(folder), time.monotonic()
        venv, project = scratch / "venv/bin", scratch / "project"
        (path := scratch / "bin").mkdir()
        for program in filter(None, map(shutil.which, PROGRAMS)):
            (path / Path(program).name).symlink_to(program)
        project.mkdir()
        (project / "a.py").write_text("import os\nimport numpy as n\n")
        own = {"PATH": str(path), "WARMLINE_HOME": str(scratch / "home"), "PIP_NO_CACHE_DIR": "1"}
        environment = os.environ | own | {"WARMLINE_MODEL": "small"}

        def step(name: str, *command: str | Path) -> str:
            done = subprocess.run(
                command, cwd=project, env=environment, capture_output=True, text=True
            )
            if done.returncode:
                sys.exit(f"{name}: failed\n{done.stdout}{done.stderr}")
            row([name, f"{time.monotonic() - start:.0f}"])
            return done.stdout

        table(["", "seconds from the start"])
        step("A virtual environment", sys.executable, "-m", "venv", venv.parent)
        step("Installed", venv / "pip", "install", "--find-links", dist, wheel)
        try:
            said = step("A suggestion", venv / "warmline", "complete", "a.py:2:18", "--json")
            seconds = time.monotonic() - start
        finally:
            subprocess.run([venv / "warmline", "stop"], env=environment, capture_output=True)
    sources = [item["command"]["arguments"][0]["source"] for item in json.loads(said)["items"]]
    if "model" not in sources:
        sys.exit(f"The model suggested nothing: {said}")
    if seconds > LIMIT_SECONDS:
        sys.exit(f"That is over {LIMIT_SECONDS} s.")


if __name__ == "__main__":
    main()

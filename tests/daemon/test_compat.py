"""Each test has an interpreter of its own, because old names change the classes that they name."""

import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def run(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, cwd=HERE.parent.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_every_released_name_imports_by_its_old_path():
    script = """
import importlib, operator, sys
for line in open(sys.argv[1]):
    path, _, names = line.partition(":")
    if path.endswith("fsevents") and sys.platform != "darwin":
        continue
    module = importlib.import_module(path)
    for name in names.split():
        print(path, name, operator.attrgetter(name)(module) is not Ellipsis)
"""
    assert len(run(script, HERE / "released-0.2.0.txt")) > 1400


def test_the_table_is_not_loaded_until_an_old_path_is_asked_for():
    script = """
import sys, warmline.daemon.server, warmline.daemon.console.app, warmline.index.indexer
print("warmline.daemon.compat" in sys.modules)
"""
    assert run(script) == ["False"]


def test_an_old_module_reads_and_sets_the_names_of_the_new_one():
    script = """
from warmline.index import store, service
from warmline.assist.site import *
import warmline.index.storage.store as new
from unittest import mock
with mock.patch.object(store, "MAX_VERSIONS", 7):
    assert new.MAX_VERSIONS == 7
assert new.MAX_VERSIONS == 200
store.MAX_VERSIONS = 3
print(new.MAX_VERSIONS, store.Store is new.Store, Site.__name__)
try:
    import warmline.index.nothing
except ModuleNotFoundError as error:
    print(error.name, hasattr(store, "nothing"))
"""
    assert run(script) == ["3 True CurrentLine", "warmline.index.nothing False"]


def test_released_signatures_still_take_their_arguments(tmp_path):
    script = """
import asyncio, sys
from pathlib import Path
from types import SimpleNamespace
from warmline.assist import answers, assistant, chat, edit, finder, jobs, packer, speakers
from warmline.assist.ports import Listener
from warmline.assist.session import Session
from warmline.assist.settings import Settings
from warmline.daemon.scheduler import Scheduler
from warmline.lsp import handlers, params, results

async def main():
    workers, folder = [SimpleNamespace(pid=None, trouble="") for _ in range(3)], Path(sys.argv[1])
    shared = assistant.Assistant(Settings(model="none"), Scheduler(), *workers, folder, folder)
    session = Session(shared, Listener(print, print))
    found = finder.Finder(shared, session.buffers, list)
    packs = packer.Packer(shared, session.buffers, found, list)
    chat.Chat(shared, packs, list), jobs.Jobs(shared).plan
    edit.Editor(shared, packs, session.buffers, audience=speakers.Audience(hear=print))
    shared.scheduler.set_frugal(frugal=True)
    print(shared.scheduler.frugal, shared.embedded, await shared.count(["a b"]) > [0])
    occasion = answers.Occasion("name", audience=speakers.Audience(), tell=print)
    occasion.audience.hear("piece")
    status = handlers.status(SimpleNamespace(assistant=shared, session=session), None)
    print(occasion.heard, status["model"]["state"], status == results.status(shared, session))
    given = {"textDocument": {"uri": "a:b"}, "limit": 3, "paths": ["*.py"]}
    print(params.place(given), params.positive(given, "limit", 9), params.filters(given))

asyncio.run(main())
"""
    assert run(script, tmp_path) == [
        "True 0 True",
        "name piece",
        "piece none True",
        "('a:b', (0, 0)) 3 (('*.py',), ())",
    ]

import os
import shutil

import pytest
from hypothesis import settings

from bench import shapes
from bench.drivers.endpoint import MockEndpoint
from bench.drivers.harness import Daemon
from mock_hub import MockHub
from support import PATIENT

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("long", max_examples=5000, deadline=None, database=None)
settings.load_profile("seeded")
os.environ["LLAMA_ARG_THREADS"] = "1"  # for llama-server; see faults/sitecustomize.py


@pytest.fixture(scope="session")
def small_model():
    return shapes.small_model()


@pytest.fixture(scope="session")
def qwen_model(tmp_path_factory):
    """Tiny, with Qwen's tokenizer, fill-in-the-middle tokens and chat template."""
    target = tmp_path_factory.mktemp("qwen") / "qwen.gguf"
    return shapes.tiny_qwen(target, ("import numpy as np<|endoftext|>",))


@pytest.fixture(params=["small", "qwen"])
def model(request):
    """Runs a test once with each tokenizer. It is a value for the setting `model`."""
    return "small" if request.param == "small" else str(request.getfixturevalue("qwen_model"))


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture(scope="session")
def shared_daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("home"), "none", **PATIENT) as daemon:
        yield daemon


@pytest.fixture
def daemon(shared_daemon):
    """A daemon with no language model, which other tests use too."""
    yield shared_daemon
    shared_daemon.close_editors()


@pytest.fixture(scope="session")
def shared_model_daemon(tmp_path_factory, small_model):
    with Daemon(tmp_path_factory.mktemp("home"), "small", **PATIENT) as daemon:
        daemon.editor().sync(model=True)
        yield daemon


@pytest.fixture
def model_daemon(shared_model_daemon):
    yield shared_model_daemon
    shared_model_daemon.close_editors()


@pytest.fixture(scope="session")
def shared_qwen_daemon(tmp_path_factory, qwen_model):
    with Daemon(tmp_path_factory.mktemp("home"), str(qwen_model), **PATIENT) as daemon:
        daemon.editor().sync(model=True)
        yield daemon


@pytest.fixture
def each_daemon(request, model):
    """A shared daemon for each value of `model`."""
    name = "shared_model_daemon" if model == "small" else "shared_qwen_daemon"
    yield (daemon := request.getfixturevalue(name))
    daemon.close_editors()


@pytest.fixture
def own_daemon(tmp_path, request):
    """Makes a daemon that this test alone uses, and may stop or kill."""

    def make(model="none", settings=None, **environment):
        home = tmp_path / "home"
        if model in ("small", "default") or model.endswith("/qwen.gguf"):  # spares it calibrating
            shared = "shared_qwen_daemon" if "/" in model else "shared_model_daemon"
            calibrated = request.getfixturevalue(shared).home / "cache/calibration"
            shutil.copytree(calibrated, home / "cache/calibration", dirs_exist_ok=True)
        daemon = Daemon(home, model, settings, **PATIENT | environment)
        request.addfinalizer(daemon.__exit__)
        return daemon

    return make


@pytest.fixture(scope="session")
def shared_remote(tmp_path_factory):
    with MockEndpoint() as endpoint:
        settings = {f"{tier}.url": endpoint.url for tier in ("hot", "warm", "cold")}
        settings |= {"hot.key_variable": "MOCK_KEY", "hot.timeout": 2, "cold.window": 1024}
        home = tmp_path_factory.mktemp("home")
        with Daemon(home, "none", settings, MOCK_KEY="k3y", **PATIENT) as daemon:
            yield daemon, endpoint


@pytest.fixture
def remote(shared_remote):
    """A daemon, and the scripted endpoint that answers for all its tiers."""
    yield shared_remote
    daemon, endpoint = shared_remote
    daemon.close_editors()
    endpoint.reset()


@pytest.fixture
def hub():
    with MockHub() as server:
        yield server

"""Faults that a test cannot cause from outside. A worker with this on its path has them."""

import errno
import os
import sys

POISON = "kills_the_"


def die_on(word, function):
    def wrapper(*arguments):
        if POISON + word in repr(arguments):
            os.kill(os.getpid(), 9)
        return function(*arguments)

    wrapper.__name__ = function.__name__
    return wrapper


def limit_watches(most):
    from watchdog.observers.inotify_c import InotifyFD

    add, added = InotifyFD.add_callback, []

    def limited(self, path, *arguments):
        added.append(path)
        if len(added) > most:
            raise OSError(errno.ENOSPC, "inotify watch limit reached")
        return add(self, path, *arguments)

    InotifyFD.add_callback = limited


if "warmline.daemon.host" in sys.orig_argv:
    from warmline.index import embedder, quarantine, repository
    from warmline.kvcache.service import ModelHost

    quarantine.chunk = die_on("parser", quarantine.chunk)
    embedder.Embedder.embed = die_on("embedder", embedder.Embedder.embed)
    ModelHost.warm_snapshot = die_on("model", ModelHost.warm_snapshot)
    repository.MAX_FILES = int(os.environ.get("TEST_FILES", repository.MAX_FILES))
    if "TEST_WATCHES" in os.environ:
        limit_watches(int(os.environ["TEST_WATCHES"]))

if "TEST_POWER" in os.environ:  # a file that exists while the laptop is unplugged
    from types import SimpleNamespace

    import psutil

    from warmline.assist import power

    power.CHECK_SECONDS = 0.1
    psutil.sensors_battery = lambda: SimpleNamespace(
        power_plugged=not os.path.exists(os.environ["TEST_POWER"])
    )

if "TEST_VERSION" in os.environ:
    from warmline.lsp import address

    address.VERSION = os.environ["TEST_VERSION"]

"""watchdog's macOS observer, taught to say when events were lost, as the Linux one does."""

from typing import Any

from watchdog.events import EventsLostEvent
from watchdog.observers.api import BaseObserver
from watchdog.observers.fsevents import FSEventsEmitter, FSEventsObserver


class _Emitter(FSEventsEmitter):
    def queue_events(self, timeout: Any, events: list[Any]) -> None:
        if any(e.must_scan_subdirs or e.is_user_dropped or e.is_kernel_dropped for e in events):
            self.queue_event(EventsLostEvent(self.watch.path, is_directory=True))
        super().queue_events(timeout, events)


def reporting_observer() -> BaseObserver:
    """FSEvents watches a whole tree at no cost for each folder, so none need be left out."""
    observer = FSEventsObserver()
    observer._emitter_class = _Emitter
    return observer

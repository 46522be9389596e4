"""Owns a native engine, and sorts the events of its one queue into a mailbox for each job."""

import atexit
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

from . import _raw as raw
from ._convert import Done, Report, to_report
from ._errors import Error, InvalidArgumentError, OutOfMemoryError


class Mailbox:
    """One job's unread reports. `keep` is what must live until the job has ended."""

    def __init__(self, *keep: object) -> None:
        self.keep = list(keep)
        self.error: Error | None = None
        self.reports: deque[Report] = deque()
        self.waiters: set[Callable[[], object]] = set()

    def deliver(self, report: Report) -> None:
        if isinstance(report, Done | Error):
            self.error = report if isinstance(report, Error) else None
            self.keep.clear()
        self.reports.append(report)
        for wake in self.waiters.copy():
            wake()


class Dispatcher:
    """A thread waits for events while there are jobs, so an idle engine has no thread and can be collected."""

    def __init__(self, options: raw.pinna_engine_options) -> None:
        # The lock is re-entrant because the garbage collector may cancel a job in the middle of any call.
        self._lock = threading.RLock()
        self._mailboxes: dict[int, Mailbox] = {}
        self._thread: threading.Thread | None = None
        self._is_closed = False
        self._engine = raw.pinna_engine_create(options)
        if not self._engine:
            raise InvalidArgumentError(f"the engine cannot start with {options.threads} threads")
        self._destroy = weakref.finalize(self, raw.pinna_engine_destroy, self._engine)
        self._destroy.atexit = False
        DISPATCHERS.add(self)

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:  # noqa: ANN401
        """Calls a function of the engine. A closed engine is passed as null, which every function refuses."""
        with self._lock:
            return function(None if self._is_closed else self._engine, *arguments)

    def start(self, mailbox: Mailbox, function: Callable[..., int], *arguments: object) -> int:
        """Calls a function that starts a job, and returns the job's handle."""
        with self._lock:
            if self._is_closed:
                raise InvalidArgumentError("the engine has been closed")
            job = function(self._engine, *arguments)
            if job == 0:
                raise OutOfMemoryError("there is no memory left to start a job")
            self._mailboxes[job] = mailbox
            self._dispatch_in_background()
            return job

    def close(self) -> None:
        with self._lock:
            for job in list(self._mailboxes):
                self.call(raw.pinna_cancel, job)
            self._is_closed = True
            thread = self._thread
        if thread:
            thread.join()
        self._destroy()

    def recover_from_fork(self) -> None:
        """The child has none of the parent's threads. The library fails its jobs, and those events need a reader."""
        self._lock = threading.RLock()
        self._thread = None
        self._dispatch_in_background()

    def _dispatch_in_background(self) -> None:
        if self._mailboxes and self._thread is None:
            self._thread = threading.Thread(target=self._dispatch, name="pinna-events", daemon=True)
            self._thread.start()

    def _dispatch(self) -> None:
        while True:
            event = raw.pinna_wait(self._engine, -1)
            if not event or (report := to_report(event.contents)) is None:
                continue
            with self._lock:
                take = self._mailboxes.pop if isinstance(report, Done | Error) else self._mailboxes.get
                if mailbox := take(event.contents.job, None):
                    mailbox.deliver(report)
                if not self._mailboxes:
                    self._thread = None
                    return


DISPATCHERS: "weakref.WeakSet[Dispatcher]" = weakref.WeakSet()


@atexit.register
def close_all() -> None:
    """A job may call back into Python, so it has to end before the interpreter does."""
    for dispatcher in list(DISPATCHERS):
        dispatcher.close()


def recover_all_from_fork() -> None:
    for dispatcher in list(DISPATCHERS):
        dispatcher.recover_from_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=recover_all_from_fork)

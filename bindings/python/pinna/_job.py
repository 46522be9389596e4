"""The reading end of a job: its events in order, with or without waiting, and then its outcome."""

import asyncio
import sys
import threading
import traceback
import warnings
import weakref
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from . import _raw as raw
from ._convert import Done, Progress, SourceFailure
from ._dispatcher import Dispatcher, Mailbox
from ._errors import Error, PinnaWarning
from ._events import Event
from ._progress import ProgressDisplay, ProgressOption

# On Windows, Ctrl-C is noticed only between waits.
LONGEST_WAIT_SECONDS = 0.1


def warn_the_caller(warning: Warning) -> None:
    """Attributes a warning to the first frame outside this package."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    own_frames = takewhile(lambda frame: frame.f_globals.get("__package__") == __package__, frames)
    warnings.warn(warning, stacklevel=len(list(own_frames)) + 1)


class Job:
    """A job is cancelled when it is collected, or when a wait for it is interrupted."""

    def __init__(self, dispatcher: Dispatcher, mailbox: Mailbox, start: Callable[..., int], *arguments: object) -> None:
        self.mailbox = mailbox
        self.handle = dispatcher.start(mailbox, start, *arguments)
        self.cancel = weakref.finalize(self, dispatcher.call, raw.pinna_cancel, self.handle)
        self.display = ProgressDisplay("", False)
        self.frames: list[NDArray[np.float32]] = []
        self.warn: Callable[[Warning], None] = warn_the_caller
        self._source_failure: BaseException | None = None
        self._outcome: Done | BaseException | None = None

    def show_progress(self, title: str, progress: ProgressOption) -> "Job":
        self.display = ProgressDisplay(title, progress)
        return self

    def poll(self) -> Event | None:
        """Returns the next event if there is one. After the last, it raises the job's error if that failed."""
        while self.mailbox.reports:
            report = self.mailbox.reports.popleft()
            if isinstance(report, Progress):
                self.display.update(report.fraction)
            elif isinstance(report, PinnaWarning):
                self.warn(report)
            elif isinstance(report, np.ndarray):
                self.frames.append(report)
            elif isinstance(report, SourceFailure):
                self._source_failure = report.exception
            elif isinstance(report, Done | Error):
                self._outcome = self._source_failure or report
                self.display.close(is_complete=isinstance(report, Done))
            else:
                return report
        if isinstance(self._outcome, BaseException):
            raise self._outcome
        return None

    def __iter__(self) -> Iterator[Event]:
        arrived = threading.Event()
        while (event := self._poll_or_cancel()) or self._outcome is None:
            if event:
                yield event
                continue
            with self._woken_by(arrived.set):
                arrived.clear()
                if not self.mailbox.reports:
                    arrived.wait(LONGEST_WAIT_SECONDS)

    async def __aiter__(self) -> AsyncIterator[Event]:
        arrived, loop = asyncio.Event(), asyncio.get_running_loop()

        def wake() -> None:
            with suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(arrived.set)

        while (event := self._poll_or_cancel()) or self._outcome is None:
            if event:
                yield event
                continue
            with self._woken_by(wake):
                arrived.clear()
                if not self.mailbox.reports:
                    await arrived.wait()

    def wait(self) -> Done:
        """Skips the events that are left."""
        for _ in self:
            pass
        assert isinstance(self._outcome, Done)
        return self._outcome

    def _poll_or_cancel(self) -> Event | None:
        with self._cancelled_on_exception():
            return self.poll()

    @contextmanager
    def _woken_by(self, wake: Callable[[], object]) -> Iterator[None]:
        self.mailbox.waiters.add(wake)
        try:
            with self._cancelled_on_exception():
                yield
        finally:
            self.mailbox.waiters.remove(wake)

    @contextmanager
    def _cancelled_on_exception(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.cancel()
            self.display.close(is_complete=False)
            raise

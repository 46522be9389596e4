"""Live streams."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator

from numpy.typing import ArrayLike

from . import _raw as raw
from ._audio import FLOATS, as_frames
from ._dispatcher import Dispatcher
from ._errors import error_of
from ._events import Event
from ._job import Job
from ._options import c_lines, c_strings


class Stream:
    """A live stream that `Model.listen` has opened. Any thread may push audio while another reads the events.

    `for` and `async for` give the events until the stream has been finished and has worked off its audio. They raise
    the stream's error if it fails. The stream is cancelled when a wait for it is interrupted, when its `with` block
    ends, and when nothing refers to it any more.
    """

    def __init__(self, dispatcher: Dispatcher, job: Job, channels: int) -> None:
        self._dispatcher = dispatcher
        self._job = job
        self._channels = channels

    def push(self, samples: ArrayLike) -> None:
        """Copies samples with the shape (frames, channels), or (frames,) for one channel, without waiting."""
        frames = as_frames(samples, self._channels)
        self._call(raw.pinna_stream_push, frames.ctypes.data_as(FLOATS), len(frames))

    def end_utterance(self) -> None:
        """Ends the utterance after the audio so far, as when a push-to-talk key is released."""
        self._call(raw.pinna_stream_end_utterance)

    def set_commands(self, commands: Iterable[str] = (), command_templates: Iterable[str] = ()) -> None:
        """Replaces the commands. With none, the stream gives text. A wrong template gives a warning, and no change."""
        phrases = c_strings(commands)
        self._call(raw.pinna_stream_set_command_templates, phrases, len(phrases), c_lines(command_templates))

    def finish(self) -> None:
        """Says that no more audio will come. The events of the audio so far still follow."""
        self._call(raw.pinna_stream_finish)

    def cancel(self) -> None:
        """Stops the stream, and drops the audio that it has not heard yet."""
        self._job.cancel()

    def poll(self) -> Event | None:
        """Returns the next event if there is one, without waiting."""
        return self._job.poll()

    def __iter__(self) -> Iterator[Event]:
        return iter(self._job)

    def __aiter__(self) -> AsyncIterator[Event]:
        return aiter(self._job)

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def _call(self, function: Callable[..., int], *arguments: object) -> None:
        status = self._dispatcher.call(function, self._job.handle, *arguments)
        if status == raw.PINNA_OK:
            return
        if self._job.mailbox.error is not None:
            raise self._job.mailbox.error
        if status == raw.PINNA_ERROR_LIMIT:
            raise error_of(status, "the commands are too many or too long")
        raise error_of(status, "the stream has been finished or has ended, or a command is empty")

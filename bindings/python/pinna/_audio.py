"""Turns a path, a file or samples into the C API's description of a recording."""

import ctypes
import io
import os
from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _raw as raw
from ._convert import Report, SourceFailure
from ._dispatcher import Dispatcher, Mailbox
from ._errors import AudioFormatError, InvalidArgumentError, PinnaWarning
from ._job import Job
from ._options import StrPath, filled
from ._read_ahead import ReadAhead

Audio = StrPath | bytes | BinaryIO | ArrayLike | Iterator[ArrayLike]
"""A path, a file's bytes, an open file, samples, or an iterator of blocks of mono samples.

Samples have the shape (frames,) or (frames, channels), and are floats from -1 to 1, or 16-bit or 32-bit integers.
"""

MAX_CHANNELS = 64
FLOATS = ctypes.POINTER(ctypes.c_float)
ReadCallback = type(raw.pinna_audio().read)
# This ends a decoding job at its first samples.
STOP_DECODING = raw.pinna_decode.argtypes[2](lambda *_: 1)


def as_frames(samples: ArrayLike, channels: int | None = None) -> NDArray[np.float32]:
    """Returns interleaved floats with the shape (frames, channels)."""
    array = np.asarray(samples)
    if array.dtype.kind == "i" and array.itemsize in (2, 4):
        array = array / np.float32(2 ** (8 * array.itemsize - 1))
    if array.dtype.kind != "f":
        raise InvalidArgumentError(f"samples must be floats, int16 or int32, and not {array.dtype}")
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim != 2 or not 0 < array.shape[1] <= MAX_CHANNELS or channels not in (None, array.shape[1]):
        shape = f"(frames, {channels or 'channels'})"
        raise InvalidArgumentError(f"samples must have the shape {shape}, and not {np.shape(samples)}")
    return np.ascontiguousarray(array, np.float32)


class BlockReader:
    """The read callback of a recording that comes from an iterator. It runs on a thread of the library."""

    def __init__(self, blocks: Iterator[ArrayLike], channels: int, report: Callable[[Report], None]) -> None:
        self._blocks = blocks
        self._report = report
        self._unread = np.empty((0, channels), np.float32)

    def __call__(self, _user: int, samples: "ctypes._Pointer[ctypes.c_float]", frames: int) -> int:
        try:
            if len(self._unread) == 0:
                self._unread = as_frames(next(self._blocks), self._unread.shape[1])
        except StopIteration:
            return raw.PINNA_READ_END
        except BaseException as failure:  # No exception can cross the library, so the job raises this one later.
            self._report(SourceFailure(failure))
            return raw.PINNA_READ_ERROR
        block, self._unread = self._unread[:frames], self._unread[frames:]
        ctypes.memmove(samples, block.ctypes.data, block.nbytes)
        return len(block)


def from_blocks(blocks: Iterator[ArrayLike], mailbox: Mailbox, **layout: int | None) -> raw.pinna_audio:
    struct = filled(raw.pinna_audio, layout)
    callback = ReadCallback(BlockReader(blocks, struct.channels, mailbox.deliver))
    mailbox.keep.append(callback)
    struct.read = callback
    return struct


def from_media(file: object, mailbox: Mailbox) -> raw.pinna_audio:
    from ._media import Media  # Importing PyAV is slow, and most files do not need it.

    media = Media(file, lambda text: mailbox.deliver(PinnaWarning(text)))
    return from_blocks(media.blocks(), mailbox, sample_rate=media.rate, channels=media.channels, frames=media.frames)


def library_decodes(struct: raw.pinna_audio, dispatcher: Dispatcher) -> bool:
    trial = Job(dispatcher, Mailbox(), raw.pinna_decode, struct, STOP_DECODING, None)
    trial.warn = lambda _: None  # The real job gives the same warnings.
    try:
        trial.wait()
    except AudioFormatError:
        return False
    return True


def describe(
    audio: Audio, sample_rate: int, dispatcher: Dispatcher, mailbox: Mailbox, channel: int | None = None
) -> raw.pinna_audio:
    """`mailbox` is that of the job that will read the recording."""
    only = filled(raw.pinna_audio, {"channel": channel}).channel
    struct = describe_all_channels(audio, sample_rate, dispatcher, mailbox)
    struct.channel = only
    return struct


def describe_all_channels(audio: Audio, sample_rate: int, dispatcher: Dispatcher, mailbox: Mailbox) -> raw.pinna_audio:
    if isinstance(audio, str | os.PathLike):
        struct = filled(raw.pinna_audio, {"path": audio})
        if os.path.isfile(audio) and not library_decodes(struct, dispatcher):
            return from_media(os.fspath(audio), mailbox)
        return struct
    if isinstance(audio, bytes):
        return from_media(io.BytesIO(audio), mailbox)
    if hasattr(audio, "read"):
        return from_media(audio, mailbox)
    if isinstance(audio, Iterator):
        return from_blocks(ReadAhead(audio), mailbox, sample_rate=sample_rate)
    frames = as_frames(audio)
    struct = filled(raw.pinna_audio, {"sample_rate": sample_rate, "channels": frames.shape[1], "frames": len(frames)})
    struct.samples = frames.ctypes.data_as(FLOATS)
    struct.lent = frames  # The field does not keep its array alive.
    return struct

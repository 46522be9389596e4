"""Decodes the formats that the library lacks, such as M4A and video, with PyAV."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from ._errors import AudioFormatError

BLOCK_FRAMES = 1 << 15
# A jump in the timestamps is filled with silence if its length in seconds is between these two.
SHORTEST_GAP, LONGEST_GAP = 0.1, 600
MICROSECONDS = 1e6


class Media:
    """The default audio track of a path or an open file."""

    def __init__(self, file: Any, warn: Callable[[str], None]) -> None:  # noqa: ANN401
        self._name = file if isinstance(file, str) else str(getattr(file, "name", "the file"))
        self._warn = warn
        try:
            # With this protocol alone, neither a file's name nor a playlist inside it can make FFmpeg go online.
            source = f"file:{file}" if isinstance(file, str) else file
            self._container = av.open(source, "r", options={"protocol_whitelist": "file"}, metadata_errors="replace")
        except av.FFmpegError as error:
            raise AudioFormatError(f"{self._name} is not audio, or is damaged ({error.strerror})") from None
        tracks = self._container.streams.audio
        if not tracks:
            raise AudioFormatError(f"{self._name} has no audio track")
        self._track = max(tracks, key=lambda track: av.stream.Disposition.default in track.disposition)
        decoded = self._decode()
        first = next(decoded, None)
        if first is None:
            raise AudioFormatError(f"{self._name} is not audio, or is damaged: nothing in it can be decoded")
        self._decoded = chain([first], decoded)
        self._layout = first.layout
        self.rate = first.sample_rate
        self.channels = first.layout.nb_channels
        self.frames = int((self._container.duration or 0) / MICROSECONDS * self.rate)

    def blocks(self) -> Iterator[NDArray[np.float32]]:
        """Gives interleaved samples at `rate`, on the file's own timeline."""
        # The timestamps that FFmpeg makes up for an MP3 jump where its sample rate changes.
        has_timestamps = self._container.format.name != "mp3"
        position = (self._container.start_time or 0) / MICROSECONDS
        resampler, layout = None, None
        with self._container:
            for frame in self._decoded:
                gap = frame.time - position if has_timestamps and frame.time is not None else 0
                is_gap = SHORTEST_GAP < gap < LONGEST_GAP
                if is_gap or layout != (frame.sample_rate, frame.layout.name, frame.format.name):
                    yield from self._resample(resampler, None)
                    layout = (frame.sample_rate, frame.layout.name, frame.format.name)
                    resampler = av.AudioResampler("flt", self._layout, self.rate, frame_size=BLOCK_FRAMES)
                if is_gap:
                    yield np.zeros((round(gap * self.rate), self.channels), np.float32)
                position += (gap if abs(gap) > SHORTEST_GAP else 0) + frame.samples / frame.sample_rate
                yield from self._resample(resampler, frame)
            yield from self._resample(resampler, None)

    def _decode(self) -> Iterator[av.AudioFrame]:
        """Skips what cannot be decoded, with one warning."""
        damage = ""
        try:
            for packet in self._container.demux(self._track):
                try:
                    yield from self._track.decode(packet)
                except av.FFmpegError as error:
                    damage = str(error.strerror)
        except av.FFmpegError as error:
            damage = str(error.strerror)
        if damage:
            self._warn(f"{self._name} is damaged or cut short, so audio may be missing ({damage})")

    def _resample(
        self, resampler: av.AudioResampler | None, frame: av.AudioFrame | None
    ) -> Iterator[NDArray[np.float32]]:
        """Without a frame, this gives what the resampler has held back."""
        for block in resampler.resample(frame) if resampler else []:
            yield np.asarray(block.to_ndarray(), np.float32).reshape(-1, self.channels)

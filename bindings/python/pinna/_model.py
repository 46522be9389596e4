"""A loaded model, and the jobs that it serves."""

import ctypes
import logging
import weakref

import numpy as np
from numpy.typing import NDArray
from typing_extensions import Unpack

from . import _raw as raw
from ._audio import Audio, describe
from ._dispatcher import Dispatcher, Mailbox
from ._errors import InvalidArgumentError
from ._events import ModelInfo, Turn
from ._job import Job
from ._options import AlignOptions, DiarizeOptions, TranscribeOptions, c_string, check_names, filled, transcribe_options
from ._progress import ProgressOption
from ._stream import Stream
from ._transcription import Transcript, Transcription


class Model:
    """A model that `load` has put on a device. Any number of threads and jobs can share it.

    It is freed by `close`, at the end of its `with` block, or when neither the program nor a job uses it any more.
    """

    info: ModelInfo

    def __init__(self, dispatcher: Dispatcher, options: raw.pinna_model_options, progress: ProgressOption) -> None:
        self._dispatcher = dispatcher
        self._handle = ctypes.c_uint64()
        job = Job(dispatcher, Mailbox(options), raw.pinna_model_load, options, self._handle)
        self._unload = weakref.finalize(self, dispatcher.call, raw.pinna_model_unload, self._handle)
        # The load warns of each GPU that it passes over, which on most machines is no news.
        job.warn = logging.getLogger("pinna").info
        info = job.show_progress("Loading", progress).wait().model_info
        assert info is not None
        self.info = info

    def transcribe(
        self,
        audio: Audio,
        *,
        sample_rate: int = 16000,
        channel: int | None = None,
        progress: ProgressOption = None,
        **options: Unpack[TranscribeOptions],
    ) -> Transcript:
        """Transcribes a recording of any length. Other threads run in the meantime, and Ctrl-C cancels the job.

        `audio` is a path, a file's bytes, an open file, an array of samples, or an iterator of blocks of mono samples.
        `sample_rate` is that of the samples. `channel` is the one to listen to, counted from 0; by default all are
        mixed. `progress` is a function that takes the share that is done, or says whether to show a bar; by default a
        terminal gets one. See `TranscribeOptions` for the rest.
        """
        return self.start_transcription(
            audio, sample_rate=sample_rate, channel=channel, progress=progress, **options
        ).result()

    def start_transcription(
        self,
        audio: Audio,
        *,
        sample_rate: int = 16000,
        channel: int | None = None,
        progress: ProgressOption = False,
        **options: Unpack[TranscribeOptions],
    ) -> Transcription:
        """Starts what `transcribe` does, and returns a job that can be iterated, awaited or cancelled."""
        decoding = transcribe_options(options, self._handle_of)
        mailbox = self._new_mailbox()
        recording = describe(audio, sample_rate, self._dispatcher, mailbox, channel)
        job = Job(self._dispatcher, mailbox, raw.pinna_transcribe, self._handle, recording, decoding)
        return Transcription(job.show_progress("Transcribing", progress))

    def align(
        self,
        audio: Audio,
        script: str,
        *,
        sample_rate: int = 16000,
        progress: ProgressOption = None,
        **options: Unpack[AlignOptions],
    ) -> Transcript:
        """Finds when each word and letter of a script is spoken. The other arguments are those of `transcribe`.

        The result has a segment for each line that is spoken. Its `untranscribed` is the speech that the script lacks,
        and its `unspoken` is the text that nobody speaks. A script for other audio raises `ScriptMismatchError`.
        """
        return self.start_alignment(audio, script, sample_rate=sample_rate, progress=progress, **options).result()

    def start_alignment(
        self,
        audio: Audio,
        script: str,
        *,
        sample_rate: int = 16000,
        progress: ProgressOption = False,
        **options: Unpack[AlignOptions],
    ) -> Transcription:
        """Starts what `align` does, and returns a job that can be iterated, awaited or cancelled."""
        check_names(options, AlignOptions.__annotations__)
        if not isinstance(script, str):
            raise TypeError("the script must be a string: its text, and not a path")
        arguments = c_string(script), filled(raw.pinna_align_options, options)
        mailbox = self._new_mailbox()
        recording = describe(audio, sample_rate, self._dispatcher, mailbox)
        job = Job(self._dispatcher, mailbox, raw.pinna_align, self._handle, recording, *arguments)
        return Transcription(job.show_progress("Aligning", progress))

    def embed(self, audio: Audio, *, sample_rate: int = 16000, channel: int | None = None) -> NDArray[np.float32]:
        """Returns a speaker encoder's embedding of the voice in a clip, which identifies that person.

        It has a length of 1, so `first @ second` is the cosine similarity of two.
        """
        mailbox = self._new_mailbox()
        recording = describe(audio, sample_rate, self._dispatcher, mailbox, channel)
        rows = Job(self._dispatcher, mailbox, raw.pinna_embed, self._handle, recording).wait().rows
        assert rows is not None
        return rows.flatten()

    def diarize(
        self,
        audio: Audio,
        *,
        sample_rate: int = 16000,
        channel: int | None = None,
        progress: ProgressOption = None,
        **options: Unpack[DiarizeOptions],
    ) -> list[Turn]:
        """Finds who spoke when with a speaker encoder. The other arguments are those of `transcribe`."""
        check_names(options, DiarizeOptions.__annotations__)
        settings = filled(raw.pinna_transcribe_options, options)
        mailbox = self._new_mailbox()
        recording = describe(audio, sample_rate, self._dispatcher, mailbox, channel)
        job = Job(self._dispatcher, mailbox, raw.pinna_diarize, self._handle, recording, settings)
        return [event for event in job.show_progress("Diarizing", progress) if isinstance(event, Turn)]

    def listen(
        self,
        *,
        sample_rate: int = 16000,
        channels: int = 1,
        pause: float = 0.5,
        backlog: float = 30.0,
        tentative: bool = True,
        budget: float = 1.0,
        fitted_window: bool = True,
        chunk: float = 0.0,
        **options: Unpack[TranscribeOptions],
    ) -> Stream:
        """Opens a live stream for audio of this rate and number of channels.

        A silence of `pause` seconds ends an utterance; with 0, only `Stream.end_utterance` does. If more than `backlog`
        seconds wait for the model, the oldest are dropped. `tentative` asks for partial text, and `budget` is the share
        of the time that the stream may keep the device busy. A `fitted_window` is much faster than the model's own.
        Nemotron encodes `chunk` seconds at a time, from 0.08 to 1.12; 0 means 0.56.
        """
        layout = {"sample_rate": sample_rate, "channels": channels, "pause": pause, "backlog": backlog}
        effort = {"tentative": tentative, "budget": budget, "fitted_window": fitted_window, "chunk": chunk}
        structs = filled(raw.pinna_stream_options, layout | effort), transcribe_options(options, self._handle_of)
        job = Job(self._dispatcher, self._new_mailbox(), raw.pinna_stream_open, self._handle, *structs)
        return Stream(self._dispatcher, job, channels)

    def encode(
        self,
        audio: Audio,
        *,
        sample_rate: int = 16000,
        layer: int | None = None,
        fitted_window: bool = False,
        progress: ProgressOption = None,
    ) -> NDArray[np.float32]:
        """Returns the encoder's output, with `info.frames_per_second` rows a second and `info.width` columns.

        `layer` gives the frames after so many layers instead, as transformers numbers its hidden states. With
        `fitted_window`, Whisper encodes a short clip much faster, and its frames differ from those of a full window.
        """
        options = filled(raw.pinna_encode_options, {"layer": layer, "fitted_window": fitted_window})
        mailbox = self._new_mailbox()
        recording = describe(audio, sample_rate, self._dispatcher, mailbox)
        job = Job(self._dispatcher, mailbox, raw.pinna_encode_with_options, self._handle, recording, options, None)
        job.show_progress("Encoding", progress).wait()
        return np.concatenate([np.empty((0, self.info.width), np.float32), *job.frames])

    def close(self) -> None:
        """Cancels the model's jobs, and frees it."""
        self._unload()

    def __enter__(self) -> "Model":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _handle_of(self, other: object) -> int:
        """Returns the handle of a second model that a job of this one uses."""
        if not isinstance(other, Model) or other._dispatcher is not self._dispatcher:
            raise InvalidArgumentError(f"{other!r} is not a model of the same engine")
        return other._handle.value

    def _new_mailbox(self) -> Mailbox:
        if not self._unload.alive:
            raise InvalidArgumentError("the model has been closed")
        return Mailbox(self)

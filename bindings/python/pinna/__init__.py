"""Speech recognition on your own CPU or GPU.

>>> print(pinna.load("base").transcribe("talk.m4a").text)
"""

from . import _raw
from ._audio import Audio
from ._engine import Engine, build_cues, devices, load
from ._errors import (
    AudioFormatError,
    CancelledError,
    DeviceError,
    Error,
    FileError,
    InvalidArgumentError,
    LimitError,
    ModelFormatError,
    OutOfMemoryError,
    PinnaWarning,
    ScriptMismatchError,
    UnavailableError,
)
from ._events import (
    Command,
    Device,
    Dropped,
    Event,
    Language,
    Letter,
    ModelInfo,
    Segment,
    Speech,
    SpeechEnded,
    SpeechStarted,
    Tentative,
    Token,
    Turn,
    Unspoken,
    Untranscribed,
    UtteranceDone,
    Word,
)
from ._model import Model
from ._options import AlignOptions, Backend, CueOptions, DiarizeOptions, ModelOptions, Precision, TranscribeOptions
from ._stream import Stream
from ._transcription import Transcript, Transcription

__version__: str = _raw.pinna_version().decode()

__all__ = [
    "AlignOptions",
    "Audio",
    "AudioFormatError",
    "Backend",
    "CancelledError",
    "Command",
    "CueOptions",
    "Device",
    "DeviceError",
    "DiarizeOptions",
    "Dropped",
    "Engine",
    "Error",
    "Event",
    "FileError",
    "InvalidArgumentError",
    "Language",
    "Letter",
    "LimitError",
    "Model",
    "ModelFormatError",
    "ModelInfo",
    "ModelOptions",
    "OutOfMemoryError",
    "PinnaWarning",
    "Precision",
    "ScriptMismatchError",
    "Segment",
    "Speech",
    "SpeechEnded",
    "SpeechStarted",
    "Stream",
    "Tentative",
    "Token",
    "TranscribeOptions",
    "Transcript",
    "Transcription",
    "Turn",
    "UnavailableError",
    "Unspoken",
    "Untranscribed",
    "UtteranceDone",
    "Word",
    "build_cues",
    "devices",
    "load",
]

"""Keyword arguments, and the C structs that they become. A struct keeps alive the strings that it points to."""

import ctypes
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _raw as raw
from ._errors import InvalidArgumentError

if TYPE_CHECKING:
    from ._model import Model

Backend = Literal["auto", "cpu", "cuda", "vulkan"]
Precision = Literal["balanced", "exact", "fast"]
StrPath = str | os.PathLike[str]
Struct = TypeVar("Struct", bound=ctypes.Structure)

BACKENDS: dict[Backend, int] = {
    "auto": raw.PINNA_BACKEND_AUTO,
    "cpu": raw.PINNA_BACKEND_CPU,
    "cuda": raw.PINNA_BACKEND_CUDA,
    "vulkan": raw.PINNA_BACKEND_VULKAN,
}
PRECISIONS: dict[Precision, int] = {
    "balanced": raw.PINNA_PRECISION_BALANCED,
    "exact": raw.PINNA_PRECISION_EXACT,
    "fast": raw.PINNA_PRECISION_FAST,
}
TASKS = {"transcribe": raw.PINNA_TASK_TRANSCRIBE, "translate": raw.PINNA_TASK_TRANSLATE}
SWITCHES = {True: raw.PINNA_ON, False: raw.PINNA_OFF}


class ModelOptions(TypedDict, total=False):
    """The keyword arguments of `load`."""

    backend: Backend
    """Where the model runs. Default: "auto", the best device that works."""
    device: int | None
    """The `index` of one of the back end's `devices()`. Default: its best."""
    kernel_set: str | None
    """One of the device's `kernel_sets`. Default: the first that works."""
    precision: Precision
    """ "fast" has 8-bit operands where that pays, and "exact" 32-bit floats throughout. Default: "balanced"."""
    parallel_windows: int
    """How many windows the model can decode at once over all its jobs, up to 32."""


class TranscribeOptions(TypedDict, total=False):
    """The keyword arguments of a transcription or a live stream. None means the default, and times are in seconds."""

    language: str | None
    """A code or an English name, several with commas between them, or "auto", which is the default."""
    task: Literal["transcribe", "translate"]
    """Whether the text is in the spoken language, or in English."""
    detect_language_only: bool
    """Whether the job ends once it knows the language."""
    word_times: bool
    """Whether each segment has its `words`."""
    align_model: "Model | None"
    """A CTC model, such as wav2vec2, that times the words and their letters more precisely. For recordings only."""
    speaker_model: "Model | None"
    """A speaker encoder, such as "campplus", which gives each segment and word its `speaker`."""
    speaker_count: int | None
    """How many speakers there are or, in a live stream, the most. Default: the number is found."""
    voices: Mapping[str, ArrayLike] | None
    """Names, each with what `Model.embed` gave for that voice."""
    separate_channels: bool
    """Whether each channel of a recording is transcribed by itself, as one speaker."""
    prompt: str | None
    """Text whose style and spelling the model tends to follow."""
    carry_prompt: bool
    """Whether every window is given the prompt."""
    boost: Iterable[str] | None
    """Names and jargon to favour (hotwords)."""
    commands: Iterable[str] | None
    """Phrases to listen for, in place of text."""
    command_templates: Iterable[str] | None
    """The same with slots, such as "give {amount: 1..99} {item: gold|arrows} [please]"."""
    vad: bool
    """Whether voice activity detection finds the speech first. Default: on, unless `reference` is."""
    reference: bool
    """Whether to follow openai/whisper's procedure, faults included."""
    offset: float
    """How much of the recording's start to skip."""
    duration: float | None
    """How much to transcribe from there. Default: all the rest."""
    batch: int
    """How many chunks are decoded at once, up to 32. More than 1 fills a GPU."""
    beam_size: int
    """Default: 5 for a recording, and 1 live."""
    best_of: int
    """How many candidates are sampled above temperature 0. Default: 5."""
    temperature: float
    """The temperature of the first attempt at a window. Default: 0."""
    temperature_step: float
    """How much warmer each further attempt is, or 0 for no more attempts. Default: 0.2."""
    compression_limit: float
    """An attempt fails if its text compresses by more than this. Default: 2.4."""
    logprob_threshold: float
    """An attempt fails if its mean log-probability is below this. Default: -1."""
    no_speech_threshold: float
    """Such an attempt is taken for silence if its no-speech probability is above this. Default: 0.6."""
    max_history: int
    """The most tokens of earlier text that a window is given. Default: as many as fit."""
    timestamp_tokens: bool
    """Whether the decoder writes timestamps. Most fine-tunes do better without. Default: on."""
    seed: int
    """The seed of the sampling."""


class AlignOptions(TypedDict, total=False):
    """The keyword arguments of an alignment, which mean what they do in `TranscribeOptions`."""

    language: str | None
    vad: bool
    offset: float
    duration: float | None


class DiarizeOptions(TypedDict, total=False):
    """The keyword arguments of a diarization, which mean what they do in `TranscribeOptions`."""

    speaker_count: int | None
    voices: Mapping[str, ArrayLike] | None
    vad: bool
    offset: float
    duration: float | None


class CueOptions(TypedDict, total=False):
    """The limits of a subtitle cue. Times are in seconds."""

    max_lines: int
    """Up to 3. Default: 2."""
    line_length: int
    """The most characters in a line. Default: 42."""
    cjk_line_length: int
    """The same in Chinese and Japanese. Default: 16."""
    characters_per_second: float
    """A cue is held into the silence after it until it can be read at this speed. Default: 20."""
    min_duration: float
    """Default: 0.83."""
    max_duration: float
    """Default: 7."""
    earliest: float
    """No cue starts before this time. For live captions, it is the last cue's end."""
    label_length: int
    """The characters to keep free on the first line of a cue that has a speaker, for a label."""


def defaults(kind: type[Struct]) -> Struct:
    struct = kind()
    getattr(raw, f"{kind.__name__}_init")(struct, ctypes.sizeof(struct))
    return struct


def c_string(text: str) -> bytes:
    if "\0" in text:
        raise InvalidArgumentError(f"{text!r} has a null character")
    return str.encode(text, errors="surrogateescape")


def phrase_list(phrases: Iterable[str]) -> list[str]:
    """A string is one phrase, and not a sequence of letters."""
    return [phrases] if isinstance(phrases, str) else list(phrases)


def c_strings(phrases: Iterable[str]) -> "ctypes.Array[ctypes.c_char_p]":
    encoded = [c_string(phrase) for phrase in phrase_list(phrases)]
    return (ctypes.c_char_p * len(encoded))(*encoded)


def c_lines(lines: Iterable[str]) -> bytes:
    """A string is the text of a file of templates. In a list, each entry must be one, or the indices would shift."""
    entries = phrase_list(lines)
    for index, entry in enumerate([] if isinstance(lines, str) else entries):
        if len(entry.strip().splitlines()) != 1 or entry.lstrip().startswith("#"):
            raise InvalidArgumentError(f"entry {index} is not one template; give a file's text as one string")
    return c_string("\n".join(entry.rstrip("\r\n") for entry in entries))


def c_voices(voices: Mapping[str, ArrayLike]) -> "ctypes.Array[raw.pinna_voice]":
    structs = []
    for name, embedding in dict(voices).items():
        values = np.asarray(embedding, np.float32).tolist()
        structs.append(raw.pinna_voice(c_string(name), (ctypes.c_float * len(values))(*values), len(values)))
    return (raw.pinna_voice * len(structs))(*structs)


def milliseconds(seconds: float) -> int:
    return round(seconds * 1000)


def one_of(choices: Mapping[Any, int]) -> Callable[[object], int]:
    def choose(value: object) -> int:
        if value not in choices:
            raise InvalidArgumentError(f"it must be one of {', '.join(map(repr, choices))}")
        return choices[value]

    return choose


# An option that is not here has its field's name and value.
FIELDS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "backend": ("backend", one_of(BACKENDS)),
    "backlog": ("backlog_ms", milliseconds),
    "boost": ("boost", c_strings),
    "chunk": ("chunk_ms", milliseconds),
    "command_templates": ("command_templates", c_lines),
    "commands": ("commands", c_strings),
    "duration": ("duration_ms", milliseconds),
    "earliest": ("earliest_ms", milliseconds),
    "fitted_window": ("fitted_window", one_of(SWITCHES)),
    "low_priority": ("low_priority", one_of(SWITCHES)),
    "max_duration": ("max_duration_ms", milliseconds),
    "min_duration": ("min_duration_ms", milliseconds),
    "offset": ("offset_ms", milliseconds),
    "pause": ("pause_ms", milliseconds),
    "precision": ("precision", one_of(PRECISIONS)),
    "task": ("task", one_of(TASKS)),
    "timestamp_tokens": ("timestamp_tokens", one_of(SWITCHES)),
    "vad": ("speech_detector", one_of(SWITCHES)),
    "voices": ("voices", c_voices),
}
COUNT_FIELDS = {"boost": "boost_count", "commands": "command_count", "voices": "voice_count"}


def set_option(struct: ctypes.Structure, name: str, given: object) -> None:
    field, convert = FIELDS.get(name, (name, lambda value: value))
    value = convert(given)
    is_text = isinstance(value, str | os.PathLike)
    # Only a pointer's default is None, and ctypes would take a number for an address.
    if name not in FIELDS and is_text != (getattr(struct, field) is None):
        hint = ', and a name such as "cuda" goes in `backend`' if name == "device" else ""
        raise TypeError(f"it must be a number{hint}" if is_text else "it must be a string")
    if isinstance(value, str | os.PathLike):
        value = c_string(os.fspath(value))
    setattr(struct, field, value)
    if isinstance(value, int) and getattr(struct, field) != value:  # ctypes drops the bits that do not fit.
        raise InvalidArgumentError("it is out of range")
    if isinstance(value, ctypes.Array):
        setattr(struct, COUNT_FIELDS[name], len(value))


def filled(kind: type[Struct], options: Mapping[str, object]) -> Struct:
    struct = defaults(kind)
    for name, value in options.items():
        try:
            if value is not None:
                set_option(struct, name, value)
        except (TypeError, ValueError, OverflowError) as error:
            shown = "these" if name == "voices" else repr(value)  # A message may be logged, and a voice print must not.
            raise InvalidArgumentError(f"{name} cannot be {shown}: {error}") from None
    return struct


def check_names(options: Mapping[str, object], known: Iterable[str]) -> None:
    if unknown := options.keys() - known:
        raise TypeError(f"there is no option {min(unknown)!r}; the options are {', '.join(known)}")


def transcribe_options(options: TranscribeOptions, handle_of: Callable[[object], int]) -> raw.pinna_transcribe_options:
    check_names(options, TranscribeOptions.__annotations__)
    handles = {name: handle_of(value) for name, value in options.items() if name.endswith("_model") and value}
    return filled(raw.pinna_transcribe_options, {**options, **handles})

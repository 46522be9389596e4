"""What jobs report, as immutable values. Times are in seconds from the start of the audio."""

from dataclasses import dataclass, field
from typing import Literal

from ._options import Backend, Precision

DeviceKind = Literal["cpu", "discrete_gpu", "integrated_gpu", "software_gpu"]


@dataclass(frozen=True)
class Device:
    """A device or, if `unavailable` gives a reason, a back end that cannot run on this machine."""

    backend: Backend
    index: int
    kind: DeviceKind
    name: str
    driver: str
    memory_bytes: int
    kernel_sets: list[str]
    unavailable: str | None


@dataclass(frozen=True)
class ModelInfo:
    """Describes a model. `width` is the number of floats in an encoder frame, and `device` is where it is loaded."""

    family: str
    name: str
    languages: list[str] = field(repr=False)
    width: int
    frames_per_second: float
    precision: Precision
    memory_bytes: int
    device: Device | None


@dataclass(frozen=True)
class Span:
    start: float
    end: float


@dataclass(frozen=True)
class Letter(Span):
    """A letter or a digit of an aligned word. Its probability is 0 if the model's alphabet lacks it."""

    text: str
    probability: float


@dataclass(frozen=True)
class Word(Span):
    """A word, with its leading space and its punctuation."""

    text: str
    probability: float
    letters: tuple[Letter, ...] = field(default=(), kw_only=True, repr=False)
    """Only `Model.align` and `align_model` give these."""
    unspoken: bool = field(default=False, kw_only=True)
    """Whether the word is in the script, but not in the audio."""
    speaker: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Token(Word):
    """A token. A `special` one, such as a timestamp, has no text."""

    id: int
    special: bool


@dataclass(frozen=True)
class Segment(Span):
    """Final text, with its leading space. It has `words` in a live stream, or if word times were asked for."""

    text: str
    language: str
    words: list[Word]
    tokens: list[Token] = field(repr=False)
    mean_logprob: float
    no_speech_probability: float
    line: int | None = field(default=None, kw_only=True)
    """The number of an aligned script's line, counted from 1."""
    speaker: str | None = field(default=None, kw_only=True)
    """An enrolled voice's name or a number such as "0", with `speaker_model` or `separate_channels`."""


@dataclass(frozen=True)
class Command(Span):
    """An utterance that was matched against the commands. `index` is None if it is none of them.

    The phrases are numbered first, and then the templates. `list_number` counts the calls of `Stream.set_commands`
    before the utterance. `heard` is what the model wrote when it was free to write anything.
    """

    index: int | None
    text: str
    slots: dict[str, int | str]
    heard: str
    score: float
    list_number: int
    speaker: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Language:
    """The first language that was spoken, such as "en"."""

    code: str
    probability: float


@dataclass(frozen=True)
class Speech(Span):
    """The VAD found speech here in a recording."""


@dataclass(frozen=True)
class Turn(Span):
    """This speaker talks here in a recording."""

    speaker: str


@dataclass(frozen=True)
class Untranscribed(Span):
    """There is speech here, but the model gave no text for it, or the script that is being aligned lacks it."""


@dataclass(frozen=True)
class Unspoken:
    """Nobody speaks this part of a script's line, which would come at `start`. Lines are counted from 1."""

    start: float
    text: str
    line: int


@dataclass(frozen=True)
class SpeechStarted:
    """An utterance has begun in a live stream."""

    start: float


@dataclass(frozen=True)
class SpeechEnded(Span):
    """An utterance has ended in a live stream. Its results may follow."""


@dataclass(frozen=True)
class Tentative:
    """The text after the last segment, which the next tentative text or segment replaces."""

    text: str


@dataclass(frozen=True)
class Dropped(Span):
    """A live stream fell too far behind, and skipped this audio."""


@dataclass(frozen=True)
class UtteranceDone:
    """A live stream has given all its results up to `end`."""

    end: float
    no_speech: bool


Event = (
    Segment
    | Command
    | Language
    | Speech
    | Turn
    | Untranscribed
    | Unspoken
    | SpeechStarted
    | SpeechEnded
    | Tentative
    | Dropped
    | UtteranceDone
)

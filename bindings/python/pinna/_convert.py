"""Copies the C API's events, which last only until the next one is taken."""

import ctypes
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _events as events
from . import _raw as raw
from ._errors import Error, PinnaWarning, error_of
from ._options import BACKENDS, PRECISIONS

Struct = TypeVar("Struct", bound=ctypes.Structure)

DEVICE_KINDS: dict[int, events.DeviceKind] = {
    raw.PINNA_DEVICE_CPU: "cpu",
    raw.PINNA_DEVICE_DISCRETE_GPU: "discrete_gpu",
    raw.PINNA_DEVICE_INTEGRATED_GPU: "integrated_gpu",
    raw.PINNA_DEVICE_SOFTWARE_GPU: "software_gpu",
}
BACKEND_NAMES = {value: name for name, value in BACKENDS.items()}
PRECISION_NAMES = {value: name for name, value in PRECISIONS.items()}


@dataclass(frozen=True)
class Progress:
    fraction: float


@dataclass(frozen=True)
class Done:
    duration: float
    devices: list[events.Device]
    model_info: events.ModelInfo | None
    rows: NDArray[np.float32] | None


@dataclass(frozen=True)
class SourceFailure:
    """Reading the audio raised this exception, which then takes the place of the job's own error."""

    exception: BaseException


# Done and Error end a job.
Report = events.Event | NDArray[np.float32] | Progress | PinnaWarning | SourceFailure | Done | Error


def text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")  # A message may quote a path, which can be any bytes.


def items(array: raw.pinna_array, kind: type[Struct]) -> list[Struct]:
    return [kind.from_address(array.items + index * array.stride) for index in range(array.count)]


def span(item: ctypes.Structure) -> tuple[float, float]:
    return item.from_ms / 1000, item.to_ms / 1000


def speaker_of(item: ctypes.Structure) -> str | None:
    return text(item.speaker) or None


def to_device(device: raw.pinna_device) -> events.Device:
    return events.Device(
        backend=BACKEND_NAMES[device.backend],
        index=device.index,
        kind=DEVICE_KINDS[device.kind],
        name=text(device.name),
        driver=text(device.driver),
        memory_bytes=device.memory_bytes,
        kernel_sets=text(device.kernel_sets).split(),
        unavailable=text(device.unavailable) or None,
    )


def to_model_info(info: raw.pinna_model_info) -> events.ModelInfo:
    return events.ModelInfo(
        family=text(info.family),
        name=text(info.name),
        languages=text(info.languages).split(),
        width=info.width,
        frames_per_second=info.frames_per_second,
        precision=PRECISION_NAMES[info.precision],
        memory_bytes=info.memory_bytes,
        device=to_device(info.device.contents) if info.device else None,
    )


def to_word(word: raw.pinna_word) -> events.Word:
    letters = tuple(
        events.Letter(*span(letter), text(letter.text), letter.probability)
        for letter in items(word.letters, raw.pinna_letter)
    )
    return events.Word(
        *span(word),
        text(word.text),
        word.probability,
        letters=letters,
        unspoken=bool(word.unspoken),
        speaker=speaker_of(word),
    )


def to_segment(event: raw.pinna_event) -> events.Segment:
    words = [to_word(word) for word in items(event.words, raw.pinna_word)]
    tokens = [
        events.Token(*span(token), text(token.text), token.probability, token.id, bool(token.special))
        for token in items(event.tokens, raw.pinna_token)
    ]
    scores = event.mean_logprob, event.no_speech_probability
    return events.Segment(
        *span(event),
        text(event.text),
        text(event.language),
        words,
        tokens,
        *scores,
        line=event.line or None,
        speaker=speaker_of(event),
    )


def to_command(event: raw.pinna_event) -> events.Command:
    slots = items(event.slot_values, raw.pinna_slot)
    return events.Command(
        *span(event),
        index=event.command if event.command >= 0 else None,
        text=text(event.text),
        slots={text(slot.name): slot.number if slot.is_number else text(slot.text) for slot in slots},
        heard=text(event.heard),
        score=event.probability,
        list_number=event.command_list,
        speaker=speaker_of(event),
    )


def to_frames(frames: raw.pinna_array) -> NDArray[np.float32]:
    copy = ctypes.string_at(frames.items, frames.count * frames.stride)
    return np.frombuffer(copy, np.float32).reshape(frames.count, frames.stride // 4)


def to_report(event: raw.pinna_event) -> Report | None:
    """Returns None for an event that has nothing for Python."""
    match event.type:
        case raw.PINNA_EVENT_DONE:
            devices = [to_device(device) for device in items(event.devices, raw.pinna_device)]
            model_info = to_model_info(event.model_info.contents) if event.model_info else None
            return Done(
                event.to_ms / 1000, devices, model_info, to_frames(event.frames) if event.frames.count else None
            )
        case raw.PINNA_EVENT_FAILED | raw.PINNA_EVENT_CANCELLED:
            return error_of(event.status, text(event.text))
        case raw.PINNA_EVENT_PROGRESS if event.progress >= 0:
            return Progress(event.progress)
        case raw.PINNA_EVENT_WARNING:
            return PinnaWarning(text(event.text))
        case raw.PINNA_EVENT_LANGUAGE:
            return events.Language(text(event.text), event.probability)
        case raw.PINNA_EVENT_SPEECH:
            return events.Speech(*span(event))
        case raw.PINNA_EVENT_TURN:
            return events.Turn(*span(event), text(event.speaker))
        case raw.PINNA_EVENT_SEGMENT:
            return to_segment(event)
        case raw.PINNA_EVENT_FRAMES:
            return to_frames(event.frames)
        case raw.PINNA_EVENT_SPEECH_STARTED:
            return events.SpeechStarted(event.from_ms / 1000)
        case raw.PINNA_EVENT_SPEECH_ENDED:
            return events.SpeechEnded(*span(event))
        case raw.PINNA_EVENT_TENTATIVE:
            return events.Tentative(text(event.text))
        case raw.PINNA_EVENT_COMMAND:
            return to_command(event)
        case raw.PINNA_EVENT_DROPPED:
            return events.Dropped(*span(event))
        case raw.PINNA_EVENT_UTTERANCE_DONE:
            return events.UtteranceDone(event.to_ms / 1000, bool(event.no_speech))
        case raw.PINNA_EVENT_UNSPOKEN:
            return events.Unspoken(event.from_ms / 1000, text(event.text), event.line)
        case raw.PINNA_EVENT_UNTRANSCRIBED:
            return events.Untranscribed(*span(event))
    return None

"""Reads and writes 16 kHz mono sound, and changes it as rooms and telephone lines do."""

import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

RATE = 16_000
RAW_FORMAT = ["-f", "f64le", "-ar", str(RATE), "-ac", "1"]

Samples = NDArray[np.float64]


def ffmpeg(*arguments: str, data: bytes = b"") -> bytes:
    command = ["ffmpeg", "-v", "error", *arguments, "-"]
    try:
        output: bytes = subprocess.check_output(command, input=data)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"FFmpeg failed: {error}")
    return output


def read(path: Path, max_seconds: float) -> Samples:
    return np.frombuffer(ffmpeg("-i", str(path.resolve()), "-t", str(max_seconds), *RAW_FORMAT))


def as_pcm16(samples: Samples) -> bytes:
    return bytes((samples.clip(-1, 1) * 32767).round().astype("<i2"))


def write(samples: Samples, path: Path) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(as_pcm16(samples))


def duration(samples: Samples) -> float:
    return len(samples) / RATE


def silence(seconds: float) -> Samples:
    return np.zeros(round(seconds * RATE))


def excerpt(samples: Samples, start: float, end: float, fade_seconds: float) -> Samples:
    """Both ends are faded, because a bare cut would click."""
    part = samples[round(start * RATE) : round(end * RATE)]
    rise = np.minimum(np.arange(len(part)) / (fade_seconds * RATE), 1)
    return part * rise * rise[::-1]


def at_level(samples: Samples, decibels: float) -> Samples:
    """Sets the root mean square, relative to full scale."""
    return samples * (float(10 ** (decibels / 20)) / max(float(samples.std()), 1e-9))


def at_speed(samples: Samples, factor: float) -> Samples:
    """Changes the pace and the pitch together."""
    length = round(len(samples) / factor)
    return np.fft.irfft(np.fft.rfft(samples), length) / factor


def room_noise(length: int, generator: np.random.Generator) -> Samples:
    """Pink noise, kept flat below 100 Hz so that its level is not mostly inaudible rumble."""
    spectrum = np.fft.rfft(generator.standard_normal(length))
    hertz = np.fft.rfftfreq(length, 1 / RATE).clip(min=100)
    return np.fft.irfft(spectrum / np.sqrt(hertz), length)


def reverberate(samples: Samples, decay_seconds: float, generator: np.random.Generator) -> Samples:
    """Adds echoes that fall by 60 dB in the given time, and that carry half as much energy as the direct sound."""
    taps = round(decay_seconds * RATE)
    response = generator.standard_normal(taps) * np.logspace(0, -3, taps)
    response *= np.sqrt(0.5) / np.linalg.norm(response)
    response[0] = 1
    length = len(samples) + taps
    return np.fft.irfft(np.fft.rfft(samples, length) * np.fft.rfft(response, length), length)


def over_telephone(samples: Samples) -> Samples:
    """Keeps 300 to 3400 Hz and passes it through G.711, as a fixed line does."""
    line = ["-f", "mulaw", "-ar", "8000"]
    coded = ffmpeg(*RAW_FORMAT, "-i", "-", "-af", "highpass=300,lowpass=3400", *line, data=samples.tobytes())
    return np.frombuffer(ffmpeg(*line, "-i", "-", *RAW_FORMAT, data=coded))

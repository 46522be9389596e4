"""Helpers for tests that run the programs: the paths of programs and speech, and the comparison of transcripts."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("PINNA_BUILD", ROOT / "build")) / "bin"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
TINY = Path(os.environ.get("PINNA_TEST_MODEL", CACHE / "pinna/models/tiny"))
SPEECH = Path(os.environ.get("PINNA_TEST_SPEECH", "/usr/share/pocketsphinx/test/data"))
NEMOTRON = ROOT / "tests/models/parakeet/data/nemotron"  # This tiny model knows a few clips by heart.
SAMPLE = ROOT / "demo/sample/sample.ogg"
SAMPLE_TEXT = (
    "welcome this short recording was turned into text on your own computer and nothing was sent anywhere "
    "try it next with a meeting a lecture or a note to yourself"
)
NUMBERS = {"5": "five", "7": "seven", "10": "ten"}
PATIENCE_SECONDS = 300


def book(number: str) -> Path:
    """Returns the recording of a sentence of "Sense and Sensibility": 0870, 0880, 0890, 0920 or 0930."""
    return SPEECH / f"librivox/sense_and_sensibility_01_austen_64kb-{number}.wav"


def plain(text: str) -> str:
    """Returns the text without case or punctuation, and with the playing cards' numbers in words."""
    return " ".join(NUMBERS.get(word, word) for word in re.findall(r"[\w']+", text.lower()))


def pinna(*arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:  # noqa: ANN401
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    command = [BIN / "pinna", *map(str, arguments)]
    return subprocess.run(command, encoding="utf-8", timeout=PATIENCE_SECONDS, check=False, **options)


def sox(*arguments: object) -> None:
    subprocess.run(["sox", "-R", "-V1", *map(str, arguments)], check=True)


def ffmpeg(*arguments: object) -> bytes:
    return subprocess.check_output(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)])


def environment(**changes: object) -> dict[str, str]:
    return {**os.environ, **{name: str(value) for name, value in changes.items()}}


def microphone_environment(audio: Path, folder: Path) -> dict[str, str]:
    """Makes SDL's disk driver the sound system: it records `audio`, then silence, and plays into a file."""
    (folder / "microphone.raw").write_bytes(ffmpeg("-i", audio, "-ac", 1, "-ar", 16000, "-f", "f32le", "-"))
    return {
        "SDL_AUDIODRIVER": "disk",
        "SDL_DISKAUDIOFILEIN": str(folder / "microphone.raw"),
        "SDL_DISKAUDIOFILE": str(folder / "loudspeaker.raw"),
    }

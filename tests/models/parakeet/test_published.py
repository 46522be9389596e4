"""The published weights, on real speech. `scripts/check-all parakeet` downloads them and runs this file."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from programs import BIN, ROOT, SAMPLE, SAMPLE_TEXT, SPEECH, book, pinna, plain, sox

MODELS = os.environ.get("PINNA_PARAKEET_MODELS", "parakeet-tdt-0.6b-v3 parakeet-ctc-0.6b").split()
TDT, CTC = MODELS
CORPUS = os.environ.get("PINNA_TEST_CORPUS")
CARDS = [SPEECH / f"cards/{number}.wav" for number in ("001", "003", "005")]


def transcribe(model: str, *arguments: str | Path) -> str:
    result = pinna("transcribe", "-m", model, "--precision", "fast", "-np", "-nt", *arguments)
    assert result.returncode == 0, result.stderr
    return plain(result.stdout)


@pytest.mark.parametrize("model", MODELS)
def test_a_recording_is_transcribed(model: str) -> None:
    assert transcribe(model, SAMPLE) == SAMPLE_TEXT


@pytest.mark.parametrize("model", MODELS)
def test_commands_are_matched_and_other_speech_is_not(model: str, tmp_path: Path) -> None:
    (tmp_path / "commands.txt").write_text("seven of clubs\nten of clubs\nten of spades\n")
    assert transcribe(model, "--commands", tmp_path / "commands.txt", *CARDS) == "ten of clubs seven of clubs"


def test_speech_for_which_the_reference_gives_nothing_is_transcribed(tmp_path: Path) -> None:
    sox(book("0880"), book("0890"), tmp_path / "both.wav")
    clips = [tmp_path / f"{tenths}.wav" for tenths in range(33, 56)]
    for clip in clips:
        sox(tmp_path / "both.wav", clip, "trim", 0, int(clip.stem) / 10)
    heard = "he was not an ill disposed young man"
    assert transcribe(TDT, "--reference", *clips).count(heard) < len(clips)
    assert transcribe(TDT, *clips).count(heard) == len(clips)


@pytest.mark.skipif(CORPUS is None, reason="PINNA_TEST_CORPUS does not name the corpus of docs/accuracy.md")
@pytest.mark.parametrize(("model", "expected"), [(TDT, {"clean": 9, "noisy": 22}), (CTC, {"clean": 8, "noisy": 28})])
def test_the_word_errors_are_those_of_the_manual(model: str, expected: dict[str, int]) -> None:
    command = [ROOT / "bench/accuracy", CORPUS, "--pinna", BIN / "pinna", "--only", *expected]
    table = subprocess.check_output([*command, "--", "-m", model, "--precision", "fast"], text=True)
    errors = {
        group: int(count) for group, count in re.findall(r"^\| (\w+) +\| \d+ +\| \d+ +\| (\d+)", table, re.MULTILINE)
    }
    # Another processor's 8-bit kernels round otherwise, which changes a word or two.
    assert errors == pytest.approx(expected, abs=2)

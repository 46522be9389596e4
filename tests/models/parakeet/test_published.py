"""The published weights, on real speech. `scripts/check-all parakeet` downloads them and runs this file."""

import os
from pathlib import Path

import pytest
from programs import SAMPLE, SAMPLE_TEXT, SPEECH, pinna, plain

MODELS = os.environ.get("PINNA_PARAKEET_MODELS", "parakeet-tdt-0.6b-v3 parakeet-ctc-0.6b").split()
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

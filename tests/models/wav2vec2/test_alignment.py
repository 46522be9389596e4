"""Forced alignment with wav2vec2-base on real speech."""

import json
from pathlib import Path

import pytest
from programs import TINY, book, pinna, sox
from test_real_model import MODEL, ON_MODEL, pytestmark, transcribe  # noqa: F401

SENTENCE = "He was nót an ill-disposed young man."


def starts_of(result: dict) -> dict[str, int]:
    return {word["text"]: word["offsets"]["from"] for segment in result["transcription"] for word in segment["words"]}


def test_a_script_gets_the_times_of_the_models_own_words(tmp_path: Path) -> None:
    sox(book("0930"), book("0880"), tmp_path / "both.wav")
    (tmp_path / "script").write_text(f"{SENTENCE}\nPurple volcanoes juggle quickly.", encoding="utf-8")
    run = pinna("align", *ON_MODEL, tmp_path / "both.wav", "--text", tmp_path / "script", "-ojf", "-of", "-")
    result = json.loads(run.stdout)
    assert [segment["text"] for segment in result["transcription"]] == [" " + SENTENCE]
    assert (len(result["untranscribed"]), result["unspoken"][0]["line"]) == (1, 2)
    heard, starts = starts_of(transcribe(tmp_path / "both.wav")), starts_of(result)
    assert [starts[" nót"], starts[" man."]] == pytest.approx([heard[" NOT"], heard[" MAN"]], abs=40)


@pytest.mark.parametrize("flags", [[], ["--reference"], ["--batch", 2]])
def test_it_times_whispers_words_and_keeps_their_text(flags: list[object]) -> None:
    command = ["transcribe", "-m", TINY, "--backend", "cpu", "-bs", 1, "-ojf", "-of", "-", book("0880"), *flags]
    own = starts_of(json.loads(pinna(*command).stdout))
    aligned = starts_of(json.loads(pinna(*command, "--align-model", MODEL).stdout))
    assert list(aligned) == list(own)
    assert aligned[" young"] == pytest.approx(starts_of(transcribe(book("0880")))[" YOUNG"], abs=40)

"""wav2vec2-base on real speech, through each shared pipeline. `scripts/check-all wav2vec2` downloads the model."""

import json
import os
import re
from pathlib import Path

import pytest
from programs import CACHE, SPEECH, book, pinna, plain, sox

MODEL = Path(os.environ.get("PINNA_TEST_WAV2VEC2", CACHE / "pinna/models/wav2vec2-base"))
ON_MODEL = ("-m", MODEL, "--backend", "cpu")
SENTENCE = "he was not an ill disposed young man"

pytestmark = pytest.mark.skipif(not MODEL.exists(), reason="wav2vec2-base has not been downloaded")


def transcribe(*arguments: object) -> dict:
    result = pinna("transcribe", *ON_MODEL, "-ojf", "-of", "-", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def text_of(result: dict) -> str:
    return plain("".join(segment["text"] for segment in result["transcription"]))


def listen(*arguments: object) -> list[dict]:
    result = pinna("listen", *ON_MODEL, "--json", "--speed", 9, *arguments)
    assert result.returncode == 0, result.stderr
    return list(map(json.loads, result.stdout.splitlines()))


def test_a_file_longer_than_the_window_keeps_its_words_and_their_times(tmp_path: Path) -> None:
    sox(book("0880"), tmp_path / "long.wav", "pad", 0, 1, "trim", 0, 3.5, "repeat", 9)
    result = transcribe(tmp_path / "long.wav")
    assert text_of(result) == " ".join([SENTENCE] * 10)
    words = [word for segment in result["transcription"] for word in segment["words"]]
    starts = [word["offsets"]["from"] for word in words if word["text"] == " YOUNG"]
    assert starts == pytest.approx([starts[0] + 3500 * index for index in range(10)], abs=40)


def test_a_live_stream_gives_the_text() -> None:
    events = listen("--from", book("0880"))
    assert plain("".join(event["text"] for event in events if event["type"] == "final")) == SENTENCE


def test_a_boosted_phrase_mends_a_misheard_word_and_others_change_nothing() -> None:
    card = SPEECH / "cards/002.wav"
    assert text_of(transcribe(card, "--boost", "Marianne", "--boost", "king of clubs")) == "four queen of cloves"
    assert text_of(transcribe(card, "--boost", "Marianne", "--boost", "Queen of Clubs")) == "four queen of clubs"


def test_commands_and_templates_match_and_other_speech_does_not(tmp_path: Path) -> None:
    (tmp_path / "list.txt").write_text("Go forward 10 meters\ngo backward ten meters\nhe was not\n")
    (tmp_path / "templates.txt").write_text("{rank: 2..10|ace} of {suit: clubs|hearts} [please]\n")
    flags = ["--commands", tmp_path / "list.txt", "--command-templates", tmp_path / "templates.txt"]
    [match] = transcribe(SPEECH / "cards/003.wav", *flags)["transcription"]
    assert match["slots"] == {"rank": 7, "suit": "clubs"}
    other = transcribe(book("0880"), *flags)
    assert not other["transcription"] and re.search("YOUNG MAN", other["unmatched"][0]["heard"])
    sox("-r", 16000, "-b", 16, "-e", "signed", SPEECH / "goforward.raw", tmp_path / "go.wav")
    assert [event["index"] for event in listen("--from", tmp_path / "go.wav", *flags) if "index" in event] == [0]

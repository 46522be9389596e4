"""Recordings that other transcribers get wrong, with default settings.

PINNA_CASES_MODEL names the model. The results are stated for base, which scripts/check-all runs; CI runs tiny.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path
from typing import Any

import pytest
from harness import assert_refused
from inputs import CUTS_MS, FOREIGN_PATH, NOISES, make_inputs
from programs import TINY, pinna, plain

MODEL = os.environ.get("PINNA_CASES_MODEL", TINY)
FLAGS = ("-m", MODEL, "-l", "en", "-np")
SENTENCE = "he might even have been made amiable himself"
# A phrase that only one of the joined sentences has.
LANDMARKS = ["then leisure to consider", "young man", "rather selfish", "more respectable", "might even have been"]

beyond_tiny = pytest.mark.skipif(MODEL == TINY, reason="tiny mishears this; `scripts/check-all cases` runs base")

Transcript = dict[str, Any]
Transcribe = Callable[..., Transcript]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("inputs")
    make_inputs(folder)
    return folder


@pytest.fixture(scope="module")
def transcribe(inputs: Path) -> Transcribe:
    """An input's full JSON, with the warnings. Every transcript's times are checked on the way."""

    @cache
    def run(name: str, *flags: object) -> Transcript:
        result = pinna(*FLAGS, *flags, "-ojf", "-of", "-", inputs / name)
        assert result.returncode == 0, result.stderr
        transcript = json.loads(result.stdout)
        for parts in (transcript["transcription"], words_of(transcript)):
            times = [
                0,
                *(time for part in parts for time in part["offsets"].values()),
                transcript["result"]["duration_ms"],
            ]
            assert times == sorted(times)
        return transcript | {"warnings": result.stderr}

    return run


def words_of(transcript: Transcript) -> list[dict[str, Any]]:
    return [word for segment in transcript["transcription"] for word in segment["words"]]


def text_of(transcript: Transcript) -> str:
    return plain("".join(segment["text"] for segment in transcript["transcription"]))


def wrong_words(text: str, expected: str) -> int:
    edits = SequenceMatcher(None, text.split(), expected.split()).get_opcodes()
    return sum(
        max(end - start, other_end - other_start)
        for kind, start, end, other_start, other_end in edits
        if kind != "equal"
    )


def assert_sentence(text: str, times: int = 1, slack: int = 0) -> None:
    assert wrong_words(text, " ".join([SENTENCE] * times)) <= slack, text


@pytest.mark.parametrize("prompt", [(), ("--prompt", "Thank you for watching.")])
def test_no_speech_gives_no_text_even_after_a_job_with_speech(
    inputs: Path, tmp_path: Path, prompt: tuple[str, ...]
) -> None:
    names = [f"{name}.wav" for name in NOISES]
    result = pinna(*FLAGS, *prompt, "-nt", "-oj", "--output-dir", tmp_path, "speech.wav", *names, cwd=inputs)
    assert result.returncode == 0
    assert_sentence(plain(result.stdout))
    for name in names:
        saved = json.loads((tmp_path / f"{name}.json").read_text())
        assert (saved["transcription"], saved["result"]["no_speech"]) == ([], True), name


def test_a_single_word(transcribe: Transcribe) -> None:
    transcript = transcribe("word.wav")
    assert text_of(transcript) == "five"
    assert transcript["transcription"][-1]["offsets"]["to"] <= 700


def test_speech_that_starts_late(transcribe: Transcribe) -> None:
    transcript = transcribe("late.wav")
    assert_sentence(text_of(transcript))
    assert 29900 <= words_of(transcript)[0]["offsets"]["from"] <= 30500


def test_a_long_pause(transcribe: Transcribe) -> None:
    transcript = transcribe("pause.wav")
    assert_sentence(text_of(transcript), times=2)
    starts = [word["offsets"]["from"] for word in words_of(transcript) if plain(word["text"]) == "he"]
    assert starts == [pytest.approx(0, abs=500), pytest.approx(63300, abs=500)]


@beyond_tiny
def test_real_repetition_is_no_loop(transcribe: Transcribe) -> None:
    assert text_of(transcribe("again.wav")) == " ".join(["seven of clubs"] * 6)


def test_no_sentence_is_lost_or_doubled_where_windows_join(transcribe: Transcribe) -> None:
    text = text_of(transcribe("joins.wav"))
    assert {phrase: text.count(phrase) for phrase in LANDMARKS} == dict.fromkeys(LANDMARKS, 2), text
    assert text.count("of hearts") == 1, text


def test_output_flags_never_change_the_words(inputs: Path, transcribe: Transcribe) -> None:
    expected = text_of(transcribe("joins.wav"))
    assert plain(pinna(*FLAGS, "-nt", inputs / "joins.wav").stdout) == expected
    assert text_of(transcribe("joins.wav", "-ml", 1)) == expected


@pytest.mark.parametrize("name", CUTS_MS)
def test_a_last_window_of_almost_nothing(transcribe: Transcribe, name: str) -> None:
    transcript = transcribe(f"{name}.wav")
    assert transcript["result"]["duration_ms"] == CUTS_MS[name]
    assert words_of(transcript)[-1]["offsets"]["to"] > 27000


@pytest.mark.parametrize(
    "name",
    [
        *(f"{name}.wav" for name in ("quiet", "offset", "right-only", "phone", "inverted", "stereo44", "extensible")),
        *(f"{name}.wav" for name in ("float48", "rf64", "junk", "really-mp3", "piped")),
        *("speech.m4a", "inverted.m4a", "video.mp4", FOREIGN_PATH),
    ],
)
def test_the_sentence_however_it_was_saved(transcribe: Transcribe, name: str) -> None:
    assert_sentence(text_of(transcribe(name)))
    assert transcribe(name)["warnings"] == ""


@beyond_tiny
def test_clipped_speech(transcribe: Transcribe) -> None:
    assert_sentence(text_of(transcribe("clipped.wav")), slack=1)


def test_standard_input(inputs: Path) -> None:
    with subprocess.Popen(["cat", inputs / "piped.wav"], stdout=subprocess.PIPE) as cat:
        result = pinna(*FLAGS, "-nt", "-f", "-", stdin=cat.stdout)
    assert (result.returncode, result.stderr) == (0, "")
    assert_sentence(plain(result.stdout))


def test_a_recording_that_breaks_off_gives_its_text_and_a_warning(transcribe: Transcribe) -> None:
    transcript = transcribe("broken-off.wav")
    assert transcript["result"]["duration_ms"] == pytest.approx(15624, abs=1)
    assert [phrase for phrase in LANDMARKS if phrase in text_of(transcript)] == LANDMARKS[:3]
    assert "warning" in transcript["warnings"] and "broken-off.wav" in transcript["warnings"]


@pytest.mark.parametrize(
    ("name", "cause"), [("zero.wav", "is empty"), ("page.wav", "is not audio"), ("mute.mp4", "has no audio track")]
)
def test_what_is_not_audio_is_refused(inputs: Path, name: str, cause: str) -> None:
    assert_refused(pinna(*FLAGS, inputs / name), f"{name} {cause}")


def test_a_model_that_is_cut_short_is_refused(inputs: Path, tmp_path: Path) -> None:
    weights = shutil.copytree(TINY, tmp_path / "model") / "model.safetensors"
    for size in (weights.stat().st_size - 100, weights.stat().st_size // 2, 100):
        os.truncate(weights, size)
        assert_refused(pinna("-m", weights.parent, inputs / "speech.wav"), weights)


def test_a_command_is_whole_or_absent(inputs: Path, tmp_path: Path) -> None:
    """cap.ogg is the word "cap", spoken by the voice of the sample."""

    def heard(command: str, audio: Path) -> str:
        (tmp_path / "commands.txt").write_text(command)
        result = pinna(*FLAGS, "--commands", tmp_path / "commands.txt", "-nt", audio)
        assert result.returncode == 0
        return result.stdout.strip()

    cap = Path(__file__).with_name("cap.ogg")
    assert heard("cap", cap) == "cap"
    assert heard("cap the well and go home", cap) == ""
    assert heard("he might even", inputs / "speech.wav") == ""

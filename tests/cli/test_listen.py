"""`pinna listen`, and lists of commands."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from harness import CARD, CARD_TEXT, QUICK, assert_refused, transcribe
from programs import BIN, SPEECH, environment, microphone_environment, pinna, plain, sox

CARDS = "\ufeffTen of Clubs\r\n\r\n  seven  of clubs \rfour of hearts"


@pytest.fixture
def commands(tmp_path: Path) -> Path:
    (tmp_path / "commands.txt").write_bytes(CARDS.encode())
    return tmp_path / "commands.txt"


@pytest.fixture
def two_cards(tmp_path: Path) -> Path:
    """The seven of clubs, a pause, and the ten from 3 s on; in stereo at 44.1 kHz."""
    sox(CARD, tmp_path / "first.wav", "pad", 0, 3, "trim", 0, 3)
    sox(tmp_path / "first.wav", SPEECH / "cards/001.wav", "-r", 44100, "-c", 2, tmp_path / "cards.wav")
    return tmp_path / "cards.wav"


def listen(*arguments: object) -> list[dict]:
    result = pinna("listen", *QUICK, "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_file_is_captioned_in_real_time(two_cards: Path) -> None:
    events = listen("--from", two_cards, "--block-ms", 37)
    assert all({"type", "text", "from_ms", "to_ms", "at_ms"} <= event.keys() for event in events)
    assert all(event["at_ms"] >= event["to_ms"] - 1 for event in events)
    assert [event["type"] for event in events if event["type"].startswith("speech")] == [
        "speech_started",
        "speech_ended",
    ] * 2
    finals = [event for event in events if event["type"] == "final"]
    assert [plain(event["text"]) for event in finals] == [CARD_TEXT, "ten of clubs"]
    assert finals[0]["to_ms"] < 2500 < finals[1]["words"][0]["from_ms"]
    assert events[-1]["type"] == "done"


def test_commands_come_as_they_are_written(two_cards: Path, commands: Path) -> None:
    events = listen("--from", two_cards, "--commands", commands, "--speed", 9)
    assert [event["type"] for event in events].count("utterance_done") == 2
    heard = [event for event in events if event["type"] == "command"]
    assert [(event["index"], event["text"]) for event in heard] == [(1, "seven of clubs"), (0, "Ten of Clubs")]
    assert all(0 < event["score"] <= 1 for event in heard)


def test_transcribe_takes_commands_too(two_cards: Path, commands: Path) -> None:
    assert transcribe(two_cards, "--commands", commands, "-otxt", "-of", "-").stdout == "seven of clubs\nTen of Clubs\n"


def test_a_duration_is_not_taken_for_damage(two_cards: Path, commands: Path) -> None:
    result = transcribe(two_cards, "--commands", commands, "-d", 2500, "-otxt", "-of", "-")
    assert result.stdout == "seven of clubs\n"
    assert "warning" not in result.stderr


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named_as_the_cause(commands: Path, encoding: str) -> None:
    commands.write_bytes("lights on\ncafé".encode(encoding))
    assert_refused(transcribe(CARD, "--commands", commands), commands, "not in UTF-8")


def test_the_microphone_is_captioned_until_an_interrupt(tmp_path: Path) -> None:
    sound = environment(**microphone_environment(CARD, tmp_path))
    with subprocess.Popen(
        [BIN / "pinna", "listen", *map(str, QUICK), "-nt"], env=sound, stdout=subprocess.PIPE, text=True
    ) as process:
        caption = process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert (plain(caption), process.wait()) == (CARD_TEXT, 0)


def test_no_microphone_and_no_file_are_errors(tmp_path: Path) -> None:
    assert_refused(pinna("listen", *QUICK, env=environment(SDL_AUDIODRIVER="none-such")), "no sound system")
    assert_refused(pinna("listen", *QUICK, "--from", tmp_path / "missing.wav"), "missing.wav")

"""Raw samples without a header: as a file, on a pipe and live."""

import json
import math
import struct
import subprocess
from pathlib import Path

import pytest
from harness import CARD, CARD_TEXT, ON_TINY, QUICK, assert_refused, transcribe, transcribe_piped
from programs import BIN, ffmpeg, pinna, plain

S16LE = ("--raw", "s16le", "--rate", "16000")


def raw_card(path: Path, sample_format: str = "s16le", *flags: object) -> Path:
    ffmpeg("-i", CARD, *flags, "-f", sample_format, path)
    return path


@pytest.mark.parametrize("sample_format", ["s24le", "f32le", "mulaw"])
def test_a_file_and_a_pipe_give_the_sentence(tmp_path: Path, sample_format: str) -> None:
    audio = raw_card(tmp_path / "a.pcm", sample_format, "-ar", 22050, "-ac", 2)
    flags = ("--raw", sample_format, "--rate", 22050, "--channels", 2)
    for result in (transcribe("-np", "-nt", *flags, audio), transcribe_piped(audio, *flags)):
        assert (result.returncode, plain(result.stdout), result.stderr) == (0, CARD_TEXT, "")


def test_encode_gives_the_frames_of_the_wav(tmp_path: Path) -> None:
    assert pinna("encode", *ON_TINY, *S16LE, raw_card(tmp_path / "a.pcm"), "-of", tmp_path / "raw").returncode == 0
    assert pinna("encode", *ON_TINY, CARD, "-of", tmp_path / "wav").returncode == 0
    assert (tmp_path / "raw.npy").read_bytes() == (tmp_path / "wav.npy").read_bytes()


def test_listen_captions_a_pipe_that_stays_open(tmp_path: Path) -> None:
    samples = raw_card(tmp_path / "a.pcm", "s16le", "-af", "apad=pad_dur=1.5").read_bytes()
    command = [BIN / "pinna", "listen", *map(str, QUICK), "--json", "--no-tentative", *S16LE]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(samples)
        process.stdin.flush()
        final = next(event for event in map(json.loads, process.stdout) if event["type"] == "final")
        process.stdin.close()
        assert (plain(final["text"]), final["language"], process.wait()) == (CARD_TEXT, "en", 0)


def test_listen_gives_the_speech_before_a_failure_and_then_fails(tmp_path: Path) -> None:
    audio = raw_card(tmp_path / "a.pcm", "f32le")
    audio.write_bytes(audio.read_bytes() + struct.pack("<f", math.nan) * 100)
    result = pinna("listen", *QUICK, "--json", "--no-tentative", "--raw", "f32le", "--rate", 16000, "--from", audio)
    finals = [event["text"] for event in map(json.loads, result.stdout.splitlines()) if event["type"] == "final"]
    assert (plain("".join(finals)), result.returncode) == (CARD_TEXT, 1)
    assert "a.pcm" in result.stderr


def test_listen_refuses_an_unreadable_input_before_it_loads_the_model(tmp_path: Path) -> None:
    result = pinna("listen", "-m", tmp_path / "missing.bin", "--from", raw_card(tmp_path / "a.pcm"))
    assert_refused(result, "a.pcm", "--raw")


@pytest.mark.parametrize("name", ["a.pcm", "a.raw", "a.sw"])
def test_without_a_stated_format_the_error_names_the_flags(tmp_path: Path, name: str) -> None:
    assert_refused(transcribe(raw_card(tmp_path / name)), name, "--raw", "--rate", "--channels")

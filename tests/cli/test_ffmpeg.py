"""What goes through FFmpeg: standard input, pipes and video."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import CARD, CARD_TEXT, assert_refused, transcribe
from programs import ffmpeg, plain

LENGTH_FIELD = slice(40, 44)  # of a WAV with the plainest header


def transcribe_piped(audio: Path, *flags: object) -> subprocess.CompletedProcess[str]:
    with subprocess.Popen(["cat", audio], stdout=subprocess.PIPE) as cat:
        return transcribe("-np", "-nt", *flags, "-", stdin=cat.stdout)


def test_an_mp4_with_its_index_at_the_end_needs_a_file(tmp_path: Path) -> None:
    audio = tmp_path / "a.m4a"
    ffmpeg("-i", CARD, "-ar", 96000, "-ac", 2, "-c:a", "alac", audio)  # too large for FFmpeg's buffer
    assert_refused(transcribe_piped(audio, "-otxt", "-of", tmp_path / "a"), "standard input", "pass the file by name")
    assert os.listdir(tmp_path) == [audio.name]
    with audio.open("rb") as file:
        result = transcribe("-np", "-nt", "-", stdin=file)
    assert (result.returncode, plain(result.stdout), result.stderr) == (0, CARD_TEXT, "")


def test_sound_that_starts_late_keeps_the_videos_times(tmp_path: Path) -> None:
    ffmpeg("-f", "lavfi", "-i", "color=s=64x64:d=7:r=5", "-itsoffset", 5, "-i", CARD, tmp_path / "a.mp4")
    (segment,) = json.loads(transcribe(tmp_path / "a.mp4", "-oj", "-of", "-").stdout)["transcription"]
    assert plain(segment["text"]) == CARD_TEXT
    assert segment["offsets"]["from"] == pytest.approx(5000, abs=500)


def test_a_wav_that_is_cut_off_warns_on_a_pipe(tmp_path: Path) -> None:
    (tmp_path / "a.wav").write_bytes(CARD.read_bytes()[:-1000])
    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen(["cp", tmp_path / "a.wav", tmp_path / "pipe"]):
        named = transcribe("-nt", tmp_path / "pipe")
    for result in (named, transcribe_piped(tmp_path / "a.wav")):
        assert (result.returncode, plain(result.stdout)) == (0, CARD_TEXT)
        assert "is damaged or cut short" in result.stderr


@pytest.mark.parametrize("length", [None, 0xFFFFFFFF, 0x7FFFF000], ids=["true", "as-ffmpeg", "as-sox"])
def test_a_whole_wav_does_not_warn_whatever_length_it_states(tmp_path: Path, length: int | None) -> None:
    data = bytearray(CARD.read_bytes())
    if length:
        data[LENGTH_FIELD] = length.to_bytes(4, "little")
    (tmp_path / "a.wav").write_bytes(data)
    result = transcribe_piped(tmp_path / "a.wav")
    assert (result.returncode, plain(result.stdout), result.stderr) == (0, CARD_TEXT, "")

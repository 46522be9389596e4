"""What goes through FFmpeg: standard input, pipes, video, tracks and damage."""

import json
import os
import re
import subprocess
import wave
from pathlib import Path

import pytest
from harness import CARD, CARD_TEXT, assert_refused, transcribe, transcribe_piped
from programs import SPEECH, book, ffmpeg, plain, sox

LENGTH_FIELD = slice(40, 44)  # These bytes state the length of the samples in a WAV with the plainest header.


def test_an_mp4_with_its_index_at_the_end_needs_a_file(tmp_path: Path) -> None:
    audio = tmp_path / "a.m4a"
    ffmpeg("-i", CARD, "-ar", 96000, "-ac", 2, "-c:a", "alac", audio)  # This is too large for FFmpeg to buffer.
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


def two_tracks(path: Path, *, default: int | None) -> Path:
    """The first track is the seven of clubs in mono, and the second is the ten in stereo."""
    marks = [word for track in (0, 1) for word in (f"-disposition:a:{track}", "default" if track == default else 0)]
    tracks = ("-map", 0, "-map", 1, "-ac:a:1", 2, "-metadata:s:a:1", "language=eng")
    ffmpeg("-i", CARD, "-i", SPEECH / "cards/001.wav", *tracks, *marks, path)
    return path


def test_the_default_track_is_used_with_a_note_and_track_chooses_another(tmp_path: Path) -> None:
    audio = two_tracks(tmp_path / "a.mka", default=1)
    for result in (transcribe("-np", "-nt", audio), transcribe_piped(audio)):
        assert plain(result.stdout) == "ten of clubs"
        assert "audio tracks 1, 2 (eng); track 2 is used" in result.stderr and "--track" in result.stderr
    result = transcribe("-np", "-nt", "--track", 1, audio)
    assert (plain(result.stdout), result.stderr) == (CARD_TEXT, "")
    assert_refused(transcribe("--track", 3, audio), "has no audio track 3, only 1, 2 (eng)")
    assert_refused(transcribe("--track", 2, CARD), "has no audio track 2, only 1")


@pytest.mark.parametrize("name", ["a.ts", "a.ogg"])
def test_without_a_default_the_first_track_is_used(tmp_path: Path, name: str) -> None:
    result = transcribe("-np", "-nt", two_tracks(tmp_path / name, default=None))
    assert plain(result.stdout) == CARD_TEXT
    assert "track 1 is used" in result.stderr


def test_the_pauses_of_an_amr_call_are_not_damage(tmp_path: Path) -> None:
    """sox encodes with DTX. Most of this call is such pauses, which FFmpeg's decoder reports as errors."""
    sox(book("0880"), "-r", 8000, "-t", "amr-nb", tmp_path / "a.amr", "pad", 9, 1)
    result = transcribe("-np", "-oj", "-of", "-", tmp_path / "a.amr")
    assert (result.returncode, result.stderr) == (0, "")
    (segment,) = json.loads(result.stdout)["transcription"]
    assert "young man" in segment["text"]
    assert segment["offsets"]["to"] == pytest.approx(12000, abs=700)


def with_a_hole(path: Path, *flags: object) -> Path:
    """Encodes a card, 24 s of faint noise and a card at 26 s, and zeroes the file from 20% to 70% of its bytes."""
    sox(CARD, path.with_name("first.wav"), "pad", 0, 26, "trim", 0, 26)
    sox(path.with_name("first.wav"), SPEECH / "cards/001.wav", path.with_name("both.wav"))
    noise = ("-f", "lavfi", "-i", "anoisesrc=a=0.002:r=16000:seed=1", "-filter_complex", "amix=duration=first")
    ffmpeg("-i", path.with_name("both.wav"), *noise, "-c:a", "aac", "-b:a", "32k", *flags, path)
    data = bytearray(path.read_bytes())
    start, end = len(data) * 2 // 10, len(data) * 7 // 10
    data[start:end] = bytes(end - start)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("name", ["a.m4a", "a.mkv", "a.ts"])
def test_damage_in_mid_file_is_placed_and_later_times_stay_right(tmp_path: Path, name: str) -> None:
    audio = with_a_hole(tmp_path / name, "-cluster_time_limit", 1000)
    result = transcribe("-np", "-ojf", "-of", "-", audio)
    place = re.search(r"warning: .* has no audio from 00:00:([\d.]+) to 00:00:([\d.]+)", result.stderr)
    assert [float(seconds) for seconds in place.groups()] == [pytest.approx(5.4, abs=1), pytest.approx(19.5, abs=1.5)]
    words = [word for segment in json.loads(result.stdout)["transcription"] for word in segment["words"]]
    assert plain("".join(word["text"] for word in words)) == f"{CARD_TEXT} ten of clubs"
    assert words[-1]["offsets"]["from"] == pytest.approx(26500, abs=500)


def test_damage_in_a_format_without_timestamps_says_that_times_may_be_early(tmp_path: Path) -> None:
    result = transcribe("-np", with_a_hole(tmp_path / "a.aac"))
    assert re.search(r"is damaged or joined at 00:00:0[456].* later times may be early", result.stderr)


def test_a_change_of_channels_in_mid_stream_adds_no_time(tmp_path: Path) -> None:
    """Broadcasts switch between stereo and surround sound, and FFmpeg then restarts its filters."""
    parts = [ffmpeg("-i", CARD, "-ar", 48000, "-ac", channels, "-f", "ac3", "-") for channels in (2, 6)]
    (tmp_path / "a.ac3").write_bytes(b"".join(parts))
    result = transcribe("-np", "-oj", "-of", "-", tmp_path / "a.ac3")
    with wave.open(str(CARD)) as card:
        card_ms = 1000 * card.getnframes() / card.getframerate()
    assert json.loads(result.stdout)["result"]["duration_ms"] == pytest.approx(2 * card_ms, abs=100)
    assert result.stderr == ""


def test_mp3s_of_two_rates_joined_on_a_pipe_keep_their_length(tmp_path: Path) -> None:
    parts = [ffmpeg("-i", book("0880"), "-ar", rate, "-f", "mp3", "-") for rate in (24000, 44100)]
    (tmp_path / "a.mp3").write_bytes(b"".join(parts))
    saved = json.loads(transcribe_piped(tmp_path / "a.mp3", "-oj", "-of", "-").stdout)
    assert saved["result"]["duration_ms"] == pytest.approx(2 * 2990, abs=250)

"""The files that the command writes: their shapes, their names, and that none is lost or half written."""

import ast
import csv
import json
import os
import re
import resource
import shutil
import signal
import struct
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import pytest
from harness import CARD, CARD_TEXT, ON_TINY, QUICK, assert_refused, transcribe
from programs import BIN, PATIENCE_SECONDS, SAMPLE, SAMPLE_TEXT, SPEECH, ffmpeg, pinna, plain, sox

TIMESTAMP_BEGIN = 50364
NPY_HEADER_BYTES = 128


@pytest.fixture(scope="module")
def written(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A folder with the sample's transcript in every format."""
    folder = tmp_path_factory.mktemp("written")
    assert (
        transcribe(SAMPLE, "-otxt", "-osrt", "-ovtt", "-ocsv", "-olrc", "-oj", "-ojf", "-of", folder / "out").returncode
        == 0
    )
    return folder


def clock(ms: int, mark: str) -> str:
    return f"{ms // 3600000:02}:{ms // 60000 % 60:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}"


def test_every_format_holds_the_same_segments(written: Path) -> None:
    segments = json.loads((written / "out.json").read_text())["transcription"]
    rows = [(segment["offsets"]["from"], segment["offsets"]["to"], segment["text"]) for segment in segments]
    assert plain("".join(text for _, _, text in rows)) == SAMPLE_TEXT

    def cues(mark: str) -> list[str]:
        return [f"{clock(start, mark)} --> {clock(end, mark)}\n{text.strip()}\n\n" for start, end, text in rows]

    assert sorted(path.name for path in written.iterdir()) == [
        f"out.{kind}" for kind in ("csv", "json", "lrc", "srt", "txt", "vtt")
    ]
    assert (written / "out.txt").read_text().splitlines() == [text.strip() for _, _, text in rows]
    assert (written / "out.srt").read_text() == "".join(f"{number}\n{cue}" for number, cue in enumerate(cues(","), 1))
    assert (written / "out.vtt").read_text() == "WEBVTT\n\n" + "".join(cues("."))
    assert list(csv.reader((written / "out.csv").read_text().splitlines())) == [
        ["start", "end", "text"],
        *([*map(str, row)] for row in rows),
    ]
    lyrics = [f"[{clock(start, '.')[3:-1]}]{text.strip()}" for start, _, text in rows]
    assert (written / "out.lrc").read_text().splitlines() == ["[by:Pinna]", *lyrics]


def test_full_json_has_tokens_and_words(written: Path) -> None:
    saved = json.loads((written / "out.json").read_text())
    assert (saved["result"]["language"], saved["model"]["type"], saved["params"]["translate"]) == ("en", "tiny", False)
    assert "cpu" in saved["systeminfo"]
    assert saved["result"]["duration_ms"] == pytest.approx(11048, abs=1)
    assert saved["transcription"][0]["tokens"][0]["id"] >= TIMESTAMP_BEGIN
    for segment in saved["transcription"]:
        for parts in (segment["tokens"], segment["words"]):
            assert "".join(part["text"] for part in parts) == segment["text"]
            assert all(
                0 <= part["p"] <= 1 and part["timestamps"]["to"] == clock(part["offsets"]["to"], ",") for part in parts
            )


def test_max_len_cuts_between_words() -> None:
    lines = transcribe(SAMPLE, "-ml", 20, "-otxt", "-of", "-").stdout.splitlines()
    assert plain(" ".join(lines)) == SAMPLE_TEXT
    assert 15 < max(map(len, lines)) <= 20


def test_a_name_need_not_be_utf8(tmp_path: Path) -> None:
    audio = shutil.copy(CARD, tmp_path / os.fsdecode(b"caf\xe9.wav"))
    assert transcribe(audio, "-np", "-otxt").returncode == 0
    assert plain(audio.with_suffix(".wav.txt").read_text()) == CARD_TEXT


def test_files_are_printed_in_order_and_a_bad_one_stops_no_other(tmp_path: Path) -> None:
    (tmp_path / "bad.wav").write_text("<html>404 Not Found</html>\n")
    inputs = [SAMPLE, tmp_path / "bad.wav", tmp_path / "nowhere/missing.wav", CARD]
    result = transcribe("-nt", "-otxt", "--output-dir", tmp_path / "new/out", *inputs)
    assert result.returncode == 1
    assert [plain(line) for line in result.stdout.splitlines()] == [SAMPLE_TEXT, CARD_TEXT]
    assert re.search(
        r"bad\.wav is not audio.*missing\.wav: No such file.*2 of 4 files failed", result.stderr, re.DOTALL
    )
    assert sorted(os.listdir(tmp_path / "new/out")) == ["003.wav.txt", "sample.ogg.txt"]


def test_batch_gives_the_words() -> None:
    assert plain(transcribe(SAMPLE, "--batch", 2, "-nt").stdout) == SAMPLE_TEXT


def test_two_inputs_never_share_an_output(tmp_path: Path) -> None:
    other = shutil.copy(SPEECH / "cards/001.wav", tmp_path / CARD.name)
    assert_refused(transcribe(CARD, other, "-otxt", "-of", "same", "-of", "./same", cwd=tmp_path), "same.txt")
    assert os.listdir(tmp_path) == [CARD.name]
    result = transcribe(CARD, other, "-otxt", "--output-dir", tmp_path)
    assert result.returncode == 1
    assert f"both the output for {CARD} and the output for {other}" in result.stderr
    assert plain((tmp_path / "003.wav.txt").read_text()) == CARD_TEXT


def test_an_input_whose_output_is_blocked_stops_no_other(tmp_path: Path) -> None:
    for name in ("done.wav", "blocked.wav", "new.wav"):
        shutil.copy(CARD, tmp_path / name)
    (tmp_path / "done.wav.txt").write_text("old")
    (tmp_path / "blocked.wav.txt").mkdir()
    result = transcribe("-otxt", "done.wav", "done.wav.txt", "blocked.wav", "new.wav", cwd=tmp_path)
    assert result.returncode == 1
    assert re.search(r"output for done\.wav.*cannot write blocked\.wav\.txt.*3 of 4", result.stderr, re.DOTALL)
    assert (tmp_path / "done.wav.txt").read_text() == "old"
    assert plain((tmp_path / "new.wav.txt").read_text()) == CARD_TEXT


def test_an_output_never_replaces_an_input(tmp_path: Path) -> None:
    audio = shutil.copy(CARD, tmp_path / "a.txt")
    assert_refused(transcribe(audio, "-otxt", "-of", tmp_path / "a"), "an input")
    assert audio.read_bytes() == CARD.read_bytes()


def test_an_output_that_cannot_be_written_is_refused_before_the_model_is_looked_at(tmp_path: Path) -> None:
    (tmp_path / "file").touch()
    (tmp_path / "taken.txt").mkdir()
    for flags in (["-of", tmp_path / "missing/a"], ["-of", tmp_path / "taken"], ["--output-dir", tmp_path / "file/a"]):
        for inputs in ([CARD], [CARD, SAMPLE]):
            assert_refused(transcribe(*inputs, "-otxt", "-m", "none-such", *flags), "cannot", flags[1])
    assert sorted(os.listdir(tmp_path)) == ["file", "taken.txt"]


def test_a_full_disk_keeps_the_old_file(tmp_path: Path) -> None:
    (tmp_path / "a.json").write_text("old")
    result = transcribe(
        CARD, "-ojf", "-of", tmp_path / "a", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))
    )
    assert result.returncode == 1
    assert f"cannot write {tmp_path}/a.json" in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.json", "old")]


def test_a_full_standard_output_is_an_error() -> None:
    with open("/dev/full", "w") as full:
        assert_refused(transcribe(CARD, stdout=full), "standard output")


def test_an_interrupt_leaves_no_file(tmp_path: Path) -> None:
    command = [BIN / "pinna", *map(str, QUICK), "-pp", "-otxt", "-of", tmp_path / "a", "-f", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "progress =" in line)
        assert len(os.listdir(tmp_path)) == 1
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 130
    assert os.listdir(tmp_path) == []


def test_a_name_is_never_taken_for_an_address(tmp_path: Path) -> None:
    (tmp_path / "concat:a|b.m4a").write_bytes(ffmpeg("-i", CARD, "-f", "adts", "-"))
    assert plain(transcribe("-nt", "concat:a|b.m4a", cwd=tmp_path).stdout) == CARD_TEXT


def test_without_ffmpeg_only_its_formats_fail(tmp_path: Path) -> None:
    ffmpeg("-i", CARD, tmp_path / "a.m4a")
    result = transcribe("-nt", CARD, tmp_path / "a.m4a", env={"PATH": str(tmp_path)})
    assert (result.returncode, plain(result.stdout)) == (1, CARD_TEXT)
    assert "a.m4a cannot be decoded: ffmpeg is needed" in result.stderr


def test_encode_writes_fifty_frames_a_second(tmp_path: Path) -> None:
    sox(SAMPLE, tmp_path / "long.wav", "repeat", 2, "trim", 0, 31)
    assert pinna("encode", *ON_TINY, tmp_path / "long.wav", "-of", tmp_path / "out").returncode == 0
    data = (tmp_path / "out.npy").read_bytes()
    magic, header_size = struct.unpack_from("<8sH", data)
    assert magic == b"\x93NUMPY\x01\x00"
    assert ast.literal_eval(data[10 : 10 + header_size].decode()) == {
        "descr": "<f4",
        "fortran_order": False,
        "shape": (1550, 384),
    }
    values = struct.unpack(f"<{1550 * 384}f", data[10 + header_size :])
    assert 0.5 < sum(value * value for value in values) / len(values) < 10  # The frames come out of a layer norm.


def test_asking_for_full_json_changes_no_other_format(written: Path, tmp_path: Path) -> None:
    assert transcribe(SAMPLE, "-osrt", "-of", tmp_path / "a").returncode == 0
    assert (tmp_path / "a.srt").read_text() == (written / "out.srt").read_text()


def test_json_has_languages_and_whisper_clis_token_times(written: Path) -> None:
    saved = json.loads((written / "out.json").read_text())
    assert ({segment["language"] for segment in saved["transcription"]}, saved["untranscribed"]) == ({"en"}, [])
    model = saved["model"]
    assert (model["multilingual"], model["audio"]["ctx"], model["text"]["ctx"]) == (True, 1500, 448)
    assert "ftype" not in model  # Only a ggml file has one.
    for token in (token for segment in saved["transcription"] for token in segment["tokens"]):
        assert token["t_dtw"] == (-1 if token["id"] >= TIMESTAMP_BEGIN else token["offsets"]["to"] // 10)


def test_no_timestamps_gives_a_line_for_a_silent_file_too(tmp_path: Path) -> None:
    sox("-D", "-n", "-r", 16000, "-b", 16, tmp_path / "silence.wav", "trim", 0, 1)
    lines = transcribe("-nt", CARD, tmp_path / "silence.wav", CARD).stdout.splitlines()
    assert [plain(line) for line in lines] == [CARD_TEXT, "", CARD_TEXT]


def closing(*descriptors: int) -> Callable[[], None]:
    def close() -> None:
        for descriptor in descriptors:
            os.close(descriptor)

    return close


@pytest.mark.parametrize("closed", [(2,), (1,), (0, 1, 2)], ids=str)
def test_closed_standard_descriptors_leave_the_outputs_clean(tmp_path: Path, closed: tuple[int, ...]) -> None:
    ffmpeg("-i", CARD, tmp_path / "a.m4a")
    assert transcribe(tmp_path / "a.m4a", "-pp", "-otxt", preexec_fn=closing(*closed)).returncode == 0
    assert plain((tmp_path / "a.m4a.txt").read_text()) == CARD_TEXT


def test_encode_with_standard_error_closed_writes_only_frames(tmp_path: Path) -> None:
    assert pinna("encode", *ON_TINY, "-pp", CARD, "-of", tmp_path / "a", preexec_fn=closing(2)).returncode == 0
    data = (tmp_path / "a.npy").read_bytes()
    frames, width = ast.literal_eval(data[10:NPY_HEADER_BYTES].decode())["shape"]
    assert len(data) == NPY_HEADER_BYTES + 4 * frames * width > NPY_HEADER_BYTES


def test_a_closed_descriptor_that_is_needed_is_an_error() -> None:
    assert_refused(transcribe(CARD, preexec_fn=closing(1)), "cannot write standard output")
    assert_refused(transcribe("-", preexec_fn=closing(0)), "standard input is closed")


def test_a_fifo_a_device_and_a_link_are_written_through(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "a.txt")
    (tmp_path / "a.srt").symlink_to("/dev/null")
    (tmp_path / "a.vtt").symlink_to("new.vtt")
    (tmp_path / "a.lrc").symlink_to("/dev/stdout")
    (tmp_path / "log").write_text("earlier\n")
    with subprocess.Popen(["cat", tmp_path / "a.txt"], stdout=subprocess.PIPE, text=True) as reader:
        with (tmp_path / "log").open("a") as log:
            result = transcribe(CARD, "-otxt", "-osrt", "-ovtt", "-olrc", "-of", tmp_path / "a", stdout=log)
        assert (result.returncode, plain(reader.stdout.read())) == (0, CARD_TEXT)
    assert (tmp_path / "a.txt").is_fifo()
    assert all((tmp_path / f"a.{kind}").is_symlink() for kind in ("srt", "vtt", "lrc"))
    assert (tmp_path / "new.vtt").read_text().startswith("WEBVTT")
    assert re.match(r"earlier\n.*\[by:Pinna\]", (tmp_path / "log").read_text(), re.DOTALL)


def test_frames_go_through_a_fifo_with_their_true_header(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "a.npy")
    with subprocess.Popen([BIN / "pinna", "encode", *map(str, ON_TINY), CARD, "-of", tmp_path / "a"]) as process:
        data = (tmp_path / "a.npy").read_bytes()
    frames, width = ast.literal_eval(data[10:NPY_HEADER_BYTES].decode())["shape"]
    assert (process.returncode, len(data)) == (0, NPY_HEADER_BYTES + 4 * frames * width)
    assert frames > 0


def test_an_interrupt_ends_the_wait_for_a_fifos_reader(tmp_path: Path) -> None:
    os.mkfifo(tmp_path / "a.txt")
    command = [BIN / "pinna", *map(str, QUICK), "-otxt", "-of", tmp_path / "a", CARD]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.3)
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE_SECONDS) == 130


def test_a_clean_run_removes_a_killed_runs_draft_but_not_a_live_one(tmp_path: Path) -> None:
    command = [BIN / "pinna", *map(str, QUICK), "-pp", "-otxt", "-of", tmp_path / "a", "-f", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "progress =" in line)
        (draft,) = tmp_path.iterdir()
        assert transcribe(CARD, "-otxt", "-of", tmp_path / "b").returncode == 0
        assert draft.exists()
        process.kill()
    assert transcribe(CARD, "-otxt", "-of", tmp_path / "b").returncode == 0
    assert os.listdir(tmp_path) == ["b.txt"]

"""The command line: what is accepted, and what is refused before any work."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import CARD, CARD_TEXT, ON_TINY, QUICK, assert_refused, transcribe
from programs import BIN, ROOT, SAMPLE, SAMPLE_TEXT, TINY, pinna, plain


def test_no_subcommand_means_transcribe_and_prints_timed_lines() -> None:
    result = pinna(*ON_TINY, "-f", SAMPLE)
    assert result.returncode == 0
    lines = [
        re.fullmatch(r"\[\d\d:\d\d:\d\d\.\d{3} --> \d\d:\d\d:\d\d\.\d{3}\]  ( .+)", line)
        for line in result.stdout.splitlines()
    ]
    assert plain("".join(line[1] for line in lines)) == SAMPLE_TEXT
    assert "auto-detected language: en" in result.stderr


def test_no_timestamps_and_no_prints_leave_the_text_alone() -> None:
    result = transcribe("-nt", "-np", CARD)
    assert (plain(result.stdout), result.stderr) == (CARD_TEXT, "")


def test_the_buzz_apps_command_line(tmp_path: Path) -> None:
    audio = shutil.copy(CARD, tmp_path / "a.wav")
    flags = "--print-progress --suppress-nst --max-context 0 --entropy-thold 2.8 --output-json-full --vad --no-gpu"
    result = pinna("--model", TINY, "--language", "en", "--threads", 2, "-f", audio, *flags.split())
    assert result.returncode == 0
    assert "progress = 100%" in result.stderr
    assert "--suppress-nst" in result.stderr and "--entropy-thold" in result.stderr
    segments = json.loads((tmp_path / "a.wav.json").read_text())["transcription"]
    assert plain("".join(token["text"] for segment in segments for token in segment["tokens"])) == CARD_TEXT


def test_every_other_flag_of_whisper_cli_is_taken() -> None:
    flags = (
        "-bo 2 -tp 0 -tpi 0.4 -nf -mc -1 -ac 0 -et 2.4 -lpt -1.0 -nth 0.6 -sns -sow -vm x.bin -fa -nfa -dtw tiny -p 1"
    )
    result = transcribe(*flags.split(), "-nt", "--prompt", "Cards.", "--seed=3", "-dev", 0, CARD)
    assert plain(result.stdout) == CARD_TEXT
    assert result.stderr.count("is ignored") == 8


def test_whisper_clis_grammar_and_karaoke_flags_are_taken() -> None:
    flags = "--suppress-regex x --grammar a.gbnf --grammar-rule root --grammar-penalty 50 -owts -fp a.ttf"
    result = transcribe(*flags.split(), "-nt", CARD)
    assert (result.returncode, plain(result.stdout), result.stderr.count("is ignored")) == (0, CARD_TEXT, 6)


def test_offset_and_duration_keep_the_inputs_timeline() -> None:
    result = transcribe("-ot", 6900, "-d", 4100, "-oj", "-of", "-", SAMPLE)
    segments = json.loads(result.stdout)["transcription"]
    assert plain("".join(segment["text"] for segment in segments)).endswith("a lecture or a note to yourself")
    assert "Welcome" not in result.stdout
    assert 6900 <= segments[0]["offsets"]["from"] <= segments[-1]["offsets"]["to"] <= 11000


def test_detect_language_prints_only_that() -> None:
    assert pinna(*ON_TINY, "-dl", SAMPLE).stdout == "en\n"


def test_detect_language_leaves_a_transcript_alone(tmp_path: Path) -> None:
    (tmp_path / "a.txt").write_text("old")
    result = pinna(*ON_TINY, "-dl", "-otxt", "-osrt", "-of", tmp_path / "a", SAMPLE)
    assert (result.returncode, result.stdout) == (0, "en\n")
    assert "no file is written" in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--frobnicate"], "unknown flag --frobnicate"),
        (["--lang", "en"], "unknown flag --lang"),
        (["-osrtx"], "unknown flag -osrtx"),
        (["--json"], "unknown flag --json"),
        (["-t", "two"], "-t takes a whole number"),
        (["-tp", "0,5"], "-tp takes a number from 0 to 1, not '0,5'"),
        (["-tp", "nan"], "-tp takes a number"),
        (["--backend", "metal"], "one of auto, cpu, cuda, vulkan"),
        (["--backend", "cuda", "-ng"], "contradicts"),
        (["-l", "klingon"], "klingon"),
        (["--kernels", "none-such"], "none-such"),
        (["-m", "none-such.bin"], "none-such.bin"),
        (["--commands", "none-such.txt"], "none-such.txt"),
        (["-of", "a", "-of", "b", "-otxt"], "more -of names than inputs"),
        (["-of", "-", "-otxt", "-osrt"], "only one format"),
        (["-tr", "--task", "transcribe"], "contradicts"),
        (["--raw", "s16le"], "--raw needs the sample rate"),
        (["--raw", "s17le", "--rate", "8000"], "one of s16le, s24le"),
        (["--channels", "2"], "they need --raw"),
        (["-m"], "-m needs a value"),
    ],
)
def test_a_wrong_command_line_is_refused(flags: list[str], message: str) -> None:
    assert_refused(transcribe(CARD, *flags), message)


def test_no_input_is_refused() -> None:
    assert_refused(pinna(*QUICK), "no audio file")
    assert_refused(pinna("-m", "none-such", "missing.wav"), "missing.wav: No such file")


def test_a_file_may_be_named_like_a_flag(tmp_path: Path) -> None:
    shutil.copy(CARD, tmp_path / "-nt")
    assert "-->" in transcribe("--", "-nt", cwd=tmp_path).stdout


def test_devices_lists_the_cpu_and_accounts_for_every_back_end() -> None:
    result = pinna("devices")
    assert result.returncode == 0
    assert re.search(r"^cpu +0  .+ \(CPU, .+B\); kernels: \w", result.stdout, re.MULTILINE)
    for backend in ("cuda", "vulkan"):
        assert re.search(rf"^{backend} +(0  \S|-  unavailable: \S)", result.stdout, re.MULTILINE)
    for backend, reason in re.findall(r"^(\w+) +-  unavailable: (.+)", result.stdout, re.MULTILINE):
        assert_refused(transcribe(CARD, "--backend", backend), reason)


@pytest.mark.parametrize(
    "command", ["transcribe", "listen", "encode", "inspect", "convert", "align", "diarize", "embed"]
)
def test_the_manual_has_every_flag_of_the_help(command: str) -> None:
    manual = (ROOT / "docs/cli.md").read_text() + (ROOT / "docs/subtitles.md").read_text()
    flags = re.findall(r"^  (?:-\w+,)? +(--[\w-]+)", pinna(command, "--help").stdout, re.MULTILINE)
    assert len(flags) > 10
    assert [flag for flag in flags if not re.search(rf"{flag}[` ]", manual)] == []


def test_the_command_starts_without_sdl() -> None:
    assert "SDL" not in subprocess.check_output(["ldd", BIN / "pinna"], text=True)


def test_a_lone_at_file_holds_the_arguments(tmp_path: Path) -> None:
    shutil.copy(CARD, tmp_path / "a card.wav")
    lines = [*map(str, QUICK), "", "--prompt", "", "-nt", "-f", "a card.wav"]
    (tmp_path / "arguments.txt").write_bytes(("\ufeff" + "\r\n".join(lines)).encode())
    assert plain(pinna("@arguments.txt", cwd=tmp_path).stdout) == CARD_TEXT
    assert_refused(pinna("@missing.txt", cwd=tmp_path), "missing.txt")


def test_the_options_for_fine_tunes_and_prompts_are_taken() -> None:
    flags = ("--task", "translate", "--no-timestamp-tokens", "--carry-initial-prompt", "--prompt", "Cards.", "-mc", 0)
    result = transcribe(*flags, "-np", "-oj", "-of", "-", CARD)
    saved = json.loads(result.stdout)
    assert (saved["params"]["translate"], result.stderr) == (True, "")
    assert plain("".join(segment["text"] for segment in saved["transcription"])) == CARD_TEXT


def test_inspect_describes_a_model() -> None:
    rows = dict(re.split(r"  +", line, maxsplit=1) for line in pinna("inspect", TINY).stdout.splitlines())
    assert (rows["family"], rows["shape"], rows["capabilities"]) == ("whisper", "tiny", "transcribe commands encode")
    assert (rows["frames per second"], rows["window frames"], rows["max tokens"]) == ("50", "1500", "448")
    assert_refused(pinna("inspect", "none-such.bin"), "none-such.bin")

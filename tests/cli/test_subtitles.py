"""`--cues`, and `pinna convert`."""

import json
import re

import pytest
from harness import QUICK, assert_refused, transcribe
from programs import book, ffmpeg, pinna

SRT = "1\n00:00:01,000 --> 00:00:02,500\nCafé, 1 < 2 & so\non\n\n2\n01:00:03,000 --> 01:00:04,000\n1984\n\n"
VTT = "WEBVTT\n\n00:00:01.000 --> 00:00:02.500\nCafé, 1 &lt; 2 &amp; so\non\n\n01:00:03.000 --> 01:00:04.000\n1984\n\n"
STYLED_SRT = SRT.replace("Café", r'{\an8}<font color="red"><I>Café</I></font>')
STYLED_VTT = (
    "WEBVTT - a title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nNOTE two\nlines\n\nfirst\n"
    "00:01.000 --> 00:02.500 align:start\n<v Ann>Caf&#233;, <00:01.500><c>1</c> &lt; 2 &amp; so\non\n\n"
    "2\n01:00:03.000 --> 01:00:04.000\n1984"
)
SAVINGS = {
    "plain": lambda text: text.encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "stray blank lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "no blank lines": lambda text: text.replace("\n\n", "\n").strip().encode(),
}


def convert(tmp_path, content, *flags):
    (tmp_path / "in").write_bytes(content.encode() if isinstance(content, str) else content)
    return pinna("convert", tmp_path / "in", "-of", "-", *flags)


@pytest.mark.parametrize("text", [SRT, VTT], ids=["srt", "vtt"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_subtitles_read_the_same_however_they_were_saved(tmp_path, text, saving):
    assert convert(tmp_path, SAVINGS[saving](text), "-osrt").stdout == SRT


@pytest.mark.parametrize(("text", "voice"), [(STYLED_SRT, ""), (STYLED_VTT, "<v Ann>")], ids=["srt", "vtt"])
def test_styling_is_left_out_with_a_note_and_a_voice_is_kept(tmp_path, text, voice):
    result = convert(tmp_path, text, "-ovtt")
    assert (result.stdout, "tags and positions" in result.stderr) == (VTT.replace("Café", voice + "Café"), True)


@pytest.mark.parametrize(
    ("cues", "lines"),
    [
        ("1\n00:01.000 --> 00:02.000\nIt is\n42\n\n00:06.000 --> 00:07.000\nnext", ["It is 42", "next"]),
        ("00:01.000 --> 00:02.000\n \nNOTE THE TIME\n\n", ["NOTE THE TIME"]),
        ("intro\n\n00:09.000 --> 00:10.000\nlate\n\n00:01.000 --> 00:02.000\nearly", ["early", "late"]),
        (
            "00:01.000 --> 00:02.000\n1:23.45\n9:58.12 - a record\n10:30 - 11:30",
            ["1:23.45 9:58.12 - a record 10:30 - 11:30"],
        ),
        ("00:01.000 --> 00:02.000\n<ruby>東京<rt>とうきょう</rt></ruby>へ", ["東京へ"]),
    ],
)
def test_text_is_not_taken_for_markup(tmp_path, cues, lines):
    assert convert(tmp_path, "WEBVTT\n\n" + cues, "-otxt").stdout.splitlines() == lines


def test_another_encoding_must_be_named(tmp_path):
    assert_refused(convert(tmp_path, SRT.encode("cp1252"), "-osrt"), "line 3", "--encoding")
    assert convert(tmp_path, SRT.encode("cp1252"), "-osrt", "--encoding", "windows-1252").stdout == SRT
    japanese = SRT.replace("Café", "喫茶店")
    assert convert(tmp_path, japanese.encode("shift_jis"), "-osrt", "--encoding", "shift_jis").stdout == japanese
    assert_refused(convert(tmp_path, SRT, "-osrt", "--encoding", "elvish"), "ELVISH")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SRT.replace("03,000 -->", "03,000 ->"), "line 7: the times"),
        (SRT.replace("01:00:04", "01:00:64"), "line 7: the times"),
        (SRT.replace("01:00:04", "01:00:02"), "line 7: the cue ends before"),
        (SRT.replace("01:00:03,000 --> 01:00:04,000\n", ""), "line 6: this cue's number"),
        (VTT + "00:03 -> 00:05\nthree", "line 10: the times"),
        (VTT + "00:00:0", "line 10: the times"),
        ("Dear Ann,\n", "line 1: this is not"),
        ('{"transcription": [\n{"text": ,\n', "line 2: this is not valid JSON"),
        ('{"transcription": [{"text": "a"}]}', "segment 1"),
        ('{"cues": []}', "not a transcript"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(tmp_path, text, cause):
    assert_refused(convert(tmp_path, text, "-osrt"), cause)


def test_cues_keep_the_words_and_can_be_built_later(tmp_path):
    narrow = ["--cue-length", 20]
    transcribe(book("0870"), "-ojf", "-of", tmp_path / "whole")
    transcribe(book("0870"), *narrow, "-osrt", "-ovtt", "-of", tmp_path / "cues")
    saved, srt = (tmp_path / "whole.json").read_text(), (tmp_path / "cues.srt").read_text()
    assert convert(tmp_path, saved, "-ojf").stdout == saved
    assert convert(tmp_path, saved, "-osrt", *narrow).stdout == srt
    lines = [line for cue in srt.strip().split("\n\n") for line in cue.splitlines()[2:]]
    assert len(lines) > srt.count("-->") > 1 and max(map(len, lines)) <= 20
    assert " ".join(lines).split() == "".join(each["text"] for each in json.loads(saved)["transcription"]).split()
    for name in ("cues.srt", "cues.vtt"):
        assert ffmpeg("-i", tmp_path / name, "-f", "srt", "-").decode().split() == srt.split()


def test_live_captions_come_as_cues():
    log = pinna("listen", *QUICK, "--json", "--cue-length", 20, "--speed", 20, "--from", book("0870")).stdout
    events = [json.loads(line) for line in log.splitlines()]
    cues, finals = ([each["text"] for each in events if each["type"] == kind] for kind in ("cue", "final"))
    assert len(cues) > 1 and "".join(cues).split() == "".join(finals).split()
    assert not re.search(r"[^\n]{21}", "\n".join(cue.strip() for cue in cues))


def test_contradictory_flags_are_refused():
    assert_refused(transcribe(book("0870"), "--cues", "-ml", 20), "--cue-length")
    assert_refused(transcribe(book("0870"), "--cue-max-ms", 500), "--cue-min-ms")

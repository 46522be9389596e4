"""`pinna align` with Whisper's own alignment."""

import json

import pytest
from harness import ON_TINY, assert_refused, transcribe
from programs import SAMPLE, book, pinna, sox

LINES = [
    "“Welcome!” This short recording was turned into TEXT on your own computer —",
    "and nothing was sent anywhere.",
    "Try it next with a meeting, a lecture, or a note to yourself…",
]
SENTENCE = "He was not an ill-disposed young man,"


def align(tmp_path, audio, script, *flags):
    (tmp_path / "script").write_bytes(script.encode() if isinstance(script, str) else script)
    return pinna("align", *ON_TINY, "-l", "en", audio, "--text", tmp_path / "script", *flags)


def aligned(tmp_path, audio, script, *flags):
    result = align(tmp_path, audio, script, "-ojf", "-of", "-", *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), result.stderr


def starts(segments):
    return [word["offsets"]["from"] for segment in segments for word in segment["words"]]


def test_every_format_has_the_scripts_own_lines(tmp_path):
    formats = ["txt", "srt", "vtt", "csv", "lrc"]
    script = "\r\n\r\n".join(LINES).encode("utf-16")
    result = align(tmp_path, SAMPLE, script, "-ojf", *(f"-o{name}" for name in formats), "-of", tmp_path / "out")
    assert result.returncode == 0 and "warning" not in result.stderr, result.stderr
    for name in formats:
        assert all(line in (tmp_path / f"out.{name}").read_text() for line in LINES)
    segments = json.loads((tmp_path / "out.json").read_text())["transcription"]
    assert {segment["line"]: segment["text"].strip() for segment in segments} == {1: LINES[0], 3: LINES[1], 5: LINES[2]}

    heard = json.loads(transcribe(SAMPLE, "-ojf", "-of", "-").stdout)["transcription"]
    assert starts(segments) == pytest.approx(starts(heard), abs=200)
    for word in segments[1]["words"]:
        letters = word["letters"]
        assert "".join(letter["text"] for letter in letters) == word["text"].strip(" .")
        edges = [word["offsets"]["from"], *(letter["offsets"]["to"] for letter in letters)]
        assert [letter["offsets"]["from"] for letter in letters] + [word["offsets"]["to"]] == edges
        assert word["p"] > 0.2


def test_what_the_script_and_the_speech_do_not_share_is_marked(tmp_path):
    sox(book("0930"), book("0880"), tmp_path / "both.wav")
    added = "Purple volcanoes juggle quickly."
    transcript, messages = aligned(tmp_path, tmp_path / "both.wav", f"{SENTENCE}\n{added}\n", "--cues")
    [cue] = transcript["transcription"]
    assert cue["text"].strip() == SENTENCE
    assert cue["offsets"]["from"] == pytest.approx(3500, abs=300)
    assert [(part["line"], part["text"].strip()) for part in transcript["unspoken"]] == [(2, added)]
    [speech] = transcript["untranscribed"]
    assert speech["offsets"]["from"] < 500 and 2700 < speech["offsets"]["to"] < 3400
    assert f'line 2 is not spoken: "{added}"' in messages and "the script lacks the speech from" in messages


def test_subtitles_serve_as_a_script(tmp_path):
    script = f"1\n00:01:00,000 --> 00:01:02,000\n<i>{SENTENCE}</i>\n"
    [segment] = aligned(tmp_path, book("0880"), script)[0]["transcription"]
    assert segment["text"].strip() == SENTENCE and segment["offsets"]["to"] < 3100


def test_a_script_for_other_audio_is_refused(tmp_path):
    assert_refused(align(tmp_path, book("0880"), "\n".join(LINES), "-osrt", "-of", tmp_path / "out"), "other audio")
    assert not (tmp_path / "out.srt").exists()


@pytest.mark.parametrize(("script", "cause"), [(" \n", "no words"), ("* * *", "no words"), (b"caf\xe9", "--encoding")])
def test_a_bad_script_is_refused(tmp_path, script, cause):
    assert_refused(align(tmp_path, book("0880"), script), cause)


def test_an_endless_word_is_refused(tmp_path):
    assert_refused(align(tmp_path, book("0880"), f"{SENTENCE}\n{'7' * 1001}"), "line 2 of the script has a word")


def test_wrong_arguments_are_refused(tmp_path):
    assert_refused(pinna("align", SAMPLE), "--text")
    assert_refused(align(tmp_path, SAMPLE, SENTENCE, SAMPLE), "one --text for each")
    assert_refused(transcribe(SAMPLE, "--align-model", ON_TINY[1]), "CTC head")


def test_the_script_is_never_overwritten(tmp_path):
    (tmp_path / "talk.txt").write_text(SENTENCE)
    flags = ["--text", tmp_path / "talk.txt", "-otxt", "-of", tmp_path / "talk"]
    assert_refused(pinna("align", *ON_TINY, book("0880"), *flags), "talk.txt")
    assert (tmp_path / "talk.txt").read_text() == SENTENCE

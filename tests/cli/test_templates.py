"""Command templates, in recordings and live."""

import json

import pytest
from harness import CARD, QUICK, assert_refused, transcribe
from programs import SPEECH, book, pinna, plain, sox

TEMPLATES = "# Cards\n{rank: 2..10|ace} of {suit: clubs|hearts} [please]\n"


@pytest.fixture
def templates(tmp_path):
    (tmp_path / "templates.txt").write_text(TEMPLATES)
    return tmp_path / "templates.txt"


def result_of(*arguments):
    return json.loads(transcribe(*arguments, "-oj", "-of", "-").stdout)


def test_a_match_has_slots_and_other_speech_is_listed_apart(templates, tmp_path):
    sox(SPEECH / "cards/001.wav", tmp_path / "ten.wav", "pad", 0, 1)
    sox(tmp_path / "ten.wav", book("0880"), tmp_path / "both.wav")
    result = result_of(tmp_path / "both.wav", "--command-templates", templates)
    [match], [other] = result["transcription"], result["unmatched"]
    assert (match["text"], match["slots"]) == (" 10 of clubs", {"rank": 10, "suit": "clubs"})
    assert plain(match["heard"]) == "ten of clubs"
    assert "young man" in other["heard"] and other["offsets"]["from"] > match["offsets"]["to"]


def test_live_matches_have_slots_and_come_after_the_plain_list(templates, tmp_path):
    (tmp_path / "list.txt").write_text("stop\ngo\n")
    flags = ["--commands", tmp_path / "list.txt", "--command-templates", templates, "--json", "--speed", 9]
    events = map(json.loads, pinna("listen", *QUICK, "--from", CARD, *flags).stdout.splitlines())
    [match] = [event for event in events if event["type"] == "command"]
    assert (match["index"], match["slots"]) == (2, {"rank": 7, "suit": "clubs"})


@pytest.mark.parametrize(
    ("flag", "text"),
    [("--commands", "eleven of clubs\nseventy of clubs"), ("--command-templates", "{n: 8..99} of clubs")],
)
def test_another_number_than_the_one_that_was_heard_is_no_match(flag, text, tmp_path):
    (tmp_path / "commands.txt").write_text(text)
    result = result_of(CARD, flag, tmp_path / "commands.txt")
    assert result["transcription"] == []
    assert plain(result["unmatched"][0]["heard"]) == "seven of clubs"


def test_a_file_from_windows_gives_the_same(templates):
    clean = result_of(CARD, "--command-templates", templates)["transcription"]
    templates.write_bytes(TEMPLATES.replace("\n", " \r\n").encode("utf-8-sig"))
    assert result_of(CARD, "--command-templates", templates)["transcription"] == clean != []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"stop\ngo {far", "line 2, column 4"),
        (b"\n", "no templates"),
        (b"# go", "only comments"),
        (b"caf\xe9", "UTF-8"),
    ],
)
def test_a_wrong_file_is_refused(templates, content, cause):
    templates.write_bytes(content)
    assert_refused(transcribe(CARD, "--command-templates", templates), cause)

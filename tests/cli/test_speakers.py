"""Channels, and CAM++ on random weights. The tests of real voices need PINNA_TEST_SPEAKER_MODEL to name a real one."""

import csv
import json
import math
import os
import re
from pathlib import Path

import pytest
from campplus import random_weights, save_random
from checkpoints import save_pytorch
from harness import CARD, CARD_TEXT, QUICK, assert_refused, transcribe, transcribe_piped
from hub import serve
from programs import SPEECH, TINY, book, environment, pinna, plain, sox

EXPECTED = json.loads(Path(__file__).with_name("campplus_expected.json").read_text())
REAL_MODEL = os.environ.get("PINNA_TEST_SPEAKER_MODEL")
CARDS = SPEECH / "cards/005.wav"
CARDS_TEXT = r"\w+ of spades .* seven of hearts"
ON_CPU = ("--backend", "cpu")
needs_real_model = pytest.mark.skipif(not REAL_MODEL, reason="PINNA_TEST_SPEAKER_MODEL is not set")


@pytest.fixture(scope="module")
def encoder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return save_random(tmp_path_factory.mktemp("campplus"))


@pytest.fixture(scope="module")
def call(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Two people who overlap, at 44.1 kHz. Each microphone also hears the other person, late and in a room."""
    folder = tmp_path_factory.mktemp("call")
    sox(book("0880"), folder / "left.wav", "gain", "-n", -6, "pad", 0, 2.5)
    sox(CARDS, folder / "right.wav", "gain", "-n", -6, "pad", 2, 0)
    sox("-M", folder / "left.wav", folder / "right.wav", folder / "apart.wav")
    sox("-M", folder / "right.wav", folder / "left.wav", folder / "bleed.wav", "pad", 0.005, "reverb", 30, "gain", -18)
    sox("-m", folder / "apart.wav", folder / "bleed.wav", "-r", 44100, folder / "call.wav")
    return folder / "call.wav"


def embeddings(model: Path | str, *arguments: object) -> list[list[float]]:
    result = pinna("embed", "-m", model, *arguments)
    assert result.returncode == 0, result.stderr
    return [json.loads(line)["embedding"] for line in result.stdout.splitlines()]


def turns(rttm: str) -> list[tuple[float, float, str]]:
    return [(float(row[3]), float(row[3]) + float(row[4]), row[7]) for row in map(str.split, rttm.splitlines())]


def said(lines: str) -> list[tuple[str, str]]:
    """Returns each speaker and text, with a speaker's consecutive lines joined."""
    joined: list[tuple[str, str]] = []
    for speaker, text in re.findall(r"\(speaker (.+?)\) (.*)", lines):
        before = joined.pop()[1] if joined and joined[-1][0] == speaker else ""
        joined.append((speaker, plain(f"{before} {text}")))
    return joined


def test_each_channel_is_transcribed_once_and_labelled_in_every_format(call: Path, tmp_path: Path) -> None:
    formats = ["-otxt", "-osrt", "-ovtt", "-ocsv", "-olrc", "-ojf", "-orttm"]
    result = transcribe(call, "-di", *formats, "-of", tmp_path / "out")
    (first, sentence), second = said(result.stdout)
    assert first == "0" and re.fullmatch("he was not .* young man", sentence)
    assert second[0] == "1" and re.fullmatch(CARDS_TEXT, second[1])
    written = {path.suffix: path.read_text() for path in tmp_path.iterdir()}
    assert said(written[".txt"]) == said(written[".srt"]) == said(written[".lrc"]) == said(result.stdout)
    assert "\n<v Speaker0>He was" in written[".vtt"] and "\n<v Speaker1>" in written[".vtt"]
    assert {row["speaker"] for row in csv.DictReader(written[".csv"].splitlines())} == {"0", "1"}
    last = json.loads(written[".json"])["transcription"][-1]
    assert {last["speaker"], *(word["speaker"] for word in last["words"])} == {"1"}
    left, right = turns(written[".rttm"])
    assert written[".rttm"].startswith("SPEAKER call 1 ")
    assert [*left[:2], *right[:2]] == pytest.approx([0.2, 3, 2.1, 5.3], abs=0.4)

    for extension in ("srt", "vtt", "json"):
        assert said(pinna("convert", tmp_path / f"out.{extension}").stdout) == said(result.stdout)
    assert turns(pinna("convert", tmp_path / "out.json", "-orttm", "-of", "-").stdout) == [left, right]
    cues = pinna("convert", tmp_path / "out.json", "--cue-length", 24, "-osrt", "-of", "-").stdout
    assert max(len(line) for line in cues.splitlines() if "-->" not in line) <= 24 and "(speaker 1)" in cues


def test_the_cue_of_a_reply_does_not_wait_for_the_end_of_a_long_segment(tmp_path: Path) -> None:
    def segment(speaker: str, language: str, text: str, start: int) -> dict[str, object]:
        words = [
            {"text": f" {word}", "offsets": {"from": start + 500 * at, "to": start + 500 * (at + 1)}}
            for at, word in enumerate(text.split())
        ]
        offsets = {"from": start, "to": start + 500 * len(words)}
        return {"text": f" {text}", "offsets": offsets, "speaker": speaker, "language": language, "words": words}

    before, after = "We left at dawn,", "and walked along the river until the sun had set."
    segments = [segment("0", "en", f"{before} {after}", 0), segment("1", "de", "Wirklich?", 1500)]
    (tmp_path / "call.json").write_text(json.dumps({"transcription": segments}))
    cues = json.loads(pinna("convert", tmp_path / "call.json", "--cues", "-oj", "-of", "-").stdout)["transcription"]
    assert [(cue["speaker"], cue["language"], " ".join(cue["text"].split())) for cue in cues] == [
        ("0", "en", before),
        ("1", "de", "Wirklich?"),
        ("0", "en", after),
    ]


def test_one_channel_can_be_chosen_and_pipes_and_mono_work(call: Path) -> None:
    assert re.fullmatch(CARDS_TEXT, plain(transcribe(call.with_name("apart.wav"), "--channel", 1, "-nt").stdout))
    assert [speaker for speaker, _ in said(transcribe_piped(call, "-di").stdout)] == ["0", "1"]
    mono = transcribe(CARD, "-di")
    assert said(mono.stdout) == [("0", CARD_TEXT)] and "only one channel" in mono.stderr
    assert_refused(transcribe(call, "--channel", 2), "no channel 2")


@pytest.mark.parametrize("backend", ["cpu", "cuda", "vulkan"])
def test_embeddings_are_those_of_pytorch(encoder: Path, backend: str) -> None:
    if not re.search(rf"^{backend} +0 (?!.*software)", pinna("devices").stdout, re.MULTILINE):
        pytest.skip(f"there is no {backend} device")
    clips = [SPEECH / clip for clip in EXPECTED]
    for precision, tolerance in (("exact", 1e-4), ("fast", 0.1)):
        found = embeddings(encoder, "--backend", backend, "--precision", precision, *clips)
        for ours, theirs in zip(found, EXPECTED.values(), strict=True):
            assert math.dist(ours, theirs) < tolerance


def test_the_model_is_pulled_packed_and_checked(encoder: Path, tmp_path: Path) -> None:
    exact = (*ON_CPU, "--precision", "exact", CARD)
    with serve() as hub:
        hub.files = {encoder.name: encoder.read_bytes(), "config.yaml": b"x", "README.md": b"x"}
        variables = environment(HF_ENDPOINT=hub.url, XDG_CACHE_HOME=tmp_path, no_proxy="127.0.0.1")
        pulled = pinna("embed", *exact, env=variables)
    assert [path.name for path in (tmp_path / "pinna/models/campplus").iterdir()] == [encoder.name]
    assert pinna("pack", encoder, "--precision", "exact", "-o", tmp_path / "one.pinna").returncode == 0
    assert embeddings(tmp_path / "one.pinna", *exact) == [json.loads(pulled.stdout)["embedding"]]

    weights = random_weights()
    weights["head.conv2.weight"] = weights["head.conv1.weight"]
    save_pytorch(weights, tmp_path / "wrong.pt", legacy=True)
    assert_refused(pinna("embed", "-m", tmp_path / "wrong.pt", CARD), "head.conv2.weight", "[32, 32, 3, 3]")


def test_speakers_change_no_words_and_turns_need_no_recogniser(encoder: Path, tmp_path: Path) -> None:
    sox(book("0880"), CARDS, tmp_path / "talk.wav")
    flags = ("--speaker-model", encoder, "--speakers", 2, tmp_path / "talk.wav", "-ot", 100)
    labelled = transcribe(*flags, "-orttm")
    assert " ".join(text for _, text in said(labelled.stdout)) == plain(transcribe(*flags[4:], "-nt").stdout)
    alone = pinna("diarize", *ON_CPU, *flags).stdout
    assert alone == (tmp_path / "talk.wav.rttm").read_text() and turns(alone)[-1][1] > 6


def test_an_enrolled_voice_is_named_in_files_and_live(encoder: Path) -> None:
    flags = ("--speaker-model", encoder, "--speaker", f"Ada L.={CARD}")
    assert said(transcribe(*flags, CARD).stdout) == [("Ada L.", CARD_TEXT)]
    events = pinna("listen", *QUICK, *flags, "--from", CARD, "--speed", 100, "--json").stdout.splitlines()
    assert [event["speaker"] for event in map(json.loads, events) if event["type"] == "final"] == ["Ada L."]


def test_wrong_requests_are_refused(encoder: Path, tmp_path: Path) -> None:
    for name, seconds in (("silence", 1), ("tick", 0.05)):
        sox("-D", "-n", "-r", 16000, "-b", 16, tmp_path / f"{name}.wav", "trim", 0, seconds)
    model = ("--speaker-model", encoder)
    assert_refused(transcribe(CARD, "--speakers", "some"), "auto or a whole number")
    assert_refused(transcribe(CARD, "--speaker", "Ada"), "NAME=CLIP")
    assert_refused(transcribe(CARD, "-di", "--speakers", 2), "choose one")
    assert_refused(transcribe(CARD, *model, "--speaker", f"7={CARD}"), "numbers label")
    assert_refused(transcribe(CARD, *model, "--speaker", f"Ada={tmp_path}/silence.wav"), "has no speech")
    assert_refused(transcribe(CARD, "--speaker-model", TINY), "cannot tell speakers apart")
    assert_refused(pinna("-m", encoder, *ON_CPU, CARD), "cannot transcribe")
    assert_refused(pinna("embed", "-m", encoder, *ON_CPU, tmp_path / "tick.wav"), "at least 100")
    silent = pinna("diarize", *model, *ON_CPU, tmp_path / "silence.wav")
    assert (silent.returncode, silent.stdout) == (0, "")


@pytest.fixture(scope="module")
def conversation(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The reader speaks until 7.1 s, and again from 11.6 s to 16.9 s."""
    path = tmp_path_factory.mktemp("conversation") / "talk.wav"
    sox(book("0870"), CARDS, SPEECH / "cards/001.wav", book("0890"), SPEECH / "cards/002.wav", path)
    return path


@needs_real_model
def test_real_voices_are_counted_and_named(conversation: Path) -> None:
    flags = ("--speaker-model", REAL_MODEL, "--speaker", f"Reader={book('0920')}")
    found = turns(pinna("diarize", *flags, conversation).stdout)
    assert [speaker for _, _, speaker in found] == ["Reader", "0", "Reader", "0"]
    assert [start for start, _, _ in found[1:]] == pytest.approx([7.3, 11.9, 17.2], abs=0.4)
    assert {speaker for _, _, speaker in turns(pinna("diarize", *flags, book("0870")).stdout)} == {"Reader"}
    for run in (
        transcribe(*flags, conversation),
        pinna("listen", *QUICK, *flags, "--speed", 100, "--from", conversation),
    ):
        parts = said(run.stdout)
        assert [speaker for speaker, _ in parts] == ["Reader", "0", "Reader", "0"]
        assert re.search(r"ten of \w+$", parts[1][1]) and parts[2][1].startswith("unless")

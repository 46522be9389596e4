"""Speech that a model tends to skip, and recordings in two languages, with tiny and default settings.

The English is from pocketsphinx-testdata. The other languages and the whisper are espeak-ng's.
"""

import json
import subprocess
from pathlib import Path
from typing import Any

import pytest
from harness import ON_TINY
from programs import SPEECH, TINY, book, pinna, plain, sox

FRENCH = "Bonjour tout le monde, je voudrais acheter du pain et du fromage pour le dîner de ce soir."
GERMAN = (
    "Guten Morgen, meine Damen und Herren, wir fahren heute mit dem Zug von Berlin nach München. "
    "Ich wünsche Ihnen eine angenehme Reise, und ich hoffe, dass wir nicht zu spät ankommen."
)
# Each of the book's sentences, by its number, with a phrase that no other has.
PHRASES = {
    "0870": "leisure to consider",
    "0880": "young man",
    "0890": "rather selfish",
    "0920": "more respectable",
    "0930": "might even have been",
}

Transcript = dict[str, Any]


class Studio:
    """Makes 16 kHz recordings in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.count = 0

    def join(self, *parts: object, effects: str = "") -> Path:
        self.count += 1
        path = self.folder / f"{self.count}.wav"
        sox(*parts, "-r", 16000, "-c", 1, "-b", 16, path, *effects.split())
        return path

    def with_pauses(self, *parts: Path, seconds: float = 1) -> Path:
        return self.join(*(self.join(part, effects=f"pad 0 {seconds}") for part in parts))

    def speak(self, voice: str, text: str) -> Path:
        subprocess.run(["espeak-ng", "-v", voice, "-s", "140", "-w", self.folder / "spoken.wav", text], check=True)
        return self.join(self.folder / "spoken.wav", effects="gain -6")


@pytest.fixture
def studio(tmp_path: Path) -> Studio:
    return Studio(tmp_path)


def transcribe(audio: Path, *flags: object) -> Transcript:
    result = pinna(*ON_TINY, "-np", *flags, "-oj", "-of", "-", audio)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout) | {"warnings": result.stderr}


def text_of(transcript: Transcript) -> str:
    return plain(" ".join(segment["text"] for segment in transcript["transcription"]))


def sentences_in(transcript: Transcript) -> list[str]:
    text = text_of(transcript)
    return sorted((number for number in PHRASES if PHRASES[number] in text), key=lambda n: text.index(PHRASES[n]))


def language_runs(segments: list[dict[str, Any]]) -> list[str]:
    languages = [segment["language"] for segment in segments]
    return [language for index, language in enumerate(languages) if languages[index - 1 : index] != [language]]


@pytest.mark.parametrize("first", ["0870", "0890", "0920"])
def test_the_last_sentence_under_a_prompt(studio: Studio, first: str) -> None:
    audio = studio.with_pauses(book(first), book("0880"))
    transcript = transcribe(audio, "-l", "en", "--prompt", "Kubernetes, PostgreSQL, OAuth, Grafana")
    assert sentences_in(transcript) == [first, "0880"]


def test_one_word_answers(studio: Studio) -> None:
    five = studio.join(SPEECH / "cards/004.wav", effects="trim 0 0.7")
    ten = studio.join(SPEECH / "cards/001.wav", effects="trim 0 0.36")
    seven = studio.join(SPEECH / "cards/003.wav", effects="trim 0 0.62")
    dry = studio.with_pauses(five, seven, ten, five, seconds=8)
    hiss = studio.join(dry, effects="synth whitenoise vol 0.003")
    assert text_of(transcribe(studio.join("-m", "-v", 1, dry, "-v", 1, hiss), "-l", "en")) == "five seven ten five"


def test_a_quiet_speaker_between_loud_ones(studio: Studio) -> None:
    levels = {"0920": -3, "0870": -32, "0890": -3}
    parts = [studio.join(book(number), effects=f"gain -n {level}") for number, level in levels.items()]
    assert sentences_in(transcribe(studio.with_pauses(*parts, seconds=0.6), "-l", "en")) == list(levels)


def test_a_sentence_that_is_really_repeated(studio: Studio) -> None:
    audio = studio.join(book("0930"), effects="pad 0 1 repeat 8")
    assert text_of(transcribe(audio, "-l", "en")).count(PHRASES["0930"]) == 9


def test_faint_speech_on_a_dc_offset(studio: Studio) -> None:
    audio = studio.join(book("0870"), effects="gain -n -34 dcshift 0.3")
    assert sentences_in(transcribe(audio, "-l", "en")) == ["0870"]


def test_a_whisper_gives_its_text_or_a_note_that_names_no_vad(studio: Studio) -> None:
    whisper = studio.speak("en-us+whisper", "Please open the north gate and bring the lantern to the tower.")
    transcript = transcribe(studio.join(whisper, effects="gain -19"), "-l", "en")
    assert "north gate" in text_of(transcript) or "--no-vad" in transcript["warnings"]


def test_only_audible_audio_gets_the_note(studio: Studio) -> None:
    hum = transcribe(studio.join("-n", effects="synth 3 sine 220 vol 0.2"), "-l", "en")
    assert "--no-vad" in hum["warnings"]
    assert transcribe(studio.join("-D", "-n", effects="trim 0 3"), "-l", "en")["warnings"] == ""


def test_a_cue_starts_with_its_speech_and_not_with_the_music_before_it(studio: Studio) -> None:
    notes = [studio.join("-n", effects=f"synth 0.5 pluck {note} vol 0.3") for note in ("C3", "E3", "G3", "C4")]
    transcript = transcribe(studio.join(*notes * 6, book("0930")), "-l", "en")
    assert sentences_in(transcript) == ["0930"]
    assert 11800 <= transcript["transcription"][0]["offsets"]["from"] <= 12400


def test_the_language_changes_on_strong_evidence(studio: Studio) -> None:
    transcript = transcribe(studio.with_pauses(*map(book, PHRASES), studio.speak("de", GERMAN)))
    assert language_runs(transcript["transcription"]) == ["en", "de"]
    assert transcript["result"]["language"] == "en"
    assert sentences_in(transcript) == list(PHRASES)
    assert "ich wünsche ihnen" in text_of(transcript)


@pytest.mark.parametrize("live", [False, True])
def test_each_utterance_is_in_the_likeliest_of_the_listed_languages(studio: Studio, live: bool) -> None:
    french = studio.speak("fr", FRENCH)
    audio = studio.with_pauses(book("0920"), french, book("0890"), french)
    if live:
        lines = pinna("listen", *ON_TINY, "-l", "en,fr", "--json", "--from", audio, "--speed", 9).stdout.splitlines()
        segments = [event for event in map(json.loads, lines) if event["type"] == "final"]
    else:
        segments = transcribe(audio, "-l", "en,fr")["transcription"]
    assert language_runs(segments) == ["en", "fr", "en", "fr"]
    assert text_of({"transcription": segments}).count("tout le monde") == 2


def test_a_fine_tunes_language_and_task_are_defaults_that_flags_override(studio: Studio) -> None:
    model = studio.folder / "fine-tune"
    model.mkdir()
    for file in TINY.iterdir():
        if file.name != "generation_config.json":
            (model / file.name).symlink_to(file)
    settings = json.loads((TINY / "generation_config.json").read_text())
    (model / "generation_config.json").write_text(json.dumps(settings | {"language": "german", "task": "translate"}))

    assert transcribe(book("0930"), "-m", model)["result"]["language"] == "de"
    assert transcribe(book("0930"), "-m", model, "-l", "auto")["result"]["language"] == "en"
    german = studio.speak("de", GERMAN)
    assert "good morning" in text_of(transcribe(german, "-m", model))
    assert "guten morgen" in text_of(transcribe(german, "-m", model, "--task", "transcribe"))


@pytest.mark.parametrize(
    ("flags", "kept"), [(("-mc", 4), False), (("-mc", 4, "--carry-initial-prompt"), True), (("-mc", 0), True)]
)
def test_a_prompts_spelling_reaches_a_later_window(studio: Studio, flags: tuple[object, ...], kept: bool) -> None:
    audio = studio.with_pauses(book("0920"), book("0870"), seconds=10)
    text = text_of(
        transcribe(audio, "-l", "en", "--prompt", "Mr. Jon Dashwood was a young man of some fortune.", *flags)
    )
    assert ("jon " in text) == kept, text


def test_without_timestamp_tokens_every_sentence_has_its_times(studio: Studio) -> None:
    audio = studio.join(*(studio.join(book(number), effects="pad 0 9 trim 0 9") for number in PHRASES))
    transcript = transcribe(audio, "-l", "en", "--no-timestamp-tokens")
    assert sentences_in(transcript) == list(PHRASES)
    starts = [segment["offsets"]["from"] for segment in transcript["transcription"]]
    for index in range(len(PHRASES)):
        assert any(abs(start - 9000 * index - 200) <= 300 for start in starts), starts

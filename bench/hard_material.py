"""Finds the parts of the hard set in a corpus: sentences, single words and music."""

import re
from dataclasses import dataclass
from functools import cached_property

import acoustics
import corpus
from pocketsphinx import Decoder

MAX_SENTENCE_SECONDS = 13
SHORT_SENTENCE_SECONDS = 4
MAX_MUSIC_SECONDS = 120
MIN_MUSIC_SECONDS = 5
MIN_WORD_SECONDS = 0.4
MIN_PAUSE_SECONDS = 0.15
ALIGNER_FRAME_SECONDS = 0.01


@dataclass(frozen=True)
class Sound:
    samples: acoustics.Samples
    text: str = ""
    language: str = "en"

    @property
    def seconds(self) -> float:
        return acoustics.duration(self.samples)


@dataclass(frozen=True)
class TimedWord:
    text: str
    start: float
    end: float


def align(aligner: Decoder, sentence: Sound) -> list[TimedWord]:
    """Times the words of the transcript. There are none if the aligner's dictionary lacks one of them."""
    words = re.findall(r"[\w']+", sentence.text.lower())
    if not all(aligner.lookup_word(word) for word in words):
        return []
    aligner.set_align_text(" ".join(words))
    aligner.start_utt()
    aligner.process_raw(acoustics.as_pcm16(sentence.samples), full_utt=True)
    aligner.end_utt()
    # The aligner writes silence as "<sil>", noise as "[NOISE]" and a second pronunciation as "use(2)".
    frame = ALIGNER_FRAME_SECONDS
    timed = [
        TimedWord(s.word.split("(")[0], s.start_frame * frame, (s.end_frame + 1) * frame) for s in aligner.seg() or []
    ]
    return [word for word in timed if word.text in words]


def can_stand_alone(word: TimedWord, next_start: float) -> bool:
    """A long word at the end of a phrase is stressed and fully spoken, as an answer is."""
    # The normaliser would join neighbouring numbers into one word, and split a contraction into two.
    is_scored_as_spoken = corpus.scored_units(word.text, "en") == [word.text]
    is_long = word.end - word.start >= MIN_WORD_SECONDS
    return is_scored_as_spoken and is_long and next_start - word.end >= MIN_PAUSE_SECONDS


def single_words(aligner: Decoder, sentence: Sound) -> list[Sound]:
    words = align(aligner, sentence)
    starts = [*(word.start for word in words), float("inf")]
    return [
        Sound(acoustics.excerpt(sentence.samples, word.start, word.end + MIN_PAUSE_SECONDS, 0.01), word.text)
        for word, next_start in zip(words, starts[1:], strict=True)
        if can_stand_alone(word, next_start)
    ]


@dataclass
class Material:
    """Each kind is read only when a condition asks for it."""

    clips: list[corpus.Clip]

    @cached_property
    def sentences(self) -> list[Sound]:
        """Languages without spaces are left out, because their characters cannot be counted together with words."""
        spoken = [clip for clip in self.clips if clip.transcript and clip.language not in corpus.UNSPACED_LANGUAGES]
        sounds = (Sound(acoustics.read(c.path, MAX_SENTENCE_SECONDS + 1), c.transcript, c.language) for c in spoken)
        return [sound for sound in sounds if 0 < sound.seconds <= MAX_SENTENCE_SECONDS]

    @cached_property
    def english(self) -> list[Sound]:
        return [sentence for sentence in self.sentences if sentence.language == "en"]

    @cached_property
    def short(self) -> list[Sound]:
        return [sentence for sentence in self.english if sentence.seconds <= SHORT_SENTENCE_SECONDS]

    @cached_property
    def foreign(self) -> list[Sound]:
        return [sentence for sentence in self.sentences if sentence.language != "en"]

    @cached_property
    def words(self) -> list[Sound]:
        """PocketSphinx finds them, so that no program under test has a say in which words it must hear."""
        aligner = Decoder(lm=None, bestpath=False, loglevel="FATAL")
        return [word for sentence in self.english for word in single_words(aligner, sentence)]

    @cached_property
    def music(self) -> list[Sound]:
        tunes = [clip for clip in self.clips if "music" in clip.name.lower() and not clip.transcript]
        sounds = (Sound(acoustics.read(clip.path, MAX_MUSIC_SECONDS)) for clip in tunes)
        return [sound for sound in sounds if sound.seconds >= MIN_MUSIC_SECONDS]

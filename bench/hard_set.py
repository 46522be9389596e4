"""Makes a seeded set of hard but ordinary recordings from a corpus's clips. A transcript is its parts' text, in order.

Every length, level and pause is drawn from a range that real use covers, so another seed gives a fresh test of the
same kinds. Levels are in decibels relative to full scale.
"""

import random
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import acoustics
import corpus
import numpy as np
from hard_material import Material, Sound

SECONDS_PER_CONDITION = 90
NEAR_LEVELS = (-28, -22)
FAR_LEVELS = (-50, -38)
NOISE_LEVELS = (-68, -60)
PAUSE_SECONDS = (0.3, 1.5)
# People keep one prompt for all their recordings, so it often has nothing to do with the speech.
STANDING_PROMPTS = (
    "Hello, and welcome back to the show.",
    "Ibuprofen, metformin, hypertension, ECG, MRI",
    "Minutes of the weekly meeting. Present: Priya, Tomasz, Aoife and Jean-Luc.",
    "The following is a recording of a lecture, with punctuation.",
    "Invoice, EBITDA, accruals, Q3, Salesforce",
)


class MissingMaterialError(Exception):
    """The corpus has too few sounds of a kind that a condition needs."""


@dataclass(frozen=True)
class Recording:
    samples: acoustics.Samples
    transcript: str
    language: str = "en"
    prompt: str = ""


class Studio:
    """Makes the random choices of one condition."""

    def __init__(self, material: Material, seed: str) -> None:
        self.material = material
        self.random = random.Random(seed)
        self.noise = np.random.default_rng(self.random.getrandbits(64))
        self.used: set[str] = set()

    def pick(self, sounds: list[Sound]) -> Sound:
        """Text comes up a second time only when there is no other left."""
        if not sounds:
            raise MissingMaterialError
        sound = self.random.choice([sound for sound in sounds if sound.text not in self.used] or sounds)
        self.used.add(sound.text)
        return sound

    def at_level(self, sound: Sound, levels: tuple[float, float]) -> Sound:
        return replace(sound, samples=acoustics.at_level(sound.samples, self.random.uniform(*levels)))

    def near(self, sounds: list[Sound]) -> Sound:
        return self.at_level(self.pick(sounds), NEAR_LEVELS)

    def far(self, sounds: list[Sound]) -> Sound:
        sound = self.pick(sounds)
        echoing = acoustics.reverberate(sound.samples, self.random.uniform(0.3, 0.6), self.noise)
        return self.at_level(replace(sound, samples=echoing), FAR_LEVELS)

    def tune(self) -> Sound:
        whole = self.pick(self.material.music)
        seconds = min(self.random.uniform(5, 15), whole.seconds)
        start = self.random.uniform(0, whole.seconds - seconds)
        return self.at_level(Sound(acoustics.excerpt(whole.samples, start, start + seconds, 0.5)), NEAR_LEVELS)

    def record(self, sounds: list[Sound], pauses: tuple[float, float] = PAUSE_SECONDS) -> Recording:
        """Joins the sounds with pauses, over faint noise, because no microphone gives digital silence."""
        parts = [acoustics.silence(self.random.uniform(0, 1))]
        for sound in sounds:
            parts += [sound.samples, acoustics.silence(self.random.uniform(*pauses))]
        samples = np.concatenate(parts)
        noise = acoustics.at_level(acoustics.room_noise(len(samples), self.noise), self.random.uniform(*NOISE_LEVELS))
        return Recording(samples + noise, " ".join(sound.text for sound in sounds if sound.text))


def far_speaker(studio: Studio, index: int) -> Recording:
    """Someone at the microphone takes turns with someone across the room, and either may begin."""
    voices = [studio.near, studio.far]
    turns = range(index, index + studio.random.randint(3, 5))
    return studio.record([voices[turn % 2](studio.material.english) for turn in turns])


def answers(studio: Studio, index: int) -> Recording:
    """One side of an interview: single words, with silence where the questions were."""
    words = [studio.near(studio.material.words) for _ in range(studio.random.randint(3, 8))]
    return studio.record(words, pauses=(1.5, 7))


def repeats(studio: Studio, index: int) -> Recording:
    """A sentence is practised several times, never quite alike. Every other recording then goes on to other speech."""
    sentence = studio.pick(studio.material.short)
    speeds = [studio.random.uniform(0.96, 1.04) for _ in range(studio.random.randint(3, 8))]
    takes = [replace(sentence, samples=acoustics.at_speed(sentence.samples, speed)) for speed in speeds]
    after = [studio.near(studio.material.english)] if index % 2 else []
    return studio.record([*(studio.at_level(take, NEAR_LEVELS) for take in takes), *after])


def glossary(transcript: str) -> str:
    """The longest words stand in for the names and terms that a user would list."""
    words = sorted(set(corpus.scored_units(transcript, "en")), key=lambda word: (-len(word), word))
    return ", ".join(word.capitalize() for word in words[:4])


def prompts(studio: Studio, index: int) -> Recording:
    """A dictation ends with a short sentence. Every third prompt lists its own terms, and the others are unrelated."""
    opening = [studio.near(studio.material.english) for _ in range(studio.random.randint(1, 2))]
    recording = studio.record([*opening, studio.near(studio.material.short)])
    prompt = glossary(recording.transcript) if index % 3 == 2 else studio.random.choice(STANDING_PROMPTS)
    return replace(recording, prompt=prompt)


def music(studio: Studio, index: int) -> Recording:
    """Music opens the recording, or comes between two sentences, or does both."""
    first, second = (studio.near(studio.material.english) for _ in range(2))
    opening = [studio.tune()] if index % 3 != 1 else []
    interlude = [studio.tune()] if index % 3 != 0 else []
    return studio.record([*opening, first, *interlude, second])


def telephone(studio: Studio, index: int) -> Recording:
    """A call has sentences and short replies, and its two ends are seldom equally loud."""
    kinds = [studio.material.english, studio.material.short]
    ends = [NEAR_LEVELS, (-38, -28)]
    turns = range(studio.random.randint(3, 6))
    recording = studio.record([studio.at_level(studio.pick(studio.random.choice(kinds)), ends[t % 2]) for t in turns])
    return replace(recording, samples=acoustics.over_telephone(recording.samples))


def two_languages(studio: Studio, index: int) -> Recording:
    """English alternates with another language. For every other recording, the program is told which two they are."""
    first = studio.near(studio.material.foreign)
    same_language = [sentence for sentence in studio.material.foreign if sentence.language == first.language]
    turns = [studio.near(studio.material.english), first, studio.near(studio.material.english)]
    if len(same_language) > 1:
        turns.append(studio.near(same_language))
    recording = studio.record(turns if studio.random.random() < 0.5 else turns[::-1])
    return replace(recording, language="auto" if index % 2 else f"en,{first.language}")


Condition = Callable[[Studio, int], Recording]
CONDITIONS: dict[str, Condition] = {
    "far-speaker": far_speaker,
    "answers": answers,
    "repeats": repeats,
    "prompts": prompts,
    "music": music,
    "telephone": telephone,
    "two-languages": two_languages,
}


def recordings(condition: Condition, studio: Studio) -> Iterator[Recording]:
    seconds, index = 0.0, 0
    while seconds < SECONDS_PER_CONDITION:
        recording = condition(studio, index)
        yield recording
        seconds += acoustics.duration(recording.samples)
        index += 1


def save(recording: Recording, stem: str, folder: Path) -> corpus.Clip:
    """The name ends in a checksum, so that a stored run of another seed or corpus is never scored against this one."""
    identity = (recording.transcript, recording.language, recording.prompt, len(recording.samples))
    name = f"{stem}-{zlib.crc32(repr(identity).encode()):08x}.wav"
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    acoustics.write(recording.samples, path)
    return corpus.Clip(name, path, recording.language, recording.transcript, recording.prompt)


def generate(sources: list[corpus.Clip], seed: int, folder: Path) -> list[corpus.Clip]:
    """Writes a subfolder for each condition. Each has its own generator, so changing one leaves the others alone."""
    material = Material(sources)
    clips: list[corpus.Clip] = []
    for name, condition in CONDITIONS.items():
        try:
            made = list(recordings(condition, Studio(material, f"{seed} {name}")))
        except MissingMaterialError:
            print(f"The corpus has nothing to make `{name}` from, so it is left out", file=sys.stderr)
            continue
        clips += [save(recording, f"{name}/{index}", folder) for index, recording in enumerate(made)]
    return clips

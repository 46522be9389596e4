"""Recordings of the kinds that users report trouble with, made from pocketsphinx-testdata."""

import shutil
from pathlib import Path

from programs import SPEECH, book, ffmpeg, sox

FOREIGN_PATH = "Антон ô 我/בדיקה.wav"
JOINED = [*map(book, ["0870", "0880", "0890", "0920", "0930"])]

# What sox does to the sentence: the output's format, and the effects.
SOX_VARIANTS = {
    "late": ("", "pad 30 0"),
    "quiet": ("", "gain -n -45"),
    "offset": ("", "gain -n -8 dcshift 0.4"),
    "clipped": ("", "gain 30"),
    "right-only": ("", "remix 0 1"),
    "inverted": ("", "remix 1 1i"),
    "phone": ("-r 8000 -e u-law", ""),
    "stereo44": ("-r 44100 -c 2", ""),
    "extensible": ("-r 48000 -c 2 -b 24", ""),
}
FFMPEG_VARIANTS = {
    "float48.wav": "-ar 48000 -c:a pcm_f32le",
    "rf64.wav": "-rf64 always",
    "junk.wav": "-rf64 auto",
    "really-mp3.wav": "-f mp3",
    "speech.m4a": "-c:a aac",
    "inverted.m4a": "-af pan=stereo|c0=c0|c1=-1*c0",
    "video.mp4": "-f lavfi -i color=s=64x64:d=3.3",
}
NOISES = {
    "empty": "trim 0 0",
    "tick": "synth 0.05 sine 440 vol 0.3",
    "silence": "trim 0 5",
    "fan": "synth 10 brownnoise vol 0.05",
    "hum": "synth 40 sine 50 sine mix 150 vol 0.2",
}
CUTS_MS = {"cut": 30000, "tail02": 30020, "tail06": 30060, "tail10": 30100, "tail14": 30140}


def make_inputs(folder: Path) -> None:
    speech = shutil.copy(book("0930"), folder / "speech.wav")
    for name, (output_format, effects) in SOX_VARIANTS.items():
        sox(speech, *output_format.split(), folder / f"{name}.wav", *effects.split())
    for name, flags in FFMPEG_VARIANTS.items():
        ffmpeg("-i", speech, *flags.split(), folder / name)
    for name, effects in NOISES.items():
        sox("-D", "-n", "-r", 16000, "-c", 1, "-b", 16, folder / f"{name}.wav", *effects.split())

    joins = folder / "joins.wav"
    sox(*JOINED, SPEECH / "cards/005.wav", *JOINED, joins)
    for name, ms in CUTS_MS.items():
        sox(joins, folder / f"{name}.wav", "trim", 0, ms / 1000)
    sox(speech, speech, folder / "pause.wav", "pad", "60@3.29")
    sox(SPEECH / "cards/004.wav", folder / "word.wav", "trim", 0, 0.7)
    sox(SPEECH / "cards/003.wav", folder / "again.wav", "pad", 0, 0.7, "repeat", 5)

    ffmpeg("-f", "lavfi", "-i", "color=s=64x64:d=3", folder / "mute.mp4")
    (folder / "piped.wav").write_bytes(ffmpeg("-i", speech, "-f", "wav", "-"))
    (folder / "broken-off.wav").write_bytes(joins.read_bytes()[:500_000])
    (folder / "zero.wav").touch()
    (folder / "page.wav").write_text("<html>404 Not Found</html>\n")
    (folder / FOREIGN_PATH).parent.mkdir()
    shutil.copy(speech, folder / FOREIGN_PATH)

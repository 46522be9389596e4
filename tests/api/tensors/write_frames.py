"""Writes frames.txt from openai/whisper: PYTHONPATH=tests/support write_frames.py TINY_FOLDER

The file has every 211th value of the encoder's output for one sentence.
"""

import sys
from pathlib import Path

import numpy
import whisper
from oracle import joined_speech, load_tiny

samples = joined_speech(["librivox/sense_and_sensibility_01_austen_64kb-0870.wav"])
mel_frames = len(samples) // whisper.audio.HOP_LENGTH
mel = whisper.log_mel_spectrogram(samples, padding=whisper.audio.N_SAMPLES)[:, :mel_frames]
window = whisper.pad_or_trim(mel, whisper.audio.N_FRAMES)
frames = load_tiny(sys.argv[1]).encoder(window[None])[0, : (mel_frames + 1) // 2]
values = frames.detach().numpy().ravel()[::211]
numpy.savetxt(Path(__file__).with_name("frames.txt"), values[: len(values) // 10 * 10].reshape(-1, 10), "%.6f")

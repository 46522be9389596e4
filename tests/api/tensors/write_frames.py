"""Writes two files from openai/whisper: PYTHONPATH=tests/support write_frames.py TINY_FOLDER

Each has every 211th value of the frames for one sentence: frames.txt of the encoder's output, and fitted_layer_2.txt of
its second layer's in a fitted window.
"""

import sys
from pathlib import Path

import numpy
import torch
import whisper
from oracle import joined_speech, load_tiny

FITTED_MEL_FRAMES = 1152

samples = joined_speech(["librivox/sense_and_sensibility_01_austen_64kb-0870.wav"])
mel_frames = len(samples) // whisper.audio.HOP_LENGTH
mel = whisper.log_mel_spectrogram(samples, padding=whisper.audio.N_SAMPLES)[:, :mel_frames]
encoder = load_tiny(sys.argv[1]).encoder


def save(name, window_frames):
    frames = encoder(whisper.pad_or_trim(mel, window_frames)[None])[0, : (mel_frames + 1) // 2]
    values = frames.detach().numpy().ravel()[::211]
    numpy.savetxt(Path(__file__).with_name(name), values[: len(values) // 10 * 10].reshape(-1, 10), "%.6f")


save("frames.txt", whisper.audio.N_FRAMES)
encoder.positional_embedding = encoder.positional_embedding[: FITTED_MEL_FRAMES // 2]
encoder.blocks, encoder.ln_post = encoder.blocks[:2], torch.nn.Identity()
save("fitted_layer_2.txt", FITTED_MEL_FRAMES)

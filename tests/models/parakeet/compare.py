"""Compares the `pinna` command with transformers, in `exact`: encoder frames, tokens, and the tokens' frames.

Usage: python compare.py MODEL WAV... [--backends cpu,cuda,vulkan] [--pinna PROGRAM]
MODEL is a Hugging Face folder. With --random, a 0.6B TDT of random weights is first written there, and since that
loops on one token, only its frames are compared.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
import transformers
from transformers_oracle import features_of, greedy, load, read_wav, write_tokenizer

TOLERANCE = 1e-4
FRAME_MS = 80


def write_random_model(folder):
    encoder = {"num_mel_bins": 128, "attention_bias": False, "convolution_bias": False, "scale_input": False}
    with torch.device("meta"):
        model = transformers.ParakeetForTDT(transformers.ParakeetTDTConfig(encoder_config=encoder))
    model.to_empty(device="cpu")

    def fill(item):
        seed, (name, tensor) = item
        spread = (3 / tensor[0].numel()) ** 0.5 if tensor.ndim > 1 else 0.1
        centre = 1 if tensor.ndim == 1 and name.endswith(("weight", "_var")) else 0
        tensor.uniform_(centre - spread, centre + spread, generator=torch.Generator().manual_seed(seed))

    with ThreadPoolExecutor() as pool:
        list(pool.map(fill, enumerate(item for item in model.state_dict().items() if item[1].ndim > 0)))
    model.save_pretrained(folder)
    write_tokenizer(folder, [f"▁{index}" for index in range(model.config.vocab_size)])


def run_pinna(options, backend, folder):
    """Returns the clips' copies in the folder, beside which the results lie."""
    clips = [Path(shutil.copy(clip, folder)) for clip in options.clips]
    common = ["-m", options.model, "--backend", backend, "--precision", "exact", "-np", *clips]
    subprocess.run([options.pinna, "encode", *common], check=True)
    if not options.random:
        flags = ["--reference", "--word-timestamps", "-ojf"]
        subprocess.run([options.pinna, "transcribe", *flags, *common], check=True, stdout=subprocess.DEVNULL)
    return clips


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--backends", default="cpu")
    parser.add_argument("--pinna", default="build/bin/pinna")
    parser.add_argument("--random", action="store_true")
    options = parser.parse_args()
    if options.random:
        write_random_model(options.model)
    model = load(options.model)
    vocabulary = json.loads((options.model / "tokenizer.json").read_text())["model"]["vocab"]
    # Pinna reports no token for a lone space or a control token.
    unreported = {index for piece, index in vocabulary.items() if piece == "▁" or piece.startswith("<")}
    expected = []
    for clip in options.clips:
        inputs = features_of(model.config, read_wav(clip))
        with torch.no_grad():
            frames = model.encoder(**inputs).last_hidden_state[0].numpy()
        tokens = [] if options.random else greedy(model, inputs)
        expected.append((frames, [(token, frame * FRAME_MS) for token, frame, _ in tokens if token not in unreported]))

    passed = True
    for backend in options.backends.split(","):
        with tempfile.TemporaryDirectory() as folder:
            for clip, (frames, tokens) in zip(run_pinna(options, backend, folder), expected, strict=True):
                error = np.linalg.norm(np.load(f"{clip}.npy") - frames) / np.linalg.norm(frames)
                segments = [] if options.random else json.loads(Path(f"{clip}.json").read_text())["transcription"]
                heard = [(token["id"], token["offsets"]["from"]) for part in segments for token in part["tokens"]]
                verdict = "equal" if heard == tokens else f"DIFFER: {heard} for {tokens}"
                print(f"{backend} {clip.name}: frames within {error:.1e}, {len(tokens)} tokens {verdict}", flush=True)
                passed &= bool(error <= TOLERANCE) and heard == tokens
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())

"""What transformers makes of a clip with a Parakeet or Nemotron model."""

import itertools
import json
import wave
from pathlib import Path

import numpy as np
import torch
import transformers


def read_wav(path):
    with wave.open(str(path)) as file:
        assert file.getparams()[:3] == (1, 2, 16000), f"{path} must be 16-bit mono at 16 kHz"
        return np.frombuffer(file.readframes(file.getnframes()), np.int16).astype(np.float32) / 32768


def is_cache_aware(config):
    return config.model_type.startswith("nemotron")


def features_of(config, samples):
    """Returns [1, frames, mels] and its mask, without the padded last frame."""
    name = "NemotronAsrStreamingFeatureExtractor" if is_cache_aware(config) else "ParakeetFeatureExtractor"
    extractor = getattr(transformers, name)(feature_size=config.encoder_config.num_mel_bins)
    inputs = extractor(samples, sampling_rate=16000, return_tensors="pt", return_attention_mask=True)
    frames = int(inputs.attention_mask.sum())
    return {"input_features": inputs.input_features[:, :frames], "attention_mask": inputs.attention_mask[:, :frames]}


def load(folder):
    architecture = json.loads((Path(folder) / "config.json").read_text())["architectures"][0]
    return getattr(transformers, architecture).from_pretrained(folder, dtype=torch.float32).eval()


def emissions(model, output):
    """Returns [token, frame, duration] for each token of a transducer's `generate`."""
    durations = output.durations[0].tolist()
    frames = itertools.accumulate(durations, initial=0)
    steps = zip(output.sequences[0].tolist(), frames, durations, strict=False)
    return [list(step) for step in steps if step[0] != model.config.blank_token_id]


@torch.no_grad()
def greedy(model, inputs, **options):
    """Returns [token, frame, frames that it lasts] for each token."""
    if model.config.model_type != "parakeet_ctc":
        tokens = emissions(model, model.generate(**inputs, **options, max_new_tokens=10**5))
        has_durations = model.config.model_type == "parakeet_tdt"
        return [[token, frame, max(duration, 1) if has_durations else 1] for token, frame, duration in tokens]
    runs = [(token, len(list(run))) for token, run in itertools.groupby(model.generate(**inputs)[0].tolist())]
    starts = itertools.accumulate((length for _, length in runs), initial=0)
    timed = zip(runs, starts, strict=False)
    return [[token, start, length] for (token, length), start in timed if token != model.config.pad_token_id]


def write_tokenizer(folder, pieces):
    model = {"type": "BPE", "vocab": {piece: index for index, piece in enumerate(pieces)}, "merges": []}
    (folder / "tokenizer.json").write_text(json.dumps({"model": model}, ensure_ascii=False) + "\n")

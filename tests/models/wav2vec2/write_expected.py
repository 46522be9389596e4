"""Writes expected.jsonl: what transformers makes of one clip with each model of random_models.py.

Needs: pip install torch transformers
"""

import json
import sys
import tempfile
import wave
from array import array
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "support"))

import torch
import transformers
from programs import SPEECH
from random_models import VARIANTS, save_model

CLIP = "cards/003.wav"
# So many values of each hidden state are kept, evenly spaced from the first to the last.
KEPT_VALUES = 24


def expected_of(variant, samples):
    with tempfile.TemporaryDirectory() as temporary:
        folder = save_model(Path(temporary), variant)
        model, loading = transformers.AutoModelForCTC.from_pretrained(folder, output_loading_info=True)
        assert not loading["missing_keys"] and not loading["unexpected_keys"], loading
        extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
        tokenizer = transformers.Wav2Vec2CTCTokenizer.from_pretrained(folder)
    inputs = extractor(samples, sampling_rate=16000, return_tensors="pt").input_values
    encoded = model.eval().base_model(inputs, output_hidden_states=True)
    states = [*encoded.hidden_states[:-1], encoded.last_hidden_state]
    places = torch.linspace(0, states[0].numel() - 1, KEPT_VALUES).long()
    text = tokenizer.decode(model(inputs).logits[0].argmax(-1)).replace("[UNK]", "")
    return {
        "variant": variant,
        "clip": CLIP,
        "shape": states[0].shape[1:],
        "text": " ".join(text.split()),
        "places": places.tolist(),
        "layers": [[round(value, 5) for value in state.flatten()[places].tolist()] for state in states],
    }


with wave.open(str(SPEECH / CLIP)) as file, torch.inference_mode():
    clip = [sample / 32768 for sample in array("h", file.readframes(file.getnframes()))]
    lines = [json.dumps(expected_of(variant, clip), ensure_ascii=False) + "\n" for variant in VARIANTS]
Path(__file__).with_name("expected.jsonl").write_text("".join(lines), encoding="utf-8")

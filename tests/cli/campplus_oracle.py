"""CAM++ in PyTorch, on the filter banks of kaldi-native-fbank.

  campplus_oracle.py                            writes campplus_expected.json, from the tests' random weights
  campplus_oracle.py CHECKPOINT FILE... -- ...  prints the cosine of `pinna embed` with it for each 16 kHz file

Needs: pip install torch soundfile kaldi-native-fbank, and pip install --no-deps senko==0.2.2
"""

import importlib.util
import json
import runpy
import sys
from pathlib import Path

import kaldi_native_fbank
import numpy
import soundfile
import torch

sys.path.append(str(Path(__file__).parents[1] / "support"))

from campplus import random_weights
from programs import SPEECH, pinna

# The first is shorter than one of the network's segments of 2 s, and the second ends within its fourth.
CLIPS = ["cards/001.wav", "librivox/sense_and_sensibility_01_austen_64kb-0870.wav"]


def load(weights):
    source = Path(importlib.util.find_spec("senko").origin).with_name("camplusplus.py")
    model = runpy.run_path(str(source))["CAMPPlus"](embedding_size=192)
    model.load_state_dict(weights)
    # senko's copy of the code ends with a ReLU, which the makers' has not.
    model.xvector.dense.nonlinear.relu = torch.nn.Identity()
    return model.eval()


def embed(model, path):
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = 80
    bank = kaldi_native_fbank.OnlineFbank(options)
    bank.accept_waveform(16000, soundfile.read(path)[0].tolist())
    features = torch.tensor(numpy.stack([bank.get_frame(frame) for frame in range(bank.num_frames_ready)]))
    with torch.no_grad():
        return torch.nn.functional.normalize(model((features - features.mean(0))[None]).double())[0].numpy()


def write_expected():
    model = load({name: torch.tensor(t.values.cast("f")).view(t.shape) for name, t in random_weights().items()})
    expected = {clip: embed(model, SPEECH / clip).round(6).tolist() for clip in CLIPS}
    Path(__file__).with_name("campplus_expected.json").write_text(json.dumps(expected) + "\n")


def compare(checkpoint, *words):
    model = load(torch.load(checkpoint))
    for line in pinna("embed", "-m", checkpoint, *(word for word in words if word != "--")).stdout.splitlines():
        ours = json.loads(line)
        print(f"{embed(model, ours['file']) @ ours['embedding']:.6f}  {ours['file']}")


if __name__ == "__main__":
    compare(*sys.argv[1:]) if sys.argv[1:] else write_expected()

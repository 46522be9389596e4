"""Trains the network that keywords.cpp runs, on words that espeak-ng speaks, and saves it as a safetensors file.

    train.py MODEL            trains for a few minutes on one core, and prints the accuracy on other voices
    train.py MODEL CLIP...    prints PyTorch's results for clips, as keywords.cpp does

It needs PyTorch, NumPy, safetensors and espeak-ng. The voices are synthetic, so people's speech needs better data.
"""

import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.nn import functional

WORDS = ["yes", "no", "left", "right", "stop", "go"]
RATE = 16000
ESPEAK_RATE = 22050
WAV_HEADER_BYTES = 44
ACCENTS = ["en-us", "en-gb", "en-gb-x-rp", "en-029"]
TRAINING_VOICES = ["m1", "m2", "m3", "m4", "m5", "m6", "f1", "f2", "f3", "f5"]
TEST_VOICES = ["m7", "f4"]
STEPS = 1200
BATCH = 32

Clips = list[tuple[torch.Tensor, int]]


class KeywordNetwork(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv1d(1, 32, 128, stride=32, bias=False)
        self.norm = nn.GroupNorm(4, 32)
        self.downsample = nn.Conv1d(32, 48, 10, stride=10)
        self.depthwise = nn.Conv1d(48, 48, 7, padding=6, dilation=2, groups=48)
        self.pointwise = nn.Conv1d(48, 48, 1)
        self.head = nn.Linear(2 * 48, len(WORDS))

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        x = functional.relu(self.norm(self.filters(samples[:, None])))
        x = functional.silu(self.downsample(x))
        x = x + functional.relu(self.pointwise(functional.silu(self.depthwise(x))))
        pooled = torch.cat([x.mean(-1), (x.var(-1, correction=0) + 1e-5).sqrt()], -1)
        return functional.log_softmax(self.head(pooled), -1)


def samples_of(pcm: bytes) -> torch.Tensor:
    return torch.from_numpy(np.frombuffer(pcm, "<i2") / np.float32(32768))


def speak(word: str, voice: str) -> torch.Tensor:
    style = f"-v {random.choice(ACCENTS)}+{voice} -s {random.randint(120, 210)} -p {random.randint(25, 75)}"
    wav = subprocess.run(["espeak-ng", "-z", "--stdout", *style.split(), word], capture_output=True, check=True).stdout
    samples = samples_of(wav[WAV_HEADER_BYTES:])
    resampled: torch.Tensor = torch.fft.irfft(torch.fft.rfft(samples), len(samples) * RATE // ESPEAK_RATE)
    return resampled / resampled.abs().max()


def record(voices: list[str], takes: int) -> Clips:
    return [(speak(word, voice), label) for voice in voices * takes for label, word in enumerate(WORDS)]


def in_noise(clips: Clips) -> tuple[torch.Tensor, torch.Tensor]:
    """Returns a batch in which each clip has a random place, gain and level of noise, and the clips' labels."""
    length = max(len(samples) for samples, _ in clips) + random.randrange(RATE // 2)
    batch = torch.randn(len(clips), length) * torch.rand(len(clips), 1) * 0.01
    for row, (samples, _) in zip(batch, clips, strict=True):
        start = random.randint(0, length - len(samples))
        row[start : start + len(samples)] += samples * random.uniform(0.2, 0.9)
    return batch, torch.tensor([label for _, label in clips])


def train(path: str) -> None:
    random.seed(0)
    torch.manual_seed(0)
    clips = record(TRAINING_VOICES, 8)
    network = KeywordNetwork()
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=STEPS)
    for _ in range(STEPS):
        batch, labels = in_noise(random.sample(clips, BATCH))
        optimiser.zero_grad()
        torch.autograd.backward(functional.nll_loss(network(batch), labels))
        optimiser.step()
        schedule.step()
    batch, labels = in_noise(record(TEST_VOICES, 10))
    print(f"{int((network(batch).argmax(-1) == labels).sum())} of {len(labels)} words in other voices are right")
    save_file(network.half().state_dict(), path)


def classify(path: str, clips: list[str]) -> None:
    network = KeywordNetwork()
    network.load_state_dict(load_file(path))
    for clip in clips:
        scores, labels = network(samples_of(Path(clip).read_bytes())[None])[0].sort(descending=True)
        print(*(f"{WORDS[label]} {score:.4f}" for label, score in zip(labels.tolist(), scores.tolist(), strict=True)))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if len(sys.argv) == 2:
        train(sys.argv[1])
    else:
        classify(sys.argv[1], sys.argv[2:])

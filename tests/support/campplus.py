"""A CAM++ checkpoint with random weights. They are the same on every machine, so its embeddings can be stored."""

import math
import random
from array import array
from pathlib import Path

from checkpoints import Tensor, save_pytorch

POOL = 100_003


class RandomWeights(dict[str, Tensor]):
    def __init__(self) -> None:
        super().__init__()
        self.draw = random.Random(1)
        self.pool = [2 * self.draw.random() - 1 for _ in range(POOL)]

    def add(self, name: str, shape: tuple[int, ...], spread: float, centre: float = 0) -> None:
        count, first = math.prod(shape), int(self.draw.random() * POOL)
        values = array("f", (centre + spread * self.pool[(first + i) % POOL] for i in range(min(count, POOL))))
        self[name] = Tensor(shape, memoryview((values * (count // POOL + 1))[:count].tobytes()))

    def layer(self, name: str, *shape: int, bias: bool = False) -> None:
        self.add(f"{name}.weight", shape, math.sqrt(6 / math.prod(shape[1:])))
        if bias:
            self.add(f"{name}.bias", shape[:1], 0.5)

    def norm(self, name: str, channels: int, *, affine: bool = True) -> None:
        self.add(f"{name}.running_mean", (channels,), 0.2)
        self.add(f"{name}.running_var", (channels,), 0.5, 1.2)
        if affine:
            self.add(f"{name}.weight", (channels,), 0.2, 1)
            self.add(f"{name}.bias", (channels,), 0.2)


def random_weights() -> dict[str, Tensor]:
    weights = RandomWeights()
    stages = [f"head.layer{stage}.{block}." for stage in (1, 2) for block in (0, 1)]
    for prefix in ["head.", *stages]:
        for number in (1, 2):
            weights.layer(f"{prefix}conv{number}", 32, 1 if (prefix, number) == ("head.", 1) else 32, 3, 3)
            weights.norm(f"{prefix}bn{number}", 32)
        if prefix.endswith("0."):
            weights.layer(f"{prefix}shortcut.0", 32, 32, 1, 1)
            weights.norm(f"{prefix}shortcut.1", 32)
    weights.layer("xvector.tdnn.linear", 128, 320, 5)
    weights.norm("xvector.tdnn.nonlinear.batchnorm", 128)
    channels = 128
    for block, layers in enumerate((12, 24, 16), 1):
        for layer in range(1, layers + 1):
            prefix = f"xvector.block{block}.tdnnd{layer}."
            weights.norm(f"{prefix}nonlinear1.batchnorm", channels)
            weights.layer(f"{prefix}linear1", 128, channels, 1)
            weights.norm(f"{prefix}nonlinear2.batchnorm", 128)
            weights.layer(f"{prefix}cam_layer.linear_local", 32, 128, 3)
            weights.layer(f"{prefix}cam_layer.linear1", 64, 128, 1, bias=True)
            weights.layer(f"{prefix}cam_layer.linear2", 32, 64, 1, bias=True)
            channels += 32
        weights.norm(f"xvector.transit{block}.nonlinear.batchnorm", channels)
        weights.layer(f"xvector.transit{block}.linear", channels // 2, channels, 1)
        channels //= 2
    weights.norm("xvector.out_nonlinear.batchnorm", channels)
    weights.layer("xvector.dense.linear", 192, 2 * channels, 1)
    weights.norm("xvector.dense.nonlinear.batchnorm", 192, affine=False)
    return dict(weights)


def save_random(folder: Path) -> Path:
    """Returns the checkpoint's path, which has the name that the makers' repository gives it."""
    path = folder / "campplus_cn_common.bin"
    save_pytorch(random_weights(), path)
    return path

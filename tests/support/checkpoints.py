"""Saves tiny's weights in the other forms that people have them in, without PyTorch or NumPy."""

import base64
import io
import json
import math
import pickle
import struct
import sys
import zipfile
from array import array
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from unittest import mock

from programs import TINY

WIDTH = 384
TEXT_TOKENS = 50257
OPENAI_NAMES = {
    "model.": "",
    ".layers.": ".blocks.",
    "self_attn_layer_norm": "attn_ln",
    "encoder_attn_layer_norm": "cross_attn_ln",
    "final_layer_norm": "mlp_ln",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "embed_tokens": "token_embedding",
    "embed_positions.weight": "positional_embedding",
}


@dataclass
class Tensor:
    shape: tuple[int, ...]
    values: memoryview  # the bytes of f32 values


def read_tiny() -> OrderedDict[str, Tensor]:
    data = memoryview((TINY / "model.safetensors").read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(bytes(data[8:start]))
    header.pop("__metadata__", None)
    values = data[start:]
    return OrderedDict(
        (name, Tensor(tuple(e["shape"]), values[slice(*e["data_offsets"])])) for name, e in header.items()
    )


def with_openai_names(tensors: dict[str, Tensor]) -> OrderedDict[str, Tensor]:
    renamed = OrderedDict()
    for name, tensor in tensors.items():
        for theirs, openais in OPENAI_NAMES.items():
            name = name.replace(theirs, openais)
        renamed[name] = tensor
    return renamed


def text_tokens() -> list[bytes]:
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    byte_of = {chr(byte): byte for byte in printable} | {chr(256 + i): byte for i, byte in enumerate(others)}
    ids = json.loads((TINY / "tokenizer.json").read_bytes())["model"]["vocab"]
    return [bytes(map(byte_of.get, spelling)) for spelling in sorted(ids, key=ids.get)[:TEXT_TOKENS]]


def save_tiktoken(path: Path) -> None:
    lines = (b"%s %d\n" % (base64.b64encode(token) or b"=", rank) for rank, token in enumerate(text_tokens()))
    path.write_bytes(b"".join(lines))


def save_safetensors(tensors: dict[str, Tensor], path: Path) -> None:
    header, end = {}, 0
    for name, tensor in tensors.items():
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": [end, end + len(tensor.values)]}
        end += len(tensor.values)
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.writelines([struct.pack("<Q", len(text)), text, *(tensor.values for tensor in tensors.values())])


def stand_in_torch() -> dict[str, ModuleType]:
    """Modules that have the two names which a checkpoint imports. Python pickles a name only if it can import it."""
    torch, utils = ModuleType("torch"), ModuleType("torch._utils")
    torch.FloatStorage = type("FloatStorage", (), {"__module__": "torch"})
    utils._rebuild_tensor_v2 = type("_rebuild_tensor_v2", (), {"__module__": "torch._utils"})
    return {"torch": torch, "torch._utils": utils}


class CheckpointPickler(pickle.Pickler):
    """Pickles tensors as torch.save does, and collects their storages."""

    def __init__(self, file: io.BytesIO, protocol: int) -> None:
        super().__init__(file, protocol)
        self.storages: dict[str, memoryview] = {}

    def reducer_override(self, tensor):
        if not isinstance(tensor, Tensor):
            return NotImplemented
        strides = tuple(math.prod(tensor.shape[axis + 1 :]) for axis in range(len(tensor.shape)))
        arguments = (tensor.values, 0, tensor.shape, strides, False, OrderedDict())
        return sys.modules["torch._utils"]._rebuild_tensor_v2, arguments

    def persistent_id(self, storage):
        if not isinstance(storage, memoryview):
            return None
        key = str(id(storage))
        self.storages[key] = storage
        return ("storage", sys.modules["torch"].FloatStorage, key, "cpu", len(storage) // 4)


def save_pytorch(saved: object, path: Path, *, legacy: bool = False, protocol: int = 2) -> None:
    pickled = io.BytesIO()
    pickler = CheckpointPickler(pickled, protocol)
    with mock.patch.dict(sys.modules, stand_in_torch()):
        pickler.dump(saved)
    if legacy:
        with path.open("wb") as file:
            for part in (0x1950A86A20F9469CFC6C, 1001, {"little_endian": True}):
                pickle.dump(part, file, protocol)
            file.write(pickled.getvalue())
            pickle.dump(list(pickler.storages), file, protocol)
            for storage in pickler.storages.values():
                file.writelines([struct.pack("<q", len(storage) // 4), storage])
        return
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", pickled.getvalue())
        for key, storage in pickler.storages.items():
            archive.writestr(f"archive/data/{key}", storage)


def q5_k_block(values: array) -> bytes:
    """Quantises 256 values: each group of 32 spans its own range in 31 steps."""
    groups = [values[start : start + 32] for start in range(0, 256, 32)]
    depths = [max(0.0, -min(group)) for group in groups]
    steps = [(max(group) + depth) / 31 for group, depth in zip(groups, depths, strict=True)]
    halves = struct.pack("<2e", max(max(steps) / 63, 1e-7), max(max(depths) / 63, 1e-7))
    step_unit, depth_unit = struct.unpack("<2e", halves)
    scales = [max(1, min(63, round(step / step_unit))) for step in steps]
    minimums = [min(63, round(depth / depth_unit)) for depth in depths]
    packed = [six[i] | six[i + 4] >> 4 << 6 for six in (scales, minimums) for i in range(4)]
    packed += [scales[i] & 15 | (minimums[i] & 15) << 4 for i in range(4, 8)]

    # A group's 32 integers are the bytes of one large number, so that its bits can be masked and shifted together.
    ones = int.from_bytes(b"\1" * 32, "little")
    fifth_bits, nibbles = 0, [0] * 4
    for i, group in enumerate(groups):
        step, depth = scales[i] * step_unit, minimums[i] * depth_unit
        integers = int.from_bytes(bytes(max(0, min(31, round((x + depth) / step))) for x in group), "little")
        fifth_bits |= (integers >> 4 & ones) << i
        nibbles[i // 2] |= (integers & 15 * ones) << (i % 2 * 4)
    return halves + bytes(packed) + b"".join(run.to_bytes(32, "little") for run in (fifth_bits, *nibbles))


def save_ggml(tensors: dict[str, Tensor], path: Path, in_q5_k: set[str]) -> None:
    """The tensors have openai/whisper's names. Those that `in_q5_k` does not name stay f32."""
    q5_k, version_2 = 13, 2000
    vocabulary = tensors["decoder.token_embedding.weight"].shape[0]
    sizes = (vocabulary, 1500, WIDTH, 6, 4, 448, WIDTH, 6, 4, 80, version_2 + q5_k)
    with path.open("wb") as file:
        file.write(b"lmgg" + struct.pack("<14i", *sizes, 0, 0, TEXT_TOKENS))
        file.writelines(struct.pack("<i", len(token)) + token for token in text_tokens())
        for name, tensor in tensors.items():
            fields = (len(tensor.shape), len(name), q5_k if name in in_q5_k else 0, *reversed(tensor.shape))
            file.write(array("i", fields).tobytes() + name.encode())
            if name in in_q5_k:
                floats = array("f", bytes(tensor.values))
                file.writelines(q5_k_block(floats[start : start + 256]) for start in range(0, len(floats), 256))
            else:
                file.write(tensor.values)

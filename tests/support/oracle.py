"""openai/whisper on the weights of a Hugging Face folder, for the scripts that write the tests' expected values.

Needs: pip install openai-whisper safetensors
"""

import json
import re
import wave
from pathlib import Path

import numpy
import whisper
from safetensors.torch import load_file

SPEECH = Path("/usr/share/pocketsphinx/test/data")

STACK_PARTS = {
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "decoder.embed_tokens": "decoder.token_embedding",
}
BLOCK_PARTS = {"final_layer_norm": "mlp_ln", "fc1": "mlp.0", "fc2": "mlp.2"}
for theirs, ours in (("self_attn", "attn"), ("encoder_attn", "cross_attn")):
    BLOCK_PARTS[f"{theirs}_layer_norm"] = f"{ours}_ln"
    for short, full in (("q", "query"), ("k", "key"), ("v", "value"), ("out", "out")):
        BLOCK_PARTS[f"{theirs}.{short}_proj"] = f"{ours}.{full}"


def original_name(name):
    module, kind = name.removeprefix("model.").rsplit(".", 1)
    if block := re.fullmatch(r"(\w+)\.layers\.(\d+)\.(.+)", module):
        return f"{block[1]}.blocks.{block[2]}.{BLOCK_PARTS[block[3]]}.{kind}"
    if module.endswith("embed_positions"):
        return module.replace("embed_positions", "positional_embedding")
    return f"{STACK_PARTS.get(module, module)}.{kind}"


def load_tiny(folder):
    sizes = {"n_mels": 80, "n_vocab": 51865, "n_audio_ctx": 1500, "n_text_ctx": 448}
    for stack in ("audio", "text"):
        sizes |= {f"n_{stack}_state": 384, f"n_{stack}_head": 6, f"n_{stack}_layer": 4}
    model = whisper.Whisper(whisper.ModelDimensions(**sizes))
    weights = load_file(Path(folder, "model.safetensors"))
    model.load_state_dict({original_name(name): values for name, values in weights.items()})
    model.set_alignment_heads(whisper._ALIGNMENT_HEADS["tiny"])
    return model.eval()


def joined_speech(names):
    """The samples of some files of pocketsphinx-testdata, one after another."""
    parts = []
    for name in names:
        with wave.open(str(SPEECH / name)) as file:
            parts.append(numpy.frombuffer(file.readframes(file.getnframes()), numpy.int16))
    return numpy.concatenate(parts).astype(numpy.float32) / 32768


def write_json_lines(path, records):
    Path(path).write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))

"""Saves small models of seeded random weights as transformers would, without PyTorch or NumPy."""

import json
import math
import random
from array import array
from pathlib import Path

from checkpoints import Tensor, save_safetensors

CHANNELS, WIDTH, MLP_WIDTH, LAYERS, TAPS, GROUPS = 32, 64, 96, 2, 16, 4
KERNELS = [10, 3, 3, 3, 3, 2, 2]
COMMON = {
    "conv_dim": [CHANNELS] * len(KERNELS),
    "hidden_size": WIDTH,
    "intermediate_size": MLP_WIDTH,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 2,
    "num_conv_pos_embeddings": TAPS,
    "num_conv_pos_embedding_groups": GROUPS,
}
PRE_NORM = {"feat_extract_norm": "layer", "conv_bias": True, "do_stable_layer_norm": True}
VARIANTS = {
    "wav2vec2": {"model_type": "wav2vec2"},
    "wav2vec2-pre-norm": {"model_type": "wav2vec2", **PRE_NORM, "layer_norm_eps": 0.01, "num_attention_heads": 8},
    "mms": {"model_type": "wav2vec2", **PRE_NORM, "adapter_attn_dim": 16, "hidden_act": "swish"},
    "hubert": {"model_type": "hubert", "feat_proj_layer_norm": False, "num_conv_pos_embeddings": TAPS - 1},
    "hubert-pre-norm": {"model_type": "hubert", **PRE_NORM, "feat_extract_activation": "relu"},
}
LABELS = [*"|abcdeäß'", "[UNK]", "[PAD]"]


def weight_shapes(config: dict, new_spelling: bool) -> dict[str, tuple[int, ...]]:
    shapes = {}

    def add(name: str, *shape: int, bias: bool = True) -> None:
        shapes[f"{name}.weight"] = shape
        if bias:
            shapes[f"{name}.bias"] = shape[:1]

    for index, kernel in enumerate(KERNELS):
        name = f"feature_extractor.conv_layers.{index}"
        add(f"{name}.conv", CHANNELS, CHANNELS if index else 1, kernel, bias="conv_bias" in config)
        if index == 0 or "feat_extract_norm" in config:
            add(f"{name}.layer_norm", CHANNELS)
    if config.get("feat_proj_layer_norm", True):
        add("feature_projection.layer_norm", CHANNELS)
    add("feature_projection.projection", WIDTH, CHANNELS)
    taps = config["num_conv_pos_embeddings"]
    names = [f"parametrizations.weight.original{n}" for n in "01"] if new_spelling else ["weight_g", "weight_v"]
    for name, shape in zip([*names, "bias"], [(1, 1, taps), (WIDTH, WIDTH // GROUPS, taps), (WIDTH,)], strict=True):
        shapes[f"encoder.pos_conv_embed.conv.{name}"] = shape
    add("encoder.layer_norm", WIDTH)
    for layer in (f"encoder.layers.{index}" for index in range(LAYERS)):
        for projection in ("q", "k", "v", "out"):
            add(f"{layer}.attention.{projection}_proj", WIDTH, WIDTH)
        add(f"{layer}.layer_norm", WIDTH)
        add(f"{layer}.final_layer_norm", WIDTH)
        add(f"{layer}.feed_forward.intermediate_dense", MLP_WIDTH, WIDTH)
        add(f"{layer}.feed_forward.output_dense", WIDTH, MLP_WIDTH)
        if narrow := config.get("adapter_attn_dim"):
            add(f"{layer}.adapter_layer.norm", WIDTH)
            add(f"{layer}.adapter_layer.linear_1", narrow, WIDTH)
            add(f"{layer}.adapter_layer.linear_2", WIDTH, narrow)
    shapes["masked_spec_embed"] = (WIDTH,)
    return shapes


def random_tensor(name: str, shape: tuple[int, ...]) -> Tensor:
    """A matrix's rows add up to 0, or else what the frames have in common would give them all the same label."""
    draw = random.Random(name).random
    values = [2 * draw() - 1 for _ in range(math.prod(shape))]
    if len(shape) == 1:
        values = [name.endswith("weight") + value / 10 for value in values]
    else:
        size = len(values) // shape[0]
        means = [sum(values[first : first + size]) / size for first in range(0, len(values), size)]
        values = [(value - means[index // size]) * 2 / size**0.5 for index, value in enumerate(values)]
    return Tensor(shape, memoryview(array("f", values).tobytes()))


def save_model(folder: Path, variant: str, head: bool = True) -> Path:
    """HuBERT gets the newer spelling of weight norm, and samples that are not normalised."""
    config = {**COMMON, **VARIANTS[variant], "vocab_size": len(LABELS), "pad_token_id": len(LABELS) - 1}
    is_hubert = config["model_type"] == "hubert"
    prefix = f"{config['model_type']}." if head else ""
    tensors = {prefix + name: random_tensor(name, shape) for name, shape in weight_shapes(config, is_hubert).items()}
    files = {
        "config": config,
        "preprocessor_config": {"feature_extractor_type": "Wav2Vec2FeatureExtractor", "do_normalize": not is_hubert},
    }
    if head:
        for name, shape in (("lm_head.weight", (len(LABELS), WIDTH)), ("lm_head.bias", (len(LABELS),))):
            tensors[name] = random_tensor(name, shape)
        files["vocab"] = {label: index for index, label in enumerate(LABELS)}
        files["tokenizer_config"] = {"pad_token": "[PAD]", "unk_token": "[UNK]"}
    if head and variant == "mms":
        files["vocab"] = {"eng": {"[PAD]": 0}, "deu": files["vocab"]}
        files["tokenizer_config"]["target_lang"] = "deu"
    folder.mkdir(parents=True, exist_ok=True)
    save_safetensors(tensors, folder / "model.safetensors")
    for name, contents in files.items():
        (folder / f"{name}.json").write_text(json.dumps(contents))
    return folder

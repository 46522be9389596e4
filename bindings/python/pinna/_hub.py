"""Finds a model by its name or path, and downloads it with huggingface_hub if need be."""

import json
import os
import re
from fnmatch import filter as matching
from pathlib import Path

from ._errors import FileError, ModelFormatError
from ._options import StrPath

WHISPER = ["tiny", "base", "small", "medium"]
PARAKEET = ["tdt-0.6b-v3", "tdt-0.6b-v2", "ctc-0.6b", "tdt_ctc-110m"]
NEMOTRON = ["speech-streaming-en-0.6b", "3.5-asr-streaming-0.6b"]
REPOSITORIES = {
    **{name: f"openai/whisper-{name}" for name in [*WHISPER, "large-v3-turbo", "large-v3", "large-v2"]},
    **{f"{name}.en": f"openai/whisper-{name}.en" for name in WHISPER},
    **{f"distil-{name}": f"distil-whisper/distil-{name}" for name in ["small.en", "medium.en", "large-v2", "large-v3"]},
    **{f"parakeet-{name}": f"nvidia/parakeet-{name}" for name in PARAKEET},
    **{f"nemotron-{name}": f"nvidia/nemotron-{name}" for name in NEMOTRON},
    "wav2vec2-base": "facebook/wav2vec2-base-960h",
    "large-v1": "openai/whisper-large",
    "large": "openai/whisper-large-v3",
    "turbo": "openai/whisper-large-v3-turbo",
    "campplus": "funasr/campplus",
}
SETTINGS = [
    *["config.json", "generation_config.json", "preprocessor_config.json", "processor_config.json"],
    *["tokenizer*.json", "vocab.json", "merges.txt", "added_tokens.json", "special_tokens_map.json"],
]
# These models are one file each.
CHECKPOINTS = {"funasr/campplus": "campplus_cn_common.bin"}
# A repository often has its weights in several forms, of which the first that is there is taken.
WEIGHTS = [
    ["model.safetensors"],
    ["model.safetensors.index.json", "model-*-of-*.safetensors"],
    ["pytorch_model.bin"],
    ["pytorch_model.bin.index.json", "pytorch_model-*-of-*.bin"],
    ["*.nemo"],
]


def has_weights(folder: str) -> bool:
    names = os.listdir(folder)
    for first, *shard_patterns in WEIGHTS:
        shards = [name for pattern in shard_patterns for name in matching(names, pattern)]
        # Every shard's name ends in the number of shards.
        if matching(names, first) and (not shard_patterns or any(f"-of-{len(shards):05}." in name for name in shards)):
            return True
    return False


def has_settings(folder: str) -> bool:
    """Another program may have fetched only some of the files, and a download may have been interrupted."""
    names = set(os.listdir(folder))
    if json.loads(Path(folder, "config.json").read_bytes()).get("model_type", "whisper") != "whisper":
        return bool(matching(names, "*processor_config.json")) and bool(names & {"tokenizer.json", "vocab.json"})
    return "generation_config.json" in names and ("tokenizer.json" in names or {"vocab.json", "merges.txt"} <= names)


def download_checkpoint(repository: str, name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repository, name), str):
        return cached
    try:
        return str(hf_hub_download(repository, name))
    except Exception as error:
        raise FileError(f"cannot download {repository}: {error}") from error


def download(repository: str) -> str:
    """A model that is in the cache is used without asking the hub."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache  # The import is slow.

    if repository in CHECKPOINTS:
        return download_checkpoint(repository, CHECKPOINTS[repository])
    config = try_to_load_from_cache(repository, "config.json")
    if isinstance(config, str) and has_weights(folder := os.path.dirname(config)) and has_settings(folder):
        return folder
    # A repository that has only a NeMo archive names it after itself.
    if isinstance(archive := try_to_load_from_cache(repository, repository.partition("/")[2] + ".nemo"), str):
        return archive
    for weights in WEIGHTS:
        try:
            folder = str(snapshot_download(repository, allow_patterns=SETTINGS + weights))
        except Exception as error:  # The client's errors depend on its version and on its HTTP library.
            raise FileError(f"cannot download {repository}: {error}") from error
        if has_weights(folder):
            return folder
    raise ModelFormatError(
        f"{repository} has no model.safetensors, pytorch_model.bin or .nemo archive. If it is a conversion, such as "
        "faster-whisper's, load the Transformers model that it was made from"
    )


def locate(model: StrPath) -> str:
    # A name comes first, so that a folder of recordings called "small" is not taken for a model.
    if isinstance(model, str) and model in REPOSITORIES:
        return download(REPOSITORIES[model])
    if os.path.exists(model):
        return os.fspath(model)
    if isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model) and not Path(model).parent.exists():
        return download(model)
    raise FileError(
        f"there is no model {str(model)!r}: no such file or folder, and not one of {', '.join(REPOSITORIES)}"
    )

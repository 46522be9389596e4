"""Models as people have them: tiny in each form must give the words that its own folder gives."""

import argparse
import json
import shutil
from collections import OrderedDict
from collections.abc import Iterator
from pathlib import Path

import pytest
from checkpoints import (
    WIDTH,
    Tensor,
    read_tiny,
    save_ggml,
    save_pytorch,
    save_safetensors,
    save_tiktoken,
    text_tokens,
    with_openai_names,
)
from harness import CARD, CARD_TEXT, assert_refused
from programs import TINY, pinna, plain

EMBEDDING = "model.decoder.embed_tokens.weight"
ROW_BYTES = WIDTH * 4
STOCK_ROWS = 51865


@pytest.fixture(scope="module")
def tiny() -> dict[str, Tensor]:
    return read_tiny()


@pytest.fixture
def bare(tmp_path: Path) -> Iterator[Path]:
    """An empty folder, which is removed at once because pytest would keep its large files."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture
def folder(bare: Path) -> Path:
    """Tiny's folder without its weights."""
    for name in ("config.json", "generation_config.json", "tokenizer.json"):
        shutil.copyfile(TINY / name, bare / name)
    return bare


def run(model: Path):
    return pinna("transcribe", "-m", model, "--backend", "cpu", "-l", "en", "-bs", 1, "-nt", CARD)


def words(model: Path) -> str:
    result = run(model)
    assert result.returncode == 0, result.stderr
    return plain(result.stdout)


def add_tokens(folder: Path, tensors: dict[str, Tensor], embedding: bytes, tokens: list[str]) -> None:
    """Saves a model with a longer embedding, as resize_token_embeddings and add_tokens leave it."""
    rows = len(embedding) // ROW_BYTES
    save_safetensors(tensors | {EMBEDDING: Tensor((rows, WIDTH), memoryview(embedding))}, folder / "model.safetensors")
    config = json.loads((TINY / "config.json").read_bytes())
    (folder / "config.json").write_text(json.dumps(config | {"vocab_size": rows}))
    tokenizer = json.loads((TINY / "tokenizer.json").read_bytes())
    tokenizer["added_tokens"] += [{"id": STOCK_ROWS + i, "content": t, "special": False} for i, t in enumerate(tokens)]
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))


@pytest.mark.parametrize(("legacy", "protocol"), [(False, 2), (True, 4)])
def test_pytorch_model_bin(folder: Path, tiny: dict[str, Tensor], legacy: bool, protocol: int) -> None:
    state = OrderedDict(tiny | {"proj_out.weight": tiny[EMBEDDING]})
    state._metadata = {"": {"version": 1}}
    save_pytorch(state, folder / "pytorch_model.bin", legacy=legacy, protocol=protocol)
    assert words(folder) == CARD_TEXT


def test_pytorch_shards(folder: Path, tiny: dict[str, Tensor]) -> None:
    shard_of = {name: f"pytorch_model-0000{1 + i % 2}-of-00002.bin" for i, name in enumerate(tiny)}
    for shard in set(shard_of.values()):
        save_pytorch({name: tiny[name] for name in tiny if shard_of[name] == shard}, folder / shard)
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": shard_of}))
    assert words(folder) == CARD_TEXT


def test_openai_pt_needs_a_tokenizer_beside_it(bare: Path, tiny: dict[str, Tensor]) -> None:
    dims = {"n_mels": 80, "n_vocab": STOCK_ROWS, "n_audio_head": 6, "n_text_head": 6, "n_text_layer": 4}
    save_pytorch({"dims": dims, "model_state_dict": with_openai_names(tiny)}, bare / "tiny.pt")
    assert_refused(run(bare / "tiny.pt"), "tiny.pt", "without its tokenizer", "multilingual.tiktoken")
    save_tiktoken(bare / "multilingual.tiktoken")
    assert words(bare / "tiny.pt") == CARD_TEXT


def test_q5_k(bare: Path, tiny: dict[str, Tensor]) -> None:
    # Only these matrices of tiny have rows that are a multiple of 256 values.
    quantised = {f"decoder.blocks.{layer}.mlp.2.weight" for layer in range(4)}
    save_ggml(with_openai_names(tiny), bare / "q5_k.bin", quantised)
    assert words(bare / "q5_k.bin") == CARD_TEXT


@pytest.mark.parametrize(("added", "padding"), [(1, 0), (0, 103)])
def test_new_rows_change_nothing(folder: Path, tiny: dict[str, Tensor], added: int, padding: int) -> None:
    embedding = bytes(tiny[EMBEDDING].values) + bytes((added + padding) * ROW_BYTES)
    add_tokens(folder, tiny, embedding, ["Kubernetes"] * added)
    assert words(folder) == CARD_TEXT


def test_an_added_token_is_transcribed(folder: Path, tiny: dict[str, Tensor]) -> None:
    """The second added token takes over the embedding of " of", so the model says it in that word's place."""
    embedding = bytearray(tiny[EMBEDDING].values)
    start = text_tokens().index(b" of") * ROW_BYTES
    row = embedding[start : start + ROW_BYTES]
    embedding[start : start + ROW_BYTES] = bytes(ROW_BYTES)
    add_tokens(folder, tiny, embedding + bytes(ROW_BYTES) + row + bytes(ROW_BYTES), ["unused", " ôf"])
    assert words(folder) == CARD_TEXT.replace("of", "ôf")


def test_a_python_object_is_refused_by_name(bare: Path) -> None:
    save_pytorch({"args": argparse.Namespace(epochs=3)}, bare / "last.ckpt")
    assert_refused(run(bare / "last.ckpt"), "argparse.Namespace", "state_dict()")


def test_an_unmerged_lora_is_refused_with_the_remedy(bare: Path) -> None:
    name = "base_model.model.model.decoder.layers.0.self_attn.q_proj.lora_A.weight"
    save_safetensors({name: Tensor((1, WIDTH), memoryview(bytes(ROW_BYTES)))}, bare / "adapter_model.safetensors")
    (bare / "adapter_config.json").write_text('{"peft_type": "LORA"}')
    for path in (bare, bare / "adapter_model.safetensors", bare / "adapter_config.json"):
        assert_refused(run(path), "unmerged LoRA", "merge_and_unload")


def test_a_ctranslate2_folder_is_refused_with_the_remedy(bare: Path) -> None:
    (bare / "model.bin").write_bytes(b"\6\0\0\0\x0c\0WhisperSpec\0\3\0\0\0")
    (bare / "config.json").write_text('{"suppress_ids": []}')
    (bare / "vocabulary.txt").write_text("!\n")
    for path in (bare, bare / "model.bin"):
        assert_refused(run(path), "CTranslate2", "converted from")


def test_a_packed_model_keeps_added_tokens_and_defaults(tiny: dict[str, Tensor], folder: Path) -> None:
    tensors = dict(tiny)
    add_tokens(folder, tensors, bytes(tensors[EMBEDDING].values) + bytes(ROW_BYTES), ["Pinna"])
    defaults = json.loads((folder / "generation_config.json").read_text())
    (folder / "generation_config.json").write_text(json.dumps(defaults | {"language": "german"}))
    packed = folder / "elsewhere/tiny.pinna"
    packed.parent.mkdir()
    assert pinna("pack", folder, "--precision", "fast", "-o", packed).returncode == 0
    assert list(packed.parent.iterdir()) == [packed]
    assert words(packed) == CARD_TEXT
    result = pinna("-m", packed, "--backend", "cpu", "-bs", 1, "-oj", "-of", "-", CARD)
    assert json.loads(result.stdout)["result"]["language"] == "de"
    assert str(STOCK_ROWS + 1) in pinna("inspect", packed).stdout


def test_packing_refuses_to_lose_anything(tiny: dict[str, Tensor], folder: Path) -> None:
    save_safetensors(tiny, folder / "model.safetensors")
    assert_refused(pinna("pack", folder, "-o", folder / "model.safetensors"), "the model's own files")
    assert_refused(pinna("pack", folder, "-o", folder / "missing/packed"), "missing/packed", "cannot be written")
    assert_refused(pinna("pack", folder, "-o", folder), "the model's own files")
    assert_refused(pinna("pack", folder), "-o")

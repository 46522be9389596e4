"""Each layout of wav2vec2 and HuBERT, with random weights, against what transformers gave in write_expected.py."""

import json
import os
import re
from array import array
from pathlib import Path

import pytest
from programs import SPEECH, pinna, sox
from random_models import LAYERS, WIDTH, save_model

EXPECTED = list(map(json.loads, Path(__file__).with_name("expected.jsonl").read_bytes().splitlines()))
CLIP = SPEECH / EXPECTED[0]["clip"]
EXACT = ("--backend", os.environ.get("PINNA_TEST_BACKEND", "cpu"), "--precision", "exact", "-np")


def encode(model: Path, audio: Path, *flags: object) -> tuple[list[int], array]:
    stem = model.parent / "frames"
    result = pinna("encode", "-m", model, *EXACT, audio, "-of", stem, *flags)
    assert result.returncode == 0, result.stderr
    header, values = stem.with_suffix(".npy").read_bytes().split(b"\n", 1)
    return list(map(int, re.search(rb"\((\d+), (\d+)\)", header).groups())), array("f", values)


def reference_text(model: Path, audio: Path = CLIP) -> str:
    result = pinna("transcribe", "-m", model, *EXACT, "--reference", "-nt", audio)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def refusal(*arguments: object) -> str:
    result = pinna(*arguments)
    assert result.returncode == 1, result.stderr
    return result.stderr


@pytest.fixture
def model(tmp_path: Path) -> Path:
    return save_model(tmp_path / "model", "wav2vec2")


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda expected: expected["variant"])
def test_layers_and_text_equal_transformers_also_when_packed(expected: dict, tmp_path: Path) -> None:
    model = save_model(tmp_path / "model", expected["variant"])
    for layer, wanted in enumerate(expected["layers"]):
        shape, values = encode(model, CLIP, "--layer", layer)
        assert shape == expected["shape"]
        assert [values[place] for place in expected["places"]] == pytest.approx(wanted, abs=1e-4)
    assert reference_text(model) == expected["text"]

    packed = tmp_path / "packed.safetensors"
    assert pinna("pack", model, "--precision", "exact", "-o", packed).returncode == 0
    assert encode(packed, CLIP) == (shape, values)
    assert reference_text(packed) == expected["text"]


@pytest.mark.parametrize(("precision", "bound"), [("balanced", 0.003), ("fast", 0.05)])
def test_a_narrowly_packed_model_is_close(model: Path, precision: str, bound: float) -> None:
    packed = model.parent / "packed.safetensors"
    assert pinna("pack", model, "--precision", precision, "-o", packed).returncode == 0
    exact, narrow = encode(model, CLIP)[1], encode(packed, CLIP, "--precision", precision)[1]
    squared_error = sum((one - other) ** 2 for one, other in zip(exact, narrow, strict=True))
    assert 0 < squared_error < bound**2 * sum(value**2 for value in exact)


def test_a_model_without_a_head_only_encodes(model: Path, tmp_path: Path) -> None:
    bare = save_model(tmp_path / "bare", "wav2vec2", head=False)
    assert encode(bare, CLIP) == encode(model, CLIP)
    assert re.search(r"family +wav2vec2\n.*\ncapabilities +encode\n", pinna("inspect", bare).stdout)
    assert "has no CTC head" in refusal("transcribe", "-m", bare, *EXACT, CLIP)
    assert f"no layer {LAYERS + 1}" in refusal("encode", "-m", bare, "--layer", LAYERS + 1, CLIP, "-of", tmp_path / "a")


@pytest.mark.parametrize(("samples", "frames"), [(399, 0), (400, 1), (719, 1), (720, 2), (1_040_080, 3250)])
def test_any_length_gives_its_frames(model: Path, tmp_path: Path, samples: int, frames: int) -> None:
    sox(CLIP, tmp_path / "cut.wav", "repeat", 50, "trim", 0, f"{samples}s")
    assert encode(model, tmp_path / "cut.wav")[0] == [frames, WIDTH]
    assert reference_text(model, tmp_path / "cut.wav") or frames < 3


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("config", {"add_adapter": True}, "add_adapter"),
        ("config", {"hidden_act": "mish"}, "hidden_act"),
        ("config", {"num_attention_heads": 16}, "multiple of 8"),
        ("config", {"conv_stride": [5, 2]}, "conv_stride"),
        ("config", {"intermediate_size": 128}, "config asks for [128, 64]"),
        ("config", {"num_hidden_layers": 3}, "lacks the weight encoder.layers.2"),
        ("preprocessor_config", {"sampling_rate": 8000}, "sampling_rate"),
        ("tokenizer_config", {"pad_token": {"content": "<blank>"}}, "lacks the pad token <blank>"),
        ("vocab", None, "no vocab.json"),
    ],
)
def test_a_folder_that_would_give_wrong_results_is_refused(model: Path, file: str, change: dict, cause: str) -> None:
    path = model / f"{file}.json"
    if change:
        path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    else:
        path.unlink()
    assert cause in refusal("inspect", model)


def test_options_that_cannot_be_honoured_are_named(model: Path, tmp_path: Path) -> None:
    result = pinna("transcribe", "-m", model, "--backend", "cpu", "--prompt", "bad", "--boost", "xyz", CLIP)
    assert result.returncode == 0
    assert result.stderr.count("ignores the prompt") == result.stderr.count('"xyz" is not boosted') == 1
    assert "auto-detected" not in result.stderr
    assert "cannot detect the language" in refusal("transcribe", "-m", model, *EXACT, "-dl", CLIP)
    (tmp_path / "commands.txt").write_text("bad\nzap\n")
    assert 'spell "zap"' in refusal("transcribe", "-m", model, *EXACT, "--commands", tmp_path / "commands.txt", CLIP)

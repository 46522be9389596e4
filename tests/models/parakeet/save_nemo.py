"""Has NeMo save the tiny models of data/ as .nemo archives, and writes what NeMo decodes with them to nemo.json.

Usage: python save_nemo.py FOLDER MODEL..., with nemo-toolkit[asr]. The models are tdt, ctc and nemotron.
data/ has the first, as a hybrid with a CTC head. To check all three, copy data/, write them into the copy, and run
pinna-test-parakeet with the copy in PINNA_TEST_PARAKEET.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

import torch
from nemo.collections.asr import models
from nemo.collections.asr.models.rnnt_bpe_models_prompt import EncDecRNNTBPEModelWithPrompt
from omegaconf import OmegaConf
from safetensors.torch import load_file
from sentencepiece import sentencepiece_model_pb2
from train import BLANK, CARDS, LOOKAHEADS, PIECES, PROMPTS, SPELLINGS, UNSEEN
from transformers_oracle import read_wav

MODULES = "nemo.collections.asr.modules."
DURATIONS = [0, 1, 2, 3, 4]
NEMO_NAMES = {
    r"subsampling\.conv_in": "pre_encode.conv.0",
    r"subsampling\.layers\.(\d)\.(d|p)\w+": lambda m: f"pre_encode.conv.{3 * int(m[1]) + 2 + (m[2] == 'p')}",
    r"subsampling\.layers": "pre_encode.conv",
    r"subsampling\.linear": "pre_encode.out",
    r"conv\.norm": "conv.batch_norm",
    "relative_k_proj": "linear_pos",
    r"\bo_proj": "linear_out",
    r"\b([qkv])_proj": r"linear_\1",
    "bias_([uv])": r"pos_bias_\1",
    r"decoder\.embedding": "decoder.prediction.embed",
    r"decoder\.lstm": "decoder.prediction.dec_rnn.lstm",
    r"decoder\.decoder_projector": "joint.pred",
    "encoder_projector": "joint.enc",
    r"joint\.head": "joint.joint_net.2",
    "ctc_head": "decoder.decoder_layers.0",
    r"prompt_projector\.linear_(\d)": lambda m: f"prompt_kernel.{2 * int(m[1]) - 2}",
}


def write_sentencepiece(folder):
    proto = sentencepiece_model_pb2.ModelProto()
    proto.trainer_spec.model_type = proto.trainer_spec.BPE
    for index, piece in enumerate(PIECES):
        proto.pieces.add(piece=piece, score=-index, type="UNKNOWN" if index == 0 else "NORMAL")
    (folder / "tokenizer.model").write_bytes(proto.SerializeToString())
    for name in ("vocab.txt", "tokenizer.vocab"):
        (folder / name).write_text("\n".join(PIECES) + "\n")


def config_of(name, tokenizer):
    preprocessor = {"_target_": MODULES + "AudioToMelSpectrogramPreprocessor", "sample_rate": 16000, "features": 40}
    preprocessor |= {"window_size": 0.025, "window_stride": 0.01, "n_fft": 512, "normalize": "per_feature"}
    encoder = {"_target_": MODULES + "ConformerEncoder", "feat_in": 40, "d_model": 32, "n_layers": 2, "n_heads": 2}
    encoder |= {"subsampling": "dw_striding", "subsampling_factor": 8, "subsampling_conv_channels": 8}
    encoder |= {"self_attention_model": "rel_pos", "att_context_size": [-1, -1], "conv_kernel_size": 9}
    encoder |= {"ff_expansion_factor": 2, "use_bias": name == "ctc", "xscaling": name == "ctc"}
    ctc = {"_target_": MODULES + "ConvASRDecoder", "feat_in": 32, "num_classes": -1, "vocabulary": []}
    config = {"tokenizer": {"dir": str(tokenizer), "type": "bpe"}, "preprocessor": preprocessor, "encoder": encoder}
    if name == "ctc":
        return config | {"decoder": ctc}

    config["model_defaults"] = {"enc_hidden": 32, "pred_hidden": 32, "joint_hidden": 32}
    config["decoder"] = {"_target_": MODULES + "RNNTDecoder", "prednet": {"pred_hidden": 32, "pred_rnn_layers": 2}}
    jointnet = {"joint_hidden": 32, "activation": "relu", "dropout": 0.2}
    config["joint"] = {"_target_": MODULES + "RNNTJoint", "jointnet": jointnet}
    config["decoding"] = {"strategy": "greedy_batch", "greedy": {"max_symbols": 10}}
    if name == "tdt":
        config["joint"]["num_extra_outputs"] = len(DURATIONS)
        config["decoding"] |= {"model_type": "tdt", "durations": DURATIONS}
        config["loss"] = {"loss_name": "tdt", "tdt_kwargs": {"durations": DURATIONS}}
        return config | {"aux_ctc": {"decoder": ctc, "ctc_loss_weight": 0.3}}
    preprocessor["normalize"] = "NA"
    encoder |= {"att_context_style": "chunked_limited", "att_context_size": [[14, right] for right in LOOKAHEADS]}
    encoder |= {"causal_downsampling": True, "conv_context_size": "causal", "conv_norm_type": "layer_norm"}
    prompts = {"initialize_prompt_feature": True, "num_prompts": len(PROMPTS), "prompt_dictionary": PROMPTS}
    config["model_defaults"] |= prompts
    return config


def build(name, tokenizer):
    classes = {
        "tdt": models.EncDecHybridRNNTCTCBPEModel,
        "ctc": models.EncDecCTCModelBPE,
        "nemotron": EncDecRNNTBPEModelWithPrompt,
    }
    model = classes[name](OmegaConf.create(config_of(name, tokenizer)))
    weights = {}
    for key, tensor in load_file(Path(__file__).parent / "data" / name / "model.safetensors").items():
        for pattern, replacement in NEMO_NAMES.items():
            key = re.sub(pattern, replacement, key)
        weights[key] = tensor
    missing, unexpected = model.load_state_dict(weights, strict=False)
    assert not unexpected and all(key.startswith(("preprocessor.", "ctc_decoder.")) for key in missing), missing
    return model.eval()


@torch.no_grad()
def decode(model, name, clip):
    samples = torch.from_numpy(read_wav(CARDS / f"{clip}.wav"))[None]
    inputs = {"input_signal": samples, "input_signal_length": torch.tensor([samples.shape[1]])}
    if name == "ctc":
        path = model(**inputs)[2][0].tolist()
        changes = [[token, frame] for frame, token in enumerate(path) if frame == 0 or token != path[frame - 1]]
        return {"tokens": [change for change in changes if change[0] != BLANK]}
    if name == "nemotron":
        inputs["prompt_indices"] = torch.tensor([PROMPTS["auto"]])
    best = model.decoding.rnnt_decoder_predictions_tensor(*model(**inputs), return_hypotheses=True)[0]
    return {"tokens": [[int(token), int(frame)] for token, frame in zip(best.y_sequence, best.timestamp, strict=True)]}


def main():
    folder, expected = Path(sys.argv[1]).resolve(), {}
    for name in sys.argv[2:]:
        with tempfile.TemporaryDirectory() as tokenizer:
            write_sentencepiece(Path(tokenizer))
            model = build(name, tokenizer)
            model.save_to(str(folder / f"{name}.nemo"))
        expected[f"{name}.nemo"] = {clip: decode(model, name, clip) for clip in [*SPELLINGS, UNSEEN]}
    (folder / "nemo.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

"""Writes data/: tiny models that know three clips nearly by heart, and what transformers makes of four clips with them.

Random weights would loop on one token, and so could not check decoding. Each model learns one fixed alignment.
Usage: python train.py, with PyTorch and transformers. It takes about a minute.
"""

import json
import os
import random
from pathlib import Path

import torch
import transformers
from transformers_oracle import emissions, features_of, greedy, is_cache_aware, load, read_wav, write_tokenizer

CARDS = Path(os.environ.get("PINNA_TEST_SPEECH", "/usr/share/pocketsphinx/test/data")) / "cards"
SPELLINGS = {"002": "▁F our ▁qu e en ▁of ▁cl ub s .", "003": "▁S e v en ▁of ▁cl ub s .", "004": "▁F i ve ▁f i ve ."}
UNSEEN = "005"
MERGED = ["en", "ou", "our", "▁o", "▁of", "ub", "▁c", "▁cl", "▁q", "▁qu", "ve", "▁F", "▁S", "▁f"]
PIECES = ["<unk>", *MERGED, *"▁FSbcefilnoqrsuv.", "<de-DE>"]
BLANK = len(PIECES)
LOOKAHEADS = [13, 6, 1, 0]
PROMPTS = {"en-US": 0, "en-GB": 1, "de-DE": 2, "auto": 3}
STEPS = 400

ENCODER = {
    **{"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64},
    **{"num_mel_bins": 40, "subsampling_conv_channels": 8, "initializer_range": 0.15},
    **{"dropout": 0.0, "layerdrop": 0.0, "activation_dropout": 0.0, "attention_dropout": 0.0},
}
PLAIN = {**ENCODER, "attention_bias": False, "convolution_bias": False, "scale_input": False}
HEAD = {"vocab_size": BLANK + 1, "blank_token_id": BLANK, "pad_token_id": 0, "decoder_hidden_size": 32}


def new_models():
    tdt = transformers.ParakeetTDTConfig(encoder_config=PLAIN, **HEAD)
    ctc = transformers.ParakeetCTCConfig(encoder_config=ENCODER, vocab_size=BLANK + 1, pad_token_id=BLANK)
    streaming = {**PLAIN, "model_type": "nemotron_asr_streaming_encoder", "sliding_window": 15}
    prompts = {"num_prompts": len(PROMPTS), "prompt_intermediate_size": 64, "default_prompt_id": PROMPTS["auto"]}
    nemotron = transformers.Nemotron3_5AsrConfig(encoder_config=streaming, **HEAD, **prompts)
    yield "tdt", transformers.ParakeetForTDT(tdt)
    yield "ctc", transformers.ParakeetForCTC(ctc)
    yield "nemotron", transformers.Nemotron3_5AsrForRNNT(nemotron)


def alignment(tokens, frames, longest_step):
    """Returns (frame, tokens so far, choice, duration) for each step. The tokens are evenly spread, and the last two
    share a frame."""
    times = [3 + index * (frames - 7) // (len(tokens) - 2) for index in range(len(tokens) - 1)]
    times += [times[-1], frames]
    steps, frame = [], 0
    for count, token in enumerate([*tokens, None]):
        while frame < times[count]:
            steps.append((frame, count, BLANK, min(times[count] - frame, longest_step)))
            frame += steps[-1][3]
        if token is not None:
            steps.append((frame, count, token, min(times[count + 1] - frame, 4) if longest_step > 1 else 0))
            frame += steps[-1][3]
    return steps


def loss_of(model, inputs, tokens):
    if model.config.model_type == "parakeet_ctc":
        return model(**inputs, labels=torch.tensor([tokens])).loss
    if is_cache_aware(model.config):
        prompt = random.randrange(len(PROMPTS))
        inputs = {**inputs, "num_lookahead_tokens": random.choice(LOOKAHEADS), "prompt_ids": torch.tensor([prompt])}
        # One prompt has another ending, so that the model's probabilities come to depend on the prompt.
        tokens = [*tokens[:-1], PIECES.index("<de-DE>")] if prompt == PROMPTS["de-DE"] else tokens
    logits = model(**inputs, decoder_input_ids=torch.tensor([[BLANK, *tokens]])).logits[0]
    has_durations = logits.shape[-1] > BLANK + 1
    frames, counts, choices, durations = torch.tensor(alignment(tokens, len(logits), 4 if has_durations else 1)).T
    on_path = logits[frames, counts]
    loss = torch.nn.functional.cross_entropy(on_path[:, : BLANK + 1], choices, label_smoothing=0.05)
    return loss + torch.nn.functional.cross_entropy(on_path[:, BLANK + 1 :], durations) if has_durations else loss


def train(model):
    clips = [
        (features_of(model.config, read_wav(CARDS / f"{name}.wav")), [PIECES.index(piece) for piece in text.split()])
        for name, text in SPELLINGS.items()
    ]
    steps = STEPS * (2 if is_cache_aware(model.config) else 1)
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=steps)
    for step in range(steps):
        for module in model.modules():
            module.training = step < steps // 4 or not isinstance(module, torch.nn.BatchNorm1d)
        optimiser.zero_grad()
        loss_of(model, *clips[step % len(clips)]).backward()
        if hasattr(model, "decoder"):
            model.decoder.embedding.weight.grad[BLANK] = 0
            model.decoder.embedding.weight.data[BLANK] = 0  # NeMo starts from zeros.
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.step()
        schedule.step()


def forward_algorithm(logits, tokens, durations):
    """Returns the log-probability of the tokens over all alignments, with a blank always moving on."""
    frames = len(logits)
    choices = logits[..., : BLANK + 1].double().softmax(-1)
    lengths = logits[..., BLANK + 1 :].double().softmax(-1) if durations else torch.ones(*logits.shape[:2], 1)
    forward = torch.zeros(frames + 1, len(tokens) + 1, dtype=torch.double)
    forward[0, 0] = 1
    for count in range(len(tokens) + 1):
        for frame in range(frames):
            for index, duration in enumerate(durations or [0]):
                here = forward[frame, count] * lengths[frame, count, index] * choices[frame, count]
                forward[min(frame + max(duration, 1), frames), count] += here[BLANK]
                if count < len(tokens):
                    forward[min(frame + duration, frames), count + 1] += here[tokens[count]]
    return float(forward[frames, -1].log())


def check_against_streaming(model, inputs, lookahead, tokens):
    """The model's own streaming takes whole chunks, and must agree with its masked pass over the clip on those."""
    features, size = inputs["input_features"], 8 * (lookahead + 1)
    ends = range(size - 7, features.shape[1] + 1, size)
    chunks = (features[:, max(end - size, 0) : end] for end in ends)
    streamed = emissions(model, model.generate(input_features=chunks, num_lookahead_tokens=lookahead))
    whole_chunks = len(ends) * (lookahead + 1)
    assert [token[:2] for token in streamed] == [token[:2] for token in tokens if token[1] < whole_chunks]


def decoding(model, inputs, **options):
    tokens = greedy(model, inputs, **options)
    if model.config.model_type == "parakeet_ctc":
        return {"tokens": tokens}
    if "num_lookahead_tokens" in options and "prompt_ids" not in options:
        check_against_streaming(model, inputs, options["num_lookahead_tokens"], tokens)
    ids = [token[0] for token in tokens]
    logits = model(**inputs, **options, decoder_input_ids=torch.tensor([[BLANK, *ids]])).logits[0]
    logprobs = logits[..., : BLANK + 1].log_softmax(-1)
    return {
        "tokens": tokens,
        "logprobs": [round(float(logprobs[frame, count, token]), 6) for count, (token, frame, _) in enumerate(tokens)],
        "logprob": forward_algorithm(logits, ids, getattr(model.config, "durations", None)),
    }


def sampled(values):
    return [float(f"{value:.7g}") for value in values.flatten()[::37].tolist()]


@torch.no_grad()
def expectations(model, name):
    inputs = features_of(model.config, read_wav(CARDS / f"{name}.wav"))
    result = {"frames": sampled(model.encoder(**inputs).last_hidden_state), **decoding(model, inputs)}
    if name == "004":
        result["features"] = sampled(inputs["input_features"])
    if is_cache_aware(model.config):
        result["chunks"] = {80 * (n + 1): decoding(model, inputs, num_lookahead_tokens=n) for n in LOOKAHEADS}
        result["german"] = decoding(model, inputs, prompt_ids=torch.tensor([PROMPTS["de-DE"]]))
    print(model.config.model_type, name, "".join(PIECES[token[0]] for token in result["tokens"]))
    return result


def main():
    torch.manual_seed(1)
    random.seed(1)
    for name, model in new_models():
        folder = Path(__file__).parent / "data" / name
        train(model)
        model.generation_config.decoder_start_token_id = BLANK
        if name == "tdt":
            model.generation_config.suppress_tokens = list(range(BLANK + 1, BLANK + 6))
        model.half().save_pretrained(folder)
        write_tokenizer(folder, [*PIECES, "<blank>"])
        if is_cache_aware(model.config):
            processor = {"supported_num_lookahead_tokens": LOOKAHEADS, "prompt_dictionary": PROMPTS}
            (folder / "processor_config.json").write_text(json.dumps(processor) + "\n")
        saved = load(folder)
        expected = {clip: expectations(saved, clip) for clip in [*SPELLINGS, UNSEEN]}
        (folder / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()

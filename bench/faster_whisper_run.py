"""Runs faster-whisper over clips on the CPU, with the settings that a user gets by default."""

from typing import Any

import corpus


def options_for(clip: corpus.Clip) -> dict[str, Any]:
    """It takes no list of languages. The nearest that it offers is to detect the language anew in every window."""
    is_mixed = clip.language == "auto" or "," in clip.language
    language = None if is_mixed else clip.language
    return {"language": language, "multilingual": is_mixed, "initial_prompt": clip.prompt or None}


def transcribe(model_name: str, clips: list[corpus.Clip], vad_filter: bool) -> corpus.Run:
    package = corpus.required_module("faster_whisper", remedy="pip install faster-whisper")
    # The fallback samples at random, and a run should be repeatable.
    corpus.required_module("ctranslate2").set_random_seed(1)
    model = package.WhisperModel(model_name, device="cpu")
    run: corpus.Run = {}
    for clip in clips:
        segments, _ = model.transcribe(str(clip.path), beam_size=5, vad_filter=vad_filter, **options_for(clip))
        run[clip.name] = [
            {"from_ms": round(1000 * segment.start), "to_ms": round(1000 * segment.end), "text": segment.text}
            for segment in segments
        ]
    return run

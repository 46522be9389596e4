"""Writes expected.jsonl from openai/whisper: PYTHONPATH=tests/support write_expected.py TINY_FOLDER"""

import sys
from pathlib import Path

import whisper
from oracle import joined_speech, load_tiny, write_json_lines


def book(*numbers):
    return [f"librivox/sense_and_sensibility_01_austen_64kb-{number}.wav" for number in numbers]


TWO_WINDOWS = [*book("0870", "0880", "0890", "0920", "0930"), "cards/005.wav", *book("0870")]
CASES = {
    "greedy, with history": (TWO_WINDOWS, {"language": "en"}),
    "word times": (TWO_WINDOWS, {"language": "en", "word_timestamps": True}),
    "five beams": (book("0870"), {"language": "en", "beam_size": 5}),
    "detected language": (book("0930"), {}),
    "prompt": (book("0870"), {"language": "en", "initial_prompt": "Mr. Dashwood's señor: 1,811 “guineas”"}),
    "translation": (book("0880"), {"language": "de", "task": "translate"}),
}


def expected(model, name, files, options):
    result = whisper.transcribe(model, joined_speech(files), fp16=False, temperature=0.0, **options)
    segments = [
        {
            "ms": [round(segment["start"] * 1000), round(segment["end"] * 1000)],
            "tokens": segment["tokens"],
            "mean_logprob": round(segment["avg_logprob"], 5),
            "no_speech": round(segment["no_speech_prob"], 5),
            "words": [
                [word["word"], round(word["start"] * 1000), round(float(word["probability"]), 4)]
                for word in segment.get("words", [])
            ],
        }
        for segment in result["segments"]
        if segment["tokens"]
    ]
    return {"name": name, "files": files, "options": options, "language": result["language"], "segments": segments}


if __name__ == "__main__":
    tiny = load_tiny(sys.argv[1])
    records = [expected(tiny, name, *case) for name, case in CASES.items()]
    write_json_lines(Path(__file__).with_name("expected.jsonl"), records)

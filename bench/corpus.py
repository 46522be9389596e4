"""What the benchmarks on real speech share: a corpus's manifest, runs of pinna over it, and counting errors."""

import argparse
import csv
import importlib
import importlib.util
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

PINNA = Path(__file__).resolve().parent.parent / "build" / "bin" / "pinna"
UNSPACED_LANGUAGES = {"ja", "zh"}
INSTALL_REQUIREMENTS = f"pip install --no-deps -r {Path(__file__).with_name('requirements.txt')}"

# `from_ms`, `to_ms`, `text`, and if they were asked for, `tokens` (ids) and `words` ([text, from_ms, to_ms, p]).
Segment = dict[str, Any]
# The segments of each file. It is stored as a line of JSON a file, with `file` and `segments`.
Run = dict[str, list[Segment]]


@dataclass(frozen=True)
class Clip:
    name: str
    path: Path
    language: str  # A clip in several languages has them separated by commas, or `auto` if they are not to be told.
    transcript: str
    prompt: str = ""


@dataclass(frozen=True)
class Errors:
    """The total counts substituted, inserted and deleted words."""

    total: int
    deleted: int


def make_parser(description: str, stored_runs: bool = True) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="a folder with a manifest.tsv: `file`, `language` and `transcript`")
    parser.add_argument("--only", nargs="+", default=[""], metavar="PREFIX", help="the files whose names start so")
    if stored_runs:
        parser.add_argument("--run", type=Path, help="take this stored run, and do not run pinna")
        parser.add_argument("--save", type=Path, help="store the run")
    return parser


def parse_command_line(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, list[str]]:
    """Adds `--pinna`, and also returns the flags after `--`, which go to that program."""
    parser.add_argument("--pinna", type=Path, default=PINNA, help="the program (default: build/bin/pinna)")
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    return parser.parse_args(words[:split]), words[split + 1 :]


def read_manifest(corpus: Path, prefixes: Iterable[str] = ("",)) -> list[Clip]:
    try:
        with open(corpus / "manifest.tsv", encoding="utf-8-sig", newline="") as manifest:
            clips = [
                Clip(row["file"], corpus / row["file"], row["language"] or "en", row["transcript"] or "")
                for row in csv.DictReader(manifest, delimiter="\t", quoting=csv.QUOTE_NONE)
                if row["file"].startswith(tuple(prefixes))
            ]
    except KeyError as column:
        sys.exit(f"{corpus / 'manifest.tsv'} has no column {column}")
    except (OSError, UnicodeError) as error:
        sys.exit(f"cannot read {corpus / 'manifest.tsv'}: {error}")
    return clips or sys.exit(f"{corpus / 'manifest.tsv'} lists no such files")


def load_run(path: Path) -> Run:
    try:
        records = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        return {record["file"]: record["segments"] for record in records}
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"cannot read the run {path}: {error}")


def save_run(run: Run, path: Path) -> None:
    lines = (json.dumps({"file": name, "segments": run[name]}, ensure_ascii=False) + "\n" for name in run)
    path.write_text("".join(lines), encoding="utf-8")


def segment_of(item: dict[str, Any]) -> Segment:
    segment = {"from_ms": item["offsets"]["from"], "to_ms": item["offsets"]["to"], "text": item["text"]}
    if "slots" in item:
        segment["slots"] = item["slots"]
    if "tokens" in item:
        segment["tokens"] = [token["id"] for token in item["tokens"]]
    if "words" in item:
        segment["words"] = [[w["text"], w["offsets"]["from"], w["offsets"]["to"], w["p"]] for w in item["words"]]
    return segment


def flags_for(clip: Clip, flags: list[str]) -> tuple[str, ...]:
    """Adds the clip's own language and prompt, unless `flags` has others."""
    language = [] if {"-l", "--language"} & set(flags) else ["-l", clip.language]
    prompt = ["--prompt", clip.prompt] if clip.prompt and "--prompt" not in flags else []
    return (*language, *prompt, *flags)


def transcribe(pinna: Path, clips: list[Clip], flags: list[str]) -> Run:
    """Clips that take the same flags share a process."""
    run: Run = {}
    with tempfile.TemporaryDirectory() as folder:
        # Outputs are named after their inputs, and a corpus may use a name in several folders.
        links = {clip: Path(folder, f"{index}-{clip.path.name}") for index, clip in enumerate(clips)}
        for clip, link in links.items():
            link.symlink_to(clip.path.resolve())
        for shared in sorted({flags_for(clip, flags) for clip in clips}):
            inputs = [str(link) for clip, link in links.items() if flags_for(clip, flags) == shared]
            command = [str(pinna), "transcribe", "-np", "-oj", "--output-dir", folder, *shared, *inputs]
            if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode != 0:
                sys.exit(f"{pinna} failed")
        for clip, link in links.items():
            output = json.loads(Path(f"{link}.json").read_bytes())
            run[clip.name] = [segment_of(item) for item in output["transcription"]]
    return run


def text_of(segments: list[Segment]) -> str:
    return "".join(segment["text"] for segment in segments)


def required_module(name: str, remedy: str = INSTALL_REQUIREMENTS) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        sys.exit(f"{error}; run: {remedy}")


@cache
def normaliser(english: bool) -> Callable[[str], str]:
    # Imported on its own, because importing the package that it is in needs PyTorch.
    if package := importlib.util.find_spec("whisper"):
        sys.path += package.submodule_search_locations or []
    module = required_module("normalizers")
    normalise: Callable[[str], str] = module.EnglishTextNormalizer() if english else module.BasicTextNormalizer()
    return normalise


def scored_units(text: str, language: str) -> list[str]:
    """Words after Whisper's normaliser, or characters for a language without spaces."""
    words = normaliser(language == "en")(text).split()
    return list("".join(words)) if language in UNSPACED_LANGUAGES else words


def find_errors(spoken: str, heard: str, language: str) -> Errors:
    """Aligns the texts with the fewest edits. A spoken word with a wrong one in its place does not count as deleted."""
    align = required_module("rapidfuzz.distance").Levenshtein.editops
    edits = align(scored_units(spoken, language), scored_units(heard, language))
    return Errors(len(edits), sum(edit.tag == "delete" for edit in edits))


def count_errors(spoken: str, heard: str, language: str) -> int:
    return find_errors(spoken, heard, language).total


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """As Markdown, with the columns lined up."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in [header, ["-" * width for width in widths], *rows]:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")

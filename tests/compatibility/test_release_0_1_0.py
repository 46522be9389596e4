"""Apps that were built against release 0.1.0 run on today's library, and that release's model cache is still used."""

import re
import subprocess
import sys
from pathlib import Path

import hub
import pytest
from programs import BIN, PATIENCE_SECONDS, ROOT, TINY, book, environment, pinna, plain

RELEASE = Path(__file__).with_name("0.1.0")
LIBRARIES = BIN.parent / "lib"
CLIP = book("0930")
WORDS = "he might even have been made"


def output_of(*command: object) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def compiler_for(example: str) -> list[object]:
    compiler = ["cc", "-std=c99"] if example.endswith(".c") else ["c++", "-std=c++17", "-pthread"]
    return [*compiler, RELEASE / "examples" / example]


def build_with_released_headers(example: str, folder: Path) -> Path:
    """The program asks for libpinna.so.0 by name, as one that was linked against the release does."""
    linking = [f"-L{LIBRARIES}", "-l:libpinna.so.0", f"-Wl,-rpath,{LIBRARIES}"]
    output_of(*compiler_for(example), f"-I{RELEASE}/include", "-o", folder / "app", *linking)
    return folder / "app"


@pytest.mark.parametrize("example", ["transcribe.c", "frame_loop.cpp"])
def test_a_released_example_transcribes(example: str, tmp_path: Path) -> None:
    assert WORDS in plain(output_of(build_with_released_headers(example, tmp_path), TINY, CLIP))


def test_the_released_python_example_transcribes() -> None:
    script = RELEASE / "examples/transcribe.py"
    assert WORDS in plain(output_of(sys.executable, script, LIBRARIES / "libpinna.so.0", TINY, CLIP))


def test_the_released_tensor_example_gives_a_distribution_for_each_second(tmp_path: Path) -> None:
    head, *seconds = output_of(
        build_with_released_headers("encoder_head.cpp", tmp_path), TINY, CLIP, "cpu"
    ).splitlines()
    assert head.startswith("165 frames on ")  # The clip lasts 3.29 s, and there are 50 frames a second.
    assert len(seconds) == 4
    for line in seconds:
        assert sum(map(float, line.partition(":")[2].split())) == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize("example", ["transcribe.c", "frame_loop.cpp", "encoder_head.cpp"])
def test_a_released_example_compiles_with_todays_headers(example: str) -> None:
    output_of(*compiler_for(example), f"-I{ROOT}/runtime/include", "-fsyntax-only", "-Wall", "-Werror")


def struct_sizes(abi: list[str]) -> dict[str, int]:
    return {found[1]: int(found[2]) for line in abi if (found := re.fullmatch(r"sizeof\((\w+)\) = (\d+)", line))}


def test_the_abi_has_only_grown() -> None:
    """tests/embedding checks that its abi.txt describes today's headers."""
    released = (RELEASE / "abi.txt").read_text().splitlines()
    today = (ROOT / "tests/embedding/abi.txt").read_text().splitlines()
    assert [line for line in released if line not in today and not line.startswith("sizeof(")] == []

    old_sizes, new_sizes = struct_sizes(released), struct_sizes(today)
    assert old_sizes and all(new_sizes[struct] >= size for struct, size in old_sizes.items())
    assert new_sizes["pinna_array"] == old_sizes["pinna_array"]  # Other structs hold it by value.

    # A new field must not lie in a released struct's padding, which an old app's copy of the struct may not preserve.
    for line in set(today) - set(released):
        if field := re.fullmatch(r"(pinna_\w+): .* = (\d+)", line):
            assert int(field[2]) >= old_sizes.get(field[1], 0), line


@pytest.mark.parametrize("name", ["tiny", "turbo", "someone/their-model"])
def test_a_model_in_the_released_cache_is_used_without_a_download(name: str, tmp_path: Path) -> None:
    """model-cache.txt lists what the release's `pinna pull` left behind. Here every model is a link to tiny's files."""
    for entry in (RELEASE / "model-cache.txt").read_text().splitlines():
        path = tmp_path / entry
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".lock":
            path.touch()
        else:
            path.symlink_to(TINY / path.name)
    with hub.serve() as mock_hub:
        changes = environment(XDG_CACHE_HOME=tmp_path, HF_HOME=tmp_path / "empty", HF_ENDPOINT=mock_hub.url)
        result = pinna("transcribe", "-m", name, "--backend", "cpu", "-l", "en", "-bs", 1, CLIP, env=changes)
    assert WORDS in plain(result.stdout), result.stderr
    assert not mock_hub.offsets

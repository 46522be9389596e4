"""The Linux archive, in a root that holds nothing but glibc 2.28."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from programs import CACHE, ROOT, SAMPLE, SAMPLE_TEXT, TINY, ffmpeg, plain

TOOLS = CACHE / "pinna/glibc-2.28"
GLIBC = ["ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"]


def output_of(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True)


@pytest.fixture(scope="module")
def root(linux: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """A root with an app in /app, which ships what docs/platforms.md says, and the whole archive in /pinna."""
    folder = tmp_path_factory.mktemp("root")
    for name in ("lib64", "app"):
        (folder / name).mkdir()
    for name in GLIBC:
        shutil.copy(TOOLS / "x86_64-conda-linux-gnu/sysroot/lib64" / name, folder / "lib64")
    for name in ("libpinna.so.0", "libsndfile.so.1"):
        shutil.copy(linux / "lib" / name, folder / "app")
    shutil.copytree(linux, folder / "pinna", symlinks=True)
    compiler = [TOOLS / "bin/x86_64-conda-linux-gnu-gcc", ROOT / "demo/examples/transcribe.c"]
    output_of(
        *compiler, f"-I{linux}/include", f"-L{linux}/lib", "-lpinna", "-Wl,-rpath,/app", "-o", folder / "app/transcribe"
    )
    output_of(linux / "bin/pinna", "pack", TINY, "--precision", "fast", "-o", folder / "app/tiny.safetensors")
    return folder


def run_in(root: Path, *command: str) -> str:
    return output_of("bwrap", "--bind", root, "/", "--proc", "/proc", "--clearenv", *command)


@pytest.mark.parametrize("extension", ["wav", "flac", "ogg", "opus", "mp3"])
def test_a_c_program_transcribes_with_a_packed_model(root: Path, extension: str) -> None:
    ffmpeg("-i", SAMPLE, root / f"app/sample.{extension}")
    assert SAMPLE_TEXT in plain(run_in(root, "/app/transcribe", "/app/tiny.safetensors", f"/app/sample.{extension}"))


def test_the_command_runs_there_too_and_has_every_back_end(root: Path) -> None:
    listing = run_in(root, "/pinna/bin/pinna", "devices")
    assert "no NVIDIA driver" in listing
    assert "libvulkan.so.1" in listing
    assert re.search(r"^cpu +0", listing, re.M)


def test_the_libraries_need_only_glibc_and_are_small(linux: Path) -> None:
    for name in ("libpinna.so.0", "libsndfile.so.1"):
        section = output_of("readelf", "--dynamic", linux / "lib" / name)
        assert set(re.findall(r"Shared library: \[(.+)]", section)) <= {*GLIBC, "libsndfile.so.1"}
        assert re.findall(r"r(?:un)?path: \[(.+)]", section) in ([], ["$ORIGIN"])
    assert (linux / "lib/libpinna.so.0").stat().st_size <= 20_000_000


def test_the_cmake_package_and_the_licences_are_there(linux: Path, tmp_path: Path) -> None:
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(app C)\nfind_package(pinna REQUIRED)\n"
        f"add_executable(app {ROOT}/demo/examples/transcribe.c)\ntarget_link_libraries(app pinna::pinna)\n"
    )
    output_of("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={linux}")
    output_of("cmake", "--build", tmp_path / "build")
    for name in ("libsndfile", "mpg123", "lame", "pcre2", "curl", "imgui", "harfbuzz", "silero-vad"):
        assert any((linux / "share/doc/pinna/licenses" / name).iterdir())

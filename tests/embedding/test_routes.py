"""Each way into an app, tried outside the checkout by transcribing a clip."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from places import BUILD, CLIP, ROOT, SPEECH, TINY, run

EXAMPLES = ROOT / "demo/examples"


def check_transcribes(*command: object) -> None:
    assert "he might even have been made" in run(*command, TINY, CLIP).lower()


@pytest.mark.parametrize(
    "example",
    [
        [BUILD / "bin/pinna-example-transcribe"],
        [BUILD / "bin/pinna-example-frame-loop"],
        [sys.executable, EXAMPLES / "transcribe.py", BUILD / "lib/libpinna.so"],
    ],
    ids=["c", "cpp", "python"],
)
def test_an_example_transcribes_or_says_why_not(example: list[object]) -> None:
    check_transcribes(*example)
    failed = subprocess.run([*example, EXAMPLES / "transcribe.c", CLIP], capture_output=True, text=True, timeout=60)
    assert failed.returncode == 1
    assert "is not a ggml" in failed.stderr


def test_the_keyword_example_agrees_with_pytorch() -> None:
    """keywords.txt is what train.py prints for the same model and clips, which it runs one by one without padding."""
    clips = [SPEECH / f"{name}.raw" for name in ("goforward", "numbers", "something")]
    got = run(BUILD / "bin/pinna-example-keywords", EXAMPLES / "keywords/keywords.safetensors", *clips).split()
    expected = (Path(__file__).parent / "keywords.txt").read_text().split()
    assert got[::2] == expected[::2]
    assert list(map(float, got[1::2])) == pytest.approx(list(map(float, expected[1::2])), abs=1e-3)


@pytest.fixture(scope="module")
def installed(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Moved after it is installed, so that a path that is not relative shows."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "second")


def build_consumer(folder: Path, *definitions: str) -> None:
    shutil.copy(Path(__file__).parent / "consumer/CMakeLists.txt", folder)
    shutil.copy(EXAMPLES / "transcribe.c", folder)
    run("cmake", "-GNinja", "-S", folder, "-B", folder / "build", *(f"-D{each}" for each in definitions))
    run("cmake", "--build", folder / "build")
    check_transcribes(folder / "build/with-shared")
    check_transcribes(folder / "build/with-static")


def test_the_cmake_package(installed: Path, tmp_path: Path) -> None:
    build_consumer(tmp_path, "ROUTE=package", f"CMAKE_PREFIX_PATH={installed}")


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(installed: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch, static: bool) -> None:
    libraries = next(installed.rglob("pinna.pc")).parents[1]
    monkeypatch.setenv("PKG_CONFIG_PATH", str(libraries / "pkgconfig"))
    flags = run("pkg-config", "--cflags", "--libs", *["--static"] * static, "pinna")
    flags = flags.replace("-lpinna", "-l:libpinna.a" if static else f"-lpinna -Wl,-rpath,{libraries}")
    run("cc", EXAMPLES / "transcribe.c", "-o", tmp_path / "app", *flags.split())
    check_transcribes(tmp_path / "app")


def test_the_archive_holds_the_installation(installed: Path, tmp_path: Path) -> None:
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path / "packed")
    shutil.unpack_archive(next(tmp_path.glob("packed/*.tar.gz")), tmp_path / "unpacked")
    [unpacked] = (tmp_path / "unpacked").iterdir()
    assert {path.relative_to(unpacked) for path in unpacked.rglob("*")} == {
        path.relative_to(installed) for path in installed.rglob("*")
    }
    assert "he might even" in run(unpacked / "bin/pinna", "transcribe", "-m", TINY, CLIP).lower()


def test_from_source(tmp_path: Path) -> None:
    """Of the last commit. The source lies at the same path on both routes, so that ccache serves the second."""
    quickly = ["CMAKE_BUILD_TYPE=None", "PINNA_CUDA=OFF", "PINNA_VULKAN=OFF", "PINNA_DETECTOR_WEIGHTS=OFF"]
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    build, source = tmp_path / "build", tmp_path / "build/_deps/pinna-src"
    build_consumer(tmp_path, "ROUTE=fetch", f"PINNA_URL={ROOT.as_uri()}", f"PINNA_COMMIT={commit}", *quickly)
    shutil.rmtree(build)
    run("git", "clone", "--quiet", ROOT, source)
    build_consumer(tmp_path, "ROUTE=subdirectory", f"PINNA_FOLDER={source}", *quickly)
    built = [
        path.name for path in (build / "_deps/pinna-build").rglob("*") if path.is_file() and os.access(path, os.X_OK)
    ]
    assert built and all(name.startswith("libpinna.so") for name in built)

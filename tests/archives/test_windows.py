"""The Windows archive, under Wine. FFmpeg is not installed there."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from desktop import Demo, virtual_display
from hub import serve
from programs import CACHE, PATIENCE_SECONDS, ROOT, SAMPLE, SAMPLE_TEXT, TINY, environment, ffmpeg, plain


def on_windows(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


@pytest.fixture(scope="module")
def wine() -> Iterator[dict[str, str]]:
    """The environment of a Wine whose services have started, since a test would wait for them to close its pipes."""
    with virtual_display() as display:
        variables = environment(WINEPREFIX=CACHE / "pinna/wine", WINEDEBUG="-all", DISPLAY=display, LC_ALL="C.UTF-8")
        quiet = {"env": variables, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        (CACHE / "pinna/wine").mkdir(exist_ok=True)
        subprocess.run(["wineserver", "--persistent"], check=False, **quiet)
        subprocess.run(["wineboot"], check=True, **quiet)
        yield variables
        subprocess.run(["wineserver", "--kill"], check=False, **quiet)


def run(variables: dict[str, str], *command: object, audio: bytes = b"") -> str:
    words = ["wine", *(on_windows(word) if isinstance(word, Path) else str(word) for word in command)]
    result = subprocess.run(
        words, env=variables, input=audio, capture_output=True, timeout=PATIENCE_SECONDS, check=False
    )
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout.decode()


def test_a_download_and_a_path_that_is_not_ascii(windows: Path, wine: dict[str, str], tmp_path: Path) -> None:
    audio = tmp_path / "Grüße 語/réunion 会議.ogg"
    audio.parent.mkdir()
    audio.write_bytes(SAMPLE.read_bytes())
    with serve() as hub:
        hub.files = {path.name: path.read_bytes() for path in TINY.iterdir() if path.is_file()}
        folders = {"XDG_CACHE_HOME": on_windows(audio.parent), "HF_HOME": on_windows(tmp_path)}
        variables = wine | folders | {"HF_ENDPOINT": hub.url, "no_proxy": "127.0.0.1"}
        for _ in range(2):  # The second run replaces the first one's file.
            assert plain(run(variables, windows / "bin/pinna.exe", "-m", "tiny", "-nt", "-otxt", audio)) == SAMPLE_TEXT
    assert plain(Path(f"{audio}.txt").read_text()) == SAMPLE_TEXT
    assert (audio.parent / "pinna/models/tiny/model.safetensors").exists()


@pytest.mark.parametrize("extension", ["flac", "opus", "mp3"])
def test_the_other_formats(windows: Path, wine: dict[str, str], tmp_path: Path, extension: str) -> None:
    ffmpeg("-i", SAMPLE, audio := tmp_path / f"sample.{extension}")
    assert plain(run(wine, windows / "bin/pinna.exe", "-m", TINY, "-nt", audio)) == SAMPLE_TEXT


def test_a_pipe(windows: Path, wine: dict[str, str]) -> None:
    assert plain(run(wine, windows / "bin/pinna.exe", "-m", TINY, "-nt", "-", audio=SAMPLE.read_bytes())) == SAMPLE_TEXT


def test_listen_captions_a_file(windows: Path, wine: dict[str, str]) -> None:
    captions = run(wine, windows / "bin/pinna.exe", "listen", "-m", TINY, "-l", "en", "-nt", "--from", SAMPLE)
    assert "turned into text on your own computer" in plain(captions)


def test_the_app_shows_a_transcript(windows: Path, wine: dict[str, str], tmp_path: Path) -> None:
    """The picture of its window is left in dist/, to be looked at."""
    variables = wine | {"XDG_CONFIG_HOME": on_windows(tmp_path), "SDL_AUDIODRIVER": "dummy"}
    variables["XDG_DATA_HOME"] = on_windows(tmp_path)
    command = ["wine", windows / "bin/pinna-demo.exe", "-m", on_windows(TINY), on_windows(SAMPLE)]
    with subprocess.Popen(command, env=variables) as process:
        try:
            demo = Demo(process, variables, tmp_path)

            def window_named(title: str) -> str:
                return demo.xdotool("search", "--onlyvisible", "--name", title)

            demo.wait_until(lambda: window_named("^sample.ogg - Pinna$"))
            demo.window = window_named("^sample.ogg - Pinna$")
            demo.xdotool("windowfocus", "--sync", demo.window, "sleep", 1)
            demo.screenshot(ROOT / "dist/windows-demo.png")

            demo.press("ctrl+e")
            demo.wait_until(lambda: window_named("^Export$"))
            demo.xdotool("windowfocus", "--sync", window_named("^Export$"), "sleep", 1)
            demo.xdotool("type", on_windows(tmp_path / "kept.srt") + "\r")
            demo.wait_until((tmp_path / "kept.srt").exists)
            assert "own computer" in (tmp_path / "kept.srt").read_text()
        finally:
            process.kill()


def test_microsofts_dialect_compiles_the_header_and_links_the_import_library(
    windows: Path, wine: dict[str, str], tmp_path: Path
) -> None:
    """Microsoft's own headers and libraries are not at hand, so the program does without a C library."""
    source = "#include <pinna/ops.h>\nint start(void) { return *pinna_version() == '0' ? 0 : 1; }\n"
    (tmp_path / "app.c").write_text(source)
    compiler = ["clang-19", "--driver-mode=cl", "/W4", "/WX", "/GS-", "/clang:-ffreestanding", "-Wgnu", "/c"]
    subprocess.run([*compiler, f"/I{windows}/include", "app.c"], cwd=tmp_path, check=True)
    program = windows / "bin/app.exe"
    linker = ["lld-link-19", "/entry:start", "/subsystem:console", "/nodefaultlib", f"/out:{program}"]
    subprocess.run([*linker, "app.obj", windows / "lib/pinna.lib"], cwd=tmp_path, check=True)
    run(wine, program)

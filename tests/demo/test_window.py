"""The real window, under Xvfb. The tests read the app's state from the window's title and from exported files."""

import json
import re
import subprocess
import wave
from collections.abc import Iterator
from pathlib import Path

import pytest
from desktop import run_demo, virtual_display
from hub import serve
from programs import BIN, CACHE, SAMPLE, SAMPLE_TEXT, TINY, book, environment, microphone_environment, pinna, plain, sox

TRY_THE_SAMPLE = (808, 411)  # This is the button's position in a window of the default size.
QUESTION = r".* - Keep your work\? - Pinna"


@pytest.fixture(scope="module")
def display() -> Iterator[str]:
    with virtual_display() as name:
        yield name


def subtitles_text(subtitles: str) -> str:
    cues = re.findall(r"(\d+)\n\d\d:\d\d:\d\d,\d{3} --> \d\d:\d\d:\d\d,\d{3}\n(.+)\n\n", subtitles)
    assert [int(number) for number, _ in cues] == list(range(1, subtitles.count("-->") + 1))
    return plain(" ".join(text for _, text in cues))


def software_vulkan() -> dict[str, str]:
    """A second back end to change to, if the set-up has installed it. It needs a newer XCB than Debian 12's OpenGL."""
    tools = CACHE / "pinna/vulkan"
    driver = next(tools.glob("share/vulkan/icd.d/lvp_icd*.json"), None)
    newer = " ".join(str(tools / f"lib/libxcb-{part}.so.0") for part in ("dri3", "present"))
    return {"VK_DRIVER_FILES": str(driver), "LD_PRELOAD": newer} if driver else {}


def test_open_change_the_back_end_cancel_and_export(display: str, tmp_path: Path) -> None:
    sox(SAMPLE, "-r", 16000, tmp_path / "short.wav")
    sox(tmp_path / "short.wav", tmp_path / "long.wav", "repeat", 400)  # No job finishes this hour in time.
    backends = re.findall(r"^(\w+) +\d", pinna("devices", env=environment(**software_vulkan())).stdout, re.MULTILINE)
    with run_demo(display, tmp_path, "-m", TINY, SAMPLE, **software_vulkan()) as demo:
        demo.wait_for_title("sample.ogg - Pinna")
        assert subtitles_text(demo.export("ctrl+e", tmp_path / "sample.srt")) == SAMPLE_TEXT

        demo.press("ctrl+o")
        demo.answer_dialog(tmp_path / "long.wav")
        demo.wait_for_title(r"long.wav - Transcribing [1-9]\d*% - Pinna")
        for number, backend in enumerate(backends):
            demo.press("Escape")
            demo.wait_for_title("long.wav - Cancelled - Pinna")
            if number == 0:
                assert subtitles_text(demo.export("ctrl+e", tmp_path / "cancelled.srt")).startswith("welcome this")
            demo.press("ctrl+d", "F5")
            demo.wait_for_title("long.wav - Transcribing.*")
            assert f"| {backend} |" in json.loads(demo.export("ctrl+s", tmp_path / f"{number}.json"))["systeminfo"]
        demo.quit()  # The job is still running.
    assert json.loads((tmp_path / "pinna/demo.json").read_text())["backend"] == backends[-1]


def test_first_run_downloads_then_a_correction_holds_up_quitting(display: str, tmp_path: Path) -> None:
    with serve() as hub:
        hub.files = {path.name: path.read_bytes() for path in TINY.iterdir() if path.is_file()}
        hub.may_finish.clear()
        with run_demo(
            display, tmp_path, "-m", "tiny", HF_ENDPOINT=hub.url, XDG_CACHE_HOME=tmp_path, no_proxy="127.0.0.1"
        ) as demo:
            # A click before the first frames hits nothing.
            demo.wait_until(lambda: "sample.ogg" in demo.title() or demo.click(*TRY_THE_SAMPLE))
            demo.wait_until(hub.midway.is_set)
            demo.press("Escape")  # The server has not answered yet.
            demo.wait_for_title("sample.ogg - Cancelled - Pinna")
            hub.may_finish.set()
            demo.press("F5")

            demo.wait_for_title("sample.ogg - Pinna")
            demo.press("F2")
            demo.wait_for_title("sample.ogg - Correcting - Pinna")
            demo.xdotool("key", "ctrl+a", "type", "Hello there")
            demo.press("Return")
            demo.wait_for_title(r"\*sample.ogg - Pinna")
            demo.press("ctrl+q")
            demo.wait_for_title(QUESTION)
            demo.press("Escape")
            demo.wait_for_title(r"\*sample.ogg - Pinna")
            assert demo.export("ctrl+e", tmp_path / "sample.srt").splitlines()[2].strip() == "Hello there"
            demo.quit()


def test_the_microphone_is_captioned_kept_and_played(display: str, tmp_path: Path) -> None:
    sound = microphone_environment(book("0880"), tmp_path)
    with run_demo(display, tmp_path, "-m", TINY, book("0930"), **sound) as demo:
        demo.wait_for_title(r".*0930.wav - Pinna")  # The model is now ready for the first word.
        demo.press("ctrl+r")
        demo.wait_for_title(r"\*Recording .* - Recording - Pinna")
        exports = (tmp_path / f"live{number}.srt" for number in range(1000))
        demo.wait_until(lambda: "young man" in subtitles_text(demo.export("ctrl+e", next(exports))))
        demo.press("ctrl+r")
        demo.wait_for_title(r"\*Recording [\d. -]+ - Pinna")

        demo.press("space")
        played = Path(sound["SDL_DISKAUDIOFILE"])
        demo.wait_until(lambda: played.exists() and any(played.read_bytes()))

        demo.press("ctrl+w")
        demo.wait_for_title(QUESTION)
        demo.press("Return")  # The default answer is to export.
        demo.answer_dialog(tmp_path / "kept.wav")
        demo.wait_for_title(r"Recording .*")
    with wave.open(str(tmp_path / "kept.wav")) as kept, wave.open(str(book("0880"))) as spoken:
        assert (kept.getframerate(), kept.getnchannels()) == (16000, 1)
        assert kept.getnframes() >= spoken.getnframes()


def test_no_display_is_an_error(tmp_path: Path) -> None:
    result = subprocess.run(
        [BIN / "pinna-demo"], env={"HOME": str(tmp_path)}, capture_output=True, text=True, timeout=60, check=False
    )
    assert result.returncode == 1
    assert "no display" in result.stderr

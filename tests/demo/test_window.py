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

TRY_THE_SAMPLE = (808, 411)  # These positions are those in a window of the default size.
WAVEFORM_LEFT, WAVEFORM_WIDTH, WAVEFORM_Y = 298, 788, 150
FIRST_SPEAKER = (420, 169)
QUESTION = r".* - Keep your work\? - Pinna"


@pytest.fixture(scope="module")
def display() -> Iterator[str]:
    with virtual_display() as name:
        yield name


def subtitles_text(subtitles: str) -> str:
    cues = re.findall(r"(\d+)\n\d\d:\d\d:\d\d,\d{3} --> \d\d:\d\d:\d\d,\d{3}\n(.+)\n\n", subtitles)
    assert [int(number) for number, _ in cues] == list(range(1, subtitles.count("-->") + 1))
    return plain(" ".join(text for _, text in cues))


def kept_text(folder: Path) -> str:
    files = [json.loads(path.read_text()) for path in folder.glob("*.json")]
    return "".join(segment["text"] for file in files for segment in file["transcription"])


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


def test_first_run_downloads_then_a_correction_is_exported(display: str, tmp_path: Path) -> None:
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
            demo.wait_for_title("sample.ogg - Pinna")
            assert demo.export("ctrl+e", tmp_path / "sample.srt").splitlines()[2].strip() == "Hello there"
            demo.quit()


def x_of(seconds: float) -> int:
    """Returns where a time lies on the waveform of a recording of ten seconds."""
    return round(WAVEFORM_LEFT + WAVEFORM_WIDTH * seconds / 10)


def test_subtitles_are_edited_and_the_work_outlasts_a_kill(display: str, tmp_path: Path) -> None:
    sox(SAMPLE, "-r", 16000, tmp_path / "talk.wav", "pad", 0, 10, "trim", 0, 10)
    cues = ["00:00:01,000 --> 00:00:04,000\nWelcome to the wrld of speech", "00:00:06,000 --> 00:00:10,000\nGood bye"]
    subtitles = tmp_path / "talk.srt"
    subtitles.write_text("\n\n".join(cues), encoding="utf-16", newline="\r\n")

    def correct(*keys: str, text: str = "", then: str = "Return") -> None:
        demo.press("F2")
        demo.wait_for_title("talk.srt - Correcting - Pinna")
        demo.press(*keys)
        demo.type(text)
        demo.press(then)
        demo.wait_for_title("talk.srt - Pinna")

    with run_demo(display, tmp_path, "-m", TINY, subtitles) as demo:
        demo.wait_for_title("talk.srt - Pinna")
        correct("Home", *["ctrl+Right"] * 3, "Right", text="o")
        correct("ctrl+Left", "ctrl+Left", then="ctrl+Return")  # This splits the cue before "of speech".
        correct("Home", "ctrl+Right", "shift+Return", "Tab", text="0.987")
        demo.drag(x_of(6), WAVEFORM_Y, x_of(5))
        with demo.stalled():  # Each key must count with the modifiers that were held when it was pressed.
            demo.press("ctrl+j", "Delete", *["ctrl+z"] * 4, "ctrl+y", "ctrl+shift+z", "ctrl+h")
            demo.type("GOOD \tGood")
        demo.press("Return", "Escape")
        demo.wait_until(lambda: kept_text(tmp_path / "pinna/corrections").endswith("Goodbye"))
        edited = demo.export("ctrl+e", tmp_path / "edited.srt")
    # Leaving the block has killed the app.

    times = re.findall(r"00:00:(\d\d),(\d{3})", edited)
    assert [int(seconds + ms) for seconds, ms in times] == [987, 3000, 3000, 4000, pytest.approx(5000, abs=20), 10000]
    assert re.findall(r"\d\n([A-Za-z][a-z \n]+)\n\n", edited) == ["Welcome\nto the world", "of speech", "Goodbye"]
    with run_demo(display, tmp_path, "-m", TINY, subtitles) as demo:
        demo.wait_for_title("talk.srt - Pinna")
        assert demo.export("ctrl+e", tmp_path / "found.srt") == edited
        demo.quit()


def test_a_speaker_is_renamed_and_an_option_is_remembered(display: str, tmp_path: Path) -> None:
    cues = [f"00:0{start}.000 --> 00:0{start}.900\n<v Speaker{start % 2}>Yes." for start in range(3)]
    (tmp_path / "call.vtt").write_text("\n\n".join(["WEBVTT", *cues]))
    with run_demo(display, tmp_path, "-m", TINY, tmp_path / "call.vtt") as demo:
        demo.wait_for_title("call.vtt - Pinna")
        demo.click(*FIRST_SPEAKER)
        demo.type("Ada")
        demo.press("Return", "ctrl+comma")
        demo.wait_for_title("call.vtt - Options - Pinna")
        demo.type("\tDashwood")
        demo.press("Return")
        segments = json.loads(demo.export("ctrl+s", tmp_path / "call.json"))["transcription"]
        demo.quit()
    assert [segment["speaker"] for segment in segments] == ["Ada", "1", "Ada"]
    settings = json.loads((tmp_path / "pinna/demo.json").read_text())
    assert (settings["prompt"], settings["boost"]) == ("", "Dashwood")


def test_the_microphone_is_captioned_and_its_recording_outlasts_a_kill(display: str, tmp_path: Path) -> None:
    sound = microphone_environment(book("0880"), tmp_path)
    with run_demo(display, tmp_path, "-m", TINY, book("0930"), **sound) as demo:
        demo.wait_for_title(r".*0930.wav - Pinna")  # The model is now ready for the first word.
        demo.press("ctrl+r")
        demo.wait_for_title(r"Recording .* - Recording - Pinna")
        demo.wait_until(lambda: "young man" in plain(kept_text(tmp_path / "pinna/recordings")))
    # Leaving the block has killed the app in the middle of the recording.

    with run_demo(display, tmp_path, "-m", TINY, **sound) as demo:
        demo.wait_for_title(r"Recording [\d. -]+ - Unfinished - Pinna")
        assert "young man" in subtitles_text(demo.export("ctrl+e", tmp_path / "found.srt"))
        demo.press("space")
        played = Path(sound["SDL_DISKAUDIOFILE"])
        demo.wait_until(lambda: played.exists() and any(played.read_bytes()))

        demo.press("ctrl+w")
        demo.wait_for_title(QUESTION)
        demo.press("Return")  # The default answer is to export.
        demo.answer_dialog(tmp_path / "kept.wav")
        demo.wait_for_title(r"kept.wav .*")
    with wave.open(str(tmp_path / "kept.wav")) as kept, wave.open(str(book("0880"))) as spoken:
        assert (kept.getframerate(), kept.getnchannels()) == (16000, 1)
        assert kept.getnframes() >= spoken.getnframes()


def test_no_display_is_an_error(tmp_path: Path) -> None:
    result = subprocess.run(
        [BIN / "pinna-demo"], env={"HOME": str(tmp_path)}, capture_output=True, text=True, timeout=60, check=False
    )
    assert result.returncode == 1
    assert "no display" in result.stderr

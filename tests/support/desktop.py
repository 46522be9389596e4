"""Runs pinna-demo on a display of its own, and works it with a keyboard and a mouse."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from programs import BIN, PATIENCE_SECONDS, environment, ffmpeg

# This script stands in for the file dialog. It waits until the test has chosen a path, and prints that path.
DIALOG = """#!/bin/sh
until [ -f "$0.answer" ]; do sleep 0.05; done
cat "$0.answer" && rm "$0.answer"
"""


@dataclass
class Demo:
    process: subprocess.Popen[bytes]
    variables: dict[str, str]
    folder: Path
    window: str = ""

    def xdotool(self, *arguments: object) -> str:
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(command, env=self.variables, capture_output=True, text=True, check=False).stdout.strip()

    def title(self) -> str:
        return self.xdotool("getwindowname", self.window)

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS / 2
        while not condition():
            assert self.process.poll() is None, f"the app ended with {self.process.returncode}"
            assert time.monotonic() < deadline, f"still at '{self.title()}'"
            time.sleep(0.1)

    def wait_for_title(self, pattern: str) -> None:
        self.wait_until(lambda: re.fullmatch(pattern, self.title()))

    def press(self, *keys: str) -> None:
        self.xdotool("key", *keys)

    def click(self, x: int, y: int) -> None:
        self.xdotool("mousemove", "--window", self.window, x, y, "click", 1)

    def drag(self, x: int, y: int, to_x: int) -> None:
        move = ("mousemove", "--window", self.window)
        self.xdotool(*move, x, y, "mousedown", 1, *move, to_x, y, "mouseup", 1)

    def type(self, text: str) -> None:
        self.xdotool("type", text)

    @contextmanager
    def stalled(self) -> Iterator[None]:
        """Stops the app, as a busy machine may, so that it finds all the block's input in its queue at once."""
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)

    def quit(self) -> None:
        self.press("ctrl+q")
        assert self.process.wait(PATIENCE_SECONDS) == 0

    def answer_dialog(self, path: Path) -> None:
        (self.folder / "answer").write_text(f"{path}\n")
        (self.folder / "answer").rename(self.folder / "zenity.answer")

    def export(self, key: str, path: Path) -> str:
        self.press(key)
        self.answer_dialog(path)
        self.wait_until(path.exists)
        return path.read_text()

    def screenshot(self, path: Path) -> None:
        grab = ["-f", "x11grab", "-draw_mouse", 0, "-window_id", self.window, "-i", self.variables["DISPLAY"]]
        ffmpeg(*grab, "-frames:v", 1, "-pix_fmt", "rgb24", path)


@contextmanager
def virtual_display() -> Iterator[str]:
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-dpi", "96", "-nolisten", "tcp", "-noreset"]
    command.append("-r")  # Key repeat is off, since a busy machine may hold a key down for long.
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield ":" + server.stdout.readline().strip()
        finally:
            server.terminate()


@contextmanager
def run_demo(display: str, folder: Path, *arguments: object, **variables: object) -> Iterator[Demo]:
    """Runs the app with its settings and its work kept in `folder`."""
    (folder / "zenity").write_text(DIALOG)
    (folder / "zenity").chmod(0o755)
    own = {"DISPLAY": display, "SDL_VIDEODRIVER": "x11", "SDL_AUDIODRIVER": "dummy", "XDG_CONFIG_HOME": folder}
    own["XDG_DATA_HOME"] = folder
    merged = environment(**(own | variables), PATH=f"{folder}:{os.environ['PATH']}")
    with subprocess.Popen([BIN / "pinna-demo", *map(str, arguments)], env=merged) as process:
        try:
            demo = Demo(process, merged, folder)

            def has_window() -> str:
                demo.window = demo.xdotool("search", "--onlyvisible", "--pid", process.pid)
                return demo.window

            demo.wait_until(has_window)
            demo.xdotool("windowfocus", "--sync", demo.window)
            yield demo
        finally:
            process.kill()

"""Runs a Godot project headless, and fails on any error or leak that Godot reports."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from programs import PATIENCE_SECONDS, ROOT, SPEECH, environment

GODOT = ROOT / "scripts/godot"
COMPLAINT = re.compile(r"ERROR|WARNING|leaked|still in use|Orphan|FAILED")


@dataclass(frozen=True)
class Project:
    folder: Path

    def import_files(self):
        """Without the delay, Godot crashes as it quits after finding any new extension: godotengine/godot#111048."""
        self.run("--import", "--frame-delay", 800)

    def run(self, *flags, **variables):
        log = self._run([GODOT, "--headless", *flags], variables)
        assert not COMPLAINT.search(log), log
        return log

    def run_in_window(self, *flags):
        """The software renderer has complaints of its own, so the caller checks the log."""
        return self._run(["xvfb-run", "--auto-servernum", GODOT, *flags], {})

    def _run(self, command, variables):
        home = self.folder.parent / "home"
        result = subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=environment(XDG_DATA_HOME=home, XDG_CONFIG_HOME=home, PINNA_TEST_SPEECH=SPEECH, **variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        assert result.returncode == 0, result.stdout
        return result.stdout

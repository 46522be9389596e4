"""Where the tests find the project, its build and their data, and how they run a program."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PINNA_BUILD", ROOT / "build"))
INCLUDE = ROOT / "runtime/include"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
TINY = os.environ.get("PINNA_TEST_MODEL", CACHE / "pinna/models/tiny")
SPEECH = Path(os.environ.get("PINNA_TEST_SPEECH", "/usr/share/pocketsphinx/test/data"))
CLIP = SPEECH / "librivox/sense_and_sensibility_01_austen_64kb-0930.wav"


def run(*command: object, stdin: str = "") -> str:
    """What the command prints. It has to succeed."""
    result = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True, timeout=1500)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout

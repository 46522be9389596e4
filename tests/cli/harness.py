"""Quick runs of the command with tiny."""

import subprocess
from pathlib import Path
from typing import Any

from programs import SPEECH, TINY, pinna

CARD = SPEECH / "cards/003.wav"
CARD_TEXT = "seven of clubs"
ON_TINY = ("-m", TINY, "--backend", "cpu")
QUICK = (*ON_TINY, "-l", "en", "-bs", 1)


def transcribe(*arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:  # noqa: ANN401
    return pinna("transcribe", *QUICK, *arguments, **options)


def assert_refused(result: subprocess.CompletedProcess[str], *phrases: object) -> None:
    """An orderly failure, with no transcript, whose message has the phrases."""
    assert result.returncode in (1, 2), result.stderr
    assert not result.stdout
    errors = "\n".join(line for line in result.stderr.splitlines() if line.startswith("pinna: error: "))
    for phrase in phrases:
        assert str(phrase) in errors, result.stderr


def transcribe_piped(audio: Path, *flags: object) -> subprocess.CompletedProcess[str]:
    with subprocess.Popen(["cat", audio], stdout=subprocess.PIPE) as cat:
        return transcribe("-np", "-nt", *flags, "-", stdin=cat.stdout)

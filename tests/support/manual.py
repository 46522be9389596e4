"""The examples of the manual, and a folder in which a binding's first example finds its files."""

import re
import shutil

from programs import ROOT, SAMPLE, SAMPLE_TEXT, TINY, pinna, plain


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert len(found[0].splitlines()) < 10
    return found


def add_example_files(folder):
    """Its "base" is really tiny."""
    shutil.copy(SAMPLE, folder / "talk.ogg")
    assert pinna("pack", TINY, "--precision", "fast", "-o", folder / "base.pinna").returncode == 0


def assert_timed_words(output):
    """Checks lines of a time and a word."""
    assert plain(" ".join(line.split()[-1] for line in output.splitlines())).endswith(SAMPLE_TEXT)

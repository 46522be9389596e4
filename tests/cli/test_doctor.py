"""`pinna doctor`, and the programs on a machine that has no FFmpeg."""

import re
import subprocess
from pathlib import Path

from harness import CARD, CARD_TEXT, QUICK, assert_refused
from programs import environment, ffmpeg, pinna, plain


def test_doctor_tests_and_times_every_kernel_set(tmp_path: Path) -> None:
    no_gpu = environment(VK_DRIVER_FILES=tmp_path, VK_ICD_FILENAMES=tmp_path, CUDA_VISIBLE_DEVICES="")
    kernel_sets = re.search(r"^cpu .*kernels: (.*)", pinna("devices", env=no_gpu).stdout, re.M)[1].split()
    result = pinna("doctor", env=no_gpu)
    assert result.returncode == 0, result.stdout
    assert re.findall(r"^  (\S+): self-test passed; \d+ GFLOP/s, \d+ GB/s", result.stdout, re.M) == kernel_sets
    errors = [float(error) for error in re.findall(r"^    large GEMM +(\S+)", result.stdout, re.M)]
    assert len(errors) == len(kernel_sets)
    assert all(0 < error < 0.05 for error in errors)


def test_only_foreign_formats_need_ffmpeg(tmp_path: Path) -> None:
    ffmpeg("-i", CARD, "-ar", 44100, tmp_path / "card.ogg")
    ffmpeg("-i", CARD, tmp_path / "card.m4a")
    bare = environment(PATH=tmp_path)

    def through_pipe(audio: Path, *arguments: object) -> subprocess.CompletedProcess[str]:
        with subprocess.Popen(["cat", audio], stdout=subprocess.PIPE) as cat:
            return pinna(*arguments, *QUICK, "-nt", stdin=cat.stdout, env=bare)

    assert plain(pinna("listen", *QUICK, "-nt", "--from", tmp_path / "card.ogg", env=bare).stdout) == CARD_TEXT
    assert plain(through_pipe(tmp_path / "card.ogg", "transcribe", "-").stdout) == CARD_TEXT
    assert plain(through_pipe(CARD, "listen", "--from", "-").stdout) == CARD_TEXT
    assert_refused(pinna(*QUICK, tmp_path / "card.m4a", env=bare), "ffmpeg is needed")
    assert_refused(through_pipe(tmp_path / "card.m4a", "transcribe", "-"), "need FFmpeg")

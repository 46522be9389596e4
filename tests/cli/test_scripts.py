"""What scripts/run and scripts/setup ask of CMake, in a tree where it and the programs are stand-ins."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from programs import ROOT, environment


def write(path: Path, text: str = "") -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def cmake_calls(tree: Path, weights: str, script: str, *arguments: str) -> list[str]:
    write(tree / "scripts/packages")
    for name in ("run", "setup"):
        shutil.copy(ROOT / "scripts" / name, tree / "scripts")
    write(tree / "build/build.ninja")
    write(tree / "build/CMakeCache.txt", f"PINNA_DETECTOR_WEIGHTS:STRING={weights}\n")
    for name in ("pinna", "pinna-demo"):
        write(tree / "build/bin" / name, "#!/bin/sh\n")
    write(tree / "cmake", '#!/bin/sh\necho "$*"\n')
    variables = environment(PATH=f"{tree}:{os.environ['PATH']}")
    command = [tree / "scripts" / script, *arguments]
    return subprocess.check_output(command, env=variables, stderr=subprocess.STDOUT, text=True).splitlines()


@pytest.mark.parametrize(("command", "target"), [("transcribe", "pinna-cli"), ("demo", "pinna-demo")])
def test_run_builds_only_the_program_that_it_runs(tmp_path: Path, command: str, target: str) -> None:
    assert cmake_calls(tmp_path, "OFF", "run", command) == [f"--build {tmp_path}/build --target {target}"]


def test_setup_configures_again_until_the_detectors_weights_have_come(tmp_path: Path) -> None:
    assert cmake_calls(tmp_path, "", "setup") == ["--preset default"]
    assert cmake_calls(tmp_path, "OFF", "setup") == []
    assert cmake_calls(tmp_path, "own.safetensors", "setup") == []
    write(tmp_path / "build/detector/silero_vad/data/silero_vad_16k.safetensors")
    assert cmake_calls(tmp_path, "", "setup") == []

"""Runs each case of Cases.cs on .NET and on Mono, and the manual's examples."""

import re
import subprocess
from pathlib import Path

import dotnet
import manual
import pytest
from campplus import save_random
from programs import BIN, NEMOTRON, PATIENCE_SECONDS, SPEECH, TINY, environment

CASES = re.findall(r"public static async Task (\w+)\(\)", Path(__file__).with_name("Cases.cs").read_text())
RUNTIMES = {"net8.0": dotnet.DOTNET, "netstandard2.1": "mono"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("csharp")
    dotnet.build(Path(__file__).with_name("Tests.csproj"), folder)
    return folder / "bin"


def run(*command, folder):
    paths = {"PINNA_TEST_MODEL": TINY, "PINNA_TEST_NEMOTRON": NEMOTRON, "PINNA_TEST_SPEECH": SPEECH}
    variables = environment(LD_LIBRARY_PATH=BIN.parent / "lib", **paths)
    return subprocess.check_output(command, cwd=folder, env=variables, text=True, timeout=PATIENCE_SECONDS)


@pytest.mark.parametrize("target", RUNTIMES)
@pytest.mark.parametrize("case", CASES)
def test_case(built, target, case, tmp_path):
    if "Voice" in case:
        save_random(tmp_path)
    assert run(RUNTIMES[target], built / f"Tests/release_{target}/Tests.dll", case, folder=tmp_path) == ""


def test_the_manuals_examples_compile_and_the_first_runs(built, tmp_path):
    reference = f'<Reference Include="{built}/Pinna/release/Pinna.dll" />'
    app = dotnet.build_app(manual.examples("docs/csharp.md", "csharp"), reference, tmp_path)
    manual.add_example_files(tmp_path)
    manual.assert_timed_words(run(dotnet.DOTNET, app, folder=tmp_path))

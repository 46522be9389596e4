"""The bindings' packages, installed outside the checkout as a user would."""

import shutil
import subprocess
import sys
import tarfile
import zipfile

import dotnet
import manual
import pytest
from conftest import VERSION
from godot_project import Project
from hub_cache import cache_tiny_as_base
from programs import ROOT, SAMPLE, environment, ffmpeg

DIST = ROOT / "dist"
WHEEL = DIST / f"pinna_speech-{VERSION}-py3-none-manylinux_2_28_x86_64.whl"


@pytest.mark.parametrize("source", [WHEEL, f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
def test_pip_installs_a_package_that_transcribes_an_m4a_by_model_name(source, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    subprocess.run([tmp_path / "env/bin/pip", "install", "--quiet", source], check=True)
    ffmpeg("-i", SAMPLE, tmp_path / "talk.m4a")
    command = [tmp_path / "env/bin/python", "-c", manual.examples("docs/python.md", "python")[0]]
    output = subprocess.check_output(command, cwd=tmp_path, env=environment(**cache_tiny_as_base(tmp_path)), text=True)
    manual.assert_timed_words(output.partition("\n")[2])


def test_the_wheels_are_small_and_have_the_library():
    for wheel, library in ((WHEEL, "libpinna.so"), (next(DIST.glob(f"*-{VERSION}-*win_amd64.whl")), "libpinna.dll")):
        assert wheel.stat().st_size < 20_000_000
        assert {f"pinna/lib/{library}", "pinna/py.typed"} <= set(zipfile.ZipFile(wheel).namelist())


def test_an_app_with_the_nuget_package_finds_the_library(tmp_path):
    reference = f'<PackageReference Include="Pinna" Version="{VERSION}" />'
    flags = ["--source", DIST, "--packages", tmp_path / "packages"]
    app = dotnet.build_app(manual.examples("docs/csharp.md", "csharp"), reference, tmp_path, *flags)
    manual.add_example_files(tmp_path)
    manual.assert_timed_words(subprocess.check_output([dotnet.DOTNET, app], cwd=tmp_path, text=True))


def test_every_asset_of_the_unity_package_has_a_meta_file():
    with tarfile.open(DIST / f"org.pinna.speech-{VERSION}.tgz") as package:
        names = set(package.getnames())
    assets = {name for name in names - {"package"} if "~" not in name and not name.endswith(".meta")}
    assert {"package/Runtime/Pinna.dll", "package/Plugins/x86_64/libpinna.dll"} <= assets
    assert {f"{name}.meta" for name in assets} <= names


def test_the_godot_sample_plays_from_its_zip(tmp_path):
    assert "addons/pinna/bin/libpinna_godot.dll" in zipfile.ZipFile(DIST / f"pinna-{VERSION}-godot.zip").namelist()
    project = Project(tmp_path / "game")
    shutil.unpack_archive(DIST / f"pinna-{VERSION}-godot-sample.zip", project.folder)
    shutil.copytree(ROOT / "tests/bindings/godot/cases", project.folder / "cases")
    (project.folder / "models").mkdir()
    manual.add_example_files(project.folder / "models")
    project.import_files()
    assert '{"times":3}' in project.run("--script", "res://cases/sample.gd", "--", "play_game", "--recordings")

"""The archives that scripts/package has written, unpacked as a user would."""

import re
import shutil
from pathlib import Path

import pytest
from programs import ROOT

VERSION = re.search(r"project\(pinna VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]


def unpacked(name: str, extension: str, folder: Path) -> Path:
    shutil.unpack_archive(ROOT / f"dist/pinna-{VERSION}-{name}.{extension}", folder)
    return folder / f"pinna-{VERSION}-{name}"


@pytest.fixture(scope="session")
def linux(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return unpacked("linux-x86_64", "tar.gz", tmp_path_factory.mktemp("linux"))


@pytest.fixture(scope="session")
def windows(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return unpacked("windows-x86_64", "zip", tmp_path_factory.mktemp("windows"))

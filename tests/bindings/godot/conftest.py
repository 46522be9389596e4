import shutil

import pytest
from campplus import save_random
from godot_project import Project
from programs import BIN, ROOT, TINY, pinna


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """The built sample project with the test scripts, imported by the editor. Its "base" is really tiny."""
    folder = tmp_path_factory.mktemp("godot") / "project"
    shutil.copytree(BIN.parent / "godot", folder)
    shutil.copytree(ROOT / "tests/bindings/godot/cases", folder / "cases")
    (folder / "models").mkdir()
    assert pinna("pack", TINY, "--precision", "fast", "-o", folder / "models/base.pinna").returncode == 0
    assert pinna("pack", save_random(folder.parent), "-o", folder / "models/campplus.pinna").returncode == 0
    made = Project(folder)
    made.import_files()
    return made

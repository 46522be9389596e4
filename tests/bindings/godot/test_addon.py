"""Each function test_NAME of a script in cases/ runs in a Godot process of its own."""

import re
import shutil
from pathlib import Path

import hub
import pytest
from godot_project import Project
from programs import NEMOTRON, ROOT, TINY, book, ffmpeg

CASES = [
    (script.stem, name)
    for script in sorted(Path(__file__).with_name("cases").glob("*.gd"))
    for name in re.findall(r"^func (test_\w+)", script.read_text(), re.M)
]


def run_case(project, script, name, **variables):
    assert "PASSED" in project.run("--script", f"res://cases/{script}.gd", "--", name, **variables)


@pytest.mark.parametrize(("script", "name"), CASES)
def test_case(project, script, name):
    run_case(project, script, name)


def test_a_wav_of_24_bits_is_read(project, tmp_path):
    ffmpeg("-i", book("0880"), "-c:a", "pcm_s24le", "-ar", 48000, tmp_path / "deep.wav")
    run_case(project, "files", "read_24_bits", WAV=tmp_path / "deep.wav")


def test_a_bus_is_heard_with_surround_sound(project, tmp_path):
    """Only the movie writer can give Godot eight speakers on a machine that has none. It needs a window."""
    settings = ["[editor]", "movie_writer/speaker_mode=3", "[display]", "window/size/viewport_height=64"]
    (project.folder / "override.cfg").write_text("\n".join(settings))
    try:
        movie = ["--write-movie", tmp_path / "movie.avi"]
        log = project.run_in_window(*movie, "--script", "res://cases/listening.gd", "--", "hear_surround_sound")
    finally:
        (project.folder / "override.cfg").unlink()
    assert "PASSED" in log and "FAILED" not in log, log


def test_the_dock_downloads_a_model_and_refuses_a_damaged_one(project):
    with hub.serve() as server:
        server.files = {path.name: path.read_bytes() for path in TINY.glob("*.*") if path.is_file()}
        run_case(project, "dock", "download_and_use", HF_ENDPOINT=server.url)
        server.served_instead[hub.WEIGHTS] = b"damaged"
        run_case(project, "dock", "refuse_damage", HF_ENDPOINT=server.url)


def test_the_dock_downloads_nemotron_from_its_makers(project):
    with hub.serve() as server:
        server.files = {path.name: path.read_bytes() for path in NEMOTRON.iterdir()}
        run_case(project, "dock", "download_and_stream", HF_ENDPOINT=server.url)
        assert all("nvidia/nemotron-3.5-asr-streaming-0.6b/" in path for path, _ in server.requests[:2])


def test_the_sample_game_runs_from_an_exported_pack(project, tmp_path):
    shutil.copy(Path(__file__).with_name("export_presets.cfg"), project.folder)
    (tmp_path / "game").mkdir()
    project.run("--export-pack", "Linux", tmp_path / "game/meadow.pck")
    # An export with templates puts the library beside the pack in the same way.
    shutil.copytree(project.folder / "addons/pinna/bin", tmp_path / "game/addons/pinna/bin")
    log = Project(tmp_path / "game").run(
        "--main-pack", "meadow.pck", "--script", "res://cases/sample.gd", "--", "play_game", "--recordings"
    )
    assert re.findall(r"^Command: .*? ({.*})$", log, re.M) == [
        '{"direction":"east","steps":3}',
        '{"color":"blue"}',
        '{"place":"campfire"}',
        '{"times":3}',
    ]


def test_the_manuals_first_script_runs(project):
    script = re.search(r"```gdscript\n(.*?)```", (ROOT / "docs/godot.md").read_text(), re.S)[1]
    assert len(script.strip().splitlines()) <= 10
    (project.folder / "first.gd").write_text(script)
    log = project.run("--script", "res://cases/sample.gd", "--", "speak_to_first_script")
    assert re.search(r'"steps": 3, "direction": "east"', log), log

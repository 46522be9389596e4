"""Runs the tests of speech.rs, and the manual's examples in a crate of their own."""

import subprocess

import manual
from campplus import save_random
from programs import BIN, NEMOTRON, PATIENCE_SECONDS, ROOT, SPEECH, TINY, environment

BINDING = ROOT / "bindings/rust"


def cargo(*arguments, folder):
    paths = {
        "PINNA_LIB_DIR": BIN.parent / "lib",
        "CARGO_TARGET_DIR": BIN.parent / "cargo",
        "PINNA_TEST_NEMOTRON": NEMOTRON,
    }
    variables = environment(**paths, PINNA_TEST_MODEL=TINY, PINNA_TEST_SPEECH=SPEECH, CARGO_NET_OFFLINE="true")
    output = {"stdout": subprocess.PIPE, "text": True}
    result = subprocess.run(["cargo", *arguments], cwd=folder, env=variables, timeout=PATIENCE_SECONDS, **output)
    assert result.returncode == 0, result.stdout
    return result.stdout


def test_the_crates_own_tests(tmp_path, monkeypatch):
    monkeypatch.setenv("PINNA_TEST_RANDOM_ENCODER", str(save_random(tmp_path)))
    assert "a_file_gives_text_words_and_progress ... ok" in cargo("test", folder=BINDING)


def test_the_manuals_examples_compile_and_the_first_runs(tmp_path):
    cargo("init", "--name", "app", "--vcs", "none", folder=tmp_path)
    cargo("add", "pinna", "--path", BINDING / "pinna", folder=tmp_path)
    first, *others = manual.examples("docs/rust.md", "rust")
    (tmp_path / "src/main.rs").write_text(first)
    (tmp_path / "src/lib.rs").write_text("#![forbid(unsafe_code)]\n" + "\n".join(others))
    manual.add_example_files(tmp_path)
    manual.assert_timed_words(cargo("run", folder=tmp_path))

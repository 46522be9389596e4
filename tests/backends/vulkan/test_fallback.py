"""Without a working Vulkan, `auto` says why and uses the CPU, and naming the back end fails with the same reason."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
from programs import CACHE, TINY, book, environment, pinna, plain

Breakage = Callable[[Path], dict[str, str]]


def no_loader(folder: Path) -> dict[str, str]:
    """The system's loader cannot be removed, but a broken file of its name earlier in the search path hides it."""
    (folder / "libvulkan.so.1").touch()
    return {"LD_LIBRARY_PATH": str(folder)}


def drivers_in(path: Path) -> dict[str, str]:
    return {"VK_DRIVER_FILES": str(path), "VK_ICD_FILENAMES": str(path)}


def manifest(text: str) -> Breakage:
    def write(folder: Path) -> dict[str, str]:
        (folder / "driver.json").write_text(text)
        return drivers_in(folder / "driver.json")

    return write


def manifest_of(library: str) -> Breakage:
    return manifest(
        json.dumps({"file_format_version": "1.0.0", "ICD": {"library_path": library, "api_version": "1.3.0"}})
    )


@pytest.mark.parametrize(
    ("breakage", "reason"),
    [
        pytest.param(no_loader, "libvulkan.so.1", id="no loader"),
        pytest.param(drivers_in, "no driver", id="no driver"),
        pytest.param(manifest('{"file_format_version": "1.0.0", "ICD": {"libr'), "no driver", id="cut manifest"),
        pytest.param(manifest_of("./missing.so"), "no driver", id="missing library"),
        pytest.param(manifest_of("libz.so.1"), "no driver", id="library that is no driver"),
    ],
)
def test_a_broken_vulkan(breakage: Breakage, reason: str, tmp_path: Path) -> None:
    broken = environment(CUDA_VISIBLE_DEVICES="", **breakage(tmp_path))

    def transcribe(backend: str) -> subprocess.CompletedProcess[str]:
        sentence = book("0880")
        return pinna("transcribe", "-m", TINY, "-l", "en", "-bs", 1, "--backend", backend, sentence, env=broken)

    automatic = transcribe("auto")
    assert automatic.returncode == 0, automatic.stderr
    assert "young man" in plain(automatic.stdout)
    assert any("Vulkan" in line and reason in line for line in automatic.stderr.splitlines()), automatic.stderr

    named = transcribe("vulkan")
    assert named.returncode == 1
    assert not named.stdout
    assert any(line.startswith("pinna: error: ") and reason in line for line in named.stderr.splitlines()), named.stderr


def test_a_portability_driver_is_found(tmp_path: Path) -> None:
    """MoltenVK's manifest marks it so, and the loader then hides it unless a program asks for such drivers."""
    libraries = CACHE / "pinna/vulkan/lib"
    if not (libraries / "libvulkan_lvp.so").exists():
        pytest.skip("lavapipe is not installed")
    driver = {
        "library_path": str(libraries / "libvulkan_lvp.so"),
        "api_version": "1.3.0",
        "is_portability_driver": True,
    }
    variables = manifest(json.dumps({"file_format_version": "1.0.1", "ICD": driver}))(tmp_path)
    assert "llvmpipe" in pinna("devices", env=environment(LD_LIBRARY_PATH=libraries, **variables)).stdout

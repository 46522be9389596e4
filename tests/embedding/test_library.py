"""What the library shows to the outside, and how its sources and docs hold together."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import abi
import pytest
from places import BUILD, INCLUDE, ROOT, run

LIBRARY = BUILD / "lib/libpinna.so"


def test_the_abi_is_the_pinned_one() -> None:
    """A release may add lines to abi.txt and let a struct's size grow. It may not change or drop any other line."""
    assert abi.describe() == Path(__file__).with_name("abi.txt").read_text().splitlines()


def test_the_exports_are_the_headers_functions() -> None:
    exported = {line.split()[-1] for line in run("nm", "--dynamic", "--defined-only", LIBRARY).splitlines()}
    assert exported == {re.search(r"(pinna_\w+)\(", function)[1] for function in abi.functions()}


def test_the_library_has_a_soname_and_links_to_little() -> None:
    section = run("readelf", "--dynamic", LIBRARY)
    assert "soname: [libpinna.so.0]" in section
    needed = set(re.findall(r"Shared library: \[lib(.+?)\.so", section))
    assert needed <= {"c", "dl", "gcc_s", "m", "pcre2-8", "pthread", "sndfile", "stdc++", "utf8proc", "yaml-0", "z"}


def test_the_library_cannot_end_or_print_in_its_host() -> None:
    imported = set(re.findall(r" (\w+)(?:@|$)", run("nm", "--dynamic", "--undefined-only", LIBRARY), re.M))
    assert not imported & {"abort", "exit", "_exit", "__assert_fail", "printf", "puts", "stdout", "stderr", "signal"}


@pytest.mark.parametrize("header", sorted(path.name for path in INCLUDE.glob("pinna/*")))
def test_a_public_header_stands_alone(header: str) -> None:
    language = ["-xc", "-std=c99"] if header.endswith(".h") else ["-xc++", "-std=c++17", "-fno-exceptions"]
    strict = ["-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    run("cc", *language, *strict, f"-I{INCLUDE}", "-", stdin=f"#include <pinna/{header}>")


@pytest.mark.skipif(not shutil.which("doxygen"), reason="Doxygen is not installed")
@pytest.mark.parametrize(
    ("header", "before", "addition"),
    [
        ("pinna.h", "} pinna_event;", "int added;"),
        ("pinna.h", "  /** The option is on. */", "PINNA_added = 3,"),
        ("ops.h", "/** The handle of a tensor,", "PINNA_API void pinna_added(void);"),
        ("ops.h", "/** The handle of a tensor,", "/** Has no threads or version. */ PINNA_API void pinna_added(void);"),
        ("pinna.hpp", "  /** Asks a job to stop", "void added();"),
    ],
    ids=["field", "value", "function", "part of a comment", "method"],
)
def test_the_reference_refuses_an_undocumented_name(header: str, before: str, addition: str, tmp_path: Path) -> None:
    headers = shutil.copytree(INCLUDE, tmp_path / "include")
    path = headers / "pinna" / header
    path.write_text(path.read_text().replace(before, f"{addition}\n{before}"))
    command = [ROOT / "scripts/api-reference", "--headers", headers, "--output", tmp_path / "reference"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert "added" in result.stderr


# A folder of runtime/ may include itself and those before it.
LAYERS = [
    "core",
    "platform",
    "compute",
    "scheduling",
    "audio",
    "formats",
    "text",
    "decoding",
    "models",
    "pipelines",
    "engine",
]
LAYERS_SEEN = {
    **{f"runtime/{layer}": " ".join(LAYERS[: index + 1]) for index, layer in enumerate(LAYERS)},
    "runtime/include": "pinna",
    **{f"backends/{name}": f"core platform compute backends/{name}" for name in ("cpu", "cuda", "vulkan")},
    "cli": "pinna",
    "demo": "pinna",
}
# Quoted includes only: Dear ImGui has a <backends/> of its own.
LAYER_INCLUDE = re.compile(rf'#include "({"|".join(LAYERS)}|api|pinna|backends(?:/\w+)?)/')


def sources_below(*folders: str) -> list[Path]:
    paths = [path for folder in folders for path in (ROOT / folder).rglob("*")]
    sources = [path for path in paths if re.fullmatch(r"\.(c|h|cpp|hpp|cu|cuh)", path.suffix)]
    assert sources
    return sources


def library_files_matching(pattern: str) -> set[str]:
    sources = sources_below("runtime", "backends")
    return {str(path.relative_to(ROOT)) for path in sources if re.search(pattern, path.read_text(), re.M)}


def test_threads_start_in_one_place() -> None:
    """Only start_thread and start_async keep the app's signal mask and floating-point mode from a new thread."""
    starts_a_thread = [
        r"std::thread\b(?!::)|std::async\b|pthread_create|CreateThread|_beginthread",
        r"std::jthread[({]",  # A temporary.
        r"std::jthread \w+(\{|\(\s*[\[&]|\(\w+[,)])",  # A variable that is given its work, not a function.
        r"(threads|workers)_?\.emplace_back",
    ]
    assert library_files_matching("|".join(starts_a_thread)) == {"runtime/platform/thread.h"}


def test_only_the_platform_layer_tests_for_an_operating_system() -> None:
    """The one exception is the public header, which needs to know how a function is exported."""
    tests_for_a_system = r"^\s*#\s*(if|elif).*\b(_WIN\d\d|__(linux|APPLE|unix|ANDROID|MINGW\d\d|CYGWIN|\w+BSD)_*)\b"
    outside = {name for name in library_files_matching(tests_for_a_system) if not name.startswith("runtime/platform/")}
    assert outside == {"runtime/include/pinna/pinna.h"}


@pytest.mark.parametrize("folder", LAYERS_SEEN)
def test_includes_run_one_way(folder: str) -> None:
    for source in sources_below(folder):
        assert set(LAYER_INCLUDE.findall(source.read_text())) <= set(LAYERS_SEEN[folder].split()), source


# Each binding's own tests compile its samples.
LANGUAGES_OF_BINDINGS = {"csharp", "gdscript", "rust", "toml"}


def samples() -> Iterator[object]:
    for page in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]:
        text = page.read_text()
        for block in re.finditer(r"^ *```(\w*)\n(.*?)^ *```", text, re.M | re.S):
            if block[1] not in {"", "text", "json", "csv", *LANGUAGES_OF_BINDINGS}:
                line = text.count("\n", 0, block.start()) + 1
                yield pytest.param(block[1], block[2], id=f"{page.name}:{line}")


@pytest.mark.parametrize(("language", "code"), samples())
def test_a_sample_in_the_docs_compiles(language: str, code: str, tmp_path: Path) -> None:
    """A C or C++ sample is a whole file: it has its own includes, and its statements are in functions."""
    if language in {"c", "cpp"}:
        dialect = ["-xc", "-std=c99"] if language == "c" else ["-xc++", "-std=c++20", f"-I{ROOT}/runtime"]
        run("cc", *dialect, "-fsyntax-only", "-Wall", "-Werror", f"-I{INCLUDE}", "-", stdin=code)
    elif language == "python":
        compile(code, "sample", "exec")
    elif language == "cmake":
        (tmp_path / "sample.cmake").write_text(f"function(sample)\n{code}endfunction()\n")
        run("cmake", "-P", tmp_path / "sample.cmake")
    else:
        assert language in {"sh", "bash"}
        run("bash", "-n", stdin=code)

"""Lists the public headers' functions, types, struct layouts and constants. Run as a script, it prints abi.txt."""

import re
import tempfile

from places import INCLUDE, run

INCLUDES = "".join(f'#include "{header}"\n' for header in sorted(INCLUDE.glob("pinna/*.h")))


def declarations() -> str:
    """Pinna's part of the preprocessed headers, on one line."""
    parts = re.split(r'^# \d+ "(.*)".*$', run("cc", "-E", f"-I{INCLUDE}", "-xc", "-", stdin=INCLUDES), flags=re.M)
    ours = [text for name, text in zip(parts[1::2], parts[2::2], strict=True) if name.startswith(str(INCLUDE))]
    return " ".join(" ".join(ours).split())


def functions() -> list[str]:
    return re.findall(r'visibility\("default"\)\)\) ([^;]+);', declarations())


def measurements(text: str) -> list[tuple[str, str]]:
    """A label and a C expression for each number that an app's binary depends on."""
    numbers = []
    for body, struct in re.findall(r"typedef struct \w+ \{(.*?)\} (\w+);", text):
        numbers.append((f"sizeof({struct})", f"sizeof({struct})"))
        for field in map(str.strip, body.split(";")[:-1]):
            name = re.search(r"\(\*(\w+)\)|(\w+)(?:\[.*\])?$", field)
            numbers.append((f"{struct}: {field}", f"offsetof({struct}, {name[1] or name[2]})"))
    return numbers + [(name, name) for name in dict.fromkeys(re.findall(r"\bPINNA_\w+", text))]


def describe() -> list[str]:
    text = declarations()
    prints = "".join(f'printf("{label} = %ld\\n", (long)({value}));' for label, value in measurements(text))
    with tempfile.TemporaryDirectory() as folder:
        program = f"{INCLUDES}#include <stdio.h>\nint main(void) {{{prints}}}"
        run("cc", f"-I{INCLUDE}", "-xc", "-", "-o", f"{folder}/measure", stdin=program)
        return functions() + re.findall(r"typedef \w+ \w+(?=;)", text) + run(f"{folder}/measure").splitlines()


if __name__ == "__main__":
    print("\n".join(describe()))

"""Generates the C++ side of the Vulkan shaders from their SPIR-V.

kernels.h gets a struct for each kernel, with its bindings, specialisation constants and push constants under the names
that the shader gives them. kernels.cpp gets each shader's code, and a function that computes how much shared memory
the shader declares for given constants. The host code thus repeats nothing that a shader states.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import struct
import subprocess
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# shaders/common.glsl sets these conventions.
FIRST_KERNEL_CONSTANT_ID = 20
STANDARD_PARAMETER_COUNT = 2
PARAMETER_TYPES = {"uint": "ShaderUint", "float": "float"}

# These numbers and the opcodes below are those of the SPIR-V specification.
HEADER_WORDS = 5
WORKGROUP_STORAGE_CLASS = 4
SPEC_ID_DECORATION = 1
BINARY_OPERATORS = {128: "+", 130: "-", 132: "*", 134: "/", 137: "%", 172: ">", 176: "<"}


class Op(IntEnum):
    TYPE_BOOL = 20
    TYPE_INT = 21
    TYPE_FLOAT = 22
    TYPE_VECTOR = 23
    TYPE_ARRAY = 28
    TYPE_STRUCT = 30
    TYPE_POINTER = 32
    CONSTANT = 43
    SPEC_CONSTANT = 50
    SPEC_CONSTANT_COMPOSITE = 51
    SPEC_CONSTANT_OP = 52
    VARIABLE = 59
    DECORATE = 71
    COMPOSITE_EXTRACT = 81
    SELECT = 169


def instructions(words: tuple[int, ...]) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Yields the opcode and the operands of each instruction of a SPIR-V module."""
    at = HEADER_WORDS
    while at < len(words):
        length, opcode = divmod(words[at], 1 << 16)
        yield opcode, words[at + 1 : at + length]
        at += length


class SharedMemory:
    """Translates the sizes of a module's `shared` variables into a C++ expression of its specialisation constants."""

    def __init__(self, words: tuple[int, ...]) -> None:
        self.definitions: dict[int, tuple[int, tuple[int, ...]]] = {}
        self.spec_ids: dict[int, int] = {}
        self.variable_types: list[int] = []
        for opcode, operands in instructions(words):
            if Op.TYPE_BOOL <= opcode <= Op.TYPE_POINTER:
                self.definitions[operands[0]] = (opcode, operands[1:])
            elif Op.CONSTANT <= opcode <= Op.SPEC_CONSTANT_OP:
                self.definitions[operands[1]] = (opcode, operands[2:])
            elif opcode == Op.DECORATE and operands[1] == SPEC_ID_DECORATION:
                self.spec_ids[operands[0]] = operands[2]
            elif opcode == Op.VARIABLE and operands[2] == WORKGROUP_STORAGE_CLASS:
                self.variable_types.append(operands[0])

    def total_bytes(self) -> str:
        return " + ".join(map(self.bytes_of, self.variable_types)) or "0"

    def bytes_of(self, type_id: int) -> str:
        opcode, operands = self.definitions[type_id]
        if opcode == Op.TYPE_POINTER:
            return self.bytes_of(operands[1])
        if opcode == Op.TYPE_BOOL:
            return "4"  # Vulkan counts a bool in shared memory as a 32-bit integer.
        if opcode in (Op.TYPE_INT, Op.TYPE_FLOAT):
            return str(operands[0] // 8)
        if opcode == Op.TYPE_VECTOR:
            return f"{operands[1]} * {self.bytes_of(operands[0])}"
        if opcode == Op.TYPE_ARRAY:
            return f"{self.value_of(operands[1])} * {self.bytes_of(operands[0])}"
        if opcode == Op.TYPE_STRUCT:
            return f"({' + '.join(map(self.bytes_of, operands))})"
        raise ValueError(f"a shared variable has a type with the unsupported opcode {opcode}")

    def value_of(self, constant_id: int) -> str:
        opcode, operands = self.definitions[constant_id]
        if opcode == Op.CONSTANT:
            return str(operands[0])
        if opcode == Op.SPEC_CONSTANT:
            return f"value_of(constants, {self.spec_ids[constant_id]})"
        operation, *arguments = operands
        if operation == Op.COMPOSITE_EXTRACT:
            _, components = self.definitions[arguments[0]]
            return self.value_of(components[arguments[1]])
        if operation == Op.SELECT:
            return "({} ? {} : {})".format(*map(self.value_of, arguments))
        if operation in BINARY_OPERATORS:
            return f"({self.value_of(arguments[0])} {BINARY_OPERATORS[operation]} {self.value_of(arguments[1])})"
        raise ValueError(f"the size of a shared array uses the unsupported opcode {operation}")


def binding_names(reflection: Json) -> list[str]:
    """Returns the tensors' names in binding order. The vector aliases that tensor.glsl declares are left out."""
    buffers = [buffer for buffer in reflection["ssbos"] if buffer["name"].endswith("_binding")]
    buffers.sort(key=lambda buffer: buffer["binding"])
    if [buffer["binding"] for buffer in buffers] != list(range(len(buffers))):
        raise ValueError("the bindings must be numbered from 0 without gaps")
    return [buffer["name"].removesuffix("_binding") for buffer in buffers]


def kernel_struct(name: str, reflection: Json) -> str:
    bindings = binding_names(reflection)
    members = reflection["types"][reflection["push_constants"][0]["type"]]["members"]
    if members[0]["array"] != [len(bindings)]:
        raise ValueError(f"there are {len(bindings)} bindings, but STANDARD_PARAMETERS has {members[0]['array'][0]}")
    parameters = members[STANDARD_PARAMETER_COUNT:]
    constants = sorted(
        (constant["id"], constant["name"].lower(), int(constant["default_value"]))
        for constant in reflection["specialization_constants"]
        if constant["id"] >= FIRST_KERNEL_CONSTANT_ID
    )
    tensors = ", ".join(f"bindings.{binding}" for binding in bindings)
    values = ", ".join(f"{{{number}, constants.{field}.bits}}" for number, field, _ in constants)
    lines = [
        f"struct {name} {{",
        "  struct Bindings {",
        f"    Tensor {', '.join(bindings)};",
        "  } bindings;",
        "  struct Constants {",
        *(f"    ShaderUint {field} = {default};" for _, field, default in constants),
        "  } constants;",
        "  struct Parameters {",
        *(f"    {PARAMETER_TYPES[member['type']]} {member['name']} = 0;" for member in parameters),
        "  } parameters;",
        f"  std::vector<Tensor> tensors() const {{ return {{{tensors}}}; }}",
        f"  std::vector<SpecConstant> own_constants() const {{ return {{{values}}}; }}",
        "};",
    ]
    for member in parameters:
        offset = f"standard_parameter_bytes({len(bindings)}) + offsetof({name}::Parameters, {member['name']})"
        lines.append(f"static_assert({offset} == {member['offset']});")
    return "\n".join(lines)


def shader_definition(shader: str, kernel_type: str, code: bytes) -> str:
    words = struct.unpack(f"<{len(code) // 4}I", code)
    return (
        f"static const uint32_t {shader}_code[] = {{{','.join(map(hex, words))}}};\n"
        f"static int64_t {shader}_shared_bytes([[maybe_unused]] std::span<const SpecConstant> constants) {{\n"
        f"  return {SharedMemory(words).total_bytes()};\n"
        "}\n"
        f'const Shader<{kernel_type}> {shader}_shader{{{{"{shader}", {shader}_code, {shader}_shared_bytes}}}};\n'
    )


def write_cpp(path: Path, opening: str, parts: list[str]) -> None:
    """Leaves an unchanged file alone, so that an edit to a shader's body recompiles only kernels.cpp."""
    lines = ["// Generated from shaders/.", opening, "// NOLINTBEGIN", "namespace pinna::vulkan {", *parts]
    text = "\n".join([*lines, "}", "// NOLINTEND", ""])
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spirv-cross", required=True, help="the SPIRV-Cross program")
    parser.add_argument("--folder", type=Path, required=True, help="holds each SHADER.spv, and receives the output")
    parser.add_argument("shaders", nargs="+", metavar="KERNEL:SHADER", help="a kernel's own shader comes first")
    arguments = parser.parse_args()

    header, source = [], []
    digest = hashlib.sha256()
    for kernel, shader in (pair.split(":") for pair in arguments.shaders):
        binary = arguments.folder / f"{shader}.spv"
        code = binary.read_bytes()
        digest.update(code)
        kernel_type = "".join(word.capitalize() for word in kernel.split("_")) + "Kernel"
        try:
            if shader == kernel:
                reflection = json.loads(subprocess.check_output([arguments.spirv_cross, binary, "--reflect"]))
                header.append(kernel_struct(kernel_type, reflection))
            source.append(shader_definition(shader, kernel_type, code))
        except ValueError as error:
            raise SystemExit(f"{shader}.comp: {error}") from error
        header.append(f"extern const Shader<{kernel_type}> {shader}_shader;\n")

    addresses = ", ".join(f"&{pair.split(':')[1]}_shader" for pair in arguments.shaders)
    header.append("std::vector<const ShaderCode*> all_shaders();")
    source.append(f"std::vector<const ShaderCode*> all_shaders() {{ return {{{addresses}}}; }}")
    header.append("// This hash changes whenever a shader does.\nextern const char* const shaders_digest;")
    source.append(f'const char* const shaders_digest = "{digest.hexdigest()}";')
    write_cpp(arguments.folder / "kernels.h", '#pragma once\n#include "backends/vulkan/shader.h"', header)
    write_cpp(arguments.folder / "kernels.cpp", '#include "vulkan_generated/kernels.h"', source)


if __name__ == "__main__":
    main()

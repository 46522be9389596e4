"""Reads the declarations of a C header, as far as Pinna's own header needs."""

import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from pycparser import CParser, c_ast, c_generator

NOTICE = "bindings/generator/generate wrote this file from pinna.h, which documents every name."
STANDARD_TYPES = ["size_t", "int32_t", "int64_t", "uint32_t", "uint64_t"]


@dataclass(frozen=True)
class Pointer:
    to: "Type"
    to_const: bool


@dataclass(frozen=True)
class Function:
    """As the type of a field or a parameter, this is a pointer to a function."""

    result: "Type"
    parameters: dict[str, "Type"]


Type = str | Pointer | Function


@dataclass
class Header:
    aliases: dict[str, str] = field(default_factory=dict)
    constants: dict[str, int] = field(default_factory=dict)
    structs: dict[str, dict[str, Type]] = field(default_factory=dict)  # An opaque struct has no fields.
    functions: dict[str, Function] = field(default_factory=dict)


def type_of(node: c_ast.Node) -> Type:
    if isinstance(node, c_ast.FuncDecl):
        parameters = {parameter.name: type_of(parameter.type) for parameter in node.args.params if parameter.name}
        return Function(type_of(node.type), parameters)
    if isinstance(node, c_ast.PtrDecl):
        target = type_of(node.type)
        return target if isinstance(target, Function) else Pointer(target, "const" in node.type.quals)
    return " ".join(node.type.names)


def add(header: Header, name: str, node: c_ast.Node) -> None:
    if isinstance(node, c_ast.Enum):
        for value in node.values.enumerators:
            header.constants[value.name] = int(c_generator.CGenerator().visit(value.value))
    elif isinstance(node.type, c_ast.Struct):
        header.structs[name] = {member.name: type_of(member.type) for member in node.type.decls or []}
    elif isinstance(declared := type_of(node), Function):
        header.functions[name] = declared
    elif isinstance(declared, str):
        header.aliases[name] = declared
    else:
        raise NotImplementedError(f"{name} is an alias of a pointer")


def read(path: Path) -> Header:
    # The parser cannot read the system's headers, and needs to know only which names are types.
    text = re.sub(r"^#include.*", "", path.read_text(), flags=re.MULTILINE)
    source = subprocess.check_output(["cpp", "-P", "-D__attribute__(x)="], input=text, text=True)
    standard = "".join(f"typedef int {name};" for name in STANDARD_TYPES)
    header = Header()
    for declaration in CParser().parse(standard + source).ext[len(STANDARD_TYPES) :]:
        add(header, declaration.name, declaration.type)
    return header

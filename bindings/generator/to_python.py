"""Declares a header for ctypes."""

from collections.abc import Iterator

from c_header import NOTICE, Function, Header, Pointer, Type

BASIC = {"void": "None", "char": "c.c_char", "size_t": "c.c_size_t", "float": "c.c_float", "double": "c.c_double"}


def spell(declared: Type, header: Header) -> str:
    match declared:
        case Function():
            return f"c.CFUNCTYPE({signature(declared, header)})"
        case Pointer(to="char"):
            return "c.c_char_p"
        case Pointer(to=str(name)) if name == "void" or header.structs.get(name) == {}:
            return "c.c_void_p"
        case Pointer():
            return f"c.POINTER({spell(declared.to, header)})"
    name = header.aliases.get(declared, declared)
    return name if name in header.structs else BASIC.get(name, f"c.c_{name.removesuffix('_t')}")


def signature(function: Function, header: Header) -> str:
    return ", ".join(spell(each, header) for each in [function.result, *function.parameters.values()])


def write(header: Header) -> Iterator[str]:
    yield f'"""{NOTICE}"""\n\n# ruff: noqa: E501\n# fmt: off\n'
    yield "import ctypes as c\n\nfrom ._library import library\n"
    yield from (f"{name} = {value}" for name, value in header.constants.items())
    for name, fields in header.structs.items():
        if fields:
            yield f"\n\nclass {name}(c.Structure):\n    _fields_ = ("
            yield from (f'        ("{field}", {spell(declared, header)}),' for field, declared in fields.items())
            yield "    )"
    yield "\n"
    for name, function in header.functions.items():
        yield f'{name} = c.CFUNCTYPE({signature(function, header)})(("{name}", library))'

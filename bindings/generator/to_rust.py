"""Declares a header for Rust."""

from collections.abc import Iterator

from c_header import NOTICE, Function, Header, Pointer, Type

BASIC = {
    **{"void": "c_void", "char": "c_char", "size_t": "usize", "float": "f32", "double": "f64"},
    **{"int32_t": "i32", "int64_t": "i64", "uint32_t": "u32", "uint64_t": "u64"},
}


def spell(declared: Type) -> str:
    match declared:
        case Function():
            return f'Option<unsafe extern "C" fn{signature(declared)}>'
        case Pointer():
            return f"*{'const' if declared.to_const else 'mut'} {spell(declared.to)}"
    return BASIC.get(declared, declared)


def signature(function: Function) -> str:
    parameters = ", ".join(f"{name}: {spell(declared)}" for name, declared in function.parameters.items())
    return f"({parameters})" + ("" if function.result == "void" else f" -> {spell(function.result)}")


def write(header: Header) -> Iterator[str]:
    yield f"// {NOTICE}\n\nuse core::ffi::{{c_char, c_void}};\n"
    yield from (f"pub type {name} = {spell(declared)};" for name, declared in header.aliases.items())
    yield ""
    yield from (f"pub const {name}: i32 = {value};" for name, value in header.constants.items())
    for name, fields in header.structs.items():
        members = [f"pub {'r#type' if field == 'type' else field}: {spell(each)}" for field, each in fields.items()]
        yield "\n#[repr(C)]" + ("\n#[derive(Clone, Copy, Debug)]" if fields else "") + f"\npub struct {name} {{"
        yield from (f"    {member}," for member in members or ["_opaque: [u8; 0]"])
        yield "}"
    yield '\nunsafe extern "C" {'
    yield from (f"    pub fn {name}{signature(function)};" for name, function in header.functions.items())
    yield "}"

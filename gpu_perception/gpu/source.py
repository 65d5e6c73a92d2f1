"""Reads .cu files: their text with includes pasted in, and their structs as ctypes classes.

A struct that Python fills or sizes is written once, in CUDA, as `struct Name {` ... `};` with
one plain member to a declaration. The compiler is then made to confirm the layout that ctypes derived.
"""

import ctypes
import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).parent.parent

OPTIONS = ("--std=c++17", "--fmad=false")
"""Without fused multiply-add, float32 arithmetic rounds exactly as NumPy's does."""

_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_STRUCT = re.compile(r"^struct (\w+) \{\n([^(){}]*?)^\};", re.MULTILINE)
_MEMBER = re.compile(r"(?:const )?(\w+)(\*?) (\w+)(?:\[(\d+)\])?")
_BUILT_IN: dict[str, Any] = {
    "bool": ctypes.c_bool,
    "u8": ctypes.c_uint8,
    "short": ctypes.c_int16,
    "u16": ctypes.c_uint16,
    "int": ctypes.c_int32,
    "u32": ctypes.c_uint32,
    "i64": ctypes.c_int64,
    "u64": ctypes.c_uint64,
    "float": ctypes.c_float,
    "float3": ctypes.c_float * 3,
    "float4": ctypes.c_float * 4,
    "double": ctypes.c_double,
}


def defines(names: Mapping[str, Any]) -> dict[str, float | str]:
    """A module's constants, for its kernels."""
    return {name: value for name, value in names.items() if name.isupper()}


def float32_defines(names: Mapping[str, Any]) -> dict[str, float | str]:
    """As `defines`, for kernels that compute in float32."""
    return {
        name: f"{value}f" if isinstance(value, float) else value for name, value in defines(names).items()
    }


def full_text(name: str, constants: Mapping[str, float | str] | None = None) -> str:
    """The file as one translation unit. CuPy's cache hashes only this text, so includes must be in it."""
    lines = [f"#define {key} {value}" for key, value in (constants or {}).items()]
    for file in _with_includes(name):
        lines += [f'#line 1 "{file}"', _INCLUDE.sub("", _read(file))]
    for struct, layout in structs(name).items():
        lines += _layout_checks(struct, layout)
    return "\n".join(lines)


def _layout_checks(struct: str, layout: Any) -> Iterator[str]:
    """Lines that do not compile unless each member lies where ctypes has it, and is as large."""
    yield f'static_assert(sizeof({struct}) == {ctypes.sizeof(layout)}, "ctypes disagrees on its size");'
    for name, _ in layout._fields_:
        member = getattr(layout, name)
        yield (
            f"static_assert(__INTADDR__(&(({struct}*)0)->{name}) == {member.offset}"
            f' && sizeof({struct}::{name}) == {member.size}, "ctypes disagrees on {struct}::{name}");'
        )


@functools.cache
def structs(name: str) -> dict[str, Any]:
    """The structs of a file and of its includes. Each class has `item_sizes` for its pointer members."""
    found: dict[str, Any] = {}
    for include in _INCLUDE.findall(_read(name)):
        found |= structs(include)
    for struct, body in _STRUCT.findall(re.sub(r" *//.*", "", _read(name))):
        fields, item_sizes = [], {}
        for declaration in filter(None, map(str.strip, body.split(";"))):
            if not (parts := _MEMBER.fullmatch(declaration)):
                raise SyntaxError(f"{name}: in struct {struct}, {declaration!r} is not one plain member")
            kind, pointer, member, length = parts.groups()
            ctype = found.get(kind) or _BUILT_IN[kind]
            if pointer:
                item_sizes[member], ctype = ctypes.sizeof(ctype), ctypes.c_void_p
            fields.append((member, ctype * int(length) if length else ctype))
        # Empty __slots__ turn a misspelt member into an error.
        body = {"_fields_": fields, "__slots__": (), "item_sizes": item_sizes}
        found[struct] = type(struct, (ctypes.Structure,), body)
    return found


def _with_includes(name: str) -> list[str]:
    files = [file for include in _INCLUDE.findall(_read(name)) for file in _with_includes(include)]
    return list(dict.fromkeys([*files, name]))


@functools.cache
def _read(name: str) -> str:
    return (PACKAGE / name).read_text(encoding="utf-8")

"""The syntax tree of a CUDA or HIP kernel, with the labels that its OpenCL twin would have."""

import functools
import os
import re
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from zoo.frontend import cursors as c
from zoo.frontend.cuda import compiler, flags, headers, names
from zoo.frontend.cuda.outline import CppOutline
from zoo.frontend.cursors import Cursor, kind_of
from zoo.frontend.dialect import LOOP_HINT
from zoo.frontend.lexing import LINE_MARKER, marked_file
from zoo.frontend.tree import Name, Pending, Syntax, Walk, unreadable
from zoo.kernel import Kernel, Source

# libclang is older than libc++ and the prelude, which use these where no tree will show them.
_STAND_INS = (
    *(f"-D__builtin_{name}(...)=0" for name in ("clzg", "ctzg", "popcountg")),
    *(f"-D__builtin_elementwise_{name}(...)=0" for name in ("fshl", "fshr")),
    *(f"-D__GCC_{name}STRUCTIVE_SIZE=64" for name in ("CON", "DE")),
)
_QUERIES = {
    b"threadIdx": "get_local_id",
    b"blockIdx": "get_group_id",
    b"blockDim": "get_local_size",
    b"gridDim": "get_num_groups",
}
_COORDINATE = re.compile(rb"(%s)\s*(\.)\s*([xyz])" % b"|".join(_QUERIES))
_WRAPPER = re.compile(r"__(sync|thread|shfl)\w*|__\w+_sync")
_WORD = re.compile(rb"(?<![\w$.])[A-Za-z_$][\w$]*|(?<=[^\d]\.)[A-Za-z_$][\w$]*")
_KEYWORDS = """
    alignas alignof and auto bool break case catch char class const const_cast constexpr continue
    decltype default delete do double else enum explicit extern false float for friend goto if
    inline int long mutable namespace new noexcept not nullptr operator or private protected public
    register reinterpret_cast return short signed sizeof static static_assert static_cast struct
    switch template this true typedef typename union unsigned using virtual void volatile while
    __attribute__ __attribute __inline__ __inline __restrict__ __restrict
"""
_QUALIFIERS = {
    **{"__global__": "__kernel", "__shared__": "__local", "__constant__": "__constant"},
    **{"__forceinline__": "inline", "__device__": "", "__host__": "", "__noinline__": ""},
}


def _flags(standard: str) -> list[str]:
    """Returns libclang's flags. Its only target for a GPU with both 16-bit types is AMD's."""
    target = ["-Xclang", "-triple=amdgcn-amd-amdhsa", "-Xclang", "-target-cpu", "-Xclang", "gfx90a"]
    return [*headers.language_flags(standard), *target, "-ferror-limit=0", *_STAND_INS]


def _prepared(standard: str) -> Path:
    """Returns libclang's own precompiled prelude, since it cannot read that of another version."""
    header = headers.prepared_folder(standard) / "libclang.pch"
    if not headers.is_whole(header):
        text = os.fsencode(f'#include "{headers.PRELUDE}"\n')
        unit = c.parse(_flags(standard), "prelude.cu", text, "the prelude", header=True)
        with tempfile.TemporaryDirectory() as scratch:
            unit.save(saved := Path(scratch, header.name))
            headers.keep(header, saved.read_bytes())
    return header


def _with_system_flag(marker: re.Match[str]) -> str:
    """Returns a line marker that has only the flag 3, for a library's header, or else no flag."""
    return f'# {marker[1]} "{marker[2]}"{" 3" * headers.is_library(marked_file(marker[2]))}\n'


class _CppUnit:
    """One parsed program in CUDA or HIP."""

    def __init__(self, source: Source, text: str, kernels: Iterable[str]) -> None:
        text = LINE_MARKER.sub(_with_system_flag, LOOP_HINT.sub("", text))
        # libclang shows a template's instance only where something refers to it.
        uses = (f"(void)&{name};" for name in kernels if names.INSTANCE.fullmatch(name))
        text += f'\n# 1 "<uses>"\nvoid __zoo_uses() {{ {" ".join(uses)} }}\n'
        self.text, standard = text.encode(), flags.settings(source.flags).standard
        header = ["-include-pch", str(_prepared(standard)), "-Xclang", "-fno-validate-pch"]
        self._unit = c.parse([*_flags(standard), *header], "kernel.cu", self.text, source.path)
        self.errors = self._errors(text)
        self.kernels = self._find_kernels()

    def _errors(self, text: str) -> list[str]:
        """Returns the messages of the errors that lie in the user's code for the device."""
        if not (errors := [e for e in c.errors(self._unit) if not c.is_in_library(e.location)]):
            return []
        outline = CppOutline(text)
        offsets = (len(self.text[: error.location.offset].decode()) for error in errors)
        holders = zip(errors, map(outline.declaration_at, offsets), strict=True)
        return [error.spelling for error, held in holders if not (held and held.is_host_function)]

    def _find_kernels(self) -> dict[str, Cursor]:
        """Returns each kernel that is defined or that the host launches, by its mangled name."""
        kernels: dict[str, Cursor] = {}
        seen: set[int] = set()
        pending = c.children(self._unit.cursor)
        while pending:
            cursor = pending.pop()
            cursor = c.referenced(cursor) if kind_of(cursor) in (c.REFERENCE, c.MEMBER) else cursor
            if kind_of(cursor) in c.FUNCTIONS:
                cursor = c.definition(cursor)
                if kind_of(cursor) not in c.FUNCTIONS or cursor.hash in seen:
                    continue
                seen.add(cursor.hash)
            if not c.is_in_library(cursor.location):
                inside = c.children(cursor)
                attributes = set(map(kind_of, inside))
                if c.GLOBAL_ATTRIBUTE in attributes and kind_of(cursor) == c.FUNCTION:
                    kernels[cursor.mangled_name] = cursor
                pending += [] if attributes & {c.GLOBAL_ATTRIBUTE, c.DEVICE_ATTRIBUTE} else inside
        return kernels


class _CppWalk(Walk):
    def is_users(self, declaration: Cursor) -> bool:
        location = declaration.location
        is_function = kind_of(declaration) == c.FUNCTION
        is_builtin = is_function and declaration.spelling.startswith("__builtin")
        return bool(location.offset) and not c.is_in_library(location) and not is_builtin

    def definition(self, function: Cursor) -> Cursor | None:
        definition = c.definition(function)
        if kind_of(definition) not in c.FUNCTIONS or c.is_defaulted(definition):
            return None
        # The code of a lambda is in the tree where it is written.
        offset = definition.location.offset
        is_inside = any(start <= offset < end for start, end in self.spans)
        return None if is_inside and definition.spelling == "operator()" else definition

    def builtin(self, function: Cursor) -> str:
        """Returns OpenCL's name for a built-in or for the one it wraps, or else CUDA's name."""
        pending, is_wrapper = [function], _WRAPPER.fullmatch(function.spelling)
        while pending:
            cursor = pending.pop()
            cursor = c.referenced(cursor) if kind_of(cursor) == c.REFERENCE else cursor
            if kind_of(cursor) == c.FUNCTION and "opencl." in cursor.mangled_name:
                return str(cursor.mangled_name.split(".")[1])
            pending += c.children(cursor) if is_wrapper else []
        return str(function.spelling)

    def type_of(self, declaration: Cursor) -> str:
        label = c.type_of(declaration)
        if kind_of(declaration) == c.PARAMETER and len(self.spans) == 1 and label.endswith("*"):
            return f"__global {label}"
        attributes = set(map(kind_of, c.children(declaration)))
        if c.SHARED_ATTRIBUTE in attributes:
            return f"__local {label}"
        return f"__constant {label}" if c.CONSTANT_ATTRIBUTE in attributes else label

    def name(self, cursor: Cursor, declaration: Cursor) -> Name | None:
        if kind_of(declaration) in c.TEMPLATE_PARTS:
            return None  # These are numbered with the variables at the end.
        name, offset = super().name(cursor, declaration), cursor.location.offset
        spelling = declaration.spelling if kind_of(declaration) < c.TYPE_REFERENCE else ""
        if name is None and spelling and self.text.startswith(spelling.encode(), offset):
            is_function = kind_of(declaration) == c.FUNCTION
            self.names[offset] = Name(
                "alias", self.builtin(declaration) if is_function else spelling
            )
        return name

    def visit(self, cursor: Cursor, parent: int | None) -> Pending:
        kind = kind_of(cursor)
        if kind in (c.UNEXPOSED, c.MEMBER):
            start, end = cursor.extent.start.offset, cursor.extent.end.offset
            if coordinate := _COORDINATE.fullmatch(self.text, start, end):
                return self._coordinate(coordinate, parent)
        if kind == c.MEMBER and kind_of(c.referenced(cursor)) in c.FUNCTIONS:
            self.name(cursor, c.referenced(cursor))
            return [(child, parent) for child in c.children(cursor)]
        if kind == c.CALL and parent is not None:
            callee = c.referenced(cursor)
            if kind_of(callee) in c.FUNCTIONS and c.is_defaulted(callee):
                # C has no call for making, copying or assigning a struct.
                is_assignment = callee.spelling == "operator="
                node = self.add("BinaryOperator", "=", parent) if is_assignment else parent
                return [
                    (child, node)
                    for child in c.children(cursor)
                    if not self._is_callee(child, callee)
                ]
        return super().visit(cursor, parent)

    def _is_callee(self, child: Cursor, callee: Cursor) -> bool:
        return kind_of(child) == c.UNEXPOSED and c.referenced(child).hash == callee.hash

    def call(self, call: Cursor, inside: list[Cursor], parent: int) -> Pending:
        pending, callee = super().call(call, inside, parent), c.referenced(call)
        # Only a plain function and an operator are also named by one of the call's children.
        is_named = kind_of(callee) == c.FUNCTION or any(
            self._is_callee(child, callee) for child in inside
        )
        if kind_of(callee) in c.FUNCTIONS and self.is_users(callee) and not is_named:
            self.reach(callee, len(self.nodes) - 1)
        return pending

    def _coordinate(self, coordinate: re.Match[bytes], parent: int | None) -> Pending:
        """Writes `threadIdx.y` as `get_local_id(1)`."""
        query, axis = _QUERIES[coordinate[1]], b"xyz".index(coordinate[3])
        for group, meaning in enumerate((query, "(", f"{axis} )"), 1):
            self.names[coordinate.start(group)] = Name("alias", meaning)
        if parent is not None:
            self.add("IntegerLiteral", "", self.add("CallExpr", query, parent))
        return []

    def syntax(self) -> Syntax:
        """Adds the words that libclang has no cursor for, such as those of a discarded branch."""
        syntax, keywords, others = super().syntax(), set(_KEYWORDS.split()), {}
        for start, end in syntax.spans:
            for match in _WORD.finditer(self.text, start, end):
                if (word := match[0].decode()) in _QUALIFIERS:
                    others[match.start()] = Name("alias", _QUALIFIERS[word])
                elif word not in keywords:
                    others[match.start()] = Name("variable", word)
        return replace(syntax, names={**others, **syntax.names})


@functools.lru_cache(maxsize=1)
def _parse(source: Source, text: str, kernels: tuple[str, ...]) -> _CppUnit:
    """Parses a program once for all its kernels, which come one after another."""
    return _CppUnit(source, text, kernels)


def cpp_syntax(kernel: Kernel) -> Syntax:
    program, entry = compiler.find(kernel)
    kernels = tuple(names.without_parameters(other.name) for other in program.entries)
    unit = _parse(kernel.source, program.text, kernels)
    if unit.errors or entry.symbol not in unit.kernels:
        raise unreadable(kernel.source.path, [*unit.errors, f"it has no {entry.name}"][0])
    return _CppWalk(unit.text, unit.kernels[entry.symbol]).syntax()

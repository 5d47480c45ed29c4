"""Parsing with libclang, and what its binding lacks: fast traversal, operators, values and types.

Kinds are handled as numbers, because the binding raises on those that it does not list.
"""

import ctypes
import functools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from clang import cindex

from zoo.errors import UserError
from zoo.frontend.cuda.names import opencl_spelling

Cursor = Any

# CXCursorKind
FIELD, ENUMERATOR, FUNCTION, VARIABLE, PARAMETER, TYPEDEF = 6, 7, 8, 9, 10, 20
TYPE_REFERENCE, FIELD_REFERENCE, LABEL_REFERENCE = 43, 47, 48
UNEXPOSED, REFERENCE, MEMBER, CALL, PARENTHESES = 100, 101, 102, 103, 111
UNARY, BINARY, COMPOUND_ASSIGNMENT = 112, 114, 115
LABEL, BLOCK, DECLARATIONS = 201, 202, 231
CONSTRUCTOR = 24
DEVICE_ATTRIBUTE, GLOBAL_ATTRIBUTE, CONSTANT_ATTRIBUTE, SHARED_ATTRIBUTE = 413, 414, 412, 416
TAGS = (2, 3, 4, 5)
"""The declarations of a struct, a union, a class and an enum."""
FUNCTIONS = (FUNCTION, 21, CONSTRUCTOR, 25, 26)
"""The declarations of a function, a method, a constructor, a destructor and a conversion."""
ALIASES = (TYPEDEF, 36)
REFERENCES = (TYPE_REFERENCE, 45, 46, FIELD_REFERENCE, LABEL_REFERENCE, 50)
"""References to a type, a template, a namespace, a field, a label and a captured variable."""
TEMPLATE_PARTS = range(27, 33)
"""A template's parameters, and the template itself."""
CODE = range(100, 300)
"""The kinds of all expressions and statements."""

# CXTypeKind
_POINTER, _BLOCK_POINTER, _RECORD, _ENUM = 101, 102, 105, 106
_FUNCTIONS, _ARRAYS, _VECTORS = (110, 111), (112, 114, 115), (113, 176)
_PIPE, _ATOMIC = 120, 177
_REFERENCES, _UNRESOLVED = (103, 104), (1, 26, 117, 118)

_SPACES = {1: "global", 2: "local", 3: "constant"}
_QUALIFIER = re.compile(
    r"\b(const|volatile|restrict|__(private|generic|global|local|constant))\b ?"
)
_CUDA_VECTOR = re.compile(r"u?(char|short|int|long|longlong|float|double)[1-4]")
_POSTFIX = (1, 2)


@functools.cache
def _library() -> Any:
    """Returns a handle on libclang whose functions skip the binding's checks on each result."""
    library = ctypes.CDLL(cindex.conf.get_filename())
    cursor, type_, number, text = cindex.Cursor, cindex.Type, ctypes.c_int, cindex._CXString
    place = cindex.SourceLocation
    for name, result, *arguments in (
        ("visitChildren", number, cursor, _VISITOR, ctypes.py_object),
        ("getCursorReferenced", cursor, cursor),
        ("getCursorDefinition", cursor, cursor),
        ("CXXMethod_isDefaulted", number, cursor),
        ("Location_isInSystemHeader", number, place),
        ("getCursorLocation", place, cursor),
        ("getPresumedLocation", None, place, *[ctypes.c_void_p] * 3),
        ("getCursorType", type_, cursor),
        ("getCanonicalType", type_, type_),
        ("getPointeeType", type_, type_),
        ("getElementType", type_, type_),
        ("getResultType", type_, type_),
        ("Type_getValueType", type_, type_),
        ("Cursor_getVarDeclInitializer", cursor, cursor),
        ("getEnumConstantDeclValue", ctypes.c_longlong, cursor),
        ("getCursorBinaryOperatorKind", number, cursor),
        ("getCursorUnaryOperatorKind", number, cursor),
        ("getBinaryOperatorKindSpelling", text, number),
        ("getUnaryOperatorKindSpelling", text, number),
        ("getCursorKindSpelling", text, number),
        ("Cursor_Evaluate", ctypes.c_void_p, cursor),
        ("EvalResult_getKind", number, ctypes.c_void_p),
        ("EvalResult_getAsLongLong", ctypes.c_longlong, ctypes.c_void_p),
        ("EvalResult_dispose", None, ctypes.c_void_p),
    ):
        function = getattr(library, f"clang_{name}")
        function.restype, function.argtypes = result, arguments
    return library


_VISITOR = ctypes.CFUNCTYPE(ctypes.c_int, cindex.Cursor, cindex.Cursor, ctypes.py_object)


def _collect(child: Cursor, _parent: Cursor, siblings: list[Cursor]) -> int:
    siblings.append(child)
    return 1  # CXChildVisit_Continue


_COLLECT = _VISITOR(_collect)


def parse(flags: list[str], name: str, text: bytes, path: str, header: bool = False) -> Any:
    """Returns the translation unit of a file called `name`. A `header` is one to precompile."""
    options = cindex.TranslationUnit.PARSE_INCOMPLETE if header else 0
    try:
        index = cindex.Index.create(excludeDecls=True)
        return index.parse(name, flags, [(name, text)], options)
    except cindex.TranslationUnitLoadError as error:
        raise UserError(f"The parser crashed on {path}. Simplify it.") from error


def errors(unit: Any) -> list[Any]:
    return [message for message in unit.diagnostics if message.severity >= cindex.Diagnostic.Error]


def _beside(cursor: Cursor, other: Cursor) -> Cursor:
    """Returns `other` with the translation unit of `cursor`, which the binding's methods need."""
    other._tu = cursor._tu
    return other


def children(cursor: Cursor) -> list[Cursor]:
    inside: list[Cursor] = []
    _library().clang_visitChildren(cursor, _COLLECT, inside)
    return [_beside(cursor, child) for child in inside]


def descendants(cursors: Iterable[Cursor]) -> Iterator[Cursor]:
    """Yields the cursors and all that lie within them."""
    pending = list(cursors)
    while pending:
        yield (cursor := pending.pop())
        pending += children(cursor)


def kind_of(cursor: Cursor) -> int:
    return int(cursor._kind_id)


def referenced(cursor: Cursor) -> Cursor:
    return _beside(cursor, _library().clang_getCursorReferenced(cursor))


def definition(declaration: Cursor) -> Cursor:
    return _beside(declaration, _library().clang_getCursorDefinition(declaration))


def is_defaulted(function: Cursor) -> bool:
    """Tells whether the compiler writes a function itself, as it does a struct's copy."""
    return bool(_library().clang_CXXMethod_isDefaulted(function))


def is_in_library(location: Any) -> bool:
    return bool(_library().clang_Location_isInSystemHeader(location))


def line_of(cursor: Cursor) -> int:
    """Returns a cursor's line in the source by the line markers, or 0 if it is in a header."""
    library, file, line = _library(), cindex._CXString(), ctypes.c_uint()
    location = library.clang_getCursorLocation(cursor)
    library.clang_getPresumedLocation(location, ctypes.byref(file), ctypes.byref(line), None)
    return line.value if cindex._CXString.from_result(file) == "<stdin>" else 0


def initialiser(variable: Cursor) -> list[Cursor]:
    """Returns a list with a variable's initial value, which is empty if it has none."""
    value = _library().clang_Cursor_getVarDeclInitializer(variable)
    return [_beside(variable, value)] if kind_of(value) in CODE else []


def enumerator_value(enumerator: Cursor) -> int:
    return int(_library().clang_getEnumConstantDeclValue(enumerator))


def integer_value(expression: Cursor) -> int | None:
    """Returns the value of a constant integer expression, and None for any other."""
    library = _library()
    if not (result := library.clang_Cursor_Evaluate(expression)):
        return None
    is_integer = library.clang_EvalResult_getKind(result) == 1  # CXEval_Int
    value = int(library.clang_EvalResult_getAsLongLong(result)) if is_integer else None
    library.clang_EvalResult_dispose(result)
    return value


@functools.cache
def _spelling(family: str, number: int) -> str:
    text = getattr(_library(), f"clang_get{family}KindSpelling")(number)
    return str(cindex._CXString.from_result(text))


def kind_name(kind: int) -> str:
    """Returns clang's name for a kind of cursor, such as `ForStmt`."""
    return _spelling("Cursor", kind)


def operator(cursor: Cursor) -> str:
    """Returns the operator of a unary or a binary expression. A postfix one is `x++`."""
    if kind_of(cursor) != UNARY:
        return _spelling("BinaryOperator", _library().clang_getCursorBinaryOperatorKind(cursor))
    number = _library().clang_getCursorUnaryOperatorKind(cursor)
    return ("x" if number in _POSTFIX else "") + _spelling("UnaryOperator", number)


def space_of(type_: Any) -> str:
    """Returns `global`, `local` or `constant` for a canonical type that lies there, or else ""."""
    return _SPACES.get(type_.get_address_space(), "")


def type_of(cursor: Cursor) -> str:
    """Returns a cursor's type, such as `__global float4*` or `struct`; a function's is its result.

    Typedefs are resolved. Qualifiers, lengths of arrays and all of the user's names are left out.
    """
    return _describe(_library().clang_getCursorType(cursor))


def _describe(type_: Any) -> str:
    library = _library()
    type_ = library.clang_getCanonicalType(type_)
    kind = type_._kind_id
    if kind in _FUNCTIONS:
        return _describe(library.clang_getResultType(type_))
    space = f"__{memory} " if (memory := space_of(type_)) else ""
    if kind == _POINTER:
        inner = _describe(library.clang_getPointeeType(type_))
        return f"{inner}* {space}".strip()
    if kind in _ARRAYS:
        return f"{space}{_describe(library.clang_getElementType(type_)).removeprefix(space)}[]"
    if kind in _VECTORS:
        element = _describe(library.clang_getElementType(type_))
        return f"{space}{element}{cindex.conf.lib.clang_getNumElements(type_)}"
    if kind == _ATOMIC:
        return f"{space}atomic_{_describe(library.clang_Type_getValueType(type_))}"
    if kind in _REFERENCES:
        return f"{_describe(library.clang_getPointeeType(type_))}&"
    named = {_RECORD: "struct", _ENUM: "enum", _PIPE: "pipe", _BLOCK_POINTER: "block"}
    name = _QUALIFIER.sub("", type_.spelling).strip()
    if not _CUDA_VECTOR.fullmatch(name):
        name = "type" if kind in _UNRESOLVED else named.get(kind, name)
    return space + opencl_spelling(name)

"""Names of kernels and types, as a user, a compiler or a profiler spells them."""

import re

_SPACE = re.compile(r"(?<![\w$]) | (?![\w$])")
_INVISIBLE = re.compile(r"(\(anonymous namespace\)|<unnamed>)::|^__nv_static_\w+?(?=_Z[N\d])")
"""Matches a namespace without a name, and nvcc's prefix on the symbol of a static kernel."""
_TRUTH = {"(bool)0": "false", "(bool)1": "true"}
_CAST = re.compile(r"\((?:unsigned |signed |long )*(?:char|short|int|long)\)(?=-?\d)")
_SUFFIX = re.compile(r"\b(\d+)[uUlL]+\b")
_TYPES = {"_Float16": "__half", "__bf16": "__nv_bfloat16"}
_OPENCL_TYPES = {"unsigned ": "u", "signed ": "", "long long": "long", "_Float16": "half"}
_LAMBDA = re.compile(r"\(lambda at [^()]*?(\d+):\d+\)")
_PARAMETERS = re.compile(r"\((?:[^()]|\([^()]*\))*\)$")
_QUALIFIER = re.compile(r" ?\b(const|volatile|__restrict__|__restrict)\b ?")
_MANGLED_PART = re.compile(r"L?(\d+)")
INSTANCE = re.compile(r"[\w:]+<[-+*/%\w:<>,()&. ]*>")
"""Matches the name of a template's instance that is safe to put into a program and compile."""


def normalised(name: str) -> str:
    """Returns one spelling for `void k<float, (int)3>`, `k<float, 3U>` and `k<float,3>`."""
    name = _INVISIBLE.sub("", " ".join(name.split())).removeprefix("void ")
    name = _SPACE.sub("", _LAMBDA.sub(r"lambda@\1", name))
    name = re.sub(r"\(bool\)[01]", lambda cast: _TRUTH[cast[0]], name)
    name = re.sub(r"\w+", lambda word: _TYPES.get(word[0], word[0]), name)
    return _SUFFIX.sub(r"\1", _CAST.sub("", name)).removeprefix("::")


def opencl_spelling(type_: str) -> str:
    """Returns a type as OpenCL C spells it, such as `ulong` for `unsigned long long`."""
    for cpp, opencl in _OPENCL_TYPES.items():
        type_ = type_.replace(cpp, opencl)
    return type_


def without_parameters(name: str) -> str:
    return _PARAMETERS.sub("", name)


def signature(name: str) -> str:
    """Returns a normalised name without the qualifiers in its parameters."""
    return _PARAMETERS.sub(lambda parameters: _QUALIFIER.sub("", parameters[0]), name)


def stem(name: str) -> str:
    """Returns a name, mangled or not, without its template's arguments and its parameters."""
    if not name.startswith("_Z"):
        return re.split(r"[<(]", name)[0]
    parts, position = [], 3 if name.startswith("_ZN") else 2
    while length := _MANGLED_PART.match(name, position):
        position = length.end() + int(length[1])
        parts.append(name[length.end() : position])
        if not name.startswith("_ZN"):
            break
    return "::".join(part for part in parts if not part.startswith("_GLOBAL__N"))


def identifier(name: str) -> str:
    """Returns the last word of a kernel's `stem`, which is the one that its declaration has."""
    return stem(name).rpartition("::")[2]

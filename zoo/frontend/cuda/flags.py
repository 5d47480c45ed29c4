"""The options of nvcc and hipcc. None reaches clang as it is written."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from zoo.errors import UserError

_FAST_MATHS = ("-use_fast_math", "-ffast-math")
_WITHOUT_BEARING = """
    -c -dc -dlink -lineinfo -generate-line-info -expt-relaxed-constexpr -expt-extended-lambda
    -extended-lambda -fPIC -fopenmp -pthread -m64 -Wall -Wextra -Wno-deprecated-gpu-targets
    -forward-unknown-to-host-compiler -res-usage -resource-usage -fgpu-rdc -munsafe-fp-atomics
"""
SWITCHES = (*_FAST_MATHS, *_WITHOUT_BEARING.split())
_TRUTH = "true|false"
VALUED = {
    "-std": r"(c|gnu)\+\+(03|11|14|17|20)",
    "-arch": r"(sm|compute)_\d{2,3}[af]?|native|all(-major)?",
    "-gencode": r"arch=compute_\d{2,3}[af]?,code=.+",
    "-maxrregcount": r"\d{1,4}",
    "-fmad": _TRUTH,
    "-prec-div": _TRUTH,
    "-prec-sqrt": _TRUTH,
    "-Xptxas": r"([ ,]*(-v|--verbose|-O[1-3]|--?warn-[-\w]+|-dlcm=c[ag]|--?maxrregcount=\d{1,4}))+",
    # These have no bearing on an estimate.
    "-ftz": _TRUTH,
    "-rdc": _TRUTH,
    "-x": "cu|hip",
    **dict.fromkeys(("-code", "-offload-arch", "-default-stream", "-cudart", "-ccbin"), ".+"),
    **dict.fromkeys(("-Xcompiler", "-Xlinker", "-Xcudafe", "-diag-suppress"), ".+"),
}
"""The options that take a value, with its pattern."""
_LONG_NAMES = {
    "--gpu-architecture": "-arch",
    "--generate-code": "-gencode",
    "--gpu-code": "-code",
    "--ptxas-options": "-Xptxas",
    "--compiler-options": "-Xcompiler",
    "--relocatable-device-code": "-rdc",
}
_LINKING = re.compile(r"-[lL][^=]+")


def _short(option: str) -> str:
    return _LONG_NAMES.get(option, option[1:] if option.startswith("--") else option)


def spellings(option: str) -> list[str]:
    """Returns the names under which the command line takes an option. Some are the zoo's own."""
    if option in ("-c", "-x"):
        return [option]
    long_names = [name for name, short in _LONG_NAMES.items() if short == option]
    return [option] if option == "-std" else [option, f"-{option}", *long_names]


def takes_value(word: str) -> bool:
    """Tells whether `word` is an option whose value is the next word."""
    return _short(word) in VALUED


def checked(flag: str) -> str | None:
    """Returns an option's one spelling, or None if it is none of these compilers'."""
    option, _, value = flag.partition("=")
    if _short(flag) in SWITCHES or _LINKING.fullmatch(flag):
        return _short(flag)
    if _short(option) not in VALUED:
        return None
    if not re.fullmatch(VALUED[_short(option)], value):
        raise UserError(f"{option} cannot be '{value}' here. docs/kernels.md lists what it takes.")
    return f"{_short(option)}={value}"


@dataclass(frozen=True)
class Settings:
    """What a program's options ask for."""

    standard: str
    architecture: int | None
    """The value of `__CUDA_ARCH__`."""
    fuses: bool
    """Whether a product and a sum become one instruction."""
    approximated: frozenset[str]
    """The single-precision built-ins that become their fast forms, and `divide`."""
    attributes: tuple[tuple[str, int], ...]
    """The attributes that every kernel gets, each with its value."""


def settings(flags: Sequence[str]) -> Settings:
    """Reads flags that have been `checked`. Of two that disagree, the later one holds."""
    values = dict(flag.partition("=")[::2] for flag in flags)
    joined, is_fast = " ".join(flags), not values.keys().isdisjoint(_FAST_MATHS)
    approximated = {"sin", "cos", "tan", "exp", "exp10", "log", "log2", "log10", "pow"}
    approximated = approximated if is_fast else set()
    for option, names in (("-prec-div", {"divide"}), ("-prec-sqrt", {"sqrt", "rsqrt"})):
        if values.get(option, "false" if is_fast else "true") == "false":
            approximated |= names
    attributes = [("max_registers", int(n)) for n in re.findall(r"maxrregcount=(\d+)", joined)[-1:]]
    if re.findall(r"-dlcm=(c.)", joined)[-1:] == ["cg"]:
        attributes.append(("bypass_first_cache", 1))
    architectures = re.findall(r"arch=(?:sm|compute)_(\d+)", joined)
    return Settings(
        "gnu++20" if values.get("-std", "").endswith("20") else "gnu++17",
        10 * max(map(int, architectures)) if architectures else None,
        values.get("-fmad") != "false",
        frozenset(approximated),
        tuple(attributes),
    )

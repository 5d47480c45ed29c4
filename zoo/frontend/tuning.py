"""The attributes that tune a kernel for an FPGA, which clang does not know and would drop.

Macros turn each into an `annotate` attribute. Clang then evaluates its arguments and lists it
beside the function, and the instructions stay as they were.
"""

import re

from zoo.frontend.program import GLOBAL_NAME

NAMES = ("num_simd_work_items", "num_compute_units", "max_global_work_dim", "max_work_group_size")
"""The attributes that take arguments. Intel's own IR has kernel metadata of these names."""
LIMITS = ("launch_bounds", "max_registers", "bypass_first_cache")
"""The limits that a CUDA kernel or its flags set, which are read in the same way."""
MACROS = {
    **{
        re.compile(rf"\b{name}\s*\("): f'-D{name}(...)=annotate("{name}", __VA_ARGS__)'
        for name in NAMES
    },
    re.compile(r"__attribute(__)?\s*\(\s*\(([^;{}]{0,200},)?\s*task\b"): '-Dtask=annotate("task")',
}
"""The flag that defines each macro, by what a source must mention to be compiled with it."""
VARIABLE = re.compile(r"@llvm\.(var|ptr)\.annotation")
"""Matches an annotation on a variable or a field, which does add instructions."""
LIST = re.compile(r"^@llvm\.global\.annotations = .*", re.M)
"""Matches the list of annotations, which LLVM cannot read back if only some have arguments."""

_CONSTANT = re.compile(r'^@([\w.]+) = .*? constant (.*), section "llvm\.metadata"', re.M)
_ENTRY = re.compile(r"\} \{ ([^{}]*) \}")
_STRING = re.compile(r'c"(\w+)\\00"')
_NUMBER = re.compile(r"i\d+ (-?\d+)")


def annotations(ir: str) -> dict[str, dict[str, tuple[int, ...]]]:
    """Returns each function's attributes with their arguments, by its symbol as IR spells it."""
    if not (listed := LIST.search(ir)):
        return {}
    constants = dict(_CONSTANT.findall(ir))
    by_function: dict[str, dict[str, tuple[int, ...]]] = {}
    for entry in _ENTRY.findall(listed[0]):
        # The function, the attribute's name, the file's name, and perhaps the arguments.
        function, name, _, arguments, *_ = [*GLOBAL_NAME.findall(entry), "", "", "", ""]
        text = _STRING.search(constants.get(name, ""))
        if text and text[1] in (*NAMES, *LIMITS, "task"):
            value = constants.get(arguments, "")
            zeros = [0] * len(re.findall(r"\bi\d+", value)) if "zeroinitializer" in value else []
            numbers = zeros or map(int, _NUMBER.findall(value))
            by_function.setdefault(function, {})[text[1]] = tuple(numbers)
    return by_function

"""How a source is read: its version of OpenCL C, and the allowances that it needs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from zoo.frontend import limits
from zoo.frontend.lexing import LITERAL, edited

# Clang declares some built-ins only where these are macros. Older versions, such as libclang's,
# leave them to a header that no wheel ships.
_EVERY_VERSION = ("__opencl_subgroup_builtins",)
_BEFORE_VERSION_2 = ("__opencl_c_named_address_space_builtins",)
_FEATURES = """
    cl_khr_subgroup_ballot cl_khr_subgroup_clustered_reduce cl_khr_subgroup_extended_types
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_rotate
    cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_khr_extended_bit_ops
    __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_device
    __opencl_c_atomic_scope_all_devices __opencl_c_work_group_collective_functions
    __opencl_c_read_write_images __opencl_c_generic_address_space __opencl_c_images __opencl_c_pipes
    __opencl_c_device_enqueue __opencl_c_program_scope_global_variables cl_ext_float_atomics
    cl_khr_integer_dot_product __opencl_c_integer_dot_product_input_4x8bit
    __opencl_c_integer_dot_product_input_4x8bit_packed
    __opencl_c_ext_fp16_global_atomic_load_store __opencl_c_ext_fp16_local_atomic_load_store
"""
_FROM_VERSION_2 = (
    *_FEATURES.split(),
    *(
        f"__opencl_c_ext_fp{bits}_{space}_atomic_{operation}"
        for bits in (16, 32, 64)
        for space in ("global", "local")
        for operation in ("add", "min_max")
    ),
)

# The attributes that bear on the instructions or the tree. All others advise a vendor's compiler.
_MEANINGFUL = """
    aligned packed ext_vector_type vector_size mode may_alias transparent_union address_space
    opencl_global opencl_local opencl_constant opencl_private opencl_generic reqd_work_group_size
    overloadable convergent always_inline noinline flatten gnu_inline const pure noreturn used weak
    alias cleanup annotate fallthrough enable_if
"""
_ATTRIBUTES = frozenset(_MEANINGFUL.split())
_MISSING_EXTENSION = re.compile(r"(?:identifier|function) '(intel|amd|clock(?=_read))_")
LOOP_HINT = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+(?:(?:no)?unroll|clang[ \t]+loop).*", re.M)
_HINT_BEFORE_LABEL = re.compile(
    r"(?:^[ \t]*#[ \t]*pragma[ \t]+((?:no)?unroll[^\n\"\\]*+)$"
    r"|__attribute__\(\(opencl_unroll_hint(\([-+*/()\w ]{1,80}\))?\)\))(\s*+\w++\s*+:)",
    re.M,
)
_ATTRIBUTE_START = re.compile(rf"{LITERAL}|\b(__attribute(?:__)?)\s*\(\s*\(")
_PUNCTUATION = re.compile(rf"^#.*|{LITERAL}|[(),]", re.M)
_BLANKED = re.compile(r"^(#.*)|.", re.M)


@dataclass(frozen=True)
class Dialect:
    """A version of OpenCL C, with the allowances that a source needs to compile in it."""

    standard: str
    extensions: str = ""
    """The families of `extensions.h` that are declared, with spaces between."""
    adapted: bool = False
    """Whether the text is compiled `without_advice`, for a hint that clang would refuse."""

    def declaring(self, messages: Iterable[str]) -> "Dialect":
        """Returns the dialect that also declares the functions which these errors miss."""
        missing = (_MISSING_EXTENSION.search(message) for message in messages)
        families = {*self.extensions.split(), *(match[1] for match in missing if match)}
        return replace(self, extensions=" ".join(sorted(families)))


@dataclass(frozen=True)
class Attribute:
    """One item of an `__attribute__((...))`, and where it lies in the text."""

    name: str
    arguments: str
    start: int
    end: int


def language_flags(standard: str) -> list[str]:
    """Returns the flags that clang and libclang share."""
    features = _FROM_VERSION_2 if standard >= "CL2.0" else _BEFORE_VERSION_2
    return [
        *("-x", "cl", f"-cl-std={standard}", "-target", "spir64", "-cl-no-stdinc", "-nostdinc"),
        *("-Xclang", "-fdeclare-opencl-builtins", "-fgnu89-inline"),
        *(f"-D{name}=1" for name in (*_EVERY_VERSION, *features)),
        f"-fbracket-depth={limits.NESTING}",
        # Unlike -w, this also silences the warnings of which recent clangs make errors.
        "-Wno-everything",
    ]


def attribute_lists(text: str) -> list[tuple[int, int, list[Attribute]]]:
    """Returns the start, the end and the items of each `__attribute__((...))` in expanded text."""
    lists, position = [], 0
    while opening := _ATTRIBUTE_START.search(text, position):
        position = opening.end()
        if not opening[1]:
            continue
        items, start, depth = [], position, 2
        for mark in _PUNCTUATION.finditer(text, position):
            if depth == 2 and mark[0] in ",)":
                name, _, rest = text[start : mark.start()].partition("(")
                arguments = rest.rstrip().removesuffix(")")
                items.append(Attribute(name.strip().strip("_"), arguments, start, mark.start()))
                start = mark.end()
            depth += (mark[0] == "(") - (mark[0] == ")")
            if depth == 0:
                position = mark.end()
                lists.append((opening.start(), position, items))
                break
        else:
            break
    return lists


def _past_label(match: re.Match[str]) -> str:
    pragma, count, label = match.groups("")
    hint = pragma or f"unroll{count}"
    return f'{label} _Pragma("{hint}")'


def without_advice(text: str, vendors: bool = True, hints: bool = True) -> str:
    """Returns preprocessed text with `vendors`' attributes and loop `hints` turned into spaces.

    Neither changes an instruction at -O0, and vendors' compilers take them in places and with
    arguments that clang refuses: before a label, or as `xcl_dependence(variable="a")`. A hint
    that stays is moved past its loop's label.
    """
    blanks = []
    for start, end, items in attribute_lists(text):
        dropped = [
            (item.start, item.end)
            for item in items
            if item.name not in _ATTRIBUTES
            and (hints if item.name == "opencl_unroll_hint" else vendors)
        ]
        for first, last in [(start, end)] if len(dropped) == len(items) else dropped:
            blank = _BLANKED.sub(lambda match: match[1] or " ", text[first:last])
            blanks.append((first, last, blank))
    text = edited(text, blanks)
    return LOOP_HINT.sub("", text) if hints else _HINT_BEFORE_LABEL.sub(_past_label, text)

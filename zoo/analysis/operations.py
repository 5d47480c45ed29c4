"""What one instruction or call of a built-in computes, however it is spelled.

A built-in counts as its formula in the OpenCL C specification would if it were written out. A
helper's call counts nothing: its body does. `accesses` has the other half, the memory.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from zoo.frontend.program import Instruction, Type

OperationClass = Literal[
    "float_add",  # Or a subtraction.
    "float_mul",
    "float_div",
    "float_other",  # A sign or a rounding, which is no flop.
    "sqrt",  # `rsqrt` is a `sqrt` and a `float_div`, as written out, and is `fused`.
    "transcendental",
    "integer",  # An addition or a subtraction.
    "integer_mul",
    "integer_div",
    "bitwise",
    "compare",
    "select",
    "conversion",  # To, from or between floating-point types. Resizing an integer is free.
    "shuffle",  # A move of lanes.
    "address",
    "barrier",
    "fence",
    "atomic",
    "collective",  # Of a sub-group or a work-group.
    "image",
    "query",  # An id or a size.
    "other_call",
]
FLOPS: tuple[OperationClass, ...] = ("float_add", "float_mul", "float_div")


@dataclass(frozen=True, slots=True)
class Operations:
    """The operations of one run of an instruction."""

    counts: Mapping[OperationClass, int] = field(default_factory=dict)
    """The operations of all lanes. A fused multiply-add is a `float_mul` and a `float_add`."""
    lanes: int = 1
    """The lanes of the widest vector that the instruction takes or gives."""
    precision: int = 0
    """The bits of the widest floating-point element that it takes or gives: 0, 16, 32 or 64."""
    native: bool = False
    """Whether it is a fast approximation: `native_*`, `half_*` or `fast_*`."""
    fused: int = 0
    """How many pairs among `counts` hardware does as one: multiply-adds, and `rsqrt`."""

    @property
    def flops(self) -> int:
        """The additions, products and divisions of floats. A reciprocal root is none of them."""
        roots = self.fused if self.counts.keys() == {"sqrt", "float_div"} else 0
        return sum(self.counts.get(kind, 0) for kind in FLOPS) - roots


def _table(rows: Mapping[str, str]) -> dict[str, list[tuple[str, int, int]]]:
    """Returns each name's terms: a class of operation, a count for each lane, and a constant.

    In a formula, `2*float_mul` is two for each lane, and `float_add-1` one fewer than the lanes.
    `sqrt=1` is one, whatever the lanes.
    """
    table = {}
    for names, formula in rows.items():
        terms = [
            (kind, 0 if sign == "=" else int(times or 1), int((sign + rest).lstrip("=") or 0))
            for times, kind, sign, rest in re.findall(r"(?:(\d+)\*)?([a-z_]+)([-=]?)(\d*)", formula)
        ]
        table.update(dict.fromkeys(names.split(), terms))
    return table


_OPCODES = _table(
    {
        "add sub": "integer",
        "mul": "integer_mul",
        "sdiv udiv srem urem": "integer_div",
        "and or xor shl lshr ashr": "bitwise",
        "fadd fsub": "float_add",
        "fmul": "float_mul",
        "fdiv frem": "float_div",
        "fneg": "float_other",
        "sitofp uitofp fptosi fptoui fpext fptrunc": "conversion",
        "icmp fcmp": "compare",
        "select": "select",
        "getelementptr": "address=1",
        "extractelement insertelement shufflevector": "shuffle=1",
        "atomicrmw cmpxchg": "atomic=1",
        "fence": "fence=1",
    }
)
_DOT = "float_mul float_add-1 fused-1"
_FLOATING = _table(
    {
        "fma mad fmuladd": "float_mul float_add fused",
        "divide recip": "float_div",
        "sqrt": "sqrt",
        "rsqrt": "sqrt float_div fused",
        "hypot": "2*float_mul float_add fused sqrt",
        "sincos": "2*transcendental",
        "fmod remainder remquo": "float_div float_other float_mul float_add fused",
        "fabs copysign ceil floor rint round trunc nearbyint": "float_other",
        "frexp ldexp ilogb logb nextafter": "float_other",
        "fract modf": "float_other float_add",
        "fdim": "float_add compare select",
        "fmin fmax min max minnum maxnum step": "compare select",
        "maxmag minmag": "2*float_other compare select",
        "clamp sign": "2*compare 2*select",
        "degrees radians": "float_mul",
        "mix": "2*float_add float_mul fused",
        "smoothstep": "3*float_add float_div 2*compare 2*select 3*float_mul fused",
        "dot": _DOT,
        "cross": "float_mul=6 float_add=3 fused=3",
        "length": f"{_DOT} sqrt=1",
        "distance": f"{_DOT} float_add sqrt=1",
        "normalize": f"{_DOT} sqrt=1 float_div",
        "isequal isnotequal isgreater isgreaterequal isless islessequal isnan": "compare",
        "isordered isunordered islessgreater": "2*compare bitwise",
        "isfinite isinf": "float_other compare",
        "isnormal": "float_other 2*compare bitwise",
        "signbit": "compare",
    }
)
_INTEGER = _table(
    {
        "min max smin smax umin umax": "compare select",
        "clamp": "2*compare 2*select",
        "abs": "compare integer select",
        "abs_diff": "compare 2*integer select",
        "add_sat sub_sat": "integer 2*compare 2*select",
        "hadd": "integer bitwise",
        "rhadd": "2*integer bitwise",
        "mul24 mul_hi": "integer_mul",
        "mad24 mad_hi": "integer_mul integer",
        "mad_sat": "integer_mul integer 2*compare 2*select",
        "clz ctz popcount bit_reverse ctlz cttz ctpop bswap bitreverse": "bitwise",
        "upsample bitfield_extract_signed bitfield_extract_unsigned": "2*bitwise",
        "rotate fshl fshr bitfield_insert": "3*bitwise",
        "any all": "compare bitwise-1",
        "nan": "bitwise",
        "dot": "integer_mul integer-1",
        "dot_acc_sat": "integer_mul integer",
        "dot_packed": "integer_mul=4 integer=3",
        "dot_acc_sat_packed": "integer_mul=4 integer=4",
    }
)
_ANY_TYPE = _table(
    {
        "select": "select",
        "bitselect": "4*bitwise",
        "shuffle shuffle2": "shuffle=1",
        "barrier work_group_barrier wait_group_events": "barrier=1",
        "mem_fence read_mem_fence write_mem_fence atomic_work_item_fence": "fence=1",
        "sub_group_barrier": "fence=1",
    }
)
_FAMILIES = {
    re.compile(pattern): _table({"_": formula})["_"]
    for pattern, formula in {
        r"a?(sin|cos|tan)(h|pi)?|atan2(pi)?|exp(2|10|m1)?|log(2|10|1p)?": "transcendental",
        r"pow[nri]?|rootn|cbrt|erfc?|[lt]gamma(_r)?": "transcendental",
        r"v(load|store)a?_half.*": "conversion",
        r"v(load|store)\d*|async_work_group.*|prefetch|mem(cpy|move|set).*": "",
        r"intel_sub_group_block.*|__translate_sampler_initializer|__to_.*": "",
        r"assume|expect|experimental\..*": "",
        r"atom(ic)?_.*": "atomic=1",
        r"(intel_)?(sub|work)_group_.*": "collective",
        r"(read|write)_image.*": "image=1",
        r"get_.*": "query=1",
    }.items()
}
_FAST = re.compile(r"(native|half|fast)_")
_PACKED = re.compile(r"_4x8(packed)_\w+")
_BITS = {"half": 16, "bfloat": 16, "float": 32}


def _precision(type_: Type) -> int:
    return _BITS.get(type_.text.split()[-1].rstrip(">"), 64) if type_.floating else 0


def _builtin_terms(name: str, types: list[Type]) -> list[tuple[str, int, int]]:
    """Returns a built-in's terms, given the type of its result and then those of its arguments."""
    if name.startswith("convert_") and len(types) > 1:
        result, given = types[:2]
        converts = (result.floating or given.floating) and result != given
        saturates = [("compare", 2, 0), ("select", 2, 0)] if "_sat" in name else []
        return [("conversion", int(converts), 0), *saturates]
    by_type = _FLOATING if len(types) > 1 and types[1].floating else _INTEGER
    if terms := by_type.get(name) or _ANY_TYPE.get(name):
        return terms
    families = (terms for pattern, terms in _FAMILIES.items() if pattern.fullmatch(name))
    return next(families, [("other_call", 0, 1)])


def operations(instruction: Instruction) -> Operations:
    """Returns what `instruction` computes."""
    callee = instruction.callee
    types = [instruction.type, *(operand.type for operand in instruction.operands)]
    native = False
    if callee is None:
        terms = _OPCODES.get(instruction.opcode, [])
    elif callee.kind == "builtin":
        name = _PACKED.sub(r"_\1", callee.name.removeprefix("llvm."))
        native = bool(_FAST.match(name))
        terms = _builtin_terms(name.partition("_")[2] if native else name, types)
    else:
        terms = [("other_call", 0, int(callee.kind == "external"))]
    lanes = max(type_.lanes for type_ in types)
    counts: dict[Any, int] = {}
    for kind, per_lane, constant in terms:
        if count := per_lane * lanes + constant:
            counts[kind] = counts.get(kind, 0) + count
    fused = counts.pop("fused", 0)
    return Operations(counts, lanes, max(map(_precision, types)), native, fused)

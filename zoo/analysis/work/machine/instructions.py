"""What one run of an instruction costs a CPU and a GPU, as amounts of the features."""

import functools
import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from zoo.analysis.operations import Operations, operations
from zoo.analysis.work.machine import library
from zoo.frontend.program import Instruction

_LATENCIES: Mapping[str, float] = {
    **dict.fromkeys(("float_add", "float_mul", "float_other", "conversion"), 4),
    **dict.fromkeys(("integer", "bitwise", "compare", "select"), 1),
    "integer_mul": 3,
    "float_div": 12,
    "sqrt": 15,
    "integer_div": 20,
    "transcendental": 60,
}
"""The cycles until a result is ready, as on most CPUs."""
VECTOR_BYTES = 32
"""The width of a CPU's vector registers."""
_COSTLY: Mapping[str, str] = {
    "float_div": "divisions",
    "sqrt": "roots",
    "transcendental": "transcendentals",
    "integer_div": "integer_divisions",
}
_BRANCHING, _STRAIGHT = ("float_div", "sqrt", "transcendental"), ("exp", "exp2", "log", "rsqrt")
_FREE = ("shuffle", "query", "fence", "barrier", "atomic", "image")
_REDUCTION_STEPS = 10
"""The operations of a reduction across a sub-group or a work-group."""
_ONE_EXCHANGE = re.compile(r"shuffle|broadcast|ballot|_any|_all")
_ONE_INSTRUCTION = re.compile(r"[fsu]?(min|max)(num)?|abs|rotate|fsh[lr]|bitselect|abs_diff")
_MODIFIERS = ("fneg", "fabs")
"""A GPU applies these to an operand for free."""
_ROUNDINGS = ("ceil", "floor", "rint", "round", "trunc", "nearbyint")
_FAST = re.compile(r" (fast|afn|arcp) ")
_PREFIX = re.compile(r"^(llvm\.|native_|half_|fast_)")


class InstructionCost(NamedTuple):
    """The cost of one run of an instruction, apart from its accesses to memory."""

    cpu_instructions: float
    """The instructions that a CPU issues, where a vector or a multiply-add is one."""
    cpu_cycles: float
    """The cycles until a CPU has its result."""
    functions: Mapping[str, float]
    """Its amounts of `barriers`, `divisions` and the other costly functions."""
    slots: float
    """The instructions that a GPU issues for it."""
    units: Mapping[str, float]
    """Its amounts of the features that count the work of each of a GPU's units."""
    depth: float
    """How many of its `slots` depend on each other."""
    branches: bool
    """Whether its expansion branches to a slow path, past which a compiler moves nothing."""


def name_of(instruction: Instruction) -> str:
    """Returns the opcode, or the name of the built-in without a prefix such as `native_`."""
    return _PREFIX.sub("", instruction.callee.name) if instruction.callee else instruction.opcode


def _executed(instruction: Instruction, done: Operations) -> dict[str, float]:
    """Returns the operations that hardware does, with each lane counted."""
    counts: dict[str, float] = {kind: n for kind, n in done.counts.items() if kind not in _FREE}
    if done.fused:
        is_root = "sqrt" in counts and "float_add" not in counts
        counts["float_div" if is_root else "float_add"] -= done.fused
    if "integer_div" in counts and instruction.operands[1].kind in ("integer", "constant"):
        # A product with the reciprocal and a shift, and for a remainder the way back.
        lanes, is_signed = counts.pop("integer_div"), instruction.opcode[0] == "s"
        products = 1 + instruction.opcode.endswith("rem")
        divisor = instruction.operands[1].text
        is_shift = divisor.isdecimal() and int(divisor).bit_count() == 1
        counts["integer_mul"] = lanes * products * (not is_shift)
        counts["integer"] = lanes * ((1 if is_shift else products) + 2 * is_signed)
    if _ONE_INSTRUCTION.fullmatch(name_of(instruction)):
        counts = {"bitwise": done.lanes}
    if "collective" in counts and not _ONE_EXCHANGE.search(name_of(instruction)):
        counts["collective"] *= _REDUCTION_STEPS
    return {kind: count for kind, count in counts.items() if count}


def _functions(
    name: str, counts: Mapping[str, float], bits: int, fast: bool, is_long: bool
) -> Counter[str]:
    """Returns the amounts of the features that count costly functions."""
    amounts: Counter[str] = Counter()
    for kind in counts.keys() & _COSTLY.keys():
        feature, weight = _COSTLY[kind], 2.0 if bits == 64 else 1.0
        if fast:
            feature, weight = "fast_functions", 1
        elif kind == "integer_div":
            weight = 3 if is_long else 1
        elif name.startswith(("pow", "rootn")):
            feature = "powers"
        elif name.startswith("exp"):
            weight /= 2
        amounts[feature] += counts[kind] * weight  # type: ignore[assignment]
    return amounts


def _expansion(kind: str, name: str, bits: int, fast: bool, is_long: bool) -> library.Expansion:
    if kind == "integer_div":
        return library.LONG_DIVISION if is_long else library.INTEGER_DIVISION
    function = {"float_div": "div", "sqrt": "rsqrt" if name == "rsqrt" else "sqrt"}.get(kind, name)
    return library.expansion(function, bits, fast)


def _units(
    name: str, counts: Mapping[str, float], done: Operations, fast: bool, is_long: bool
) -> tuple[float, dict[str, float]]:
    """Returns the slots that a GPU issues, and the work of each of its units."""
    slots, bits = 0.0, done.precision
    units = dict.fromkeys(("floats", "doubles", "halves", "integers", "multiplies"), 0.0)
    units |= dict.fromkeys(("special", "conversions", "exchanges"), 0.0)
    for kind, count in counts.items():
        if kind in _COSTLY:
            expansion = _expansion(kind, name, bits, fast, is_long)
            plain = expansion.slots - expansion.special - expansion.doubles
            units["floats" if bits in (16, 32) else "integers"] += count * plain
            units["special"] += count * expansion.special
            units["doubles"] += count * expansion.doubles
            count *= expansion.slots
        elif kind == "conversion" or name in _ROUNDINGS:
            units["conversions"] += count * (bits != 16)
            units["doubles"] += count * (bits == 64)
        elif kind == "collective":
            units["exchanges"] += math.ceil(count / 2) * (2 if bits == 64 or is_long else 1)
        elif bits == 64 and kind != "select":
            units["doubles"] += count
        elif bits == 16 and kind.startswith("float"):
            count = math.ceil(count / 2)  # Two halves share an instruction.
            units["halves"] += 2 * count
        elif kind.startswith("float"):
            units["floats"] += count
        elif kind == "integer_mul":
            count *= 4 if is_long else 1
            units["multiplies"] += count
        else:
            count *= 2 if is_long or bits == 64 else 1
            units["integers"] += count
        slots += count
    return slots, {f"lane_{unit}": amount for unit, amount in units.items() if amount}


class _Alike:
    """A cache key that wraps an instruction, and is equal for instructions of the same cost."""

    def __init__(self, instruction: Instruction) -> None:
        self.instruction, operands = instruction, instruction.operands
        self.fast = instruction.type.floating and bool(_FAST.search(instruction.text))
        name = instruction.callee or instruction.opcode
        takes_constant = instruction.opcode[1:] in ("div", "rem") or "pow" in name_of(instruction)
        constant = operands[-1].text if takes_constant and operands else ""
        types = [operand.type.text for operand in operands[:2]]
        self._key = name, instruction.type.text, self.fast, constant, *types

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Alike) and self._key == other._key


def _exponent(instruction: Instruction) -> float:
    """Returns the constant exponent of a power, or NaN."""
    try:
        return float(instruction.operands[-1].text)
    except ValueError:
        return math.nan


@functools.lru_cache(maxsize=4096)
def _cost(alike: _Alike) -> InstructionCost:
    instruction = alike.instruction
    done, name = operations(instruction), name_of(instruction)
    counts = _executed(instruction, done)
    if name.startswith("pow") and _exponent(instruction) == 2:
        counts = {"float_mul": done.lanes}
    fast = done.native or (alike.fast and done.precision < 64)
    type_ = instruction.operands[-1].type if instruction.operands else instruction.type
    is_long = type_.text.rstrip(">").endswith("i64") and instruction.opcode != "getelementptr"
    functions = dict[str, float](_functions(name, counts, done.precision, fast, is_long))
    if "barrier" in done.counts:
        functions |= {"barriers": 1, "chain_barriers": 1}
    slots, units = (0, {}) if name in _MODIFIERS else _units(name, counts, done, fast, is_long)
    per_lane = {kind: math.ceil(count / done.lanes) for kind, count in counts.items()}
    vectors = math.ceil(max(instruction.type.size, 1) / VECTOR_BYTES)
    return InstructionCost(
        cpu_instructions=math.ceil(sum(counts.values()) / done.lanes) * vectors,
        cpu_cycles=sum(_LATENCIES.get(kind, 0) * count for kind, count in per_lane.items()),
        functions=functions,
        slots=slots + ("barrier" in done.counts),
        units=units,
        depth=min(slots, math.ceil(slots / done.lanes) ** 0.85),
        branches=not fast and any(kind in counts for kind in _BRANCHING) and name not in _STRAIGHT,
    )


def cost_of(instruction: Instruction) -> InstructionCost:
    """Returns what one run of `instruction` costs, apart from its accesses to memory."""
    return _cost(_Alike(instruction))

"""Values that an instruction only passes on, and the lanes of constant vectors."""

import re

from zoo.frontend.program import Instruction, Operand

_CASTS = ("sext", "zext", "trunc", "freeze", "bitcast", "addrspacecast", "ptrtoint", "inttoptr")
_ELEMENT = re.compile(r"\bi\d+ (-?\d+|\w+)")
_MASK = re.compile(r"x i32> (<[^>]*>|splat \([^)]*\)|\w+)$")


def _elements(text: str, lanes: int) -> list[int | None]:
    words = ["0"] if text == "zeroinitializer" else _ELEMENT.findall(text) or [""]
    numbers = [int(word) if word.lstrip("-").isdecimal() else None for word in words]
    return numbers if len(numbers) == lanes else numbers[:1] * lanes


def constants(operand: Operand) -> list[int | None]:
    """Returns the integer in each of an operand's lanes, or None where there is no constant one."""
    if operand.kind == "integer":
        return [operand.value]
    is_vector = operand.kind == "constant" and operand.type.lanes > 1
    return _elements(operand.text if is_vector else "", operand.type.lanes)


def _is_cast(instruction: Instruction) -> bool:
    callee, operands = instruction.callee, instruction.operands
    if not operands or operands[0].type.lanes != instruction.type.lanes:
        return False
    if callee and callee.kind == "builtin" and callee.name.startswith("convert_"):
        floating = instruction.type.floating or operands[0].type.floating
        return "_sat" not in callee.name and not floating
    return instruction.opcode in _CASTS


def shuffle_mask(shuffle: Instruction) -> list[int | None]:
    """Returns which of its operands' lanes a `shufflevector` puts in each lane, if it says."""
    mask = _MASK.search(shuffle.text)
    return _elements(mask[1] if mask else "", shuffle.type.lanes)


def copied_lanes(instruction: Instruction) -> list[tuple[int, int]] | None:
    """Returns, for each lane of the result, the operand's position and the lane that it copies.

    Returns None if the instruction does more than resize integers, cast pointers or move lanes.
    """
    opcode, operands, lanes = instruction.opcode, instruction.operands, instruction.type.lanes
    if _is_cast(instruction):
        return [(0, lane) for lane in range(lanes)]
    if opcode in ("extractelement", "insertelement") and operands[-1].kind == "integer":
        chosen = operands[-1].value % operands[0].type.lanes
        if opcode == "extractelement":
            return [(0, chosen)]
        return [(1, 0) if lane == chosen else (0, lane) for lane in range(lanes)]
    if opcode == "shufflevector":
        return [divmod(lane or 0, operands[0].type.lanes) for lane in shuffle_mask(instruction)]
    return None

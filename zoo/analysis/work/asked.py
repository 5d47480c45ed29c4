"""The operations and bytes that a launch's source asks for, whatever a compiler makes of them."""

import numpy as np

from zoo.analysis.counting.counter import ExecutionCounter
from zoo.analysis.counting.points import PointSet
from zoo.analysis.operations import operations
from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.symbolic.kernel import MemoryReference, SymbolicKernel
from zoo.analysis.work.ledger import Ledger

_ASSUMED_BYTES = 64
"""The length of a copy where it depends on data or on the ids."""


def bytes_of(reference: MemoryReference, inputs: PointSet) -> Numbers:
    """Returns the bytes that one work-item moves in one run of `reference`, in each launch."""
    if reference.size.variables:
        return np.full(len(inputs), float(_ASSUMED_BYTES))
    return np.maximum(inputs[reference.size], 0)


def count(
    symbolic: SymbolicKernel, counter: ExecutionCounter, inputs: PointSet, ledger: Ledger
) -> None:
    """Adds the flops and the bytes of an unoptimised kernel to `ledger`."""
    for block, path in symbolic.paths.items():
        for instruction in symbolic.code_of(block):
            if instruction.type.floating and (done := operations(instruction)).flops:
                flops = done.flops * counter.total(path)
                ledger.add("flops", instruction, flops)
                ledger.add("double_flops", instruction, flops * (done.precision == 64))
    for reference in symbolic.references:
        instruction, access = reference.instruction, reference.access
        names = {
            "local": ["local_bytes"],
            "global": ["bytes_read"] * access.reads + ["bytes_written"] * access.writes,
        }
        for name in names.get(reference.space, ()):
            runs = counter.total(symbolic.paths[instruction.block])
            ledger.add(name, instruction, runs * bytes_of(reference, inputs))

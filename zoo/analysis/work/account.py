"""The work of one kernel's launches: it is analysed once, and all are counted together."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from zoo.analysis.work import launches as fitting
from zoo.analysis.work import pipeline, terms
from zoo.analysis.work.arithmetic import Arithmetic
from zoo.analysis.work.assumptions import Assumptions
from zoo.analysis.work.counting import ExecutionCounter
from zoo.analysis.work.features import BY_LINE, FEATURES, SHAPE
from zoo.analysis.work.ledger import Ledger, Place
from zoo.analysis.work.memory import Memory
from zoo.analysis.work.points import PointSet
from zoo.analysis.work.symbolic import SymbolicKernel
from zoo.analysis.work.terms import Numbers, Term
from zoo.analysis.work.unknowns import Unknowns
from zoo.errors import UserError
from zoo.frontend.ir import load_ir
from zoo.kernel import Kernel, Launch

_TOGETHER = 128
"""Launches that are counted in one pass, which bounds the memory."""
_MOST = 1e36
"""No count is larger, so that each fits single precision."""


@dataclass(frozen=True)
class Account:
    """Of one launch."""

    launch: Launch
    """With the work-group size that the kernel requires, if it does."""
    features: Mapping[str, float]
    assumptions: tuple[str, ...]
    lines: Mapping[Place, Mapping[str, float]]
    """Each line's part of the features that add up, if that was asked for."""
    unknowns: Unknowns
    """What `assumptions` says, as data."""


def _shape(
    symbolic: SymbolicKernel, launches: Sequence[Launch], sizes: PointSet
) -> dict[str, object]:
    program = symbolic.program
    declared = sum(each.size for each in program.variables.values() if each.space == "local")
    passed = [each.name for each in program.entry.parameters if each.space == "local"]
    buffers = {
        each.name for each in program.entry.parameters if each.space in ("global", "constant")
    }

    def used(addresses: Iterable[Term]) -> int:
        atoms = (atom for each in addresses for atom in each.operands or [each])
        return len({atom.value for atom in atoms if atom.op == "buffer"} & buffers)

    return {
        "items": sizes[terms.ITEMS],
        "group_size": sizes[terms.GROUP_SIZE],
        "groups": sizes[terms.ITEMS] / sizes[terms.GROUP_SIZE],
        "driver_groups": [each.local_size is None for each in launches],
        "group_memory": [
            declared + each.shared + sum(each.args.get(n, 0) for n in passed) for each in launches
        ],
        "buffers": len(buffers),
        "read_buffers": used(each.address for each in symbolic.references if each.access.reads),
        "written_buffers": used(each.address for each in symbolic.references if each.access.writes),
        "transfer": [each.transfer for each in launches],
        "pipelines": pipeline.pipelines(program),
        "launches": [each.launches for each in launches],
    }


def _named(names: Sequence[str], numbers: Numbers) -> dict[str, float]:
    return dict(zip(names, np.nan_to_num(numbers).clip(0, _MOST).tolist(), strict=True))


def _count(
    symbolic: SymbolicKernel,
    arithmetic: Arithmetic,
    launches: Sequence[Launch],
    path: str,
    lines: bool,
) -> list[Account]:
    inputs = fitting.inputs(symbolic.program, launches)
    trips = [launch.trips for launch in launches]
    sizes, ledger = PointSet.of_launches(inputs, trips), Ledger(len(launches), lines)
    counter = ExecutionCounter(sizes)
    arithmetic.count(counter, ledger)
    pipeline.count(symbolic, arithmetic.recurrences, counter, sizes, ledger)
    # In an address, an argument that was left out is most often the length of a row.
    width = inputs[terms.GLOBAL_SIZE[0]]
    guessed = {term: np.where(np.isnan(value), width, value) for term, value in inputs.items()}
    Memory(symbolic, counter, PointSet.of_launches(guessed, trips), ledger).count()
    assumed = Assumptions(symbolic, counter, sizes, path)
    shape = _shape(symbolic, launches, sizes) | {"assumed": assumed.share()}
    columns = [np.broadcast_to(np.asarray(shape[name], float), len(launches)) for name in SHAPE]
    table = np.concatenate([columns, ledger.totals])
    return [
        Account(
            launch,
            _named(FEATURES, table[:, at]),
            tuple(dict.fromkeys(assumed.of(at, launch))),
            {place: _named(BY_LINE, own[:, at]) for place, own in ledger.lines.items()},
            assumed.unknowns(at, launch),
        )
        for at, launch in enumerate(launches)
    ]


@np.errstate(all="ignore")  # NaN stands for what is unknown, and a kernel may divide by zero.
def accounts(
    kernel: Kernel, launches: Sequence[Launch], lines: bool = False
) -> list[Account | UserError]:
    """Each launch's account, or the reason why the kernel cannot be launched so."""
    who = f"{kernel.source.path}: {kernel.name}" if kernel.name else kernel.source.path
    program = load_ir(kernel, promote=True, lines=True, inline=True)
    if len(program.functions) > 1:
        raise UserError(
            f"{who}: its helpers call themselves, or are too large to follow. Write the "
            "recursion as a loop."
        )
    symbolic = SymbolicKernel(program)
    arithmetic = Arithmetic(symbolic)
    results: dict[int, Account | UserError] = {}
    fitted: dict[int, Launch] = {}
    for at, launch in enumerate(launches):
        try:
            fitted[at] = fitting.fitted(symbolic, launch)
        except UserError as error:
            results[at] = UserError(f"{who}: {error}")
    positions = list(fitted)
    for start in range(0, len(positions), _TOGETHER):
        own = positions[start : start + _TOGETHER]
        found = _count(symbolic, arithmetic, [fitted[at] for at in own], kernel.source.path, lines)
        results |= dict(zip(own, found, strict=True))
    return [results[at] for at in range(len(launches))]

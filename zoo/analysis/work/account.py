"""The work of one kernel's launches: it is analysed once, and all are counted together.

Two forms of the kernel are counted. The source's own gives what it asks for, the assumptions, and
an FPGA's pipeline. The optimised form gives what a CPU or a GPU executes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from zoo.analysis.counting.counter import ExecutionCounter
from zoo.analysis.counting.points import PointSet
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.arguments import scalars
from zoo.analysis.symbolic.kernel import SymbolicKernel
from zoo.analysis.symbolic.terms import Numbers, Term
from zoo.analysis.work import asked, outline, pipeline
from zoo.analysis.work import launches as fitting
from zoo.analysis.work.assumptions import Assumptions
from zoo.analysis.work.features import BY_LINE, FEATURES, OTHER_WARPS, SHAPE, WARP
from zoo.analysis.work.ledger import Ledger, Place
from zoo.analysis.work.machine import chains, registers, unrolling
from zoo.analysis.work.machine.arithmetic import Arithmetic
from zoo.analysis.work.machine.lowering import LoweredKernel
from zoo.analysis.work.machine.memory import Memory, families
from zoo.analysis.work.unknowns import Unknowns
from zoo.errors import UserError
from zoo.frontend.ir import load_ir, load_optimised
from zoo.frontend.languages import language_of
from zoo.frontend.program import Program
from zoo.kernel import Kernel, Launch, Source

_TOGETHER = 128
"""Launches that are counted in one pass, which bounds the memory."""
_MOST = 1e36
"""No count is larger, so that each fits single precision."""
_CONCURRENT_ITEMS, _CONCURRENT_REGISTERS = 2**16, 2**22
"""About what a large GPU holds at once, which decides the work-groups that share its last cache."""


@dataclass(frozen=True)
class Account:
    """The counts of one launch, and what they had to assume."""

    launch: Launch
    """With the work-group size that the kernel requires, if it does."""
    features: Mapping[str, float]
    assumptions: tuple[str, ...]
    lines: Mapping[Place, Mapping[str, float]]
    """Each line's part of the features that add up, if that was asked for."""
    unknowns: Unknowns
    """What `assumptions` says, as data."""


class _Executed:
    """A kernel as its compiler leaves it, analysed for any launch."""

    def __init__(self, program: Program) -> None:
        self._lowered = LoweredKernel(SymbolicKernel(program))
        self._arithmetic, self._families = Arithmetic(self._lowered), families(self._lowered)
        self._registers = registers.most(self._arithmetic.pressures.values())
        self.outline = outline.of_optimised(program) | {
            "registers": self._registers,
            "sunk_registers": registers.most(self._arithmetic.sunk_pressures.values()),
            "code_slots": self._arithmetic.code_slots,
        }

    def count(self, counter: ExecutionCounter, guessed: PointSet, ledger: Ledger) -> None:
        counters = {WARP: counter} | {width: counter.with_warp(width) for width in OTHER_WARPS}
        self._arithmetic.count(counters, ledger)
        chasing = {loop for loop, chain in self._arithmetic.recurrences.items() if chain.chases}
        items = min(_CONCURRENT_ITEMS, _CONCURRENT_REGISTERS / self._registers)
        memory = Memory(self._lowered, chasing, counter, guessed, ledger)
        memory.count(self._families, items / guessed[terms.GROUP_SIZE])


def _named(names: Sequence[str], numbers: Numbers) -> dict[str, float]:
    return dict(zip(names, np.nan_to_num(numbers).clip(0, _MOST).tolist(), strict=True))


def _with_guesses(inputs: Mapping[Term, Numbers], program: Program) -> dict[Term, Numbers]:
    """Returns `inputs` with a value for each missing argument, so that addresses can be looked at.

    An integer in an address is most often the length of a row, and a float a scale near 1.
    """
    parameters = scalars(program).values()
    scales = {terms.given(p.name) for p in parameters if p.type in ("float", "double")}
    width = inputs[terms.GLOBAL_SIZE[0]]
    return {
        term: np.where(np.isnan(value), 1 if term in scales else width, value)
        for term, value in inputs.items()
    }


def _count(
    written: SymbolicKernel,
    executed: _Executed,
    launches: Sequence[Launch],
    source: Source,
    lines: bool,
) -> list[Account]:
    inputs = fitting.inputs(written.program, launches)
    trips = [launch.trips for launch in launches]
    sizes, ledger = PointSet.of_launches(inputs, trips), Ledger(len(launches), lines)
    counter = ExecutionCounter(sizes, WARP)
    guessed = PointSet.of_launches(_with_guesses(inputs, written.program), trips)
    asked.count(written, counter, guessed, ledger)
    pipeline.count(written, chains.recurrences(written), counter, sizes, ledger)
    executed.count(counter, guessed, ledger)
    assumed = Assumptions(written, counter, sizes, source.path)
    whole = outline.of_launches(written, launches, sizes) | executed.outline
    whole |= {"assumed": assumed.share(), "native_api": language_of(source).is_cpp}
    columns = [np.broadcast_to(np.asarray(whole[name], float), len(launches)) for name in SHAPE]
    table = np.concatenate([columns, ledger.totals])
    return [
        Account(
            launch,
            _named(FEATURES, table[:, position]),
            tuple(dict.fromkeys(assumed.of(position, launch))),
            {place: _named(BY_LINE, part[:, position]) for place, part in ledger.lines.items()},
            assumed.unknowns(position, launch),
        )
        for position, launch in enumerate(launches)
    ]


@np.errstate(all="ignore")  # NaN stands for what is unknown, and a kernel may divide by zero.
def accounts(
    kernel: Kernel, launches: Sequence[Launch], lines: bool = False
) -> list[Account | UserError]:
    """Returns each launch's account, or the reason why the kernel cannot be launched so."""
    title = f"{kernel.source.path}: {kernel.name}" if kernel.name else kernel.source.path
    program = load_ir(kernel, promote=True, lines=True, inline=True)
    if len(program.functions) > 1:
        raise UserError(
            f"{title}: its helpers call themselves, or are too large to follow. Write the "
            "recursion as a loop."
        )
    written = SymbolicKernel(program)
    results: dict[int, Account | UserError] = {}
    by_stated_loops: dict[frozenset[int], dict[int, Launch]] = {}
    for position, launch in enumerate(launches):
        try:
            fitted = fitting.fitted(written, launch)
            by_stated_loops.setdefault(frozenset(launch.trips), {})[position] = fitted
        except UserError as error:
            results[position] = UserError(f"{title}: {error}")
    for stated, alike in by_stated_loops.items():
        executed = _Executed(load_optimised(kernel, unrolling.plan(written, stated)))
        for start in range(0, len(alike), _TOGETHER):
            positions = list(alike)[start : start + _TOGETHER]
            batch = [alike[position] for position in positions]
            counted = _count(written, executed, batch, kernel.source, lines)
            results |= dict(zip(positions, counted, strict=True))
    return [results[position] for position in range(len(launches))]

"""Counts the work of a kernel's launches. The kernel is analysed once, for all of them.

Two forms of the kernel are counted. The form as written gives the flops and bytes that the source
asks for, the assumptions, and an FPGA's pipeline. The optimised form gives what a CPU or a GPU
executes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from zoo.analysis.counting.counter import ExecutionCounter
from zoo.analysis.counting.points import PointSet
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.functions import Numbers
from zoo.analysis.symbolic.kernel import SymbolicKernel
from zoo.analysis.work import asked, outline, pipeline
from zoo.analysis.work.assumptions import Assumptions
from zoo.analysis.work.features import BY_LINE, FEATURES, SHAPE, WARP
from zoo.analysis.work.launches import checked, inputs_of
from zoo.analysis.work.ledger import Ledger, Place
from zoo.analysis.work.machine import registers, unrolling
from zoo.analysis.work.machine.arithmetic import Arithmetic
from zoo.analysis.work.machine.lowering import LoweredKernel
from zoo.analysis.work.machine.memory import MemoryCounter, families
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
    """The launch as it was counted, with the work-group size that the kernel may require."""
    features: Mapping[str, float]
    """A count for each name in `features.FEATURES`."""
    assumptions: tuple[str, ...]
    """A sentence for each thing that was guessed."""
    lines: Mapping[Place, Mapping[str, float]]
    """Each line's part of the features that add up, if that was asked for."""
    unknowns: Unknowns
    """What `assumptions` says, as data."""


class _OptimisedKernel:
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
        """The features that are the same in every launch."""

    def count(self, counter: ExecutionCounter, guessed: PointSet, ledger: Ledger) -> None:
        """Adds the instructions and the accesses of some launches to `ledger`."""
        self._arithmetic.count(counter, ledger)
        chasing = {loop for loop, chain in self._arithmetic.recurrences.items() if chain.chases}
        items = min(_CONCURRENT_ITEMS, _CONCURRENT_REGISTERS / self._registers)
        memory = MemoryCounter(self._lowered, chasing, counter, guessed, ledger)
        memory.count(self._families, items / guessed[terms.GROUP_SIZE])


def _named(names: Sequence[str], numbers: Numbers) -> dict[str, float]:
    return dict(zip(names, np.nan_to_num(numbers).clip(0, _MOST).tolist(), strict=True))


def _count(
    written: SymbolicKernel,
    optimised: _OptimisedKernel,
    launches: Sequence[Launch],
    source: Source,
    lines: bool,
) -> list[Account]:
    """Returns the accounts of launches that share one optimised form of the kernel."""
    inputs = inputs_of(written.program, launches)
    guessed = inputs_of(written.program, launches, guess_missing=True)
    counter, ledger = ExecutionCounter(inputs, WARP), Ledger(len(launches), lines)
    asked.count(written, counter, guessed, ledger)
    pipeline.count(written, counter, inputs, ledger)
    optimised.count(counter, guessed, ledger)
    assumptions = Assumptions(written, counter, inputs, source.path)
    shape = outline.of_launches(written, launches, inputs) | optimised.outline
    shape |= {"assumed": assumptions.share(), "native_api": language_of(source).is_cpp}
    rows = [np.broadcast_to(np.asarray(shape[name], float), len(launches)) for name in SHAPE]
    table = np.concatenate([rows, ledger.totals])
    return [
        Account(
            launch,
            _named(FEATURES, table[:, position]),
            tuple(dict.fromkeys(assumptions.sentences(position, launch))),
            {place: _named(BY_LINE, part[:, position]) for place, part in ledger.lines.items()},
            assumptions.unknowns(position, launch),
        )
        for position, launch in enumerate(launches)
    ]


@np.errstate(all="ignore")  # NaN stands for what is unknown, and a kernel may divide by zero.
def accounts(
    kernel: Kernel, launches: Sequence[Launch], lines: bool = False
) -> list[Account | UserError]:
    """Returns each launch's account, or the reason why the kernel cannot be launched so.

    With `lines`, an account also has each source line's part of the counts.
    """
    title = f"{kernel.source.path}: {kernel.name}" if kernel.name else kernel.source.path
    program = load_ir(kernel, promote=True, lines=True, inline=True)
    if len(program.functions) > 1:
        raise UserError(
            f"{title}: its helpers call themselves, or are too large to follow. Write the "
            "recursion as a loop."
        )
    written = SymbolicKernel(program)
    results: dict[int, Account | UserError] = {}
    # A loop with stated trips is not unrolled, so each set of them has its own optimised form.
    by_stated_loops: dict[frozenset[int], dict[int, Launch]] = {}
    for position, launch in enumerate(launches):
        try:
            valid = checked(written, launch)
            by_stated_loops.setdefault(frozenset(launch.trips), {})[position] = valid
        except UserError as error:
            results[position] = UserError(f"{title}: {error}")
    for stated, alike in by_stated_loops.items():
        optimised = _OptimisedKernel(load_optimised(kernel, unrolling.plan(written, stated)))
        for start in range(0, len(alike), _TOGETHER):
            positions = list(alike)[start : start + _TOGETHER]
            batch = [alike[position] for position in positions]
            counted = _count(written, optimised, batch, kernel.source, lines)
            results |= dict(zip(positions, counted, strict=True))
    return [results[position] for position in range(len(launches))]

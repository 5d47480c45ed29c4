"""What the hardware cares about in a kernel: its mix of operations, its accesses and its loops."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from zoo.analysis.calls import callees_first
from zoo.analysis.loops import LoopNest
from zoo.analysis.numbering import Numbering
from zoo.analysis.spaces import Spaces, slowest
from zoo.analysis.strides import Stride, Strides, join, reads_id
from zoo.analysis.trips import TripCounts
from zoo.frontend.ir import load_ir
from zoo.frontend.program import Function, Instruction, Program, Space
from zoo.kernel import Kernel
from zoo.representations.base import Features, SourceRepresentation
from zoo.representations.traits.kinds import KINDS, Classifier
from zoo.system import settings

_SIZES = (
    *("blocks", "loops", "unknown_loops", "divergent_loops", "depth", "longest_loop"),
    *("dimensions", "widest_vector", "largest_constant", "private_arrays"),
)
_MOST = 1e18
"""Where counts stop growing, so that they stay finite in float32."""


@dataclass(frozen=True)
class _CallSite:
    """One call of a function, with the stride and the memory of each argument."""

    runs: float
    depth: int
    """The number of loops around the call."""
    strides: list[Stride]
    spaces: list[Space]


class _TraitCounter:
    """Goes through the kernel and the helpers that were not inlined, each after its callers."""

    def __init__(self, program: Program, default_trips: int) -> None:
        self.program, self.default_trips = program, default_trips
        # Returning is the one instruction of an empty kernel.
        self.written: dict[str, float] = defaultdict(float, instructions=1)
        self.executed: dict[str, float] = defaultdict(float, instructions=1)
        self.sizes: dict[str, float] = dict.fromkeys(_SIZES, 0) | {"widest_vector": 1}
        order = callees_first(program)
        self.varying: set[str] = set()
        for function in order:
            if any(map(reads_id, function.instructions)) or self.varying & set(function.helpers):
                self.varying.add(function.name)
        self.calls: dict[str, list[_CallSite]] = defaultdict(list)
        self.calls[program.entry.name].append(_CallSite(1, 0, [], []))
        for function in reversed(order):
            if self.calls[function.name]:
                self._function(function, self.calls[function.name])

    def _at_least(self, name: str, size: float) -> None:
        self.sizes[name] = max(self.sizes[name], min(size, _MOST))

    def _function(self, function: Function, calls: list[_CallSite]) -> None:
        # A call with another signature than the function's is legal in LLVM.
        given = [
            join(*(call.strides[index] if index < len(call.strides) else 0 for call in calls))
            for index in range(len(function.arguments))
        ]
        strides = Strides(function, given, self.varying)
        memories = zip(*(call.spaces for call in calls), strict=False)
        spaces = Spaces(self.program, function, [slowest(*passed) for passed in memories])
        nest = LoopNest([block.successors for block in function.blocks])
        trip_counts = TripCounts(function, nest)
        runs: dict[int | None, float] = {None: min(sum(call.runs for call in calls), _MOST)}
        for header, loop in nest.loops.items():
            trips = trip_counts.of(loop)
            around = runs[loop.parent.header if loop.parent else None]
            runs[header] = min(around * min(trips or self.default_trips, _MOST), _MOST)
            tests = (function.blocks[source].instructions[-1] for source, _ in loop.exits)
            self.sizes["loops"] += 1
            self.sizes["unknown_loops"] += trips is None
            self.sizes["divergent_loops"] += any(strides.of(t.operands[0]) != 0 for t in tests)
            self._at_least("longest_loop", trips or 0)
        self.sizes["blocks"] += len(nest.search.preorder)
        free = Numbering(function, trip_counts.dominators).free
        classifier = Classifier(self.program, function, strides, spaces, self.default_trips)
        self.sizes["private_arrays"] += len(classifier.arrays)
        outer_depth = max(call.depth for call in calls)
        for block in nest.search.preorder:
            inner = nest.innermost.get(block)
            innermost = inner.header if inner else None
            depth = outer_depth + (inner.depth if inner else 0)
            self._at_least("depth", depth)
            for instruction in function.blocks[block].instructions:
                callee, operands = instruction.callee, instruction.operands
                if callee and callee.kind == "helper":
                    passed = list(map(strides.of, operands)), list(map(spaces.of, operands))
                    self.calls[callee.name].append(_CallSite(runs[innermost], depth, *passed))
                elif instruction.index not in free:
                    self._add(instruction, classifier, runs[innermost])

    def _add(self, instruction: Instruction, classifier: Classifier, runs: float) -> None:
        counts, sizes = classifier.classify(instruction)
        for kind, count in counts.items():
            self.written[kind] += count
            self.executed[kind] += runs * count
        for name, size in sizes.items():
            self._at_least(name, size)


@dataclass(frozen=True)
class Traits(SourceRepresentation):
    """For each of `KINDS`, how many are written and their share of the work; then sizes."""

    kind = "vector"
    version = 2

    trip_count: int = 32
    """The trip count that is assumed for a loop without a constant one."""

    def __post_init__(self) -> None:
        settings.count("representation.trip_count", self.trip_count)

    def extract(self, kernel: Kernel) -> Features:
        program = load_ir(kernel, promote=True, inline=True)
        counter, entry = _TraitCounter(program, self.trip_count), program.entry
        executed, work = counter.executed, counter.executed["instructions"]
        spaces = Counter(parameter.space for parameter in entry.parameters)
        figures = {
            "instructions": counter.written["instructions"],
            "work": work,
            "bytes": executed["bytes"],
            "work_per_byte": work / (1 + executed["bytes"]),
            **{kind: counter.written[kind] for kind in KINDS},
            **{f"{kind}_percent": 100 * executed[kind] / work for kind in KINDS},
            **counter.sizes,
            "buffers": spaces["global"] + spaces["constant"],
            "local_buffers": spaces["local"],
            "scalars": spaces["private"],
            "restricted_buffers": entry.restricted,
            "required_group_size": program.group_size,
        }
        return Features({name: float(min(figure, _MOST)) for name, figure in figures.items()})

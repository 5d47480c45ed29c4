"""The features of a launch as a whole: its sizes, its buffers and what it holds on the chip."""

from collections.abc import Iterable, Sequence

from zoo.analysis.counting.points import PointSet
from zoo.analysis.symbolic import terms
from zoo.analysis.symbolic.kernel import MemoryReference, SymbolicKernel
from zoo.analysis.work import pipeline, signature
from zoo.frontend.program import Program
from zoo.kernel import Launch


def of_launches(
    symbolic: SymbolicKernel, launches: Sequence[Launch], inputs: PointSet
) -> dict[str, object]:
    """Returns the features that follow from the launches and from the kernel's signature."""
    program = symbolic.program
    parameters, variables = program.entry.parameters, program.variables.values()
    declared = sum(variable.size for variable in variables if variable.space == "local")
    passed = [parameter.name for parameter in parameters if parameter.space == "local"]
    uses = signature.buffers(symbolic) if passed else {}
    buffers = {p.name for p in parameters if p.space in ("global", "constant")}

    def count_buffers(references: Iterable[MemoryReference]) -> int:
        return len({start.value for r in references for start in r.buffers} & buffers)

    return {
        "items": inputs[terms.ITEMS],
        "group_size": inputs[terms.GROUP_SIZE],
        "groups": inputs[terms.ITEMS] / inputs[terms.GROUP_SIZE],
        "driver_groups": [launch.local_size is None for launch in launches],
        "group_memory": [
            declared
            + launch.shared
            + sum(launch.args.get(name, uses[name].element_bytes * items) for name in passed)
            for launch, items in zip(launches, inputs[terms.GROUP_SIZE], strict=True)
        ],
        "buffers": len(buffers),
        "read_buffers": count_buffers(r for r in symbolic.references if r.access.reads),
        "written_buffers": count_buffers(r for r in symbolic.references if r.access.writes),
        "transfer": [launch.transfer for launch in launches],
        "pipelines": pipeline.pipelines(program),
        "launches": [launch.launches for launch in launches],
        "kernel_only": [launch.kernel_only for launch in launches],
        "cold": [launch.cold for launch in launches],
    }


def of_optimised(program: Program) -> dict[str, object]:
    """Returns the features that say what an optimised kernel asks of its compiler."""
    threads, groups, *_ = (*program.attributes.get("launch_bounds", (program.group_size,)), 1)
    arrays = (i for i in program.entry.instructions if i.opcode == "alloca")
    return {
        "bounded_items": threads * max(groups, 1),
        "register_limit": program.attributes.get("max_registers", (0,))[0],
        "private_bytes": sum(array.steps[0] * array.operands[0].value for array in arrays),
        "bypasses_cache": "bypass_first_cache" in program.attributes,
    }

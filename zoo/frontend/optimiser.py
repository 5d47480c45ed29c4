"""Optimises a kernel as a GPU's compiler would, with LLVM's own `-O2` pipeline.

The pipeline inlines, unrolls, keeps private arrays in registers, shares and hoists what repeats,
and drops dead code. It is set to leave a loop either whole or fully unrolled, without remainders
or peeled copies, so that each loop that is left still stands for one loop of the source.
"""

import functools
import re
from collections.abc import Collection
from typing import Any, NamedTuple

import llvmlite.binding as llvm

from zoo.frontend import limits
from zoo.frontend.builtins import builtin_name
from zoo.frontend.metadata import Metadata
from zoo.frontend.program import NAME, unquote

_OPTIONS = {
    # These are the most instructions to which a loop is unrolled, without and with a pragma.
    "unroll-threshold": 400,
    "pragma-unroll-threshold": limits.UNROLLED_INSTRUCTIONS // 3,
    "unroll-full-max-count": 1024,
    "unroll-allow-partial": "false",
    "unroll-allow-peeling": "false",
    "unroll-allow-remainder": "false",
    "unroll-runtime": "false",
    # A GPU has no library to call for a loop that copies, and it counts in 32 bits.
    "disable-loop-idiom-all": "true",
    "indvars-widen-indvars": "false",
    "disable-lftr": "true",
    # Compilers for GPUs do not copy blocks to skip a branch, since that would add divergence.
    "jump-threading-threshold": 0,
    # Not every compiler moves operations down to their users, so `lowering` does that apart.
    "instcombine-code-sinking": "false",
    # Looking further back for an equal load takes most of the time on long unrolled code.
    "memdep-block-scan-limit": 20,
    # This pass would print a warning for each pragma on a loop whose length is not constant.
    "opt-disable": "transform-warning",
}
_DECLARATION = re.compile(rf"^(declare [^@\n]*@({NAME})\((.*)\))[^()\n]*$", re.M)
_HAS_EFFECTS = re.compile(
    r"barrier|fence|clock|group_(?!id|size|local_id)|atom|image|event|pipe|llvm\."
)
_RANGES = {"get_local_id": 2**16, "get_local_size": 2**16, "get_group_id": 2**31}
"""The ids and sizes that no device reaches. LLVM then knows that they fit an `int`."""
_EMPTY_GROUP = re.compile(r"^(attributes #\d+ = \{)\s*\}", re.M)
_LOOP_NODE = re.compile(r"^((!\d+) = distinct !\{\2\b.*)\}$", re.M)


class Unrolling(NamedTuple):
    """What the optimiser is told of a kernel's loops, by the lines where they start."""

    rolled: Collection[int] = ()
    """The loops that are not unrolled."""
    unrolled: Collection[int] = ()
    """The loops that are unrolled as if a pragma asked for it, unless one says otherwise."""


def _as_pure(declaration: re.Match[str]) -> str:
    """Marks a built-in that only computes, so that LLVM may share, hoist and drop its calls."""
    name = builtin_name(unquote(declaration[2]))
    if name is None or "ptr" in declaration[3] or _HAS_EFFECTS.search(name):
        return declaration[0]
    head = declaration[1]
    if name in _RANGES and "range(" not in head:
        head = head.replace(" i64 @", f" range(i64 0, {_RANGES[name]}) i64 @")
    return f"{head} nounwind willreturn nosync memory(none)"


def without_attribute(text: str, name: str) -> str:
    """Returns the IR with the attribute `name` taken out of every group of attributes."""
    text = re.sub(rf"^(attributes #.*?)\b{name}\b", r"\1", text, flags=re.M)
    # LLVM refuses an empty group. No kernel throws, so this attribute is always true.
    return _EMPTY_GROUP.sub(r"\1 nounwind }", text)


def with_pure_builtins(text: str) -> str:
    """Returns the IR with each built-in that only computes a value marked as such."""
    return without_attribute(_DECLARATION.sub(_as_pure, text), "convergent")


def _with_hints(text: str, unrolling: Unrolling) -> str:
    metadata = Metadata(text)

    def hinted(loop: re.Match[str]) -> str:
        line, pragma = metadata.loop(loop[2])
        if line in unrolling.rolled:
            return loop[1] + ', !{!"llvm.loop.unroll.disable"}}'
        if line in unrolling.unrolled and not pragma:
            return loop[1] + ', !{!"llvm.loop.unroll.full"}}'
        return loop[0]

    return _LOOP_NODE.sub(hinted, text)


@functools.cache
def _target() -> Any:
    """Returns SPIR-V's target, whose costs are the same on every host."""
    for name, value in _OPTIONS.items():
        llvm.set_option("zoo", f"-{name}={value}")
    llvm.initialize_all_targets()
    return llvm.Target.from_triple("spirv64").create_target_machine()


def run_once(manager: Any, module: Any, builder: Any) -> None:
    """Runs a pass manager and frees it, since llvmlite's own `close` leaks up to a megabyte."""
    manager.run(module, builder)
    llvm.newpassmanagers.NewPassManager._dispose(manager)
    manager.detach()


def optimised(text: str, kernel: str, unrolling: Unrolling) -> Any:
    """Returns a module with the function `kernel` of an inlined module's `text`, optimised."""
    module = llvm.parse_assembly(_with_hints(text, unrolling), llvm.create_context())
    for function in module.functions:
        if not function.is_declaration:
            function.linkage = "external" if function.name == kernel else "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_interleaving = False
    builder = llvm.create_pass_builder(_target(), tuning)
    run_once(builder.getModulePassManager(), module, builder)
    return module

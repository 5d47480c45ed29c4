"""From the text of IR to an LLVM module in the form that an analysis wants."""

import re
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import llvmlite.binding as llvm

from zoo.frontend import limits, optimiser, slots, tuning
from zoo.frontend.kernels import BODY_PREFIX, DEFINITION
from zoo.frontend.lexing import edited
from zoo.frontend.program import NAME

_DEBUG_RECORD = re.compile(r"^[ \t]*(?:#dbg_|(?:tail )?call [^@\n]*@llvm\.dbg\.).*", re.M)
_DEBUG_USE = re.compile(r",? !dbg !\d+|^!llvm\.dbg\.cu .*", re.M)
_DEBUG_NODE = re.compile(r"^(!\d+ = )(?:distinct )?!DI.*", re.M)
_LOOP_HINT = re.compile(r", !llvm\.loop !\d+")
_VOLATILE_PRIVATE = re.compile(r"(load|store) volatile( .*, ptr %[\w.]+, align)")
"""Kernels make a variable volatile so that it is computed once. It still lives in a register."""
_CALLED = re.compile(rf"@({NAME})\(")


@dataclass(frozen=True)
class Passes:
    """The arguments of `load_ir`."""

    promote: bool
    lines: bool
    inline: bool


def bodies(text: str) -> dict[str, tuple[int, int]]:
    """Returns where each function's instructions lie, by its symbol as IR spells it."""
    heads = list(DEFINITION.finditer(text))
    ends = [*(head.start() for head in heads[1:]), len(text)]
    spans = {
        head[2]: (head.end(), text.find("\n}", head.end(), end))
        for head, end in zip(heads, ends, strict=False)
    }
    return {symbol: (start, max(start, end)) for symbol, (start, end) in spans.items()}


def _without_stubs(text: str) -> str:
    """Empties each kernel's stub, into which clang has inlined a second copy of its body."""
    spans = bodies(text)
    stubs = (span for symbol, span in spans.items() if BODY_PREFIX + symbol in spans)
    return edited(text, ((start, end, "\n  unreachable") for start, end in stubs if start < end))


def _with_shared_slots(text: str) -> str:
    spans = bodies(text).values()
    return edited(text, ((start, end, slots.shared(text[start:end])) for start, end in spans))


def _can_inline(text: str) -> bool:
    """Tells whether a module has no recursion, and stays within the limit once it is inlined."""
    spans = bodies(text)
    calls = {
        symbol: [name for name in _CALLED.findall(text, *span) if name in spans]
        for symbol, span in spans.items()
    }
    sizes = {symbol: text.count("\n", *span) for symbol, span in spans.items()}
    growth = 0
    try:
        for symbol in TopologicalSorter(calls).static_order():
            added = sum(sizes[name] for name in calls[symbol])
            sizes[symbol] += added
            if (growth := growth + added) > limits.INLINED_INSTRUCTIONS:
                return False
    except CycleError:
        return False
    return True


def _assemble(text: str, lines: bool) -> Any:
    if not lines:
        # A loop's node lists its places too, and LLVM's passes crash on an empty one among them.
        text = _DEBUG_NODE.sub(r'\1distinct !{!"debug"}', _DEBUG_USE.sub("", text))
    try:
        # A context of its own, or LLVM would number the struct names that it has met before.
        module = llvm.parse_assembly(text, llvm.create_context())
    except RuntimeError:
        if lines:  # LLVM refuses the debug information of older versions.
            return _assemble(text, lines=False)
        raise
    module.verify()
    return module


def _run(module: Any, passes: Passes) -> None:
    llvm.initialize_native_target()
    machine = llvm.Target.from_default_triple().create_target_machine()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1))
    manager = llvm.create_new_module_pass_manager()
    # The passes that reshape control flow also move, merge and copy operations.
    reshape = passes.promote and not passes.lines
    if passes.inline:
        for function in module.functions:
            if not function.is_declaration:
                function.add_function_attribute("alwaysinline")
        manager.add_always_inliner_pass()
    if passes.promote:
        manager.add_sroa_pass()
    if passes.promote and passes.lines:
        manager.add_aggressive_dce_pass()
    if reshape and passes.inline:
        manager.add_sccp_pass()  # For the constants that were arguments.
    if reshape:
        manager.add_simplify_cfg_pass()
    optimiser.run_once(manager, module, builder)
    if reshape:
        rotation = llvm.create_new_function_pass_manager()
        rotation.add_loop_rotate_pass()
        for function in module.functions:
            if 0 < sum(1 for _ in function.blocks) <= limits.ROTATED_BLOCKS:
                rotation.run(function, builder)


def prepare(text: str, passes: Passes, compiled: bool) -> Any:
    """Returns the module after the passes. `compiled` says that our own clang wrote `text`."""
    text = optimiser.without_attribute(_without_stubs(tuning.LIST.sub("", text)), "optnone")
    if not compiled:
        text = _DEBUG_RECORD.sub("", text)
    elif not passes.lines:
        # They would steer the passes, and so make the instructions depend on a hint.
        text = _LOOP_HINT.sub("", text)
    if passes.promote and passes.lines:
        text = optimiser.with_pure_builtins(_VOLATILE_PRIVATE.sub(r"\1\2", text))
    if compiled and passes.promote and passes.inline:
        text = _with_shared_slots(text)
    passes = replace(passes, inline=passes.inline and _can_inline(text))
    if passes.inline:
        text = optimiser.without_attribute(text, "noinline")
    module = _assemble(text, passes.lines)
    if passes.promote or passes.inline:
        _run(module, passes)
    return module

"""Random kernels of integer arithmetic, guards and loops, against counters run on PoCL.

Set ZOO_SEEDS to a range such as 100:400 to try other kernels.
"""

import json
import os
import random
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest

from zoo.analysis.counting.counter import ExecutionCounter
from zoo.analysis.symbolic.kernel import SymbolicKernel
from zoo.analysis.work import launches
from zoo.analysis.work.assumptions import Assumptions
from zoo.frontend.ir import load_ir, load_optimised
from zoo.frontend.optimiser import Unrolling
from zoo.kernel import Kernel, Launch, Source

SEEDS = range(*map(int, os.environ.get("ZOO_SEEDS", "0:20").split(":")))
LAUNCHES = [
    Launch((12, 2), (4, 2), {"n": 9, "m": 3, "u": 4_000_000_007}),
    Launch((16, 1), (8, 1), {"n": 0, "m": 7, "u": 21}),
]
TYPES = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
LITERALS = ("0x80000000u", "UINT_MAX", "2654435761u", "255", "-4", "-1", "65536", "ULONG_MAX")
IDS = "int g = get_global_id(0), h = get_global_id(1); uint l = get_local_id(0);"
FUEL = 600
# A kernel that does not end in time says so in its second counter, and is left out.
RUN = f"#define TICK if (++fuel > {FUEL}) {{ count[1] = 1; return; }}\n"
COUNTED = "#define TICK\n"


class Variables(NamedTuple):
    small: list
    """These are `int`s that are safe to add and multiply, since a signed overflow is undefined."""
    all: list


class Generator:
    def __init__(self, seed):
        self.random, self.pick = (rng := random.Random(seed)), rng.choice
        small = ["g", "h", "(int)l", "(int)get_group_id(0)", "n", "m"]
        body = self.block(Variables(small, [*small, "l", "u", "get_global_id(0)"]), 2, False)
        head = f"kernel void k{seed}(global int *count, int n, int m, uint u)"
        self.text = f"{head} {{\n{IDS} int fuel = 0;\n{body}\n}}\n"

    def small(self, names):
        a, b, k = self.pick(names.small), self.pick(names.small), self.random.randint(1, 9)
        forms = [a, a, f"{k}", f"({a} + {k})", f"({a} - {b})", f"({a} * {k} - {b})", f"({a} / 2)"]
        return self.pick([*forms, f"(({a} - {k}) % 4)", f"(({a} - {k}) >> 1)", f"({a} & ~3)"])

    def value(self, names, depth=2):
        if not depth or self.random.random() < 0.2:
            return self.pick(
                [*names.all, self.small(names), self.small(names), self.pick(LITERALS)]
            )
        kind, unsigned = self.pick(TYPES), self.pick(["uint", "uint", "ulong"])
        a, b, c = (f"({kind})({self.value(names, depth - 1)})" for _ in "abc")
        k, pick = self.random.randint(1, 12), self.pick
        return pick(
            [
                a,
                f"(({unsigned}){a} {pick('+-*')} ({unsigned}){b})",
                f"(({unsigned}){a} {pick('+-*')} ({unsigned}){b})",
                f"({a} {pick('&|^')} {b})",
                f"({a} {pick(['/', '%', '&', '>>'])} {k})",
                f"(({unsigned}){a} {pick('/%')} (({unsigned}){b} | 1))",
                f"(({unsigned}){a} {pick(['<<', '>>'])} {b})",
                f"({a} {pick(['<', '>=', '=='])} {b} ? {c} : {a})",
                f"{pick(['min', 'max', 'add_sat', 'sub_sat', 'hadd', 'rhadd'])}({a}, {b})",
                f"{pick(['mul_hi', 'rotate', 'abs_diff'])}({a}, {b})",
                f"{pick(['clz', 'popcount'])}({a})",
                f"abs({self.small(names)})",
                f"{pick(['select', 'bitselect'])}({a}, {b}, {c})",
                f"convert_{pick(TYPES)}_sat({a})",
            ]
        )

    def condition(self, names):
        if self.random.random() < 0.25:
            joint = self.pick(["&&", "||", "&", "|"])
            return f"({self.condition(names)}) {joint} ({self.condition(names)})"
        relation = self.pick(["<", "<", "<=", ">", ">=", "==", "!="])
        a, b, k = self.value(names), self.small(names), self.random.randint(2, 5)
        return self.pick(
            [
                f"{a} {relation} {self.value(names, 1)}",
                f"{a} % {k} {relation} 1",
                f"{self.small(names)} {relation} {b}",
                f"(uint){self.small(names)} {relation} {b}",
            ]
        )

    def loop(self, names, depth):
        i, kind, k = f"i{depth}", self.pick([*TYPES, "int", "uint"]), self.random.randint(1, 4)
        a, b, any_ = self.small(names), self.small(names), self.value(names, 1)
        few = f"(int)(({any_}) & 15)"
        start, test, step = self.pick(
            [
                ("0", f"{i} < {few}", f"{i}++"),
                (a, f"{i} < {b}", f"{i} += {k}"),
                (a, f"{i} <= {few}", f"{i} += m"),
                (few, f"{i} >= {k}", f"{i} -= {k}"),
                (a, f"{i} < 20 && {i} >= 0", f"{i}--"),
                (few, f"{i}-- > 0", ""),
                (a, f"{i} != {a} + {k} * {few}", f"{i} += {k}"),
                (any_, f"{i} > 0", self.pick([f"{i} >>= {k + 3}", f"{i} /= 10"])),
                ("1", f"{i} < {few}", self.pick([f"{i} *= 2", f"{i} = 3 * {i} + 1"])),
                (few, f"{i} > 1", f"{i} = ({i} + 1) / 2"),
                ("0", f"{i} * {i} < {few}", f"{i}++"),
            ]
        )
        small = [*names.small, f"(int)(char){i}"]
        body = self.block(Variables(small, [*names.all, i, i]), depth - 1, True)
        after = f"if ({i} % 3 == 1) atomic_inc(count);" * (self.random.random() < 0.3)
        return f"{{ {kind} {i} = {start};\nfor (; {test}; {step}) {{ TICK {body} }}\n{after} }}"

    def statement(self, names, depth, in_loop):
        kind = self.pick(["leave", "count"] + ["loop", "loop", "guard", "hash"] * (depth > 0))
        if kind == "loop":
            return self.loop(names, depth)
        if kind == "hash":
            unsigned, name = self.pick(["uint", "ulong", "uchar"]), f"s{depth}"
            step = f"{name} = {name} * 1664525u + 1013904223u;"
            body = self.block(Variables(names.small, [name] * 9), 0, True)
            start = f"{unsigned} {name} = {self.value(names, 1)};"
            return f"{{ {start}\nfor (int j = 0; j < m; j++) {{ {step} {body} }} }}"
        test = self.condition(names)
        if kind == "guard":
            ways = [self.block(names, depth - 1, in_loop) for _ in range(self.pick([1, 2]))]
            return f"if ({test}) " + " else ".join(ways)
        word = self.pick(["break", "continue", "return"] if in_loop else ["return"])
        return f"if ({test}) {word if kind == 'leave' else 'atomic_inc(count)'};"

    def block(self, names, depth, in_loop):
        parts = [self.statement(names, depth, in_loop) for _ in range(self.random.randint(1, 2))]
        parts.insert(self.random.randint(0, len(parts)), "atomic_inc(count);")
        return "{\n" + "\n".join(parts) + "\n}"


@pytest.fixture(scope="module")
def kernels():
    return {seed: Generator(seed).text for seed in SEEDS}


def run_on_pocl(kernels):
    """The two counters of each kernel in each launch. One kernel calls all, to be built once."""
    import pyopencl as cl

    calls = "".join(f"k{seed}(count + {2 * i}, n, m, u);" for i, seed in enumerate(kernels))
    caller = f"kernel void every(global int *count, int n, int m, uint u) {{ {calls} }}"
    (platform,) = (p for p in cl.get_platforms() if "Portable" in p.name)
    queue = cl.CommandQueue(context := cl.Context(platform.get_devices()[:1]))
    program = cl.Program(context, RUN + "".join(kernels.values()) + caller)
    every = program.build("-w -cl-opt-disable", cache_dir=False).every
    counts = np.zeros((len(LAUNCHES), len(kernels), 2), np.int32)
    for launch, part in zip(LAUNCHES, counts, strict=True):
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=part)
        every(
            queue,
            launch.global_size,
            launch.local_size,
            buffer,
            *map(np.uint32, launch.args.values()),
        )
        cl.enqueue_copy(queue, part, buffer)
    return counts.transpose(1, 0, 2).tolist()


@pytest.fixture(scope="module")
def executed(kernels):
    """PoCL gets a process of its own, since it fixes its devices when it is first loaded."""
    output = subprocess.check_output(
        [sys.executable, __file__], input=json.dumps(kernels), text=True
    )
    return json.loads(output)


FORMS = {
    "as written": lambda kernel: load_ir(kernel, promote=True, lines=True, inline=True),
    "optimised": lambda kernel: load_optimised(kernel, Unrolling()),
}


@pytest.mark.parametrize("form", FORMS)
@np.errstate(all="ignore")
def test_a_count_is_that_of_a_run_unless_an_assumption_is_stated(kernels, executed, form):
    source = Source(COUNTED + "".join(kernels.values()))
    wrong, checked = [], 0
    for (seed, text), runs in zip(kernels.items(), executed, strict=True):
        symbolic = SymbolicKernel(FORMS[form](Kernel(source, f"k{seed}")))
        inputs = launches.inputs_of(symbolic.program, LAUNCHES)
        counter = ExecutionCounter(inputs, 32)
        paths = [
            symbolic.paths[r.instruction.block] for r in symbolic.references if r.access.atomic
        ]
        counts = sum((counter.total(path) for path in paths), np.zeros(len(LAUNCHES)))
        assumptions = Assumptions(symbolic, counter, inputs, source.path)
        for position, (launch, (count, ran_out)) in enumerate(zip(LAUNCHES, runs, strict=True)):
            if not ran_out and not any(assumptions.sentences(position, launch)):
                checked += 1
                if counts[position] != count:
                    wrong.append(f"{counts[position]} is not {count} for {launch.args} in\n{text}")
    print(f"{form}: {checked} of {len(kernels) * len(LAUNCHES)} were checked")
    assert not wrong, "\n".join(wrong)
    assert checked >= 0.75 * len(kernels) * len(LAUNCHES)


if __name__ == "__main__":
    print(json.dumps(run_on_pocl(json.load(sys.stdin))))

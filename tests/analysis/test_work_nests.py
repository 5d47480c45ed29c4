"""Random nests of loops and guards, written both in OpenCL C and in Python, which runs them."""

import itertools
import random

import pytest

from zoo.analysis.work.account import accounts
from zoo.kernel import Kernel, Launch, Source

LAUNCHES = [
    Launch((12,), (4,), {"n": 9, "m": 3}),
    Launch((8,), (8,), {"n": 5, "m": 7}),
    Launch((6,), (2,), {"n": 0, "m": 1}),
]


class Nest:
    """Every name is a whole number from 0 up, so both languages agree on every expression."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.c, self.python = self.block(["g", "l", "w", "n", "m"], 3, False)

    def amount(self, names):
        a, b = self.random.choices(names[-3:] + names, k=2)
        k = self.random.randint(1, 4)
        forms = [a, a, a, f"{k}", f"{a} + {k}", f"{a} + {b}", f"2 * {a}", f"({a} >> 1)"]
        return self.random.choice([*forms, f"min({a}, {b})"])

    def condition(self, names):
        a, b, name = self.amount(names), self.amount(names), self.random.choice(names)
        if self.random.random() < 0.25:
            joint = self.random.choice(["&&", "||"])
            return f"({self.condition(names)} {joint} {self.condition(names)})"
        relation = self.random.choice(["<", "<", "<=", ">", ">=", "==", "!="])
        return self.random.choice([f"{a} {relation} {b}"] * 3 + [f"{name} % 3 == 1"])

    def header(self, i, names):
        """A loop's start, test and next value."""
        a, b, step = self.amount(names), self.amount(names), self.random.randint(1, 3)
        return self.random.choice(
            [
                ("0", f"{i} < {b}", f"{i} + 1"),
                (a, f"{i} < {b}", f"{i} + {step}"),
                (a, f"{i} <= {b}", f"{i} + m"),
                (a, f"{i} >= 0", f"{i} - {step}"),
                (a, f"{i} > 0", f"{i} >> 1"),
                ("1", f"{i} < {b}", f"{i} * 2"),
                ("0", f"{i} * {i} < {b}", f"{i} + 1"),
                ("0", f"{i} < {a} && {i} < {b}", f"{i} + 1"),
            ]
        )

    def statement(self, names, depth, in_loop):
        kinds = ["work", "leave"] + ["loop", "loop", "loop", "guard", "guard"] * (depth > 0)
        kind = self.random.choice(kinds)
        if kind == "work":
            return "y[0] += 1.0f;", ["count[0] += 1"]
        if kind == "leave":
            word = self.random.choice(["break", "continue", "return"] if in_loop else ["return"])
            test = self.condition(names)
            return f"if ({test}) {word};", [f"if {test}: {word}"]
        if kind == "guard":
            test = self.condition(names)
            (c, python), (other_c, other) = (self.block(names, depth - 1, in_loop) for _ in "ab")
            if self.random.random() < 0.6:
                return f"if ({test}) {c}", [f"if {test}:", *python]
            return f"if ({test}) {c} else {other_c}", [f"if {test}:", *python, "else:", *other]
        i = f"i{depth}"
        start, test, following = self.header(i, names)
        c, python = self.block([*names, i], depth - 1, True)
        loop = f"for {i} in steps({start}, lambda {i}: {test}, lambda {i}: {following}):"
        return f"for (int {i} = {start}; {test}; {i} = {following})\n{c}", [loop, *python]

    def block(self, names, depth, in_loop):
        parts = [self.statement(names, depth, in_loop) for _ in range(self.random.randint(1, 2))]
        parts.insert(self.random.randint(0, len(parts)), ("y[0] += 1.0f;", ["count[0] += 1"]))
        c = "{\n" + "\n".join(c for c, _ in parts) + "\n}"
        return c, [f" {line}" for _, lines in parts for line in lines]

    def kernel(self, name):
        ids = "int g = get_global_id(0), l = get_local_id(0), w = get_group_id(0);"
        return f"kernel void {name}(global float *y, int n, int m) {{\n{ids}\n{self.c}\n}}\n"

    def additions(self, launch):
        def steps(value, holds, following):
            while holds(value):
                yield value
                value = following(value)

        scope = {"steps": steps, "count": [0], **launch.args}
        body = "\n".join(self.python).replace("&&", "and").replace("||", "or")
        exec(f"def run(g, l, w):\n{body}", scope)
        (items,), (size,) = launch.global_size, launch.local_size
        for group, local in itertools.product(range(items // size), range(size)):
            scope["run"](group * size + local, local, group)
        return scope["count"][0]


def test_random_nests_are_counted_as_running_them_would_unless_an_assumption_is_stated():
    nests = {f"k{seed}": Nest(seed) for seed in range(30)}
    source = Source("".join(nest.kernel(name) for name, nest in nests.items()))
    counted = 0
    for name, nest in nests.items():
        for launch, account in zip(LAUNCHES, accounts(Kernel(source, name), LAUNCHES), strict=True):
            if account.assumptions:
                # The end of a loop that an inner loop can return from is not always searched for.
                assert "return" in nest.c, nest.c
                continue
            count, counted = nest.additions(launch), counted + 1
            found = [account.features[key] for key in ("flops", "bytes_read", "bytes_written")]
            # A deep nest is sampled, even at these sizes.
            assert found == pytest.approx([count, 4 * count, 4 * count], 0.05), (nest.c, launch)
    assert counted >= 0.75 * len(nests) * len(LAUNCHES)

"""Seeded kernels that have one right output: no race, no overflow, and no undefined value.

A work-item writes only its own cells of `out`, and `tile` only between two barriers.
"""

import random

CELLS = 4
"""Of `out`, for each work-item."""
QUERIES = ("global_id", "local_id", "global_size", "local_size", "group_id", "num_groups")


class _Function:
    def __init__(self, draw, helpers, in_kernel):
        self.draw, self.helpers, self.in_kernel = draw, helpers, in_kernel
        self.count = 0

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def value(self, names, depth=2):
        """Names that start with u or k hold the same for a whole work-group at first."""
        draw = self.draw
        if not depth or draw.random() < 0.15:
            query = f"(uint)get_{draw.choice(QUERIES)}({draw.choice('0001')})"
            return draw.choice([*names, *names, query, f"{draw.randrange(1, 9)}u", "SEVEN"])
        a, b = self.value(names, depth - 1), self.value(names, depth - 1)
        forms = [f"({a} {operator} {b})" for operator in "+-*^"]
        forms += [f"in[{a} % 64u]"] * 3
        forms += [f"({self.test(names, 0)} ? {a} : {b})", f"MIX({a}, {b})", f"min({a}, {b})"]
        forms += [f"{helper}(in, {a}, {b})" for helper in self.helpers]
        return draw.choice(forms)

    def test(self, names, depth=1):
        operator = self.draw.choice(["<", ">", "!=", "=="])
        test = f"{self.value(names, depth)} % 5u {operator} {self.draw.randrange(1, 4)}u"
        if depth and self.draw.random() < 0.2:
            test += f" {self.draw.choice(['&&', '||'])} {self.test(names)}"
        return test

    def block(self, names, depth, jumps, together, length=3):
        """With `together`, all of a work-group get here, so there may be barriers."""
        names, lines = list(names), []
        for _ in range(self.draw.randint(1, length) if length < 4 else length):
            lines.append(self.statement(names, depth, jumps, together))
        if self.in_kernel:
            lines.append(f"mine[{self.draw.randrange(CELLS)}] += {' ^ '.join(names[-3:])};")
        return "\n".join(lines)

    def statement(self, names, depth, jumps, together):
        draw, value = self.draw, self.value(names)
        shared = [name for name in names if name[0] == "k"]
        target = draw.choice([name for name in names if name[0] in "uv"])

        def inner(more=(), jumps=jumps, together=False):
            return f"{{\n{self.block([*names, *more], depth - 1, jumps, together)}\n}}"

        kinds = ["declare", "assign", "uniform", "array", "vector", "pointer"]
        kinds += ["jump"] * 2 * bool(jumps) + ["exchange"] * 2 * together
        kinds += ["if", "if", "else", "for", "for", "while", "do", "switch"] * bool(depth)
        kinds += ["rounds", "group"] * bool(depth and together)
        match draw.choice(kinds):
            case "declare":
                names.append(self.fresh("v"))
                return f"uint {names[-1]} = {value};"
            case "assign":
                return f"{target} {draw.choice(['=', '+=', '^='])} {value};"
            case "uniform":
                return f"u = u * 3u + in[({draw.choice(shared)} + u) % 64u];"
            case "array":
                cell = f"cells[{self.value(names, 0)} % 3u]"
                return f"{cell} += {value}; {target} += cells[{draw.randrange(3)}];"
            case "vector":
                return f"pair = pair.yx + (uint2)({value}, 1u); {target} ^= pair.x;"
            case "pointer":
                return f"bump(&{draw.choice(['v', 'cells[1]'])}, {value});"
            case "jump":
                return f"if ({self.test(names)}) {draw.choice(jumps)};"
            case "exchange":
                return (
                    f"tile[get_local_linear] = {value}; barrier(CLK_LOCAL_MEM_FENCE);\n"
                    f"{target} += tile[{self.value(names, 1)} % get_local_count];\n"
                    "barrier(CLK_LOCAL_MEM_FENCE);"
                )
            case "if":
                return f"if ({self.test(names)}) {inner()}"
            case "else":
                return f"if ({self.test(names)}) {inner()} else {inner()}"
            case "switch":
                return (
                    f"switch ({value} % 4u) {{\ncase 0: {inner()}\n"
                    f"case 1: {inner()} break;\ndefault: {inner()}\n}}"
                )
            case "group":
                # The same for a work-group, though it is computed from an id.
                test = "(get_global_id(0) / get_local_size(0)) % 2u == 0u"
                return f"if ({test}) {inner(together=True)}"
            case "rounds":
                k = self.fresh("k")
                bound = draw.choice(["2u", "1u + get_global_id(0) / get_local_size(0)"])
                return f"for (uint {k} = 0; {k} < {bound}; {k}++) {inner([k], together=True)}"
            case loop:
                i, bound = self.fresh("i"), draw.choice([value, draw.choice(shared)])
                body = inner([i], [*jumps, "break", "continue"] if draw.random() < 0.5 else jumps)
                if loop == "for":
                    return f"for (uint {i} = 0; {i} < {bound} % 4u; {i}++) {body}"
                if loop == "while":
                    return f"uint {i} = {bound} % 4u; while ({i}-- > 0) {body}"
                return f"uint {i} = 0; do {body} while (++{i} < {bound} % 3u);"


def random_kernel(seed):
    """The kernel `generated(in, out, k)`. `in` has 64 values, and a work-group up to 64 items."""
    draw = random.Random(seed)
    private = "uint cells[3] = {1u, 2u, 3u}; uint2 pair = (uint2)(4u, 5u);"
    parts = [
        "#define SEVEN 7u",
        "#define MIX(a, b) ((a) * 31u + (b))",
        "#define get_local_linear (get_local_id(1) * get_local_size(0) + get_local_id(0))",
        "#define get_local_count (uint)(get_local_size(0) * get_local_size(1))",
        "void bump(uint *p, uint by) { *p += by; }",
    ]
    helpers = []
    for name in ("first", "second")[: draw.randrange(3)]:
        body = _Function(draw, helpers[:], False).block(["k", "u", "v"], 1, ["return v"], False)
        parts.append(
            f"uint {name}(global const uint *in, uint k, uint v) {{\n"
            f"uint u = 1u; {private}\n{body}\nreturn u + v;\n}}"
        )
        helpers.append(name)
    kernel, names = _Function(draw, helpers, True), ["k", "u", "v"]
    parts += [
        "kernel void generated(global const uint *in, global uint *out, uint k) {",
        f"local uint tile[64]; uint u = k, v = get_global_id(0); {private}",
        "size_t item = get_global_id(1) * get_global_size(0) + get_global_id(0);",
        f"global uint *mine = out + {CELLS} * item;",
        kernel.block(names, 2, [], True),
        kernel.block(names, 2, ["return"], False, 4),
        "mine[0] ^= u + v + cells[0] + cells[1] + cells[2] + pair.y;\n}\n",
    ]
    return "\n".join(parts)


def random_flags(draw, always=False):
    """A host's -D for some of the macros A, B and C, by name. One value names a file's macro."""
    chosen = [name for name in "ABC" if always or draw.random() < 0.5]
    return {name: f"-D{name}={draw.choice(['0', '1', '2', 'TWO'])}" for name in chosen}


def random_conditions(seed):
    """The kernel `generated` and its `settings.h`, whose meaning depends on `random_flags`."""
    draw, derived = random.Random(seed), []

    def either(*branches):
        lines = []
        for index, branch in enumerate(branches[:-1]):
            x, y = draw.choices([*"ABC", *derived, *derived], k=2)
            tests = [f"if {x} > 1", f"if defined({x}) && !{y}", f"if {x} == TWO", f"if IS({x})"]
            tests += [f"ifdef {x}", f"ifndef {x}"] * 2 * (not index)
            lines += [f"#{'el' * bool(index)}{draw.choice(tests)}", branch]
        return "\n".join([*lines, "#else", branches[-1], "#endif"])

    def sometimes(*branches):
        return either(*branches) if draw.random() < 0.25 else branches[0]

    pieces = ["#define TWO 2\n#define IS(x) (x)\n#define PASTE(a, b) a##b"]
    for name in ("D", "E"):
        pieces.append(either(f"#define {name} {draw.randrange(3)}", ""))
        derived.append(name)
    pieces += [
        sometimes("#define WIDE uint", "#define WIDE ulong"),
        sometimes("typedef uchar cell;", "typedef uint cell;", "typedef ushort cell;"),
        sometimes("#define SCALE_1(x) (x * 2)", "#define SCALE_1(x) (x * 3)"),
        "struct pair {\n" + sometimes("uchar x;", "uint x;") + "\n};",
        sometimes("uint where(void) { return 7; }", "uint where(void) { return get_local_id(0); }"),
        "#ifndef C\n#define C 1\n#endif" * (draw.random() < 0.3),
    ]
    cut = draw.randrange(len(pieces))
    scale = draw.choice(["SCALE_1", "SCALE_1", "PASTE(SCALE_, 1)"])
    text = [
        '#include "settings.h"',
        *pieces[cut:],
        "kernel void other(global uint *out) {\n#ifdef OTHER\n*out = 1;\n#endif\n}",
        "kernel void generated(global const uint *in, global uint *out, uint k) {",
        "size_t item = get_global_id(1) * get_global_size(0) + get_global_id(0);",
        "WIDE big = (WIDE)k << 31; cell small = 300 * k; struct pair pair = {k * 99};",
        f"out[item] = (big / 3 + item) / 1024 + where() + {scale}(k);",
        "out[item] += small * item + pair.x * item;",
        sometimes("", "out[item] += 100;", either("out[item] *= 2;", "return;")),
        "}\n",
    ]
    return "\n".join(text), "\n".join(["#ifndef GUARD", "#define GUARD", *pieces[:cut], "#endif\n"])

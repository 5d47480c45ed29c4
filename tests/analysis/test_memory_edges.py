"""Which stores reach which loads."""

from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.analysis.dependences import MOST_STORES, memory_edges
from zoo.frontend.ir import load_ir
from zoo.kernel import Kernel, Source


def reaching(body):
    """For each load of a float, the constants whose stores reach it."""
    text = f"kernel void k(global float* a, global float* b, int n) {{ {body} }}"
    function = load_ir(Kernel(Source(text))).entry
    code = function.instructions
    found = {i.index: set() for i in code if i.opcode == "load" and i.type.floating}
    for store, load in memory_edges(function):
        if load in found:
            found[load].add(float(code[store].operands[0].text))
    return list(found.values())


def test_a_store_to_a_variable_hides_earlier_ones_on_its_path():
    body = "float x = 1; x = 2; n = x; if (n) x = 3; n = x; if (n) x = 4; else x = 5; n = x;"
    assert reaching(body) == [{2}, {2, 3}, {4, 5}]


def test_a_store_reaches_round_a_loop():
    assert reaching("float x = 1; while (n) { n = x; x = 2; }") == [{1, 2}]


def test_a_store_to_an_element_hides_nothing_and_buffers_stay_apart():
    assert reaching("a[0] = 1; a[n] = 2; b[0] = 3; n = a[0]; n = b[n];") == [{1, 2}, {3}]
    assert reaching("local float t[4]; t[0] = 1; t[1] = 2; n = t[0];") == [{1, 2}]


def test_stores_are_followed_through_pointers():
    assert reaching("global float* p = a + n; *p = 1; n = a[3]; n = b[3];") == [{1}, set()]
    assert reaching("float x = 1, y = 2, *p = &x; *p = 3; n = x; n = y;") == [{1, 3}, {2}]


def test_a_store_to_one_of_two_aliased_variables_does_not_hide_the_other():
    (stores,) = reaching("float x = 1, y = 2, *p = n ? &x : &y; y = 3; n = *p;")
    assert {1, 3} <= stores


def test_a_load_keeps_its_nearest_stores():
    stores = "".join(f"a[{i}] = {i};" for i in range(100))
    assert reaching(stores + "n = a[n];") == [set(range(100 - MOST_STORES, 100))]


ADDRESSES = {"x": "%x", "y": "%y", "buffer": "%buffer"}
accesses = st.lists(st.tuples(st.booleans(), st.sampled_from(sorted(ADDRESSES))), max_size=2)
blocks = st.lists(
    st.tuples(accesses, st.lists(st.integers(0, 7), max_size=2)), min_size=1, max_size=8
)


@settings(max_examples=200)
@given(blocks)
def test_edges_are_those_of_a_search_along_every_path(drawn):
    lines = ["%x = alloca i32", "%y = alloca i32", "br label %b0"]
    for number, (steps, targets) in enumerate(drawn):
        lines.append(f"b{number}:")
        for is_store, name in steps:
            lines.append(f"{'store i32 0' if is_store else 'load i32'}, ptr {ADDRESSES[name]}")
        labels = ", ".join(f"label %b{target % len(drawn)}" for target in targets)
        lines.append(["ret void", f"br {labels}", f"br i1 %c, {labels}"][len(targets)])
    text = "define spir_kernel void @k(ptr %buffer, i1 %c) {\n" + "\n".join(lines) + "\n}"
    function = load_ir(Kernel(Source(text, "k.ll", "ll"))).entry
    code = function.instructions

    def walk(start, stops):
        seen, pending = set(), [start]
        while pending:
            here = pending.pop()
            block = function.blocks[here.block]
            firsts = [function.blocks[each].instructions[0] for each in block.successors]
            for after in firsts if here is block.instructions[-1] else [code[here.index + 1]]:
                if after not in seen and not stops(after):
                    seen.add(after)
                    pending.append(after)
        return seen

    expected = []
    for store in walk(code[0], lambda _: False):
        if store.opcode == "store":
            address = store.operands[1]

            def hides(other, address=address):
                same = other.opcode == "store" and other.operands[1] == address
                return same and address.kind == "instruction"

            reached = walk(store, hides)
            loads = [i for i in reached if i.opcode == "load" and i.operands[0] == address]
            expected += [(store.index, load.index) for load in loads]
    assert sorted(memory_edges(function)) == sorted(expected)

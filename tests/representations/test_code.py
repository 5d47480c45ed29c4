from zoo.kernel import Kernel, Source
from zoo.representations.code import ir_of, source_of

FILE = """
#define TWICE(x) (2 * (x))
float root(float x) { return sqrt(x); }
kernel void first(global float* a) { a[0] = root(a[0]); }
kernel void second(global float* a) { a[0] = TWICE(cos(a[0])); } // sqrt
"""


def test_a_kernel_has_its_own_code_and_its_helpers_but_not_its_neighbours():
    first, second = (Kernel(Source(FILE), name) for name in ("first", "second"))
    for text in (source_of, lambda kernel: str(ir_of(kernel))):
        words = [("sqrt" in text(kernel), "cos" in text(kernel)) for kernel in (first, second)]
        assert words == [(True, False), (False, True)]
    assert "(2 * (cos(a[0])))" in source_of(second)

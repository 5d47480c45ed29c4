from zoo.analysis.work.account import accounts
from zoo.kernel import Kernel, Launch, Source

LOOP = "kernel void k(global char *a, int n, int s) { for (int i = 0; i != n; i += s) a[i] = 1; }"


def test_a_loop_until_equality_is_counted_exactly_unless_it_steps_over_its_end():
    exact = {(1000, 1): 1000, (10**6, 8): 125_000, (0, 1): 0, (-300, -3): 100}
    endless = [(1001, 2), (5, 0), (-4, 1)]
    launches = [Launch((1,), args={"n": n, "s": step}) for n, step in [*exact, *endless]]
    found = accounts(Kernel(Source(LOOP)), launches)
    assert [each.features["bytes_written"] for each in found[:4]] == list(exact.values())
    assert [bool(each.assumptions) for each in found] == [False] * 4 + [True] * 3

"""The model's promises, for the shipped efficiencies and for random ones."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from zoo import pretrained
from zoo.analysis.work.account import accounts
from zoo.analysis.work.features import BY_LINE, FEATURES
from zoo.costmodel import fitting
from zoo.costmodel.causes import DOUBLES, causes
from zoo.costmodel.fitted import Fitted, counts_of
from zoo.costmodel.learning import learn
from zoo.costmodel.spread import Spread
from zoo.costmodel.storage import STATE, from_weights, to_bytes
from zoo.costmodel.timing import CostTerms
from zoo.devices.catalogue import find_profile, shipped_profiles
from zoo.errors import UserError
from zoo.frontend.source import read_source
from zoo.kernel import Kernel, Launch, Source
from zoo.prediction.selection import general_cost_model
from zoo.pretrained.index import Index
from zoo.representations.work import Work

EXAMPLES = Path(__file__).parents[2] / "examples"
V100, RYZEN = map(find_profile, ("tesla_v100", "amd_ryzen_7_3700x"))
EMPTY = ""
STREAM = "y[g] = 2 * x[g];"
ARITHMETIC = "float a = x[g]; for (int i = 0; i < n; i++) a = a * a + 0.5f; y[g] = a;"
BODIES = (
    STREAM,
    ARITHMETIC,
    "if (g < n) y[g] = sin(x[g]);",
    "float s = 0; for (int i = 0; i < n; i++) s += x[i * n + g]; y[g] = s;",
    "float s = 0; for (int i = 0; i < n; i++) s += x[g * n + i]; y[g] = s;",
    "for (int i = g; i < n; i += get_global_size(0)) y[i] += x[i] / 3;",
    "for (int i = 0; i < n; i++) { y[g] += x[g]; barrier(CLK_GLOBAL_MEM_FENCE); }",
)


@cache
def shipped(task="devmap"):
    index = Index.read()
    path = index.verified(index.choose(task, launch=True))
    return from_weights(pretrained.read(path).weights).backed_by(general_cost_model())


def kernel(body):
    head = "kernel void k(global const float *x, global float *y, int n)"
    return Kernel(Source(f"{head} {{ int g = get_global_id(0);\n{body}\n}}"))


def example(name):
    return Kernel(read_source(EXAMPLES / name))


def work(code, *launches):
    return counts_of([each.features for each in accounts(code, launches)])


def line(items, n=1, group=64, **rest):
    return Launch((items,), (min(group, items),), {"n": n}, **rest)


def seconds(counts, device):
    return shipped().estimate(counts, device).seconds


@pytest.mark.parametrize("body", BODIES)
def test_a_larger_launch_takes_no_less_time_and_none_beats_a_peak_rate(body):
    random = np.random.default_rng(0)
    steps = np.cumsum(np.eye(4, dtype=int)[random.integers(4, size=60)], axis=0).tolist()
    launches = [
        line(64 * round(2.1**a), round(1.9**b), transfer=3**c - 1, launches=d + 1)
        for a, b, c, d in steps
    ]
    if "g < n" in body or "i = g" in body:  # More work-items alone would only share the same work.
        launches = [
            replace(e, args={"n": min(e.items * e.args["n"] // 64, 2**30)}) for e in launches
        ]
        launches = [each for each in launches if each.args["n"] < 2**30]
    counts = work(kernel(body), *launches)
    for device in list(shipped_profiles())[::4]:
        taken = seconds(counts, device)
        # More warps hide each other's waits better, which can outweigh a little more work.
        assert (np.diff(taken) >= -0.03 * taken[1:]).all(), device.name
        distinct = counts["distinct_read"] + counts["distinct_written"]
        least = counts["flops"] / device.gflops
        if "memory_gbps" not in device.defaults:
            stays = np.where(distinct < device.cache_bytes, counts["launches"], 1)
            least = np.maximum(least, distinct / device.memory_gbps / stays)
        assert (taken >= least * counts["launches"] / 1e9).all(), device.name


@pytest.mark.parametrize("name", ["tesla_v100", "amd_ryzen_7_3700x", "stratix_v"])
def test_more_work_never_shortens_a_time_whatever_was_learned(name):
    random, device = np.random.default_rng(1), find_profile(name)
    counts = varied_work()
    terms = CostTerms(counts, device)
    efficiencies = random.normal(0, 1, len(terms.costs))
    before = terms.seconds(efficiencies)
    assert (before >= counts["flops"] * counts["launches"] / device.gflops / 1e9).all()
    assert terms.parts(efficiencies).sum(axis=0) == pytest.approx(before)
    for names in (BY_LINE, ["transfer"], ["launches"], ["lane_special", "transcendentals"]):
        more = {each: counts[each] * 3 for each in names}
        after = CostTerms(counts | more, device).seconds(efficiencies)
        assert (after >= before * (1 - 1e-9)).all(), names


@pytest.mark.parametrize("device", [V100, RYZEN], ids=lambda device: device.name)
def test_a_large_stream_costs_its_bytes_and_an_empty_kernel_a_launch(device):
    stream = shipped().estimate(work(kernel(STREAM), line(2**28, group=256)), device)
    assert 1 <= stream.seconds[0] / (8 * 2**28 / device.memory_gbps / 1e9) <= 2
    empty = shipped().estimate(work(kernel(EMPTY), line(64)), device)
    assert 0.5 <= empty.seconds[0] / (device.launch_us / 1e6) <= 1.5
    assert min(stream.shares["memory"], empty.shares["launch"]) > 0.5


def test_a_large_arithmetic_loop_costs_its_operations():
    counts = work(kernel(ARITHMETIC), line(2**22, 10_000, 256))
    found = shipped().estimate(counts, V100)
    assert 1 <= found.seconds[0] / (counts["flops"][0] / V100.gflops / 1e9) <= 3
    assert found.shares["compute"] > 0.5
    # One chain in scalar code is what clpeak's scalar rate measures.
    assert 1 <= seconds(counts, RYZEN)[0] / (counts["flops"][0] / RYZEN.scalar_gflops / 1e9) <= 3


@pytest.mark.parametrize(
    ("code", "launch", "faster"),
    [
        (kernel(ARITHMETIC), line(1, 10**8), RYZEN),
        (example("gravity.cl"), line(2**20, 2**20, 256, transfer=2**25), V100),
        (example("gemm.cl"), Launch((16, 16), (16, 16), {"n": 16}), RYZEN),
        (example("gemm.cl"), Launch((16, 16), (4, 4), {"n": 16}, 3072), RYZEN),
        (example("gemm.cl"), Launch((4096, 4096), (16, 16), {"n": 4096}, 192 * 2**20), V100),
    ],
)
def test_plain_cases_go_to_the_plain_device(code, launch, faster):
    counts = work(code, launch)
    assert min((V100, RYZEN), key=lambda device: seconds(counts, device)[0]) is faster


def test_intervals_widen_without_rows_and_with_assumed_trips():
    known = work(kernel(ARITHMETIC), line(2**22, 16))
    assumed = work(kernel(ARITHMETIC.replace("< n", "< x[0]")), line(2**22, 16))
    trained, stranger = V100, find_profile("rtx4090")
    widths = [
        shipped().estimate(counts, device).widths[0]
        for counts, device in ((known, trained), (known, stranger), (assumed, stranger))
    ]
    assert widths[0] < widths[1] < widths[2]


def test_a_launch_that_no_row_timed_is_as_unsure_as_on_a_device_without_rows():
    """The H100's rows all come from a profiler, which leaves out the host's round trip."""
    timed, stranger = find_profile("h100"), find_profile("rtx4090")
    assert shipped().with_rows(timed) and not shipped().with_rows(stranger)
    counts = work(kernel(EMPTY), line(64), line(64, kernel_only=True, cold=True))
    (launched, profiled), (usual, _) = (
        shipped().estimate(counts, device).widths for device in (timed, stranger)
    )
    assert launched == pytest.approx(usual, rel=0.1)
    assert profiled < usual / 3


def test_energy_follows_the_work():
    fitted = shipped("fpga_energy")
    for device in fitted.devices:
        empty, short, long = (
            fitted.estimate(work(kernel(body), line(4096, n)), device.profile).seconds[0]
            for body, n in ((EMPTY, 1), (ARITHMETIC, 1000), (ARITHMETIC, 10**6))
        )
        assert empty < short < long / 10


def test_an_fpga_obeys_its_attributes_and_waits_for_a_recurrence():
    stratix = find_profile("stratix_v")

    def taken(code, launch):
        return Fitted().estimate(work(code, launch), stratix).seconds[0]

    plain = kernel(ARITHMETIC)
    twice = Kernel(
        Source(plain.source.text.replace("void", "__attribute__((num_compute_units(2))) void"))
    )
    unrolled = kernel(ARITHMETIC.replace("for", "\n#pragma unroll 4\nfor"))
    many = line(2**16, 1000)
    assert taken(plain, many) / taken(twice, many) == pytest.approx(2, 0.1)
    assert taken(plain, many) / taken(unrolled, many) == pytest.approx(4, 0.1)
    free = kernel("for (int i = 0; i < n; i++) y[i] = i;")
    assert taken(plain, line(1, 10**7)) > 3 * taken(free, line(1, 10**7))


def test_coarsening_shares_a_step_s_loads_and_counts_nothing_where_it_cannot_apply():
    launches = line(2**16, 2**16), line(64, 64, 4)
    found = Work((2, 4, 8)).evaluate([(example("gravity.cl"), each) for each in launches])
    large, small = (each.features for each in found)
    assert large["bytes_read@4"] / large["bytes_read"] == pytest.approx(0.25, 0.02)
    assert (small["items@4"], small["items@8"]) == (16, 0)


def test_a_narrow_interval_of_a_gain_holds_only_on_the_device_that_was_timed():
    fitted = replace(shipped("coarsening"), gain_spread=Spread(0.1, 0.1, 0.1, 0.1, 0.1))
    counts, timed = work(kernel(STREAM), line(2**24)), fitted.devices[0].profile
    widths = [fitted.gain_widths(counts, device)[0] for device in (timed, V100)]
    assert widths == pytest.approx([0.1, 0.4])


@pytest.mark.parametrize(("slowness", "words"), [(1, ""), (2, ", at 1/2 of the rate of floats")])
def test_the_rate_of_doubles_is_named_only_where_it_is_lower(slowness, words):
    (account,) = accounts(kernel("y[g] = x[g] * 0.3;"), [line(2**20)], lines=True)
    device = replace(V100, double_gflops=V100.gflops / slowness)
    (message,) = (cause.message for cause in causes(account, device) if cause.fault is DOUBLES)
    assert message == f"It computes in double precision{words}, and converts to or from doubles."


@cache
def varied_work():
    launches = [line(64 * 2 ** (i % 16), 4 ** (i % 5), transfer=7 ** (i % 9)) for i in range(40)]
    parts = [work(kernel(body), *launches) for body in BODIES]
    return {name: np.concatenate([part[name] for part in parts]) for name in FEATURES}


def timings(device, truth, noise=0.0):
    """Returns made-up launches, whose times follow the model with the efficiencies `truth`."""
    random, counts = np.random.default_rng(2), varied_work()
    terms = CostTerms(counts, device)
    logs = np.log(terms.seconds(np.array([truth.get(name, 0.0) for name in terms.costs])))
    rows = np.arange(len(logs))
    return fitting.Timings(
        device, counts, logs + random.normal(0, noise, len(rows)), rows // 4, rows, 0 * rows - 1
    )


def test_a_fit_finds_an_unknown_rate_and_its_intervals_cover_the_noise():
    timed = timings(replace(V100, copy_gbps=3), {"lines": np.log(2)}, noise=0.1)
    told = replace(V100, defaults={"copy_gbps": "not known"})
    fitted = learn([replace(timed, device=told)], folds=3).fitted
    found = fitted.estimate(timed.work, told)
    errors = np.abs(np.log(found.seconds) - timed.log_seconds)
    assert fitted.devices[0].figures["copy_gbps"] < 6
    assert np.median(errors) < 0.09
    assert 0.7 < np.mean(errors < found.widths) < 0.9
    stored = {STATE: np.frombuffer(to_bytes(fitted), np.uint8)}
    assert to_bytes(from_weights(stored)) == to_bytes(fitted)


def test_a_damaged_or_newer_state_is_refused():
    def read(old, new):
        text = to_bytes(shipped())
        assert old in text
        return from_weights({STATE: np.frombuffer(text.replace(old, new), np.uint8)})

    with pytest.raises(ValueError, match="not between"):
        read(b'"sharpness": ', b'"sharpness": NaN, "was": ')
    with pytest.raises(UserError, match="version"):
        read(b'"format_version": 2}', b'"format_version": 3}')


def test_no_test_row_changes_what_is_fitted():
    from pytorch_lightning import Trainer

    import zoo
    from zoo.datamodules.splits import Grouped
    from zoo.datamodules.starter.datamodule import StarterCalibrated

    class Altered(StarterCalibrated):
        factors = (1, 1)

        def table(self, platform):
            table = super().table(platform)
            rows = [r for r in table.rows if r.application in ("vector", "heat", "scan", "nbody")]
            for at in self.tested:
                rows[at] = replace(rows[at], costs=tuple(np.multiply(rows[at].costs, self.factors)))
            return replace(table, rows=tuple(rows))

    def state(tested):
        source = Altered()
        source.tested, source.factors = tested, (50, 0.01)
        data = zoo.create_datamodule(
            source, representation="work", split=Grouped(by="application", folds=4)
        )
        task = zoo.create_task("devmap", model="roofline")
        quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
        Trainer(max_epochs=1, enable_model_summary=False, **quiet).fit(task, datamodule=data)
        return to_bytes(task.model.fitted), data.partition.fold

    clean, fold = state(())
    assert state(fold.test)[0] == clean
    assert state(fold.train[:5])[0] != clean

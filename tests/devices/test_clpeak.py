"""Made-up results in each of the layouts that clpeak 2 writes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from zoo.devices.clpeak import choose, from_log
from zoo.devices.logged import complete
from zoo.errors import UserError

CARD = "NVIDIA GeForce RTX 4070"
UNSUPPORTED = "No double precision support"


def run(backend, platform, device, facts=None, **tests):
    """A device under one driver, with each test's metrics."""
    tests = {"single": {"float": 29000}, "memory": {"float4": 480}} | tests
    names = {
        "single": ("Single-precision compute", "gflops"),
        "half": ("Half-precision compute", "gflops"),
        "double": ("Double-precision compute", "gflops"),
        "memory": ("Global memory bandwidth", "gbps"),
        "launch": ("Kernel launch latency", "us"),
    }
    identity = {"backend": backend, "platform": platform, "device": device}
    return identity, facts or {}, {names[test]: metrics for test, metrics in tests.items()}


def entries(runs):
    for identity, _, tests in runs:
        for (title, unit), metrics in tests.items():
            for metric, value in metrics.items():
                test = title.lower().replace("-", "_").replace(" ", "_")
                outcome = {"reason" if isinstance(value, str) else "value": value}
                yield identity | {"test": test, "metric": metric, "unit": unit} | outcome


def as_json(runs):
    devices = [
        identity | {"props": [{"k": key, "v": value} for key, value in facts.items()]}
        for identity, facts, _ in runs
    ]
    return json.dumps({"format_version": 2, "devices": devices, "entries": list(entries(runs))})


def as_csv(runs):
    heads = ["backend", "platform", "device", "test", "metric", "unit", "value", "reason"]
    rows = [",".join(f'"{entry.get(head, "")}"' for head in heads) for entry in entries(runs)]
    return "\n".join([",".join(heads), *rows])


def as_text(runs):
    lines = []
    for identity, facts, tests in runs:
        lines += [f"Backend: {identity['backend']}", f"  Platform 0: {identity['platform']}"]
        lines += [
            f"    Device 0: {identity['device']}",
            *(f"      {k} : {v}" for k, v in facts.items()),
        ]
        for (title, unit), metrics in tests.items():
            lines += [f"      {title} ({unit.upper()})"]
            lines += [f"        {metric} : {value}" for metric, value in metrics.items()]
    return "\n".join(lines)


DRIVERS = [
    run("CUDA", "CUDA", CARD, {"SMs": "46"}, half={"half2": 30000}, launch={"roundtrip": 6}),
    run("OpenCL", "clvk", CARD, memory={"float": 14}, double={"double": UNSUPPORTED}),
    run(
        *("OpenCL", "NVIDIA CUDA", CARD, {"Compute units": "46", "Clock frequency": "2475 MHz"}),
        double={"double": 460},
        launch={"dispatch": 5, "roundtrip": 16},
    ),
]


@pytest.mark.parametrize("layout", [as_json, as_csv, as_text])
def test_the_makers_driver_is_meant_in_every_layout(read, layout):
    card = read(layout(DRIVERS))
    assert (card.memory_gbps, card.double_gflops, card.launch_us) == (480, 460, 16)
    assert card.half_gflops == 30000, "NVIDIA's OpenCL has no halves, and its CUDA has."
    assert (card.architecture.name, card.multiprocessors) == ("ada", 46)
    assert card.cache_bytes == 36 * 2**20 and card.has_doubles
    layered = read(layout(DRIVERS), pick="#1")
    assert layered.memory_gbps == 14 and not layered.has_doubles


@pytest.mark.parametrize("layout", [as_json, as_text])
def test_an_unknown_card_gets_the_architecture_and_the_memory_that_its_log_gives(read, layout):
    facts = {"Arch": "gfx942:sramecc+", "CUs": "80", "VRAM": "1024 MB"}
    card = read(layout([run("ROCm", "ROCm", "Prototype", facts)]))
    assert (card.architecture.name, card.memory_bytes, card.max_group) == ("cdna3", 2**30, 256)


def test_a_card_that_opencl_knows_by_its_architecture_gets_its_name_from_rocm(read):
    rocm = run("ROCm", "ROCm", "AMD Radeon RX 7900 XT", {"Arch": "gfx1100"})
    opencl = run("OpenCL", "AMD Accelerated Parallel Processing", "gfx1100", memory={"float": 700})
    card = read(as_json([rocm, opencl]))
    assert (card.memory_gbps, card.cache_bytes) == (700, 80 * 2**20)


def test_the_class_is_the_logs_or_is_asked_for(read):
    stated = as_json([run("oneAPI", "oneAPI", "Model 7", {"Type": "CPU"})])
    assert read(stated).device_class == "cpu"
    unclear = as_text([run("OpenCL", "Acme", "Model 7")])
    with pytest.raises(UserError, match=r"CPU or a GPU\. Name it as .*log#cpu or as .*log#gpu"):
        read(unclear)
    assert [read(unclear, pick=f"#{kind}").device_class for kind in ("cpu", "gpu")] == [
        "cpu",
        "gpu",
    ]


def test_one_of_several_devices_must_be_picked(read):
    both = as_json([run("Metal", "Metal", "Apple M9"), run("CPU", "CPU", "Apple M9")])
    with pytest.raises(UserError, match=r"several devices: #1 Apple M9 \(Metal\); #2 .*log#1\."):
        read(both)
    assert read(both, pick="#1").device_class == read(both, pick="#gpu").device_class == "gpu"
    assert read(both, pick="#2").device_class == read(both, pick="#cpu").device_class == "cpu"
    cards = as_json([run("CUDA", "CUDA", CARD), run("CUDA", "CUDA", "NVIDIA T4")])
    with pytest.raises(UserError, match="several devices"):
        read(cards, pick="#gpu")
    with pytest.raises(UserError, match="has no device #3"):
        read(both, pick="#3")


def test_the_halved_rate_of_an_older_clpeak_on_an_apple_gpu_is_corrected(read):
    log = [run("OpenCL", "Apple", "Apple M2", single={"float": 1750}, memory={"float": 90})]
    chip = read(as_text(log))
    assert chip.gflops == 3579 and "1750 is too low" in chip.nominal["gflops"]
    assert not chip.has_doubles


@pytest.mark.parametrize("content", ['{"entries": 3}', '{"entries": [3]}', '{"entries": []}'])
def test_json_of_another_layout_is_refused(read, content):
    with pytest.raises(UserError, match="Run clpeak again"):
        read(content)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.booleans(), min_size=40, max_size=40), st.integers(0, 900))
def test_a_log_that_lost_lines_gives_a_profile_or_a_clear_error(kept, length):
    lines = [line for line, keep in zip(as_text(DRIVERS).split("\n"), kept, strict=False) if keep]
    try:
        reading = choose(from_log("\n".join(lines)[:length], "log"), "log")
    except UserError as error:
        assert str(error).startswith("log ")
    else:
        assert complete(reading, "name", "log").gflops > 0

"""Reads the results of clpeak 1 and 2, as text, XML, JSON and CSV, from any back end."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from zoo.devices.profile import slug
from zoo.errors import UserError

REMEDY = "Run clpeak again with all its tests, and save its output: clpeak > device.log"

_TESTS = {
    "memory": r"(global_memory|dram)_bandwidth",
    "single": r"single_precision_compute",
    "double": r"double_precision_compute",
    "half": r"half_precision_compute",
    "integer": r"integer_compute(?!_(fast|char|short|int\d|packed))",
    "copy": r"transfer_bandwidth",
    "launch": r"kernel_launch_latency",
}
# clpeak writes an error code, `inf` or a negative time where a test failed.
_NUMBER = re.compile(r"(\d{1,9}(?:[.,]\d+)?)(?:-\d+)?(?: ?(?:us|mhz))?(?:\s+\(was .*)?", re.I)
_NO_DOUBLES = re.compile(r"no double precision|(float|fp)64 (is )?not supported", re.I)
_LAYERED = re.compile(r"clvk|rusticl|clover|openclon12|beignet|experiment intel gen", re.I)
"""The OpenCL drivers that are not a device's maker's."""
_LAYERED_RANK = 3

# OpenCL's part of a log does not give a device's type.
_CPU = re.compile(
    r"^(pthread|basic|llvmpipe|swiftshader)|\bcpu\b|processor|core\(tm\)|xeon|ryzen|epyc|athlon"
    r"|\bapu\b|many integrated core",
    re.I,
)
_GPU = re.compile(
    r"gpu|graphics|nvidia|geforce|quadro|tesla|radeon|firepro|instinct|gfx\d|\barc\b|iris|mali"
    r"|adreno|apple m\d|powervr|videocore|musa|clover|accelerated parallel processing",
    re.I,
)
_MOST_CPU_FLOPS = 64
"""A CPU's thread does at most two multiply-adds of sixteen floats in a cycle."""


@dataclass
class Reading:
    """What a log says about one device under one driver."""

    device: str
    platform: str = ""
    backend: str = "OpenCL"
    facts: dict[str, str] = field(default_factory=dict)
    """The device's properties, such as `compute_units` and `arch`."""
    tests: dict[str, dict[str, float]] = field(default_factory=dict)
    """The figures that succeeded, such as `tests["single"]["float4"]`."""
    lacks_doubles: bool = False

    def add(self, test: str, metric: str, written: str) -> None:
        """Records one line of a log: a figure of a known test, or a fact if `test` is empty."""
        self.lacks_doubles |= bool(_NO_DOUBLES.search(written))
        if not test:
            self.facts[slug(metric)] = written.strip()
        match = _NUMBER.fullmatch(written.strip())
        if not match or (value := float(match[1].replace(",", "."))) < 1e-3:
            return
        for name, pattern in _TESTS.items():
            if re.match(pattern, slug(test)):
                # Version 2 repeats a CPU's test for each instruction set.
                figures = self.tests.setdefault(name, {})
                figures[slug(metric)] = max(value, figures.get(slug(metric), 0))

    def best(self, test: str, metrics: str) -> float | None:
        """Returns the largest figure of `test` whose name matches the pattern `metrics`."""
        figures = self.tests.get(test, {}).items()
        return max((value for name, value in figures if re.fullmatch(metrics, name)), default=None)

    def fact(self, *names: str) -> float | None:
        """Returns the number with which the first of these facts begins, unless that is 0."""
        matches = (re.match(r"\d{1,9}", self.facts.get(name, "")) for name in names)
        return next((float(match[0]) for match in matches if match and int(match[0])), None)

    @property
    def gflops(self) -> float | None:
        return self.best("single", r"float\d*(_mt)?")

    @property
    def memory_gbps(self) -> float | None:
        return self.best("memory", r"float\d*|read")

    @property
    def units(self) -> float | None:
        return self.fact("compute_units", "sms", "cus", "gpu_cores", "cores")

    @property
    def clock_mhz(self) -> float | None:
        return self.fact("clock_frequency", "clock")

    @property
    def device_class(self) -> str | None:
        """The class that the log states, or else the one that the name or the rate shows."""
        if (stated := self.facts.get("type", self.backend).lower()) in ("cpu", "gpu"):
            return stated
        if self.backend.lower() in ("cuda", "rocm", "metal"):
            return "gpu"
        if _CPU.search(self.device):
            return "cpu"
        cycles = (self.units or 0) * (self.clock_mhz or 0) / 1e3
        is_wide = 0 < 1.5 * _MOST_CPU_FLOPS * cycles < (self.gflops or 0)
        return "gpu" if is_wide or _GPU.search(f"{self.device} {self.platform}") else None

    @property
    def rank(self) -> int:
        """The driver's place: the maker's OpenCL is 0, then its own API, Vulkan and the rest."""
        if _LAYERED.search(self.platform):
            return _LAYERED_RANK
        if self.platform.startswith("Portable Computing") and self.device_class == "gpu":
            return _LAYERED_RANK
        return {"opencl": 0, "vulkan": 2}.get(self.backend.lower(), 1)

    def is_same_device(self, other: "Reading") -> bool:
        """Tells whether two readings are of one card. AMD's OpenCL names it by its architecture."""
        names = [
            {re.sub(r":.*| \(.*", "", name) for name in (r.device, r.facts.get("arch", ""))}
            for r in (self, other)
        ]
        shared = {name for name in names[0] & names[1] if name and not name.startswith("sm_")}
        return bool(shared) and self.device_class == other.device_class


def _from_text(text: str) -> list[Reading]:
    readings: list[Reading] = []
    platform, backend, test = "", "OpenCL", ""
    for line in text.splitlines():
        label, colon, value = (" ".join(part.split()) for part in line[:500].partition(":"))
        key = slug(label)
        if label.startswith("#"):
            continue
        if key == "backend" and not line[:1].isspace():
            backend = platform = value
        elif banner := re.fullmatch(r"=+ (\w+) backend =+", label, re.I):
            backend = platform = banner[1]
        elif colon and re.fullmatch(r"platform(_\d+)?", key):
            platform = value
        elif colon and (start := re.fullmatch(r"(?:(\w+) )?Device(?: \d+)?", label)):
            readings.append(Reading(value, start[1] or platform, start[1] or backend))
            test = ""
        elif not colon:
            # A heading ends with its unit. Drivers print warnings between the lines.
            test = label if re.search(r"\([a-z/]+\)$", label, re.I) else test
            if readings and _NO_DOUBLES.search(label):
                readings[-1].lacks_doubles = True
        elif readings and key == "kernel_launch_latency":
            readings[-1].add(key, "dispatch", value)
        elif readings:
            readings[-1].add(test, label, value)
    return readings


def _from_xml(root: Any) -> Iterator[Reading]:
    for platform in root.iter("platform"):
        for device in platform.iter("device"):
            reading = Reading(device.get("name", "").strip(), platform.get("name", ""))
            for name, value in device.items():
                reading.add("", name, value)
            for test in device:
                reading.add(test.tag, "dispatch", test.text or "")
                for metric in test:
                    reading.add(test.tag, metric.tag, metric.text or "")
            yield reading
    for run in root.iter("run"):
        name, driver, api = (run.get(key, "").strip() for key in ("device", "platform", "backend"))
        reading = Reading(name, driver, api)
        for fact in run.iter("prop"):
            reading.add("", fact.get("name", ""), fact.get("value", ""))
        for test in run.iter("test"):
            for metric in test:
                written = metric.text or metric.get("reason", "")
                reading.add(test.get("name", ""), metric.get("name", ""), written)
        yield reading


def from_log(text: str, where: object) -> list[Reading]:
    """Returns the readings in clpeak's printed output or in its XML."""
    from xml.etree import ElementTree

    if not text.lstrip().startswith("<"):
        return _from_text(text)
    try:
        return list(_from_xml(ElementTree.fromstring(text.strip())))
    except ElementTree.ParseError as error:
        raise UserError(f"{where} is damaged or cut short: {error}. {REMEDY}") from error


def from_rows(rows: Iterable[Mapping[str, Any]]) -> list[Reading]:
    """Returns the readings in the rows of clpeak's CSV. A row without a test gives a fact."""
    readings: dict[tuple[str, ...], Reading] = {}
    for row in rows:
        key = tuple(str(row.get(part, "")).strip() for part in ("device", "platform", "backend"))
        reading = readings.setdefault(key, Reading(key[0], key[1], key[2] or "OpenCL"))
        written = row.get("value") or row.get("reason", "")
        reading.add(str(row.get("test", "")), str(row.get("metric", "")), str(written))
    return list(readings.values())


def from_json(document: Mapping[str, Any], where: object) -> list[Reading]:
    """Returns the readings in clpeak's JSON."""
    try:
        facts = [
            {**device, "metric": fact["k"], "value": fact["v"]}
            for device in document.get("devices", ())
            for fact in device.get("props", ())
        ]
        return from_rows([*document["entries"], *facts])
    except (TypeError, KeyError, AttributeError) as error:
        raise UserError(f"{where} does not have the layout of clpeak's JSON. {REMEDY}") from error


def _usable(readings: Sequence[Reading], where: object) -> list[Reading]:
    """Returns the readings that have the two rates which a profile needs, OpenCL's first."""
    if not readings:
        raise UserError(f"{where} is no profile and no clpeak log: it names no device. {REMEDY}")
    usable = [reading for reading in readings if reading.gflops and reading.memory_gbps]
    if not usable:
        test = "global memory bandwidth" if readings[0].gflops else "single-precision compute"
        raise UserError(f"{where} has no {test} for {readings[0].device[:80]}. {REMEDY}")
    return sorted(usable, key=lambda reading: reading.backend.lower() != "opencl")


def choose(readings: Sequence[Reading], where: object, pick: str = "") -> Reading:
    """Returns the device that `pick` names, such as `2`, `gpu` or `2cpu`, or else the only one.

    Of a device's several readings, that of the maker's driver is taken. The tests and the facts
    that it lacks come from the others.
    """
    usable = _usable(readings, where)
    listing = "; ".join(
        f"#{number} {reading.device:.80} ({reading.platform:.40})"
        for number, reading in enumerate(usable[:16], 1)
    )
    match = re.fullmatch(r"([1-9]\d{0,3})?(cpu|gpu)?", pick.lower())
    number, kind = match.groups() if match else (None, None)
    candidates = usable[int(number) - 1 : int(number)] if number else usable
    if kind and not number:
        candidates = [reading for reading in usable if reading.device_class in (kind, None)]
    if not match or not candidates:
        raise UserError(f"{where} has no device #{pick:.40}. It has {listing}.")
    chosen = min(candidates, key=lambda reading: reading.rank)
    siblings = [r for r in usable if r is chosen or r.is_same_device(chosen)]
    if any(reading not in siblings for reading in candidates):
        raise UserError(
            f"{where} has several devices: {listing}. Name one, as in "
            f"{where}#{usable.index(chosen) + 1}."
        )
    for sibling in sorted(siblings, key=lambda reading: reading.rank):
        if max(sibling.rank, chosen.rank) < _LAYERED_RANK:
            chosen.facts, chosen.tests = sibling.facts | chosen.facts, sibling.tests | chosen.tests
            if chosen.device.startswith("gfx"):
                chosen.device = sibling.device
    if kind:
        chosen.facts["type"] = kind
    if chosen.device_class is None:
        start = f"{where}#{number or ''}"
        raise UserError(
            f"{where} does not say whether {chosen.device:.80} is a CPU or a GPU. "
            f"Name it as {start}cpu or as {start}gpu."
        )
    return chosen

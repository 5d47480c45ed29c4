"""Check on PoCL that the coarsened starter kernels give the output of the originals.

    python benchmarks/coarsening_check.py [KERNEL ...]

Each kernel's middle size in the starter manifest is run at each factor and stride that divides its
launch. Outputs are compared exactly, and failing that within the manifest's tolerance.
"""

import argparse
import itertools
from collections import Counter
from dataclasses import replace

from zoo.coarsening import coarsen, coarsen_launch
from zoo.datamodules.starter import MANIFEST
from zoo.errors import UserError
from zoo.formats.case import Case
from zoo.formats.manifest import read_manifest
from zoo.measure.devices import BOTH_POCL_DEVICES, choose, discover
from zoo.measure.driver import KernelFailure, OpenCLWorker
from zoo.measure.factors import coarsened
from zoo.measure.plan import LocalDevice, Protocol

FACTORS = (2, 4, 8)
STRIDES = (1, 2)
ONCE = Protocol(warmup=1, repeats=1)
VERDICTS = ("equal", "within the tolerance", "refused", "WRONG")


def check(driver: OpenCLWorker, device: LocalDevice, case: Case) -> tuple[str, int, str]:
    """The kernel's verdict, the number of its versions that ran, and any reason."""
    variants = {}
    for factor, stride in itertools.product(FACTORS, STRIDES):
        try:
            launch = coarsen_launch(case.launch, factor, 0, stride)
        except UserError:
            continue
        try:
            kernel = coarsen(case.kernel, factor, 0, stride)
        except UserError as refusal:
            return "refused", 0, str(refusal)
        variants[f"factor {factor}, stride {stride}"] = (device, coarsened(case, kernel, launch))
    reason = ""
    for verdict, original in zip(VERDICTS, [replace(case, tolerance=0), case], strict=False):
        try:
            driver.time_variants({"factor 1": (device, original), **variants}, ONCE)
        except KernelFailure as failure:
            reason = str(failure)
        else:
            return verdict, len(variants), ""
    return "WRONG", len(variants), reason


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="default: all")
    wanted = parser.parse_args().kernels
    by_name: dict[str, list[Case]] = {}
    for case in read_manifest(MANIFEST):
        by_name.setdefault(str(case.kernel.name), []).append(case)
    verdicts, versions = Counter[str](), 0
    with OpenCLWorker() as driver:
        driver.environment |= BOTH_POCL_DEVICES
        device = choose(["serial"], discover(driver))["serial"]
        for name in wanted or by_name:
            sizes = by_name[name]
            verdict, count, reason = check(driver, device, sizes[len(sizes) // 2])
            print(f"{name:<20}{count} versions  {verdict}  {reason}".rstrip(), flush=True)
            verdicts[verdict] += 1
            versions += count
    print(f"{versions} versions ran. Kernels:", ", ".join(f"{verdicts[v]} {v}" for v in VERDICTS))
    return 1 if verdicts["WRONG"] else 0


if __name__ == "__main__":
    raise SystemExit(main())

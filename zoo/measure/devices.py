"""Finds the local devices, and gives the chosen ones the names that become the choices."""

import argparse
import importlib.util
import os
import re
from collections import Counter
from collections.abc import Sequence

from zoo.errors import UserError
from zoo.formats.header import read_choice
from zoo.measure.driver import KernelFailure, OpenCLWorker
from zoo.measure.plan import LocalDevice

POCL = "Portable Computing Language"
BOTH_POCL_DEVICES = {"POCL_DEVICES": "basic pthread"}
DRIVER_HELP = (
    "Install the OpenCL driver of your GPU's vendor, or PoCL, which runs on any CPU:\n"
    "  Debian, Ubuntu   sudo apt-get install pocl-opencl-icd\n"
    "  Fedora           sudo dnf install pocl\n"
    "  conda            conda install -c conda-forge pocl\n"
    '                   export OCL_ICD_VENDORS="$CONDA_PREFIX/etc/OpenCL/vendors"\n'
    "Then check with: zoo measure --list-devices"
)


def discover(driver: OpenCLWorker) -> list[LocalDevice]:
    """Returns all devices. Where all are CPUs, PoCL is asked for its one-thread device too."""
    if importlib.util.find_spec("pyopencl") is None:
        raise UserError(
            "Timing needs PyOpenCL, which is an optional extra. "
            "Run: pip install 'kernel-zoo[measure]'"
        )
    try:
        devices = driver.devices()
        only_cpus = all(device.kind == "cpu" for device in devices)
        has_pocl = any(device.platform == POCL for device in devices)
        if only_cpus and has_pocl and "POCL_DEVICES" not in os.environ:
            driver.stop()
            driver.environment |= BOTH_POCL_DEVICES
            devices = driver.devices()
    except KernelFailure as failure:
        raise UserError(f"OpenCL does not work here: {failure}\n{DRIVER_HELP}") from failure
    return devices


def require_working(devices: Sequence[LocalDevice]) -> None:
    """Says how to get a driver, unless one of the devices can run a kernel."""
    if not devices:
        raise UserError(f"No OpenCL driver was found. {DRIVER_HELP}")
    if all(device.fault for device in devices):
        faults = "".join(f"  {device.description}: {device.fault}\n" for device in devices)
        raise UserError(f"No OpenCL device can run a kernel.\n{faults}{DRIVER_HELP}")


def default_names(devices: Sequence[LocalDevice]) -> dict[str, LocalDevice]:
    """Names the working devices by their kind, or `serial` and `parallel` for PoCL's pair."""
    working = [device for device in devices if not device.fault]

    def one_thread(device: LocalDevice) -> bool:
        return device.platform == POCL and device.name.startswith(("basic", "cpu-minimal"))

    paired = any(map(one_thread, working))
    names = [
        ("serial" if one_thread(device) else "parallel")
        if paired and device.platform == POCL and device.kind == "cpu"
        else device.kind
        for device in working
    ]
    seen = Counter[str]()
    named = {}
    for name, device in zip(names, working, strict=True):
        seen[name] += 1
        named[f"{name}{seen[name]}" if names.count(name) > 1 else name] = device
    return named


def _select(wanted: str, devices: Sequence[LocalDevice]) -> LocalDevice:
    defaults = default_names(devices)
    matches = (
        [device for device in devices if device.id == wanted]
        or [device for name, device in defaults.items() if name == wanted.lower()]
        or [device for device in defaults.values() if wanted.lower() in device.name.lower()]
    )
    if len(matches) != 1:
        listing = "".join(f"\n  {d.id}  {d.description}" for d in matches or defaults.values())
        problem = "Several devices match" if matches else "No working device matches"
        raise UserError(f"{problem} '{wanted}'. Choose by number from:{listing}")
    if matches[0].fault:
        raise UserError(f"Device {wanted} cannot run a kernel: {matches[0].fault}")
    return matches[0]


def add_device_option(parser: argparse.ArgumentParser) -> None:
    """Adds the option whose words `choose` takes."""
    parser.add_argument(
        "--device",
        action="append",
        default=[],
        metavar="[NAME=]DEVICE",
        help="a number from zoo measure --list-devices, or part of a name; repeat for each "
        "(default: all)",
    )


def choose(requests: Sequence[str], devices: Sequence[LocalDevice]) -> dict[str, LocalDevice]:
    """Returns the devices that `[NAME=]DEVICE` words ask for, or else all that work."""
    require_working(devices)
    defaults = default_names(devices)
    chosen: dict[str, LocalDevice] = {}
    for request in requests:
        name, _, wanted = request.rpartition("=")
        device = _select(wanted.strip(), devices)
        name = name.strip().lower() or next(n for n, d in defaults.items() if d == device)
        if not re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", name):
            raise UserError(f"'{name}' cannot name a column. Use letters, digits and underscores.")
        if read_choice(name)[0] != name.upper():
            raise UserError(f"Part of '{name}' would be read as a statistic or a unit. Rename it.")
        if name in chosen or device in chosen.values():
            raise UserError(f"--device {request} repeats a name or a device. Give each once.")
        chosen[name] = device
    return chosen or defaults

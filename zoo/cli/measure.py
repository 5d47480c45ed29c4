"""`zoo measure`: time kernels on the local OpenCL devices, and write a CSV to train on."""

import argparse
import logging
import math
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from zoo import errors
from zoo.cli.columns import print_columns
from zoo.cli.inputs import add_build_options, gather
from zoo.cli.launches import read_factors
from zoo.cli.messages import say
from zoo.coarsening.geometry import Merge
from zoo.datamodules.starter import MANIFEST
from zoo.errors import UserError
from zoo.formats.case import Case
from zoo.formats.fingerprints import OPTIONS
from zoo.formats.manifest import read_manifest
from zoo.formats.measurements import noisy, read_measurements
from zoo.formats.sources import relative
from zoo.measure.comparison import agreement, labels
from zoo.measure.devices import add_device_option, choose, default_names, discover, require_working
from zoo.measure.driver import KernelFailure, OpenCLWorker
from zoo.measure.factors import FactorFile
from zoo.measure.output import MeasurementFile, locked
from zoo.measure.plan import Protocol
from zoo.measure.scaffold import HEAD, scaffold
from zoo.system.files import add_force, from_home, guard_output, output_file, write_output
from zoo.system.progress import track
from zoo.system.worker import WorkerTimeout

log = logging.getLogger(__name__)

EXAMPLE = """\
a manifest:
  kernels:
    - source: kernels/saxpy.cl
      sizes: [1024, 65536, 1048576]     # values of n
      global: n
      wgsizes: [64, 256]
      args:
        x: in float[n]
        y: inout float[n]
        alpha: float = 2.5

Running the same command again measures only what is missing or has changed."""
LONGEST_TIMEOUT = 7 * 24 * 3600.0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo measure",
        description="Time kernels on the local OpenCL devices, for datamodule=csv.",
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    action = parser.add_mutually_exclusive_group(required=True).add_argument
    action("manifest", nargs="?", help="a YAML file, or 'starter' for the bundled kernels")
    action("--list-devices", action="store_true", help="show the devices and their default names")
    action("--compare", nargs=2, type=Path, metavar="CSV", help="count the labels that two share")
    action("--scaffold", nargs="+", dest="files", metavar="PATH", help="draft a manifest for these")
    option = parser.add_argument
    option("-o", "--output", metavar="FILE", help="default: the manifest's name, as .csv")
    add_device_option(parser)
    option("--factors", metavar="1,2,4,8", help="time these coarsening factors, on one device")
    option("--dimension", type=int, metavar="D", help="with --factors: as in zoo coarsen (0)")
    option("--stride", type=int, metavar="S", help="with --factors: as in zoo coarsen (1)")
    for name, kind, purpose in (
        ("warmup", int, "runs before the timed ones"),
        ("repeats", int, "timed runs"),
        ("timeout", float, "seconds allowed for one build or run"),
    ):
        default = getattr(Protocol(), name)
        option(
            f"--{name}", type=kind, default=default, metavar="N", help=f"{purpose} ({default:g})"
        )
    option("--restart", action="store_true", help="overwrite the output and measure everything")
    add_force(parser)
    compiling = add_build_options(parser)
    compiling.title = "compiling, with --scaffold"
    compiling.add_argument("--kernel", metavar="NAME", help="default: every kernel")
    return parser


def _coarsenings(options: argparse.Namespace) -> list[Merge]:
    """Returns the coarsenings to time, if any. The first has factor 1, to check the others by."""
    given = {k: v for k in ("dimension", "stride") if (v := getattr(options, k)) is not None}
    if options.factors is None:
        if given:
            raise UserError(f"--{min(given)} says how to coarsen. Add --factors 1,2,4,8.")
        return []
    if options.manifest is None:
        raise UserError("--factors needs a manifest to measure.")
    coarsenings = [Merge(factor, **given) for factor in sorted({1, *read_factors(options.factors)})]
    if len(coarsenings) < 2:
        raise UserError("--factors needs a factor above 1 to compare, as in 1,2,4,8.")
    return coarsenings


def _list_devices() -> None:
    with OpenCLWorker() as driver:
        devices = discover(driver)
    require_working(devices)
    names = {device: name for name, device in default_names(devices).items()}
    for device in devices:
        fault = f"\n{'':17}cannot run a kernel: {device.fault}" if device.fault else ""
        print(f"{device.id:<5}{names.get(device, '-'):<12}{device.description}{fault}")


def _measure(times_file: MeasurementFile, driver: OpenCLWorker) -> int:
    """Measures the launches that the file lacks, and returns the number of failures."""
    pending, failures = times_file.pending(), 0
    for choice, device in times_file.devices.items():
        say(f"{choice}: {device.description}")
    say(f"{len(pending)} to measure, {len(times_file.finished)} already done.")
    times_file.save()
    try:
        with track("Measuring", len(pending)) as advance:
            for fingerprint, case in pending.items():
                try:
                    times_file.record(fingerprint, times_file.time(driver, case))
                except KernelFailure as failure:
                    failures += 1
                    is_stopped = isinstance(failure.__cause__, WorkerTimeout)
                    remedy = " If it is slow and not hung, raise --timeout." if is_stopped else ""
                    log.error("%s was not measured: %s%s", case.title, failure, remedy)
                advance(1)
    finally:
        times_file.save()
    return failures


def _show_times(times_file: MeasurementFile) -> None:
    measured, rows, close = read_measurements(times_file.path), [], 0
    for line in measured.lines:
        row = {name: line.cells.get(name, "-") for name in ("kernel", "size", "local")}
        for choice, cost, spread in zip(measured.choices, line.costs, line.spreads, strict=True):
            time = "-" if math.isnan(cost) else f"{cost:.4g} ({spread:.2g})"
            row[f"{choice.lower()}, ms (spread)"] = time
        close += (is_close := noisy(line.costs, line.spreads))
        rows.append(row | {"": "*" * is_close})
    print_columns(rows)
    if close:
        log.warning(
            "In %d of the rows, marked *, the spread is larger than the gap between the two best "
            "choices, so the label could be chance. Use an idle machine, or more --repeats.",
            close,
        )


def _summarise(times_file: MeasurementFile, failures: int) -> None:
    if times_file.finished:
        _show_times(times_file)
    print(f"{times_file.path}: {len(times_file.finished)} measured, {failures} failed.")
    if len(times_file.choices) < 2:
        log.warning("Training needs two or more devices to choose from, and this file has one.")
    elif times_file.finished:
        wins = Counter(labels(times_file.path).values())
        print(
            "Fastest: " + ", ".join(f"{c} on {wins[c.upper()]}" for c in times_file.choices) + "."
        )
        path = shlex.quote(f"datamodule.path={times_file.path}")
        command = f"zoo task={times_file.task} model=fusion datamodule=csv {path}"
        say(f"Train on it with: {command}")


def _scaffold(options: argparse.Namespace) -> int:
    if "-" in options.files:
        raise UserError("A manifest names its kernels' files. Save the kernel, and give its path.")
    inputs = gather(options)
    output = None if options.output is None else output_file(options.output, "--output")
    if output:
        # An earlier draft may have been edited since.
        guard_output(output, "empty", lambda head: False, force=options.force)
    drafts = scaffold(inputs.kernels, output.parent if output else Path())
    entries = errors.successes(drafts)
    if entries and output:
        write_output(output, HEAD + "\n".join(entries))
    elif entries:
        print(HEAD + "\n".join(entries), end="")
    return inputs.finish(len(entries), errors.failures(drafts))


def _refuse_unused(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    """Refuses an option that belongs to another action, which would silently be dropped."""
    manifest, files = options.manifest is not None, options.files is not None
    for names, is_used, needs in (
        (("device", "warmup", "repeats", "timeout", "restart"), manifest, "a manifest to measure"),
        (("flags", "kernel"), files, "--scaffold"),
        (("output", "force"), manifest or files, "a manifest to measure, or --scaffold"),
    ):
        for name in names:
            if not is_used and getattr(options, name) != parser.get_default(name):
                shown = "A compiler's flag" if name == "flags" else f"--{name}"
                raise UserError(f"{shown} needs {needs}. Leave it out.")
    if options.force and not (options.restart or options.files):
        raise UserError("--force lets --restart replace a file of another kind. Add --restart.")


def _given(parser: argparse.ArgumentParser, options: argparse.Namespace) -> Iterator[str]:
    """Yields the options that a second measurement must repeat, as words of a command."""
    for name in OPTIONS:
        if (given := getattr(options, name)) != parser.get_default(name):
            values = given if isinstance(given, list) else [given]
            yield from (f"--{name}={value}" for value in values)


def _check_runnable(cases: Sequence[Case]) -> None:
    """Refuses what only an estimate can take from a manifest."""
    for case in cases:
        if case.kernel.source.language != "cl":
            raise UserError(f"{case.title}: drivers need OpenCL C. zoo predict and tune take CUDA.")
        if case.shared:
            raise UserError(f"{case.title}: OpenCL has no 'shared'. Declare a local argument.")
    if any(case.launches > 1 for case in cases):
        log.warning("Each line has the time of one launch, whatever its entry's 'launches' are.")


def _compare(first: Path, second: Path) -> None:
    rows = agreement(first, second)
    rest = f" {rows.unmatched} more are in only one of the files." if rows.unmatched else ""
    share = rows.same / rows.shared
    print(f"{rows.same} of {rows.shared} rows have the same label ({share:.1%}).{rest}")


def _run_manifest(options: argparse.Namespace, coarsenings: Sequence[Merge], repeat: str) -> int:
    """Measures a manifest. `repeat` holds the options that would measure it again."""
    if min(options.warmup, options.repeats) < 1 or math.isnan(options.timeout):
        raise UserError("--warmup and --repeats must be 1 or more, and --timeout a number.")
    if options.timeout <= 0:
        raise UserError("--timeout must be more than 0 seconds.")
    protocol = Protocol(options.warmup, options.repeats, min(options.timeout, LONGEST_TIMEOUT))
    named = from_home(options.manifest)
    manifest = MANIFEST if options.manifest == "starter" and not named.is_file() else named
    cases = read_manifest(manifest)
    _check_runnable(cases)
    output = output_file(options.output or str(named.with_suffix(".csv")), "--output")
    inputs = {manifest, *(Path(case.kernel.source.path) for case in cases)}

    def is_own(head: bytes) -> bool:
        # Resuming reads the whole file, and says more exactly why it cannot go on.
        return not options.restart or b"format_version,fingerprint" in head.replace(b";", b",")

    guard_output(output, "a file of zoo measure", is_own, inputs, options.force)
    with locked(output), OpenCLWorker() as driver:
        plan = (output, cases, choose(options.device, discover(driver)), protocol)
        times_file = FactorFile(*plan, coarsenings) if coarsenings else MeasurementFile(*plan)
        origin = relative(named.resolve(), output.parent) if manifest is named else "starter"
        times_file.origin = {"manifest": origin, "options": repeat}
        if not options.restart:
            times_file.resume()
        failures = _measure(times_file, driver)
        _summarise(times_file, failures)
    return 1 if failures else 0


def main(arguments: list[str]) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    coarsenings = _coarsenings(options)
    options.factors = ",".join(str(how.factor) for how in coarsenings) or None
    _refuse_unused(parser, options)
    if options.files:
        return _scaffold(options)
    if options.compare:
        _compare(*options.compare)
    elif options.list_devices:
        _list_devices()
    else:
        return _run_manifest(options, coarsenings, shlex.join(_given(parser, options)))
    return 0

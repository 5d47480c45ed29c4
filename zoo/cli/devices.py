"""`zoo devices`: list and show the device profiles, and calibrate this machine's devices."""

import argparse
import json
import shlex
from collections.abc import Mapping
from pathlib import Path

from zoo.cli.columns import print_columns, print_lines
from zoo.cli.messages import say
from zoo.devices.catalogue import (
    calibrated_dir,
    calibrated_profiles,
    filtered,
    read_profile,
    resolve,
    shipped_profiles,
)
from zoo.devices.profile import Profile, to_document, to_json
from zoo.errors import UserError
from zoo.measure.calibration import calibrate
from zoo.measure.devices import add_device_option, choose, discover
from zoo.measure.driver import KernelFailure, OpenCLWorker
from zoo.system.files import from_home, guard_output, keep_backup, write_output
from zoo.system.sizes import format_size


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="zoo devices", description="The devices that zoo predict --devices can estimate."
    )
    actions = parser.add_subparsers(dest="action", required=True)
    listing = actions.add_parser("list", help="show the shipped and the calibrated profiles")
    listing.add_argument("words", nargs="*", help="only those that match, such as a100 or rdna3")
    listing.add_argument("--json", action="store_true", help="print every figure, with its source")
    showing = actions.add_parser("show", help="show one device's figures, each with its origin")
    showing.add_argument("words", nargs="+", metavar="device", help="a name, or a file")
    calibration = actions.add_parser(
        "calibrate",
        help="time microbenchmarks on the local OpenCL devices, and keep a profile of each",
    )
    option = calibration.add_argument
    option("-o", "--output", metavar="DIR", help="write them there, and not for zoo predict")
    add_device_option(calibration)
    option("--quick", action="store_true", help="rough figures in seconds, to try a driver")
    option(
        "--force",
        action="store_true",
        help="let --quick replace a full calibration, and a profile a file of another kind",
    )
    return parser


def _row(profile: Profile) -> dict[str, str]:
    def figure(name: str) -> str:
        value = getattr(profile, name)
        mark = "*" if name in profile.defaults else "n" if name in profile.nominal else ""
        return f"{value:.{0 if value >= 100 else 1}f}{mark}"

    return {
        "name": profile.name,
        "class": profile.device_class,
        "GFLOPS": figure("gflops"),
        "memory GB/s": figure("memory_gbps"),
        "copy GB/s": figure("copy_gbps"),
        "launch us": figure("launch_us"),
        "device": profile.description + " (quick)" * profile.is_quick,
    }


def _list(text: str, as_json: bool) -> None:
    calibrated = calibrated_profiles()
    profiles = [*shipped_profiles(), *calibrated]
    profiles = filtered(text, profiles) if text.strip() else profiles
    if as_json:
        documents = [
            to_document(profile) | {"origin": "shipped" if profile.is_shipped else "calibrated"}
            for profile in profiles
        ]
        print(json.dumps(documents, indent=2))
        return
    print_columns([_row(profile) for profile in profiles])
    say("n From nominal figures. * Wholly or partly typical. The rest was measured.")
    say("For every figure of one device, and its source, run: zoo devices show NAME")
    if names := ", ".join(profile.name for profile in calibrated):
        say(f"Calibrated on this machine: {names}, in {calibrated_dir()}.")
    else:
        say("To add this machine's devices, run: zoo devices calibrate")


def _figure_rows(figures: Mapping[str, object], origins: Mapping[str, str]) -> list[dict[str, str]]:
    def shown(name: str, value: object) -> str:
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, int | float):
            return format_size(value) if name.endswith("_bytes") else f"{value:g}"
        return str(value or "none")

    return [
        {"figure": name, "value": shown(name, value), "origin": origins[name]}
        for name, value in figures.items()
        if name in origins and value is not None
    ]


def _show(word: str) -> None:
    profile, note = resolve(word)
    print_lines([profile.description or profile.name, profile.source, ""])
    print_columns(_figure_rows(vars(profile) | dict(profile.measured), profile.origins))
    if profile.device_class == "gpu":
        architecture = profile.architecture
        print_lines(
            ["", f"One multiprocessor of {architecture.name}: {architecture.description}", ""]
        )
        print_columns(_figure_rows(vars(architecture), architecture.origins))
    if note:
        say(note)


def _refuse_loss(path: Path) -> None:
    """Refuses a quick calibration in place of a full one."""
    try:
        is_full = path.is_file() and not read_profile(path).is_quick
    except UserError:
        return  # A damaged profile serves nobody, and its backup is kept.
    if is_full:
        raise UserError(
            f"{path} holds a full calibration, which --quick would replace with rough figures. "
            "Give another name with --device NAME=DEVICE or another folder with -o, or add --force."
        )


def _save(path: Path, profile: Profile) -> None:
    if path.is_file() and path.stat().st_size:
        say(f"The old profile is kept as {keep_backup(path)}.")
    write_output(path, to_json(profile))


def _calibrate(options: argparse.Namespace) -> int:
    folder = from_home(options.output) if options.output is not None else calibrated_dir()
    done = []
    with OpenCLWorker() as driver:
        devices = choose(options.device, discover(driver))
        paths = {name: folder / f"{name}.json" for name in devices}
        for path in paths.values():
            guard_output(path, "a device profile", _is_profile, force=options.force)
            if options.quick and not options.force:
                _refuse_loss(path)
        folder.mkdir(parents=True, exist_ok=True)
        for name, device in devices.items():
            say(f"{name}: {device.description}")
            try:
                done.append(calibrate(driver, name, device, options.quick))
            except KernelFailure as failure:
                say(f"error: {name} was not calibrated: {failure}")
            else:
                _save(paths[name], done[-1])
    if done:
        print_columns([_row(profile) for profile in done])
        words = ",".join(p.name if options.output is None else str(paths[p.name]) for p in done)
        command = f"zoo predict --devices {shlex.quote(words)} ..."
        say(f"Saved in {folder.resolve()}. Use them with: {command}")
    return 0 if len(done) == len(devices) else 1


def _is_profile(head: bytes) -> bool:
    return b'"device_class"' in head and b'"format_version"' in head


def main(arguments: list[str]) -> int:
    options = _parser().parse_args(arguments)
    if options.action == "calibrate":
        return _calibrate(options)
    if options.action == "show":
        _show(" ".join(options.words))
    else:
        _list(" ".join(options.words), options.json)
    return 0

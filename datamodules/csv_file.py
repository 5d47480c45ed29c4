"""A user's own measurements, in a CSV. docs/formats.md describes the format."""

import hashlib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from zoo.datamodules.base import DataModule
from zoo.devices.catalogue import find_profile
from zoo.devices.profile import Profile, to_json
from zoo.errors import UserError, unknown
from zoo.formats.faults import Fault, report
from zoo.formats.fingerprints import digest_in, match_lines, remeasuring
from zoo.formats.header import read_column
from zoo.formats.manifest import read_manifest
from zoo.formats.measurements import Measurements, noisy, read_measurements
from zoo.formats.sources import Reference, find_kernels, relative
from zoo.kernel import Kernel
from zoo.representations.base import Representation, Value
from zoo.representations.work import Work
from zoo.system.files import file_checksum, from_home
from zoo.system.words import abridged, counted
from zoo.table import Row, Table, are_factors

Devices = Mapping[str, str] | Sequence[str] | str


@dataclass(frozen=True)
class _Loaded:
    table: Table
    kernels: Mapping[str, Kernel]
    checksums: Mapping[str, str]
    noisy: Sequence[int]
    """The lines whose label could be chance."""
    comments: Sequence[int]
    unfit_for_work: str
    """Why `work` would be set beside costs that it does not explain, if it would."""


def _unfit_for_work(measured: Measurements) -> str:
    """Returns why the work counts would not explain these costs, or nothing if they would."""
    if measured.cost == "energy" and not measured.unit:
        return "its energies have no unit. Add one to their headers, as in energy_gpu_J."
    coarsenings = {
        (e.cells.get("dimension") or "0", e.cells.get("stride") or "1") for e in measured.lines
    }
    if are_factors(measured.choices) and coarsenings != {("0", "1")}:
        return "it counts factors along dimension 0 with stride 1. Measure so, or use fusion."
    return ""


def _stale_by_manifest(
    manifest: Path, measured: Measurements, codes: Mapping[int, str]
) -> set[int]:
    """Returns the lines that repeat a launch of `manifest`, but with another fingerprint."""
    try:
        cases = read_manifest(manifest)
    except UserError:
        return set()
    return {
        match.line.number
        for case, match in zip(cases, match_lines(cases, measured), strict=True)
        if match
        and match.is_stale
        and (codes[match.line.number], match.line.aux.get("transfer")) == (case.code, case.transfer)
    }


def _stale(path: Path, measured: Measurements, codes: Mapping[int, str]) -> list[Fault]:
    """Returns a fault for each line that was timed on other code than `codes` has for it.

    A line without a `code_digest` can be checked only against the manifest beside its file.
    """
    digests = {line.number: digest_in(line, "code_digest") for line in measured.lines}
    stale = {number for number, code in codes.items() if not code.startswith(digests[number])}
    beside = [path.with_suffix(suffix) for suffix in (".yaml", ".yml")]
    manifest = next(filter(Path.is_file, beside), None)
    if manifest and "fingerprint" in measured.columns and not all(digests.values()):
        unchecked = {number for number, digest in digests.items() if not digest}
        stale |= _stale_by_manifest(manifest, measured, codes) & unchecked
    cause = "the times are stale: the kernel, a header or a flag changed after they were measured."
    return [
        Fault(line.number, f"{cause} {remeasuring(path, line, manifest or Path('MANIFEST'))}")
        for line in measured.lines
        if line.number in stale
    ]


def _pair(choices: Sequence[str], devices: Devices) -> dict[str, Profile]:
    """Returns each choice's profile: the one given for it, or that of its name or its class."""
    if isinstance(devices, Mapping):
        given = {str(key).upper(): find_profile(str(word)) for key, word in devices.items()}
        if extra := [key for key in given if key not in choices]:
            raise unknown("choice in datamodule.devices", extra[0], choices)
        pairs = list(given.items())
    else:
        words = devices if isinstance(devices, list | tuple) else str(devices).split(",")
        profiles = [find_profile(str(word)) for word in words]
        if len(profiles) == 1 and are_factors(choices):  # Factors share one device.
            return {profiles[0].name: profiles[0]}
        named = [(read_column(f"runtime_{p.name}").choice, p) for p in profiles]
        pairs = [(name if name in choices else p.device_class.upper(), p) for name, p in named]
    if sorted(name for name, _ in pairs) != sorted(choices):
        example = ",".join(f"{choice.lower()}:DEVICE" for choice in choices[:3])
        raise UserError(
            f"datamodule.devices needs one device for each of the choices {abridged(choices)}. "
            f"Write it like 'datamodule.devices={{{example}}}'."
        )
    return {choice: dict(pairs)[choice] for choice in choices}


class CsvFile(DataModule):
    """The measurements in the CSV at `path`.

    `flags` go to every kernel, before those of its line. `cost` (`runtime` or `energy`) and
    `decimal` (`point` or `comma`) are needed only for a file that could be read both ways.
    `devices` gives the profile of each choice, by its name or its path.
    """

    credit = "The user's own measurements."
    may_be_stale = True
    """Whether its kernels can have been edited since they were timed."""

    def __init__(
        self,
        path: Path | str | None,
        platform: str = "local",
        flags: str = "",
        cost: str | None = None,
        decimal: str | None = None,
        devices: Devices | None = None,
    ) -> None:
        super().__init__()
        if path is None:
            raise UserError("datamodule=csv needs a file. Add datamodule.path=FILE.")
        self.path = from_home(str(path))
        self.platforms = (str(platform),)
        self.flags, self.cost, self.decimal = flags, cost, decimal
        self._devices = devices

    @cached_property
    def _loaded(self) -> _Loaded:
        measured = read_measurements(self.path, self.cost, self.decimal)
        lines = [line for line in measured.lines if line.cells.get("source")]
        references = [
            Reference(
                line.cells["source"],
                line.cells.get("kernel", ""),
                f"{self.flags or ''} {line.cells.get('flags', '')}".strip(),
            )
            for line in lines
        ]
        spellings: dict[str, str] = {}

        def group(name: str) -> str:
            # As two groups, Blur and blur could fall on both sides of a split.
            key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
            return spellings.setdefault(key, name)

        results = find_kernels(self.path.parent, references)
        faults, rows, files = list(measured.faults), [], {self.path.resolve()}
        kernels: dict[str, Kernel] = {}
        codes: dict[int, str] = {}
        for index, (line, reference) in enumerate(zip(lines, references, strict=True)):
            resolved = results[reference]
            if isinstance(resolved, UserError):
                faults.append(Fault(line.number, str(resolved)))
                continue
            kernels.setdefault(resolved.code, resolved.kernel)
            codes[line.number] = resolved.code
            files.update(resolved.files)
            groups = (group(line.cells.get("application", "")), group(line.cells.get("suite", "")))
            row = Row(
                index, str(resolved.kernel.name), resolved.code, line.costs, *groups, line.aux
            )
            rows.append(replace(row, launch=line.launch, space=group(line.cells.get("space", ""))))
        if self.may_be_stale and not faults:
            faults = _stale(self.path, measured, codes)
        if faults:
            raise report(self.path, faults)
        checksums = {
            relative(file, self.path.parent): file_checksum(file) for file in sorted(files)
        }
        table = Table(self.platforms[0], measured.choices, tuple(rows), measured.unit)
        close = [line.number for line in lines if noisy(line.costs, line.spreads)]
        return _Loaded(
            table, kernels, checksums, close, measured.comments, _unfit_for_work(measured)
        )

    @cached_property
    def _profiles(self) -> tuple[Profile, ...]:
        paired = _pair(self._loaded.table.choices, self._devices) if self._devices else {}
        return tuple(replace(profile, name=name) for name, profile in paired.items())

    def table(self, platform: str) -> Table:
        self._check_platform(platform)
        self.devices(platform)  # A model that asks for none must not hide a faulty setting.
        return self._loaded.table

    def devices(self, platform: str) -> tuple[Profile, ...]:
        return self._profiles

    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        return [self._loaded.kernels[code] for code in codes]

    def represent(self, representation: Representation, rows: Sequence[Row]) -> list[Value]:
        if isinstance(representation, Work) and (why := self._loaded.unfit_for_work):
            raise UserError(f"representation=work cannot be used on {self.path.name}: {why}")
        return super().represent(representation, rows)

    def checksums(self) -> Mapping[str, str]:
        """Returns the checksums of files and profiles, so a new calibration makes a new job."""
        profiles = {
            f"device {profile.name}": hashlib.sha256(to_json(profile).encode()).hexdigest()
            for profile in self._profiles
        }
        return {**self._loaded.checksums, **profiles}

    def notes(self, table: Table) -> list[str]:
        name, loaded = self.path.name, self._loaded
        notes = [
            f"Read {counted(len(table.rows), 'row')} of {name}, with the "
            f"choices {abridged(table.choices)}, in {table.unit or 'no stated unit'}."
        ]
        if loaded.comments:
            notes.append(f"These lines of {name} are comments: {abridged(loaded.comments)}.")
        if loaded.noisy:
            notes.append(
                f"In {len(loaded.noisy):,} of the rows of {name}, the spread is larger than the "
                f"gap between the two best choices, so the label could be chance (lines "
                f"{abridged(loaded.noisy)}). Measure them on an idle machine, with more --repeats."
            )
        if len(winners := {table.choices[row.label] for row in table.rows}) == 1:
            notes.append(f"{winners.pop()} wins every row of {name}, so there is nothing to learn.")
        return notes

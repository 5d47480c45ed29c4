"""1,000 machine-generated kernels: to pretrain on without labels, and timed on two systems."""

import re
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import PurePosixPath

from zoo.datamodules.base import DataModule
from zoo.datamodules.pinned import checksums_of, read_lines
from zoo.devices.catalogue import find_profile
from zoo.devices.defaults import unmeasured
from zoo.devices.profile import Profile
from zoo.kernel import Kernel, Launch, Source
from zoo.system.download import RemoteFile, fetch
from zoo.system.text import decode
from zoo.table import Row, Table

_published = partial(
    RemoteFile,
    "ChrisCummins/paper-synthesizing-benchmarks",
    "0abaa99e75b28829e2823d5cc026e34ba8f418ec",
)
ARCHIVE = _published(
    "data/clgen-1000.tar.bz2", "0bbd1b737f2537305e4db09b2971a5fa848b7c3a978bff6b570f45d1a488a72c"
)
TIMINGS = {
    "amd": _published(
        "data/amd-clgen.csv", "276a517cd0710519f2c1f0afd23ae46110451fb1378553635a701f516d4c5ea7"
    ),
    "nvidia": _published(
        "data/nvidia-clgen.csv", "bcdc6a07383973387f05310a2900ecd72f6402fbf26b4503ea52b08db7b2fa26"
    ),
}
CREDIT = (
    "The CLgen kernels of Cummins, Petoumenos, Wang and Leather (CGO 2017), published without a "
    "licence at https://github.com/ChrisCummins/paper-synthesizing-benchmarks."
)
_KERNEL = "A"
_SIGNATURE = re.compile(rf"\bvoid {_KERNEL}\(([^)]*)\)")
_INTEGER = re.compile(r"\bu?int (\w+)\s*(?:,|$)")


def clgen_sources() -> list[Source]:
    """Returns each kernel's source, by name. The archive is read in memory, never unpacked."""
    sources = []
    with tarfile.open(fetch(ARCHIVE)) as archive:
        for member in archive:
            name = PurePosixPath(member.name).name
            if member.isfile() and name.endswith(".cl") and (file := archive.extractfile(member)):
                sources.append(Source(decode(file.read(), name), path=name))
    return sorted(sources, key=lambda source: source.path)


def _gtx_970() -> Profile:
    larger, share = find_profile("geforce_gtx_980"), 13 / 16
    return replace(
        larger,
        name="geforce_gtx_970",
        units=13,
        multiprocessors=13,
        gflops=larger.gflops * share,
        scalar_gflops=larger.scalar_gflops * share,
        double_gflops=larger.double_gflops * share,
        half_gflops=larger.half_gflops * share,
        integer_gops=larger.integer_gops * share,
        watts=None,
        description="GeForce GTX 970: the GTX 980's rates, for 13 of its 16 compute units",
    )


class Clgen(DataModule):
    """A Tahiti 7970 and a GTX 970, each against a Core i7-3820. A file is an application.

    The authors' driver gave every integer argument the value of the global size.
    """

    credit = CREDIT
    default_task = "devmap"
    platforms = tuple(TIMINGS)

    @cached_property
    def _sources(self) -> dict[str, Source]:
        return {source.path: source for source in clgen_sources()}

    def table(self, platform: str) -> Table:
        self._check_platform(platform)
        integers = {
            path: _INTEGER.findall(_SIGNATURE.findall(source.text)[0])
            for path, source in self._sources.items()
        }
        # Ten pairs of files differ only in their white space.
        twins = {"".join(source.text.split()): path for path, source in self._sources.items()}
        families = {
            path: (twins["".join(source.text.split())],) for path, source in self._sources.items()
        }
        rows = []
        for index, line in enumerate(read_lines(TIMINGS[platform])):
            path = line["benchmark"].removesuffix(f"-{_KERNEL}")
            size, group, transfer = (int(line[key]) for key in ("dataset", "wgsize", "transfer"))
            args = dict.fromkeys(integers[path], size)
            rows.append(
                Row(
                    index=index,
                    name=line["benchmark"],
                    code=path,
                    costs=(float(line["runtime_cpu"]), float(line["runtime_gpu"])),
                    application=path,
                    aux={"transfer": float(transfer), "wgsize": float(group)},
                    launch=Launch((size,), (group,), args, transfer),
                    families=families[path],
                )
            )
        return Table(platform, ("CPU", "GPU"), tuple(rows), unit="ms")

    def kernels(self, codes: Sequence[str]) -> list[Kernel]:
        return [Kernel(self._sources[code], _KERNEL) for code in codes]

    def checksums(self) -> Mapping[str, str]:
        return checksums_of([ARCHIVE, *TIMINGS.values()])

    def devices(self, platform: str) -> tuple[Profile, ...]:
        # The paper gives four cores, 3.6 GHz and 105 GFLOPS.
        known = {"units": 8, "clock_mhz": 3600, "gflops": 105, "cache_bytes": 10 * 2**20}
        cpu = unmeasured("core_i7_3820", "cpu", known)
        return cpu, find_profile("tahiti") if platform == "amd" else _gtx_970()

    def notes(self, table: Table) -> list[str]:
        return ["CLgen's kernels are small: their times show launching and copying, not computing."]

"""Reads the problems to tune from options, from a manifest or from a T1 file."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from zoo.errors import UserError, unknown
from zoo.formats.manifest import read_problems
from zoo.formats.space import (
    AUTO,
    FACTOR,
    GROUP,
    Configuration,
    Problem,
    Space,
    check_parameter,
    macros,
    names_in,
    read_setting,
)
from zoo.formats.t1 import read_t1
from zoo.frontend.includes import find_headers
from zoo.frontend.kernels import is_called
from zoo.frontend.lexing import without_comments
from zoo.kernel import Kernel, Launch, Source
from zoo.prediction.options import LaunchOptions, is_manifest, one_or_more, shape, whole_number
from zoo.prediction.queries import launch_by_kernel
from zoo.system.sizes import format_shape
from zoo.system.words import listed


def is_space_file(code: object) -> bool:
    """Tells whether `code` names a manifest or a T1 file, and not a kernel's file."""
    is_path = isinstance(code, str | os.PathLike)
    return is_manifest(code) or (is_path and str(code).lower().endswith(".json"))


def alternatives(option: str, text: str) -> list[str]:
    """Returns the words between commas, unless a comma may mark thousands, as in `1,024`."""
    if match := re.search(r"\d+,0\d\d\b", text):
        one = match[0].replace(",", "")
        raise UserError(f"--{option} has {match[0]}, which could be one number. Write it as {one}.")
    return [word.strip() for word in text.split(",")]


def _groups(option: str, given: Any) -> list[str]:
    """Returns the work-group sizes of `"8x8,16x16"`, `[64, 128]` or the one shape `(16, 16)`."""
    groups = []
    for item in [given] if isinstance(given, tuple) else one_or_more(given):
        for text in alternatives(option, item) if isinstance(item, str) else [item]:
            groups.append(AUTO if text == AUTO else format_shape(shape(option, text)))
    return list(dict.fromkeys(groups))


def _with_members(problems: Sequence[Problem], stated: Launch) -> list[Problem]:
    """Gives each problem's launches those members of structs in `stated` that its kernel has."""
    kernels = []
    for problem in problems:
        source, first = problem.kernel.source, problem.space.configurations()[0]
        flags = (*source.flags, *(f"-D{name}={value}" for name, value in macros(first).items()))
        kernels.append(replace(problem.kernel, source=replace(source, flags=flags)))
    members = launch_by_kernel(stated, kernels)

    def launch(problem: Problem, kernel: Kernel, configuration: Configuration) -> Launch:
        declared = problem.launch(configuration)
        return replace(declared, args={**declared.args, **members[kernel].args})

    return [
        replace(problem, launch=partial(launch, problem, kernel))
        for problem, kernel in zip(problems, kernels, strict=True)
    ]


@dataclass(frozen=True)
class TuneOptions:
    """What the options say of a space. The fields are keywords of `zoo.tune`."""

    launch: Mapping[str, Any]
    """The arguments of `LaunchOptions.of`, where `wgsize` or `block` may be several sizes."""
    parameters: Mapping[str, Iterable[object]]
    where: Sequence[str]
    factors: Iterable[int]

    def fixed(self) -> LaunchOptions:
        """Returns what the launch's options say apart from its sizes."""
        return LaunchOptions.of(**{**self.launch, "wgsize": None, "block": None, "grid": None})

    def _of_source(self, source: Source, kernel: str | None) -> Problem:
        if self.launch.get("global_size") is self.launch.get("grid") is None:
            raise UserError("zoo tune needs the launch. Give its size, such as --global 4096x4096.")
        if len(self.fixed().transfers) > 1:
            raise UserError("zoo tune takes one launch. Give --transfer one size.")
        key = "wgsize" if self.launch.get("block") is None else "block"
        values = {
            str(name): [read_setting(str(value)) for value in one_or_more(given)]
            for name, given in self.parameters.items()
        }
        for name, settings in values.items():
            check_parameter(name, settings)

        def launch(configuration: Configuration) -> Launch:
            group = None if configuration[GROUP] == AUTO else configuration[GROUP]
            options = LaunchOptions.of(**{**self.launch, key: group})
            return replace(options.launch, transfer=max(options.transfers, default=0))

        space = Space({**values, GROUP: _groups(key, self.launch.get(key)) or [AUTO]})
        return Problem(Kernel(source, kernel), space, launch)

    def _of_file(self, path: Path, kernel: str | None, flags: Sequence[str]) -> list[Problem]:
        sizes = [f"--{key}" for key in ("wgsize", "grid", "block") if self.launch.get(key)]
        given = self.fixed().given(but_for_members=True)
        settled = [*given, *sizes, *["--try"] * bool(self.parameters)]
        if settled := settled + ["compiler flags"] * bool(flags):
            raise UserError(
                f"{path} has its own space and launch. Leave out {listed(settled)}, or edit it."
            )
        problems = read_problems(path) if is_manifest(path) else [read_t1(path)]
        chosen = [problem for problem in problems if is_called(problem.kernel, kernel)]
        if not chosen:
            names = (problem.kernel.name for problem in problems)
            raise unknown("kernel", kernel, dict.fromkeys(filter(None, names)))
        stated = self.fixed().launch
        return _with_members(chosen, stated) if stated.args else chosen

    def problems(
        self, code: Source | Path, kernel: str | None, flags: Sequence[str]
    ) -> list[Problem]:
        """Returns the one problem of a kernel's source, or those of a manifest or a T1 file."""
        if isinstance(code, Source):
            problems = [self._of_source(code, kernel)]
        else:
            problems = self._of_file(code, kernel, flags)
        meaning = "coarsening factors, such as 1,2,4"
        factors = [whole_number("factors", factor, 1, meaning) for factor in self.factors]
        more = {FACTOR: list(dict.fromkeys(factors))} if factors else {}
        widened = []
        for problem in problems:
            space = problem.space
            for flag in problem.kernel.source.flags:
                name = flag[2:].partition("=")[0]
                if flag.startswith("-D") and name in space.parameters:
                    raise UserError(f"{name} is both tuned and fixed by {flag}. Keep one.")
            conditions = [*space.conditions, *self.where]
            space = replace(space, parameters={**space.parameters, **more}, conditions=conditions)
            widened.append(replace(problem, space=space))
        return widened


def unread_macros(problem: Problem) -> list[str]:
    """Returns the parameters that neither the source nor its headers can use."""
    source, headers = problem.kernel.source, find_headers(problem.kernel.source)
    if not headers.complete:
        return []
    texts = [source.text, *(data.decode(errors="replace") for data in headers.contents.values())]
    code = "\n".join([*map(without_comments, texts), *source.flags])
    words = names_in(code)
    # Pasting can make a name of parts, so there a name counts as used if one of its ends is.
    pasted = {w for pair in re.findall(r"(\w*)\s*##\s*(?=(\w*))", code) for w in pair if len(w) > 1}
    return [
        name
        for name in macros(dict.fromkeys(problem.space.parameters, 0))
        if name not in words
        and not name.startswith(tuple(pasted))
        and not name.endswith(tuple(pasted))
    ]

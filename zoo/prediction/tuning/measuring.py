"""`zoo tune --measure`: the best estimates are timed on a local device, and ranked again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from zoo.errors import UserError
from zoo.formats.case import Case
from zoo.formats.space import Problem
from zoo.frontend.languages import OPENCL, language_of
from zoo.measure.devices import choose, discover
from zoo.measure.driver import KernelFailure, OpenCLWorker
from zoo.measure.factors import coarsened
from zoo.measure.plan import LocalDevice, Protocol
from zoo.prediction.tuning.ranking import Ranking
from zoo.system.progress import track

_CHECKING = Protocol(warmup=1, repeats=1)


def local_device(problems: Sequence[Problem], requests: Sequence[str]) -> tuple[str, LocalDevice]:
    """Returns the device to measure on, a GPU by default, once the problems are fit to run."""
    for problem in problems:
        if (language := language_of(problem.kernel.source)) != OPENCL:
            raise UserError(
                f"--measure runs OpenCL, and this is {language.title}. Hand the best "
                "configurations to a tuner such as Kernel Tuner."
            )
        if problem.case is None:
            raise UserError(
                "--measure needs a manifest, which says what the buffers hold. "
                "`zoo measure --scaffold FILE` drafts one."
            )
    if len(requests) > 1:
        raise UserError("--measure times one device. Give --device once.")
    with OpenCLWorker() as driver:
        devices = choose(requests, discover(driver))
    return max(devices.items(), key=lambda item: (item[1].kind == "gpu", item[1].units))


def _agreeing(
    driver: OpenCLWorker, variants: Mapping[str, tuple[LocalDevice, Case]]
) -> tuple[list[str], dict[str, str]]:
    """Returns the largest group of variants with the same outputs, and why the others are out."""

    def fault(*names: str) -> str | None:
        """Runs some variants once, and says why one fails or how their outputs differ."""
        try:
            driver.time_variants({name: variants[name] for name in names}, _CHECKING)
        except KernelFailure as failure:
            return str(failure)
        return None

    if not fault(*variants):
        return list(variants), {}
    faults = {name: cause for name in variants if (cause := fault(name))}
    groups: list[list[str]] = []
    for name in (name for name in variants if name not in faults):
        if group := next((group for group in groups if not fault(group[0], name)), None):
            group.append(name)
        else:
            groups.append([name])
    largest = max(groups, key=len, default=[])
    others = (name for group in groups if group is not largest for name in group)
    return largest, faults | {
        name: fault(largest[0], name) or "its outputs vary." for name in others
    }


def measure(ranking: Ranking, count: int, name: str, device: LocalDevice) -> Ranking:
    """Puts the best `count` first by their measured times, but for those that fail or differ."""
    case_of = ranking.problem.case
    leading = enumerate(ranking.trials[:count], 1)
    best = {f"pick {place}": trial for place, trial in leading if not trial.prediction.refused}
    variants = {}
    for pick, trial in best.items():
        assert case_of and trial.kernel
        case = case_of(trial.configuration, trial.kernel)
        variants[pick] = device, coarsened(case, trial.kernel, trial.prediction.launch)
    with OpenCLWorker() as driver, track("Measuring", 0):
        discover(driver)  # It sets up the drivers as they were when `device` got its number.
        sound, faults = _agreeing(driver, variants)
        if not sound:
            raise UserError(f"No configuration could be measured: {next(iter(faults.values()))}")
        try:
            timings = driver.time_variants({pick: variants[pick] for pick in sound}, Protocol())
        except KernelFailure as failure:
            raise UserError(f"The configurations could not be measured: {failure}") from failure
    fastest = sorted(timings, key=lambda pick: timings[pick].median)
    timed = [best[pick].saying(measured={name: timings[pick].median}) for pick in fastest]
    failed = []
    for pick, cause in faults.items():
        trial = replace(best[pick], outcome=UserError(f"On {name}, {cause}"))
        failed.append(trial.saying(refused=str(trial.outcome), close_to_best=False))
    is_checked = all(case.tolerance is not None for _, case in variants.values())
    checked = (
        "their outputs agree" if is_checked else "'check: false' leaves their outputs unchecked"
    )
    note = f"{len(timed)} were measured on {device.description}, and {checked}."
    trials = [*timed, *ranking.trials[len(best) :], *failed]
    return replace(ranking, trials=trials, notes=[*ranking.notes, note])

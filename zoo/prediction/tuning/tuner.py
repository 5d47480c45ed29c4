"""The one way to tune, for the command line and for Python."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from zoo.errors import UserError
from zoo.formats.space import FACTOR, Problem
from zoo.prediction.driver import Driver, Question
from zoo.prediction.options import whole_number
from zoo.prediction.tuning.ranking import Ranking, rank
from zoo.prediction.tuning.search import BUDGET
from zoo.system.words import listed

log = logging.getLogger(__name__)


def tune(
    question: Question,
    problems: Sequence[Problem],
    budget: int | None,
    measure: int | None,
    device: Sequence[str],
) -> list[Ranking]:
    """Ranks each problem's configurations, and times its best `measure` on the local `device`."""
    if question.dimension is not None and FACTOR not in problems[0].space.parameters:
        raise UserError("--dimension is for coarsening. Add --factors 1,2,4, or leave it out.")
    if device and measure is None:
        raise UserError("--device is the one to --measure on. For estimates, give --devices.")
    dimension = whole_number("dimension", question.dimension or 0, 0, "0, 1 or 2")
    budget = BUDGET if budget is None else whole_number("budget", budget, 1, "a number such as 500")
    driver = Driver.of_times(replace(question, dimension=None), "zoo tune")
    if question.devices is None:
        gpus = {name: d for name, d in driver.devices.items() if d and d.device_class == "gpu"}
        driver.devices = gpus or driver.devices
    if measure is not None:
        from zoo.prediction.tuning import measuring

        measure = whole_number(
            "measure", measure, 1, "the number of configurations to time, such as 5"
        )
        local = measuring.local_device(problems, device)
    rankings = [rank(driver, problem, budget, dimension) for problem in problems]
    for ranking in rankings:
        if ranking.unused:
            path, names = ranking.problem.kernel.source.path, listed(ranking.unused, "or")
            log.warning("%s never uses %s, so no value matters.", path, names)
    return [measuring.measure(r, measure, *local) if measure else r for r in rankings]

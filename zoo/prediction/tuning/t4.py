"""A ranking in the T4 format of the Open Autotuning schemas, with its times marked as estimates.

The schema is at https://github.com/odgaard/TuningSchema. `correctness` is 1 only for a
configuration that was measured, since no other's outputs were seen.
"""

import json
from typing import Any

from zoo import __version__
from zoo.errors import UncountableError
from zoo.formats.space import FACTOR, GROUP, macros
from zoo.prediction.tuning.ranking import Ranking, Trial

_ESTIMATE = "estimated_time"


def _result(ranking: Ranking, trial: Trial) -> dict[str, Any]:
    prediction, configuration = trial.prediction, macros(trial.configuration)
    if len(ranking.problem.space.parameters[GROUP]) > 1 and prediction.launch:
        sides = zip("xyz", prediction.launch.local_size or (), strict=False)
        configuration = {f"block_size_{axis}": side for axis, side in sides} | configuration
    if FACTOR in trial.configuration:
        configuration["coarsening_factor"] = trial.configuration[FACTOR]
    measured = list((prediction.measured or {}).values())
    values = [{"name": "time", "value": time, "unit": "ms"} for time in measured]
    invalidity = "correct"
    if prediction.refused:
        values = [{"name": "refused", "value": prediction.refused, "unit": ""}]
        fault = "compile" if isinstance(trial.outcome, UncountableError) else "runtime"
        invalidity = fault if trial.kernel else "constraints"
    else:
        values.append({"name": _ESTIMATE, "value": trial.cost, "unit": "ms"})
    return {
        "configuration": configuration,
        "times": {},
        "invalidity": invalidity,
        "correctness": len(measured),
        "measurements": values,
        "objectives": ["time" if measured else _ESTIMATE],
    }


def to_t4(ranking: Ranking) -> str:
    """Returns the text of the file, with the fastest configuration first."""
    metadata = {
        "timeunit": "milliseconds",
        "estimated": True,
        "device": ranking.device,
        "tool": f"kernel-zoo {__version__}",
    }
    results = [_result(ranking, trial) for trial in ranking.trials]
    document = {"schema_version": "1.0.0", "metadata": metadata, "results": results}
    return json.dumps(document, indent=1) + "\n"


def is_t4(head: bytes) -> bool:
    """Tells whether a file that starts so was written by `to_t4`, and holds no tuner's timings."""
    return b'"tool": "kernel-zoo' in head

"""Answer questions about a GPU kernel without running it.

`__all__` is the public API, which docs/api.md describes. Its names are imported on first use, so
that `import zoo` does not wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from zoo.errors import UserError
    from zoo.jobs.creation import create_datamodule, create_dataset, create_task
    from zoo.kernel import Source
    from zoo.prediction.answers import LaunchPrediction, Prediction, TunedPrediction
    from zoo.prediction.comparing import Comparison
    from zoo.prediction.public import compare, embed, load, predict, represent, tune
    from zoo.pretrained import Checkpoint

__version__ = "0.2.0"

__all__ = [
    "Checkpoint",
    "Comparison",
    "LaunchPrediction",
    "Prediction",
    "Source",
    "TunedPrediction",
    "UserError",
    "compare",
    "create_datamodule",
    "create_dataset",
    "create_task",
    "embed",
    "load",
    "predict",
    "represent",
    "tune",
]

_MODULES = {
    "Checkpoint": "pretrained",
    "LaunchPrediction": "prediction.answers",
    "Prediction": "prediction.answers",
    "Comparison": "prediction.comparing",
    "TunedPrediction": "prediction.answers",
    "Source": "kernel",
    "UserError": "errors",
    "create_datamodule": "jobs.creation",
    "create_dataset": "jobs.creation",
    "create_task": "jobs.creation",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'prediction.public')}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

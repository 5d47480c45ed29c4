"""Who answers for a launch, and on which devices: for `zoo predict --global` and `zoo.predict`."""

from collections.abc import Iterable

from zoo import pretrained
from zoo.costmodel.fitted import Fitted
from zoo.errors import UserError
from zoo.prediction import hardware
from zoo.prediction.across_devices import ENERGY, TIME, AcrossDevices
from zoo.prediction.across_factors import AcrossFactors
from zoo.prediction.answerer import Answerer
from zoo.prediction.selection import Reference, reads_profiles
from zoo.pretrained import Checkpoint
from zoo.pretrained.container import refusing
from zoo.pretrained.index import Index
from zoo.system.words import listed
from zoo.table import JOULES, are_factors

_CALIBRATED_FIRST = (
    "This machine's calibrated devices come before those of the checkpoint's platform. Name others "
    "with --devices."
)


def _fitted(checkpoint: Checkpoint) -> Fitted:
    with refusing(checkpoint.name):
        fitted = Fitted.from_weights(checkpoint.weights)
        choices = checkpoint.encoding.choices
        if len(fitted.devices) < (1 if are_factors(choices) else len(choices)):
            raise ValueError("it has fewer devices than choices")
        return fitted


def _general() -> Fitted:
    """What the default for times knows of devices, which the smaller data sets cannot teach."""
    index = Index.read()
    if not any(entry.needs_launch for entry in index.entries):
        return Fitted()
    default = pretrained.read(index.choose(launch=True).name)
    return _fitted(default) if reads_profiles(default) else Fitted()


def answerer(
    checkpoint: Checkpoint,
    devices: Reference | Iterable[Reference] | None,
    explain: bool,
    by_default: bool,
) -> Answerer:
    """For a checkpoint that needs a launch. `by_default` if neither it nor a platform is named."""
    if not reads_profiles(checkpoint):
        if devices is not None or explain:
            option = "--explain" if devices is None else "--devices"
            raise UserError(
                f"{checkpoint.name} cannot use {option}: it knows only the choices "
                f"{listed(checkpoint.encoding.choices)}, and not what a time consists of. "
                f"Leave out {option}, or --checkpoint."
            )
        from zoo.prediction.through_torch import ThroughTorch

        return ThroughTorch(checkpoint)

    choices, fitted = checkpoint.encoding.choices, _fitted(checkpoint)
    named = None if devices is None else hardware.named(devices)
    if are_factors(choices):
        general, timed = _general(), fitted.devices[0].profile
        usual = [each.profile for each in general.devices[:2]] if by_default else []
        if named and len(named) > 1:
            raise UserError("Factors are compared on one device. Give --devices one name.")
        offered = list((named or hardware.calibrated()).values()) or usual or [timed]
        device = next((each for each in offered if each.device_class == "gpu"), offered[0])
        return AcrossFactors(checkpoint, explain, fitted.backed_by(general), device, timed)
    own = {choice: fitted.devices[at].profile for at, choice in enumerate(choices)}
    if checkpoint.card.unit in JOULES:
        return AcrossDevices(
            checkpoint, ENERGY, explain, fitted.backed_by(_general()), named or own
        )
    calibrated = None if named else hardware.calibrated()
    warnings = [_CALIBRATED_FIRST] if calibrated and not by_default else []
    return AcrossDevices(checkpoint, TIME, explain, fitted, named or calibrated or own, warnings)

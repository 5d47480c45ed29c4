"""A launch's time or energy on each of some devices, from their profiles."""

from collections.abc import Iterator, Mapping, Sequence

from zoo.costmodel.fitted import Fitted, counts_of
from zoo.devices.profile import Profile
from zoo.errors import UserError
from zoo.prediction import hardware
from zoo.prediction.answerer import Answerer, Counted, Verdict
from zoo.prediction.costs import Outcome, cheapest, lines_of, outcomes_of
from zoo.pretrained import Checkpoint

TIME, ENERGY = "ms", "J"


class AcrossDevices(Answerer):
    """`devices` are by choice. `warnings` are about how they were chosen."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        unit: str,
        explain: bool,
        fitted: Fitted,
        devices: Mapping[str, Profile],
        warnings: Sequence[str] = (),
    ) -> None:
        super().__init__(checkpoint, unit, explain)
        self._fitted, self._devices, self._warnings = fitted, devices, warnings
        self.choices = list(devices)
        self._per_second: dict[str, float] = {}
        for name, device in devices.items():
            if (rate := device.watts if unit == ENERGY else 1e3) is None:
                raise UserError(
                    f"The profile of {name} gives no power, which joules need. Add its watts to a "
                    "copy of the profile, or choose another device."
                )
            self._per_second[name] = rate

    def _verdict(
        self, counted: Counted, outcomes: Sequence[Mapping[str, Outcome]]
    ) -> Verdict | UserError:
        query, first, fitted = counted.query, counted.accounts[0], self._fitted
        obstacles = {
            name: obstacle
            for name, device in self._devices.items()
            if (obstacle := hardware.obstacle(name, device, first.features))
        }
        able = {name: device for name, device in self._devices.items() if name not in obstacles}
        if not able:
            causes = " ".join(obstacles.values())
            return UserError(f"{query.title}: {causes} Make the work-group smaller.")
        answers = [
            cheapest(fitted, launch.transfer, self.choices, {n: own[n] for n in able})
            for launch, own in zip(query.launches, outcomes, strict=True)
        ]
        source = query.kernel.source
        return Verdict(
            answers,
            [*obstacles.values(), *self._warnings],
            hardware.notes(fitted, able, outcomes[-1], first.features),
            {name: device.description or device.name for name, device in self._devices.items()},
            tuple(lines_of(fitted, source, first, able)) if self.explain else None,
        )

    def judge(self, counted: Sequence[Counted]) -> Iterator[Verdict | UserError]:
        if not counted:
            return
        work = counts_of([account.features for each in counted for account in each.accounts])
        outcomes = {
            name: iter(outcomes_of(self._fitted.estimate(work, device), self._per_second[name]))
            for name, device in self._devices.items()
        }
        for each in counted:
            own = [{name: next(found) for name, found in outcomes.items()} for _ in each.accounts]
            yield self._verdict(each, own)

"""A launch's time under each coarsening factor, on one device and along the best dimension."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from zoo.analysis.work.account import Account
from zoo.costmodel.fitted import Fitted, counts_of
from zoo.devices.profile import Profile
from zoo.errors import UserError
from zoo.kernel import Kernel
from zoo.prediction import hardware
from zoo.prediction.across_devices import TIME
from zoo.prediction.advice import coarsen_command
from zoo.prediction.answerer import Answerer, Counted, Verdict
from zoo.prediction.costs import cheapest, lines_of, outcomes_of
from zoo.prediction.prediction import Gain, LaunchAnswer
from zoo.pretrained import Checkpoint
from zoo.representations.work import account_all
from zoo.representations.work.factors import Pair, coarsened

_Variants = Mapping[str, Account | UserError]
"""Of one launch along one dimension: by factor, its account or why there is none."""


class AcrossFactors(Answerer):
    """`timed` is the device on which the checkpoint's coarsenings were measured."""

    def __init__(
        self, checkpoint: Checkpoint, explain: bool, fitted: Fitted, device: Profile, timed: Profile
    ) -> None:
        super().__init__(checkpoint, TIME, explain)
        self._fitted, self._device, self._timed = fitted, device, timed
        self.choices = list(dict.fromkeys(["1", *checkpoint.encoding.choices]))

    def _variants(self, pairs: Sequence[Pair]) -> list[list[dict[str, Account | UserError]]]:
        """For each pair and each of its dimensions, under the factors above 1."""
        made: dict[tuple[int, int, str], Pair | UserError] = {}
        for axis in range(3):
            own = {at: pair for at, pair in enumerate(pairs) if axis < len(pair[1].global_size)}
            for factor in self.choices[1:]:
                keys = ((at, axis, factor) for at in own)
                made |= zip(keys, coarsened(list(own.values()), int(factor), axis), strict=True)
        sound = [pair for pair in made.values() if not isinstance(pair, UserError)]
        accounts = iter(account_all(sound) if sound else ())
        found: list[list[dict[str, Account | UserError]]] = [
            [{} for _ in launch.global_size] for _, launch in pairs
        ]
        for (at, axis, factor), pair in made.items():
            found[at][axis][factor] = pair if isinstance(pair, UserError) else next(accounts)
        return found

    def _along(
        self, kernel: Kernel, original: Account, axis: int, variants: _Variants
    ) -> LaunchAnswer:
        able = {"1": original} | {f: a for f, a in variants.items() if isinstance(a, Account)}
        fitted, factors = self._fitted, list(able)
        found = fitted.gains([counts_of([each.features]) for each in able.values()], self._device)
        gains, width = dict(zip(factors, found.gains[0].tolist(), strict=True)), found.widths[0]
        # Most of a time's error is common to all factors, so only that of a gain sways the choice.
        outcomes = [outcomes_of(each, 1e3)[0] for each in found.estimates]
        by_factor = {f: replace(o, width=width) for f, o in zip(factors, outcomes, strict=True)}
        answer = cheapest(fitted, original.launch.transfer, self.choices, by_factor)
        best, source, reach = max(gains, key=gains.__getitem__), kernel.source, math.exp(width)
        command = coarsen_command(source.path, str(kernel.name), source.flags, best, axis)
        gain = Gain(
            dimension=axis,
            factor=best,
            gains=gains,
            intervals={f: (g / reach, g * reach) for f, g in gains.items()} | {"1": (1.0, 1.0)},
            command=None if best == "1" else command,
            refused={f: str(why) for f, why in variants.items() if isinstance(why, UserError)},
        )
        return replace(answer, prediction=factors[found.choices[0]], close_to=(), coarsening=gain)

    def _answer(self, kernel: Kernel, original: Account, axes: Sequence[_Variants]) -> LaunchAnswer:
        def merit(answer: LaunchAnswer) -> tuple[float, int]:
            assert answer.estimates
            return min(answer.estimates.values()), -len(answer.estimates)

        return min((self._along(kernel, original, *each) for each in enumerate(axes)), key=merit)

    def _notes(self) -> Iterator[str]:
        if not self._device.is_same_device(self._timed):
            yield (
                f"The model has timed coarsenings only on {self._timed.description or 'one device'}"
                f", so its gains on any other device are unvalidated."
            )

    def _verdict(self, counted: Counted, answers: Sequence[LaunchAnswer]) -> Verdict | UserError:
        query, first, device = counted.query, counted.accounts[0], self._device
        if obstacle := hardware.obstacle(device.name, device, first.features):
            return UserError(f"{query.title}: {obstacle} Make the work-group smaller.")
        if first.launch.trips:
            return UserError(
                f"{query.title}: coarsening moves loops to other lines, so it cannot use "
                "--trips. Bound the loop with --arg, or leave --trips out."
            )
        source, gain = query.kernel.source, answers[0].coarsening
        assert gain
        return Verdict(
            answers,
            gain.refused.values(),
            self._notes(),
            dict.fromkeys(self.choices, device.description or device.name),
            tuple(lines_of(self._fitted, source, first, {"1": device})) if self.explain else None,
        )

    def judge(self, counted: Sequence[Counted]) -> Iterator[Verdict | UserError]:
        pairs = [(each.query.kernel, own.launch) for each in counted for own in each.accounts]
        variants = iter(self._variants(pairs))
        for each in counted:
            kernel = each.query.kernel
            answers = [self._answer(kernel, own, next(variants)) for own in each.accounts]
            yield self._verdict(each, answers)

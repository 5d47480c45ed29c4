"""A launch's answer from any other model that takes one, such as a forest on `work`."""

from collections.abc import Iterator, Sequence
from math import prod

from zoo.errors import UserError
from zoo.prediction import answering, warnings
from zoo.prediction.answerer import Answerer, Counted, Verdict
from zoo.prediction.prediction import LaunchAnswer
from zoo.pretrained import Checkpoint
from zoo.representations.base import Features, LaunchRepresentation
from zoo.table import SYSTEM


class ThroughTorch(Answerer):
    """Its choices are those of the training data."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__(checkpoint, checkpoint.card.unit, explain=False)
        if others := set(checkpoint.encoding.aux) - {"transfer", "wgsize", SYSTEM}:
            raise UserError(
                f"{checkpoint.name} needs inputs that a launch does not give: "
                f"{', '.join(sorted(others))}. Train it without them."
            )

    def _verdict(self, counted: Counted, values: Sequence[Features | UserError]) -> Verdict:
        checkpoint, kernel = self.checkpoint, counted.query.kernel
        answers, caveats = [], list[str]()
        for account, value in zip(counted.accounts, values, strict=True):
            if isinstance(value, UserError):
                raise value
            launch = account.launch
            # As the data sets have it: a work-group size of 0 is the driver's choice.
            aux = {"transfer": launch.transfer, "wgsize": prod(launch.local_size or [0]), SYSTEM: 0}
            answering.check_value(checkpoint, value)
            (found,) = answering.ask(checkpoint, kernel, value, [aux])
            answers.append(LaunchAnswer(**vars(found)))
            caveats += warnings.about_kernel(checkpoint, kernel.source, value)
        return Verdict(answers, [*caveats, *warnings.about_estimates(checkpoint.encoding, answers)])

    def judge(self, counted: Sequence[Counted]) -> Iterator[Verdict | UserError]:
        representation = self.checkpoint.representation
        assert isinstance(representation, LaunchRepresentation)
        pairs = [(each.query.kernel, own.launch) for each in counted for own in each.accounts]
        values = iter(representation.evaluate(pairs))
        for each in counted:
            try:
                yield self._verdict(each, [next(values) for _ in each.accounts])
            except UserError as error:
                yield error

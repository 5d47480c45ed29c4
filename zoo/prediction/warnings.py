"""Words the reasons to distrust an answer."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle

from zoo.analysis.work.account import Account
from zoo.frontend import is_optimised
from zoo.inference.encoding import Encoding
from zoo.kernel import Launch, Source
from zoo.prediction.answers import Answer
from zoo.prediction.options import LaunchOptions
from zoo.pretrained import Checkpoint
from zoo.pretrained.checkpoint import compiler_version
from zoo.representations.base import Features, Tokens, Value
from zoo.representations.work import Work
from zoo.system.sizes import format_size
from zoo.system.words import abridged, listed

_UNKNOWN_SHARE = 0.2
"""The share of a kernel's labels or tokens outside the vocabulary that earns a warning."""
_MOST_NAMED = 4
"""How many inputs outside the training range a warning names. An unusual kernel has dozens."""


def _number(number: float) -> str:
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e12 else f"{number:.4g}"


def _about_range(encoding: Encoding, numbers: Iterable[tuple[str, float]]) -> Iterator[str]:
    """Yields one warning that names the inputs outside the training range, if there are any."""
    texts = []
    for name, number in numbers:
        low, high = encoding.ranges.get(name, (number, number))
        if not low <= number <= high:
            show = format_size if name == "transfer" else _number
            texts.append(f"{name} {show(number)} ({show(low)} to {show(high)})")
    if texts:
        yield f"Outside the training range: {abridged(list(dict.fromkeys(texts)), _MOST_NAMED)}."


def about_call(
    checkpoint: Checkpoint, options: LaunchOptions, launches: Sequence[Launch]
) -> Iterator[str]:
    """Yields the warnings that hold for every kernel, of a model that reads no launch."""
    encoding, representation = checkpoint.encoding, checkpoint.representation
    if scores := checkpoint.card.other_scores:
        yield (
            f"{checkpoint.name} reads no launch, so it cannot know how much work a kernel does. It "
            f"was right for {listed(list(map(str, scores)))}. Leave out --checkpoint."
        )
    # Each input has a warning of its own, so that many sizes of one cannot crowd out the other.
    if "transfer" in encoding.aux:
        yield from _about_range(encoding, (("transfer", size) for size in options.transfers))
    if local := launches[0].local_size:
        yield from _about_range(encoding, [("wgsize", local[0])])
        if options.launch.local_size is None:
            yield f"No --wgsize was given, so {local[0]} was assumed."
    for name in ("transfer", "wgsize"):
        if f"--{name}" in options.given() and name not in encoding.aux:
            yield f"{checkpoint.name} does not use --{name}."
    if representation is None:
        yield f"{checkpoint.name} does not read the code, so every kernel gets the same answer."
        return
    trained, here = checkpoint.compiler_version, compiler_version()
    if trained.partition(".")[0] != here.partition(".")[0]:
        yield f"{checkpoint.name} was trained with clang {trained}, and this is clang {here}."


def about_launch(account: Account) -> Iterator[str]:
    """Warns of a launch that looks like a mistake, and of what its counts had to assume."""
    given, read = len(account.launch.global_size), account.unknowns.dimensions
    if given < read:
        yield (
            f"The kernel reads ids in {read} dimensions, and the launch has {given}, which is "
            f"likely a mistake. Give {read} sizes, such as {'x'.join(['256'] * read)}."
        )
    yield from account.assumptions


def about_version(checkpoint: Checkpoint) -> Iterator[str]:
    """Warns where the representation has changed since the model was trained."""
    representation, counts = checkpoint.representation, checkpoint.encoding.work_version
    if counts not in (None, Work.version):
        yield (
            f"{checkpoint.name} was trained on version {counts} of the work counts, and this is "
            f"version {Work.version}. Train it again."
        )
    if representation and checkpoint.extractor_version != representation.version:
        yield (
            f"{checkpoint.name} was trained on version {checkpoint.extractor_version} of its "
            f"representation, and this is version {representation.version}. Train it again."
        )


def about_kernel(checkpoint: Checkpoint, source: Source, value: Value) -> Iterator[str]:
    """Warns where a kernel is unlike those that a torch model was trained on."""
    encoding, limit = checkpoint.predictor.encoding, checkpoint.predictor.model.max_length
    if isinstance(value, Tokens) and limit and len(value.tokens) > limit:
        yield (
            f"The kernel is cut at the model's limit: it reads the first {limit:,} of "
            f"{len(value.tokens):,} tokens."
        )
        value = Tokens(value.tokens[:limit])
    if (share := encoding.unknown_share([value])) and share >= _UNKNOWN_SHARE:
        yield f"{share:.0%} of the kernel is outside the model's vocabulary."
    if isinstance(value, Features):
        yield from _about_range(encoding, value.features.items())
    if is_optimised(source):
        yield "The IR is optimised, and the model was trained on -O0. Compile with -O0."


def about_inputs(encoding: Encoding, aux: Mapping[str, float]) -> Iterator[str]:
    """Warns where a launch is unlike those that a model with `inputs` was trained on."""
    if encoding.inputs != "aux":
        # An input that never varied in training has no part in the answer.
        varied = {name: n for name, n in aux.items() if len({*encoding.ranges.get(name, ())}) > 1}
        yield from _about_range(encoding, varied.items())


def about_estimates(encoding: Encoding, answer: Answer) -> Iterator[str]:
    """Warns where a model's separate outputs disagree, or a cost is held within its range."""
    if (scale := encoding.cost_scale) is None or (costs := answer.estimates) is None:
        return
    cheapest = min(costs, key=costs.__getitem__)
    if costs[cheapest] < costs[answer.prediction]:
        yield f"The estimates favour {cheapest}, and so disagree with the prediction."
    # A model that is asked device by device has one scale for all.
    for choice, *limits in zip(encoding.choices, cycle(scale.low), cycle(scale.high)):
        if any(math.isclose(costs[choice], limit) for limit in limits):
            yield f"The {choice} estimate is held at a limit of the training data's costs."

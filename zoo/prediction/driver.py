"""The one way from queries to predictions, for the command line and for Python."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from math import prod
from typing import Any, Self, TypeVar

from zoo import pretrained
from zoo.analysis.work.unknowns import Unknowns
from zoo.costmodel.fitted import Fitted
from zoo.devices.profile import Profile
from zoo.errors import UncountableError, UserError, attempt, failures, map_successes, on_successes
from zoo.frontend.languages import language_of
from zoo.kernel import Kernel, Launch
from zoo.prediction import hardware, queries, warnings
from zoo.prediction.answers import (
    ENERGY,
    TIME,
    Answer,
    ExplainedPrediction,
    LaunchPrediction,
    ManifestPrediction,
    Prediction,
    flips,
)
from zoo.prediction.candidates import Candidate, CandidatePredictor, Outcome, Outcomes
from zoo.prediction.cost_model import CostModelPredictor
from zoo.prediction.factors import ORIGINAL, FactorPredictor
from zoo.prediction.guessed_launch import as_options
from zoo.prediction.options import LaunchOptions, whole_number
from zoo.prediction.programs import with_totals
from zoo.prediction.queries import Query
from zoo.prediction.selection import (
    Reference,
    code_reader,
    cost_model_of,
    general_cost_model,
    is_listed,
    select,
)
from zoo.prediction.timed import read_timed
from zoo.pretrained import Checkpoint
from zoo.representations.work.factors import coarsened
from zoo.system.words import listed
from zoo.table import JOULES, are_factors

T = TypeVar("T")
Results = Mapping[str, Outcome | UserError]
"""For one launch, each choice's outcome or the reason why it has none."""


@dataclass(frozen=True)
class Question:
    """A user's request apart from its kernels. The fields are keywords of `zoo.predict`."""

    options: LaunchOptions
    checkpoint: Checkpoint | Reference | None = None
    task: str | None = None
    platform: str | None = None
    sha256: str | None = None
    classes: Sequence[type] = ()
    devices: Reference | Iterable[Reference] | None = None
    explain: bool = False
    dimension: int | None = None
    timed: Mapping[str, str] | str | Iterable[str] | None = None

    def select(self, has_launch: bool) -> Checkpoint:
        """Returns the checkpoint that answers this question."""
        choosers = self.task, self.platform, self.sha256, self.classes
        return select(self.checkpoint, *choosers, launch=has_launch)


def _refuse_missing_arguments(query: Query, unknowns: Unknowns) -> None:
    """Refuses a launch that leaves out an argument which decides how much work is done."""
    if missing := (*unknowns.loop_arguments, *unknowns.branch_arguments):
        subject = "the work" if unknowns.branch_arguments else "a loop's length"
        raise UserError(
            f"{query.title}: {subject} depends on {listed(missing)}, which the launch leaves out. "
            f"Add {' '.join(f'--arg {name}=VALUE' for name in missing)}."
        )


class Driver:
    """Answers one question for any kernels. What it cannot obey is refused before any work."""

    predictor: CandidatePredictor
    devices: Mapping[str, Profile | None]
    """The device of each choice."""

    def __init__(
        self, question: Question, has_manifest: bool = False, selected: Checkpoint | None = None
    ) -> None:
        """`selected` is the question's checkpoint, where the caller has read it already."""
        self.question, self._warnings, self._notes = question, list[str](), list[str]()
        has_launch = has_manifest or bool(question.options.launch.global_size)
        self.checkpoint = selected or question.select(has_launch)
        self._choices = self.checkpoint.encoding.choices
        self.coarsens = self.checkpoint.is_cost_model and are_factors(self._choices)
        if question.dimension is not None and not self.coarsens:
            raise UserError("--dimension is for the cost model's factors. Add --task coarsening.")
        options = question.options
        if self.coarsens and options.launch.trips:
            raise UserError(
                "Coarsening moves loops to other lines, so it cannot use --trips. Bound the loop "
                "with --arg, or leave --trips out."
            )
        is_one_launch = options.launch.global_size and len(options.transfers) < 2
        if question.timed is not None and (self.coarsens or not is_one_launch):
            raise UserError(
                "--timed is the time of one launch as it stands. Give that launch with --global or "
                "--grid and one transfer, and ask for no coarsening."
            )
        if self.checkpoint.needs_launch and not has_launch:
            options.check_guessable()
        if self.checkpoint.is_cost_model:
            self._use_cost_model()
        else:
            self._use_torch_model()
        self._warnings += warnings.about_version(self.checkpoint)

    @classmethod
    def of_times(cls, question: Question, command: str) -> Self:
        """Returns the driver for a `command` that weighs versions of a kernel by their times."""
        model = question.select(has_launch=True)
        unit, estimates = model.card.unit, model.encoding.cost_scale
        gives_times = unit not in JOULES if model.is_cost_model else estimates and unit == TIME
        if not gives_times or are_factors(model.encoding.choices):
            raise UserError(
                f"{command} needs a model of devices' times in {TIME}, which {model.name} is not. "
                f"Leave out {'--checkpoint' if question.checkpoint else '--platform'}."
            )
        # Only the cost model's lines are times, which is what such a command compares.
        explain = question.explain and model.is_cost_model
        return cls(replace(question, explain=explain), has_manifest=True, selected=model)

    def _offered_devices(self, fitted: Fitted) -> Mapping[str, Profile]:
        """Returns the devices that the user names, or else those that suit the question."""
        question = self.question
        profiles = [device.profile for device in fitted.devices]
        profiles = profiles[:1] if self.coarsens else profiles
        trained = dict(zip(self._choices, profiles, strict=False))
        if question.devices is not None:
            named, self._notes = hardware.named(question.devices)
            return named
        if question.platform is not None or self.unit == ENERGY:
            return trained
        calibrated = hardware.calibrated()
        if question.checkpoint is None:
            return calibrated or hardware.usual()
        self._warnings += [hardware.CALIBRATED_FIRST] if calibrated else []
        return calibrated or trained

    def _use_cost_model(self) -> None:
        """Sets the unit, the devices and the predictor for a checkpoint of the cost model."""
        question, fitted = self.question, cost_model_of(self.checkpoint)
        self.unit = ENERGY if self.checkpoint.card.unit in JOULES else TIME
        self.devices = offered = self._offered_devices(fitted)
        # A user's own fit of times stands alone. Fits of factors or joules know too few devices.
        needs_backing = self.coarsens or self.unit == ENERGY or question.checkpoint is None
        if needs_backing or is_listed(self.checkpoint):
            fitted = fitted.backed_by(general_cost_model())
        settings = fitted, self.unit, question.explain
        if not self.coarsens:
            self.predictor = CostModelPredictor(*settings, timings=read_timed(question.timed))
            return
        if question.devices is not None and len(offered) > 1:
            raise UserError("Factors are compared on one device. Give --devices one name.")
        device = max(offered.values(), key=lambda profile: profile.device_class == "gpu")
        self.devices = dict.fromkeys([ORIGINAL, *self._choices], device)
        self._dimension = whole_number("dimension", question.dimension or 0, 0, "0, 1 or 2")
        self.predictor = FactorPredictor(*settings, self.checkpoint.encoding, self._dimension)

    def _use_torch_model(self) -> None:
        """Sets the same for any other checkpoint, and refuses the options that it cannot obey."""
        question, checkpoint = self.question, self.checkpoint
        view, encoding = checkpoint.representation, checkpoint.encoding
        is_graph = view is not None and view.kind == "graph"
        explains = question.explain and is_graph and checkpoint.predictor.model.can_attribute
        idle = ["--explain"] * (question.explain and not explains)
        idle += ["--devices"] * (question.devices is not None and not encoding.any_device)
        idle += ["--timed"] * (question.timed is not None)
        if not checkpoint.needs_launch:
            idle += [n for n in question.options.given() if n not in ("--transfer", "--wgsize")]
        if idle:
            raise UserError(
                f"{checkpoint.name} cannot use {listed(idle, 'or')}: it knows only the choices "
                f"{listed(self._choices)}, and not what a time consists of. Leave out "
                f"{listed(idle)}, or {'--checkpoint' if question.checkpoint else '--platform'}."
            )
        lacks = "transfer" in checkpoint.encoding.aux and not question.options.transfers
        if lacks and not checkpoint.needs_launch:
            raise UserError(
                f"--transfer is missing, and {checkpoint.name} needs it. Give the bytes that the "
                "host and the device exchange, such as --transfer 4194304."
            )
        from zoo.prediction.torch_model import TorchPredictor  # Only now: torch is slow to import.

        self.devices, self.unit = dict.fromkeys(self._choices), checkpoint.card.unit
        if encoding.any_device:
            self.devices = dict(zip(self._choices, encoding.profiles, strict=False))
        if question.devices is not None:
            named, self._notes = hardware.named(question.devices)
            self.devices = hardware.of_known_classes(named, checkpoint)
        self.predictor = TorchPredictor(checkpoint, self.devices, explains)

    def _candidates(
        self, choice: str, pairs: Sequence[tuple[Kernel, Launch]]
    ) -> list[Candidate | UserError]:
        """Returns the candidate that stands for `choice` in each launch of a kernel."""
        versions = coarsened(pairs, int(choice), self._dimension) if self.coarsens else pairs
        return map_successes(lambda pair: Candidate(choice, *pair, self.devices[choice]), versions)

    def outcomes(self, asked: Sequence[Query]) -> list[list[Results]]:
        """Estimates all candidates together, and returns them by query and by launch."""
        pairs = [(query.kernel, launch) for query in asked for launch in query.launches]
        candidates = [c for choice in self.devices for c in self._candidates(choice, pairs)]
        results = on_successes(self.predictor.estimate, candidates)
        by_launch = (
            dict(zip(self.devices, results[position :: len(pairs)], strict=True))
            for position in range(len(pairs))
        )
        return [[next(by_launch) for _ in query.launches] for query in asked]

    def _with_hint(self, result: T, kernel: Kernel) -> T | UserError:
        """Where `result` says that work cannot be counted, adds a checkpoint that needs none."""
        if isinstance(result, UncountableError):
            with suppress(UserError):
                is_ir = not language_of(kernel.source).is_source
                return UserError(
                    f"{result} A model of the code alone can still read it: give --checkpoint "
                    f"{code_reader(self.checkpoint.card, is_ir)} and no launch."
                )
        return result

    def _separate(self, query: Query, results: Results) -> tuple[Outcomes, dict[str, str]]:
        """Returns a launch's outcomes, and why other choices have none.

        It raises where no answer is left, or where the answer would rest on a missing argument.
        """
        outcomes = {name: r for name, r in results.items() if isinstance(r, Outcome)}
        refused = {name: str(r) for name, r in results.items() if name not in outcomes}
        if not outcomes or (self.coarsens and ORIGINAL in refused):
            errors = failures([results[ORIGINAL]] if self.coarsens else results.values())
            causes = " ".join(dict.fromkeys(str(self._with_hint(e, query.kernel)) for e in errors))
            is_titled = causes.startswith(query.kernel.source.path)
            raise UserError(causes if is_titled else f"{query.title}: {causes}")
        if account := next(iter(outcomes.values())).account:
            _refuse_missing_arguments(query, account.unknowns)
        return outcomes, refused

    def prediction(self, query: Query, by_launch: Sequence[Results]) -> Prediction:
        """Gathers one query's outcomes into its prediction. It raises where there can be none."""
        launches = [self._separate(query, results) for results in by_launch]
        answers, in_blocks = [], language_of(query.kernel.source).is_cpp
        for launch, (outcomes, refused) in zip(query.launches, launches, strict=True):
            answer = self.predictor.choose(outcomes, refused)
            chances = dict.fromkeys(self.devices, 0.0) | dict(answer.probabilities)
            guessed = as_options(launch, in_blocks) if query.is_guessed else None
            answers.append(replace(answer, probabilities=chances, guessed_launch=guessed))
        (outcomes, refused), card = launches[0], self.checkpoint.card
        account = next(iter(outcomes.values())).account
        launch = account.launch if account else query.launches[0]
        doubts = [*(warnings.about_launch(account) if account else ()), *query.warnings]
        doubts += refused.values()
        doubts += [text for able, _ in launches for o in able.values() for text in o.warnings]
        common: dict[str, Any] = {
            "file": query.kernel.source.path,
            "kernel": str(query.kernel.name),
            "wgsize": prod(launch.local_size) if launch.local_size else None,
            "unit": self.unit,
            "flips": tuple(flips(answers)),
            "warnings": tuple(dict.fromkeys([*doubts, *self._warnings])),
            "checkpoint": card.name,
            "task": card.task,
            "platform": card.platform,
            "score": card.score,
            "beats_static": not card.score.shortfalls() if card.score else None,
        }
        if account is None:  # The model reads no launch, so its answers have no launch's fields.
            plain = [Answer(*(getattr(a, key.name) for key in fields(Answer))) for a in answers]
            common["by_transfer"] = tuple(plain)
            if explained := self.predictor.explain(outcomes):
                notes = tuple(self.predictor.notes(outcomes))
                return ExplainedPrediction(**vars(plain[0]), **common, **explained, notes=notes)
            return Prediction(**vars(plain[0]), **common)
        notes = *query.notes, *self._notes, *self.predictor.notes(launches[-1][0])
        record = partial(ManifestPrediction, size=query.size) if query.case else LaunchPrediction
        return record(
            **vars(answers[0]),
            **common,
            by_transfer=tuple(answers),
            launch=launch,
            language=query.kernel.source.language,
            devices={name: d.description or d.name for name, d in self.devices.items() if d},
            notes=tuple(dict.fromkeys(notes)),
            **self.predictor.explain(outcomes),
        )

    def answer(self, asked: Sequence[Query]) -> list[Prediction | UserError]:
        """Returns each query's prediction, or the reason why it has none."""
        results = [
            attempt(partial(self.prediction, query), by_launch)
            for query, by_launch in zip(asked, self.outcomes(asked), strict=True)
        ]
        return with_totals([query.case for query in asked if query.case], results)

    def _answer_ir(self, kernels: Sequence[Kernel]) -> list[Prediction | UserError]:
        """Hands kernels in LLVM IR to the best checkpoint of this task that can read it."""
        try:
            reader = pretrained.read(code_reader(self.checkpoint.card, for_ir=True))
        except UserError as error:
            return [UserError(f"{kernel.source.path}: {error}") for kernel in kernels]
        driver = Driver(replace(self.question, checkpoint=reader))
        return driver.answer(queries.of_code(self.question.options, kernels, reader))

    def answer_kernels(self, kernels: Sequence[Kernel]) -> list[Prediction | UserError]:
        """Returns `answer` for each kernel under the question's own launch."""
        options = self.question.options
        if self.question.timed is not None and len(kernels) > 1:
            raise UserError("--timed is the time of one kernel. Choose that one with --kernel.")
        if self.checkpoint.needs_launch and options.launch.global_size:
            return self.answer(queries.of_launch(options, kernels))
        if self.checkpoint.needs_launch:
            guessed = map(self._with_hint, queries.of_transfers(options, kernels), kernels)
            return on_successes(self.answer, list(guessed))
        in_ir = [k for k in kernels if k.source.language == "ll" and not self.question.checkpoint]
        others = [kernel for kernel in kernels if kernel not in in_ir]
        answers = self.answer(queries.of_code(options, others, self.checkpoint))
        results = dict(zip(others, answers, strict=True))
        results |= zip(in_ir, self._answer_ir(in_ir) if in_ir else (), strict=True)
        return [results[kernel] for kernel in kernels]

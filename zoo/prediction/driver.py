"""The one way from queries to predictions, for the command line and for Python."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from math import prod
from typing import Any

from zoo import pretrained
from zoo.devices.profile import Profile
from zoo.errors import UserError, attempt, on_successes
from zoo.kernel import Kernel
from zoo.prediction import hardware, queries, warnings
from zoo.prediction.answers import (
    ENERGY,
    TIME,
    Answer,
    LaunchPrediction,
    ManifestPrediction,
    Prediction,
    flips,
)
from zoo.prediction.candidates import Candidate, CandidatePredictor, Outcome, Outcomes
from zoo.prediction.cost_model import CostModelPredictor
from zoo.prediction.factors import ORIGINAL, FactorPredictor
from zoo.prediction.options import LaunchOptions, whole
from zoo.prediction.queries import Query
from zoo.prediction.selection import Reference, cost_model_of, general_cost_model, select
from zoo.pretrained import Checkpoint
from zoo.pretrained.index import Index
from zoo.representations.work.factors import coarsened
from zoo.system.words import listed
from zoo.table import JOULES, are_factors

Results = Mapping[str, Outcome | UserError]
"""For one launch, each choice's outcome or the reason why it has none."""


@dataclass(frozen=True)
class Question:
    """All that a user asks but the kernels. The fields are the keywords of `zoo.predict`."""

    options: LaunchOptions
    checkpoint: Checkpoint | Reference | None = None
    task: str | None = None
    platform: str | None = None
    sha256: str | None = None
    classes: Sequence[type] = ()
    devices: Reference | Iterable[Reference] | None = None
    explain: bool = False
    dimension: int | None = None


class Driver:
    """Answers one question for any kernels. What it cannot obey is refused before any work."""

    predictor: CandidatePredictor
    devices: Mapping[str, Profile | None]
    """The device of each choice."""

    def __init__(self, question: Question, has_manifest: bool = False) -> None:
        self.question, self._warnings = question, list[str]()
        has_launch = has_manifest or bool(question.options.launch.global_size)
        where = question.task, question.platform, question.sha256, question.classes
        self.checkpoint = select(question.checkpoint, *where, launch=has_launch)
        self._choices = self.checkpoint.encoding.choices
        self.coarsens = self.checkpoint.is_cost_model and are_factors(self._choices)
        if question.dimension is not None and not self.coarsens:
            raise UserError("--dimension is for the cost model's factors. Add --task coarsening.")
        if self.checkpoint.needs_launch and not has_launch:
            raise UserError(
                f"{self.checkpoint.name} estimates a launch. Give its size, such as --global 1M."
            )
        if self.checkpoint.is_cost_model:
            self._use_cost_model()
        else:
            self._use_torch_model()
        self._warnings += warnings.about_version(self.checkpoint)

    def _use_cost_model(self) -> None:
        question, fitted = self.question, cost_model_of(self.checkpoint)
        self.unit = ENERGY if self.checkpoint.card.unit in JOULES else TIME
        trained = dict(zip(self._choices, (d.profile for d in fitted.devices), strict=False))
        named = None if question.devices is None else hardware.named(question.devices)
        by_default = question.checkpoint is question.platform is None
        if self.coarsens:
            general = general_cost_model()
            usual = [device.profile for device in general.devices[:2]] if by_default else []
            if named and len(named) > 1:
                raise UserError("Factors are compared on one device. Give --devices one name.")
            offered = list((named or hardware.calibrated()).values()) or usual
            offered = offered or [fitted.devices[0].profile]
            device = next((d for d in offered if d.device_class == "gpu"), offered[0])
            self.devices = dict.fromkeys([ORIGINAL, *self._choices], device)
            self._dimension = whole("dimension", question.dimension or 0, 0, "0, 1 or 2")
            how = self.checkpoint.encoding, self._dimension
            fitted = fitted.backed_by(general)
            self.predictor = FactorPredictor(fitted, self.unit, question.explain, *how)
            return
        if self.unit == ENERGY:
            self.devices, fitted = named or trained, fitted.backed_by(general_cost_model())
            hardware.require_power(named or trained)
        else:
            calibrated = None if named else hardware.calibrated()
            self.devices = named or calibrated or trained
            self._warnings += [hardware.CALIBRATED_FIRST] if calibrated and not by_default else []
        self.predictor = CostModelPredictor(fitted, self.unit, question.explain)

    def _use_torch_model(self) -> None:
        question, checkpoint = self.question, self.checkpoint
        idle = ["--explain"] * question.explain + ["--devices"] * (question.devices is not None)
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

        self.predictor, self.unit = TorchPredictor(checkpoint), checkpoint.card.unit
        self.devices = dict.fromkeys(self._choices)

    def outcomes(self, asked: Sequence[Query]) -> list[list[Results]]:
        """Estimates all candidates together, and returns them by query and by launch."""
        pairs = [(query.kernel, launch) for query in asked for launch in query.launches]
        candidates = [
            pair if isinstance(pair, UserError) else Candidate(name, *pair, device)
            for name, device in self.devices.items()
            for pair in (coarsened(pairs, int(name), self._dimension) if self.coarsens else pairs)
        ]
        results = on_successes(self.predictor.estimate, candidates)
        by_launch = (
            dict(zip(self.devices, results[position :: len(pairs)], strict=True))
            for position in range(len(pairs))
        )
        return [[next(by_launch) for _ in query.launches] for query in asked]

    def _sort(self, query: Query, results: Results) -> tuple[Outcomes, dict[str, str]]:
        """Parts a launch's outcomes from its refusals. It raises where no answer is left."""
        outcomes = {name: r for name, r in results.items() if isinstance(r, Outcome)}
        refused = {name: str(r) for name, r in results.items() if name not in outcomes}
        if not outcomes or (self.coarsens and ORIGINAL in refused):
            causes = " ".join(
                dict.fromkeys([refused[ORIGINAL]] if self.coarsens else refused.values())
            )
            is_titled = causes.startswith(query.kernel.source.path)
            raise UserError(causes if is_titled else f"{query.title}: {causes}")
        if self.coarsens and query.launches[0].trips:
            raise UserError(
                f"{query.title}: coarsening moves loops to other lines, so it cannot use "
                "--trips. Bound the loop with --arg, or leave --trips out."
            )
        return outcomes, refused

    def prediction(self, query: Query, by_launch: Sequence[Results]) -> Prediction:
        """Gathers one query's outcomes into its prediction. It raises where there can be none."""
        launches = [self._sort(query, results) for results in by_launch]
        answers = []
        for outcomes, refused in launches:
            answer = self.predictor.choose(outcomes, refused)
            chances = dict.fromkeys(self.devices, 0.0) | dict(answer.probabilities)
            answers.append(replace(answer, probabilities=chances))
        (outcomes, refused), card = launches[0], self.checkpoint.card
        account = next(iter(outcomes.values())).account
        launch = account.launch if account else query.launches[0]
        doubts = [*(account.assumptions if account else ()), *query.warnings, *refused.values()]
        doubts += [text for able, _ in launches for o in able.values() for text in o.warnings]
        about: dict[str, Any] = {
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
        if account is None:
            plain = [Answer(*(getattr(a, key.name) for key in fields(Answer))) for a in answers]
            return Prediction(**vars(plain[0]), **about, by_transfer=tuple(plain))
        record = (
            partial(ManifestPrediction, size=query.case.size) if query.case else LaunchPrediction
        )
        return record(
            **vars(answers[0]),
            **about,
            by_transfer=tuple(answers),
            launch=launch,
            devices={name: d.description or d.name for name, d in self.devices.items() if d},
            notes=tuple(self.predictor.notes(launches[-1][0])),
            **self.predictor.explain(outcomes),
        )

    def answer(self, asked: Sequence[Query]) -> list[Prediction | UserError]:
        """Returns each query's prediction, or the reason why it has none."""
        return [
            attempt(partial(self.prediction, query), by_launch)
            for query, by_launch in zip(asked, self.outcomes(asked), strict=True)
        ]

    def _answer_ir(self, kernels: Sequence[Kernel]) -> list[Prediction | UserError]:
        """Hands kernels in LLVM IR to the best checkpoint of this task that can read it."""
        card, options = self.checkpoint.card, self.question.options
        try:
            reader = pretrained.read(
                Index.read().choose(card.task, card.platform, for_ir=True).name
            )
        except UserError as error:
            return [UserError(f"{kernel.source.path}: {error}") for kernel in kernels]
        driver = Driver(replace(self.question, checkpoint=reader))
        return driver.answer(queries.of_code(options, kernels, reader))

    def answer_kernels(self, kernels: Sequence[Kernel]) -> list[Prediction | UserError]:
        """Returns `answer` for each kernel under the question's own launch."""
        options = self.question.options
        if self.checkpoint.needs_launch:
            return self.answer(queries.of_launch(options, kernels))
        in_ir = [k for k in kernels if k.source.language == "ll" and not self.question.checkpoint]
        others = [kernel for kernel in kernels if kernel not in in_ir]
        answers = self.answer(queries.of_code(options, others, self.checkpoint))
        results = dict(zip(others, answers, strict=True))
        results |= zip(in_ir, self._answer_ir(in_ir) if in_ir else (), strict=True)
        return [results[kernel] for kernel in kernels]

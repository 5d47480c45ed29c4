"""Score a checkpoint on all rows of a data set, and store that as a job's result."""

import copy
import hashlib
import json
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from zoo import __version__
from zoo.datamodules.base import DataModule
from zoo.errors import UserError
from zoo.inference.predictor import Answers
from zoo.jobs.folders import folder_name
from zoo.jobs.misfits import answers_by_profiles, conversion, refuse_misfit
from zoo.jobs.parts import JobParts
from zoo.pretrained import Checkpoint
from zoo.pretrained.card import kernel_digest
from zoo.results.files import write_result
from zoo.results.records import FoldResult, JobInfo
from zoo.system import targets
from zoo.system.settings import flattened
from zoo.system.words import counted
from zoo.table import SYSTEM
from zoo.tasks.base import Task

SPLIT = "evaluation"
"""What stands in a result for the split, since all rows are tested."""


@dataclass(frozen=True)
class Evaluation:
    """A checkpoint's test on the task, the data set and the platforms that `job` names."""

    checkpoint: Checkpoint
    job: JobParts

    def check(self) -> None:
        """Refuses, before any kernel is read, a checkpoint that does not fit the data set."""
        refuse_misfit(self.checkpoint, self.job)

    def _by_profiles(self, platform: str) -> bool:
        return answers_by_profiles(self.checkpoint, self.job.datamodule, platform)

    def _data(self, platform: str) -> DataModule:
        view, inputs = self.checkpoint.representation, self.checkpoint.encoding.inputs
        selection = {"platform": platform, "representation": view, "inputs": inputs}
        return self.job.datamodule.select(**selection, fold=None)

    def _fitted(self, data: DataModule) -> Task:
        """Returns the task with the checkpoint's model, set to the devices of `data` if it can."""
        encoding, model = self.checkpoint.encoding, self.checkpoint.predictor.model
        partition = data.partition
        table, devices = partition.table, partition.devices
        if not set(encoding.features) <= set(partition.encoding.features):
            raise UserError(
                f"{self.checkpoint.name} was trained on features that its representation no longer "
                "has, or not for this data set. Train it again."
            )
        if self._by_profiles(table.platform):
            encoding = replace(encoding, choices=table.choices).for_devices(
                encoding.inputs, devices
            )
            if self.checkpoint.is_cost_model:
                # It reads no auxiliary input but the system, and a data set's own features.
                encoding = replace(partition.encoding, caution=encoding.caution)
                model = copy.copy(model)
                model.shape = encoding.shape(None, devices, table.unit)  # type: ignore[assignment]
        task = targets.build("task", self.job.config["task"], Task, model=model, seed=0)
        task.encoding, task.model, task.own_steps = encoding, model, 1
        return task.eval()

    def _answers(self, task: Task, data: DataModule) -> Answers:
        """Returns the answers for all rows, in the order and the unit of the data's choices."""
        rows, table = data.partition.train, data.partition.table
        by_profiles = self._by_profiles(table.platform)
        if not by_profiles:
            rows = replace(rows, aux=[{**aux, SYSTEM: 0} for aux in rows.aux])
        answers = task.answer(rows)
        order = [task.encoding.choices.index(choice) for choice in table.choices]
        # A cost model that has the devices' profiles already answers in the data's unit.
        is_converted = self.checkpoint.is_cost_model and by_profiles
        scale = 1 if is_converted else conversion(self.checkpoint.card.unit, table.unit) or 1
        estimates, intervals = (
            None if costs is None else scale * costs[:, order]
            for costs in (answers.estimates, answers.intervals)
        )
        chosen = np.argsort(order)[answers.choices]
        return Answers(chosen, answers.probabilities[:, order], estimates, intervals)

    def fold(self, platform: str) -> FoldResult:
        """Returns the answers for all rows of `platform`, as the one fold of a job."""
        data = self._data(platform)
        task, partition, began = self._fitted(data), data.partition, time.perf_counter()
        answers = self._answers(task, data)
        seconds = time.perf_counter() - began
        kernels, seen = self._overlaps[platform]
        return FoldResult(
            platform=platform,
            fold=0,
            name="",
            predictions=tuple(task.predictions(partition, partition.train, answers)),
            parameters=task.model.size(),
            train_seconds=0.0,
            inference_seconds=seconds,
            measures={"kernels": kernels, "trained_kernels": seen},
            main_score=task.main_score,
            unit=partition.table.unit,
        )

    @cached_property
    def _overlaps(self) -> Mapping[str, tuple[int, int]]:
        """For each platform, its number of kernels, and of those that the model was trained on."""
        card, data, overlaps = self.checkpoint.card, self.job.datamodule, {}
        known, learned = set(card.kernels), set(card.rows)
        # An older card lists no kernels, but one that has all of the data's files has seen them.
        files = set(data.checksums().values())
        knows_all = not known and files and files <= set(card.checksums.values())
        for platform in self.job.platforms:
            rows = data.table(platform).rows
            codes = list(dict.fromkeys(row.code for row in rows))
            digests = dict(zip(codes, map(kernel_digest, data.kernels(codes)), strict=True))
            seen = {digests[row.code] for row in rows if knows_all or row.digest in learned}
            kernels = set(digests.values())
            overlaps[platform] = len(kernels), len(seen | (kernels & known))
        return overlaps

    def _notes(self) -> Iterator[str]:
        card, data = self.checkpoint.card, self.job.datamodule
        for platform, (kernels, seen) in self._overlaps.items():
            yield from data.notes(data.table(platform))
            doubt = ", so its scores are not those of unseen code" if seen else ""
            if not card.kernels and seen < kernels:
                doubt += ". It may have seen more, since its card lists only its measurements"
            yield (
                f"{self.checkpoint.name} was trained on {seen:,} of the "
                f"{counted(kernels, 'kernel')} of {platform}{doubt}."
            )

    @cached_property
    def info(self) -> JobInfo:
        checkpoint, job, card = self.checkpoint, self.job, self.checkpoint.card
        config = {key: job.config[key] for key in ("task", "datamodule", "platform", "logger")}
        config |= {"checkpoint": f"{checkpoint.name}@{checkpoint.digest[:12]}"}
        settings = dict(flattened({"datamodule": config["datamodule"]}))
        settings.pop("datamodule.path", None)
        settings |= {"checkpoint": config["checkpoint"], "inputs": checkpoint.encoding.inputs}
        checksums = dict(job.datamodule.checksums())
        identity = [__version__, job.names["task"], settings, checksums, job.platforms]
        return JobInfo(
            task=job.names["task"],
            datamodule=job.names["datamodule"],
            representation=card.representation,
            model=card.model,
            split=SPLIT,
            seed=0,
            config=config,
            settings=settings,
            checksums=checksums,
            fingerprint=hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest(),
            unit=job.datamodule.table(job.platforms[0]).unit,
            notes=tuple(dict.fromkeys(self._notes())),
            command=job.command,
            changed={"checkpoint": config["checkpoint"]},
        )

    def run(self, out: Path) -> Path:
        """Writes the result into a folder of its own under `out`, and returns that folder."""
        folds = list(map(self.fold, self.job.platforms))
        label = folder_name(f"{self.checkpoint.name}-on-{self.info.datamodule}")
        folder = out / f"{label}-{self.info.fingerprint[:12]}"
        write_result(folder, self.info, folds)
        self.job.tracker.log_job(folder, out, out.resolve().name)
        return folder

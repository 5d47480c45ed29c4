"""What tells a job from every other, and what its result says of it."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from zoo import __version__
from zoo.datamodules.base import Represented
from zoo.inference.encoding import distinct, symbols
from zoo.jobs.parts import JobParts
from zoo.representations.base import Features, Graph
from zoo.results.records import GROUPS, JobInfo
from zoo.results.settings import essential
from zoo.system import targets
from zoo.system.settings import flattened
from zoo.system.user_code import source_digest

_DECIDING = (*GROUPS, "trainer", "callbacks", "validation", "threads", "inner_folds", "inputs")
_digests: WeakKeyDictionary[Represented, str] = WeakKeyDictionary()


def _choices(job: JobParts) -> dict[str, str]:
    names = {group: job.names[group] for group in GROUPS}
    return names if job.model_class.kind else names | {"representation": "none"}


def label(job: JobParts) -> str:
    words = [*dict.fromkeys(_choices(job).values()), f"seed{job.config['seed']}"]
    return re.sub(r"[^\w.-]", "_", "-".join(word for word in words if word != "none"))


def _named(config: object) -> Iterator[object]:
    """What each `_target_` within `config` names."""
    if isinstance(config, Mapping):
        if targets.TARGET in config:
            yield targets.locate("class", config[targets.TARGET])
        config = list(config.values())
    if isinstance(config, list):
        for each in config:
            yield from _named(each)


def _settings(job: JobParts, config: Mapping[str, Any]) -> dict[str, Any]:
    settings = dict(flattened({key: config[key] for key in _DECIDING}))
    # The checksums say which data it is, however its path was typed.
    settings.pop("datamodule.path", None)
    if start := job.pretrained:
        settings["pretrained"] = f"{start.name}@{start.digest[:12]}"
    if version := getattr(job.representation, "version", None):
        settings["representation.version"] = version
    for group in _DECIDING:
        if digest := source_digest(*_named(config[group])):
            # Beside a setting of that name, if the class has one.
            own = settings.get(key := f"{group}.source")
            settings[key] = digest if own is None else f"{own}@{digest}"
    return settings


def _digest(loaded: Represented) -> str:
    """Of the values, so that it changes with any extractor, compiler or repair that matters."""
    if loaded not in _digests:
        kernels, index = distinct(loaded.rows.values)
        digest = hashlib.sha256(index.tobytes())
        for kernel in kernels:
            text = dict(kernel.features) if isinstance(kernel, Features) else symbols(kernel)
            digest.update(json.dumps(text).encode())
            digest.update(kernel.edges.tobytes() if isinstance(kernel, Graph) else b"")
        if loaded.embedding:
            digest.update(np.ascontiguousarray(loaded.embedding.vectors).tobytes())
        if added := loaded.inputs != "aux":
            digest.update(np.array([[*aux.values()] for aux in loaded.rows.aux]).tobytes())
        _digests[loaded] = digest.hexdigest() if loaded.representation or added else ""
    return _digests[loaded]


def _notes(job: JobParts, loaded: list[Represented]) -> Iterator[str]:
    for each in loaded:
        yield from job.datamodule.notes(each.table)
    meant, task = job.datamodule.default_task, job.names["task"]
    if meant not in (None, task):
        yield (
            f"This is the data of task={meant}, but the baseline and the static choice are "
            f"those of task={task}."
        )
    limit = job.sample()[0].model.max_length
    kernels, _ = distinct(loaded[0].rows.values)
    if limit and (cut := sum(len(symbols(kernel)) > limit for kernel in kernels)):
        yield f"{cut} of {len(kernels)} kernels are cut at model.max_length={limit}."


def describe(job: JobParts) -> JobInfo:
    config = {**job.config, "representation": job.representation_config, "inputs": job.inputs}
    settings, checksums = _settings(job, config), dict(job.datamodule.checksums())
    loaded = [
        job.datamodule.represented(each, job.representation, job.inputs) for each in job.platforms
    ]
    identity = [
        __version__,
        _choices(job),
        essential(settings),
        checksums,
        [config[key] for key in ("seed", "fold", "save")],
        {each.platform: _digest(each) for each in loaded},
    ]
    return JobInfo(
        **_choices(job),
        seed=config["seed"],
        config=config,
        settings=settings,
        checksums=checksums,
        fingerprint=hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest(),
        unit=loaded[0].table.unit,
        notes=tuple(dict.fromkeys(_notes(job, loaded))),
        command=job.command,
        changed={key: settings[key] for key in job.changed if key in settings},
    )

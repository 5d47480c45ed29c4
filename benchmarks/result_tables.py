"""The docs' tables of results. Each follows a line `<!-- table NAME ARGUMENTS -->` in a page.

A table's function yields its head, its rows, and last a sentence that names its protocol. A cell
holds one figure, with its interval where there is one.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path

from papers import CLAIMS, COUNTERPARTS, GRAPHS, SETUPS, Claim
from recorded import PUBLISHED, Recorded, ends, printed
from recorded_times import contest, gpus, picks, transfer

from zoo.results.bootstrap import Interval, wins
from zoo.results.published import experiments

ROOT = Path(__file__).parents[1]
MODELS = (
    *("roofline", "fusion", "ggnn_cdfg", "ggnn_ast", "deeptune", "deeptune_transfer", "inst2vec"),
    *("lvq", "mlp", "rbf", "grewe", "magni", "forest", "aux_only", "random"),
)
REFERENCES = {"Best fixed choice": "static_", "Oracle": "oracle_"}
GAINS = {"accuracy": "accuracy_difference", "speedup": "speedup_ratio"}
FPGA = {"datamodule": "fpga_energy", "platform": "stratix5_gtx980"}
TWINS = "split.by=kernel"
"""Coarsening's two kernels of one source are left out together, as for a checkpoint's card."""
LOG_SCALE = "task.energy_scale=log"
"""The FPGA checkpoints' setting."""
TIMED = {
    "pyschedcl": ("pyschedcl", "pyschedcl"),
    "clgen, amd": ("clgen", "amd"),
    "clgen, nvidia": ("clgen", "nvidia"),
    "starter": ("starter", "pocl"),
    "starter_calibrated": ("starter_calibrated", "pocl"),
}
"""The data sets with launches on a CPU and a GPU, each as its datamodule and its platform."""
HELD_OUT = {
    "random": "random rows",
    "kernel": "whole kernels",
    "application": "whole applications",
    "suite": "one suite at a time",
    "subsample": "a random sixth of the rows, 100 times",
}
SCORES = {
    "accuracy": "Accuracy in %",
    "speedup": "Speedup",
    "saved": "Energy saved in %",
    "error_factor": "The median factor between estimated and measured cost",
}
Rows = Iterator[Sequence[str] | str]


def pages() -> list[Path]:
    everything = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [page for page in everything if "<!-- table " in page.read_text("utf-8")]


def _protocol(score: str, datamodule: str, split: str, *settings: str) -> str:
    overrides = " ".join([f"datamodule={datamodule}", f"split={split}", *settings])
    return f"{SCORES[score]}, with `{overrides}`, which holds out {HELD_OUT[split]}."


def _cell(own: Recorded, score: str, prefix: str = "") -> str:
    """A score with its interval."""
    return own.text(prefix + score, interval=prefix != "oracle_")


def _by_model(score: str, columns: dict[str, tuple[Recorded, str]]) -> Rows:
    """A row for each model and reference. A column has its jobs, and the settings of those."""
    yield "Model", *columns
    for model in MODELS:
        yield (
            f"`{model}`",
            *(_cell(jobs.setup(f"{model} {words}"), score) for jobs, words in columns.values()),
        )
    for name, prefix in REFERENCES.items():
        yield name, *(_cell(_any(*column), score, prefix) for column in columns.values())


def _gain(score: str, found: dict[str, Interval]) -> str:
    name = GAINS[score]
    return f"{printed(name, found[name].value)} {ends(name, found[name])}" if found else ""


def _lead(own: Recorded, control: Recorded, score: str) -> str:
    """Over `control` or the best fixed choice, whichever is better."""
    if (control.mean(score) or 0) > (own.mean(f"static_{score}") or 0):
        return _gain(score, own.against(control))
    return _gain(score, own.against(own, "static_"))


def _any(found: Recorded, settings: str = "") -> Recorded:
    """One model's lines. All have the same references."""
    return max((found.setup(f"{model} {settings}") for model in MODELS), key=bool)


def _setups(found: Recorded, settings: Sequence[str]) -> Iterator[tuple[str, Recorded]]:
    """Each model that ran with just these `settings`, on its own view and on launches."""
    for model, view in product(MODELS, ("", "work", "sizes")):
        words = [model, *settings, *[f"representation={view}"] * bool(view)]
        if own := found.setup(" ".join(words)):
            yield f"`{model}`" + f" on `{view}`" * bool(view), own


def scores(recorded: Recorded, datamodule: str, split: str, *settings: str) -> Rows:
    """Each platform's scores, and each model's lead over the controls."""
    found = recorded.where(datamodule=datamodule, split=split)
    score = "speedup" if "coarsening" in datamodule else "accuracy"
    anyone, control = (
        _any(found, " ".join(settings)),
        found.setup(" ".join(["aux_only", *settings])),
    )
    platforms = [{"platform": name} for name in anyone.by("platform")]
    # With many platforms, only their mean has room for intervals.
    brief, full = (platforms, [{}]) if len(platforms) > 2 else ([], platforms)

    def cells(own: Recorded, prefix: str = "") -> Iterator[str]:
        yield from (own.where(**place).text(prefix + score) for place in brief)
        for place in full:
            part, blind = own.where(**place), control.where(**place)
            yield _cell(part, score, prefix)
            yield "" if prefix or part.lines == blind.lines else _lead(part, blind, score)

    titles = (title for place in full for title in (place.get("platform", "All"), "Lead"))
    yield "Model", "Seeds", *(place["platform"] for place in brief), *titles
    for name, own in _setups(found, settings):
        yield name, str(len(own.by("seed"))), *cells(own)
    for name, prefix in REFERENCES.items():
        yield name, "", *cells(anyone, prefix)
    yield _protocol(score, datamodule, split, *settings)


def estimates(recorded: Recorded, datamodule: str, split: str, *settings: str) -> Rows:
    """The error of estimated costs, as the median factor, beside the choices that follow."""
    found = recorded.where(datamodule=datamodule, split=split)
    if datamodule == FPGA["datamodule"]:
        found = found.where(**FPGA)
    yield "Model", "Platform", "Accuracy, %", "Error", "Within 2x, %", "In the 80% interval, %"
    for name, own in _setups(found, settings):
        for platform, part in own.by("platform").items():
            errors = map(part.text, ("error_factor", "within_2x", "within_interval"))
            yield name, platform, _cell(part, "accuracy"), *errors
    for platform, part in _any(found, " ".join(settings)).by("platform").items():
        yield "Best fixed choice", platform, _cell(part, "accuracy", "static_"), "", "", ""
    yield _protocol("error_factor", datamodule, split, *settings)


def _timed(datamodule: str) -> list[str]:
    """The settings of the jobs that estimate its times."""
    return [*["split.folds=4"] * (datamodule == "clgen"), "task.estimates=true"]


def timings(recorded: Recorded) -> Rows:
    """The `estimates` of every data set with launches."""
    for at, (name, (datamodule, platform)) in enumerate(TIMED.items()):
        own = recorded.where(platform=platform)
        (_, _, *head), *rows, _ = estimates(own, datamodule, "application", *_timed(datamodule))
        yield from [("Data", "Model", *head)] * (not at)
        yield from ((name * (not i), row[0], *row[2:]) for i, row in enumerate(rows))
    yield "`task=devmap task.estimates=true split=application`, which holds out whole applications."


def splits(recorded: Recorded, score: str) -> Rows:
    """Device mapping on both platforms together."""
    titles = {
        "random": "Random rows",
        "kernel": "Unseen kernels",
        "application": "Unseen applications",
        "suite": "Unseen suites",
    }
    devmap = recorded.where(datamodule="devmap")
    yield from _by_model(
        score, {titles[split]: (devmap.where(split=split), "") for split in titles}
    )
    yield (
        f"{SCORES[score]} on both platforms, with `datamodule=devmap split={','.join(titles)}`."
        + " For suites it is the mean over the suites." * (score == "accuracy")
    )


def leak(recorded: Recorded) -> Rows:
    """Accuracy on the papers' folds with each `transfer`, and the papers' own."""
    found = recorded.where(datamodule="devmap", split="random")
    yield "Model", "AMD, as published", "AMD, repaired", "NVIDIA, as published", "NVIDIA, repaired"
    for model in (model for model in MODELS if model != "random"):
        sides = found.setup(f"{model} {PUBLISHED}"), found.setup(model)
        parts = (side.where(platform=platform) for platform in ("amd", "nvidia") for side in sides)
        yield f"`{model}`", *(part.text("accuracy", interval=True) for part in parts)
    papers = (experiment["figures"] for experiment in experiments("devmap", "random"))
    for pair in zip(*papers, strict=True):
        amd, nvidia = (printed("accuracy", figure["accuracy"]) for figure in pair)
        yield f"{pair[0]['name']} (paper)", amd, "", nvidia, ""
    yield _protocol("accuracy", "devmap", "random", f"{PUBLISHED},per_run")


def beside(recorded: Recorded) -> Rows:
    """Our scores beside those of figures 10 and 11 of CC 2020."""
    yield "Model", "Unseen suites, here", "In the paper", "Coarsening, here", "In the paper"
    for model, (name, _) in COUNTERPARTS.items():
        cells = []
        for datamodule, split, score, settings in (
            ("devmap", "suite", "accuracy", PUBLISHED),
            ("coarsening", "kernel", "speedup", ""),
        ):
            ours = recorded.where(datamodule=datamodule, split=split).setup(f"{model} {settings}")
            figures = (f for paper in experiments(datamodule, split) for f in paper["figures"])
            theirs = next(figure[score] for figure in figures if figure["name"] == name)
            cells += [ours.text(score, interval=True), printed(score, theirs)]
        yield f"`{model}`", *cells
    yield (
        f"The paper's. Accuracy in % has `datamodule=devmap split=suite {PUBLISHED}`, and speedup "
        "has `datamodule=coarsening split=kernel`."
    )


def costs(recorded: Recorded) -> Rows:
    """Our sizes and times beside those of table 1 of CC 2020."""
    titles = {
        "parameters": "Parameters",
        "train_seconds": "Training, s",
        "inference_seconds": "Inference, s",
    }
    yield "Model", *(head for title in titles.values() for head in (title, "In the paper"))
    for model, (_, theirs) in COUNTERPARTS.items():
        ours = recorded.where(datamodule="devmap", split="random").setup(model)
        pairs = ((ours.text(cost), printed(cost, theirs[cost])) for cost in titles)
        yield f"`{model}`", *(cell for pair in pairs for cell in pair)
    yield "One fold of `datamodule=devmap split=random`, on other hardware than the paper's."


def full_length(recorded: Recorded) -> Rows:
    """The `_paper` configs beside the defaults."""
    found = recorded.where(datamodule="devmap", split="random", platform="amd")
    yield "Model", "`_paper`: accuracy", "Training, s", "Default: accuracy", "Training, s"
    for model in (*COUNTERPARTS, "aux_only"):
        paper, default = (found.setup(f"{name} fold=0") for name in (f"{model}_paper", model))
        absent = "Not run" * (model in COUNTERPARTS)
        cells = paper.text("accuracy") or absent, paper.text("train_seconds")
        yield f"`{model}`", *cells, default.text("accuracy"), default.text("train_seconds")
    yield "Best fixed choice", "", "", _any(found, "fold=0").text("static_accuracy"), ""
    yield _protocol("accuracy", "devmap", "random", "platform=amd", "fold=0")


def ablation(recorded: Recorded) -> Rows:
    """One GGNN on each graph, as in figure 12 of CC 2020."""
    parts = [
        (recorded.where(datamodule="devmap", split="random"), "accuracy"),
        (recorded.where(datamodule="devmap", split="suite"), "accuracy"),
        (recorded.where(datamodule="coarsening"), "speedup"),
    ]
    yield "Graph", "Random rows", "Unseen suites", "Coarsening"
    for graph, setup in GRAPHS.items():
        yield f"`{graph}`", *(_cell(part.setup(setup), score) for part, score in parts)
    yield (
        "Accuracy in % has `datamodule=devmap split=random,suite`, and speedup has "
        "`datamodule=coarsening split=kernel`."
    )


def energy(recorded: Recorded, score: str) -> Rows:
    """FPGA or GPU, on the one pair of devices that is balanced enough to judge a model."""
    unseen = recorded.where(**FPGA, split="application")
    columns = {
        "Random rows": (recorded.where(**FPGA, split="subsample"), ""),
        "Unseen applications": (unseen, ""),
        "The same, on a log scale": (unseen, LOG_SCALE),
    }
    yield from _by_model(score, columns)
    yield (
        f"{SCORES[score]}, with `task=fpga_energy platform={FPGA['platform']}` and "
        f"`split=subsample,application`. The last column adds `{LOG_SCALE}`, as the checkpoints do."
    )


def setups(recorded: Recorded) -> Rows:
    """The best setups of table III of FPT 2018."""
    found = recorded.where(**FPGA, split="subsample")
    yield "Setup", "Here", "Fixed choice", "In the paper"
    for name, setup, score, theirs in SETUPS:
        own = found.setup(setup)
        yield name, _cell(own, score), _cell(own, score, "static_"), printed(score, theirs)
    yield _protocol("accuracy", FPGA["datamodule"], "subsample", "model.log=false")


def _ahead(one: Recorded, other: Recorded, score: str, factor: float = 1) -> bool:
    if score in GAINS:
        return wins(one.against(other))[score]
    return min(one.figures(score)) > factor * max(other.figures(score))


def verdict(recorded: Recorded, claim: Claim) -> str:
    """Yes if each gain that it claims is beyond its interval, and No if the reverse of one is."""
    datamodule, split = claim.where.split()
    found = recorded.where(datamodule=datamodule, split=split)
    # Times compare only on one machine.
    for part in found.by("hardware").values() if claim.score.endswith("seconds") else [found]:
        pairs = list(product(map(part.setup, claim.higher), map(part.setup, claim.lower)))
        if all(a.against(b) if claim.score in GAINS else a and b for a, b in pairs):
            break
    else:
        return "Not judged"
    if all(_ahead(higher, lower, claim.score, claim.factor) for higher, lower in pairs):
        return "Yes"
    reversed_ = any(_ahead(lower, higher, claim.score, 1 / claim.factor) for higher, lower in pairs)
    return "No" if reversed_ else "Undecided"


def claims(recorded: Recorded) -> Rows:
    yield "Claim", "Holds here"
    yield from ((claim.text, verdict(recorded, claim)) for claim in CLAIMS)
    yield "Each claim is tested under its paper's split, on the repaired data."


def headline(recorded: Recorded) -> Rows:
    """Device mapping in brief, for the README."""
    head, *rows, protocol = splits(recorded, "accuracy")
    shown = {"`fusion`", "`ggnn_cdfg`", "`ggnn_ast`", "`aux_only`", "Best fixed choice"}
    yield from (head, *(row for row in rows if row[0] in shown), protocol)


def sweep(recorded: Recorded, *models: str) -> Rows:
    """What the default sweep over seeds gives for these models, on both platforms together."""
    found = recorded.where(datamodule="devmap", split="random")
    yield "Model", "Seeds", "Accuracy, %", "Speedup"
    for model in models:
        own = found.setup(model)
        yield f"`{model}`", str(len(own.by("seed"))), *(_cell(own, score) for score in GAINS)
    for name, prefix in REFERENCES.items():
        yield name, "", *(_cell(_any(found), score, prefix) for score in GAINS)
    yield "The papers' ten random folds of 680 measurements, on an AMD and an NVIDIA machine."


def hardware(recorded: Recorded) -> Rows:
    yield "Machine", "Recorded scores"
    yield from (
        (name, str(len(own.lines))) for name, own in sorted(recorded.by("hardware").items())
    )


def speed(recorded: Recorded, *benchmarks: str) -> Rows:
    """The headlines of these benchmarks, or of all."""
    yield "Benchmark", "What is compared", "Measured", "At commit"
    for line in recorded.speeds:
        if not benchmarks or line["benchmark"] in benchmarks:
            yield f"`{line['benchmark']}`", line["what"], line["figure"], line["commit"]


def printed_by(recorded: Recorded, benchmark: str) -> Rows:
    """The table that a benchmark printed."""
    table = recorded.tables[benchmark]
    yield from table["rows"]
    yield f"{table['protocol']} `python benchmarks/{benchmark}.py` prints this table."


TABLES: dict[str, Callable[..., Rows]] = {
    table.__name__: table
    for table in (
        *(scores, estimates, timings, splits, leak, beside, costs, full_length, ablation),
        *(energy, setups, claims, headline, sweep, hardware, speed, printed_by),
        *(contest, gpus, picks, transfer),
    )
}


def filled(page: str, recorded: Recorded) -> str:
    """`page`, with each marked table made again, without rows and columns that hold no figure."""

    def table(marked: re.Match[str]) -> str:
        name, *arguments = marked[2].split()
        head, *body = TABLES[name](recorded, *arguments)
        notes = [f"Protocol: {body.pop()}"] if body and isinstance(body[-1], str) else []
        body = [row for row in body if any(row[1:])]
        used = [i for i in range(len(head)) if not i or any(row[i] for row in body)]
        rows = [[row[i] for i in used] for row in (head, ["---"] * len(head), *body)]
        text = "".join(f"| {' | '.join(row)} |\n" for row in rows)
        return marked[1] + text + f"\n{' '.join(notes)}\n" * bool(notes)

    return re.sub(r"(<!-- table (.*) -->\n)(?:\|.*\n)*(?:\nProtocol: .*\n)?", table, page)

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
from recorded_times import contest, gpus, picks, tails, transfer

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
    "`pyschedcl`": ("pyschedcl", "pyschedcl"),
    "`clgen` on `amd`": ("clgen", "amd"),
    "`clgen` on `nvidia`": ("clgen", "nvidia"),
    "`starter`": ("starter", "pocl"),
    "`starter_calibrated`": ("starter_calibrated", "pocl"),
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
    "accuracy": "accuracy in %",
    "speedup": "speedup",
    "saved": "the energy saved in %",
    "rmse": "the RMSE of the energy, scaled to the training range",
    "error_factor": "the median factor between estimated and measured cost",
}
Rows = Iterator[Sequence[str] | str]


def pages() -> list[Path]:
    everything = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [page for page in everything if "<!-- table " in page.read_text("utf-8")]


def _protocol(score: str, datamodule: str, split: str, *settings: str) -> str:
    overrides = " ".join([f"datamodule={datamodule}", f"split={split}", *settings])
    jobs = f"The jobs have `{overrides}`, which holds out {HELD_OUT[split]}."
    return f"The score is {SCORES[score]}. {jobs}"


def _cell(lines: Recorded, score: str, prefix: str = "") -> str:
    """A score with its interval."""
    return lines.text(prefix + score, interval=prefix != "oracle_")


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


def _gain(score: str, gains: dict[str, Interval]) -> str:
    name = GAINS[score]
    return f"{printed(name, gains[name].value)} {ends(name, gains[name])}" if gains else ""


def _lead(lines: Recorded, control: Recorded, score: str) -> str:
    """Over `control` or the best fixed choice, whichever is better."""
    if (control.mean(score) or 0) > (lines.mean(f"static_{score}") or 0):
        return _gain(score, lines.against(control))
    return _gain(score, lines.against(lines, "static_"))


def _any(jobs: Recorded, settings: str = "") -> Recorded:
    """One model's lines. All have the same references."""
    return max((jobs.setup(f"{model} {settings}") for model in MODELS), key=bool)


def _setups(jobs: Recorded, settings: Sequence[str]) -> Iterator[tuple[str, Recorded]]:
    """Each model that ran with just these `settings`, on its own view and on launches."""
    for model, view in product(MODELS, ("", "work", "sizes")):
        words = [model, *settings, *[f"representation={view}"] * bool(view)]
        if lines := jobs.setup(" ".join(words)):
            yield f"`{model}`" + f" on `{view}`" * bool(view), lines


def scores(recorded: Recorded, datamodule: str, split: str, *settings: str) -> Rows:
    """Each platform's scores, and each model's lead over the controls."""
    jobs = recorded.where(datamodule=datamodule, split=split)
    score = "speedup" if "coarsening" in datamodule else "accuracy"
    anyone, control = (
        _any(jobs, " ".join(settings)),
        jobs.setup(" ".join(["aux_only", *settings])),
    )
    platforms = [{"platform": name} for name in anyone.by("platform")]
    # With many platforms, only their mean has room for intervals.
    brief, full = (platforms, [{}]) if len(platforms) > 2 else ([], platforms)

    def cells(lines: Recorded, prefix: str = "") -> Iterator[str]:
        yield from (lines.where(**place).text(prefix + score) for place in brief)
        for place in full:
            part, blind = lines.where(**place), control.where(**place)
            yield _cell(part, score, prefix)
            yield "" if prefix or part.lines == blind.lines else _lead(part, blind, score)

    heads = ("Accuracy{}, %", "Lead{}, points") if score == "accuracy" else ("Speedup{}", "Lead{}")
    places = [f" on `{place['platform']}`" if len(full) > 1 else "" for place in full]
    titles = (head.format(place) for place in places for head in heads)
    yield "Model", "Seeds", *(f"On `{place['platform']}`" for place in brief), *titles
    for name, lines in _setups(jobs, settings):
        yield name, str(len(lines.by("seed"))), *cells(lines)
    for name, prefix in REFERENCES.items():
        yield name, "", *cells(anyone, prefix)
    yield _protocol(score, datamodule, split, *settings)


def estimates(recorded: Recorded, datamodule: str, split: str, *settings: str) -> Rows:
    """The error of estimated costs, as the median factor."""
    jobs = recorded.where(datamodule=datamodule, split=split)
    if datamodule == FPGA["datamodule"]:
        jobs = jobs.where(**FPGA)
    yield "Model", "Error", "Within 2x, %", "In the 80% interval, %"
    for name, model in _setups(jobs, settings):
        yield name, *map(model.text, ("error_factor", "within_2x", "within_interval"))
    platforms = ",".join(jobs.by("platform"))
    yield _protocol("error_factor", datamodule, split, f"platform={platforms}", *settings)


def timings(recorded: Recorded, score: str) -> Rows:
    """The accuracy or the error on every data set with launches on a CPU and a GPU."""
    models = {
        "`roofline`": "roofline",
        "`forest` on `work`": "forest representation=work",
        "`forest` on `sizes`": "forest representation=sizes",
    }
    is_accuracy = score == "accuracy"
    yield "Data", *models, "Best fixed choice" if is_accuracy else "In `roofline`'s interval, %"
    for name, (datamodule, platform) in TIMED.items():
        jobs = recorded.where(datamodule=datamodule, platform=platform, split="application")
        settings = "task.estimates=true" + (" split.folds=4" if datamodule == "clgen" else "")
        roofline, *_ = fits = [jobs.setup(f"{model} {settings}") for model in models.values()]
        last = (
            _cell(roofline, score, "static_") if is_accuracy else roofline.text("within_interval")
        )
        yield name, *(_cell(fit, score) for fit in fits), last
    yield (
        f"The score is {SCORES[score]}. The jobs have `task=devmap task.estimates=true "
        "split=application`, which holds out whole applications. `clgen` has four folds."
    )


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
        f"The score is {SCORES[score]} on both platforms. The jobs have `datamodule=devmap "
        f"split={','.join(titles)}`."
        + " For suites it is the mean over the suites."
        * (score == "accuracy")
    )


def leak(recorded: Recorded) -> Rows:
    """Accuracy on the papers' folds with each `transfer`, and the papers' own."""
    jobs = recorded.where(datamodule="devmap", split="random")
    yield "Model", "AMD, as published", "AMD, repaired", "NVIDIA, as published", "NVIDIA, repaired"
    for model in (model for model in MODELS if model != "random"):
        sides = jobs.setup(f"{model} {PUBLISHED}"), jobs.setup(model)
        parts = (side.where(platform=platform) for platform in ("amd", "nvidia") for side in sides)
        yield f"`{model}`", *(part.text("accuracy", interval=True) for part in parts)
    papers = (experiment["figures"] for experiment in experiments("devmap", "random"))
    for pair in zip(*papers, strict=True):
        amd, nvidia = (printed("accuracy", figure["accuracy"]) for figure in pair)
        yield f"{pair[0]['name']} (paper)", amd, "", nvidia, ""
    yield _protocol("accuracy", "devmap", "random", f"{PUBLISHED},per_run")


def beside(recorded: Recorded) -> Rows:
    """Our scores beside those of figures 10 and 11 of CC 2020."""
    yield (
        "Model",
        "Accuracy on unseen suites, %",
        "The paper's accuracy",
        "Coarsening's speedup",
        "The paper's speedup",
    )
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
        f"The jobs follow the paper, with `datamodule=devmap split=suite {PUBLISHED}` and "
        "`datamodule=coarsening split=kernel`."
    )


def costs(recorded: Recorded) -> Rows:
    """Our sizes and times beside those of table 1 of CC 2020."""
    titles = {
        "parameters": ("Parameters", "The paper's parameters"),
        "train_seconds": ("Training, s", "The paper's training"),
        "inference_seconds": ("Inference, s", "The paper's inference"),
    }
    yield "Model", *(head for heads in titles.values() for head in heads)
    for model, (_, theirs) in COUNTERPARTS.items():
        ours = recorded.where(datamodule="devmap", split="random").setup(model)
        pairs = ((ours.text(cost), printed(cost, theirs[cost])) for cost in titles)
        yield f"`{model}`", *(cell for pair in pairs for cell in pair)
    yield "The times are for one fold of `datamodule=devmap split=random`, on one CPU core."


def full_length(recorded: Recorded) -> Rows:
    """The `_paper` configs beside the defaults."""
    jobs = recorded.where(datamodule="devmap", split="random", platform="amd")
    yield (
        "Model",
        *(
            f"{config}: {head}"
            for config in ("`_paper`", "Default")
            for head in ("accuracy, %", "training, s")
        ),
    )
    for model in (*COUNTERPARTS, "aux_only"):
        paper, default = (jobs.setup(f"{name} fold=0") for name in (f"{model}_paper", model))
        absent = "Not run" * (model in COUNTERPARTS)
        cells = paper.text("accuracy") or absent, paper.text("train_seconds")
        yield f"`{model}`", *cells, default.text("accuracy"), default.text("train_seconds")
    yield "Best fixed choice", "", "", _any(jobs, "fold=0").text("static_accuracy"), ""
    yield _protocol("accuracy", "devmap", "random", "platform=amd", "fold=0")


def ablation(recorded: Recorded) -> Rows:
    """One GGNN on each graph, as in figure 12 of CC 2020."""
    parts = [
        (recorded.where(datamodule="devmap", split="random"), "accuracy"),
        (recorded.where(datamodule="devmap", split="suite"), "accuracy"),
        (recorded.where(datamodule="coarsening"), "speedup"),
    ]
    yield "Graph", "Accuracy on random rows, %", "On unseen suites, %", "Coarsening's speedup"
    for graph, setup in GRAPHS.items():
        yield f"`{graph}`", *(_cell(part.setup(setup), score) for part, score in parts)
    yield (
        "The jobs have `datamodule=devmap split=random,suite` and "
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
        f"The score is {SCORES[score]}. The jobs have `task=fpga_energy "
        f"platform={FPGA['platform']} split=subsample,application`. The last column adds "
        f"`{LOG_SCALE}`, as the checkpoints do."
    )


def setups(recorded: Recorded, score: str) -> Rows:
    """The best setups of table III of FPT 2018 that have this score."""
    jobs = recorded.where(**FPGA, split="subsample")
    yield "Setup", "Here", "Fixed answer", "In the paper"
    for name, setup, papers_score, theirs in SETUPS:
        if papers_score == score:
            lines = jobs.setup(setup)
            yield name, _cell(lines, score), _cell(lines, score, "static_"), printed(score, theirs)
    yield _protocol(score, FPGA["datamodule"], "subsample", "model.log=false")


def _ahead(one: Recorded, other: Recorded, score: str, factor: float = 1) -> bool:
    if score in GAINS:
        return wins(one.against(other))[score]
    return min(one.figures(score)) > factor * max(other.figures(score))


def verdict(recorded: Recorded, claim: Claim) -> str:
    """Yes if each gain that it claims is beyond its interval, and No if the reverse of one is."""
    datamodule, split = claim.where.split()
    jobs = recorded.where(datamodule=datamodule, split=split)
    # Times compare only on one machine.
    for part in jobs.by("hardware").values() if claim.score.endswith("seconds") else [jobs]:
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
    jobs = recorded.where(datamodule="devmap", split="random")
    yield "Model", "Seeds", "Accuracy, %", "Speedup"
    for model in models:
        lines = jobs.setup(model)
        yield f"`{model}`", str(len(lines.by("seed"))), *(_cell(lines, score) for score in GAINS)
    for name, prefix in REFERENCES.items():
        yield name, "", *(_cell(_any(jobs), score, prefix) for score in GAINS)
    yield "The folds are the papers' ten random ones, of 680 rows on an AMD and an NVIDIA machine."


def hardware(recorded: Recorded) -> Rows:
    yield "Machine", "Recorded scores"
    yield from (
        (name, str(len(lines.lines))) for name, lines in sorted(recorded.by("hardware").items())
    )


def speed(recorded: Recorded, *benchmarks: str) -> Rows:
    """The headlines of these benchmarks, or of all."""
    lines = [line for line in recorded.speeds if not benchmarks or line["benchmark"] in benchmarks]
    yield "Benchmark", "What is compared", "Measured"
    yield from ((f"`{line['benchmark']}`", line["what"], line["figure"]) for line in lines)
    machines = "; ".join(sorted({line["hardware"] for line in lines}))
    yield f"Each figure is from one run on an idle machine ({machines})."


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
        *(contest, gpus, picks, tails, transfer),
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

"""The docs' tables of results. Each follows a line `<!-- table NAME ARGUMENTS -->` in a page."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from statistics import geometric_mean

from papers import CLAIMS, COUNTERPARTS, GRAPHS, SETUPS, Claim
from recorded import PUBLISHED, Recorded, ends, printed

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
    "pyschedcl": ("pyschedcl", "pyschedcl", "PySchedCL, CPU or GPU"),
    "clgen, amd": ("clgen", "amd", "CLgen, CPU or AMD GPU"),
    "clgen, nvidia": ("clgen", "nvidia", "CLgen, CPU or NVIDIA GPU"),
    "starter": ("starter", "pocl", "The starter set, one CPU thread or two"),
    "starter_calibrated": ("starter_calibrated", "pocl", ""),
}
"""The data sets with launches: the datamodule, its platform, and its name in the README."""
NOTES = {"†": f"With `{PUBLISHED}`.", "‡": "Release 1's figure, not run again."}
Rows = Iterator[Sequence[str]]


def pages() -> list[Path]:
    everything = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    return [page for page in everything if "<!-- table " in page.read_text("utf-8")]


def _mark(own: Recorded) -> str:
    """The key in `NOTES` of what a reader must know about these lines."""
    return "†" if own.leaks else "‡" * bool(own.where(test_rows=""))


def _cell(own: Recorded, *scores: str, prefix: str = "") -> str:
    """The first score has its interval, and beside a mean over suites stands the pooled one."""
    first, *rest = (prefix + score for score in scores)
    text = own.text(first, interval=prefix != "oracle_")
    if scores[0] == "accuracy" and own.where(split="suite") and prefix != "oracle_":
        text += f" ({pooled})" if (pooled := own.text(f"{prefix}pooled_accuracy")) else ""
    return " / ".join(filter(None, [text, *map(own.text, rest)])) + ("" if prefix else _mark(own))


def _gain(score: str, found: dict[str, Interval]) -> str:
    name = GAINS[score]
    return f"{printed(name, found[name].value)} {ends(name, found[name])}" if found else ""


def _lead(own: Recorded, control: Recorded, score: str) -> str:
    """Over `control` or the best fixed choice, whichever is better."""
    if (control.mean(score) or 0) > (own.mean(f"static_{score}") or 0):
        return _gain(score, own.against(control))
    return _gain(score, own.against(own, "static_"))


def _any(found: Recorded, settings: str = "") -> Recorded:
    """One model's lines, of a current run if there is one. All have the same references."""
    each = (found.setup(f"{model} {settings}") for model in MODELS)
    return max(each, key=lambda own: (own.tally() is not None, bool(own)))


def _setups(found: Recorded, settings: Sequence[str]) -> Iterator[tuple[str, Recorded]]:
    """Each model that ran with just these `settings`, on its own view and on launches."""
    for model, view in product(MODELS, ("", "work", "sizes")):
        words = [model, *settings, *[f"representation={view}"] * bool(view)]
        if own := found.setup(" ".join(words)):
            yield f"`{model}`" + f" on `{view}`" * bool(view), own


def scores(recorded: Recorded, datamodule: str, split: str, *settings: str) -> Rows:
    """Each platform's scores, and each model's lead over the controls."""
    found = recorded.where(datamodule=datamodule, split=split)
    shown = ("speedup",) if "coarsening" in datamodule else ("accuracy", "speedup")
    anyone, control = (
        _any(found, " ".join(settings)),
        found.setup(" ".join(["aux_only", *settings])),
    )
    platforms = [{"platform": name} for name in anyone.by("platform")]
    # With many platforms, only their mean has room for intervals.
    brief, full = (platforms, [{}]) if len(platforms) > 2 else ([], platforms)

    def cells(own: Recorded, prefix: str = "") -> Iterator[str]:
        yield from (own.where(**place).text(prefix + shown[0]) for place in brief)
        for place in full:
            part, blind = own.where(**place), control.where(**place)
            yield _cell(part, *shown, prefix=prefix)
            yield "" if prefix or part.lines == blind.lines else _lead(part, blind, shown[0])

    titles = (title for place in full for title in (place.get("platform", "All"), "Lead"))
    yield "Model", "Seeds", *(place["platform"] for place in brief), *titles
    for name, own in _setups(found, settings):
        yield name, str(len(own.by("seed"))), *cells(own)
    for name, prefix in REFERENCES.items():
        yield name, "", *cells(anyone, prefix)


def estimates(recorded: Recorded, datamodule: str, split: str, *settings: str) -> Rows:
    """The error of estimated costs, as the median factor, beside the choices that follow."""
    found = recorded.where(datamodule=datamodule, split=split)
    if datamodule == FPGA["datamodule"]:
        found = found.where(**FPGA)
    yield "Model", "Platform", "Accuracy", "Error", "By choice", "Within 2x", "In the 80% interval"
    for name, own in _setups(found, settings):
        for platform, part in own.by("platform").items():
            pairs = [p.split("=") for c in part.lines for p in c["error_factors"].split(";") if p]
            errors = ", ".join(
                f"{choice} {geometric_mean([float(e) for c, e in pairs if c == choice]):.2f}"
                for choice in dict(pairs)
            )
            shares = part.text("within_2x"), part.text("within_interval")
            yield (
                name,
                platform,
                _cell(part, "accuracy"),
                part.text("error_factor"),
                errors,
                *shares,
            )
    for platform, part in _any(found, " ".join(settings)).by("platform").items():
        yield "Best fixed choice", platform, _cell(part, "accuracy", prefix="static_"), *[""] * 4


def _timed(datamodule: str) -> list[str]:
    """The settings of the jobs that estimate its times."""
    return [*["split.folds=4"] * (datamodule == "clgen"), "task.estimates=true"]


def timings(recorded: Recorded) -> Rows:
    """The `estimates` of every data set with launches."""
    for at, (name, (datamodule, platform, _)) in enumerate(TIMED.items()):
        own = recorded.where(platform=platform)
        (_, _, *head), *rows = estimates(own, datamodule, "application", *_timed(datamodule))
        yield from [("Data", "Model", *head)] * (not at)
        yield from ((name * (not i), row[0], *row[2:]) for i, row in enumerate(rows))


def launches(recorded: Recorded) -> Rows:
    """The error and the accuracy of `roofline` and its controls."""
    places = [
        (name, recorded.where(datamodule=datamodule, platform=platform), _timed(datamodule))
        for datamodule, platform, name in TIMED.values()
        if name
    ]
    places.append(("Energy, FPGA or GPU", recorded.where(**FPGA), [LOG_SCALE]))
    yield "Launches", "`roofline`", "Trees on the work", "Trees on sizes", "Best fixed choice"
    for name, found, settings in places:
        models = "roofline", "forest representation=work", "forest representation=sizes"
        each = [found.where(split="application").setup(" ".join([m, *settings])) for m in models]
        cells = (f"{own.text('error_factor')} / {own.text('accuracy')}" for own in each)
        yield name, *cells, each[0].text("static_accuracy")


def splits(recorded: Recorded) -> Rows:
    """Device mapping on both platforms together."""
    titles = {"random": "Random split", "kernel": "Unseen kernels", "suite": "Unseen suites"}
    parts = [recorded.where(datamodule="devmap", split=split) for split in titles]
    yield "Model", *titles.values()
    for model in MODELS:
        yield f"`{model}`", *(_cell(part.setup(model), "accuracy", "speedup") for part in parts)
    for name, prefix in REFERENCES.items():
        yield name, *(_cell(_any(part), "accuracy", "speedup", prefix=prefix) for part in parts)


def leak(recorded: Recorded) -> Rows:
    """Accuracy on the papers' folds with each `transfer`, and the papers' own."""
    found = recorded.where(datamodule="devmap", split="random")
    platforms = ("amd", "nvidia")
    yield "Model", "`published`", "`per_run`"
    for model in (model for model in MODELS if model != "random"):
        sides = found.exactly(f"{model} {PUBLISHED}"), found.exactly(model)
        texts = ([side.where(platform=p).text("accuracy") for p in platforms] for side in sides)
        yield f"`{model}`", *(" / ".join(filter(None, pair)) for pair in texts)
    amd, nvidia = (each["figures"] for each in experiments("devmap", "random"))
    for pair in zip(amd, nvidia, strict=True):
        figures = " / ".join(printed("accuracy", figure["accuracy"]) for figure in pair)
        yield f"{pair[0]['name']} (paper)", figures, ""


def beside(recorded: Recorded) -> Rows:
    """Ours / the paper's, for figures 10 and 11 and table 1 of CC 2020."""
    columns = {
        "Unseen suites": ("devmap", "suite", "accuracy"),
        "Coarsening": ("coarsening", "kernel", "speedup"),
        "Parameters": ("devmap", "random", "parameters"),
        "Training, s": ("devmap", "random", "train_seconds"),
        "Inference, s": ("devmap", "random", "inference_seconds"),
    }
    yield "Model", *columns
    for model, (name, costs) in COUNTERPARTS.items():
        cells = []
        for datamodule, split, score in columns.values():
            found = recorded.where(datamodule=datamodule, split=split)
            ours = found.exactly(f"{model} {PUBLISHED}" if score == "accuracy" else model)
            figures = (f for each in experiments(datamodule, split) for f in each["figures"])
            theirs = costs.get(score) or next(f[score] for f in figures if f["name"] == name)
            cells.append(f"{ours.text(score)}{_mark(ours)} / {printed(score, theirs)}")
        yield f"`{model}`", *cells


def full_length(recorded: Recorded) -> Rows:
    found = recorded.where(datamodule="devmap", split="random", platform="amd")
    yield "Model", "`_paper`: accuracy", "Training, s", "Default: accuracy", "Training, s"
    for model in (*COUNTERPARTS, "aux_only"):
        paper, default = (found.exactly(f"{name} fold=0") for name in (f"{model}_paper", model))
        absent = "Not run" * (model in COUNTERPARTS)
        cells = paper.text("accuracy") or absent, paper.text("train_seconds")
        yield f"`{model}`", *cells, default.text("accuracy"), default.text("train_seconds")
    yield "Best fixed choice", "", "", _any(found, "fold=0").text("static_accuracy"), ""


def ablation(recorded: Recorded) -> Rows:
    parts = [
        (recorded.where(datamodule="devmap", split="random"), "accuracy"),
        (recorded.where(datamodule="devmap", split="suite"), "accuracy"),
        (recorded.where(datamodule="coarsening"), "speedup"),
    ]
    yield "Graph", "Random split", "Unseen suites", "Coarsening"
    for graph, setup in GRAPHS.items():
        yield f"`{graph}`", *(_cell(part.setup(setup), score) for part, score in parts)


def energy(recorded: Recorded) -> Rows:
    columns = {
        "`subsample`": ("subsample", ""),
        "`application`": ("application", ""),
        "As on the cards": ("application", LOG_SCALE),
    }
    parts = [(recorded.where(**FPGA, split=split), words) for split, words in columns.values()]
    shown = ("accuracy", "saved", "rmse")
    yield "Model", *columns
    for model in MODELS:
        yield (
            f"`{model}`",
            *(_cell(part.setup(f"{model} {words}"), *shown) for part, words in parts),
        )
    yield "Best fixed choice", *(_cell(_any(*part), *shown, prefix="static_") for part in parts)
    yield "Oracle", *(_cell(_any(*part), *shown[:2], prefix="oracle_") for part in parts)


def setups(recorded: Recorded) -> Rows:
    found = recorded.where(**FPGA, split="subsample")
    yield "Setup", "Here", "Fixed choice", "Paper"
    for name, setup, score, theirs in SETUPS:
        own = found.setup(setup)
        yield (
            name,
            own.text(score) + _mark(own),
            own.text(f"static_{score}"),
            printed(score, theirs),
        )


def _ahead(one: Recorded, other: Recorded, score: str, factor: float = 1) -> bool:
    if score in GAINS:
        return wins(one.against(other))[score]
    return min(one.figures(score)) > factor * max(other.figures(score))


def verdict(recorded: Recorded, claim: Claim) -> str:
    """Yes if each gain that it claims is beyond its interval, and No if the reverse of one is."""
    datamodule, split = claim.where.split()
    found = recorded.where(datamodule=datamodule, split=split)
    # Times compare only on one machine. Release 1's lines have no tally, and judge nothing.
    for part in found.by("hardware").values() if claim.score.endswith("seconds") else [found]:
        pairs = list(product(map(part.exactly, claim.higher), map(part.exactly, claim.lower)))
        if all(a.against(b) if claim.score in GAINS else a.tally() and b.tally() for a, b in pairs):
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


def headline(recorded: Recorded) -> Rows:
    devmap = recorded.where(datamodule="devmap")
    unseen = devmap.where(split="application")
    columns = {
        "The papers' random split": (devmap.where(split="random"), "", "accuracy"),
        "Unseen applications, AMD": (unseen.where(platform="amd"), "", "accuracy"),
        "Unseen applications, NVIDIA": (unseen.where(platform="nvidia"), "", "accuracy"),
        "Unseen suites (pooled)": (devmap.where(split="suite"), "", "accuracy"),
        "Coarsening speedup": (recorded.where(datamodule="coarsening"), TWINS, "speedup"),
        "FPGA hit rate": (recorded.where(**FPGA, split="application"), "", "accuracy"),
    }
    each = columns.values()
    yield "Model", *columns
    for model in ("fusion", "ggnn_cdfg", "ggnn_ast", "forest", "aux_only"):
        yield f"`{model}`", *(_cell(f.setup(f"{model} {words}"), s) for f, words, s in each)
    yield "Best fixed choice", *(_cell(_any(f, words), s, prefix="static_") for f, words, s in each)
    leads = (_lead(f.setup(f"fusion {words}"), f.setup("aux_only"), s) for f, words, s in each)
    yield "`fusion`'s lead over the last two", *leads


def hardware(recorded: Recorded) -> Rows:
    yield "Machine", "Lines with answers", "Lines of release 1"
    for name, own in sorted(recorded.by("hardware").items()):
        old = len(own.where(test_rows="").lines)
        yield name, str(len(own.lines) - old), str(old)


def speed(recorded: Recorded, *benchmarks: str) -> Rows:
    """The headlines of these benchmarks, or of all."""
    yield "Benchmark", "What is compared", "Measured", "At commit"
    for line in recorded.speeds:
        if not benchmarks or line["benchmark"] in benchmarks:
            yield f"`{line['benchmark']}`", line["what"], line["figure"], line["commit"]


TABLES: dict[str, Callable[..., Rows]] = {
    table.__name__: table
    for table in (
        *(scores, estimates, timings, launches, splits, leak, beside, full_length, ablation),
        *(energy, setups, claims, headline, hardware, speed),
    )
}


def filled(page: str, recorded: Recorded) -> str:
    """`page`, with each marked table made again, without rows and columns that hold no figure."""

    def table(marked: re.Match[str]) -> str:
        name, *arguments = marked[2].split()
        head, *body = TABLES[name](recorded, *arguments)
        body = [row for row in body if any(row[1:])]
        used = [i for i in range(len(head)) if not i or any(row[i] for row in body)]
        rows = [[row[i] for i in used] for row in (head, ["---"] * len(head), *body)]
        text = "".join(f"| {' | '.join(row)} |\n" for row in rows)
        notes = " ".join(f"{mark} {note}" for mark, note in NOTES.items() if mark in text)
        return marked[1] + text + f"\n{notes}\n" * bool(notes)

    return re.sub(r"(<!-- table (.*) -->\n)(?:\|.*\n)*(?:\n[†‡] .*\n)?", table, page)

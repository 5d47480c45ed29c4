"""The docs' tables of results. Each follows a line `<!-- table NAME ARGUMENTS -->` in a page."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from papers import CLAIMS, COSTS, GRAPHS, SETUPS
from recorded import Recorded, printed

from zoo.results.published import experiments

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "docs" / "results.md", ROOT / "README.md")
MODELS = (
    *("fusion", "ggnn_cdfg", "ggnn_ast", "deeptune", "deeptune_transfer", "inst2vec"),
    *("lvq", "mlp", "rbf", "grewe", "magni", "forest", "aux_only", "random"),
)
REFERENCES = {"The static choice": "static_", "The oracle": "oracle_"}
NARROW = {"accuracy": 0.01, "speedup": 0.02, "rmse": 0.01}
"""A claim that is decided by less than this, or than a spread over seeds, is marked."""
Rows = Iterator[Sequence[str]]


def _models(found: Recorded) -> dict[str, Recorded]:
    return {f"`{model}`": own for model in MODELS if (own := found.where(model=model))}


def _seeds(own: Recorded) -> str:
    return str(len(own.by("seed")))


def _published(datamodule: str, split: str) -> dict[str, dict[str, dict[str, float]]]:
    """By system, then by platform or `All`."""
    systems: dict[str, dict[str, dict[str, float]]] = {}
    for each in experiments(datamodule, split):
        column = "All" if len(each["platforms"]) > 1 else each["platforms"][0]
        for figure in each["figures"]:
            systems.setdefault(figure["name"], {})[column] = figure
    return systems


def scores(recorded: Recorded, datamodule: str, split: str, settings: str = "") -> Rows:
    """Each model with just these `settings`. A cell's first score has its spread over seeds."""
    found = recorded.where(datamodule=datamodule, split=split, settings=settings)
    shown = ("speedup",) if datamodule == "coarsening" else ("accuracy", "speedup")
    columns = {platform: {"platform": platform} for platform in found.by("platform")}
    columns |= {"All": {}} if len(columns) > 1 else {}

    def cells(own: Recorded, prefix: str = "") -> Iterator[str]:
        for wanted in columns.values():
            part = own.where(**wanted)
            first = part.text(prefix + shown[0], None if prefix else "seed")
            yield " / ".join(filter(None, [first, *(part.text(prefix + s) for s in shown[1:])]))

    yield "Model", "Seeds", *columns
    for name, own in _models(found).items():
        yield name, _seeds(own), *cells(own)
    for name, prefix in REFERENCES.items():
        yield name, "", *cells(found, prefix)
    for name, figures in ({} if settings else _published(datamodule, split)).items():
        given = [figures.get(column, {}) for column in columns]
        texts = [" / ".join(printed(s, own[s]) for s in shown if s in own) for own in given]
        yield f"Published: {name}", "", *texts


def _redrawn(recorded: Recorded, model: str) -> Recorded:
    """Seed 0 on unseen applications, under every `split.seed` that was run."""
    own = recorded.where(datamodule="devmap", split="application", model=model, seed="0").lines
    return Recorded([line for line in own if re.fullmatch(r"(split\.seed=\d+)?", line["settings"])])


def redrawn(recorded: Recorded) -> Rows:
    yield "Model", "Values of `split.seed`", "amd", "nvidia"
    for model in (*MODELS, "static"):
        if (draws := len((own := _redrawn(recorded, model)).by("settings"))) > 1:
            parts = own.by("platform").values()
            cells = (f"{p.text('accuracy', 'settings')} / {p.text('speedup')}" for p in parts)
            yield f"`{model}`", str(draws), *cells


def suites(recorded: Recorded) -> Rows:
    """Accuracy on each suite, as a mean over seeds and platforms."""
    models = _models(recorded.where(datamodule="devmap", split="suite", settings=""))
    for at, (name, own) in enumerate(models.items()):
        each = [dict(pair.split("=") for pair in line["suites"].split(";")) for line in own.lines]
        if not at:
            yield "Model", *each[0]
        yield name, *(printed("accuracy", fmean(float(e[s]) for e in each)) for s in each[0])


def energy(recorded: Recorded) -> Rows:
    splits = [
        recorded.where(split=split, platform="stratix5_gtx980", settings="")
        for split in ("subsample", "application")
    ]

    def cells(parts: Sequence[Recorded], prefix: str = "") -> Iterator[str]:
        for part in parts:
            yield "" if prefix or not part else _seeds(part)
            yield part.text(f"{prefix}accuracy", None if prefix else "seed")
            yield "" if prefix == "oracle_" else part.text(f"{prefix}rmse")
            yield part.text(f"{prefix}saved")

    heads = ("Hit rate", "RMSE", "Energy saved")
    yield "Model", "`subsample`: seeds", *heads, "`application`: seeds", *heads
    for model in MODELS:
        if any(parts := [split.setup(model) for split in splits]):
            yield f"`{model}`", *cells(parts)
    for name, prefix in REFERENCES.items():
        yield name, *cells(splits, prefix)


def setups(recorded: Recorded) -> Rows:
    found = recorded.where(split="subsample", platform="stratix5_gtx980")
    yield "Setup", "Score", "Seeds", "Here", "The static choice", "Paper, on other data"
    for name, setup, score, theirs in SETUPS:
        own, title = found.setup(setup), "RMSE" if score == "rmse" else "Hit rate"
        ours = own.text(score, "seed"), own.text(f"static_{score}")
        yield name, title, _seeds(own), *ours, printed(score, theirs)


def costs(recorded: Recorded, datamodule: str, split: str) -> Rows:
    found = recorded.where(datamodule=datamodule, split=split)
    columns = ("parameters", "train_seconds", "inference_seconds")
    yield "Model", "Parameters", "Paper", "Training, s", "Paper", "Inference, s", "Paper"
    for model, figures in (COSTS[datamodule] | {"fusion": (None,) * 3}).items():
        pairs = (
            (found.setup(model).text(column), printed(column, figure) if figure else "")
            for column, figure in zip(columns, figures, strict=True)
        )
        yield f"`{model}`", *(cell for pair in pairs for cell in pair)


def ablation(recorded: Recorded) -> Rows:
    parts = [
        (recorded.where(datamodule="devmap", split="random"), "accuracy"),
        (recorded.where(datamodule="devmap", split="suite"), "accuracy"),
        (recorded.where(datamodule="coarsening"), "speedup"),
    ]
    yield "Graph", "Random split", "Seeds", "Unseen suites", "Seeds", "Coarsening", "Seeds"
    for graph, setup in GRAPHS.items():
        own = [(part.setup(setup), score) for part, score in parts]
        yield f"`{graph}`", *(c for o, score in own for c in (o.text(score, "seed"), _seeds(o)))


def claims(recorded: Recorded, paper: str) -> Rows:
    yield "Claim", "Holds here", "Should be higher", "Should be lower"
    for claim in CLAIMS[paper]:
        datamodule, split = claim.where.split()
        found = recorded.where(datamodule=datamodule, split=split)
        sides = [[found.setup(setup) for setup in side] for side in (claim.higher, claim.lower)]
        if not all(sides[0] + sides[1]):
            yield claim.text, "Not run", "", ""
            continue
        higher, lower = ([own.mean(claim.score) or 0 for own in side] for side in sides)
        margin = min(higher) - claim.factor * max(lower)
        spreads = [own.spread(claim.score) for own in sides[0] + sides[1]]
        close = ", narrowly" if abs(margin) < max(NARROW.get(claim.score, 0), *spreads) else ""
        evidence = (
            ", ".join(f"`{own.lines[0]['model']}` {own.text(claim.score)}" for own in side)
            for side in sides
        )
        yield claim.text, ("Yes" if margin > 0 else "No") + close, *evidence


def headline(recorded: Recorded) -> Rows:
    splits = [
        recorded.where(datamodule="devmap", split=split)
        for split in ("random", "application", "suite")
    ]
    coarsening = recorded.where(datamodule="coarsening")
    fpga = recorded.where(split="subsample", platform="stratix5_gtx980")
    yield (
        *("Model", "The papers' random split", "Unseen applications", "Unseen suites"),
        *("Coarsening speedup", "FPGA hit rate"),
    )
    for model in ("fusion", "ggnn_cdfg", "ggnn_ast", "forest", "aux_only", "static"):
        devmap = (
            " / ".join(own.text("accuracy") for own in split.setup(model).by("platform").values())
            for split in splits
        )
        others = coarsening.setup(model).text("speedup"), fpga.setup(model).text("accuracy")
        yield f"`{model}`", *devmap, *others


def hardware(recorded: Recorded) -> Rows:
    yield "Machine", "Lines of `results.csv`"
    for name, own in recorded.by("hardware").items():
        yield name, str(len(own.lines))


TABLES: dict[str, Callable[..., Rows]] = {
    table.__name__: table
    for table in (
        scores,
        redrawn,
        suites,
        energy,
        setups,
        costs,
        ablation,
        claims,
        headline,
        hardware,
    )
}


def filled(page: str, recorded: Recorded) -> str:
    """`page`, with each marked table made again."""

    def table(marked: re.Match[str]) -> str:
        name, *arguments = marked[2].split()
        head, *body = TABLES[name](recorded, *arguments)
        rows = (head, ["---"] * len(head), *body)
        return marked[1] + "".join(f"| {' | '.join(row)} |\n" for row in rows)

    return re.sub(r"(<!-- table (.*) -->\n)(?:\|.*\n)*", table, page)

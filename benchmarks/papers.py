"""What the two papers tabulate and claim, beyond the scores that `zoo report` shows."""

from typing import NamedTuple

_COSTS = ("parameters", "train_seconds", "inference_seconds")
COUNTERPARTS = {
    model: (name, dict(zip(_COSTS, costs, strict=True)))
    for model, name, *costs in (
        ("ggnn_cdfg", "GNN-CDFG", 89_798, 1590, 0.98),
        ("ggnn_ast", "GNN-AST", 139_846, 840, 0.0995),
        ("deeptune", "DeepTune", 76_908, 672, 0.902),
        ("inst2vec", "inst2vec", 649_372, 1080, 1.34),
    )
}
"""For our models, the name in CC 2020 and the figures of its table 1."""

GRAPHS = {
    "ast": "ggnn_ast representation=ast",
    "ast_df": "ggnn_ast",
    **{name: f"ggnn_cdfg representation={name}" for name in ("cfg", "cdfg", "cdfg_call")},
    "cdfg_call_mem": "ggnn_cdfg",
    "programl": "ggnn_cdfg representation=programl",
}
"""Our setup for each graph of figure 12 of CC 2020, and for ProGraML's."""

_TWO = "representation.features=[lp,nmi]"
_FIVE = "representation.features=[lp,noi,nmi,fpops,bars]"
_LVQ, _MLP = "lvq model.log=false", "mlp model.log=false"
_RBF = "rbf model.log=false model.ridge=1e-10"
SETUPS = (
    ("LVQ, 4 neurons, all features", _LVQ, "accuracy", 0.764),
    ("LVQ, 4 neurons, `lp` `nmi`", f"{_LVQ} {_TWO}", "accuracy", 0.849),
    ("LVQ, 8 neurons, five features", f"{_LVQ} model.neurons=8 {_FIVE}", "accuracy", 0.826),
    ("MLP (5), five features", f"{_MLP} {_FIVE}", "accuracy", 0.798),
    ("RBF, spread 0.07, five features", f"{_RBF} {_FIVE}", "accuracy", 0.716),
    ("MLP (5, 5), `lp` `nmi`", f"{_MLP} model.hidden=[5,5] {_TWO}", "rmse", 0.265),
    ("RBF, spread 0.03, all features", f"{_RBF} model.spread=0.03", "rmse", 0.230),
)
"""Table III of FPT 2018: a name, our setup for it, the score, and the paper's mean."""
_ALL_LVQ, _TWO_LVQ, _, _CLASS_MLP, _CLASS_RBF, _ENERGY_MLP, _ENERGY_RBF = (s[1] for s in SETUPS)


class Claim(NamedTuple):
    """On a data set and split, each setup of `higher` has `factor` times any of `lower`'s score."""

    text: str
    where: str
    score: str
    higher: tuple[str, ...]
    lower: tuple[str, ...]
    factor: float = 1


_RANDOM, _SUITE, _COARSENING = "devmap random", "devmap suite", "coarsening kernel"
_FPGA = "fpga_energy subsample"
_AST, _CDFG, _LSTMS = ("ggnn_ast",), ("ggnn_cdfg",), ("deeptune", "inst2vec")
_BARE = (GRAPHS["ast"],)
_TIME = "inference_seconds"

CLAIMS = (
    Claim("Random split: GNN-CDFG is best", _RANDOM, "accuracy", _CDFG, _AST + _LSTMS),
    Claim("Random split: graphs beat inst2vec", _RANDOM, "accuracy", _AST + _CDFG, _LSTMS[1:]),
    Claim("Random split: DeepTune beats GNN-AST", _RANDOM, "accuracy", _LSTMS[:1], _AST),
    Claim("Unseen suites: GNN-AST is best", _SUITE, "accuracy", _AST, _CDFG + _LSTMS),
    Claim("Unseen suites: a coin beats the LSTMs", _SUITE, "accuracy", ("random",), _LSTMS),
    Claim("Unseen suites: a coin beats Grewe", _SUITE, "accuracy", ("random",), ("grewe",)),
    Claim(
        "Coarsening: inst2vec is best",
        *(_COARSENING, "speedup", _LSTMS[1:], _LSTMS[:1] + _AST + _CDFG),
    ),
    Claim(
        "Coarsening: Magni et al. is worst",
        *(_COARSENING, "speedup", _LSTMS + _AST + _CDFG, ("magni",)),
    ),
    Claim("Data flow helps the AST: random split", _RANDOM, "accuracy", _AST, _BARE),
    Claim("Data flow helps the AST: unseen suites", _SUITE, "accuracy", _AST, _BARE),
    Claim("Data flow helps the AST: coarsening", _COARSENING, "speedup", _AST, _BARE),
    Claim("GNN-AST infers about ten times faster", _RANDOM, _TIME, _CDFG + _LSTMS, _AST, 9),
    Claim(
        "Coarsening: graphs infer a hundred times faster",
        *(_COARSENING, _TIME, _LSTMS, _AST + _CDFG, 100),
    ),
    Claim(
        "FPGA: LVQ has the best hit rate", _FPGA, "accuracy", (_TWO_LVQ,), (_CLASS_MLP, _CLASS_RBF)
    ),
    Claim("FPGA: the MLP beats RBF", _FPGA, "accuracy", (_CLASS_MLP,), (_CLASS_RBF,)),
    Claim("FPGA: `lp` and `nmi` beat all features", _FPGA, "accuracy", (_TWO_LVQ,), (_ALL_LVQ,)),
    Claim("FPGA: RBF estimates energy better", _FPGA, "rmse", (_ENERGY_MLP,), (_ENERGY_RBF,)),
)
"""Those of CC 2020, and then those of FPT 2018."""

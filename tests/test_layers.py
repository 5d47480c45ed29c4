import ast
from pathlib import Path

import networkx

import zoo

PACKAGE = Path(zoo.__file__).parent
LAYERS = """
    errors kernel table system results tracking frontend formats analysis coarsening representations
    devices costmodel native models inference pretrained measure datamodules prediction tasks
    training jobs sweep cli
    __init__ __main__
""".split()  # noqa: SIM905
OWNERS = {
    "clang": {"frontend"},
    "llvmlite": {"frontend"},
    "ziglang": {"frontend"},
    "wandb": {"tracking"},
    "pyopencl": {"measure"},
    "hydra": {"system", "jobs", "sweep"},
    "pytorch_lightning": {"datamodules", "tasks", "training", "jobs"},
    "torch": set(LAYERS)
    - {
        "results",
        "tracking",
        "frontend",
        "formats",
        "analysis",
        "costmodel",
        "measure",
        "sweep",
        "cli",
    },
}


def modules():
    """Each source file's layer, path and syntax tree. Linked folders are followed."""
    for entry in PACKAGE.iterdir():
        for file in [entry] if entry.suffix == ".py" else entry.glob("**/*.py"):
            yield entry.stem, file, ast.parse(file.read_text())


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way_and_each_library_stays_with_its_owner():
    seen = set()
    for layer, file, tree in modules():
        seen.add(layer)
        for top, *rest in imports(tree):
            if top == "zoo" and rest != ["__version__"]:
                assert LAYERS.index(rest[0]) <= LAYERS.index(layer), f"{file} imports {rest[0]}"
            assert layer in OWNERS.get(top, [layer]), f"{file} imports {top}"
    assert seen >= set(LAYERS)


def circles(trees):
    """The groups of modules that import each other, be it in a function or for types alone."""
    graph = networkx.DiGraph()
    for name, tree in trees.items():
        for parts in imports(tree):
            if parts == ["zoo", "__version__"]:
                continue
            # `from a import b` names either the module a.b, or something in the module a.
            if imported := [path for path in (parts, parts[:-1]) if ".".join(path) in trees]:
                graph.add_edge(name, ".".join(imported[0]))
    return [group for group in networkx.strongly_connected_components(graph) if len(group) > 1]


def test_no_modules_import_each_other():
    sample = {
        "p.a": "from p.b import B",
        "p.b": "def late():\n    from p import c",
        "p.c": "if TYPE_CHECKING:\n    import p.a",
        "p.d": "import p.a",
    }
    trees = {name: ast.parse(text) for name, text in sample.items()}
    assert circles(trees) == [{"p.a", "p.b", "p.c"}]
    trees = {}
    for _, file, tree in modules():
        name = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        trees[name.removesuffix(".__init__")] = tree
    assert circles(trees) == []


def options(*groups):
    return {file.stem for group in groups for file in (PACKAGE / "conf" / group).iterdir()}


def special_cases(tree):
    """Lines that hold a model's name, or compare anything with a model's or a task's."""
    # These are also the names of a split and of a column.
    compared = options("model", "task") - {"random", "static"}
    held = compared - options("task", "representation")
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare | ast.MatchValue):
            if compared & {part.value for part in ast.walk(node) if isinstance(part, ast.Constant)}:
                yield node.lineno
        elif isinstance(node, ast.Constant) and node.value in held:
            yield node.lineno


def test_no_shared_code_treats_a_model_or_a_task_by_its_name():
    sample = 'CONTROL = "aux_only"\nif task in ("devmap",): help = "Such as aux_only."'
    assert sorted(special_cases(ast.parse(sample))) == [1, 2]
    for _, file, tree in modules():
        assert not list(special_cases(tree)), file

"""A digest of a user's own source, so that nothing made by older code is taken for new."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from functools import lru_cache
from importlib.util import resolve_name
from pathlib import Path

_LIBRARIES = ("zoo", "builtins", "pytorch_lightning", "lightning_fabric", "torch")
"""Packages whose classes a config may name, and whose versions a result records."""
_INSTALLED = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]


def source_digest(*objects: object) -> str:
    """Returns a digest of the modules that define `objects`, and of the user's that those import.

    It is empty if they are all the zoo's or Lightning's. Comments and layout do not count.
    """
    pending = [getattr(definition, "__module__", None) or "zoo" for definition in objects]
    pending = [name for name in pending if _top(name) not in _LIBRARIES]
    packages, sources = set(map(_top, pending)), {}
    while pending:
        name = pending.pop()
        if name not in sources and (path := _file(name, packages)):
            sources[name], imports = _parsed(path.read_bytes(), sys.modules[name].__package__ or "")
            pending += imports
    text = "\0".join(source for _, source in sorted(sources.items()))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8] if sources else ""


def _top(module: str) -> str:
    return module.partition(".")[0]


def _file(module: str, packages: set[str]) -> Path | None:
    """Returns the source of a loaded module, if that is in `packages` or is not installed."""
    path = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    if path.suffix != ".py" or _top(module) in _LIBRARIES or not path.is_file():
        return None
    installed = "site-packages" in path.parts or any(map(path.is_relative_to, _INSTALLED))
    return path if _top(module) in packages or not installed else None


@lru_cache(maxsize=256)
def _parsed(source: bytes, package: str) -> tuple[str, list[str]]:
    tree = ast.parse(source)
    return ast.unparse(tree), list(_imports(tree, package))


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    """Yields the modules that a module imports, and imported names that may be modules.

    An import within a function is left out: whether it has run yet must not change a digest.
    """
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))
        elif not isinstance(node, ast.FunctionDef):
            pending += ast.iter_child_nodes(node)

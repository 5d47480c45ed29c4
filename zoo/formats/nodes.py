"""A user's YAML as nodes that know their lines. Scalars stay text, and nothing is constructed."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from zoo.errors import UserError, unknown
from zoo.formats.faults import Fault, brief, report
from zoo.system.text import MIB, read_text

LARGEST_FILE = MIB
DEEPEST = 20
MOST_VALUES = 200_000
"""The most values of a file, with each alias counted as all that it stands for."""

Fields = dict[str, Node]

_NO_TEXT = re.compile("[\0\ud800-\udfff]")


class NodeError(Exception):
    """A fault of the file, at the line of a node."""

    def __init__(self, where: Node | yaml.Event, message: object) -> None:
        self.fault = Fault(where.start_mark.line + 1 if where.start_mark else 1, str(message))


@contextmanager
def blaming(node: Node) -> Iterator[None]:
    """Turns a `UserError` within the block into a fault at the line of `node`."""
    try:
        yield
    except UserError as error:
        raise NodeError(node, error) from error


@contextmanager
def collect(faults: list[Fault]) -> Iterator[None]:
    """Adds a `NodeError` within the block to `faults`, and goes on after the block."""
    try:
        yield
    except NodeError as error:
        faults.append(error.fault)


class _Bounded(yaml.SafeLoader):
    """A loader with limits, since a few lines of aliases can stand for billions of values."""

    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self.depth = self.values = 0
        self.weights: dict[int, int] = {}

    def compose_node(self, parent: Node | None, index: Any) -> Any:
        event, before = self.peek_event(), self.values  # type: ignore[no-untyped-call]
        self.depth += 1
        if self.depth > DEEPEST:
            raise NodeError(event, f"the nesting is too deep: the limit is {DEEPEST} levels.")
        node = super().compose_node(parent, index)
        self.depth -= 1
        if not isinstance(event, yaml.AliasEvent):
            self.weights[id(node)] = self.values + 1 - before
        elif id(node) not in self.weights:
            raise NodeError(event, f"*{event.anchor} is used inside its own definition.")
        self.values = before + self.weights[id(node)]
        if self.values > MOST_VALUES:
            raise NodeError(
                event,
                f"with its aliases spelled out, the file passes the limit of "
                f"{MOST_VALUES:,} values. Split it.",
            )
        return node


def compose(path: Path) -> Node | None:
    """Returns the file's one document, or None if it is empty."""
    content = read_text(path, LARGEST_FILE).replace("\u00a0", " ")
    try:
        root: Node | None = yaml.compose(content, _Bounded)
    except NodeError as error:
        raise report(path, [error.fault]) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(
            f"{path}, line {line}, is not valid YAML: {brief(str(error.problem), 200)}. Indent "
            "with spaces, and quote a value inside {...} or [...] that has brackets or commas of "
            "its own."
        ) from error
    except yaml.reader.ReaderError as error:
        line = content.count("\n", 0, error.position) + 1
        raise UserError(f"{path}, line {line}, has a control character. Remove it.") from error
    except (ValueError, OverflowError) as error:  # PyYAML lets a bad \U escape through.
        raise UserError(f"{path} is not valid YAML: {error}. Write paths with /.") from error
    return root


def text_of(node: Node | None) -> str:
    """Returns a scalar as it was written, so that a kernel may be called `no`."""
    if node is None:
        return ""
    if not isinstance(node, ScalarNode):
        raise NodeError(node, "a single value is needed here.")
    if _NO_TEXT.search(node.value):
        raise NodeError(node, "a backslash in double quotes starts an escape. Use single quotes.")
    return str(node.value).strip()


def items_of(node: Node) -> list[Node]:
    """Returns the items of a list. Any other node is a list of one."""
    if not isinstance(node, SequenceNode):
        return [node]
    if not node.value:
        raise NodeError(node, "the list is empty.")
    return list(node.value)


def fields_of(node: Node, allowed: tuple[str, ...] | None = None) -> Fields:
    """Returns a mapping with its `<<` merged in. The `allowed` keys may be in any letter case."""
    if not isinstance(node, MappingNode):
        raise NodeError(node, "'key: value' lines are needed here.")
    merged: Fields = {}
    fields: Fields = {}
    for key, value in node.value:
        name = text_of(key).lower() if allowed else text_of(key)
        if name == "<<":
            for other in reversed(items_of(value)):
                merged |= fields_of(other, allowed)
        elif name in fields:
            raise NodeError(key, f"'{name}' is given twice.")
        elif allowed and name not in allowed:
            raise NodeError(key, unknown("key", brief(name), allowed))
        else:
            fields[name] = value
    return merged | fields

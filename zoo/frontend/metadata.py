"""What a module's metadata says of its source: lines, types, loop hints and signatures."""

import re
from collections.abc import Mapping, Sequence

from zoo.frontend.program import SPACES, Parameter, Type, unquote

_NODE = re.compile(r"^(!\d+) = (.*)$", re.M)
_REFERENCE = re.compile(r"!\d+")
_STRING = re.compile(r'!"([^"]*)"')
_NUMBER = re.compile(r"i\d+ (-?\d+)")
_PLACE = re.compile(r"!DILocation\(line: (\d+).*?scope: (!\d+)")
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')
_VECTOR = re.compile(r" __attribute__\(\(ext_vector_type\((\d+)\)\)\)")
_FULL_UNROLL = ("llvm.loop.unroll.enable", "llvm.loop.unroll.full")


class Metadata:
    """The numbered nodes of a module's text. Each is known by its reference, such as `!12`."""

    def __init__(self, text: str) -> None:
        self._nodes: dict[str, str] = dict(_NODE.findall(text))
        self._places: dict[str, tuple[str, int]] = {}

    def _attached(self, signature: str, name: str) -> str:
        attachment = re.search(rf"!{name} (!\d+)", signature)
        return self._nodes.get(attachment[1], "") if attachment else ""

    def numbers(self, signature: str, name: str) -> tuple[int, ...]:
        """Returns the numbers in the node that a function's first line attaches under `name`."""
        return tuple(map(int, _NUMBER.findall(self._attached(signature, name))))

    def fields(self, reference: str) -> Mapping[str, str]:
        """Returns the fields of a node of debug information, such as its `name` and `scope`."""
        pairs = _FIELD.findall(self._nodes.get(reference, ""))
        return {name: value.strip('"') for name, value in pairs}

    def listed(self, reference: str, field: str) -> list[str]:
        """Returns the references in the list that one of a node's fields refers to."""
        return _REFERENCE.findall(self._nodes.get(self.fields(reference).get(field, ""), ""))

    def file(self, scope: str) -> str:
        """Returns the file of a function or a block, as the compiler named it."""
        return unquote(self.fields(self.fields(scope).get("file", "")).get("filename", ""))

    def place(self, reference: str) -> tuple[str, int]:
        """Returns the file and the line of a location, or `"", 0` if they are unknown."""
        if reference not in self._places:
            match = _PLACE.search(self._nodes.get(reference, ""))
            self._places[reference] = (self.file(match[2]), int(match[1])) if match else ("", 0)
        return self._places[reference]

    def loop(self, reference: str) -> tuple[int, int]:
        """Returns the line where a loop starts, and how often it is to be unrolled."""
        line = unroll = 0
        for part in _REFERENCE.findall(self._nodes.get(reference, "")):
            line = line or self.place(part)[1]
            node = self._nodes.get(part, "")
            hint = "".join(_STRING.findall(node))
            if hint == "llvm.loop.unroll.count" and (count := _NUMBER.search(node)):
                unroll = int(count[1])
            elif hint in _FULL_UNROLL:
                unroll = -1
            elif hint == "llvm.loop.unroll.disable":
                unroll = 1
        return line, unroll

    def parameters(
        self, signature: str, names: Sequence[str], types: Sequence[Type]
    ) -> tuple[Parameter, ...]:
        """Returns a function's parameters. The IR's `names` and `types` replace absent metadata."""

        def strings(name: str, otherwise: Sequence[str]) -> Sequence[str]:
            attached = _STRING.findall(self._attached(signature, name))
            return list(map(unquote, attached)) if len(attached) == len(types) else otherwise

        names = strings("kernel_arg_name", names)
        spellings = strings("kernel_arg_base_type", [type_.text for type_ in types])
        numbers = self.numbers(signature, "kernel_arg_addr_space")
        spaces = [SPACES.get(number, "private") for number in numbers]
        if len(spaces) != len(types):
            spaces = [type_.space for type_ in types]
        return tuple(
            Parameter(name or str(index), _VECTOR.sub(r"\1", spellings[index]), spaces[index])
            for index, name in enumerate(names)
        )

"""The names and types that clang's debug information gives a kernel."""

import re
from collections.abc import Mapping

from zoo.frontend.program import GLOBAL_NAME

_NODE = re.compile(r"^(!\d+) = (.*)$", re.M)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')


class DebugInformation:
    """The nodes of one module, each known by its reference, such as `!12`."""

    def __init__(self, ir: str) -> None:
        self._nodes = dict(_NODE.findall(ir))

    def fields(self, reference: str) -> Mapping[str, str]:
        pairs = _FIELD.findall(self._nodes.get(reference, ""))
        return {name: value.strip('"') for name, value in pairs}

    def file(self, scope: str) -> str:
        return self.fields(self.fields(scope).get("file", "")).get("filename", "")

    def place(self, location: str) -> tuple[str, int]:
        """Return the file and the line of a location."""
        fields = self.fields(location)
        return self.file(fields.get("scope", "")), int(fields.get("line", 0))

    def qualified_name(self, reference: str) -> str:
        """Return a function's name with its namespaces and its template's arguments."""
        names = []
        while fields := self.fields(reference):
            names += [fields["name"]] if "name" in fields else []
            reference = fields.get("scope", "")
        return "::".join(reversed(names))

    def listed(self, reference: str, field: str) -> list[str]:
        return re.findall(r"!\d+", self._nodes.get(self.fields(reference).get(field, ""), ""))

    def parameter_types(self, function: str) -> list[str]:
        types = self.listed(self.fields(function).get("type", ""), "types")
        return [self._spelling(type_) for type_ in types]

    def template_symbols(self, function: str) -> list[str]:
        """Return the symbols among the arguments of a function's template."""
        arguments = (self._nodes[node] for node in self.listed(function, "templateParams"))
        return GLOBAL_NAME.findall(" ".join(arguments))

    def _spelling(self, reference: str) -> str:
        """Return a type without typedefs and qualifiers."""
        fields = self.fields(reference)
        tag, name = fields.get("tag", ""), fields.get("name", "")
        if tag.endswith(("pointer_type", "reference_type")):
            return self._spelling(fields.get("baseType", "")) + "*"
        if "baseType" in fields:
            return self._spelling(fields["baseType"])
        return name or "void"

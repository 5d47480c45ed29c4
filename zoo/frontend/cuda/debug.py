"""The names and types that clang's debug information gives a kernel."""

from zoo.frontend.metadata import Metadata
from zoo.frontend.program import GLOBAL_NAME


class DebugInformation(Metadata):
    """The metadata of a module of C++, which spells out what its mangled symbols stand for."""

    def qualified_name(self, reference: str) -> str:
        """Returns a function's name with its namespaces and its template's arguments."""
        names = []
        while fields := self.fields(reference):
            names += [fields["name"]] if "name" in fields else []
            reference = fields.get("scope", "")
        return "::".join(reversed(names))

    def parameter_types(self, function: str) -> list[str]:
        types = self.listed(self.fields(function).get("type", ""), "types")
        return [self._spelling(type_) for type_ in types]

    def template_symbols(self, function: str) -> list[str]:
        """Returns the symbols among the arguments of a function's template."""
        arguments = (self._nodes[node] for node in self.listed(function, "templateParams"))
        return GLOBAL_NAME.findall(" ".join(arguments))

    def _spelling(self, reference: str) -> str:
        """Returns a type without typedefs and qualifiers."""
        fields = self.fields(reference)
        tag, name = fields.get("tag", ""), fields.get("name", "")
        if tag.endswith(("pointer_type", "reference_type")):
            return self._spelling(fields.get("baseType", "")) + "*"
        if "baseType" in fields:
            return self._spelling(fields["baseType"])
        return name or "void"

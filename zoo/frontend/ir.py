"""Read a kernel's LLVM IR through llvmlite into a `Program`.

llvmlite runs in this process and can abort on hostile IR. `extract_all` calls it in a worker.
"""

import functools
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from zoo.errors import UserError
from zoo.frontend import optimiser, tuning
from zoo.frontend.builtins import builtin_name
from zoo.frontend.kernels import BODY_PREFIX, DEFINITION, choose, kernel_names, unquote, with_ir
from zoo.frontend.languages import language_of
from zoo.frontend.layout import Layout
from zoo.frontend.members import with_members
from zoo.frontend.metadata import Metadata
from zoo.frontend.passes import Passes, prepare
from zoo.frontend.program import (
    GLOBAL_NAME,
    NAME,
    Block,
    Callee,
    Function,
    Instruction,
    Operand,
    Program,
    Type,
    Variable,
)
from zoo.kernel import Kernel, Source

_STRUCT = re.compile(rf"^(%{NAME}) = type (.*)$", re.M)
_CONTINUATION = re.compile(r"\n(?: {3,}|  (?=\]))")
_METADATA = re.compile(r"(?:, ![\w.]+ !\d+)+$")
_ATTACHMENT = re.compile(r"!(dbg|llvm\.loop) (!\d+)")
_CASE = re.compile(r"i\d+ (-?\d+|true|false), label")
_OPCODE = re.compile(rf"(?:%{NAME} = )?(?:(?:must|no)?tail )?(\w+)")
_PREDICATE = re.compile(r"cmp .*?\b(eq|ne|[sou](?:eq|ne|[gl][te])|ord|uno|true|false) ")
_FLOATING = re.compile(r"(<\d+ x )?(half|bfloat|float|double|fp128|x86_fp80)>?")
_INTEGER = re.compile(r"-?\d+|true|false")
_TRUTH = {"true": "1", "false": "0"}
_UNSIZED = ("void", "label", "metadata", "token")


def _address(reference: Any) -> bytes:
    """The identity of an LLVM object, of which llvmlite makes a new wrapper each time."""
    return bytes(reference._ptr)


class _Module:
    """One parsed module, whose functions are read when a kernel reaches them."""

    def __init__(self, source: Source, text: str, module: Any, with_lines: bool) -> None:
        self._source, self._module, self._with_lines = source, module, with_lines
        # Printing instructions one by one takes quadratic time, so their text is cut from this.
        self.text = str(self._module)
        self.structs = dict(_STRUCT.findall(self.text))
        self._layout = Layout(self._module.data_layout, self.structs)
        self._metadata = Metadata(self.text)
        self._annotations = {unquote(k): v for k, v in tuning.annotations(text).items()}
        self._variables = {each.name: each for each in self._module.global_variables}
        self._files: dict[str, str] = {"": "", "<stdin>": source.path}
        definitions = {unquote(m[2]): m for m in DEFINITION.finditer(self.text)}
        self.starts = {name: found.end() for name, found in definitions.items()}
        self._signatures = {name: found[3] for name, found in definitions.items()}
        self._types: dict[bytes, Type] = {}
        self._constants: dict[bytes, Operand] = {}

    @functools.cached_property
    def kernels(self) -> list[str]:
        return kernel_names(self.text, self._source.path)

    def _type(self, value: Any) -> Type:
        return self._described(value.type)

    def _described(self, reference: Any) -> Type:
        key = _address(reference)
        if key not in self._types:
            text = str(reference).split(" = type ")[0]
            unsized = text in _UNSIZED or self.structs.get(text) == "opaque"
            size = 0 if unsized else self._layout.size(reference)
            self._types[key] = Type(text, size, bool(_FLOATING.fullmatch(text)))
        return self._types[key]

    def _constant(self, value: Any) -> Operand:
        key = _address(value)
        if key not in self._constants:
            # llvmlite's `value_kind` raises on kinds that OpenCL uses, so the text decides.
            type_, name = self._type(value), value.name
            text = "" if name else str(value).removeprefix(type_.text).strip()
            if not name and type_.pointer and (inside := GLOBAL_NAME.search(text)):
                name = unquote(inside[1])
            if name:
                operand = Operand("global", type_, text=name)
            elif _INTEGER.fullmatch(text):
                operand = Operand("integer", type_, int(_TRUTH.get(text, text)), text)
            else:
                operand = Operand("constant", type_, text=text)
            self._constants[key] = operand
        return self._constants[key]

    def body_of(self, name: str) -> str:
        return BODY_PREFIX + name if BODY_PREFIX + name in self.starts else name

    def _callee(self, operand: Operand) -> Callee:
        symbol = operand.text if operand.kind == "global" else ""
        if symbol in self.starts:
            return Callee(self.body_of(symbol), "helper")
        name = builtin_name(symbol)
        return Callee(name, "builtin", symbol) if name else Callee(symbol, "external")

    def attributes(self, name: str) -> dict[str, tuple[int, ...]]:
        attached = {
            attribute: numbers
            for attribute in ("reqd_work_group_size", *tuning.NAMES, *tuning.LIMITS)
            if (numbers := self._metadata.numbers(self._signatures[name], attribute))
        }
        return attached | self._annotations.get(name, {})

    def variables(self, functions: Iterable[Function]) -> dict[str, Variable]:
        used = dict.fromkeys(
            operand.text
            for function in functions
            for instruction in function.instructions
            for operand in instruction.operands
            if operand.kind == "global" and operand.text in self._variables
        )
        return {name: self._variable(self._variables[name]) for name in used}

    def _variable(self, variable: Any) -> Variable:
        space = self._type(variable).space
        if space in ("private", "generic"):
            # Another target's number. Only local memory is left without an initial value.
            text = str(variable)
            local = re.search(r" (undef|poison)(,|$)", text)
            space = "local" if local else "constant" if " constant " in text else "global"
        return Variable(space, self._described(variable.global_value_type).size)

    def _origin(self, line: str) -> dict[str, Any]:
        """The fields of an instruction that come from debug information."""
        fields: dict[str, Any] = {}
        for kind, reference in _ATTACHMENT.findall(line):
            if kind == "dbg":
                file, fields["line"] = self._metadata.place(reference)
                if file not in self._files:
                    self._files[file] = str(Path(self._source.path).parent / file)
                fields["file"] = self._files[file]
            else:
                fields["loop_line"], fields["unroll"] = self._metadata.loop(reference)
        return fields

    def _lines(self, name: str) -> list[str]:
        start = self.starts[name]
        body = self.text[start : self.text.index("\n}", start) + 1]
        body = _CONTINUATION.sub(" ", body)
        return [line[2:] for line in body.split("\n") if line.startswith("  ")]

    def function(self, name: str) -> Function:
        function = self._module.get_function(name)
        local: dict[bytes, Operand] = {}
        arguments = tuple(self._type(argument) for argument in function.arguments)
        for position, argument in enumerate(function.arguments):
            local[_address(argument)] = Operand("argument", arguments[position], position)

        # First number everything, since an operand may be defined further down.
        lines = iter(self._lines(name))
        kept: list[tuple[int, Any, str, str, list[Any]]] = []
        copies: dict[bytes, Any] = {}
        for number, block in enumerate(function.blocks):
            local[_address(block)] = Operand("block", self._type(block), number)
            for value in block.instructions:
                text = next(lines)
                match = _OPCODE.match(text)
                assert match
                opcode, type_, inputs = match[1], self._type(value), list(value.operands)
                if opcode == "bitcast" and type_ == self._type(inputs[0]):
                    # All that is left of a cast between typed pointers.
                    copies[_address(value)] = inputs[0]
                elif not (opcode == "call" and inputs[-1].name.startswith("llvm.lifetime.")):
                    local[_address(value)] = Operand("instruction", type_, len(kept))
                    kept.append((number, value, opcode, text, inputs))

        def resolve(value: Any) -> Operand:
            while (key := _address(value)) in copies:
                value = copies[key]
            return local.get(key) or self._constant(value)

        instructions: list[Instruction] = []
        blocks: list[list[Instruction]] = [[] for _ in range(kept[-1][0] + 1)]
        for index, (number, value, opcode, line, inputs) in enumerate(kept):
            operands, text = tuple(map(resolve, inputs)), _METADATA.sub("", line)
            fields = self._origin(line[len(text) :]) if self._with_lines else {}
            if opcode == "call":
                operands, fields["callee"] = operands[:-1], self._callee(operands[-1])
                if fields["callee"].name.startswith("llvm.mem") and operands[2].kind == "integer":
                    origins = (kept[o.value][3] for o in operands[:2] if o.kind == "instruction")
                    members = self._layout.members(operands[2].value, " ".join(origins))
                    fields["members"] = tuple((self._described(t), n) for t, n in members)
            elif opcode == "br" and len(operands) == 3:
                # LLVM stores the false target first.
                operands = operands[0], operands[2], operands[1]
            elif opcode == "phi":
                fields["incoming"] = tuple(resolve(b).value for b in value.incoming_blocks)
            elif opcode in ("icmp", "fcmp") and (predicate := _PREDICATE.search(text)):
                fields["predicate"] = predicate[1]
            elif opcode == "switch":
                cases = _CASE.findall(text.partition(" [")[2])
                fields["cases"] = tuple(int(_TRUTH.get(case, case)) for case in cases)
            elif opcode in ("getelementptr", "alloca"):
                indices = operands[1:] if opcode == "getelementptr" else operands
                fields["steps"], fields["offset"] = self._layout.steps(text, indices)
            made = Instruction(index, number, opcode, resolve(value).type, operands, text, **fields)
            instructions.append(made)
            blocks[number].append(made)
        body = tuple(map(_block, blocks)), tuple(instructions)
        signature, names = self._signatures[name], [each.name for each in function.arguments]
        parameters = self._metadata.parameters(signature, names, arguments)
        return Function(name, arguments, *body, signature.count(" noalias "), parameters)


def _block(instructions: list[Instruction]) -> Block:
    last = instructions[-1]
    successors = tuple(operand.value for operand in last.operands if operand.kind == "block")
    return Block(last.block, tuple(instructions), successors)


@functools.lru_cache(maxsize=1)
def _parse(source: Source, text: str, passes: Passes) -> _Module:
    """The kernels of one file come one after another, and share the work."""
    module = prepare(text, passes, compiled=language_of(source).is_source)
    return _Module(source, text, module, passes.lines)


def _invalid(path: str, error: RuntimeError) -> UserError:
    lines = str(error).removeprefix("LLVM IR parsing error").strip().splitlines()
    reason = lines[0].replace("<string>", path).replace(" error:", "") if lines else ""
    return UserError(f"{path} is not valid LLVM IR. Compile it again.\n  {reason}")


def load_ir(
    kernel: Kernel, promote: bool = False, lines: bool = False, inline: bool = False
) -> Program:
    """The kernel at -O0, or with `promote` after sroa, simplifycfg and loop rotation.

    With `lines`, instructions know their place in the source and stay as it asks for them: of the
    three passes only sroa runs, and dead code is dropped. With `inline`, helpers are inlined first, unless the file has
    recursion or would grow too much.
    """
    source, (kernel, text) = kernel.source, with_ir(kernel)
    try:
        module = _parse(source, text, Passes(promote, lines, inline))
    except RuntimeError as error:
        raise _invalid(source.path, error) from error
    program = _program(module, choose(kernel, module.kernels))
    if lines:
        entry = with_members(program.entry, source, text)
        return replace(program, functions={**program.functions, entry.name: entry})
    return program


def load_optimised(kernel: Kernel, rolled_lines: Collection[int] | None = ()) -> Program:
    """Return the kernel as an optimising compiler leaves it, with each instruction's line.

    Loops that start on `rolled_lines` are not unrolled. With None, no loop is. The kernel must have
    passed `load_ir` with all three options, and have had its helpers inlined there.
    """
    source, (kernel, text) = kernel.source, with_ir(kernel)
    inlined = _parse(source, text, Passes(promote=True, lines=True, inline=True))
    chosen = choose(kernel, inlined.kernels)
    body = inlined.body_of(chosen)
    module = _Module(source, "", optimiser.optimised(inlined.text, body, rolled_lines), True)
    function = with_members(module.function(body), source, text)
    variables = module.variables([function])
    return Program({body: function}, module.structs, inlined.attributes(chosen), variables)


def _program(module: _Module, chosen: str) -> Program:
    reached = [module.body_of(chosen)]
    functions: dict[str, Function] = {}
    for name in reached:
        if name not in functions:
            functions[name] = module.function(name)
            reached += functions[name].helpers
    variables = module.variables(functions.values())
    return Program(functions, module.structs, module.attributes(chosen), variables)

"""Reads a kernel's LLVM IR through llvmlite into a `Program`.

llvmlite runs in this process and can abort on hostile IR. `extract_all` calls it in a worker.
"""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from zoo.errors import UserError
from zoo.frontend import optimiser, tuning
from zoo.frontend.builtins import builtin_name
from zoo.frontend.diagnostics import located
from zoo.frontend.kernels import BODY_PREFIX, DEFINITION, choose, kernel_names, with_ir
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
    unquote,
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
_NUMBERED = re.compile(r"%\d+\b(?![-.$])")
_HAS_FORM = re.compile(r"(%\S+ = )?(?!%|phi|br|switch)(?!.*(@llvm\.mem|%\d+\())")
"""Matches an instruction whose text lists its operands in order, and says all else about it."""
_TRUTH = {"true": "1", "false": "0"}
_UNSIZED = ("void", "label", "metadata", "token")


def _address(reference: Any) -> bytes:
    """Returns the identity of an LLVM object, of which llvmlite makes a new wrapper each time."""
    return bytes(reference._ptr)


class _Module:
    """One parsed module, whose functions are read when a kernel reaches them."""

    def __init__(self, source: Source, text: str, module: Any, with_lines: bool) -> None:
        self._source, self._module, self._with_lines = source, module, with_lines
        # Printing instructions one by one takes quadratic time, so their text is cut from this.
        self.text = str(self._module)
        self.structs = dict(_STRUCT.findall(self.text))
        self.layout = Layout(self._module.data_layout, self.structs)
        self._metadata = Metadata(self.text)
        self._annotations = {
            unquote(symbol): attributes for symbol, attributes in tuning.annotations(text).items()
        }
        self._variables = {variable.name: variable for variable in self._module.global_variables}
        self._files: dict[str, str] = {"": ""}
        definitions = {unquote(head[2]): head for head in DEFINITION.finditer(self.text)}
        self.starts = {name: head.end() for name, head in definitions.items()}
        self._signatures = {name: head[3] for name, head in definitions.items()}
        self._types: dict[bytes, Type] = {}
        self._constants: dict[bytes, Operand] = {}

    @functools.cached_property
    def kernels(self) -> list[str]:
        return kernel_names(self.text, self._source.path)

    def type_of(self, value: Any) -> Type:
        return self.described(value.type)

    def described(self, reference: Any) -> Type:
        key = _address(reference)
        if key not in self._types:
            text = str(reference).split(" = type ")[0]
            unsized = text in _UNSIZED or self.structs.get(text) == "opaque"
            size = 0 if unsized else self.layout.size(reference)
            self._types[key] = Type(text, size, bool(_FLOATING.fullmatch(text)))
        return self._types[key]

    def constant(self, value: Any) -> Operand:
        key = _address(value)
        if key not in self._constants:
            # llvmlite's `value_kind` raises on kinds that OpenCL uses, so the text decides.
            type_, name = self.type_of(value), value.name
            text = "" if name else str(value).removeprefix(type_.text).strip()
            if not name and type_.pointer and (inside := GLOBAL_NAME.search(text)):
                name = unquote(inside[1])
            if name:
                offset = self.layout.offset(text) if self._with_lines else 0
                operand = Operand("global", type_, offset, name)
            elif _INTEGER.fullmatch(text):
                operand = Operand("integer", type_, int(_TRUTH.get(text, text)), text)
            else:
                operand = Operand("constant", type_, text=text)
            self._constants[key] = operand
        return self._constants[key]

    def body_of(self, name: str) -> str:
        """Returns the name of the function that holds a kernel's code, past any stub."""
        return BODY_PREFIX + name if BODY_PREFIX + name in self.starts else name

    def callee(self, operand: Operand) -> Callee:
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
        space = self.type_of(variable).space
        if space in ("private", "generic"):
            # Another target's number. Only local memory is left without an initial value.
            text = str(variable)
            local = re.search(r" (undef|poison)(,|$)", text)
            space = "local" if local else "constant" if " constant " in text else "global"
        return Variable(space, self.described(variable.global_value_type).size)

    def origin(self, metadata: str) -> dict[str, Any]:
        """Returns the fields of an instruction that come from the `metadata` at its text's end."""
        fields: dict[str, Any] = {}
        for kind, reference in _ATTACHMENT.findall(metadata) if self._with_lines else ():
            if kind == "dbg":
                file, fields["line"] = self._metadata.place(reference)
                if file not in self._files:
                    self._files[file] = located(self._source, file)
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
        reader = _BodyReader(self, function, self._lines(name))
        blocks: dict[int, list[Instruction]] = {}
        for instruction in (instructions := reader.instructions()):
            blocks.setdefault(instruction.block, []).append(instruction)
        body = tuple(map(_block, blocks.values())), instructions
        signature, names = (
            self._signatures[name],
            [argument.name for argument in function.arguments],
        )
        parameters = self._metadata.parameters(signature, names, reader.arguments)
        return Function(name, reader.arguments, *body, signature.count(" noalias "), parameters)


class _Line(NamedTuple):
    """An instruction before its operands are known."""

    block: int
    value: Any
    text: str
    metadata: str
    form: str
    """The text without the numbers of values, if that determines all the rest, or else ""."""


class _BodyReader:
    """Reads one function's instructions.

    Each question to llvmlite is slow, and unrolled code repeats a few forms of instruction
    thousands of times. So only the first of each form is asked about, and the others copy it.
    """

    def __init__(self, module: _Module, function: Any, lines: Sequence[str]) -> None:
        self._module = module
        self.arguments = tuple(module.type_of(argument) for argument in function.arguments)
        self._local: dict[bytes, Operand] = {}
        self._numbered: dict[str, Any] = {}
        for position, argument in enumerate(function.arguments):
            self._local[_address(argument)] = Operand(
                "argument", self.arguments[position], position
            )
            self._numbered[str(argument).rpartition(" ")[2]] = argument
        self._copies: dict[bytes, Any] = {}
        self._lines: list[_Line] = []
        # First number everything, since an operand may be defined further down.
        texts, types = iter(lines), dict[str, Type]()
        has_forms = not any(map(_NUMBERED.fullmatch, module.structs))
        for number, block in enumerate(function.blocks):
            self._local[_address(block)] = Operand("block", module.type_of(block), number)
            for value in block.instructions:
                text = _METADATA.sub("", whole := next(texts))
                result, _, rest = text.partition(" = ") if text[0] == "%" else ("", "", text)
                form = _NUMBERED.sub("%", rest) if has_forms and _HAS_FORM.match(text) else ""
                type_ = types[form] = (form and types.get(form)) or module.type_of(value)
                self._numbered[result] = value
                if rest.startswith("bitcast") and type_ == module.type_of(next(value.operands)):
                    # All that is left of a cast between typed pointers.
                    self._copies[_address(value)] = next(value.operands)
                elif "@llvm.lifetime." not in rest:
                    self._local[_address(value)] = Operand("instruction", type_, len(self._lines))
                    self._lines.append(_Line(number, value, text, whole[len(text) :], form))

    def _resolve(self, value: Any) -> Operand:
        while (key := _address(value)) in self._copies:
            value = self._copies[key]
        return self._local.get(key) or self._module.constant(value)

    def instructions(self) -> tuple[Instruction, ...]:
        instructions = []
        forms: dict[str, tuple[str, list[Operand | None], dict[str, Any]]] = {}
        for index, line in enumerate(self._lines):
            if line.form in forms:
                opcode, fixed, fields = forms[line.form]
                names = iter(_NUMBERED.findall(line.text, 1))
                operands = tuple(
                    operand or self._resolve(self._numbered[next(names)]) for operand in fixed
                )
            else:
                opcode, operands, fields = self._read(line)
                if line.form and (shared := self._shared_operands(line, operands)) is not None:
                    forms[line.form] = opcode, shared, fields
            type_, origin = self._resolve(line.value).type, self._module.origin(line.metadata)
            instructions.append(
                Instruction(
                    index, line.block, opcode, type_, operands, line.text, **fields, **origin
                )
            )
        return tuple(instructions)

    def _shared_operands(
        self, line: _Line, operands: Sequence[Operand]
    ) -> list[Operand | None] | None:
        """Returns the operands that all of a form have, with None for each numbered value."""
        shared = [
            operand if value.name or _address(value) not in self._local else None
            for operand, value in zip(operands, line.value.operands, strict=False)
        ]
        return shared if shared.count(None) == len(_NUMBERED.findall(line.text, 1)) else None

    def _read(self, line: _Line) -> tuple[str, tuple[Operand, ...], dict[str, Any]]:
        """Returns an instruction's opcode, its operands, and its fields that few opcodes have."""
        match, module, text = _OPCODE.match(line.text), self._module, line.text
        assert match
        opcode, operands = match[1], tuple(map(self._resolve, line.value.operands))
        fields: dict[str, Any] = {}
        if opcode == "call":
            operands, fields["callee"] = operands[:-1], module.callee(operands[-1])
            if fields["callee"].name.startswith("llvm.mem") and operands[2].kind == "integer":
                made = (self._lines[o.value].text for o in operands[:2] if o.kind == "instruction")
                members = module.layout.members(operands[2].value, " ".join(made))
                fields["members"] = tuple((module.described(t), n) for t, n in members)
        elif opcode == "br" and len(operands) == 3:
            # LLVM stores the false target first.
            operands = operands[0], operands[2], operands[1]
        elif opcode == "phi":
            fields["incoming"] = tuple(self._resolve(b).value for b in line.value.incoming_blocks)
        elif opcode in ("icmp", "fcmp") and (predicate := _PREDICATE.search(text)):
            fields["predicate"] = predicate[1]
        elif opcode == "switch":
            cases = _CASE.findall(text.partition(" [")[2])
            fields["cases"] = tuple(int(_TRUTH.get(case, case)) for case in cases)
        elif opcode in ("getelementptr", "alloca"):
            indices = operands[1:] if opcode == "getelementptr" else operands
            fields["steps"], fields["offset"] = module.layout.steps(text, indices)
        return opcode, operands, fields


def _block(instructions: list[Instruction]) -> Block:
    last = instructions[-1]
    successors = tuple(operand.value for operand in last.operands if operand.kind == "block")
    return Block(last.block, tuple(instructions), successors)


@functools.lru_cache(maxsize=1)
def _parse(source: Source, text: str, passes: Passes) -> _Module:
    """Parses a module once for the kernels of one file, which come one after another."""
    module = prepare(text, passes, compiled=language_of(source).is_source)
    return _Module(source, text, module, passes.lines)


def _invalid(path: str, error: RuntimeError) -> UserError:
    lines = str(error).removeprefix("LLVM IR parsing error").strip().splitlines()
    reason = lines[0].replace("<string>", path).replace(" error:", "") if lines else ""
    return UserError(f"{path} is not valid LLVM IR. Compile it again.\n  {reason}")


def load_ir(
    kernel: Kernel, promote: bool = False, lines: bool = False, inline: bool = False
) -> Program:
    """Returns the kernel at -O0, or with `promote` after sroa, simplifycfg and loop rotation.

    With `lines`, instructions know their place in the source and stay as it asks for them: of the
    three passes only sroa runs, and dead code is dropped. With `inline`, helpers are inlined first,
    unless the file has recursion or would grow too much.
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


def _with_lines_of_users(function: Function) -> Function:
    """Gives the line of its first user to each instruction that LLVM hoisted or merged."""
    instructions = list(function.instructions)
    for index in reversed(range(len(instructions))):
        user = instructions[index]
        for operand in user.operands if user.line else ():
            if operand.kind == "instruction" and not function.instructions[operand.value].line:
                moved = instructions[operand.value]
                instructions[operand.value] = replace(moved, file=user.file, line=user.line)
    blocks = tuple(
        replace(block, instructions=tuple(instructions[i.index] for i in block.instructions))
        for block in function.blocks
    )
    return replace(function, blocks=blocks, instructions=tuple(instructions))


def load_optimised(kernel: Kernel, unrolling: optimiser.Unrolling) -> Program:
    """Returns the kernel as an optimising compiler leaves it, with each instruction's line.

    `load_ir` with all three options must have been able to inline its helpers.
    """
    source, (kernel, text) = kernel.source, with_ir(kernel)
    inlined = _parse(source, text, Passes(promote=True, lines=True, inline=True))
    chosen = choose(kernel, inlined.kernels)
    body = inlined.body_of(chosen)
    module = _Module(source, "", optimiser.optimised(inlined.text, body, unrolling), True)
    function = with_members(_with_lines_of_users(module.function(body)), source, text)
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

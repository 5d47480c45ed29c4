"""Read a kernel's LLVM IR through llvmlite into a `Program`.

llvmlite runs in this process and can abort on hostile IR. `extract_all` calls it in a worker.
"""

import functools
import math
import re
from dataclasses import replace
from typing import Any

import llvmlite.binding as llvm

from zoo.errors import UserError
from zoo.frontend import limits
from zoo.frontend.builtins import builtin_name
from zoo.frontend.clang import emit_ir
from zoo.frontend.kernels import BODY_PREFIX, DEFINITION, choose, kernel_names, unquote
from zoo.frontend.program import Block, Callee, Function, Instruction, Operand, Program, Type
from zoo.kernel import Kernel

_NAME = r'(?:"[^"\n]*"|[-\w$.]+)'
_STRUCT = re.compile(rf"^(%{_NAME}) = type (.*)$", re.M)
_GLOBAL = re.compile(rf"@({_NAME})")
_OPTNONE = re.compile(r"^(attributes #.*?)\boptnone\b", re.M)
_DEBUG_USE = re.compile(
    r",? !dbg !\d+|^[ \t]*(?:#dbg_|(?:tail )?call [^@\n]*@llvm\.dbg\.|!llvm\.dbg\.cu ).*", re.M
)
_DEBUG_NODE = re.compile(r"^(!\d+ = )(?:distinct )?!DI.*", re.M)
_CONTINUATION = re.compile(r"\n(?: {3,}|  (?=\]))")
_METADATA = re.compile(r"(?:, ![\w.]+ !\d+)+$")
_OPCODE = re.compile(rf"(?:%{_NAME} = )?(?:(?:must|no)?tail )?(\w+)")
_PREDICATE = re.compile(r"cmp .*?\b(eq|ne|[sou](?:eq|ne|[gl][te])|ord|uno|true|false) ")
_FLOATING = re.compile(r"(<\d+ x )?(half|bfloat|float|double|fp128|x86_fp80)>?")
_INTEGER = re.compile(r"-?\d+|true|false")
_TRUTH = {"true": "1", "false": "0"}
_UNSIZED = ("void", "label", "metadata", "token")


def _address(reference: Any) -> bytes:
    """The identity of an LLVM object, of which llvmlite makes a new wrapper each time."""
    return bytes(reference._ptr)


def _plain(text: str) -> str:
    """Without debug information, whose older syntax LLVM refuses, and open to passes."""
    text = _DEBUG_NODE.sub(r"\1distinct !{}", _DEBUG_USE.sub("", text))
    return _OPTNONE.sub(r"\1", text)


def _promote(module: Any) -> None:
    llvm.initialize_native_target()
    machine = llvm.Target.from_default_triple().create_target_machine()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=1))
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.run(module, builder)
    rotation = llvm.create_new_function_pass_manager()
    rotation.add_loop_rotate_pass()
    for function in module.functions:
        if 0 < sum(1 for _ in function.blocks) <= limits.ROTATED_BLOCKS:
            rotation.run(function, builder)


class _Module:
    """One parsed module, whose functions are read when a kernel reaches them."""

    def __init__(self, text: str, promote: bool) -> None:
        # A context of its own, or LLVM would number the struct names that it has met before.
        self._module = llvm.parse_assembly(_plain(text), llvm.create_context())
        self._module.verify()
        if promote:
            _promote(self._module)
        self._layout = llvm.create_target_data(self._module.data_layout)
        # Printing instructions one by one takes quadratic time, so their text is cut from this.
        self.text = str(self._module)
        self.structs = dict(_STRUCT.findall(self.text))
        definitions = {unquote(m[2]): m for m in DEFINITION.finditer(self.text)}
        self.starts = {name: found.end() for name, found in definitions.items()}
        self._signatures = {name: found[3] for name, found in definitions.items()}
        self._types: dict[bytes, Type] = {}
        self._constants: dict[bytes, Operand] = {}

    def _type(self, value: Any) -> Type:
        reference = value.type
        key = _address(reference)
        if key not in self._types:
            text = str(reference).split(" = type ")[0]
            unsized = text in _UNSIZED or self.structs.get(text) == "opaque"
            size = 0 if unsized else self._layout.get_abi_size(reference)
            self._types[key] = Type(text, size, bool(_FLOATING.fullmatch(text)))
        return self._types[key]

    def _constant(self, value: Any) -> Operand:
        key = _address(value)
        if key not in self._constants:
            # llvmlite's `value_kind` raises on kinds that OpenCL uses, so the text decides.
            type_, name = self._type(value), value.name
            text = "" if name else str(value).removeprefix(type_.text).strip()
            if not name and type_.pointer and (inside := _GLOBAL.search(text)):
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
        return Callee(name, "builtin") if name else Callee(symbol, "external")

    def group_size(self, name: str) -> int:
        node = re.search(r"!reqd_work_group_size (!\d+)", self._signatures[name])
        sizes = node and re.search(rf"^{node[1]} = !\{{(.*)", self.text, re.M)
        return math.prod(map(int, re.findall(r"i\d+ (\d+)", sizes[1]))) if sizes else 0

    def _lines(self, name: str) -> list[str]:
        start = self.starts[name]
        body = self.text[start : self.text.index("\n}", start) + 1]
        body = _CONTINUATION.sub(" ", body)
        return [_METADATA.sub("", line[2:]) for line in body.split("\n") if line.startswith("  ")]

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
        for index, (number, value, opcode, text, inputs) in enumerate(kept):
            operands = tuple(map(resolve, inputs))
            made = Instruction(index, number, opcode, resolve(value).type, operands, text)
            if opcode == "call":
                made = replace(made, operands=operands[:-1], callee=self._callee(operands[-1]))
            elif opcode == "br" and len(operands) == 3:
                # LLVM stores the false target first.
                made = replace(made, operands=(operands[0], operands[2], operands[1]))
            elif opcode == "phi":
                made = replace(
                    made, incoming=tuple(resolve(b).value for b in value.incoming_blocks)
                )
            elif opcode in ("icmp", "fcmp") and (predicate := _PREDICATE.search(text)):
                made = replace(made, predicate=predicate[1])
            instructions.append(made)
            blocks[number].append(made)
        body = tuple(map(_block, blocks)), tuple(instructions)
        return Function(name, arguments, *body, self._signatures[name].count(" noalias "))


def _block(instructions: list[Instruction]) -> Block:
    last = instructions[-1]
    successors = tuple(operand.value for operand in last.operands if operand.kind == "block")
    return Block(last.block, tuple(instructions), successors)


@functools.lru_cache(maxsize=1)
def _parse(text: str, promote: bool) -> _Module:
    """The kernels of one file come one after another, and share the work."""
    return _Module(text, promote)


def _invalid(path: str, error: RuntimeError) -> UserError:
    lines = str(error).removeprefix("LLVM IR parsing error").strip().splitlines()
    reason = lines[0].replace("<string>", path).replace(" error:", "") if lines else ""
    return UserError(f"{path} is not valid LLVM IR. Compile it again.\n  {reason}")


def load_ir(kernel: Kernel, promote: bool = False) -> Program:
    """The kernel at -O0, or with `promote` after sroa, simplifycfg and loop rotation."""
    path, text = kernel.source.path, emit_ir(kernel.source)
    try:
        module = _parse(text, promote)
    except RuntimeError as error:
        raise _invalid(path, error) from error
    chosen = choose(kernel, kernel_names(module.text, path))
    reached = [module.body_of(chosen)]
    functions: dict[str, Function] = {}
    for name in reached:
        if name not in functions:
            functions[name] = module.function(name)
            calls = (instruction.callee for instruction in functions[name].instructions)
            reached += [callee.name for callee in calls if callee and callee.kind == "helper"]
    return Program(functions, module.structs, module.group_size(chosen))

"""Compiles a CUDA or HIP program once for all its kernels, and finds one of them by name."""

import itertools
import logging
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from zoo.errors import UserError, unknown
from zoo.frontend import cache, limits, options
from zoo.frontend.cuda import flags, headers, names
from zoo.frontend.cuda.lowering import lowered
from zoo.frontend.cuda.module import CudaKernel, SourceError, only_reached_by, with_named_kernels
from zoo.frontend.cuda.outline import user_spans
from zoo.frontend.cuda.preprocessing import preprocess
from zoo.frontend.cuda.pruning import ClangError, PrunedProgram
from zoo.frontend.diagnostics import MESSAGE, Diagnostic, listed_errors, located, unexplained
from zoo.frontend.lexing import LINE_MARKER
from zoo.frontend.toolchain import MESSAGES, ClangResult, run_clang
from zoo.kernel import Kernel, Source
from zoo.system.words import abridged

_EMIT = (
    *("-O0", "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm", "-cl-kernel-arg-info"),
    # The types of a kernel's arguments are known only from full debug information.
    *("-g", "-fstandalone-debug", "-gno-column-info", "-fdebug-compilation-dir=."),
    *("-Xclang", "-fno-diagnostics-use-presumed-location", "-ftemplate-backtrace-limit=0"),
)
_USE = re.compile(r"requested here|required here|called by|^in call to|^while substituting")
_NOT_COUNTED = {
    r"\basm\b": "Inline PTX is not counted. Write the instruction in C++, or as an intrinsic.",
    r"'(nvcuda|wmma|rocwmma)'": "Tensor cores are not counted.",
    r"'(texture|surface|(tex|surf)(\dD|Cubemap)\w*)'": "Textures are not counted. Read a buffer.",
    r"'(cub|hipcub|thrust|(cu|hip)rand\w*)[:']": "Of libraries, only CUB's reductions are counted.",
}
_VERSION = 6
"""This is raised whenever a program would compile to something else."""


@dataclass(frozen=True)
class CudaProgram:
    """A program, as far as it compiles."""

    text: str
    """The source after preprocessing and pruning."""
    ir: str
    """The IR of the kernels that have no error."""
    entries: list[CudaKernel]
    absent: Mapping[str, SourceError | None]
    """The error of each declared kernel that has no code, or None for a template never used."""
    templates: list[str]
    """The kernel templates that it declares, with their namespaces."""
    missing: tuple[str, ...]
    """The headers that were read as empty."""
    doubtful: tuple[str, ...]
    """The macros that an `#if` tests, and that a missing header might have defined."""
    probed: str | None
    """The name of the instance that was asked for."""
    probe_error: SourceError | None
    """The reason why the instance that was asked for does not exist."""


def _failures(text: str, messages: str) -> list[ClangError]:
    """Returns the errors in clang's `messages`, with their places as offsets in `text`."""
    lines = text.split("\n")
    starts = [0, *itertools.accumulate(len(line) + 1 for line in lines)]
    failures: list[tuple[str, list[int]]] = []
    for file, line, column, kind, message in MESSAGE.findall(messages):
        if kind == "error":
            failures.append((message, []))
        if failures and file == "<stdin>" and (kind == "error" or _USE.search(message)):
            row = min(int(line), len(lines)) - 1
            before = lines[row].encode()[: int(column) - 1].decode(errors="ignore")
            failures[-1][1].append(starts[row] + len(before))
    silent = ClangError(unexplained(messages), ())
    return [ClangError(message, tuple(offsets)) for message, offsets in failures] or [silent]


def _refusal(source: Source, what: str, error: SourceError, missing: tuple[str, ...]) -> UserError:
    file, line, message = error
    diagnostic = Diagnostic(located(source, file), line, 0, message)
    advice = [text for pattern, text in _NOT_COUNTED.items() if re.search(pattern, message)]
    if missing and not advice:
        advice = [f"Not found: {abridged(missing)}. Name a header's folder with -I."]
    return UserError("\n  ".join([listed_errors(what, [diagnostic]), *advice]))


def _clang(source: Source, settings: flags.Settings, text: str) -> ClangResult:
    header = headers.prepare(settings.standard).header
    arguments = [
        *(*headers.clang_flags(settings.standard), *MESSAGES, *_EMIT),
        *("-Xclang", "-include-pch", "-Xclang", str(header), "-Xclang", "-fno-validate-pch"),
        f"-ffp-contract={'on' if settings.fuses else 'off'}",
    ]
    return run_clang(arguments, text, header.parent, source.path)


def _compile(source: Source, instance: str) -> CudaProgram:
    """Compiles a program again and again, each time without what clang has refused."""
    settings = flags.settings(options.language_options(source))
    program = preprocess(source, settings)
    probe = f'\n# 1 "<--kernel>"\ntemplate __global__ void __zoo_named<&{instance} >();\n'
    size = sum(end - start for start, end in user_spans(program.text))
    limits.check_source_size(size, f"{source.path}, with its macros and includes expanded,")
    pruned = PrunedProgram(program.text + (probe if instance else ""), instantiates=not instance)
    rounds = itertools.count(1)
    while not (run := _clang(source, settings, pruned.outline.text)).succeeded:
        failures = _failures(pruned.outline.text, run.messages)
        error = pruned.describe(failures[0])
        if next(rounds) == limits.PRUNING_ROUNDS or not pruned.cut(failures):
            raise _refusal(source, source.path, error, program.missing)
    ir = lowered(run.output, settings)
    ir, entries, probed = with_named_kernels(ir, pruned.errors, dict(settings.attributes))
    lost = {name: pruned.errors[error] for name, error in pruned.lost.items()}
    present = {names.identifier(entry.name) for entry in entries}
    absent = {
        name: lost.get(name)
        for name, is_template in pruned.kernels.items()
        if name not in present and (is_template or name in lost)
    }
    return CudaProgram(
        pruned.outline.text,
        ir,
        entries,
        absent,
        pruned.templates,
        program.missing,
        program.doubtful,
        probed,
        lost.get("__zoo_named"),
    )


def compiled(source: Source, instance: str = "") -> CudaProgram:
    """Returns a program with the kernels that its host launches, or with a template `instance`."""
    entry = cache.entry(cache.fingerprint(source), "cuda", _VERSION, instance)
    if stored := cache.load(entry):
        return CudaProgram(
            **stored | {"entries": [CudaKernel(**kernel) for kernel in stored["entries"]]}
        )
    program = _compile(source, instance)
    cache.store(entry, asdict(program))
    return program


def expanded(source: Source) -> str:
    """Returns the program's own text, without anything that tells where its files lie."""
    return LINE_MARKER.sub("", compiled(source).text)


def _candidates(program: CudaProgram) -> list[str]:
    templates = (name if error else f"{name}<...>" for name, error in program.absent.items())
    return [*(entry.name for entry in program.entries), *templates]


def kernel_names(source: Source) -> list[str]:
    """Returns the names of a program's kernels. `find` says why one of them cannot be counted."""
    program = compiled(source)
    if not (program.entries or program.absent):
        raise UserError(
            f"{source.path} defines no kernel. Give a file with a __global__ function. "
            "If an #if hides it, pass -D."
        )
    return [*(entry.name for entry in program.entries), *program.absent]


def declares(source: Source, name: str) -> bool:
    """Tells whether a program has a kernel that `name` may mean, even one that has an error."""
    return names.identifier(names.normalised(name)) in map(names.identifier, kernel_names(source))


def warn_of_missing_headers(source: Source) -> None:
    """Warns where a header that is not found may have chosen other code for the device."""
    program = compiled(source)
    if program.doubtful:
        logging.getLogger(__name__).warning(
            "%s: %s cannot be found. If that would define %s, name its folder with -I.",
            *(source.path, abridged(program.missing), abridged(program.doubtful)),
        )


def _matches(program: CudaProgram, name: str) -> list[CudaKernel]:
    """Returns the kernels that `name` may mean, by the most exact rule that gives any."""
    plain, stem = names.without_parameters(name), names.stem(name)
    is_instance = "<" in plain or f"{names.identifier(name)}I" in name.removeprefix(stem)
    for fits in (
        lambda entry: name in (entry.name, entry.symbol),
        lambda entry: names.signature(entry.name) == names.signature(name),
        lambda entry: names.without_parameters(entry.name) == plain,
        lambda entry: not is_instance and f"::{names.stem(entry.name)}".endswith(f"::{stem}"),
    ):
        if entries := list(filter(fits, program.entries)):
            return entries
    return []


def find(kernel: Kernel) -> tuple[CudaProgram, CudaKernel]:
    """Returns a kernel that can be counted, and the program that holds it."""
    source, program = kernel.source, compiled(kernel.source)
    if kernel.name is None and len(declared := kernel_names(source)) > 1:
        raise UserError(
            f"{source.path} has several kernels. Name one of: {', '.join(_candidates(program))}."
        )
    name = declared[0] if kernel.name is None else names.normalised(kernel.name)
    plain, stem = names.without_parameters(name), names.stem(name)
    entries = _matches(program, name)
    # The host may not launch this instance, or another instance may have failed for both.
    if names.INSTANCE.fullmatch(plain) and all(entry.error for entry in entries):
        # A name may leave out its namespaces.
        qualified = [
            template for template in program.templates if f"::{template}".endswith(f"::{stem}")
        ]
        probed = compiled(
            source, plain.replace(stem, qualified[0], 1) if len(qualified) == 1 else plain
        )
        if instances := [entry for entry in probed.entries if entry.name == probed.probed]:
            program, entries = probed, instances
        elif error := probed.absent.get(names.identifier(name)) or probed.probe_error:
            raise _refusal(source, f"{source.path}: {plain}", error, program.missing)
    is_bare = name == stem and any("<" in entry.name for entry in entries)
    if len(entries) > 1 or is_bare:
        listed = ", ".join(entry.name for entry in entries)
        raise UserError(
            f"{source.path}: {name} is a template or is overloaded. Name one of: {listed}."
        )
    if error := entries[0].error if entries else program.absent.get(names.identifier(name)):
        raise _refusal(source, f"{source.path}: {name}", error, program.missing)
    if entries:
        return program, entries[0]
    if names.identifier(name) in program.absent:
        raise UserError(
            f"{source.path}: {stem} is a template that the file does not instantiate. "
            f"Give its arguments, as in --kernel '{stem}<float>'."
        )
    raise UserError(f"{source.path}: {unknown('kernel', kernel.name, _candidates(program))}")


def with_ir(kernel: Kernel) -> tuple[Kernel, str]:
    """Returns a kernel under its name in the IR, and its IR without that of the other kernels."""
    program, entry = find(kernel)
    return Kernel(kernel.source, entry.name), only_reached_by(program.ir, [entry.name])

"""OpenCL C through clang: diagnostics, LLVM IR at -O0, and the preprocessed text."""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

from zoo.errors import UserError
from zoo.frontend import cache, limits, tuning
from zoo.frontend.diagnostics import Diagnostic, explain, parse_errors
from zoo.frontend.dialect import LOOP_HINT, Dialect, language_flags, without_advice
from zoo.frontend.includes import DecodedHeaders, home
from zoo.frontend.options import STANDARDS, clang_flags, language_options
from zoo.frontend.toolchain import MESSAGES, PRELUDE, ClangResult, run_clang
from zoo.kernel import Source

# Lines and arguments' names cost little, and with them one run of clang serves every analysis.
_EMIT = (
    *("-O0", "-Xclang", "-disable-O0-optnone", "-S", "-emit-llvm", "-cl-kernel-arg-info"),
    *("-gline-tables-only", "-gno-column-info", "-fdebug-compilation-dir=."),
)
_ADVICE = re.compile(r"unroll|clang\s+loop|__attribute")


@dataclass(frozen=True)
class _Compilation:
    """The IR that clang gave for a source in one dialect, or else its errors."""

    dialect: Dialect
    ir: str
    errors: tuple[Diagnostic, ...] = ()


class _Compiler:
    """Runs clang on one source, whose headers it decodes as the source was decoded."""

    def __init__(self, source: Source) -> None:
        self._source, self._flags = source, language_options(source)
        self._decoded = DecodedHeaders(source)
        self._headers = self._decoded.texts
        self.macros = [flag for pattern, flag in tuning.MACROS.items() if self._mentions(pattern)]

    def _mentions(self, pattern: re.Pattern[str]) -> bool:
        return any(map(pattern.search, [self._source.text, *self._headers.values(), *self._flags]))

    def explain(self, errors: Sequence[Diagnostic]) -> UserError:
        return explain(self._source, errors, list(self._headers.values()))

    def _clang(self, dialect: Dialect, arguments: Sequence[str], text: str) -> ClangResult:
        arguments = [*language_flags(dialect.standard), *MESSAGES, *arguments]
        return run_clang(arguments, text, home(self._source), self._source.path)

    def run(self, dialect: Dialect, action: Sequence[str]) -> ClangResult:
        prelude = [
            f"-include{PRELUDE}",
            *(f"-D__WITH_{family}" for family in dialect.extensions.split()),
        ]
        with self._decoded.overlay() as overlay:
            arguments = [*prelude, *overlay, *self._flags, *action]
            return self._clang(dialect, arguments, self._source.text)

    def _result(self, dialect: Dialect, run: ClangResult) -> _Compilation:
        errors = () if run.succeeded else parse_errors(self._source, run.messages)
        return _Compilation(dialect, run.output, errors)

    def _with_hints_expanded(self, dialect: Dialect, macros: Sequence[str]) -> str | None:
        run = self.run(dialect, [*macros, "-E"])
        if not (run.succeeded and LOOP_HINT.search(run.output)):
            return run.output if run.succeeded else None
        # Only Microsoft's mode expands the macros in a hint, and it spoils the other pragmas.
        hints = iter(LOOP_HINT.findall(self.run(dialect, ["-E", "-fms-extensions"]).output))
        return LOOP_HINT.sub(lambda hint: next(hints, hint[0]), run.output)

    def _retry_without_advice(self, failed: _Compilation, macros: Sequence[str]) -> _Compilation:
        """Compiles again without vendors' attributes, and then also without loop hints."""
        dialect = replace(failed.dialect, adapted=True)
        if (expanded := self._with_hints_expanded(dialect, macros)) is None:
            return failed
        flags = [flag for flag in self._flags if flag.startswith("-cl-")]
        compiled, tried = failed, expanded
        for hints in (False, True):
            if compiled.errors and (text := without_advice(expanded, hints=hints)) != tried:
                run, tried = self._clang(dialect, [*flags, *_EMIT], text), text
                compiled = self._result(dialect, run)
        # Expanding macros has moved the columns.
        written = {replace(error, column=0): error for error in failed.errors}
        errors = tuple(written.get(replace(error, column=0), error) for error in compiled.errors)
        return replace(compiled, errors=errors)

    def _with_allowances(self, dialect: Dialect, macros: Sequence[str]) -> _Compilation:
        """Compiles with the extensions that the errors call for, and without advice that fails."""
        compiled = self._result(dialect, self.run(dialect, [*macros, *_EMIT]))
        if (extended := dialect.declaring(error.message for error in compiled.errors)) != dialect:
            return self._with_allowances(extended, macros)
        adapts = compiled.errors and self._mentions(_ADVICE)
        return self._retry_without_advice(compiled, macros) if adapts else compiled

    def compile(self, dialect: Dialect) -> _Compilation:
        """Compiles in `dialect`, with the attributes for FPGAs where the source allows them."""
        compiled = self._with_allowances(dialect, self.macros)
        # The source may use an attribute's name for something else, or put one on a variable.
        if self.macros and (compiled.errors or tuning.VARIABLE.search(compiled.ir)):
            return self._with_allowances(dialect, [])
        return compiled


def _compile(source: Source) -> _Compilation:
    """Compiles in the version that the flags name, or else in the first that takes the source."""
    flags, compiler = clang_flags(source.flags), _Compiler(source)
    entry = cache.entry(cache.fingerprint(source), "ir", *compiler.macros)
    if stored := cache.load(entry):
        return _Compilation(Dialect(*stored[0]), stored[1])
    chosen = [flag.removeprefix("-cl-std=") for flag in flags if flag.startswith("-cl-std=")]
    failures = []
    for standard in chosen[-1:] or STANDARDS:
        compiled = compiler.compile(Dialect(standard))
        if not compiled.errors:
            cache.store(entry, [astuple(compiled.dialect), compiled.ir])
            return compiled
        failures.append(compiled)
    # The version with the fewest errors is the likeliest to be the one that was meant.
    return min(failures, key=lambda failure: len(failure.errors))


def _compile_or_refuse(source: Source) -> _Compilation:
    compiled = _compile(source)
    if compiled.errors:
        raise _Compiler(source).explain(compiled.errors)
    return compiled


def diagnose(source: Source) -> list[Diagnostic]:
    """Returns the errors of a source in OpenCL C in clang's order, and none if it compiles."""
    return list(_compile(source).errors)


def emit_ir(source: Source) -> str:
    """Returns the IR of OpenCL C, which is compiled once and then cached. IR stays as it is."""
    return source.text if source.language == "ll" else _compile_or_refuse(source).ir


def emit_ir_with_types(source: Source) -> str:
    """Returns IR of OpenCL C with full debug information, which takes one more run of clang."""
    entry = cache.entry(cache.fingerprint(source), "ir with types")
    if (ir := cache.load(entry)) is None:
        ir = _Compiler(source).run(dialect_of(source), [*_EMIT, "-g"]).output
        cache.store(entry, ir)
    return str(ir)


def dialect_of(source: Source) -> Dialect:
    """Returns the dialect in which `source` compiles."""
    return _compile_or_refuse(source).dialect


def preprocess(
    source: Source, dialect: Dialect | None = None, line_markers: bool = False
) -> tuple[str, Dialect]:
    """Returns the prelude and the source with macros expanded, and the dialect of that text.

    By default, that is the dialect in which the source compiles.
    """
    entry = cache.entry(cache.fingerprint(source), "preprocessed", dialect, line_markers)
    if stored := cache.load(entry):
        return stored[0], Dialect(*stored[1])
    dialect, compiler = dialect or dialect_of(source), _Compiler(source)
    run = compiler.run(dialect, ["-E"] if line_markers else ["-E", "-P"])
    if not run.succeeded:
        raise compiler.explain(parse_errors(source, run.messages))
    limits.check_source_size(
        len(run.output), f"{source.path}, with its macros and includes expanded,"
    )
    cache.store(entry, [run.output, astuple(dialect)])
    return run.output, dialect

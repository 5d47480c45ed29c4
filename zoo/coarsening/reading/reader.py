"""From libclang's cursors and the tokens beneath them to the values of `tree`."""

import re
from collections.abc import Iterator

from zoo.coarsening.reading import tree
from zoo.coarsening.reading.expansion import WORD, ExpandedSource, join
from zoo.coarsening.reading.shadowing import Shadowing
from zoo.coarsening.reading.tree import Expr, Statement
from zoo.errors import UserError
from zoo.frontend import cursors as c
from zoo.frontend.cursors import Cursor, kind_of
from zoo.frontend.dialect import language_flags
from zoo.frontend.lexing import COMMENT

_KINDS: dict[str, tree.ExpressionKind] = {
    "CallExpr": "call",
    "UnaryOperator": "unary",
    "BinaryOperator": "binary",
    "CompoundAssignOperator": "assign",
    "ConditionalOperator": "choice",
    "ArraySubscriptExpr": "index",
    "MemberRefExpr": "member",
    "ParenExpr": "group",
    "UnaryExpr": "unevaluated",
}
_PLAIN = ("CStyleCastExpr", "CompoundLiteralExpr", "InitListExpr", "UnexposedExpr")
_NUMERIC = re.compile(r"(u?(char|short|int|long)|float|double)\d*")
_WITH_ARGUMENTS = ("__attribute__", "__attribute", "typeof", "__typeof", "__typeof__")
_OF_FUNCTIONS = ("__kernel", "kernel", "static", "extern", "inline", "__inline", "__inline__")


def _split_commas(expr: Expr) -> list[Expr]:
    if expr.kind == "binary" and expr.operator == ",":
        return [part for operand in expr.operands for part in _split_commas(operand)]
    return [expr]


class Reader:
    """Reads a function, and with it the helpers that it calls."""

    def __init__(self, expansion: ExpandedSource) -> None:
        self._expansion, self._tokens = expansion, expansion.tokens
        flags = language_flags(expansion.dialect.standard)
        unit = c.parse(flags, "kernel.cl", expansion.text, expansion.source.path)
        if errors := c.errors(unit):
            index = min(expansion.index(errors[0].location.offset), len(self._tokens) - 1)
            raise self._refuse(index, f"libclang cannot parse this: {errors[0].spelling}.")
        start = self._tokens[0].offset
        file_scope = [child for child in c.children(unit.cursor) if child.location.offset >= start]
        functions = [cursor for cursor in file_scope if kind_of(cursor) == c.FUNCTION]
        self._shadowing = Shadowing(expansion, file_scope)
        self.used: set[str] = set()
        """The tokens of the functions that have been read."""
        self._declared = {cursor.get_usr() for cursor in functions if cursor.spelling != "printf"}
        self.definitions = {
            cursor.get_usr(): cursor for cursor in functions if cursor.is_definition()
        }
        self._functions: dict[str, tree.Definition | None] = {}
        self._variables: dict[int, tree.Symbol] = {}
        self._comments = self._find_comments(expansion.source.text)

    @staticmethod
    def _find_comments(text: str) -> dict[int, list[str]]:
        """Returns the comments of a text, by the line of the code that each is above or beside."""
        comments: dict[int, list[str]] = {}
        line, end, lines = 1, 0, text.split("\n")
        code = COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text).split("\n")
        owners = list(range(len(lines) + 2))
        for number in range(len(lines), 0, -1):
            if code[number - 1].strip()[:1] in ("", "#"):
                owners[number] = owners[number + 1]
        for match in COMMENT.finditer(text):
            line, end = line + text.count("\n", end, match.start()), match.start()
            if not match[1]:
                words = match[0][2:].removesuffix("*/").split("\n")
                remarks = (word.strip(" \t*/\\?") for word in words)
                comments.setdefault(owners[line], []).extend(filter(None, remarks))
        return comments

    def span(self, cursor: Cursor) -> tuple[int, int]:
        """Returns the indices of a cursor's first token, and of the one after its last."""
        extent, expansion = cursor.extent, self._expansion
        start, end = expansion.index(extent.start.offset), expansion.index(extent.end.offset)
        # The extent of `(float4)(x)` lacks the last parenthesis.
        while start < end and expansion.depths[end] > expansion.depths[start]:
            end += 1
        return start, end

    def function_span(self, cursor: Cursor) -> tuple[int, int]:
        """Returns a function's span with the attributes before it, which libclang may leave out."""
        start, end = self.span(cursor)
        while start and self._tokens[start - 1].text not in (";", "}"):
            start -= 1
        return start, end

    def _refuse(self, index: int, reason: str) -> UserError:
        return UserError(f"{self._expansion.place(index)}: {reason}")

    def function(self, key: str) -> tree.Definition:
        """Returns the function that has this key in `definitions`, which is read only once."""
        cursor = self.definitions[key]
        start, end = self.function_span(cursor)
        if key in self._functions:
            if known := self._functions[key]:
                return known
            raise self._refuse(start, f"{cursor.spelling} is recursive, which OpenCL C forbids.")
        self._functions[key] = None
        self.used.update(token.text for token in self._tokens[start:end])
        self._shadowing.rename_in(cursor, (start, end))
        inside = c.children(cursor)
        name = self._expansion.index(cursor.location.offset)
        result = [self._tokens[i] for i in self._outside_brackets(start, name)]
        function = self._functions[key] = tree.Definition(
            cursor.spelling,
            join(t for t in result if t.text not in (*_OF_FUNCTIONS, *_WITH_ARGUMENTS, "(")),
            [self._parameter(child) for child in inside if kind_of(child) == c.PARAMETER],
            self._body(inside[-1]),
            join(self._tokens[start : self.span(inside[-1])[0]]),
            self._expansion.place(name),
        )
        return function

    def _outside_brackets(self, start: int, end: int) -> Iterator[int]:
        """Yields the indices of the tokens outside all brackets, and of each opening bracket."""
        while start < end:
            yield start
            start = self._expansion.closing(start) + 1

    def _variable(self, declaration: Cursor) -> tree.Symbol:
        key = declaration.location.offset
        if key not in self._variables:
            type_ = declaration.type.get_canonical()
            is_parameter = kind_of(declaration) == c.PARAMETER
            automatic = kind_of(declaration.semantic_parent) == c.FUNCTION
            private = is_parameter or (automatic and not c.space_of(type_))
            constant = type_.is_const_qualified() and not is_parameter
            name = declaration.spelling and self._tokens[self._expansion.index(key)].text
            self._variables[key] = tree.Symbol(name, private, constant)
        return self._variables[key]

    def _names(self, declaration: Cursor) -> dict[int, tree.Symbol]:
        """Returns the variables that a declaration names, by the index of each token."""
        variables = {}
        for cursor in c.descendants([declaration]):
            target = c.referenced(cursor) if kind_of(cursor) == c.REFERENCE else cursor
            if kind_of(target) in (c.VARIABLE, c.PARAMETER):
                variables[self._expansion.index(cursor.location.offset)] = self._variable(target)
        return variables

    def _unevaluated(self, indices: list[int], names: dict[int, tree.Symbol]) -> Expr:
        """Returns tokens as an expression with a part for each, so that one can be left out."""
        parts: list[str | Expr] = []
        for index in indices:
            token = self._tokens[index]
            parts += [" "] * (token.spaced and bool(parts))
            parts.append(Expr("name", [], variable=names[index]) if index in names else token.text)
        return Expr("unevaluated", parts)

    def _parameter(self, cursor: Cursor) -> tree.Declare:
        name = self._expansion.index(cursor.location.offset)
        indices = list(range(*self.span(cursor)))
        is_array = self._tokens[name + 1].text == "["
        if is_array:
            bounds = range(name + 1, self._expansion.closing(name + 1) + 1)
            indices = [index for index in indices if index not in bounds]
        variable = self._variable(cursor)
        declarator = self._unevaluated(indices, {name: variable})
        if is_array and declarator.operands:
            position = declarator.parts.index(declarator.operands[0])
            declarator.parts[position : position + 1] = ["(", "*", declarator.parts[position], ")"]
        return tree.Declare(variable, declarator)

    def _declarations(self, cursor: Cursor) -> list[Statement]:
        """Returns a statement for each variable of a declaration such as `float a = 0, *b;`."""
        start, end = self.span(cursor)
        names = self._names(cursor)
        variables = [child for child in c.children(cursor) if kind_of(child) == c.VARIABLE]
        if not variables:
            return [tree.Verbatim(self._unevaluated(list(range(start, end)), names))]
        top = list(self._outside_brackets(start, end))
        first = self._expansion.index(variables[0].location.offset)
        split = next(
            index
            for index in top
            if index >= first
            or self._tokens[index].text == "*"
            or (self._tokens[index].text == "(" and self._expansion.closing(index) > first)
        )
        stops = [index for index in top if self._tokens[index].text in (",", ";")]
        statements: list[Statement] = []
        for variable, begin, stop in zip(variables, [split - 1, *stops], stops, strict=False):
            equals = [i for i in top if begin < i < stop and self._tokens[i].text == "="]
            self._tokens[begin + 1].spaced |= begin >= split
            indices = [*range(start, split), *range(begin + 1, min(equals, default=stop))]
            value = None
            if equals:
                (initialiser,) = c.initialiser(variable)
                value, parsed = self._expression(initialiser), slice(*self.span(initialiser))
                if join(self._tokens[equals[0] + 1 : stop]) != join(self._tokens[parsed]):
                    raise self._refuse(start, "this initialiser is not understood.")
            declarator = self._unevaluated(indices, names)
            statements.append(tree.Declare(self._variable(variable), declarator, value))
        return statements

    def _body(self, cursor: Cursor) -> list[Statement]:
        inside = c.children(cursor) if kind_of(cursor) == c.BLOCK else [cursor]
        return [statement for child in inside for statement in self._statements(child)]

    def _statements(self, cursor: Cursor) -> list[Statement]:
        start = self.span(cursor)[0]
        token = self._tokens[start]
        comments = [] if token.file else self._comments.pop(token.line, [])
        pragmas, token.pragmas = token.pragmas, []
        statements = self._translate(cursor, start)
        for statement in statements:
            statement.place = statement.place or self._expansion.place(start)
        if statements:
            statements[0].comments[:0] = comments
        if statements and isinstance(statements[0], tree.LoopStatement):
            statements[0].pragmas += [*pragmas, *self._unroll_hints(start)]
            return statements
        kept = [text for text in pragmas if "unroll" not in text]
        return [*(tree.Verbatim(Expr("unevaluated", [text])) for text in kept), *statements]

    def _unroll_hints(self, loop: int) -> Iterator[str]:
        for index in range(max(loop - 16, 3), loop):
            hinted = self._tokens[index].text == "opencl_unroll_hint"
            if hinted and self._expansion.closing(index - 2) == loop - 1:
                yield join(self._tokens[index - 3 : loop])

    def _translate(self, cursor: Cursor, start: int) -> list[Statement]:
        kind, inside = c.kind_name(kind_of(cursor)), c.children(cursor)
        if kind_of(cursor) < 200:  # CXCursor_FirstStmt
            return [tree.Evaluate(part) for part in _split_commas(self._expression(cursor))]
        match kind:
            case "DeclStmt":
                return self._declarations(cursor)
            case "CompoundStmt":
                return [tree.Compound(self._body(cursor))]
            case "NullStmt":
                return []
            case "IfStmt":
                condition, branches = self._expression(inside[0]), map(self._body, inside[1:])
                return [tree.If(condition, *branches)]
            case "ForStmt":
                return [self._for(start, inside)]
            case "WhileStmt" | "SwitchStmt":
                condition, body = self._expression(inside[0]), self._body(inside[1])
                is_loop = kind == "WhileStmt"
                return [tree.LoopStatement("while" if is_loop else "switch", condition, body)]
            case "DoStmt":
                condition, body = self._expression(inside[1]), self._body(inside[0])
                return [tree.LoopStatement("do", condition, body)]
            case "CaseStmt" | "DefaultStmt" | "LabelStmt":
                head = self._outside_brackets(start, self.span(inside[-1])[0])
                colon = max(index for index in head if self._tokens[index].text == ":")
                label = tree.Label(join(self._tokens[start:colon]), kind != "LabelStmt")
                return [label, *self._statements(inside[-1])]
            case "BreakStmt":
                return [tree.Jump("break")]
            case "ContinueStmt":
                return [tree.Jump("continue")]
            case "GotoStmt":
                return [tree.Jump("goto", label=self._tokens[start + 1].text)]
            case "ReturnStmt":
                return [tree.Jump("return", self._expression(inside[0]) if inside else None)]
            case "UnexposedStmt" if len(inside) == 1:  # A statement with an attribute.
                return self._statements(inside[0])
        raise self._refuse(start, f"a statement of the kind {kind} is not supported.")

    def _for(self, start: int, inside: list[Cursor]) -> tree.LoopStatement:
        head = self._outside_brackets(start + 2, self._expansion.closing(start + 1))
        first, second = (index for index in head if self._tokens[index].text == ";")
        loop = tree.LoopStatement("for", None, [])
        for child in inside[:-1]:
            if self.span(child)[0] < first:
                loop.start = self._statements(child)
            elif self.span(child)[0] < second:
                loop.condition = self._expression(child)
            else:
                loop.steps = _split_commas(self._expression(child))
        loop.body = self._body(inside[-1])
        return loop

    def _expression(self, cursor: Cursor) -> Expr:
        start, end = self.span(cursor)
        inside = [child for child in c.children(cursor) if kind_of(child) in c.CODE]
        if kind_of(cursor) == c.UNEXPOSED and list(map(self.span, inside)) == [(start, end)]:
            return self._expression(inside[0])  # An implicit conversion.
        expr = self._typed(cursor, start)
        if end - start == 1 or c.kind_name(kind_of(cursor)) == "StringLiteral":
            target = c.referenced(cursor) if kind_of(cursor) == c.REFERENCE else cursor
            if kind_of(target) not in (c.VARIABLE, c.PARAMETER):
                expr.kind, expr.parts = "constant", [join(self._tokens[start:end])]
                return expr
            expr.kind, expr.variable = "name", self._variable(target)
            if kind_of(target) == c.PARAMETER and expr.shape == "array":
                expr.shape = "pointer"
            return expr
        self._classify(expr, cursor, inside, start)
        if expr.kind == "unevaluated":
            expr.parts = self._unevaluated(list(range(start, end)), self._names(cursor)).parts
            return expr
        position = start
        for child in inside[expr.kind == "call" :]:
            first, after = self.span(child)
            if first >= after:
                continue  # Not in the text, as the zeros that fill an array.
            if after <= start and "sampler_t" in child.type.get_canonical().spelling:
                continue  # Clang puts a constant sampler's initialiser in the place of its name.
            if first < position or after > end:
                raise self._refuse(start, "this expression is not understood.")
            operand = self._expression(child)
            if expr.kind == "call" and not expr.helper and expr.operator.startswith("get_"):
                operand.value = c.integer_value(child)
            expr.parts += [self._between(start, position, first, end), operand]
            position = after
        expr.parts.append(self._between(start, position, end, end))
        if expr.kind == "group":
            expr.shape = expr.operands[0].shape
        return expr

    def _between(self, start: int, first: int, after: int, end: int) -> str:
        """Returns the spaced text from `first` to `after`, in an expression up to `end`."""
        text = "".join(" " * token.spaced + token.text for token in self._tokens[first:after])
        text += " " * (after < end and self._tokens[after].spaced)
        return text.lstrip() if first == start else text

    def _typed(self, cursor: Cursor, start: int) -> Expr:
        """Returns an expression that has only the type and the place of `cursor` so far."""
        canonical, described = cursor.type.get_canonical(), c.type_of(cursor)
        expr = Expr("other", [], place=self._expansion.place(start))
        expr.space = c.space_of(canonical)
        expr.volatile = canonical.is_volatile_qualified()
        if described.endswith("[]"):
            expr.shape = "array"
        elif "*" in described:
            expr.shape = "pointer"
        elif _NUMERIC.fullmatch(name := described.split()[-1] if described else ""):
            # A typedef such as size_t may differ between devices, so it is the better name.
            words = [w for w in cursor.type.spelling.split() if not w.startswith(("__", "const"))]
            is_typedef = len(words) == 1 and WORD.fullmatch(words[0])
            expr.type = (
                words[0] if is_typedef and words[0] not in self._shadowing.ambiguous else name
            )
        return expr

    def _classify(self, expr: Expr, cursor: Cursor, inside: list[Cursor], start: int) -> None:
        """Sets the kind and the operator of `expr`, and reads the helper that it calls."""
        name = c.kind_name(kind_of(cursor))
        if name not in _KINDS and name not in _PLAIN:
            raise self._refuse(start, f"an expression of the kind {name} is not supported.")
        expr.kind = _KINDS.get(name, "other")
        if kind_of(cursor) in (c.UNARY, c.BINARY, c.COMPOUND_ASSIGNMENT):
            expr.operator = c.operator(cursor)
            if expr.operator in ("=", "++", "--", "x++", "x--"):
                expr.kind = "assign"
        elif name == "UnexposedExpr" and len(inside) == 1 and self.span(inside[0])[0] == start:
            expr.kind = "member"  # Components of a vector.
        elif expr.kind == "call":
            callee = c.referenced(cursor)
            if kind_of(callee) != c.FUNCTION:
                raise self._refuse(start, "a call of a block is not supported.")
            expr.operator, key = callee.spelling, callee.get_usr()
            if key in self.definitions:
                expr.helper = self.function(key)
            elif key in self._declared:
                raise self._refuse(
                    start, f"{callee.spelling} has no body here, and may ask for a work-item's id."
                )
        # libclang gives a parameter `a[]`, and what is computed from it, the type of an array.
        is_object = expr.kind in ("index", "member", "other") or expr.operator == "*"
        if expr.shape == "array" and not is_object:
            expr.shape = "pointer"

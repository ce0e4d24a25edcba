"""First-order terms: parsing, printing, substitution and unification.

A term is a number, a name, or a tuple of a name and its arguments. A name that begins with a
capital letter is a variable. A term may have at most 10,000 symbols and 200 levels.
"""

import ast
import itertools
import reprlib
import string
from collections.abc import Iterator, Mapping
from typing import Any

from lib.symbolic.search import SearchLimitError, StepBudget

Term = Any
Bindings = dict[str, Term]

_MAX_SYMBOLS = 10_000
_MAX_DEPTH = 200
SIZE_LIMIT = f"{_MAX_SYMBOLS:,} symbols or {_MAX_DEPTH} levels"
_MAX_STEPS = 1_000_000
_CLAUSE_LEVELS = 2  # the tuples that wrap a clause's conditions
_QUOTER = reprlib.Repr()
_QUOTER.maxstring = 200

_BINARY = {"+": ast.Add, "-": ast.Sub, "*": ast.Mult, "/": ast.Div, "**": ast.Pow}
_UNARY = {"-": ast.USub, "not": ast.Not}
_OPERATOR_NAMES = {node: name for table in (_BINARY, _UNARY) for name, node in table.items()}


def terms(text: str) -> tuple[Term, ...]:
    """Parse comma-separated terms written as Python expressions. Nothing is evaluated.

    A term of over 10,000 symbols or 200 levels raises `ValueError`.

    Parameters
    ----------
    text : str
        The source text.

    Returns
    -------
    tuple of terms
        The parsed terms.

    Examples
    --------
    >>> terms("parent(X, ann), not 2 * x")
    (('parent', 'X', 'ann'), ('not', ('*', 2, 'x')))
    """
    if not isinstance(text, str):
        raise ValueError(f"expected text such as 'parent(X, ann)', not {text!r}")
    return tuple(check_term(_convert_from_ast(node)) for node in _parse_expressions(text))


def term(text: str) -> Term:
    """Parse exactly one term.

    Parameters
    ----------
    text : str
        The source text.

    Returns
    -------
    term
        A number, a name, or a tuple of a name and its arguments.
    """
    result = terms(text)
    if len(result) != 1:
        raise ValueError(f"{text!r} holds {len(result)} terms, not one")
    return result[0]


def show(*values: Term) -> str:
    """Format terms as text that `terms` can parse.

    Parameters
    ----------
    *values : terms
        The terms to format.

    Returns
    -------
    str
        The terms, separated by commas.
    """
    return ", ".join(ast.unparse(_convert_to_ast(check_term(value))) for value in values)


def is_variable(value: Term) -> bool:
    """Return whether a term is a variable."""
    return isinstance(value, str) and value[:1].isupper()


def find_variables(value: Term, depth: int = 0) -> list[str]:
    """Return the distinct variables of a term, from left to right."""
    if isinstance(value, tuple):
        _check_depth(depth)
        return list(
            dict.fromkeys(name for part in value for name in find_variables(part, depth + 1))
        )
    return [value] if is_variable(value) else []


def generate_variable_names() -> Iterator[str]:
    """Generate the names A to Z, then A1 to Z1, and so on."""
    return (
        f"{letter}{suffix or ''}"
        for suffix in itertools.count()
        for letter in string.ascii_uppercase
    )


def rename_variables(value: Term, names: Mapping[Term, Term], depth: int = 0) -> Term:
    """Return `value` with its variables replaced simultaneously."""
    if isinstance(value, tuple):
        _check_depth(depth)
        return tuple(rename_variables(part, names, depth + 1) for part in value)
    return names.get(value, value)


def substitute(value: Term, bindings: Bindings) -> Term:
    """Replace each bound variable, following chains of bindings.

    A result that takes over a million steps, or is over 200 levels deep, raises `SearchLimitError`.

    Parameters
    ----------
    value : term
        The term to instantiate.
    bindings : dict
        A substitution, such as `unify` returns.

    Returns
    -------
    term
        The instantiated term.
    """
    return _substitute_recursively(value, bindings, StepBudget("substitute", _MAX_STEPS), 0)


def unify(a: Term, b: Term, bindings: Bindings | None = None) -> Bindings | None:
    """Find the most general unifier of two terms.

    Visiting over a million symbols raises `SearchLimitError`.

    Parameters
    ----------
    a, b : term
        The terms to unify.
    bindings : dict, optional
        A substitution to extend. It is not modified.

    Returns
    -------
    dict or None
        The extended substitution, or None if the terms do not unify.

    Examples
    --------
    >>> unify(term("parent(X, bob)"), term("parent(ann, Y)"))
    {'X': 'ann', 'Y': 'bob'}
    """
    result = dict(bindings or {})
    budget = StepBudget("unify", _MAX_STEPS)
    # Bindings make terms share subterms, and expanding each occurrence takes exponential time.
    pending = [(a, b)]
    visited = set()
    while pending:
        a, b = pending.pop()
        a = _dereference_variable(a, result, budget)
        b = _dereference_variable(b, result, budget)
        if isinstance(a, tuple) and isinstance(b, tuple):
            if len(a) != len(b):
                return None
            if (id(a), id(b)) not in visited:
                visited.add((id(a), id(b)))
                budget.spend(len(a))
                pending.extend(zip(reversed(a), reversed(b), strict=True))
        elif a != b:
            variable, value = (a, b) if is_variable(a) else (b, a)
            # The occurs check: binding X to f(X) would make an infinite term.
            if not is_variable(variable) or _occurs_in(variable, value, result, budget):
                return None
            result[variable] = value
    return result


def match_pattern(pattern: Term, value: Term, bindings: Bindings) -> Bindings | None:
    """Unify one way, binding only the pattern's variables. Apply with `rename_variables`."""
    if is_variable(pattern):
        if pattern in bindings:
            return bindings if bindings[pattern] == value else None
        return bindings | {pattern: value}
    if not (isinstance(pattern, tuple) and isinstance(value, tuple) and len(pattern) == len(value)):
        return bindings if pattern == value else None
    for part, other in zip(pattern, value, strict=True):
        result = match_pattern(part, other, bindings)
        if result is None:
            return None
        bindings = result
    return bindings


def get_predicate(literal: Term) -> tuple[Term, int]:
    """Return a literal's name and arity."""
    return (literal[0], len(literal) - 1) if isinstance(literal, tuple) else (literal, 0)


def exceeds_size_limit(value: Term) -> bool:
    """Return whether a term exceeds `SIZE_LIMIT`, as when a rule nests its own result."""
    level = [value]
    size = 0
    for _ in range(_MAX_DEPTH):
        compounds = [compound for compound in level if isinstance(compound, tuple)]
        if not compounds:
            return False
        size += sum(map(len, compounds))
        if size > _MAX_SYMBOLS:
            break
        level = [part for compound in compounds for part in compound]
    return True


def check_term(value: Term) -> Term:
    """Return `value`, or raise `ValueError` if it exceeds `SIZE_LIMIT`."""
    if exceeds_size_limit(value):
        raise ValueError(f"a term may have at most {SIZE_LIMIT}")
    return value


def _check_depth(depth: int) -> None:
    if depth > _MAX_DEPTH + _CLAUSE_LEVELS:
        raise ValueError(f"a term may have at most {SIZE_LIMIT}")


def _dereference_variable(value: Term, bindings: Bindings, budget: StepBudget) -> Term:
    while isinstance(value, str) and value in bindings:
        budget.spend()
        value = bindings[value]
    return value


def _occurs_in(variable: str, value: Term, bindings: Bindings, budget: StepBudget) -> bool:
    pending = [value]
    visited = set()
    while pending:
        value = _dereference_variable(pending.pop(), bindings, budget)
        if not isinstance(value, tuple):
            if value == variable:
                return True
        elif id(value) not in visited:
            visited.add(id(value))
            budget.spend(len(value))
            pending.extend(value)
    return False


def _substitute_recursively(
    value: Term, bindings: Bindings, budget: StepBudget, depth: int
) -> Term:
    value = _dereference_variable(value, bindings, budget)
    if type(value) is not tuple:
        return value
    if depth > _MAX_DEPTH + _CLAUSE_LEVELS:
        raise SearchLimitError(f"A term grew past {SIZE_LIMIT} under its bindings.")
    budget.spend(len(value))
    return tuple([_substitute_recursively(part, bindings, budget, depth + 1) for part in value])


def _parse_expressions(text: str) -> list[ast.expr]:
    """Parse `text` as expressions. Raise `ValueError` on bad syntax or too deep a nesting."""
    size_error = ValueError(
        f"cannot read {_QUOTER.repr(text)}: a term may have at most {SIZE_LIMIT}"
    )
    try:
        expression = ast.parse(f"[{text}]", mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"cannot read {_QUOTER.repr(text)}: {error.msg}") from None
    except (RecursionError, MemoryError):  # how Python's parser reports its own limits
        raise size_error from None
    level: list[ast.AST] = [expression]
    for _ in range(_MAX_DEPTH + 3):  # the list, and a name with its context, add three levels
        level = [child for node in level for child in ast.iter_child_nodes(node)]
        if not level:
            return expression.elts if isinstance(expression, ast.List) else [expression]
    raise size_error


def _convert_from_ast(node: ast.expr) -> Term:
    match node:
        case ast.Name(id="_"):
            raise ValueError("_ is not a variable here. Use a name that begins with a capital")
        case ast.Name(id=name):
            return name
        case ast.Constant(value=int() | float() as number):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATOR_NAMES:
            return _OPERATOR_NAMES[type(op)], _convert_from_ast(operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATOR_NAMES:
            return _OPERATOR_NAMES[type(op)], _convert_from_ast(left), _convert_from_ast(right)
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if not is_variable(name):
            return name, *map(_convert_from_ast, args)
    raise ValueError(
        f"{ast.unparse(node)} is not a term. Use numbers, names, arithmetic, `not`, and calls "
        "whose name begins in lower case"
    )


def _convert_to_ast(value: Term) -> ast.expr:
    match value:
        case (operator, left, right) if operator in _BINARY:
            return ast.BinOp(_convert_to_ast(left), _BINARY[operator](), _convert_to_ast(right))
        case (operator, operand) if operator in _UNARY:
            return ast.UnaryOp(_UNARY[operator](), _convert_to_ast(operand))
        case (name, *arguments):
            return ast.Call(ast.Name(str(name)), list(map(_convert_to_ast, arguments)), [])
        case int() | float() if value < 0:
            return ast.UnaryOp(ast.USub(), _convert_to_ast(-value))
    return ast.Name(str(value))

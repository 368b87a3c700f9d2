"""Expressions over the columns of a table, such as `(pt > 2 * GeV) & (ip_chi2 > 9)`.

An expression names no table. It takes its meaning from the candidates that it is applied to, and
then becomes the text of a cut, which the trigger compiles. A number that is compared with something
that has a name becomes a threshold, `min_NAME` or `max_NAME`, for `--set` to reach.
"""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn, Union

from rossi.declarations import FLOAT_MAX, checked_name, float_text, single_precision
from rossi.errors import ConfigurationError

if TYPE_CHECKING:
    from rossi.candidates import Candidates, Scope
    from rossi.graph import Table

Operand = Union["Expression", float]

COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
# As in Python, where & and | bind more tightly than a comparison.
BINDING = {**dict.fromkeys(COMPARISONS, 0), "|": 1, "&": 2, "+": 3, "-": 3, "*": 4, "/": 4}
TIGHTEST = 5


class Expression:
    label: str | None = None  # what thresholds on it are named after

    def text(self, scope: Scope) -> str:
        raise NotImplementedError

    def binding(self) -> int:
        return TIGHTEST

    def is_condition(self, scope: Scope) -> bool:
        return False

    def terms(self) -> Iterator[Expression]:
        """The conditions that this one is the AND of."""
        yield self

    def __add__(self, other: Operand) -> Expression:
        return Operation("+", self, other)

    def __radd__(self, other: float) -> Expression:
        return Operation("+", other, self)

    def __sub__(self, other: Operand) -> Expression:
        return Operation("-", self, other)

    def __rsub__(self, other: float) -> Expression:
        return Operation("-", other, self)

    def __mul__(self, other: Operand) -> Expression:
        return Operation("*", self, other)

    def __rmul__(self, other: float) -> Expression:
        return Operation("*", other, self)

    def __truediv__(self, other: Operand) -> Expression:
        ratio = Operation("/", self, other)
        if self.label and ratio.right.label:
            ratio.label = f"{self.label}_per_{ratio.right.label}"
        return ratio

    def __rtruediv__(self, other: float) -> Expression:
        return Operation("/", other, self)

    def __pow__(self, power: int) -> Expression:
        if power not in (2, 3, 4):
            raise ConfigurationError(f"a power must be 2, 3 or 4, not {power!r}: use sqrt or exp")
        return self * self if power == 2 else self ** (power - 1) * self

    def __neg__(self) -> Expression:
        return Prefix("-", self)

    def __abs__(self) -> Expression:
        return Call("abs", self, label=self.label and f"abs_{self.label}")

    def __lt__(self, other: Operand) -> Expression:
        return Operation("<", self, limit("max", self, other))

    def __le__(self, other: Operand) -> Expression:
        return Operation("<=", self, limit("max", self, other))

    def __gt__(self, other: Operand) -> Expression:
        return Operation(">", self, limit("min", self, other))

    def __ge__(self, other: Operand) -> Expression:
        return Operation(">=", self, limit("min", self, other))

    def __eq__(self, other: Operand) -> Expression:  # type: ignore[override]
        return Operation("==", self, other)

    def __ne__(self, other: Operand) -> Expression:  # type: ignore[override]
        return Operation("!=", self, other)

    def __and__(self, other: Expression) -> Expression:
        return Operation("&", self, condition(other))

    def __or__(self, other: Expression) -> Expression:
        return Operation("|", self, condition(other))

    def __rand__(self, other: object) -> Expression:
        return condition(other)

    def __ror__(self, other: object) -> Expression:
        return condition(other)

    def __invert__(self) -> Expression:
        return Prefix("~", self)

    def __bool__(self) -> NoReturn:
        raise ConfigurationError(
            "a cut has no truth value in Python: write & for and, | for or, ~ for not, "
            "between(x, low, high) for low < x < high, minimum and maximum for min and max, "
            "and put each comparison in brackets"
        )


def condition(value: object) -> Expression:
    if isinstance(value, Expression):
        return value
    raise ConfigurationError(
        f"{value!r} is not a condition; next to & or |, put each comparison in brackets"
    )


def checked_float(value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise ConfigurationError(f"an expression needs a number or a variable, not {value!r}")
    if math.isnan(value) or abs(float(value)) > FLOAT_MAX:
        raise ConfigurationError(f"a number in an expression must be a finite float, not {value}")
    return single_precision(float(value))


def operand(value: Operand) -> Expression:
    return value if isinstance(value, Expression) else Number(value)


def limit(side: str, quantity: Expression, value: Operand) -> Expression:
    if isinstance(value, Expression) or quantity.label is None:
        return operand(value)
    return Threshold(quantity.label, value, side)


def bracketed(expression: Expression, scope: Scope, binding: int) -> str:
    text = expression.text(scope)
    return text if expression.binding() >= binding else f"({text})"


def condition_text(expression: Expression, scope: Scope, binding: int = 0) -> str:
    text = bracketed(expression, scope, binding)
    if not expression.is_condition(scope):
        raise ConfigurationError(f"'{text}' is a number, not a condition: compare it with one")
    return text


class Number(Expression):
    def __init__(self, value: float) -> None:
        self.value = checked_float(value)

    def text(self, scope: Scope) -> str:
        return float_text(self.value)


class Text(Expression):
    """One that is already as the trigger reads it."""

    def __init__(self, written: str) -> None:
        self.written = written

    def text(self, scope: Scope) -> str:
        return self.written


class Computed(Expression):
    """A quantity that becomes a variable of its selection, and so a column of the tuple."""

    label: str

    def formula(self, scope: Scope) -> str:
        raise NotImplementedError

    def text(self, scope: Scope) -> str:
        return scope.variable(self.label, self.formula(scope))


class Threshold(Expression):
    """A number with a name, which `--set SELECTION.NAME=VALUE` changes."""

    def __init__(self, name: str, value: float, side: str | None = None) -> None:
        checked_name(name)
        self.name, self.value, self.side = name, checked_float(value), side

    def text(self, scope: Scope) -> str:
        return scope.threshold(self)


class Variable(Expression):
    """A column, perhaps of a daughter (`first.pt`) or of a table beside (`muon.score`)."""

    def __init__(self, *path: str, cell: int | None = None) -> None:
        self._path, self._cell = path, cell
        self.label = "_".join(path) + ("" if cell is None else f"_{cell}")

    def __getattr__(self, name: str) -> Variable:
        if name.startswith("_"):
            raise AttributeError(name)
        return Variable(*self._path, name)

    def __getitem__(self, cell: int) -> Variable:
        return Variable(*self._path, cell=cell)

    def __call__(self, expression: Expression) -> Expression:
        """`first(pt > 1 * GeV)` is `first.pt > 1 * GeV`."""
        for link in reversed(self._path):
            expression = Through(link, expression, link)
        return expression

    def text(self, scope: Scope) -> str:
        return scope.column(self._path, self._cell).text

    def is_condition(self, scope: Scope) -> bool:
        return scope.column(self._path, self._cell).is_flag


class Wrapper(Expression):
    """Stands for another expression."""

    def __init__(self, inner: Expression, label: str | None) -> None:
        self.inner, self.label = inner, label

    def inner_scope(self, scope: Scope) -> Scope:
        return scope

    def text(self, scope: Scope) -> str:
        return self.inner.text(self.inner_scope(scope))

    def binding(self) -> int:
        return self.inner.binding()

    def is_condition(self, scope: Scope) -> bool:
        return self.inner.is_condition(self.inner_scope(scope))


class Through(Wrapper):
    """An expression of the row that a link leads to. `word` goes into its thresholds' names."""

    def __init__(self, link: str, inner: Expression, word: str) -> None:
        super().__init__(inner, condition(inner).label and f"{word}_{inner.label}")
        self.link, self.word = link, word

    def inner_scope(self, scope: Scope) -> Scope:
        return scope.follow(self.link, self.word)

    def terms(self) -> Iterator[Expression]:
        return (Through(self.link, term, self.word) for term in self.inner.terms())


class Prefix(Expression):
    def __init__(self, symbol: str, inner: Expression) -> None:
        self.symbol, self.inner = symbol, inner

    def text(self, scope: Scope) -> str:
        inner_text = condition_text if self.symbol == "~" else bracketed
        return self.symbol + inner_text(self.inner, scope, TIGHTEST)

    def is_condition(self, scope: Scope) -> bool:
        return self.symbol == "~"


class Operation(Expression):
    def __init__(self, symbol: str, left: Operand, right: Operand) -> None:
        self.symbol, self.left, self.right = symbol, operand(left), operand(right)

    def binding(self) -> int:
        return BINDING[self.symbol]

    def text(self, scope: Scope) -> str:
        side_text = condition_text if self.symbol in "&|" else bracketed
        # The trigger lets & and | bind less tightly than a comparison. These brackets suit both.
        compares = self.symbol in COMPARISONS
        left = side_text(self.left, scope, BINDING["+"] if compares else self.binding())
        right = side_text(self.right, scope, BINDING["+"] if compares else self.binding() + 1)
        return f"{left} {self.symbol} {right}"

    def is_condition(self, scope: Scope) -> bool:
        return self.binding() < BINDING["+"]

    def terms(self) -> Iterator[Expression]:
        return iter([*self.left.terms(), *self.right.terms()] if self.symbol == "&" else [self])


class Call(Expression):
    def __init__(self, function: str, *arguments: Operand, label: str | None = None) -> None:
        self.function, self.arguments, self.label = function, [*map(operand, arguments)], label

    def text(self, scope: Scope) -> str:
        return f"{self.function}({', '.join(each.text(scope) for each in self.arguments)})"

    def is_condition(self, scope: Scope) -> bool:
        return self.function == "between"


class Count(Expression):
    def __init__(self, counted: Candidates | Table, label: str) -> None:
        self.counted, self.label = counted, label

    def text(self, scope: Scope) -> str:
        return scope.count(self.counted)

"""Functions for expressions. Python's own `abs` works too."""

from __future__ import annotations

import functools
import operator

from rossi.candidates import Candidates
from rossi.classifiers import classifier as classifier
from rossi.cones import cone as cone
from rossi.cones import delta_r as delta_r
from rossi.cones import vertex_ip as vertex_ip
from rossi.daughters import DAUGHTERS, FirstAndLater, MassOf, Part
from rossi.errors import ConfigurationError
from rossi.expressions import (
    Call,
    Count,
    Expression,
    Operand,
    Threshold,
    Through,
    Variable,
    Wrapper,
    condition,
    limit,
    operand,
)
from rossi.graph import Table
from rossi.variables import first, second, versine


def threshold(name: str, value: float) -> Expression:
    """A number that `--set SELECTION.NAME=VALUE` changes."""
    return Threshold(name, value)


def named(label: str, quantity: Expression) -> Expression:
    """A number that this is compared with becomes the threshold `min_LABEL` or `max_LABEL`."""
    return Wrapper(quantity, label)


def sqrt(x: Operand) -> Expression:
    return Call("sqrt", x)


def log(x: Operand) -> Expression:
    """The natural logarithm."""
    label = operand(x).label
    return Call("log", x, label=label and f"log_{label}")


def exp(x: Operand) -> Expression:
    return Call("exp", x)


def atan2(y: Operand, x: Operand) -> Expression:
    """The angle of (x, y), from -pi to pi."""
    return Call("atan2", y, x)


def otherwise(x: Operand, fallback: Operand) -> Expression:
    """x, or the fallback where x has no value."""
    return Call("otherwise", x, fallback, label=operand(x).label)


def minimum(a: Operand, b: Operand) -> Expression:
    return Call("min", a, b)


def maximum(a: Operand, b: Operand) -> Expression:
    return Call("max", a, b)


def between(x: Expression, low: Operand, high: Operand) -> Expression:
    """low < x < high."""
    return Call("between", x, limit("min", x, low), limit("max", x, high))


def near(x: Expression, centre: float, window: float) -> Expression:
    """|x - centre| < window, where the threshold is `max_NAME_offset`."""
    return Wrapper(abs(x - centre), x.label and f"{x.label}_offset") < window


def every(cuts: Expression) -> Expression:
    """All daughters pass. They share thresholds, such as `min_daughter_pt`."""
    each = (
        Through("second", term, "daughter") & FirstAndLater("&", term, "daughter")
        for term in condition(cuts).terms()
    )
    return functools.reduce(operator.and_, each)


both = every


def either(cuts: Expression) -> Expression:
    """At least one daughter passes. Thresholds are named like `min_leading_pt`."""
    return FirstAndLater("|", cuts, "leading") | Through("second", cuts, "leading")


def pair_mass(p1: Operand, m1: Operand, p2: Operand, m2: Operand) -> Expression:
    """The mass of a vertex whose daughters have these momenta and masses."""
    return Call("pair_mass", p1, m1, p2, m2, versine, label="mass")


def mass_as(first_mass: Operand, second_mass: Operand, *more: Operand) -> Expression:
    """The mass of a vertex whose daughters have these masses. `first` is the faster of a pair."""
    if not more:
        return pair_mass(first.p, first_mass, second.p, second_mass)
    masses = (first_mass, second_mass, *more)
    if len(masses) > len(DAUGHTERS):
        raise ConfigurationError(f"mass_as takes at most {len(DAUGHTERS)} masses")
    return MassOf([(Variable(link), m) for link, m in zip(DAUGHTERS, masses)], of_all=True)


def mass_of(*daughters: Part) -> Expression:
    """The invariant mass of some daughters: `mass_of(first, third)`, or of `first.second`.

    `(third, KAON)` gives one another mass. Thresholds are named like `max_mass_1_3`.
    """
    return MassOf(daughters)


def count(counted: Candidates | Table, label: str = "count") -> Expression:
    """The rows that a table has in the event, or the candidates that pass, up to 255."""
    return Count(counted, label)

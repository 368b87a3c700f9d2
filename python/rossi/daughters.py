"""Expressions over a candidate's daughters, however many it has."""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator, Sequence
from typing import Union

from rossi.candidates import Scope, columns
from rossi.errors import ConfigurationError
from rossi.expressions import (
    Call,
    Computed,
    Expression,
    Operand,
    Operation,
    Through,
    Variable,
    operand,
)
from rossi.masses import PION
from rossi.variables import energy, et, mass, p, pt, tx, ty, x, y

DAUGHTERS = ("first", "second", "third", "fourth", "fifth", "sixth")

Part = Union[Expression, tuple[Expression, Operand]]  # a daughter, or one with another mass


def up_to(count: int) -> str:
    """The link to the step of `combine` that holds so many daughters."""
    return f"_up_to_{count}"


def daughters_of(scope: Scope) -> list[str]:
    return [link for link in DAUGHTERS if link in scope.candidates.links]


class FirstAndLater(Through):
    """A cut on the first daughter, joined by `symbol` to the same on any after the second."""

    def __init__(self, symbol: str, cut: Expression, word: str) -> None:
        super().__init__("first", cut, word)
        self.symbol = symbol

    def text(self, scope: Scope) -> str:
        later = [Through(link, self.inner, self.word) for link in daughters_of(scope)[2:]]
        if not later:
            return super().text(scope)
        joined: Expression = Through(self.link, self.inner, self.word)
        for each in later:
            joined = Operation(self.symbol, joined, each)
        return f"({joined.text(scope)})"

    def terms(self) -> Iterator[Expression]:
        yield self


def path_of(daughter: object) -> tuple[str, ...]:
    path = daughter._path if isinstance(daughter, Variable) else ()
    if not path or not set(path) <= set(DAUGHTERS):
        raise ConfigurationError("mass_of takes daughters, such as first, third or second.first")
    return path


def light_cone(scope: Scope, path: Sequence[str], given: Expression | None) -> list[Expression]:
    """A daughter's E + pz, E - pz, px and py, which keep their digits at small angles."""
    for link in path:
        hypothesis = scope.candidates.daughter_masses.get(link)
        scope = scope.follow(link, link)
    known, daughter = columns(scope.candidates.table), Variable(*path)
    is_photon = "energy" in known
    usual = hypothesis or (daughter(mass) if "mass" in known else 0 if is_photon else PION)
    mass2 = operand(usual if given is None else given) ** 2
    whole, across = map(daughter, (energy, et) if is_photon else (p, pt))
    pz = Call("sqrt", whole**2 - across**2)
    plus = Call("sqrt", whole**2 + mass2) + pz
    if is_photon:
        px, py = (daughter(et * axis / Call("sqrt", x**2 + y**2)) for axis in (x, y))
    else:
        px, py = pz * daughter(tx), pz * daughter(ty)
    return [plus, (mass2 + across**2) / plus, px, py]


class MassOf(Computed):
    """The invariant mass of some daughters, or with `of_all` of every one."""

    def __init__(self, parts: Sequence[Part], *, of_all: bool = False) -> None:
        pairs = [part if isinstance(part, tuple) else (part, None) for part in parts]
        if len(pairs) < 2 or any(len(pair) != 2 for pair in pairs):
            raise ConfigurationError("mass_of takes two daughters or more, or (daughter, mass)")
        self.paths = [path_of(daughter) for daughter, _ in pairs]
        self.masses = [None if given is None else operand(given) for _, given in pairs]
        self.of_all = of_all
        for path in self.paths:
            if sum(other[: len(path)] == path for other in self.paths) > 1:
                raise ConfigurationError(f"mass_of would count {'.'.join(path)} twice")
        numbers = ("".join(str(DAUGHTERS.index(link) + 1) for link in path) for path in self.paths)
        self.label = "mass_as" if of_all else "_".join(["mass", *numbers])

    def formula(self, scope: Scope) -> str:
        count, step = len(self.paths), up_to(len(self.paths))
        if self.of_all and count != len(daughters_of(scope)):
            raise ConfigurationError(
                f"mass_as has {count} masses, for {len(daughters_of(scope))} daughters"
            )
        are_first = set(self.paths) == {(link,) for link in DAUGHTERS[:count]}
        if are_first and step in scope.candidates.links and all(m is None for m in self.masses):
            return Variable(step, "mass").text(scope)
        each = [light_cone(scope, *part) for part in zip(self.paths, self.masses)]
        plus, minus, px, py = (functools.reduce(operator.add, terms) for terms in zip(*each))
        return Call("sqrt", Call("max", plus * minus - px**2 - py**2, 0)).text(scope)

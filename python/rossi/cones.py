"""Sums, counts and extremes over the tracks or clusters around a candidate."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from rossi import algorithms as alg
from rossi import tables
from rossi.candidates import Candidates, Scope, columns
from rossi.daughters import daughters_of
from rossi.errors import ConfigurationError
from rossi.expressions import (
    Call,
    Computed,
    Expression,
    Operand,
    Text,
    Threshold,
    Variable,
    Wrapper,
    condition,
    condition_text,
    operand,
)
from rossi.reconstruction import velo_states
from rossi.variables import backward, candidate, et, eta, first, phi, pt, second, tx, ty, x, y, z

FAR = 1e9  # the least of no values, so that a cut from below passes


def direction(rows: Candidates) -> tuple[Expression, Expression]:
    """Pseudorapidity and azimuth, from whichever columns the rows have."""
    known = columns(rows.table)
    if "phi" in known:
        return eta, phi
    if "tx" in known and "eta" in known:
        return eta, Call("atan2", ty, tx)
    if "tx" in known:
        slope2 = tx**2 + ty**2
        forward = Call("log", (1 + Call("sqrt", 1 + slope2)) / Call("sqrt", slope2))
        if "backward" not in known:
            return forward, Call("atan2", ty, tx)
        return forward * (1 - 2 * backward), Call("atan2", ty, tx) + math.pi * backward
    if "clusters" in known:  # two photons
        px, py = (et * along / Call("sqrt", x**2 + y**2) for along in (x, y))
        return eta, Call("atan2", first(py) + second(py), first(px) + second(px))
    kind = type(rows.table).__name__
    raise ConfigurationError(f"{kind} have no direction: give the cone no radius")


class Radius(Threshold):
    """It has the name cone_radius, numbered if a selection has several."""

    def __init__(self, value: float) -> None:
        super().__init__("radius", value, "cone")

    def text(self, scope: Scope) -> str:
        return super().text(replace(scope, words=()))


class DeltaR(Expression):
    label = "delta_r"

    def text(self, scope: Scope) -> str:
        if "candidate" not in scope.candidates.links:
            raise ConfigurationError("delta_r has a meaning only in a cone")
        axis = map(candidate, direction(scope.candidates.links["candidate"][0]))
        return Call("delta_r", *direction(scope.candidates), *axis).text(scope)


delta_r: Expression = DeltaR()

# The distance at which a straight track passes the vertex of the candidate.
_dz = candidate.z - z
_miss_x, _miss_y = x + tx * _dz - candidate.x, y + ty * _dz - candidate.y
vertex_ip: Expression = Wrapper(
    Call(
        "sqrt",
        (_miss_x**2 + _miss_y**2 + (_miss_x * ty - _miss_y * tx) ** 2) / (1 + tx**2 + ty**2),
    ),
    "vertex_ip",
)


def final_particles(scope: Scope) -> Iterator[Scope]:
    daughters = daughters_of(scope)
    if not daughters and "first" in columns(scope.candidates.table):
        raise ConfigurationError("a cone leaves out a vertex's daughters: `link` them first")
    if not daughters:
        yield scope
    for link in daughters:
        yield from final_particles(scope.follow(link, link))


def long_tracks_of(scope: Scope) -> Any:
    """The table that these fitted tracks were made from, or None."""
    node = scope.candidates.table.node
    return node.inputs["long_tracks"] if node.algorithm == "track_fit" else None


def has_velo_track(scope: Scope) -> bool:
    is_velo = isinstance(scope.candidates.table, (tables.VeloStates, tables.VeloTracks))
    return is_velo or long_tracks_of(scope) is not None


def velo_row(scope: Scope) -> str:
    """The number of the VELO track that a row is, or is made from."""
    if long_tracks_of(scope) is not None:
        return scope.read(long_tracks_of(scope), "velo_track").text
    return scope.row or "row()"


def is_another(neighbour: Scope, particle: Scope) -> str | None:
    """The condition that the neighbour is not this final particle, nor a part of it."""
    around = neighbour.candidates.table
    if around == particle.candidates.table:
        return f"{neighbour.row or 'row()'} != {particle.row}"
    if isinstance(around, tables.EcalClusters) and long_tracks_of(particle) is not None:
        matches = alg.ecal_matching(
            clusters=around, tracks=long_tracks_of(particle), velo_states=velo_states()
        ).matches
        return f"{neighbour.read(matches, 'track').text} != {particle.row}"
    if all(has_velo_track(scope) for scope in (neighbour, particle)):
        return f"{velo_row(neighbour)} != {velo_row(particle)}"
    return None


class Loop(Computed):
    """`function` is the trigger's: sum, least or greatest."""

    def __init__(self, cone: Cone, function: str, value: Operand, word: str) -> None:
        self.cone, self.function, self.value = cone, function, operand(value)
        self.label = "_".join(filter(None, ["cone", word, self.value.label]))

    def formula(self, scope: Scope) -> str:
        if scope.in_loop:
            raise ConfigurationError("a cone cannot stand inside another")
        own = scope.seen_from_loop()
        around = self.cone.around.link("candidate", own.candidates, Text(str(own.row)))
        inner = Scope(scope.program, around, words=("cone",), in_loop=True)
        chosen = [inner.read(self.cone.around.chosen, "chosen").text] if around.cuts else []
        cuts = [condition_text(cut, inner) for cut in self.cone.cuts]
        particles = itertools.product(final_particles(inner), final_particles(own))
        others = filter(None, itertools.starmap(is_another, particles))
        table = scope.program.input_name(around.table)
        arguments = [table, *chosen, *cuts, *others, self.value.text(inner)]
        return f"{self.function}({', '.join(arguments)})"


class Extreme(Loop):
    def __init__(self, cone: Cone, function: str, value: Operand, word: str, empty: float) -> None:
        super().__init__(cone, function, value, word)
        self.empty = operand(empty)

    def formula(self, scope: Scope) -> str:
        return f"otherwise({super().formula(scope)}, {self.empty.text(scope)})"


@dataclass(frozen=True, eq=False)
class Cone:
    """In its cuts and values a name is the neighbour's, and `candidate.NAME` the candidate's."""

    around: Candidates
    cuts: Sequence[Expression]

    def where(self, *conditions: Expression) -> Cone:
        """The neighbours that also pass these."""
        added = [term for each in conditions for term in condition(each).terms()]
        return replace(self, cuts=[*self.cuts, *added])

    def count(self) -> Expression:
        return Loop(self, "sum", 1, "count")

    def sum(self, value: Operand) -> Expression:
        return Loop(self, "sum", value, "sum")

    def max(self, value: Operand, empty: float = 0) -> Expression:
        return Extreme(self, "greatest", value, "max", empty)

    def min(self, value: Operand, empty: float = FAR) -> Expression:
        return Extreme(self, "least", value, "min", empty)

    def isolation(self) -> Expression:
        """The candidate's share of the transverse momentum in the cone: 1 if it is alone."""
        return Isolation(self)


def transverse(rows: Candidates) -> Variable:
    return pt if "pt" in columns(rows.table) or "et" not in columns(rows.table) else et


class Isolation(Computed):
    label = "isolation"

    def __init__(self, cone: Cone) -> None:
        self.cone = cone

    def formula(self, scope: Scope) -> str:
        own = transverse(scope.candidates).text(scope)
        others = Loop(self.cone, "sum", transverse(self.cone.around), "sum").formula(scope)
        return f"{own} / ({own} + {others})"


def cone(around: Candidates, radius: Operand | None = None) -> Cone:
    """Those of `around` that lie within a radius in eta and phi of a candidate, or anywhere in its
    event. The candidate's own final particles are left out."""
    if not isinstance(around, Candidates):
        raise ConfigurationError(
            f"a cone needs candidates, such as objects.tracks(), not {around!r}"
        )
    if radius is None:
        return Cone(around, [])
    inside = delta_r < (radius if isinstance(radius, Expression) else Radius(radius))
    if not isinstance(radius, Expression) and radius <= 0:
        raise ConfigurationError(f"a cone's radius must be positive, not {radius}")
    return Cone(around, [inside])

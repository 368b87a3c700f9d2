"""What the lines made of one listed event with a signal: accepted, TOS or TIS."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from rossi.analysis import events, truth
from rossi.running import Json


@dataclass(frozen=True)
class Aim:
    """Which efficiency is asked for."""

    particle: str | None = None
    over: str = "reconstructible"


class Verdict:
    """Its lines are numbered from 0."""

    def __init__(self, event: Json, aim: Aim) -> None:
        self.signal = truth.TrueSignal(event["signal"], event["decay"], aim.particle)
        self.counts = self.signal.counts(aim.over)
        self.lines = {line["id"] - 1: line["candidates"] for line in event["lines"]}
        places = {place for own in self.lines.values() for place in own}
        self.candidates = {place: events.candidate(event["objects"], place, "") for place in places}

    def lines_with(self, holds: Callable[[Json], bool]) -> list[int]:
        """A candidate is judged once, however many lines share it."""
        places = {place for place, candidate in self.candidates.items() if holds(candidate)}
        return [line for line, own in self.lines.items() if not places.isdisjoint(own)]

    def passing(self, kind: str) -> list[int]:
        """`kind` is "accepted", "tos" or "tis"."""
        if kind == "accepted":
            return list(self.lines)
        return self.lines_with(
            self.signal.makes if kind == "tos" else self.signal.is_independent_of
        )


@dataclass
class Census:
    """What only a whole sample can tell: whether it has a signal, and which lines have a TOS."""

    counted: int = 0  # events in the denominator
    has_signal: bool = False
    has_particle: bool = False
    particles: dict[int, Json] = field(default_factory=dict)  # one of each kind in the chains
    accepting: set[int] = field(default_factory=set)
    matchable: set[int] = field(default_factory=set)

    def add(self, event: Json, verdict: Verdict) -> None:
        self.counted += verdict.counts
        self.has_signal |= bool(event["signal"] or event["decay"])
        self.has_particle |= bool(verdict.signal.members)
        for member in event["decay"]:
            self.particles.setdefault(abs(member["pdg"]), member)
        self.accepting.update(verdict.lines)
        self.matchable.update(verdict.lines_with(truth.can_be_matched))

    def merge(self, later: Census) -> None:
        self.counted += later.counted
        self.has_signal |= later.has_signal
        self.has_particle |= later.has_particle
        for pdg, member in later.particles.items():
            self.particles.setdefault(pdg, member)
        self.accepting |= later.accepting
        self.matchable |= later.matchable

    def check_particle(self, name: str, aim: Aim) -> None:
        if aim.particle is not None and self.has_signal and not self.has_particle:
            error = truth.no_such_particle(aim.particle, self.particles.values())
            raise ValueError(f"{name}: {error}")

"""Particles by name, and decays written with those names, as `rossi simulate --decay` has them."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rossi.errors import ConfigurationError, did_you_mean

HBAR_C_MEV_MM = 1.973e-10
MIN_FLIGHT_CTAU_MM = 1e-3  # far above a pi0's, and below that of any weak decay
MAX_DECAY_LENGTH = 1000  # characters

# A name can hold brackets, as psi(2S) does. Square ones behind it define it for the simulator.
NAME = r"(?![()])(?:(?!->)[^\s()\[\]]|\((?:(?!->)[^\s()])*\))+(?:\[[^\[\]]*\])?"
TOKEN = re.compile(rf"->|{NAME}|\S")


@dataclass(frozen=True)
class Particle:
    name: str
    code: int  # the PDG's; 0 for one that no table has
    charge: int
    mass: float  # 0 if it is not known
    flies: bool  # far enough for its decay to have a vertex of its own
    has_antiparticle: bool

    def sign_as(self, other: Particle) -> int | None:
        """1 if it is the other, -1 if it is its antiparticle, and 0 if it is both."""
        if self.code:
            alike, same = abs(self.code) == abs(other.code), self.code == other.code
        else:
            alike = self.name.rstrip("+-") == other.name.rstrip("+-")
            same = self.charge == other.charge
        if not alike:
            return None
        return (1 if same else -1) if self.has_antiparticle else 0


def rows(file: str) -> Iterator[list[str]]:
    text = Path(__file__).with_name(file).read_text(encoding="utf-8")
    words = (line.split() for line in text.splitlines())
    return (row for row in words if row and not row[0].startswith(("#", "->")))


def with_antiparticle(names: Sequence[str], figures: Sequence[str], ctau: float) -> list[Particle]:
    code, charge, mass = int(figures[0]), int(figures[1]), float(figures[2])
    own = Particle(names[0], code, charge, mass, ctau > MIN_FLIGHT_CTAU_MM, names[1] != "=")
    anti = replace(own, name=names[1], code=-code, charge=-charge)
    return [own, anti] if own.has_antiparticle else [own]


def spelling(name: str) -> str:
    """Underscores and brackets do not count, so that B_s0 is the PDG's B(s)0."""
    return re.sub(r"[_()]", "", name)


@functools.cache
def known_particles() -> Mapping[str, Particle]:
    """By spelling. The simulator's own table has the last word."""
    particles = []
    for row in rows("pdg.txt"):
        ctau = HBAR_C_MEV_MM / float(row[3]) if float(row[3]) else math.inf
        for names in zip(row[4::2], row[5::2]):
            particles += with_antiparticle(names, row[:3], ctau)
    for row in rows("particles.txt"):
        particles += with_antiparticle(row[:2], row[2:5], float(row[6]))
    by_code = {each.code: each for each in particles}
    return {spelling(each.name): replace(by_code[each.code], name=each.name) for each in particles}


def particle(text: str) -> Particle:
    """One that no table has flies, has the charge of its name, and if none is self-conjugate."""
    name, _, definition = text.partition("[")
    charge = len(name) - len(name.rstrip("+")) - (len(name) - len(name.rstrip("-")))
    found = known_particles().get(spelling(name), Particle(name, 0, charge, 0, True, charge != 0))
    return replace(found, flies=found.flies or bool(re.search("tau|lifetime", definition)))


def unknown_particle(name: str) -> str:
    names = (each.name for each in known_particles().values())
    hint = f"; did you mean '{name}+'?" if spelling(f"{name}+") in known_particles() else ""
    return f"there is no particle '{name}'{hint or did_you_mean(name, names)}"


@dataclass(frozen=True)
class Chain:
    """A particle, with its daughters if they are written out."""

    particle: Particle
    daughters: Sequence[Chain] = ()

    def ends(self) -> list[Particle]:
        return [end for each in self.daughters for end in each.ends()] or [self.particle]


def parse_chain(tokens: list[str]) -> Chain:
    """Takes `name -> daughter daughter...` off the end. A daughter is `name` or `(chain)`."""
    if len(tokens) < 2 or tokens[-2] != "->" or not re.fullmatch(NAME, tokens[-1]):
        raise ValueError("it must read like 'D0 -> K- pi+', with an inner decay in brackets")
    mother, _, daughters = particle(tokens.pop()), tokens.pop(), []
    while tokens and tokens[-1] != ")":
        token = tokens.pop()
        if token == "(":
            daughters.append(parse_chain(tokens))
            if not tokens:
                raise ValueError("a ')' is missing")
            tokens.pop()
        elif re.fullmatch(NAME, token):
            daughters.append(Chain(particle(token)))
        else:
            raise ValueError(f"'{token}' is out of place: an inner decay goes in round brackets")
    if len(daughters) < 2:
        raise ValueError(f"{mother.name} needs two daughters or more")
    return Chain(mother, daughters)


def parse_decay(text: object) -> Chain:
    """LHCb's `[...]cc` around the whole is allowed."""
    if not isinstance(text, str) or len(text) > MAX_DECAY_LENGTH:
        raise ConfigurationError("a decay must be a line of text, such as 'D0 -> K- pi+'")
    tokens = TOKEN.findall(re.sub(r"(?is)^\s*\[(.*)\]cc\s*$", r"\1", text))[::-1]
    try:
        chain = parse_chain(tokens)
        if tokens:
            raise ValueError("a ')' has no '(' before it")
    except ValueError as error:
        raise ConfigurationError(f"the decay {text!r}: {error}") from None
    return chain

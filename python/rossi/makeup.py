"""What it means to take a list of candidates as a named particle, and what a decay is made of."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from rossi import tables
from rossi.candidates import Candidates
from rossi.errors import ConfigurationError
from rossi.graph import Table
from rossi.particles import Particle, unknown_particle
from rossi.variables import charge

PHOTON_CODE = 22
NEUTRINO_CODES = (12, 14, 16)


@dataclass(frozen=True)
class MakeUp:
    """`content` spells out the masses, charges and grouping, so identical particles share it."""

    particle: Particle
    content: str
    conjugate: str  # the antiparticle's content
    n_finals: int
    least_mass: float


class Combinations(Candidates):
    """The candidates that `combine` gives. They can be daughters in turn."""

    make_up: MakeUp


@dataclass(frozen=True)
class Daughter(MakeUp):
    candidates: Candidates
    tables: Mapping[str, Table | None]  # the inputs of the algorithm `combine`, without the side
    sign: int
    mass: float  # the hypothesis; 0 for a photon, and for a combination that has its own

    @property
    def flies(self) -> bool:
        return "vertices" in self.tables and self.particle.flies

    @property
    def source(self) -> Hashable:
        """Equal for equal lists."""
        return self.candidates.chosen


def made_of(particle: Particle, daughters: Sequence[Daughter]) -> MakeUp:
    return MakeUp(
        particle,
        f"({' '.join(sorted(each.content for each in daughters))})",
        f"({' '.join(sorted(each.conjugate for each in daughters))})",
        sum(each.n_finals for each in daughters),
        sum(each.least_mass for each in daughters),
    )


def downstream_inputs(tracks: Table) -> dict[str, Table | None]:
    """What the combiner needs to follow these tracks through the fringe field."""
    is_joined = tracks.node.algorithm == "join_tracks"
    is_bent = is_joined or tracks.node.algorithm == "downstream_fit"
    return {
        "downstream": tracks.node.inputs["downstream_tracks"] if is_bent else None,
        "origins": tables.TrackOrigins(tracks.node, "origins") if is_joined else None,
    }


def as_hypothesis(
    particle: Particle, candidates: Candidates, inputs: Mapping[str, Table | None], n_finals: int
) -> Daughter:
    """Candidates that have no mass of their own take the particle's."""
    kind, sign = next(iter(inputs)), (particle.charge > 0) - (particle.charge < 0)
    content, conjugate = (f"{kind}:{particle.mass}:{each}" for each in (sign, -sign))
    mass = particle.mass
    return Daughter(particle, content, conjugate, n_finals, mass, candidates, inputs, sign, mass)


def as_track(particle: Particle, tracks: Candidates) -> Daughter:
    if abs(particle.charge) != 1:
        raise ConfigurationError(
            f"{particle.name} has the charge {particle.charge}, so it cannot be a track: give "
            "photons or combinations for it, or write out its decay"
        )
    inputs = {"tracks": tracks.table, **downstream_inputs(tracks.table)}
    return as_hypothesis(particle, tracks, inputs, 1)


def as_cluster(particle: Particle, clusters: Candidates) -> Daughter:
    if particle.charge:
        raise ConfigurationError(f"{particle.name} is charged, so it needs tracks, not clusters")
    return as_hypothesis(particle, clusters, {"photons": clusters.table}, 1)


def as_pair(particle: Particle, pairs: Candidates) -> Daughter:
    tracks = pairs.links["first"][0].table if "first" in pairs.links else None
    if not isinstance(tracks, tables.FittedTracks) or abs(particle.charge) not in (0, 2):
        raise ConfigurationError(
            f"{particle.name} is no pair of tracks: make its candidates with combine"
        )
    inputs = {"vertices": pairs.table, **downstream_inputs(tracks)}
    return as_hypothesis(particle, pairs.where(abs(charge) == abs(particle.charge)), inputs, 2)


def as_combination(particle: Particle, combinations: Combinations) -> Daughter:
    own = combinations.make_up
    sign = particle.sign_as(own.particle)
    if sign is None:
        raise ConfigurationError(
            f"the decay has {particle.name} where the candidates are of {own.particle.name}"
        )
    if own.content == own.conjugate:
        sign = 0
    either = f"either:{min(own.content, own.conjugate)}"
    contents = {1: (own.content, own.conjugate), -1: (own.conjugate, own.content)}
    content, conjugate = contents.get(sign, (either, either))
    inputs = {"vertices": combinations.table, "parts": combinations.tables_beside["parts"]}
    size = own.n_finals, own.least_mass
    return Daughter(own.particle, content, conjugate, *size, combinations, inputs, sign, 0)


def daughter_as(particle: Particle, candidates: object) -> Daughter:
    if isinstance(candidates, Combinations):
        return as_combination(particle, candidates)
    if not isinstance(candidates, Candidates):
        raise ConfigurationError(
            f"{particle.name} needs candidates, such as objects.tracks(), not {candidates!r}"
        )
    if not particle.code:
        raise ConfigurationError(unknown_particle(particle.name))
    if abs(particle.code) in NEUTRINO_CODES:
        raise ConfigurationError(f"{particle.name} is never seen: leave it out of the decay")
    if not particle.mass and particle.code != PHOTON_CODE:
        raise ConfigurationError(f"the mass of {particle.name} is not known")
    if isinstance(candidates.table, tables.FittedTracks):
        return as_track(particle, candidates)
    if isinstance(candidates.table, tables.EcalClusters):
        return as_cluster(particle, candidates)
    if isinstance(candidates.table, tables.Vertices):
        return as_pair(particle, candidates)
    raise ConfigurationError(
        f"{particle.name} cannot be made of {type(candidates.table).__name__}: give tracks, "
        "photons, pairs of tracks, or what combine has made"
    )

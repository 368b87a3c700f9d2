"""One event's true signal, and whether a candidate is made of it (TOS) or of the rest (TIS).

The shares of hits are the defaults of LHCb's TisTos tool, which leaves the UT out. All arguments
are as `rossi inspect --truth --json` lists them, or as `tolist` makes them of an array of events.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Union

from rossi.errors import did_you_mean
from rossi.program import shipped_constants
from rossi.running import Json

# A name or a PDG code, which includes the antiparticle; "B+ -> pi+" is a daughter of that mother.
# None is the whole signal.
Particle = Union[str, int, None]

DENOMINATORS = {
    "reconstructible": "reconstructible decays",
    "long": "decays that are reconstructible with long tracks",
    "acceptance": "decays within 2 < η < 5",
    "all": "all events",
}

MIN_TOS_SHARE = 0.7  # of a track's hits in each detector, and of a cluster's energy
MAX_TIS_SHARE = 0.01
DETECTOR_SHIFT, VELO, SCIFI = 28, 2, 5  # the top bits of an LHCbID
TOS_REACH_MM = 120  # the side of the ECal's largest cells
TIS_REACH_MM = 2 * TOS_REACH_MM  # from there on, two cores of 3 x 3 cells hardly touch
PHOTON = 22  # its PDG code


def can_be_matched(candidate: Json) -> bool:
    """Not so a primary vertex or a muon stub, which are reported without hits."""
    return bool(candidate["clusters"]) or any(track["lhcbids"] for track in candidate["tracks"])


def hit_shares(track: Json, hits: Collection[int]) -> Iterator[float]:
    """The share of the track's hits that are among these, for each detector where it has some."""
    for detector in (VELO, SCIFI):
        if own := [hit for hit in track["lhcbids"] if hit >> DETECTOR_SHIFT == detector]:
            yield sum(hit in hits for hit in own) / len(own)


class Traces:
    """What some true particles left in the detector."""

    def __init__(self, particles: Iterable[Json]) -> None:
        self.own_hits: set[int] = set()  # with those of decays in flight and of conversions
        self.all_hits: set[int] = set()  # with those of all else that they made in material
        self.showers: list[Json] = []
        for particle in particles:
            secondary = particle["secondary_lhcbids"]
            self.own_hits.update(particle["lhcbids"], secondary * (particle["pdg"] == PHOTON))
            self.all_hits.update(particle["lhcbids"], secondary)
            self.showers += particle["showers"]

    def energy_near(self, cluster: Json, reach: float) -> float:
        place = cluster["x"], cluster["y"]
        near = (each for each in self.showers if math.dist((each["x"], each["y"]), place) < reach)
        return float(sum(shower["energy"] for shower in near))

    def make(self, candidate: Json) -> bool:
        return all(
            min(hit_shares(track, self.own_hits), default=0) >= MIN_TOS_SHARE
            for track in candidate["tracks"]
        ) and all(
            self.energy_near(cluster, TOS_REACH_MM) >= MIN_TOS_SHARE * cluster["energy"]
            for cluster in candidate["clusters"]
        )

    def touch(self, candidate: Json) -> bool:
        return any(
            max(hit_shares(track, self.all_hits), default=0) > MAX_TIS_SHARE
            for track in candidate["tracks"]
        ) or any(
            self.energy_near(cluster, TIS_REACH_MM) > MAX_TIS_SHARE * cluster["energy"]
            for cluster in candidate["clusters"]
        )


def spelling(name: str) -> str:
    """As for `rossi simulate --decay`, underscores and brackets do not count."""
    return re.sub("[_()]", "", name)


def table_rows(file: str) -> Iterator[list[str]]:
    """The particles of one of the simulator's two tables."""
    lines = (shipped_constants() / file).read_text(encoding="utf-8").splitlines()
    return (line.split() for line in lines if re.match(r"[^#\s]", line))


@functools.cache
def known_codes() -> dict[str, int]:
    """The PDG code, without its sign, for each name in those tables."""
    names = {name: row[0] for row in table_rows("pdg.txt") for name in row[4:]}
    names |= {name: row[2] for row in table_rows("particles.txt") for name in row[:2]}
    return {spelling(name): abs(int(code)) for name, code in names.items() if name != "="}


def is_called(member: Json, name: str) -> bool:
    """Only Rossi's truth has names, and it alone knows a particle that --decay has defined."""
    code = abs(int(name)) if re.fullmatch("-?[0-9]+", name) else known_codes().get(spelling(name))
    own_names = filter(None, (member["name"], member["antiname"]))
    return abs(member["pdg"]) == code or name in own_names


def members_called(decay: Sequence[Json], particle: Particle) -> list[Json]:
    """The particles of the chain that are meant: for None, its heads."""
    daughters = [member for member in decay if member["mother_key"] != member["key"]]
    if particle is None:
        return [member for member in decay if member["mother_key"] == member["key"]]
    first, *others = (name.strip() for name in str(particle).split("->"))
    found = [member for member in decay if is_called(member, first)]
    for name in others:
        keys = {member["key"] for member in found}
        found = [each for each in daughters if each["mother_key"] in keys and is_called(each, name)]
    return found


def keys_below(decay: Sequence[Json], top: Json) -> set[int]:
    keys = {top["key"]}
    for member in decay:  # a mother comes before her daughters
        if member["mother_key"] in keys:
            keys.add(member["key"])
    return keys


def no_such_particle(particle: Particle, members: Iterable[Json]) -> ValueError:
    """For a sample in which no event has it. `members` are those of some of its chains."""
    known = {abs(each["pdg"]): each["name"] or str(each["pdg"]) for each in members}
    return ValueError(
        f"the signal's chain has no '{particle}': give a name or a PDG code, out of "
        f"{', '.join(known.values())}"
    )


def check_denominator(over: str) -> None:
    if over not in DENOMINATORS:
        raise ValueError(f"there is no denominator '{over}'{did_you_mean(over, DENOMINATORS)}")


class TrueSignal:
    """An event's `signal` and `decay`, or the part of them that descends from `particle`.

    Where several particles are meant, as the two φ of a Bs, one of them has to be reconstructible,
    and a candidate is TOS on any one of them, and TIS if it is independent of all.
    """

    def __init__(
        self, signal: Sequence[Json], decay: Sequence[Json] = (), particle: Particle = None
    ) -> None:
        self.members = members_called(decay, particle)  # none, if this event lacks the particle
        if particle is None:
            self.traces = [Traces(signal)] if signal or decay else []
        else:
            below = [keys_below(decay, member) for member in self.members]
            self.traces = [Traces(p for p in signal if p["chain_key"] in keys) for keys in below]

    def counts(self, over: str = "reconstructible") -> bool:
        """Whether the event is in this one of DENOMINATORS."""
        check_denominator(over)
        return over == "all" or any(member[over] for member in self.members)

    def makes(self, candidate: Json) -> bool:
        """TOS: all the candidate's tracks and clusters are the signal's."""
        return can_be_matched(candidate) and any(own.make(candidate) for own in self.traces)

    def is_independent_of(self, candidate: Json) -> bool:
        """TIS: the signal has no part in any of them."""
        touched = any(own.touch(candidate) for own in self.traces)
        return can_be_matched(candidate) and bool(self.traces) and not touched

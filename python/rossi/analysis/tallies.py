"""All that a report keeps of a sample: counts, which add exactly. Lines are numbered from 0."""

from __future__ import annotations

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from rossi import masses
from rossi.analysis import truth
from rossi.analysis.chains import MAX_HEADS, Chains
from rossi.analysis.hypotheses import Hypotheses
from rossi.analysis.spectra import Spectrum
from rossi.analysis.verdicts import Aim, Census, Verdict
from rossi.running import Json

ANY = -1  # stands for any line at all
KINDS = ("accepted", "tos", "tis")
MASS_DIGITS, CURVE_DIGITS = 5, 3
CURVE_VARIABLES = ("pt", "decay_time")  # of the truth's chain
DENOMINATOR = ("counted", ANY)

# What a candidate is: a true particle with all its daughters under their own masses; any other
# combination of the signal's tracks and photons; or one with something else in it.
WHOLE, PARTIAL, BACKGROUND = "whole", "partial", "background"
TRACK_MASSES = {
    11: masses.ELECTRON,
    13: masses.MUON,
    211: masses.PION,
    321: masses.KAON,
    2212: masses.PROTON,
}
PHOTON_PAIRS = (111, 221)  # the π0 and the η, whose photons are no mere radiation

Key = TypeVar("Key")


def merge_spectra(own: Mapping[Key, Spectrum], others: Mapping[Key, Spectrum]) -> None:
    """`own` makes those that it lacks."""
    for key, spectrum in others.items():
        own[key].merge(spectrum)


def with_any(lines: Sequence[int]) -> list[int]:
    return [*lines, ANY] if lines else []


class SampleTally:
    """What both kinds of sample have."""

    def __init__(self, hypotheses: Mapping[int, Hypotheses]) -> None:
        self.hypotheses = hypotheses
        self.accepted: Counter[int] = Counter()
        self.pileups: set[float] = set()
        self.chains = Chains()
        self.masses: dict[tuple[int, str], Spectrum]
        self.masses = defaultdict(functools.partial(Spectrum, MASS_DIGITS))

    def add_masses(self, line: int, nature: str, values: Iterable[float]) -> None:
        for mass in values:
            self.masses[line, nature].add(mass)

    def with_masses(self, event: Json) -> list[tuple[int, int]]:
        """Each line that has a hypothesis, with the place of each of its candidates."""
        lines = (line for line in event["lines"] if line["id"] - 1 in self.hypotheses)
        return [(line["id"] - 1, place) for line in lines for place in line["candidates"]]

    def add_event(self, event: Json) -> list[int]:
        """Returns the lines that accept it."""
        self.chains.add(event["decay"])
        if event["pileup"] is not None:
            self.pileups.add(event["pileup"])
        lines = [line["id"] - 1 for line in event["lines"]]
        self.accepted.update(with_any(lines))
        return lines

    def merge_sample(self, later: SampleTally) -> None:
        self.accepted.update(later.accepted)
        self.pileups |= later.pileups
        self.chains.modes.update(later.chains.modes)
        merge_spectra(self.masses, later.masses)


class RateTally(SampleTally):
    needs_rejected = False

    def __init__(self, hypotheses: Mapping[int, Hypotheses]) -> None:
        super().__init__(hypotheses)
        self.alone: Counter[int] = Counter()
        self.bytes: Counter[int] = Counter()
        self.together: Counter[tuple[int, int]] = Counter()

    def add(self, event: Json) -> None:
        lines = self.add_event(event)
        for line, place in self.with_masses(event):
            self.add_masses(line, BACKGROUND, self.hypotheses[line].masses(event["objects"], place))
        self.alone.update(with_any(lines) if len(lines) == 1 else [])
        self.bytes.update(dict.fromkeys(with_any(lines), event["bytes"]))
        self.together.update(itertools.product(lines, lines))

    def merge(self, later: RateTally) -> None:
        self.merge_sample(later)
        self.alone.update(later.alone)
        self.bytes.update(later.bytes)
        self.together.update(later.together)


def is_whole(event: Json, candidate: Json) -> bool:
    """Whether it has all the final particles of one of the chain, but for radiated photons."""
    decay = event["decay"]
    mothers = {each["mother_key"] for each in decay if each["mother_key"] != each["key"]}
    pdgs = {each["key"]: each["pdg"] for each in decay}
    for key in mothers & pdgs.keys():
        below = truth.keys_below(decay, {"key": key})
        finals = [each for each in decay if each["key"] in below - mothers]
        photons = [each for each in finals if each["pdg"] == truth.PHOTON]
        needed = sum(pdgs[each["mother_key"]] in PHOTON_PAIRS for each in photons)
        if (
            len(candidate["tracks"]) == len(finals) - len(photons)
            and needed <= len(candidate["clusters"]) <= len(photons)
            and truth.Traces(p for p in event["signal"] if p["chain_key"] in below).make(candidate)
        ):
            return True
    return False


def true_masses(event: Json, candidate: Json) -> list[float | None]:
    """For each track of a candidate that is made of the signal."""

    def particle_of(hits: set[int]) -> Json:
        particles: list[Json] = event["signal"]
        return max(particles, key=lambda each: len(hits.intersection(each["lhcbids"])))

    particles = (particle_of(set(track["lhcbids"])) for track in candidate["tracks"])
    return [TRACK_MASSES.get(abs(particle["pdg"])) for particle in particles]


def nature_of(
    event: Json, signal: truth.TrueSignal, candidate: Json, own: Hypotheses
) -> tuple[str, Hypotheses]:
    """With the hypotheses to draw it under: for a true decay, the right one."""
    if not signal.makes(candidate):
        return BACKGROUND, own
    true = true_masses(event, candidate)
    right = [body for body in own.bodies if body.fits(true)]
    if right and is_whole(event, candidate):
        return WHOLE, Hypotheses(right[:1])
    return PARTIAL, own


class SignalTally(SampleTally):
    needs_rejected = True

    def __init__(self, hypotheses: Mapping[int, Hypotheses], aim: Aim) -> None:
        super().__init__(hypotheses)
        self.aim, self.census = aim, Census()
        self.passed: Counter[tuple[str, int]] = Counter()  # of the denominator, by kind and line
        self.curves: dict[tuple[str, tuple[str, int]], Spectrum]  # those, by variable
        self.curves = defaultdict(functools.partial(Spectrum, CURVE_DIGITS))

    def add(self, event: Json) -> None:
        verdict, signal = (
            Verdict(event, self.aim),
            truth.TrueSignal(event["signal"], event["decay"]),
        )

        for line, place in self.with_masses(event):
            nature, own = nature_of(event, signal, verdict.candidates[place], self.hypotheses[line])
            self.add_masses(line, nature, own.masses(event["objects"], place))
        self.add_event(event)
        self.census.add(event, verdict)
        if verdict.counts:
            passed = [(kind, line) for kind in KINDS for line in with_any(verdict.passing(kind))]
            self.passed.update(passed)
            self.add_to_curves(verdict.signal.members, passed)

    def add_to_curves(self, members: Sequence[Json], passed: Iterable[tuple[str, int]]) -> None:
        if not members or (self.aim.particle is None and len(members) > MAX_HEADS):
            return
        member = max(members, key=lambda each: each["reconstructible"])
        drawn = [DENOMINATOR, *(each for each in passed if each[0] == "tos" or each[1] == ANY)]
        for variable, curve in itertools.product(CURVE_VARIABLES, drawn):
            self.curves[variable, curve].add(member[variable])

    def merge(self, later: SignalTally) -> None:
        self.merge_sample(later)
        self.census.merge(later.census)
        self.passed.update(later.passed)
        merge_spectra(self.curves, later.curves)

"""Rates, efficiencies and masses, from the events of `rossi.read` or `rossi.trigger`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import awkward as ak
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rossi.errors import did_you_mean
from rossi.running import Json

Mask = NDArray[np.bool_]
Values = NDArray[np.float64]

INPUT_RATE_KHZ = 30_000.0  # crossings with collisions, at the LHC in Run 3
MIN_SHARED_HITS = 0.7  # of a track's hits, with the true particle that it stands for
MIN_SHARED_ENERGY = 0.7  # of a cluster's, from the true photons that point at it
CLUSTER_REACH_MM = 120  # the side of the ECal's largest cells
PHOTON = 22  # its PDG code

NO_SIGNAL = (
    "the truth marks no particle as the signal: simulate with --process or --decay, "
    "or name a HepMC file's signal with `rossi simulate --signal`"
)


@dataclass(frozen=True)
class Fraction:
    """`passed` events of `total`."""

    passed: int
    total: int

    @classmethod
    def of(cls, passed: Mask) -> Fraction:
        return cls(int(passed.sum()), len(passed))

    @property
    def value(self) -> float:
        return self.passed / self.total if self.total else math.nan

    def interval(self, sigmas: float = 1) -> tuple[float, float]:
        """Wilson's, which stays between 0 and 1, and has a width even if nothing passed."""
        if not self.total:
            return 0, 1
        centre = self.passed + sigmas**2 / 2
        half = sigmas * math.sqrt(self.passed * (1 - self.value) + sigmas**2 / 4)
        weight = self.total + sigmas**2
        return max((centre - half) / weight, 0), min((centre + half) / weight, 1)

    def __str__(self) -> str:
        low, high = self.interval()
        return f"{self.value:.1%} ± {(high - low) / 2:.1%} ({self.passed} of {self.total})"


@dataclass(frozen=True)
class Rate:
    fraction: Fraction
    input_khz: float

    @property
    def khz(self) -> float:
        return self.input_khz * self.fraction.value

    @property
    def error_khz(self) -> float:
        low, high = self.fraction.interval()
        return self.input_khz * (high - low) / 2

    def __str__(self) -> str:
        return f"{self.khz:.1f} ± {self.error_khz:.1f} kHz"


def checked_lines(events: ak.Array, lines: Sequence[str]) -> Sequence[str]:
    """No lines stand for all."""
    known: list[str] = events.decisions.fields
    for line in lines:
        if line not in known:
            raise ValueError(f"there is no line '{line}'{did_you_mean(line, known)}")
    return lines or known


def accepted(events: ak.Array, *lines: str) -> Mask:
    """Whether any of these lines accepted each event; without lines, whether any at all did."""
    passed = np.zeros(len(events), np.bool_)
    for line in checked_lines(events, lines):
        passed |= ak.to_numpy(events.decisions[line])
    return passed


def are_preselected(events: ak.Array) -> bool:
    """Whether they come from a file that holds only what a trigger accepted."""
    return "preselected" in events.fields and bool(ak.any(events.preselected))


def rate(events: ak.Array, *lines: str, input_khz: float = INPUT_RATE_KHZ) -> Rate:
    """`events` must include the rejected ones, as those of `rossi.trigger` or --keep-all do."""
    if are_preselected(events):
        raise ValueError(
            "accepted events alone give no rate: use rossi.trigger on the trigger's input, or "
            "read them with unbiased=True if they were chosen at random"
        )
    return Rate(Fraction.of(accepted(events, *lines)), input_khz)


def candidates(events: ak.Array, line: str) -> ak.Array:
    """The line's candidates in all events, as one list."""
    every = ak.flatten(events.candidates)
    return every[every.line == checked_lines(events, [line])[0]]


def mass(decays: ak.Array, *track_masses: float) -> Values:
    """Of each candidate, with a mass for each of its tracks. Clusters count as photons."""
    counts = set(ak.num(decays.tracks).tolist())
    if counts - {len(track_masses)}:
        have = " or ".join(map(str, sorted(counts)))
        raise ValueError(
            f"give a mass for each track: the candidates have {have}, not {len(track_masses)}"
        )
    tracks, clusters = decays.tracks, decays.clusters

    def total(values: ak.Array) -> Values:
        return np.asarray(ak.sum(ak.values_astype(values, np.float64), axis=1))

    energy = total(clusters.energy)
    for place, own_mass in enumerate(track_masses):
        px, py, pz = (np.asarray(tracks[axis][:, place], np.float64) for axis in ("px", "py", "pz"))
        energy = energy + np.sqrt(px**2 + py**2 + pz**2 + own_mass**2)
    momentum2 = sum((total(tracks[p]) + total(clusters[p])) ** 2 for p in ("px", "py", "pz"))
    return np.asarray(np.sqrt(np.maximum(energy**2 - momentum2, 0)))


def is_true_track(lhcbids: Sequence[int], particles: Iterable[set[int]]) -> bool:
    shared = max((len(hits.intersection(lhcbids)) for hits in particles), default=0)
    return shared >= max(MIN_SHARED_HITS * len(lhcbids), 1)


def is_true_cluster(cluster: Json, photons: Iterable[Json]) -> bool:
    def points_at_it(photon: Json) -> bool:
        radius = cluster["z"] / math.sinh(photon["eta"])
        place = radius * math.cos(photon["phi"]), radius * math.sin(photon["phi"])
        return math.dist(place, (cluster["x"], cluster["y"])) < CLUSTER_REACH_MM

    shared = sum(photon["p"] for photon in photons if photon["eta"] > 0 and points_at_it(photon))
    return bool(shared >= MIN_SHARED_ENERGY * cluster["energy"])


def can_be_matched(candidate: Json) -> bool:
    """Not so a primary vertex or a muon stub, which are reported without hits."""
    return bool(candidate["clusters"]) or any(track["lhcbids"] for track in candidate["tracks"])


class TrueSignal:
    """The signal's particles in one event."""

    def __init__(self, particles: Sequence[Json]) -> None:
        self.hits = [set(particle["lhcbids"]) for particle in particles]
        self.photons = [particle for particle in particles if particle["pdg"] == PHOTON]

    def makes(self, candidate: Json) -> bool:
        """Whether all the candidate's tracks and clusters are the signal's."""
        return (
            can_be_matched(candidate)
            and all(is_true_track(track["lhcbids"], self.hits) for track in candidate["tracks"])
            and all(is_true_cluster(cluster, self.photons) for cluster in candidate["clusters"])
        )


def has_signal(events: ak.Array) -> bool:
    return "signal" in events.fields and bool(ak.any(ak.num(events.signal) > 0))


def signal_of(events: ak.Array) -> ak.Array:
    if "signal" not in events.fields:
        raise ValueError("these events have no truth: read them with truth=True")
    if len(events) and not has_signal(events):
        raise ValueError(NO_SIGNAL)
    return events.signal


def tos_lines(events: ak.Array) -> list[set[str]]:
    """For each event, the lines that have a candidate made only of the signal."""
    signals = map(TrueSignal, signal_of(events).tolist())
    return [
        {each["line"] for each in reported if signal.makes(each)}
        for reported, signal in zip(events.candidates.tolist(), signals)
    ]


def lines_without_tos(events: ak.Array) -> set[str]:
    """Those that accept events, but never say with which tracks or clusters."""
    reported = ak.flatten(events.candidates).tolist()
    return set(ak.flatten(events.lines).tolist()) - {
        c["line"] for c in reported if can_be_matched(c)
    }


def tos(events: ak.Array, *lines: str) -> Mask:
    """Whether each event was triggered on the signal, by any of these lines or by any at all."""
    wanted, found = set(checked_lines(events, lines)), tos_lines(events)
    if wanted <= lines_without_tos(events):
        raise ValueError(
            f"no TOS for {', '.join(sorted(wanted))}: no tracks or clusters are reported"
        )
    return np.array([bool(own & wanted) for own in found], np.bool_)


def of_ancestor(events: ak.Array, field: str) -> Values:
    values = signal_of(events)[field]
    return np.asarray(ak.fill_none(ak.firsts(values[values >= 0]), math.nan), np.float64)


def true_pt(events: ak.Array) -> Values:
    """Of the signal's decaying particle, in MeV; NaN where the truth has none of its products."""
    return of_ancestor(events, "ancestor_pt")


def true_lifetime(events: ak.Array) -> Values:
    """The proper time after which that particle decayed, in ps."""
    return of_ancestor(events, "ancestor_decay_time")


def efficiency(passed: Mask) -> Fraction:
    return Fraction.of(passed)


def efficiency_curve(passed: Mask, values: Values, edges: ArrayLike) -> list[Fraction]:
    """One for each bin, as `numpy.histogram` has them."""
    known = np.isfinite(values)
    totals, _ = np.histogram(values[known], edges)
    counts, _ = np.histogram(values[known & passed], edges)
    return [Fraction(int(count), int(total)) for count, total in zip(counts, totals)]

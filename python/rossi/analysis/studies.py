"""Rates, efficiencies and masses, from the events of `rossi.read` or `rossi.trigger`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import awkward as ak
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rossi.analysis import truth
from rossi.analysis.truth import DENOMINATORS as DENOMINATORS
from rossi.analysis.truth import Particle
from rossi.analysis.truth import TrueSignal as TrueSignal
from rossi.analysis.truth import can_be_matched as can_be_matched
from rossi.errors import did_you_mean
from rossi.running import Json

Mask = NDArray[np.bool_]
Values = NDArray[np.float64]

INPUT_RATE_KHZ = 30_000.0  # crossings with collisions, at the LHC in Run 3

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
        if not self.total:
            return "unknown (0 of 0)"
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


def has_signal(events: ak.Array) -> bool:
    if "signal" not in events.fields:
        return False
    return bool(ak.any(ak.num(events.signal) + ak.num(events.decay) > 0))


def signal_of(events: ak.Array) -> ak.Array:
    if "signal" not in events.fields:
        raise ValueError("these events have no truth: read them with truth=True")
    if len(events) and not has_signal(events):
        raise ValueError(NO_SIGNAL)
    return events.signal


def true_signals(events: ak.Array, particle: Particle = None) -> list[TrueSignal]:
    """One for each event. A particle that none of them has is an error."""
    signals, decays = signal_of(events).tolist(), events.decay.tolist()
    found = [TrueSignal(signal, decay, particle) for signal, decay in zip(signals, decays)]
    if found and particle is not None and not any(each.members for each in found):
        raise truth.no_such_particle(particle, (member for each in decays for member in each))
    return found


def denominator(
    events: ak.Array, over: str = "reconstructible", *, particle: Particle = None
) -> Mask:
    """Whether each event counts for an efficiency. `over` is one of DENOMINATORS."""
    truth.check_denominator(over)
    if over == "all" and particle is None:
        return np.ones(len(events), np.bool_)
    return np.array([signal.counts(over) for signal in true_signals(events, particle)], np.bool_)


def lines_where(
    events: ak.Array, holds: Callable[[TrueSignal, Json], bool], particle: Particle
) -> list[set[str]]:
    return [
        {each["line"] for each in reported if holds(signal, each)}
        for signal, reported in zip(true_signals(events, particle), events.candidates.tolist())
    ]


def tos_lines(events: ak.Array, particle: Particle = None) -> list[set[str]]:
    """For each event, the lines that have a candidate made only of the signal."""
    return lines_where(events, TrueSignal.makes, particle)


def tis_lines(events: ak.Array, particle: Particle = None) -> list[set[str]]:
    """For each event, the lines that have a candidate in which the signal has no part."""
    return lines_where(events, TrueSignal.is_independent_of, particle)


def lines_without_tos(events: ak.Array) -> set[str]:
    """Those that accept events, but never say with which tracks or clusters."""
    reported = ak.flatten(events.candidates)
    hits = ak.sum(ak.num(reported.tracks.lhcbids, axis=2), axis=1)
    matchable = reported.line[hits + ak.num(reported.clusters) > 0]
    return set(ak.flatten(events.lines).tolist()) - set(matchable.tolist())


def by_any(events: ak.Array, lines: Sequence[str], found: Sequence[set[str]], kind: str) -> Mask:
    wanted = set(checked_lines(events, lines))
    if wanted <= lines_without_tos(events):
        raise ValueError(
            f"no {kind} for {', '.join(sorted(wanted))}: no tracks or clusters are reported"
        )
    return np.array([bool(own & wanted) for own in found], np.bool_)


def tos(events: ak.Array, *lines: str, particle: Particle = None) -> Mask:
    """Whether each event was triggered on the signal, by any of these lines or by any at all.

    `particle` takes the place of the whole signal: a name such as "J/psi", or a PDG code.
    """
    return by_any(events, lines, tos_lines(events, particle), "TOS")


def tis(events: ak.Array, *lines: str, particle: Particle = None) -> Mask:
    """Whether each was triggered independently of the signal. It may be TOS as well, or neither."""
    return by_any(events, lines, tis_lines(events, particle), "TIS")


@dataclass(frozen=True)
class Efficiencies:
    """`tistos` is the TOS efficiency of events that any line has TIS, as LHCb measures it in data.

    Lines that report no tracks or clusters have only a `decision`, and None for the others.
    """

    decision: Fraction
    tos: Fraction | None = None
    tis: Fraction | None = None
    tistos: Fraction | None = None

    def __str__(self) -> str:
        rows = {"decision": self.decision, "TOS": self.tos, "TIS": self.tis}
        rows["TOS if TIS"] = self.tistos if self.tistos and self.tistos.total else None
        return "\n".join(f"{name:<11}{value}" for name, value in rows.items() if value)


def efficiencies(
    events: ak.Array, *lines: str, particle: Particle = None, over: str = "reconstructible"
) -> Efficiencies:
    """Of any of these lines, or of any at all, for the signal or for one particle of its chain."""
    if are_preselected(events):
        raise ValueError(
            "accepted events alone give no efficiency: use rossi.trigger on the trigger's input"
        )
    counted = denominator(events, over, particle=particle)
    decision = efficiency(accepted(events, *lines), counted)
    if not has_signal(events) or set(checked_lines(events, lines)) <= lines_without_tos(events):
        return Efficiencies(decision)
    on = tos(events, *lines, particle=particle)
    independent = tis(events, *lines, particle=particle)
    by_any_line = tis(events, particle=particle)
    return Efficiencies(
        decision,
        efficiency(on, counted),
        efficiency(independent, counted),
        efficiency(on, counted & by_any_line),
    )


def true_values(events: ak.Array, field: str, particle: Particle) -> Values:
    """Of the first particle that is meant; of several, a reconstructible one comes first."""
    values = np.full(len(events), math.nan)
    for number, signal in enumerate(true_signals(events, particle)):
        if signal.members:
            values[number] = max(signal.members, key=lambda each: each["reconstructible"])[field]
    if particle is None:  # a signal that is a whole collision, as on gas, has no one head
        ancestors = events.signal.ancestor_pt
        values[ak.to_numpy((ak.num(ancestors) > 0) & ak.all(ancestors < 0, axis=1))] = math.nan
    return values


def true_pt(events: ak.Array, particle: Particle = None) -> Values:
    """Of the signal's decaying particle, or another of its chain, in MeV; NaN if it is unknown."""
    return true_values(events, "pt", particle)


def true_lifetime(events: ak.Array, particle: Particle = None) -> Values:
    """The proper time after which that particle decayed, in ps."""
    return true_values(events, "decay_time", particle)


def efficiency(passed: Mask, among: Mask | None = None) -> Fraction:
    """Of all the events, or of those that `among` marks, such as a `denominator`."""
    return Fraction.of(passed if among is None else passed[among])


def efficiency_curve(
    passed: Mask, values: Values, edges: ArrayLike, among: Mask | None = None
) -> list[Fraction]:
    """One for each bin, as `numpy.histogram` has them."""
    known = np.isfinite(values) if among is None else np.isfinite(values) & among
    totals, _ = np.histogram(values[known], edges)
    counts, _ = np.histogram(values[known & passed], edges)
    return [Fraction(int(count), int(total)) for count, total in zip(counts, totals)]

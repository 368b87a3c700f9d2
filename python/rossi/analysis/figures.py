"""A report's numbers: rates, efficiencies and fitted peaks, as JSON and CSV."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from rossi import files
from rossi.analysis import spectra, studies, truth
from rossi.analysis.preselection import PRESELECTED
from rossi.analysis.spectra import Peak, Spectrum
from rossi.analysis.studies import Fraction, Rate
from rossi.analysis.tallies import (
    ANY,
    BACKGROUND,
    KINDS,
    MASS_DIGITS,
    PARTIAL,
    WHOLE,
    RateTally,
    SampleTally,
    SignalTally,
)
from rossi.running import Json
from rossi.sampling.pipeline import Log
from rossi.sampling.samples import Sample

BYTES_KHZ_TO_GB_PER_S = 1e-6
LIMIT_CONFIDENCE = 0.95
MIN_PEAK_CANDIDATES = 5
EFFICIENCY_KEYS = dict(zip(KINDS, ("efficiency", "tos_efficiency", "tis_efficiency")))

Own = TypeVar("Own", bound=SampleTally, covariant=True)


def limit_for_none(total: int) -> float:
    """The highest probability that may well give no event in so many: about 3 / total."""
    return float(1 - (1 - LIMIT_CONFIDENCE) ** (1 / total))


@dataclass(frozen=True)
class Counted(Generic[Own]):
    sample: Sample
    tally: Own
    log: Log
    is_preselected: bool

    @property
    def name(self) -> str:
        return self.sample.name


class Rates:
    """`rows` is by line, with ANY. None stands for no figure."""

    def __init__(self, counted: Counted[RateTally], n_lines: int, input_khz: float) -> None:
        self.counted, self.input_khz, self.known = counted, input_khz, not counted.is_preselected
        self.rows = {line: self.row(line) for line in range(ANY, n_lines)}
        accepted = counted.tally.accepted
        self.accepting = sorted(accepted.keys() - {ANY}, key=lambda line: (-accepted[line], line))
        self.limit_khz = input_khz * limit_for_none(counted.log.events)
        self.remark = "" if self.known else f"gives no rate: {PRESELECTED}"

    def row(self, line: int) -> Json:
        tally, total = self.counted.tally, self.counted.log.events
        inclusive = Rate(Fraction(tally.accepted[line], total), self.input_khz)
        exclusive = Rate(Fraction(tally.alone[line], total), self.input_khz)
        limit = None if tally.accepted[line] else self.input_khz * limit_for_none(total)
        rates = {
            "khz": inclusive.khz,
            "error_khz": inclusive.error_khz,
            "exclusive_khz": exclusive.khz,
            "exclusive_error_khz": exclusive.error_khz,
            "gb_per_s": tally.bytes[line] / total * self.input_khz * BYTES_KHZ_TO_GB_PER_S,
            "upper_limit_khz": limit,
        }
        return {"events": tally.accepted[line], **(rates if self.known else dict.fromkeys(rates))}


class Efficiencies:
    """Of one signal. `rows` has those of KINDS for ANY, and for each line that accepts some events,
    best first. None stands for no figure."""

    def __init__(self, counted: Counted[SignalTally]) -> None:
        self.counted, tally, census = counted, counted.tally, counted.tally.census
        self.over = tally.aim.over if census.has_signal else "all"
        self.total = census.counted if census.has_signal else counted.log.events
        self.remark = ""
        if counted.is_preselected:
            self.remark = f"gives no efficiency: {PRESELECTED}"
        elif not census.has_signal:
            self.remark = f"gives no TOS, since {studies.NO_SIGNAL}"
        elif not self.total:
            self.remark = f"has no {truth.DENOMINATORS[self.over]}: try `--over all`"
        self.known = bool(self.total) and not counted.is_preselected
        lines = sorted(census.accepting if self.known else [], key=self.rank)
        self.rows = {line: self.row(line) for line in [ANY, *lines]}

    def rank(self, line: int) -> tuple[int, ...]:
        tally = self.counted.tally
        passed = tally.passed["tos", line], tally.passed["accepted", line], tally.accepted[line]
        return (*(-count for count in passed), line)

    def row(self, line: int) -> dict[str, Fraction | None]:
        tally, census = self.counted.tally, self.counted.tally.census
        row: dict[str, Fraction | None] = dict.fromkeys(KINDS)
        if self.known and not census.has_signal:
            row["accepted"] = Fraction(tally.accepted[line], self.total)
        elif self.known:
            is_matchable = census.matchable if line == ANY else line in census.matchable
            for kind in KINDS if is_matchable or not tally.accepted[line] else ["accepted"]:
                row[kind] = Fraction(tally.passed[kind, line], self.total)
        return row

    def numbers(self, line: int) -> Json:
        return {EFFICIENCY_KEYS[kind]: own and own.value for kind, own in self.rows[line].items()}


@dataclass(frozen=True)
class Masses:
    """Of one line's candidates in one sample."""

    line: int
    counted: Counted[SampleTally]
    is_signal: bool
    by_nature: dict[str, Spectrum]
    fitted: Spectrum  # the whole true decays if there are enough, and else all the candidates
    peak: Peak | None

    @property
    def fits_true_decays(self) -> bool:
        return self.fitted is self.by_nature.get(WHOLE)

    def numbers(self) -> Json:
        if not self.peak:
            return {}
        values = self.peak.mean, self.peak.sigma, self.peak.entries
        keys = ("mass_mev", "width_mev", "candidates", "mass_error_mev", "width_error_mev")
        return dict(zip((*keys, "candidates_error"), map(float, (*values, *self.peak.errors()))))


def masses_of(counted: Counted[SampleTally], line: int) -> Iterator[Masses]:
    """Nothing, if there are too few."""
    tally, every = counted.tally, Spectrum(MASS_DIGITS)
    own = {
        n: tally.masses[line, n] for n in (WHOLE, PARTIAL, BACKGROUND) if (line, n) in tally.masses
    }
    for spectrum in own.values():
        every.merge(spectrum)
    is_signal = isinstance(tally, SignalTally) and tally.census.has_signal
    if WHOLE in own and (peak := spectra.fit_true_decays(own[WHOLE])):
        yield Masses(line, counted, is_signal, own, own[WHOLE], peak)
    elif len(every) >= MIN_PEAK_CANDIDATES:
        yield Masses(line, counted, is_signal, own, every, spectra.search_for_peak(every))


class Figures:
    def __init__(
        self,
        configuration: Json,
        background: Counted[RateTally],
        signals: Sequence[Counted[SignalTally]],
        input_khz: float,
    ) -> None:
        self.configuration = configuration
        self.names = {number: line["name"] for number, line in enumerate(configuration["lines"])}
        self.rates = Rates(background, len(self.names), input_khz)
        self.efficiencies = [Efficiencies(signal) for signal in signals]
        self.samples: list[Counted[SampleTally]] = [*signals, background]
        self.masses = [
            found for line in self.names for own in self.samples for found in masses_of(own, line)
        ]

    def remarks(self) -> list[str]:
        """Why figures are missing."""
        tables: list[Rates | Efficiencies] = [self.rates, *self.efficiencies]
        return [f"{each.counted.name} {each.remark}" for each in tables if each.remark]

    def peaks(self, counted: Counted[SampleTally]) -> Json:
        own = (each for each in self.masses if each.counted is counted and each.peak)
        return {self.names[each.line]: each.numbers() for each in own}

    def summary(self) -> Json:
        signals = {
            own.counted.name: {
                "events": own.counted.log.events,
                "denominator": {"over": own.over, "events": own.total},
                **own.numbers(ANY),
                "lines": {self.names[line]: own.numbers(line) for line in own.rows if line != ANY},
                "peaks": self.peaks(own.counted),
            }
            for own in self.efficiencies
        }
        return {
            "config_id": int(self.configuration["config_id"], 0),
            "events": self.rates.counted.log.events,
            "total": self.rates.rows[ANY],
            "lines": {name: self.rates.rows[line] for line, name in self.names.items()},
            "peaks": self.peaks(self.rates.counted),
            "signals": signals,
        }

    def csv(self) -> str:
        text, rows = io.StringIO(), self.rates.rows
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["line", *rows[ANY]])
        writer.writerows(
            [files.csv_text(name), *rows[n].values()] for n, name in self.names.items()
        )
        return text.getvalue()

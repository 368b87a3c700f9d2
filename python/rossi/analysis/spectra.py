"""Distributions whose range is not known beforehand, and the fit of a peak in one."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from rossi.analysis.studies import Values

FIT_BINS, FIT_STEPS, FIT_STARTS = 400, 150, (1 / 200, 1 / 50, 1 / 16)  # widths, of the range
MIN_FITTED = 10  # entries
MIN_SIGNIFICANCE = 5  # the square root of twice the gain in log-likelihood
# A peak's greatest width, of the range; and its least height then, of the background under it. The
# polynomial is good to a fifth or so, and cannot follow the broad hump behind a threshold.
PEAK_SHAPES = ((1 / 16, 0.2), (1 / 5, 3))
FAR_OUT = 3  # interquartile ranges beyond the quartiles, as Tukey has it; 4.7 σ of a Gaussian


@dataclass
class Spectrum:
    """Counts values by their leading digits, so its size is bounded, and sums are exact."""

    digits: int
    counts: Counter[float] = field(default_factory=Counter)

    def add(self, value: float | None) -> None:
        """Leaves out what is not a number from 0 up."""
        if value is not None and 0 <= value < math.inf:
            self.counts[float(f"{value:.{self.digits - 1}e}")] += 1

    def merge(self, other: Spectrum) -> None:
        self.counts.update(other.counts)

    def __len__(self) -> int:
        return sum(self.counts.values())

    def points(self) -> tuple[Values, Values]:
        """The values in order, and how often each came."""
        pairs = np.array(sorted(self.counts.items()), np.float64).reshape(-1, 2)
        return pairs[:, 0], pairs[:, 1]

    def quantiles(self, *shares: float) -> list[float]:
        values, weights = self.points()
        totals = np.cumsum(weights)
        return list(map(float, values[np.searchsorted(totals, np.array(shares) * totals[-1])]))

    def fences(self) -> tuple[float, float]:
        """Beyond which a value is an outlier. They are never the same."""
        low, high = self.quantiles(0.25, 0.75)
        reach = FAR_OUT * max(high - low, self.step_at(high))
        return max(low - reach, 0), high + reach

    def extent(self) -> tuple[float, float]:
        """Of the values within the fences."""
        (low, high), (values, _) = self.fences(), self.points()
        inside = values[(values >= low) & (values <= high)]
        return float(inside[0]), float(inside[-1]) + self.step_at(inside[-1])

    def step_at(self, value: float) -> float:
        """Between two values that it tells apart."""
        return 10.0 ** (math.floor(math.log10(value or 1)) + 1 - self.digits)

    def histogram(self, edges: Values) -> Values:
        """Where an edge is a value, as round edges are, that value lies in the bin above."""
        values, weights = self.points()
        return np.histogram(values * (1 + 1e-12), edges, weights=weights)[0].astype(np.float64)


def gaussian(x: Values, mean: float, sigma: float) -> Values:
    return np.exp(-0.5 * ((x - mean) / sigma) ** 2) / (sigma * math.sqrt(2 * math.pi))


def bernstein(x: Values, limits: tuple[float, float], order: int) -> Values:
    """A row for each polynomial. They are positive densities, so any mixture of them is one."""
    span = limits[1] - limits[0]
    t = np.clip((x - limits[0]) / span, 0, 1)
    terms = [math.comb(order, k) * t**k * (1 - t) ** (order - k) for k in range(order + 1)]
    return np.array(terms) * (order + 1) / span


@dataclass(frozen=True)
class Peak:
    """A Gaussian on a polynomial. Densities are in entries a MeV."""

    limits: tuple[float, float]
    mean: float
    sigma: float
    entries: float
    background_entries: Values  # of each polynomial

    def signal(self, x: Values) -> Values:
        return self.entries * gaussian(x, self.mean, self.sigma)

    def background(self, x: Values) -> Values:
        order = len(self.background_entries) - 1
        return self.background_entries @ bernstein(x, self.limits, order)

    def log_likelihood(self, x: Values, weights: Values) -> float:
        return float(weights @ np.log(self.signal(x) + self.background(x) + 1e-300))

    def improved(self, x: Values, weights: Values) -> Peak:
        """By expectation and maximisation: each entry is shared among the terms as they explain
        it, and each term is refitted to its share. No step lowers the likelihood."""
        shapes = bernstein(x, self.limits, len(self.background_entries) - 1)
        mean, sigma, entries, others = self.mean, self.sigma, self.entries, self.background_entries
        narrowest = (self.limits[1] - self.limits[0]) / FIT_BINS
        for _ in range(FIT_STEPS):
            signal = entries * gaussian(x, mean, sigma)
            scaled = weights / (signal + others @ shapes + 1e-300)
            own, others = signal * scaled, others * (shapes @ scaled)
            if (entries := float(own.sum())) > 1e-6:
                mean = float(own @ x) / entries
                sigma = max(math.sqrt(own @ (x - mean) ** 2 / entries), narrowest)
        return Peak(self.limits, mean, sigma, entries, others)

    def errors(self) -> tuple[float, float, float]:
        """Of the mean, the width and the entries, from Fisher's information."""
        x = np.linspace(*self.limits, 2 * FIT_BINS)
        signal, pull = self.signal(x), (x - self.mean) / self.sigma
        shapes = bernstein(x, self.limits, len(self.background_entries) - 1)
        # By the mean in widths, and by the logarithms of the others. An empty term stays fixed.
        terms = (self.background_entries[:, None] * shapes)[self.background_entries > 0.5]
        slopes = np.array([signal * pull, signal * (pull**2 - 1), signal, *terms])
        information = slopes / (signal + self.background(x) + 1e-300) @ slopes.T * (x[1] - x[0])
        mean, sigma, entries = np.sqrt(abs(np.diag(np.linalg.pinv(information))[:3]))
        return mean * self.sigma, sigma * self.sigma, entries * self.entries


def points_within(spectrum: Spectrum, limits: tuple[float, float]) -> tuple[Values, Values]:
    """At most FIT_BINS: neighbours join at their mean."""
    values, weights = spectrum.points()
    totals = np.histogram(values, FIT_BINS, limits, weights=weights)[0]
    sums = np.histogram(values, FIT_BINS, limits, weights=weights * values)[0]
    return sums[totals > 0] / totals[totals > 0], totals[totals > 0]


def fit_true_decays(spectrum: Spectrum) -> Peak | None:
    """There is a peak for certain. A flat term takes the tails."""
    if len(spectrum) < MIN_FITTED:
        return None
    limits, (low, median, high) = spectrum.fences(), spectrum.quantiles(0.16, 0.5, 0.84)
    x, weights = points_within(spectrum, limits)
    sigma, total = max((high - low) / 2, spectrum.step_at(median)), float(weights.sum())
    return Peak(limits, median, sigma, 0.95 * total, np.array([0.05 * total])).improved(x, weights)


def search_for_peak(spectrum: Spectrum) -> Peak | None:
    """The best one, if it is significant, and lies whole within the entries."""
    if len(spectrum) < MIN_FITTED:
        return None
    limits = spectrum.extent()
    x, weights = points_within(spectrum, limits)
    span, total = limits[1] - limits[0], float(weights.sum())
    order = 1 if total < 50 else 2 if total < 500 else 4
    smooth = Peak(limits, x[0], span, 0, np.full(order + 1, total / (order + 1)))
    smooth = smooth.improved(x, weights).improved(x, weights)
    grid = np.linspace(*limits, FIT_BINS // 2)

    def from_highest_excess(sigma: float) -> Peak:
        seen = gaussian(grid[:, None] - x, 0, sigma) @ weights
        expected = smooth.background(grid) + 1 / sigma
        mean = float(grid[np.argmax((seen - expected) / np.sqrt(expected))])
        others = 0.8 * smooth.background_entries + 0.1 * total / (order + 1)
        return Peak(limits, mean, sigma, 0.1 * total, others).improved(x, weights)

    tries = (from_highest_excess(share * span) for share in FIT_STARTS)
    best = max(tries, key=lambda peak: peak.log_likelihood(x, weights)).improved(x, weights)
    gain = best.log_likelihood(x, weights) - smooth.log_likelihood(x, weights)
    signal, background = (
        float(f(np.array([best.mean]))[0]) for f in (best.signal, best.background)
    )
    is_peak = (
        2 * gain > MIN_SIGNIFICANCE**2
        and any(best.sigma < w * span and signal > h * background for w, h in PEAK_SHAPES)
        and limits[0] + 2 * best.sigma < best.mean < limits[1] - 2 * best.sigma
    )
    return best if is_peak else None

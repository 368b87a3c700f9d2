"""The report's pictures, each as the text of an SVG file."""

from __future__ import annotations

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rossi.analysis.figures import Masses
from rossi.analysis.spectra import Peak, Spectrum
from rossi.analysis.studies import Fraction, Values
from rossi.analysis.tallies import ANY, BACKGROUND, PARTIAL, WHOLE
from rossi.running import Json

# Okabe and Ito's first, which the colour-blind can tell apart, and then some of Paul Tol's.
PALETTE = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#882255", "#999933", "#332288", "#EE3377", "#225522", "#AA4499", "#8C613C"),
)
MARKERS = "osD^vP*"
BLACK, GREY = "#000000", "#B4B4B4"

MAX_CURVE_BINS = 10
MIN_LOG_RATIO = 100  # of an axis's ends, from which on it is logarithmic
MIN_MASS_BINS, MAX_MASS_BINS = 15, 100
SHOWN_WIDTHS = 8  # of a peak, on each side, if the entries reach so far

# A name may hold dollar signs, and the same events should give the same page.
matplotlib.rcParams.update(
    {
        "text.parse_math": False,
        "svg.hashsalt": "rossi",
        "font.size": 10,
        "legend.fontsize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.formatter.useoffset": False,
        "legend.frameon": False,
    }
)


def colours_of(lines: Iterable[int]) -> dict[int, str]:
    """One for each line, for a whole report. Those that come first get different ones. Each takes
    that of its place in the menu if it is free, and so mostly has it in the next report too."""
    colours = {ANY: BLACK}
    for line in lines:
        from_own = [PALETTE[(line + step) % len(PALETTE)] for step in range(len(PALETTE))]
        free = (colour for colour in from_own if colour not in colours.values())
        colours.setdefault(line, next(free, from_own[0]))
    return colours


def with_error(value: float, error: float, least_decimals: int = 0) -> str:
    """To the error's second digit."""
    decimals = max(1 - math.floor(math.log10(error)) if 0 < error < math.inf else 0, least_decimals)
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def new_figure(width_inches: float, height_inches: float) -> Figure:
    return Figure(figsize=(width_inches, height_inches), layout="constrained")


def svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", dpi=150, metadata={"Date": None})
    return text.getvalue()


@dataclass(frozen=True)
class Curve:
    label: str
    line: int
    colour: str
    dashes: str  # as Matplotlib writes them
    passed: Mapping[str, Spectrum]  # by the label of an axis


def draw_curves(
    axes: Axes, name: str, every: Spectrum, unit: float, curves: Sequence[Curve]
) -> None:
    """Bins hold about equal numbers of events, and a point stands at its bin's median."""
    bins = min(math.ceil(math.sqrt(len(every)) / 3), MAX_CURVE_BINS)
    edges = np.array([*np.unique(every.quantiles(*np.arange(bins) / bins)), math.inf])
    totals = every.histogram(edges)
    places = np.array(every.quantiles(*(np.cumsum(totals) - totals / 2) / len(every))) / unit
    for curve in curves:
        counts = curve.passed[name].histogram(edges)
        fractions = [Fraction(int(count), int(total)) for count, total in zip(counts, totals)]
        percent = 100 * np.array([fraction.value for fraction in fractions])
        bounds = 100 * np.array([fraction.interval() for fraction in fractions]).T
        marker = "" if curve.line == ANY else MARKERS[curve.line % len(MARKERS)]
        style: Json = {"c": curve.colour, "ls": curve.dashes, "lw": 1.3, "elinewidth": 0.6}
        axes.errorbar(
            places, percent, abs(bounds - percent), marker=marker, ms=4, label=curve.label, **style
        )
    if places[-1] > MIN_LOG_RATIO * places[0] > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axes.set(ylim=(0, min(axes.get_ylim()[1], 102)), xlabel=name, ylabel="efficiency (%)")
    axes.grid(axis="y", alpha=0.3)


def efficiency_figure(every: Mapping[str, tuple[Spectrum, float]], curves: Sequence[Curve]) -> str:
    """`every` has the denominator and the unit, by the label of each axis."""
    figure = new_figure(10, 3.8)
    for number, (name, (spectrum, unit)) in enumerate(every.items(), 1):
        draw_curves(figure.add_subplot(1, len(every), number), name, spectrum, unit, curves)
    handles, _ = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, [curve.label for curve in curves], loc="outside lower center", ncols=3)
    return svg(figure)


def mass_edges(masses: Masses) -> Values:
    """Round ones, around the entries or their peak."""
    (low, high), peak, entries = masses.fitted.extent(), masses.peak, len(masses.fitted)
    if peak and masses.fits_true_decays:
        reach = SHOWN_WIDTHS * peak.sigma
        values = np.concatenate([spectrum.points()[0] for spectrum in masses.by_nature.values()])
        near = values[abs(values - peak.mean) < reach]
        low = max(min(near.min(initial=low), peak.mean - 4 * peak.sigma), 0)
        high = max(near.max(initial=high), peak.mean + 4 * peak.sigma)
    bins = max(2.5 * math.sqrt(entries), 2.5 * (high - low) / peak.sigma if peak else 0)
    bins = min(max(bins, MIN_MASS_BINS), MAX_MASS_BINS)
    high = max(high, low + bins * masses.fitted.step_at(high))
    return np.asarray(ticker.MaxNLocator(int(bins), steps=[1, 2, 5]).tick_values(low, high))


def draw_fit(axes: Axes, peak: Peak, edges: Values, *, with_background: bool) -> None:
    x = np.linspace(max(peak.limits[0], edges[0]), min(peak.limits[1], edges[-1]), 300)
    width = edges[1] - edges[0]
    mean_error, sigma_error, entries_error = peak.errors()
    axes.plot(x, width * (peak.signal(x) + peak.background(x)), c=BLACK, lw=1.3, label="fit")
    if with_background:
        axes.plot(x, width * peak.background(x), "--", c=BLACK, lw=1, label="its background")
    rows = (
        f"m = {with_error(peak.mean, mean_error)} MeV",
        f"σ = {with_error(peak.sigma, sigma_error)} MeV",
        f"N = {with_error(peak.entries, entries_error)}",
    )
    axes.text(0.98, 0.98, "\n".join(rows), transform=axes.transAxes, ha="right", va="top", size=9)


def mass_figure(masses: Masses, label: str, colour: str) -> str:
    """The natures are stacked, with the true decays lowest, since they are what is fitted."""
    figure = new_figure(4.7, 3.2)
    axes, edges = figure.add_subplot(), mass_edges(masses)
    styles = {
        WHOLE: ("true decays", colour, 0.85),
        PARTIAL: ("signal, wrongly combined", colour, 0.35),
        BACKGROUND: ("background", GREY, 1) if masses.is_signal else ("candidates", colour, 0.55),
    }
    below = np.zeros(len(edges) - 1)
    for nature, spectrum in masses.by_nature.items():
        name, own_colour, alpha = styles[nature]
        counts = spectrum.histogram(edges)
        outside = len(spectrum) - int(counts.sum())
        name += f": {len(spectrum) - outside}" + f" (+{outside} outside)" * bool(outside)
        style: Json = {"fill": True, "color": own_colour, "alpha": alpha, "lw": 0, "label": name}
        axes.stairs(below + counts, edges, baseline=below, **style)
        below = below + counts
    if masses.peak:
        draw_fit(axes, masses.peak, edges, with_background=not masses.fits_true_decays)
    highest = max([below.max(), *(np.max(curve.get_ydata()) for curve in axes.lines)])
    axes.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.42 * highest), xlabel=f"{label} (MeV)")
    axes.set_ylabel(f"candidates / {edges[1] - edges[0]:.3g} MeV")
    axes.legend(
        loc="upper left", fontsize=8, borderaxespad=0.1, handlelength=1.2, labelspacing=0.25
    )
    axes.locator_params(axis="x", nbins=5)
    axes.locator_params(axis="y", integer=True)
    return svg(figure)

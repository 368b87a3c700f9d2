"""The report's figures, each as the text of an SVG file."""

import io
from collections.abc import Mapping

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rossi.analysis import studies
from rossi.analysis.studies import Mask, Values

# Okabe and Ito's, which the colour-blind can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
MAX_CURVE_BINS, MIN_EVENTS_A_BIN = 10, 25

# A name may hold dollar signs, and the same events should give the same page.
matplotlib.rcParams.update(
    {
        "text.parse_math": False,
        "svg.hashsalt": "rossi",
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
    }
)


def new_figure(width_inches: float, height_inches: float) -> Figure:
    return Figure(figsize=(width_inches, height_inches), layout="constrained")


def svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", dpi=150, metadata={"Date": None})
    return text.getvalue()


def draw_curves(axes: Axes, curves: Mapping[str, Mask], values: Values) -> None:
    """Bins hold equal numbers of events, and a point stands at its bin's median."""
    known = values[np.isfinite(values)]
    bins = min(max(len(known) // MIN_EVENTS_A_BIN, 1), MAX_CURVE_BINS)
    quantiles = np.quantile(known, np.linspace(0, 1, 2 * bins + 1))
    for passed, colour in zip(curves.values(), COLOURS):
        fractions = studies.efficiency_curve(passed, values, quantiles[::2])
        percent = 100 * np.array([fraction.value for fraction in fractions])
        bounds = 100 * np.array([fraction.interval() for fraction in fractions]).T
        errors = abs(bounds - percent)
        axes.errorbar(quantiles[1::2], percent, errors, fmt="o-", ms=3, lw=1, c=colour)
    axes.set(ylim=(0, 102), ylabel="efficiency (%)")
    axes.grid(axis="y", alpha=0.3)


def efficiency_figure(curves: Mapping[str, Mask], pt_mev: Values, lifetime_ps: Values) -> str:
    figure = new_figure(10, 3.4)
    by_pt, by_lifetime = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    draw_curves(by_pt, curves, pt_mev / 1000)
    draw_curves(by_lifetime, curves, lifetime_ps)
    by_pt.set_xlabel("true pT (GeV)")
    by_lifetime.set_xlabel("true lifetime (ps)")
    handles = [Line2D([], [], color=colour, marker="o", ms=3) for colour in COLOURS[: len(curves)]]
    figure.legend(handles, list(curves), loc="outside right upper")
    return svg(figure)


def mass_figure(masses_mev: Values, label: str) -> str:
    figure = new_figure(3.3, 2.4)
    axes = figure.add_subplot()
    bins = int(np.clip(2 * np.sqrt(len(masses_mev)), 10, 60))
    axes.hist(masses_mev, bins, color=COLOURS[0])
    axes.set(xlabel=f"{label} (MeV)", ylabel="candidates")
    axes.locator_params(axis="x", nbins=5)
    axes.locator_params(axis="y", integer=True)
    return svg(figure)

"""`rossi.plot_decision_graph`: density against distance, from which to choose CLUE's cuts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np

from rossi import arrays

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

ANY_DISTANCE = 1e15  # the greatest cut


def plot_decision_graph(
    points: ArrayLike,
    weights: ArrayLike = 1.0,
    *,
    dc: float,
    rhoc: float | None = None,
    deltac: float | None = None,
    deltao: float | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Axes:
    """Plots each point's distance to its nearest higher, however far that is, against its density.

    Seeds stand out at the top right, and outliers at the top left. The highest point of a layer has
    no distance, and is drawn above the others. Cuts that are given are drawn, with the points that
    they would choose. `options` are those of `rossi.clue`.
    """
    options.setdefault("layers", None)
    found = arrays.clue(points, weights, dc=dc, rhoc=0, deltac=ANY_DISTANCE, deltao=0, **options)
    highest = np.isinf(found.delta)
    top = 2 * max(found.delta[~highest].max(initial=0), dc, deltac or 0, deltao or 0) or 1
    height = np.where(highest, top, found.delta)
    groups = {"points": (np.ones_like(highest), "tab:gray")}
    if rhoc is not None and deltac is not None:
        groups["seeds"] = ((found.rho >= rhoc) & (found.delta > deltac), "tab:red")
    if rhoc is not None and deltao is not None:
        groups["outliers"] = ((found.rho < rhoc) & (found.delta > deltao), "tab:blue")

    ax = ax or plt.subplots(layout="constrained")[1]
    for name, (chosen, colour) in groups.items():
        label = f"{name} ({chosen.sum():,})"
        ax.plot(found.rho[chosen], height[chosen], ".", color=colour, label=label, rasterized=True)
    ax.plot(found.rho[highest], height[highest], "k^", fillstyle="none", label="nothing higher")
    if rhoc is not None:
        ax.axvline(rhoc, color="black", linestyle=":", label="rhoc")
    for name, cut, colour in (("deltac", deltac, "tab:red"), ("deltao", deltao, "tab:blue")):
        if cut is not None:
            ax.axhline(cut, color=colour, linestyle=":", label=name)
    ax.set_yscale("symlog", linthresh=dc or top / 1000)
    ax.set_ylim(0, 1.5 * top)
    ax.set(xlabel=f"density ρ within dc = {dc:g}", ylabel="distance δ to the nearest higher")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return ax

"""Plain versions of CLUE and of splitting, and scores against truth, for tests and benchmarks."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

UNITS_PER_TRACK, POINTS_PER_TRACK = 256, 16

# For the showers of rossi.generators.
SHOWER_CUTS: dict[str, Any] = dict(dc=1.1, rhoc=8, deltac=1.5, deltao=3)
SHOWER_CUTS |= dict(dc_3d=1, rhoc_3d=150, deltac_3d=1.5, deltao_3d=4)


def clue_measures(points: Array, metric: str, periods: dict[int, float]) -> Array:
    """Between every two points, in 32 bits: a Euclidean distance's square, or another distance."""
    measures = np.zeros((len(points), len(points)), np.float32)
    for d, values in enumerate(points.T):
        if period := periods.get(d):
            values = values - period * np.rint(values / period)
        apart = np.abs(values.astype(np.float32)[:, None] - values.astype(np.float32))
        if period:
            apart = np.minimum(apart, np.float32(period) - apart)
        if metric == "chebyshev":
            measures = np.maximum(measures, apart)
        else:
            measures += apart**2 if metric == "euclidean" else apart
    return measures


def brute_force_clue(
    points: Array,
    layers: Array,
    weights: Array,
    cuts: dict[str, float],
    neighbour_weight: float = 0.5,
    reach: tuple[int, int] = (0, 0),
    metric: str = "euclidean",
    periodic: dict[int, float] | None = None,
    kernel: Callable[[Array], Array] = np.ones_like,
    rank_by: Array | None = None,
) -> dict[str, Array]:
    """Compares every pair. `reach` is the layers on each side for densities, and for links.

    `rank_by` stands for the densities once they are found, so that rounding breaks no tie.
    """
    measures = clue_measures(points, metric, periodic or {})
    distances = np.sqrt(measures) if metric == "euclidean" else measures
    apart, index = np.abs(layers[:, None] - layers), np.arange(len(points))
    near = (distances <= cuts["dc"]) & (apart <= reach[0]) & (index[:, None] != index)
    found = weights + neighbour_weight * ((near * kernel(distances.astype(float))) @ weights)
    rho = found if rank_by is None else rank_by
    higher = (rho > rho[:, None]) | (rho == rho[:, None]) & (index > index[:, None])
    in_reach = (distances <= max(cuts["deltac"], cuts["deltao"])) & (apart <= reach[1])
    nearest = np.where(higher & in_reach, measures, np.inf).argmin(axis=1)
    nearest[~(higher & in_reach).any(axis=1)] = -1
    delta = np.where(nearest < 0, np.inf, distances[index, nearest])
    is_seed = (rho >= cuts["rhoc"]) & (delta > cuts["deltac"])
    is_outlier = (rho < cuts["rhoc"]) & (delta > cuts["deltao"])
    cluster = np.where(is_seed, np.cumsum(is_seed) - 1, -1)
    for point in np.lexsort((index, rho))[::-1]:
        if not is_seed[point] and not is_outlier[point]:
            cluster[point] = cluster[nearest[point]]
    return dict(rho=found, delta=delta, nearest_higher=nearest, is_seed=is_seed, cluster=cluster)


def shower_scores(shower: Array, truth: Array) -> list[tuple[bool, float, float]]:
    """For each true shower, of the found one that has most of it: whether that is mostly this
    shower and has over half of it, the share of it that it has, and its purity."""
    shared = np.zeros((shower.max() + 2, truth.shape[1]))
    np.add.at(shared, shower + 1, truth)
    shared[0] = 0  # the noise
    scores = []
    for true, found in enumerate(shared.argmax(axis=0)):
        collected = shared[found, true] / truth[:, true].sum()
        purity = shared[found, true] / max(shared[found].sum(), 1)
        scores.append((bool(collected > 0.5 and purity > 0.5), collected, purity))
    return scores


def offsets(steps: int) -> Array:
    return (np.arange(steps, dtype=np.float32) + 0.5) / steps - 0.5


def pose(
    pixels: Array,
    charges: Array,
    lengths: tuple[float, float] = (1, 2),
    steps: tuple[int, int] = (2, 1),
    spread: float = 0.5,
    track_charge: float = 20000,
) -> tuple[Array, Array, Array]:
    """The positions of one cluster, their templates, and the charge of each cell, in units."""
    inside = np.array(list(itertools.product(*map(offsets, steps))))
    positions = (pixels[:, None] + inside).reshape(-1, 2)
    margin = np.ceil(np.abs(lengths) / 2 + 1).astype(int)
    low, high = pixels.min(axis=0) - margin, pixels.max(axis=0) + margin + 1
    cells = np.array(list(itertools.product(*map(range, low, high))))
    # In 32 bits and in the plug-in's order, since a template may be at a tie in rounding.
    start = inside + (pixels[:, None] - cells)[:, :, None].astype(np.float32)
    path = offsets(POINTS_PER_TRACK)[:, None] * np.array(lengths, np.float32)
    laid = start.transpose(0, 2, 1, 3).reshape(len(positions), len(cells), 1, 2) + path
    collected = np.clip((0.5 - np.abs(laid)) / spread + 0.5, 0, 1).prod(axis=3)
    shares = collected.cumsum(axis=2)[:, :, -1] / POINTS_PER_TRACK
    templates = np.floor(shares * UNITS_PER_TRACK + 0.5).astype(float)
    units = np.floor(charges.astype(np.float32) / np.float32(track_charge) * UNITS_PER_TRACK + 0.5)
    order = np.lexsort(positions.T[::-1])
    return positions[order], templates[order], (cells[:, None] == pixels).all(axis=2) @ units


def exhaustive_split(templates: Array, charge: Array, tracks: int) -> tuple[float, Array, int]:
    """The least sum of squares, its positions, and the number of combinations that reach it."""
    combinations = itertools.combinations_with_replacement(range(len(templates)), tracks)
    chosen = np.array(list(combinations))
    overlap, match = templates @ templates.T, templates @ charge
    sums = charge @ charge - 2 * match[chosen].sum(axis=1)
    for first, second in itertools.product(chosen.T, repeat=2):
        sums += overlap[first, second]
    best = chosen[sums == sums.min()]
    return float(sums.min()), best[np.lexsort(best.T)[0]], len(best)


def residuals(found: Array, truth: Array) -> Array:
    """Found minus true positions, paired so that the sum of squares is least."""
    orders = np.array(list(itertools.permutations(range(len(found)))))
    differences: Array = found[orders] - truth
    least: Array = differences[(differences**2).sum(axis=(1, 2)).argmin()]
    return least

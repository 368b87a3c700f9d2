"""Simple events with truth, for `rossi.clue` and `rossi.split`. This module needs NumPy."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rossi import files

if TYPE_CHECKING:
    from rossi.arrays import Floats, Integers

BITS_PER_TRACK = 400  # of charge, each of which diffuses by itself


@dataclass(frozen=True)
class MergedClusters:
    """The first three are the arguments of `rossi.split`."""

    pixels: Integers
    charges: Floats
    clusters: Integers
    truth: Floats  # x and y of each track of each cluster

    def save(self, path: str, *, force: bool = False) -> None:
        """Writes the input of the command `rossi split`."""
        rows = np.column_stack([self.clusters, self.pixels, self.charges])
        with files.writing(path, force=force) as file:
            np.savetxt(file, rows, "%.10g", ",", header="cluster,x,y,charge", comments="")


def is_connected(pixels: Integers) -> bool:
    touches = np.abs(pixels[:, None] - pixels).max(axis=2) <= 1
    reached = touches[0]
    while (wider := touches[reached].any(axis=0)).sum() > reached.sum():
        reached = wider
    return bool(reached.all())


def merged_clusters(
    count: int,
    tracks: int,
    *,
    seed: int = 0,
    lengths: tuple[float, float] = (1, 2),
    separation: float = 1.0,
    track_charge: float = 20000,
    fluctuation: float = 0.1,
    diffusion: float = 0.15,
    noise: float = 500,
    threshold: float = 1500,
) -> MergedClusters:
    """Clusters of pixels that touch, each made by `tracks` parallel tracks.

    Tracks scatter about a common point by `separation` and charge about a track by `diffusion`,
    both Gaussian and in pixels. A track's charge is log-normal, of relative width `fluctuation`.
    """
    random = np.random.default_rng(seed)
    made: list[tuple[Integers, Floats, Floats]] = []
    for _ in range(1000 * count):
        truth = random.uniform(0, 1, 2) + random.normal(0, separation, (tracks, 2))
        along = random.uniform(-0.5, 0.5, (tracks, BITS_PER_TRACK, 1))
        bits = random.normal(truth[:, None] + along * lengths, diffusion).reshape(-1, 2)
        charge = track_charge * random.lognormal(-(fluctuation**2) / 2, fluctuation, tracks)
        places, pixel_of = np.unique(np.rint(bits) @ [1, 1j], return_inverse=True)
        laid = np.bincount(pixel_of, np.repeat(charge / BITS_PER_TRACK, BITS_PER_TRACK))
        charges = np.rint(random.normal(laid, noise))
        seen = charges > threshold
        pixels = np.column_stack([places.real, places.imag]).astype(np.int64)[seen]
        if seen.any() and is_connected(pixels):
            made.append((pixels, charges[seen], truth))
        if len(made) == count:
            all_pixels, all_charges, truths = zip(*made)
            numbers = np.repeat(np.arange(count), [len(own) for own in all_charges])
            return MergedClusters(
                np.concatenate(all_pixels), np.concatenate(all_charges), numbers, np.stack(truths)
            )
    raise ValueError(f"cannot make {count} clusters: these tracks hardly ever merge")


@dataclass(frozen=True)
class Showers:
    """An entry for each cell with a signal."""

    points: Floats
    layers: Integers
    weights: Floats
    truth: Floats  # the part of the weight that each shower gave


def overlapping_showers(
    axes: list[tuple[float, float]],
    *,
    seed: int = 0,
    spots: int = 3000,
    radius: float = 1.0,
    n_layers: int = 28,
    noise: float = 0.3,
    threshold: float = 1.5,
) -> Showers:
    """Showers along the normal to layers of square cells of size 1, one about each axis.

    Each is `spots` deposits of weight 1. Their depth has a gamma distribution with its peak near
    layer 10, and their distance r from the axis has the density 2 r R² / (r² + R²)², as for
    electromagnetic showers. R grows with depth, and is `radius` at the peak.
    """
    random = np.random.default_rng(seed)
    shape, scale, furthest_share = 5.0, 2.5, 0.99
    depth = random.gamma(shape, scale, (len(axes), spots)) + random.normal(0, 1, (len(axes), 1))
    share = random.uniform(0, furthest_share, depth.shape)
    distance = radius * (1 + depth / ((shape - 1) * scale)) / 2 * np.sqrt(share / (1 - share))
    angle = random.uniform(0, 2 * np.pi, depth.shape)
    x, y = np.array(axes).T[:, :, None] + distance * np.stack([np.cos(angle), np.sin(angle)])
    inside = (depth >= 0) & (depth < n_layers)
    places = np.stack([np.floor(depth), np.rint(x), np.rint(y)], axis=-1)[inside]
    cells, cell_of = np.unique(places.astype(np.int64), axis=0, return_inverse=True)
    truth = np.zeros((len(cells), len(axes)))
    np.add.at(truth, (cell_of.ravel(), np.nonzero(inside)[0]), 1)
    weights = random.normal(truth.sum(axis=1), noise)
    seen = weights > threshold
    return Showers(cells[seen, 1:].astype(float), cells[seen, 0], weights[seen], truth[seen])

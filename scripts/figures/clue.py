"""The speed of CLUE, and how well it separates showers."""

from __future__ import annotations

import itertools
import resource
import time
import timeit
from collections.abc import Callable

import numpy as np
import processes
import rossi
from events import SAMPLES, SCRATCH
from page import Table
from references import SHOWER_CUTS, Array, shower_scores
from rossi.generators import overlapping_showers
from sklearn.cluster import DBSCAN

ROUNDS, EVENTS = 7, 100
CUTS = ["--dc=3", "--rhoc=8", "--deltac=3", "--deltao=6", "--neighbour-weight=1"]


def speed() -> Table:
    cases = [("toyDetector_10000", 100), ("toyDetector_10000", 10), ("toyDetector_1000", 100)]
    table: Table = [["input", "layers", "points", "ms"]]
    for name, layers in cases:
        points = np.loadtxt(SAMPLES / f"clue/input/{name}.csv", delimiter=",")
        layer = np.array([0, 0, 1, 0])
        np.stack([points + n * layer for n in range(layers)]).tofile(SCRATCH / "points")
        command = [
            "clue",
            SCRATCH / "points",
            *CUTS,
            "--backend=cpu",
            "--raw",
            "--output=/dev/null",
        ]
        seconds = min(processes.rossi(*command)["cpu_seconds"] for _ in range(ROUNDS))
        table.append([f"`{name}`", layers, f"{layers * len(points):,}", f"{seconds * 1e3:.1f}"])
    return table


def blobs(count: int, dimensions: int) -> Array:
    """In random order, and at the same density whatever their number."""
    random = np.random.default_rng([count, dimensions])
    side, sigma = {2: (count**0.5, 3), 3: (2 * count ** (1 / 3), 1.5)}[dimensions]
    centres = random.uniform(0, side, (count // 500, dimensions))
    points: Array = random.normal(random.choice(centres, count), sigma)
    points[: count // 10] = random.uniform(0, side, (count // 10, dimensions))
    return random.permutation(points)


def cpu_seconds() -> float:
    """With those of the program, which the estimator starts."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def least_seconds(fit: Callable[[Array], object], points: Array, rounds: int) -> float:
    return min(timeit.repeat(lambda: fit(points), timer=cpu_seconds, repeat=rounds, number=1))


def against_dbscan() -> Table:
    table: Table = [["dimensions", "points", "`rossi.CLUE`, ms", "`DBSCAN`, ms", "ratio"]]
    for dimensions, count in itertools.product((2, 3), (100_000, 1_000_000)):
        points = blobs(count, dimensions)
        ours = least_seconds(rossi.CLUE(dc=1, rhoc=5, deltac=2, backend="cpu").fit, points, ROUNDS)
        theirs = least_seconds(DBSCAN(eps=1, min_samples=9).fit, points, 3)
        times = (f"{seconds * 1e3:.0f}" for seconds in (ours, theirs))
        table.append([dimensions, f"{count:,}", *times, f"{theirs / ours:.1f}"])
    return table


def separation() -> Table:
    table: Table = [
        ["cells between the axes", "efficiency", "energy collected", "purity", "showers found"]
    ]
    for distance in (2, 3, 4, 6):
        scores, counts = [], []
        for seed in range(EVENTS):
            random = np.random.default_rng([distance, seed])
            x, y, angle = random.uniform(0, [1, 1, 2 * np.pi])
            axes = [(x, y), (x + distance * np.cos(angle), y + distance * np.sin(angle))]
            made = overlapping_showers(axes, seed=1000 + seed)
            shower = rossi.clue(made.points, made.weights, layers=made.layers, **SHOWER_CUTS).shower
            assert shower is not None
            scores += shower_scores(shower, made.truth)
            counts.append(shower.max() + 1)
        shares = (f"{share:.1%}" for share in np.mean(scores, axis=0))
        table.append([distance, *shares, f"{np.mean(counts):.2f}"])
    return table

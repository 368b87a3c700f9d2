"""The speed of CLUE, and how well it separates showers."""

from __future__ import annotations

import numpy as np
import processes
import rossi
from events import SAMPLES, SCRATCH
from page import Table
from references import SHOWER_CUTS, shower_scores
from rossi.generators import overlapping_showers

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

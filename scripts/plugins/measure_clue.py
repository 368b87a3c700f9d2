"""Prints the figures of plugins/clue/README.md: measure_clue.py FOLDER_OF_THE_CLUE_PAPER'S_INPUTS

Run it with PYTHONPATH=build/share/rossi/python.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import rossi
from references import SHOWER_CUTS, shower_scores
from rossi.generators import overlapping_showers
from rossi.program import program

ROUNDS, EVENTS = 7, 100
CUTS = ["--dc=3", "--rhoc=8", "--deltac=3", "--deltao=6", "--neighbour-weight=1"]


def print_speed(inputs: Path, folder: Path) -> None:
    cases = [("toyDetector_10000", 100), ("toyDetector_10000", 10), ("toyDetector_1000", 100)]
    for name, layers in cases:
        points = np.loadtxt(inputs / f"{name}.csv", delimiter=",")
        layer = np.array([0, 0, 1, 0])
        np.stack([points + n * layer for n in range(layers)]).tofile(folder / f"{name}.{layers}")

    def cpu_seconds(name: str, layers: int) -> float:
        command = [program(), "clue", str(folder / f"{name}.{layers}"), *CUTS, "--backend=cpu"]
        printed = subprocess.check_output([*command, "--raw", "--json", "--output=/dev/null"])
        return float(json.loads(printed)["cpu_seconds"])

    least = np.min([[cpu_seconds(*case) for case in cases] for _ in range(ROUNDS)], axis=0)
    for (name, layers), seconds in zip(cases, least):
        print(f"{name} on {layers} layers: {seconds * 1e3:.1f} ms")


def print_separation() -> None:
    print("cells apart  efficiency  collected  purity  showers an event")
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
        found, collected, purity = np.mean(scores, axis=0)
        print(
            f"{distance:11}  {found:10.1%}  {collected:9.1%}  {purity:6.1%}  {np.mean(counts):.2f}"
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        print_speed(Path(sys.argv[1]), Path(scratch))
    print_separation()

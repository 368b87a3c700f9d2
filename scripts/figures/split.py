"""The resolution of cluster splitting, and its speed beside an exhaustive search."""

from __future__ import annotations

import ctypes
import json
import subprocess
import time
from pathlib import Path

import numpy as np
import rossi
from events import SCRATCH
from page import Table
from references import UNITS_PER_TRACK, Array, pose, residuals
from rossi.generators import MergedClusters, merged_clusters
from rossi.program import program

TRACKS, POSITIONS, CLUSTERS = 6, 48, 40
COPIES = 400  # of one cluster in a run, so that starting the back end does not count
ROUNDS = 2
ROW = 64  # MAX_POSITIONS of exhaustive.c
CHI2_PER_UNIT = (20000 / UNITS_PER_TRACK / 500) ** 2


def resolution() -> Table:
    table: Table = [["tracks", "k is right", "split: x", "y", "the whole cluster's centre: x", "y"]]
    for tracks in range(2, 7):
        made = merged_clusters(500, tracks, seed=tracks)
        hits = rossi.split(made.pixels, made.charges, made.clusters)
        right = np.unique(hits.cluster[(hits.tracks == tracks) & (hits.status == 0)])
        split = [residuals(hits.position[hits.cluster == c], made.truth[c]) for c in right]
        whole = [hits.centre[hits.cluster == c] - made.truth[c] for c in right]
        widths = [w for r in (split, whole) for w in np.sqrt(np.mean(np.square(r), axis=(0, 1)))]
        table.append([tracks, f"{len(right) / 500:.1%}", *(f"{width:.2f}" for width in widths)])
    return table


def build_exhaustive(folder: Path) -> ctypes.CDLL:
    flags = ["-O3", "-march=native", "-fopenmp-simd", "-shared", "-fPIC"]
    if "avx512f" in Path("/proc/cpuinfo").read_text():
        flags.append("-mprefer-vector-width=512")
    source = Path(__file__).with_name("exhaustive.c")
    subprocess.run(["cc", *flags, str(source), "-o", str(folder / "exhaustive.so")], check=True)
    return ctypes.CDLL(str(folder / "exhaustive.so"))


def time_exhaustive(library: ctypes.CDLL, templates: Array, charge: Array) -> tuple[float, float]:
    """Its CPU time, and the least chi2."""
    overlap, cost = np.zeros((ROW, ROW), np.int32), np.zeros(ROW, np.int32)
    overlap[:POSITIONS, :POSITIONS] = 2 * templates @ templates.T
    cost[:POSITIONS] = (templates**2).sum(axis=1) - 2 * templates @ charge
    start = time.thread_time()
    least = library.exhaustive(overlap.ctypes, cost.ctypes, POSITIONS, TRACKS)
    return time.thread_time() - start, (least + charge @ charge) * CHI2_PER_UNIT


def time_rossi(folder: Path, pixels: Array, charges: Array, length: float) -> tuple[float, float]:
    numbers = np.repeat(np.arange(COPIES), len(charges))
    copies = np.tile(pixels, (COPIES, 1)), np.tile(charges, COPIES)
    MergedClusters(*copies, numbers, np.empty(0)).save(str(folder / "in.csv"), force=True)
    command = [program(), "split", str(folder / "in.csv"), "--output", str(folder / "out.csv")]
    command += [
        "--force",
        "--backend=cpu",
        f"--length-y={length}",
        f"--steps-x={POSITIONS // len(charges)}",
    ]
    summary = json.loads(subprocess.check_output([*command, "--json"]))
    chi2 = np.loadtxt(folder / "out.csv", delimiter=",", skiprows=1, max_rows=1)[4]
    return summary["cpu_seconds"] / COPIES, chi2


def compare(folder: Path, n_pixels: int, length: float, separation: float) -> list[str]:
    library = build_exhaustive(folder)
    made = merged_clusters(1500, TRACKS, seed=1, lengths=(1, length), separation=separation)
    sizes, sums = np.bincount(made.clusters), np.bincount(made.clusters, made.charges)
    fitting = np.flatnonzero((sizes == n_pixels) & (np.rint(sums / 20000) == TRACKS))[:CLUSTERS]
    times = []
    for c in fitting:
        pixels, charges = made.pixels[made.clusters == c], made.charges[made.clusters == c]
        _, templates, charge = pose(pixels, charges, (1, length), (POSITIONS // n_pixels, 1))
        runs = np.array(
            [
                (
                    time_exhaustive(library, templates, charge),
                    time_rossi(folder, pixels, charges, length),
                )
                for _ in range(ROUNDS)
            ]
        )
        if not np.allclose(runs[:, 0, 1], runs[:, 1, 1], rtol=1e-6):
            raise SystemExit(f"cluster {c}: the least chi2 differs")
        times.append(runs[:, :, 0].min(axis=0))
    exhaustive, own = np.array(times).T * 1e6
    return [
        f"{len(times)} of {n_pixels} pixels",
        f"{np.median(exhaustive):.0f} µs",
        f"{np.median(own):.0f} µs ({np.median(exhaustive / own):.0f} times as fast)",
        f"{own.max():.0f} µs ({(exhaustive / own).min():.0f} times)",
    ]


def speed() -> Table:
    return [
        ["clusters", "exhaustive", "Rossi, median", "worst"],
        compare(SCRATCH, n_pixels=16, length=2, separation=1.3),
        compare(SCRATCH, n_pixels=24, length=3.5, separation=1.6),
    ]

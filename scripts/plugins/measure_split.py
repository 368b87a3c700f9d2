"""Prints the figures of plugins/split/README.md. Run it with PYTHONPATH=build/share/rossi/python."""

from __future__ import annotations

import ctypes
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import rossi
from references import UNITS_PER_TRACK, Array, pose, residuals
from rossi.generators import MergedClusters, merged_clusters
from rossi.program import program

TRACKS, POSITIONS, CLUSTERS = 6, 48, 100
COPIES = 400  # of one cluster in a run, so that starting the back end does not count
ROUNDS = 2
ROW = 64  # MAX_POSITIONS of exhaustive.c
CHI2_PER_UNIT = (20000 / UNITS_PER_TRACK / 500) ** 2


def print_resolution() -> None:
    print("tracks  right count  split x, y     unsplit x, y (r.m.s. in pixels)")
    for tracks in range(2, 7):
        made = merged_clusters(500, tracks, seed=tracks)
        hits = rossi.split(made.pixels, made.charges, made.clusters)
        right = np.unique(hits.cluster[(hits.tracks == tracks) & (hits.status == 0)])
        split = [residuals(hits.position[hits.cluster == c], made.truth[c]) for c in right]
        whole = [hits.centre[hits.cluster == c] - made.truth[c] for c in right]
        widths = [np.sqrt(np.mean(np.square(r), axis=(0, 1))).round(2) for r in (split, whole)]
        print(f"{tracks:6}  {len(right) / 500:11.1%}  {widths[0]}  {widths[1]}")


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


def print_speed(folder: Path, n_pixels: int, length: float, separation: float) -> None:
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
    print(
        f"{len(times)} clusters of {n_pixels} pixels: exhaustive {np.median(exhaustive):.0f} us,",
        f"median {np.median(own):.1f} us ({np.median(exhaustive / own):.0f} times),",
        f"worst {own.max():.0f} us ({(exhaustive / own).min():.1f} times)",
    )


if __name__ == "__main__":
    print_resolution()
    with tempfile.TemporaryDirectory() as scratch:
        print_speed(Path(scratch), n_pixels=16, length=2, separation=1.3)
        print_speed(Path(scratch), n_pixels=24, length=3.5, separation=1.6)

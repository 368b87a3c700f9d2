"""Calibrates the calorimeter's clusters on simulated minimum bias, without using its truth.

    python3 scripts/fit/ecal_calibration.py

Photons hit all parts of a cell alike, so the position curve is the one that makes their offsets in
the cell uniform. The pile-up in a cluster is taken to grow with the number of clusters in its
event, at the rate that puts the pi0 peak at the pi0's mass. Writes constants/ecal_calibration.txt.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
from network import Array
from scipy.optimize import brentq, curve_fit, minimize_scalar
from training_data import CONSTANTS, read_table, rossi

SEQUENCE = """from rossi import Menu, reconstruction
menu = Menu()
menu.run(reconstruction.photon_pairs(max_mass=250, neutral=False))
"""
EVENTS, SEED = 3000, 7300
PI0_MASS_MEV = 134.977
CELL_SIZES_MM = 121.9 / np.array([1, 2, 3])
MIN_ET_MEV = 400


def reconstruct(events: Path, steepness: list[float]) -> list[dict[str, Array]]:
    """The clusters and the pairs, with no pile-up taken away."""
    work, tables = events.parent, ("ecal_clustering.clusters", "photon_pairs.pairs")
    (work / "sequence.py").write_text(SEQUENCE)
    np.savetxt(work / "calibration.txt", [0, *steepness])
    setting = f"--set=ecal_clustering.calibration={work / 'calibration.txt'}"
    dump = ("--dump", work / "dump", "--force", *(f"--dump-table={table}" for table in tables))
    rossi("replay", events, "--sequence", work / "sequence.py", "--streams", 1, setting, *dump)
    return [read_table(work / "dump" / f"{table}.csv") for table in tables]


def fit_steepness(x: Array, cell_size: float) -> float:
    """For true_offset() of device/calo/clusters.c."""
    to_edge = np.sort(np.abs(2 * (x / cell_size % 1) - 1))
    uniform = np.linspace(0, 1, len(to_edge))

    def unevenness(steepness: float) -> float:
        return float(np.sum((to_edge * (1 + steepness) / (1 + steepness * to_edge) - uniform) ** 2))

    return float(minimize_scalar(unevenness, bounds=(0, 50), method="bounded").x)


def fit_peak(masses: Array) -> tuple[float, float, float]:
    """The centre, the width and the pairs of a Gaussian on a parabola."""
    counts, edges = np.histogram(masses, bins=40, range=(80, 200))

    def shape(mass: Array, centre: float, width: float, height: float, *parabola: float) -> Array:
        peak = height * np.exp(-0.5 * ((mass - centre) / width) ** 2)
        return np.asarray(peak + np.polyval(parabola, mass - PI0_MASS_MEV))

    start = [PI0_MASS_MEV, 10, counts.max() / 2, 0, 0, counts.mean()]
    middles, errors = (edges[1:] + edges[:-1]) / 2, np.sqrt(counts + 1)
    bounds = ([110, 6, 0, *[-np.inf] * 3], [160, 18, *[np.inf] * 4])
    centre, width, height = curve_fit(shape, middles, counts, start, errors, bounds=bounds)[0][:3]
    return centre, width, height * width * np.sqrt(2 * np.pi) / (edges[1] - edges[0])


def fit_pile_up(clusters: dict[str, Array], pairs: dict[str, Array]) -> float:
    n_clusters = np.bincount(clusters["event"])[pairs["event"], None]
    et = np.array([both.split() for both in pairs["et"]], float)

    def peak(pile_up_et: float) -> tuple[float, float, float]:
        return fit_peak(pairs["mass"] * np.sqrt(np.prod(1 - pile_up_et * n_clusters / et, axis=1)))

    pile_up_et = float(brentq(lambda trial: peak(trial)[0] - PI0_MASS_MEV, 0, 0.6))
    for name, trial in (("before", 0), ("after", pile_up_et)):
        centre, width, count = peak(trial)
        print(f"{name}: {count:.0f} pi0 at {centre:.1f} MeV, with a width of {width:.1f} MeV")
    return pile_up_et


def calibrate(events: Path) -> list[float]:
    clusters, _ = reconstruct(events, [0.0] * len(CELL_SIZES_MM))
    photons = (clusters["et"] > MIN_ET_MEV) & (clusters["seed_share"] > 0.5)
    steepness = [
        fit_steepness(clusters["x"][photons & (clusters["region"] == area)], cell_size)
        for area, cell_size in enumerate(CELL_SIZES_MM)
    ]
    return [fit_pile_up(*reconstruct(events, steepness)), *steepness]


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        events = Path(work) / "events.mdf"
        size = ("--events", EVENTS, "--seed", SEED, "--streams", 1)
        rossi("simulate", *size, "--output", events)
        calibration = calibrate(events)
    header = (
        "The ECal's pile-up, in MeV of ET for each cluster of an event; then the steepness of the\n"
        "position curve in the outer, middle and inner areas. From scripts/fit/ecal_calibration.py."
    )
    np.savetxt(CONSTANTS / "ecal_calibration.txt", calibration, "%.4f", header=header)


if __name__ == "__main__":
    main()

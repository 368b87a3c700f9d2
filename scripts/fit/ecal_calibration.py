"""Calibrates the calorimeter's clusters on simulated minimum bias, without using its truth.

    python3 scripts/fit/ecal_calibration.py

Photons hit all parts of a cell alike, so the position curve is the one that makes their offsets in
the cell uniform. The energy scale of each area then puts its pi0 peak at the pi0's mass. Writes
constants/ecal_calibration.txt.
"""

from __future__ import annotations

import tempfile
from pathlib import Path

import numpy as np
from network import Array
from scipy.optimize import curve_fit, minimize_scalar
from training_data import CONSTANTS, read_table, rossi

SEQUENCE = """from rossi import Menu, reconstruction
menu = Menu()
menu.run(reconstruction.photon_pairs())
"""
EVENTS, SEED = 3000, 7300
PI0_MASS_MEV = 134.977
CELL_SIZES_MM = 121.9 / np.array([1, 2, 3])
MIN_ET_MEV = 400


def reconstruct(events: Path, calibration: Array, table: str) -> dict[str, Array]:
    work = events.parent
    (work / "sequence.py").write_text(SEQUENCE)
    np.savetxt(work / "calibration.txt", calibration)
    setting = f"--set=ecal_clustering.calibration={work / 'calibration.txt'}"
    dump = ("--dump", work / "dump", "--dump-table", table)
    rossi("replay", events, "--sequence", work / "sequence.py", "--streams", 1, setting, *dump)
    return read_table(work / "dump" / f"{table}.csv")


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
    centre, width, height = curve_fit(shape, middles, counts, start, errors)[0][:3]
    return centre, abs(width), height * abs(width) * np.sqrt(2 * np.pi) / (edges[1] - edges[0])


def calibrate(events: Path) -> Array:
    calibration = np.array([[1.0, 0.0]] * len(CELL_SIZES_MM))
    clusters = reconstruct(events, calibration, "ecal_clustering.clusters")
    for area, cell_size in enumerate(CELL_SIZES_MM):
        used = (clusters["region"] == area) & (clusters["et"] > MIN_ET_MEV)
        photons = used & (clusters["seed_share"] > 0.5)
        calibration[area, 1] = fit_steepness(clusters["x"][photons], cell_size)

    for _round in range(2):  # the scale moves photons across the cut on ET
        pairs = reconstruct(events, calibration, "photon_pairs.pairs")
        for area in range(len(CELL_SIZES_MM)):
            centre, width, count = fit_peak(pairs["mass"][pairs["regions"] == f"{area} {area}"])
            print(f"area {area}: {count:.0f} pi0 at {centre:.1f} MeV, width {width:.1f} MeV")
            calibration[area, 0] *= PI0_MASS_MEV / centre
    return calibration


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        events = Path(work) / "minbias.mdf"
        rossi("simulate", "--events", EVENTS, "--seed", SEED, "--streams", 1, "--output", events)
        calibration = calibrate(events)
    header = (
        "The energy scale and the steepness of the position curve, for the outer, middle and inner\n"
        "areas of the ECal. Fitted to simulated events by scripts/fit/ecal_calibration.py."
    )
    np.savetxt(CONSTANTS / "ecal_calibration.txt", calibration, "%.4f", header=header)


if __name__ == "__main__":
    main()

"""Fits EcalCalibration of device/calo/clusters.c, without using the truth.

Photons hit all parts of a cell alike, so the position curve is the one that makes their offsets in
the cell uniform. The pile-up in a cluster is taken to grow with the number of clusters in its
event, at the rate that puts the pi0 peak at the pi0's mass.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeWarning, brentq, curve_fit, minimize_scalar

from rossi import reconstruction
from rossi.graph import Table
from rossi.training.examples import Columns, Examples, Split
from rossi.training.figures import Figure, Fitted
from rossi.training.rows import reconstructed, remade
from rossi.training.session import Array, Session, TooFewError

PI0_MASS_MEV = 134.977
CELL_SIZES_MM = 121.9 / np.array([1, 2, 3])
MIN_ET_MEV, MIN_SEED_SHARE = 400, 0.5  # of a cluster that counts as a photon
MIN_PAIRED_ET_MEV = 250  # the peak stands out best with soft photons too
MAX_PILE_UP_MEV = 0.6
LEAST_OWN_SHARE = 0.5  # as in the kernel
SIGNIFICANCE_TO_FIT, SIGNIFICANCE_TO_SHOW = 5, 3  # of the peak's height


class Peak(NamedTuple):
    centre: float
    width: float


def clusters_with(session: Session, calibration: Sequence[float]) -> Table:
    return remade(reconstruction.ecal_clusters(), calibration=session.trial(*calibration))


def fit_steepness(x: Array, cell_size: float) -> float:
    """For true_offset() of the kernel."""
    to_edge = np.sort(np.abs(2 * (x.astype(float) / cell_size % 1) - 1))
    uniform = np.linspace(0, 1, len(to_edge))

    def unevenness(steepness: float) -> float:
        return float(np.sum((to_edge * (1 + steepness) / (1 + steepness * to_edge) - uniform) ** 2))

    return float(minimize_scalar(unevenness, bounds=(0, 50), method="bounded").x)


def fit_positions(session: Session) -> list[float]:
    examples = Examples(
        session, *(f"photons in the {a} area" for a in ("outer", "middle", "inner"))
    )
    uncorrected = clusters_with(session, [0, 0, 0, 0])
    for chunk in reconstructed(session, ["minbias"], uncorrected, with_truth=False):
        (clusters,) = chunk.tables
        photons = (clusters["et"] > MIN_ET_MEV) & (clusters["seed_share"] > MIN_SEED_SHARE)
        examples.add(chunk, clusters.event, clusters["region"], photons, x=clusters["x"])
    fitted = examples.split().fitted
    return [
        fit_steepness(fitted["x"][fitted["kind"] == area], cell_size)
        for area, cell_size in enumerate(CELL_SIZES_MM)
    ]


def pairs_with(session: Session, calibration: Sequence[float]) -> Split:
    table = clusters_with(session, calibration)
    loose = reconstruction.photon_pairs(
        min_et=MIN_PAIRED_ET_MEV, min_seed_share=MIN_SEED_SHARE, max_mass=250, neutral=False
    )
    candidates = remade(loose, clusters=table)
    examples = Examples(session, "pairs of photons")
    for chunk in reconstructed(session, ["minbias"], table, candidates, with_truth=False):
        clusters, pairs = chunk.tables
        crowding = clusters.counts[pairs.event, None] / pairs["et"]
        examples.add(chunk, pairs.event, mass=pairs["mass"], crowding=crowding)
    return examples.split()


def fit_peak(masses: Array, significance: float) -> Peak | None:
    """A Gaussian on a parabola; None unless it stands out."""
    counts, edges = np.histogram(masses, bins=40, range=(80, 200))

    def shape(mass: Array, centre: float, width: float, height: float, *parabola: float) -> Array:
        peak = height * np.exp(-0.5 * ((mass - centre) / width) ** 2)
        return np.asarray(peak + np.polyval(parabola, mass - PI0_MASS_MEV))

    start = [PI0_MASS_MEV, 10, counts.max() / 2, 0, 0, counts.mean()]
    middles, errors = (edges[1:] + edges[:-1]) / 2, np.sqrt(counts + 1)
    bounds = ([110, 6, 0, *[-np.inf] * 3], [160, 18, *[np.inf] * 4])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", OptimizeWarning)
            best, covariance = curve_fit(shape, middles, counts, start, errors, True, bounds=bounds)
    except RuntimeError:  # it did not converge
        return None
    stands_out = best[2] ** 2 > significance**2 * covariance[2, 2]
    return Peak(float(best[0]), float(best[1])) if stands_out else None


def fit_pile_up(pairs: Columns) -> float:
    def offset(pile_up_et: float) -> float:
        own_shares = np.maximum(1 - pile_up_et * pairs["crowding"], LEAST_OWN_SHARE)
        peak = fit_peak(pairs["mass"] * np.sqrt(np.prod(own_shares, axis=1)), SIGNIFICANCE_TO_FIT)
        if peak is None:
            raise TooFewError(
                f"too few events: {len(own_shares)} pairs of photons show no pi0 peak"
            )
        return peak.centre - PI0_MASS_MEV

    # The peak leaves the fit's range if too much is taken away, so the search is from below.
    trials = np.linspace(0, MAX_PILE_UP_MEV, 31)
    if offset(0) <= 0:
        return 0
    for low, high in zip(trials, trials[1:]):
        if offset(high) <= 0:
            return float(brentq(offset, low, high))
    raise TooFewError("no amount of pile-up brings the pi0 peak down to the pi0's mass")


def ecal_calibration(session: Session) -> Fitted:
    steepness = fit_positions(session)
    new = [fit_pile_up(pairs_with(session, [0, *steepness]).fitted), *steepness]
    old = list(session.numbers("ecal_calibration"))
    before, after = (
        fit_peak(pairs_with(session, each).kept_out["mass"], SIGNIFICANCE_TO_SHOW)
        for each in (old, new)
    )
    text = (
        "# The ECal's pile-up, in MeV of ET for each cluster of an event; then the steepness of\n"
        "# the position curve in the outer, middle and inner areas.\n"
    )
    figures = [
        Figure(
            f"the pi0 peak's {name}",
            before[at] if before else None,
            after[at] if after else None,
            "MeV",
        )
        for at, name in enumerate(Peak._fields)
    ]
    return text + "".join(f"{number:.4f}\n" for number in new), figures

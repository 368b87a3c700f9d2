"""Compares simulated minimum bias with a sample of LHCb's, and draws docs/simulation.png.

usage: compare_simulation.py SAMPLE.mdf GEOMETRY [EVENTS]

Both go through the same reconstruction. A figure's error is that of a sample as small as the real
one, taken from the spread between simulated events.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from dumps import ROOT, Particle, read_table, read_truth, rossi
from matplotlib.figure import Figure
from numpy.typing import NDArray

Array = NDArray[np.float64]
Table = dict[str, NDArray[Any]]

DEFAULT_EVENTS = 500
ECAL_HIT_ADC = 10
TRACKERS = {"VELO": "velo_hits", "UT": "ut_hits", "SciFi": "scifi_hits"}
BINS = {
    "p of long particles (GeV)": np.geomspace(1.5, 150, 11),
    "pT of long particles (GeV)": np.geomspace(0.05, 5, 11),
    "η of VELO particles": np.array([-5, -4, -3, -2, 0, 2, 3, 4, 5, 6]),
    "impact parameter of VELO tracks (mm)": np.geomspace(0.01, 30, 12),
    "z at birth of particles with hits (mm)": np.array(
        [-400, 300, 830, 2230, 2720, 6850, 7750, 9500]
    ),
    "ECal cells (ADC counts)": np.geomspace(ECAL_HIT_ADC, 1000, 9),
}
TRACKING = {
    "VELO efficiency": "velo.categories.velo.efficiency",
    "VELO ghosts": "velo.ghosts",
    "long efficiency": "long.categories.long.efficiency",
    "long efficiency above 5 GeV": "long.categories.long_p5.efficiency",
    "long ghosts": "long.ghosts",
}


@dataclass
class Sample:
    """Each list has an entry for each event."""

    counts: dict[str, list[float]]
    shares: dict[str, list[tuple[float, float]]]
    spectra: dict[str, list[Array]]
    tracking: dict[str, Any]


def rows_of(table: Table, event: int) -> Table:
    chosen = table["event"] == event
    return {name: column[chosen] for name, column in table.items()}


def impact_parameters(tracks: Table, hits: Table, vertices: Table) -> Array:
    """The distance across the beam from the nearest vertex to a line through each track's hits."""
    if len(vertices["z"]) == 0:
        return np.zeros(0)
    row = {int(lhcbid): i for i, lhcbid in enumerate(hits["lhcbid"])}
    points = np.stack([hits["x"], hits["y"]], axis=1)
    distances = []
    for lhcbids in tracks["lhcbids"]:
        own = [row[int(word)] for word in lhcbids.split()]
        slope, offset = np.polyfit(hits["z"][own], points[own], 1)
        at_vertices = offset + np.outer(vertices["z"], slope)
        distances.append(np.hypot(*(at_vertices.T - [vertices["x"], vertices["y"]])).min())
    return np.array(distances)


def add_event(sample: Sample, particles: list[Particle], tables: dict[str, Table]) -> None:
    velo = [p for p in particles if p.in_velo]
    long = [p for p in particles if p.is_long and abs(p.pdg) != 11]
    owned = {lhcbid for p in particles for lhcbid in p.lhcbids}
    for name, table in TRACKERS.items():
        lhcbids = tables[table]["lhcbid"]
        orphans = sum(int(lhcbid) not in owned for lhcbid in lhcbids)
        sample.counts[f"{name} hits"].append(len(lhcbids))
        sample.shares[f"{name} hits of no particle"].append((orphans, len(lhcbids)))
    adc = tables["ecal_digits"]["adc"]
    for name, count in {
        "muon hits": len(tables["muon_hits"]["event"]),
        f"ECal cells above {ECAL_HIT_ADC} counts": (adc > ECAL_HIT_ADC).sum(),
        "VELO particles": len(velo),
        "long particles": sum(p.is_long for p in particles),
        "primary vertices found": len(tables["pvs"]["z"]),
    }.items():
        sample.counts[name].append(count)
    distances = impact_parameters(tables["velo_tracks"], tables["velo_hits"], tables["pvs"])
    for cut in (0.3, 1, 3):
        sample.shares[f"tracks with IP > {cut} mm"].append(
            ((distances > cut).sum(), len(distances))
        )
    values = [
        np.array([p.p / 1000 for p in long]),
        np.array([p.pt / 1000 for p in long]),
        np.array([p.eta for p in velo]),
        distances,
        np.array([p.z for p in particles]),
        adc[adc > ECAL_HIT_ADC],
    ]
    for (name, edges), value in zip(BINS.items(), values):
        sample.spectra[name].append(np.histogram(value, edges)[0].astype(float))


def measure(events: Path, geometry: str, dump: Path) -> Sample:
    options = ("--geometry", geometry, "--sequence", "passthrough", "--dump", dump, "--force")
    report = json.loads(rossi("replay", events, *options, "--validate", "--json"))
    names = list(TRACKERS.values())
    names += ["muon_hits", "ecal_digits", "velo_tracks", "pvs"]
    tables = {name: read_table(dump / f"{name}.csv") for name in names}
    sample = Sample(
        defaultdict(list), defaultdict(list), defaultdict(list), report["validation"]["tracks"]
    )
    for event, particles in read_truth(events):
        add_event(sample, particles, {name: rows_of(tables[name], event) for name in names})
    return sample


def ratio_and_error(parts: Array, wholes: Array, n_events: int) -> tuple[Array, Array]:
    """The ratio of two sums over events, and its error in a sample of `n_events`."""
    ratio = parts.sum(axis=0) / wholes.sum()
    spread = (parts - np.multiply.outer(wholes, ratio)).std(axis=0)
    return ratio, spread / wholes.mean() / np.sqrt(n_events)


def table(real: Sample, simulated: Sample, n_real: int) -> list[list[str]]:
    rows = [["in an event", "LHCb's sample", "simulated"]]
    for name, counts in real.counts.items():
        theirs, ours = np.mean(counts), np.mean(simulated.counts[name])
        error = float(f"{np.std(simulated.counts[name]) / np.sqrt(n_real):.2g}")
        rows.append([name, f"{theirs:.4g} ± {error:g}", f"{ours:.4g} ({ours / theirs - 1:+.0%})"])
    for name, pairs in real.shares.items():
        real_pairs, our_pairs = np.array(pairs, float), np.array(simulated.shares[name], float)
        share, _ = ratio_and_error(real_pairs[:, 0], real_pairs[:, 1], n_real)
        our_share, spread = ratio_and_error(our_pairs[:, 0], our_pairs[:, 1], n_real)
        rows.append([name, f"{100 * share:.1f} ± {100 * spread:.1f}%", f"{100 * our_share:.1f}%"])
    for name, path in TRACKING.items():
        figures = [real.tracking, simulated.tracking]
        for key in path.split("."):
            figures = [figure[key] for figure in figures]
        rows.append([name, *(f"{figure['rate']:.1%}" for figure in figures)])
    return rows


def draw(real: Sample, simulated: Sample, n_real: int) -> None:
    figure = Figure(figsize=(11, 6), layout="constrained")
    for place, (name, edges) in enumerate(BINS.items(), 1):
        theirs, ours = np.array(real.spectra[name]), np.array(simulated.spectra[name])
        shape, _ = ratio_and_error(theirs, theirs.sum(axis=1), n_real)
        our_shape, error = ratio_and_error(ours, ours.sum(axis=1), n_real)
        chi2 = (((shape - our_shape) / error) ** 2).sum()
        logarithmic = edges[0] > 0
        centres = np.sqrt(edges[1:] * edges[:-1]) if logarithmic else (edges[1:] + edges[:-1]) / 2
        axes = figure.add_subplot(2, 3, place, xlabel=name, ylabel="share")
        axes.stairs(our_shape, edges, fill=True, color="#9cc3e6", label="rossi simulate")
        axes.errorbar(centres, shape, error, fmt="k.", label="LHCb's sample")
        axes.set_title(f"χ² = {chi2:.0f} for {len(shape)} bins", fontsize="medium")
        if logarithmic:
            axes.loglog()
    figure.axes[0].legend()
    figure.savefig(ROOT / "docs" / "simulation.png", dpi=80)


def compare(sample: Path, geometry: str, n_events: int = DEFAULT_EVENTS) -> list[list[str]]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        events = scratch / "minbias.mdf"
        rossi("simulate", "--geometry", geometry, "--events", n_events, "--output", events)
        real = measure(sample, geometry, scratch / "real")
        simulated = measure(events, geometry, scratch / "simulated")
    n_real = len(real.counts["VELO particles"])
    draw(real, simulated, n_real)
    return table(real, simulated, n_real)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    for row in compare(Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:])):
        print("|", " | ".join(row), "|")

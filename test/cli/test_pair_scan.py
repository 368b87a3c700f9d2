"""Histograms of two dimensions, and the scan of mass against flight."""

import json

import mdf
import numpy as np
import pytest
from conftest import read_csv
from rossi import histograms
from rossi.distributed.merging import combined

NAME = "busca.mass_by_flight"
DECAY = "B+ -> K+ (X[mass=700MeV,ctau=40mm] -> pi+ pi-) (X -> pi+ pi-)"


@pytest.fixture(scope="module")
def signal(simulated):
    return simulated("--decay", DECAY, "--events=120", "--pileup=0", "--no-truth")


@pytest.fixture(scope="module")
def saved(rossi, signal, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    tables = ("--dump-table=busca.masses", "--dump-table=downstream_decays.vertices")
    rossi("replay", signal, "--histograms", folder, "--dump", folder, *tables)
    return folder / "1.json"


def test_a_long_lived_particle_is_a_stripe_at_its_mass(saved):
    scan = histograms.load(saved).histograms_2d[NAME]
    by_mass = np.sum(scan.counts, axis=1)
    own = np.searchsorted(scan.x_edges, np.log10(700)) - 1
    assert by_mass[own] > 15 and by_mass.argmax() == own  # the others are K0S and conversions


def test_the_bins_hold_the_chosen_pairs(saved):
    scan = histograms.load(saved).histograms_2d[NAME]
    masses = read_csv(saved.with_name("busca.masses.csv"))
    pairs = read_csv(saved.with_name("downstream_decays.vertices.csv"))
    rows = [(m["mass"], p["mass"], p["fd"]) for m, p in zip(masses, pairs) if float(m["mass"])]
    mass, as_pions, flight = np.array(rows, float).T
    assert mass == pytest.approx(as_pions, rel=1e-4)
    expected, *_ = np.histogram2d(np.log10(mass), np.log10(flight), (scan.x_edges, scan.y_edges))
    assert expected.tolist() == scan.counts and scan.outside == len(rows) - expected.sum()


def test_parts_of_a_run_add_up_to_the_whole(rossi, signal, saved, tmp_path):
    """In one process the run comes back after another; between processes the files are merged."""
    events = mdf.read(signal)
    other = events[0].copy()
    other.set_odin(run=2)
    parts = {"back": [*events[:60], other, *events[60:]], "a": events[:60], "b": events[60:]}
    found = {}
    for name, own in parts.items():
        file = mdf.write(tmp_path / f"{name}.mdf", own)
        rossi("replay", file, "--histograms", tmp_path / name, "--batch=25")
        found[name] = json.loads((tmp_path / name / "1.json").read_text())
    whole = json.loads(saved.read_text())["histograms_2d"]
    assert found["back"]["histograms_2d"] == whole
    assert combined([found["a"], found["b"]])["histograms_2d"] == whole


def test_crossings_without_both_beams_are_not_scanned(rossi, signal, tmp_path):
    events = mdf.read(signal)
    for event in events:
        event.set_odin(crossing_type=1)
    summary = rossi.json("replay", mdf.write(tmp_path / "in.mdf", events), "--histograms", tmp_path)
    assert not np.any(histograms.load(tmp_path / "1.json").histograms_2d[NAME].counts)
    assert summary["counts"]["downstream_tracking.tracks"] == 0

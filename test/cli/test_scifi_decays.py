"""Decays in the magnet, of tracks in the SciFi tracker alone."""

import numpy as np
import pytest
from conftest import read_csv

MASS = 1000
DECAY = f"X[mass=10GeV] -> (Y[mass={MASS}MeV,ctau=100mm] -> mu+ mu-) (Y -> mu+ mu-)"
SEQUENCE = """
from rossi import Menu, magnet
from rossi.functions import mass_as
from rossi.masses import MUON
menu = Menu()
menu.line("Pairs", magnet.scifi_pairs().define(dimuon=mass_as(MUON, MUON)))
"""


@pytest.fixture
def replay(rossi, simulated, tmp_path):
    (tmp_path / "my.py").write_text(SEQUENCE)

    def run(*options, polarity="down"):
        file = simulated("--decay", DECAY, "--events=100", "--pileup=0", f"--polarity={polarity}")
        return rossi.replay_made_up(file, "--sequence", tmp_path / "my.py", *options)

    return run


@pytest.mark.parametrize("polarity", ["down", "up"])
def test_true_pairs_peak_at_their_mass_and_fit_well(replay, tmp_path, polarity):
    replay("--tuple=Pairs", "--tuple-folder", tmp_path, polarity=polarity)
    rows = [row for row in read_csv(tmp_path / "Pairs.csv") if row["true_signal"] == "1"]
    mass, chi2, charge, z = np.array(
        [[row[key] for key in ("dimuon", "chi2", "charge", "z")] for row in rows], float
    ).T
    assert len(rows) > 15 and np.mean(charge == 0) > 0.9
    assert np.median(abs(mass - MASS)) < 0.1 * MASS
    assert 1 < np.median(chi2) < 4  # 2.4 for three degrees of freedom
    assert z.min() >= 2500 and 6000 < z.max() <= 8500


def test_an_event_with_too_many_free_seeds_is_flagged_and_has_no_pairs(replay):
    summary = replay("--set=scifi_pairs.max_seeds=1")
    assert summary["flags"]["oversized"] > 50 and summary["counts"]["scifi_pairs.pairs"] == 0

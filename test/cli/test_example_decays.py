"""The lines of examples/lines/, and decays with downstream tracks, on simulated events."""

import itertools
from collections import Counter

import awkward as ak
import numpy as np
import pytest
import rossi as package
from conftest import ROOT, read_csv
from rossi.analysis import studies
from rossi.masses import BS, D0, JPSI, K0S, KAON, MUON, PHI, PION

EXAMPLES = ROOT / "examples/lines"


def sample(simulated, decay, events):
    return simulated("--decay", decay, f"--events={events}", "--pileup=0")


def test_bs2jpsiphi_keeps_its_decay_with_peaks_at_the_three_masses(simulated):
    file = sample(simulated, "Bs0 -> (J/psi -> mu+ mu-) (phi -> K+ K-)", 300)
    events = package.trigger(file, EXAMPLES / "bs2jpsiphi.py")
    accepted = studies.accepted(events, "Hlt1Bs2JpsiPhi")
    assert accepted.mean() > 0.2
    assert studies.tos(events, "Hlt1Bs2JpsiPhi").sum() > 0.75 * accepted.sum()
    found = studies.candidates(events, "Hlt1Bs2JpsiPhi")
    assert ak.all(found.tracks.charge == np.array([[1, -1, 1, -1]]))
    assert np.median(studies.mass(found, MUON, MUON, KAON, KAON)) == pytest.approx(BS, abs=15)
    for tracks, own, peak, within in ((slice(2), MUON, JPSI, 15), (slice(2, 4), KAON, PHI, 3)):
        pairs = ak.with_field(found, found.tracks[:, tracks], "tracks")
        assert np.median(studies.mass(pairs, own, own)) == pytest.approx(peak, abs=within)


def test_d2k3pi_peaks_at_the_mass_of_the_d0(simulated):
    file = sample(
        simulated, "B- -> (D0 -> K- pi+ pi+ pi-) pi-", 400
    )  # far more pass than if prompt
    sequence = EXAMPLES / "d2k3pi.py"
    pointing = ("--set=Hlt1D2K3Pi.max_ip_chi2=1e9", "--set=Hlt1D2K3Pi.min_dira=0.99")
    found = studies.candidates(package.trigger(file, sequence, *pointing), "Hlt1D2K3Pi")
    offsets = abs(studies.mass(found, KAON, PION, PION, PION) - D0)
    assert len(found) > 20
    assert np.mean(offsets < 25) > 0.5  # a flat background would have a quarter there


def test_the_examples_join_the_standard_menu_and_change_no_other_line(rossi, beauty, tmp_path):
    names = sorted(path.stem for path in EXAMPLES.glob("*.py"))
    assert all(len((EXAMPLES / f"{name}.py").read_text().splitlines()) < 25 for name in names)
    head = f"import sys\nsys.path.append({str(EXAMPLES)!r})\nfrom hlt1_pp import menu\n"
    (tmp_path / "my.py").write_text(head + "".join(f"import {n}\n{n}.add(menu)\n" for n in names))
    alone, joined = (
        rossi.json("replay", beauty(), "--sequence", sequence)["lines"]
        for sequence in ("hlt1_pp", tmp_path / "my.py")
    )
    assert len(joined) == len(alone) + len(names) and alone.items() <= joined.items()


DOWNSTREAM = """
from rossi import Candidates, Menu, objects, reconstruction
from rossi.decays import combine
from rossi.variables import chi2, z
downstream = Candidates(reconstruction.downstream_fitted_tracks())
kaons = combine("KS0 -> pi+ pi-", downstream, max_doca=15, name="kaons")
menu = Menu()
menu.line("Kaons", kaons.where(z > 300, chi2 < 20))
menu.line("Standard", objects.downstream_pairs())
all_kaons = combine("KS0 -> pi+ pi-", downstream)
menu.line("Mixed", combine("X -> KS0 pi+ mu+", all_kaons, downstream, objects.tracks(), name="x"))
"""


@pytest.fixture(scope="module")
def downstream(rossi, simulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("downstream")
    (folder / "my.py").write_text(DOWNSTREAM)
    file = sample(simulated, "B0 -> (KS0 -> pi+ pi-) (KS0 -> pi+ pi-)", 150)
    tables = ("downstream_fit.tracks", "track_fit.tracks", "x.parts")
    options = ("--tuple=Kaons", "--tuple=Standard", *(f"--dump-table={name}" for name in tables))
    sequence = ("--sequence", folder / "my.py")
    rossi("replay", file, *sequence, *options, "--tuple-folder", folder, "--dump", folder)
    return lambda name: read_csv(folder / f"{name}.csv")


def test_downstream_tracks_are_followed_to_their_vertex(downstream):
    def masses(rows):
        return {(r["event"], frozenset((r["first"], r["second"]))): float(r["mass"]) for r in rows}

    own = masses(row for row in downstream("Kaons") if row["chosen"] == row["true_signal"] == "1")
    refitted = masses(downstream("Standard"))
    assert len(own) > 20
    assert np.median(list(own.values())) == pytest.approx(K0S, abs=6)
    assert np.median([abs(own[pair] - refitted[pair]) for pair in own if pair in refitted]) < 0.05


def test_long_and_downstream_tracks_of_one_row_number_are_two_particles(downstream):
    charges = {}
    for kind, table in (("downstream", "downstream_fit.tracks"), ("long", "track_fit.tracks")):
        for row in downstream(table):
            charges.setdefault((row["event"], kind), []).append(float(row["charge"]))
    expected = Counter()
    for (event, kind), own in charges.items():
        for plus, minus, third in itertools.permutations(own if kind == "downstream" else [], 3):
            expected[event] += (plus > minus) * charges.get((event, "long"), []).count(third)
    assert Counter(row["event"] for row in downstream("x.parts")) == +expected
    assert sum(expected.values()) > 100

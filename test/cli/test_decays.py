"""The particles of --decay: the PDG's names, and those that square brackets define."""

import math
from statistics import fmean

import mdf
import pytest
from test_simulate import invariant_mass, particles

LIGHT_MM_PER_PS = 0.299792458
OWN_CODE = 9900001


@pytest.fixture
def simulate(rossi, tmp_path):
    def run(decay, events):
        options = ("--events", events, "--pileup", 0, "--output", tmp_path / "a.mdf", "--force")
        rossi("simulate", "--decay", decay, *options)
        return mdf.read(tmp_path / "a.mdf")

    return run


def daughters_of(event, mother_pdg):
    return [p for p in particles(event) if p.signal and abs(p.mother_pdg) == mother_pdg]


@pytest.mark.parametrize(
    "decay",
    [
        "B(s)0 -> (J/psi(1S) -> mu+ mu-) (phi(1020) -> K+ K-) K(S)0",
        "B_s0 -> (J/psi -> mu+ mu-) (phi -> K+ K-) K_S0",
    ],
)
def test_other_names_give_the_same_events(simulate, decay):
    assert simulate(decay, 2) == simulate("Bs0 -> (J/psi -> mu+ mu-) (phi -> K+ K-) KS0", 2)


@pytest.mark.parametrize(
    "decay, code, mass",
    [
        ("Upsilon(2S) -> mu+ mu-", 100553, 10023.4),
        ("anti-Xi_b0 -> mu+ mu-", 5232, 5791.7),
        ("X[mass=2.5GeV, ctau=1cm] -> mu+ mu-", OWN_CODE, 2500),
        ("A'[mass=700,pdg=32] -> mu+ mu-", 32, 700),
        ("Z0[mass=20 GeV,tau=1] -> mu+ mu-", 23, 20000),
        ("B+ -> K+ (chi[mass=1GeV,lifetime=20ps] -> mu+ mu-)", OWN_CODE + 2, 1000),
        ("H0 -> (a[mass=9GeV] -> mu+ mu-) (a -> nu_e nu_e~)", OWN_CODE + 1, 9000),
    ],
)
def test_a_particle_has_its_mass_and_its_code_in_the_truth(simulate, decay, code, mass):
    pairs = [daughters_of(event, code) for event in simulate(decay, 8)]
    pairs = [pair for pair in pairs if len(pair) == 2]
    assert len(pairs) >= 3
    assert [invariant_mass(pair) for pair in pairs] == pytest.approx([mass] * len(pairs), rel=1e-3)


@pytest.mark.parametrize("life", ["ctau=15", "tau=0.05ns", "width=1.3155e-5eV"])
def test_a_particle_flies_as_far_as_its_lifetime_says(simulate, life):
    """It heads the signal too, which is what TOS goes by."""
    muons = [
        daughters[0]
        for event in simulate(f"X[mass=10GeV,{life}] -> mu+ mu-", 100)
        if (daughters := daughters_of(event, OWN_CODE))
    ]
    assert len(muons) > 90 and all(muon.ancestor_pdg == OWN_CODE for muon in muons)
    assert fmean(muon.decay_time for muon in muons) == pytest.approx(15 / LIGHT_MM_PER_PS, rel=0.4)
    for muon in muons:
        across = muon.decay_time * LIGHT_MM_PER_PS * muon.ancestor_pt / 10000
        assert math.hypot(muon.x, muon.y) == pytest.approx(across, abs=0.2)


def test_new_stable_particles_cross_the_detector_unseen_or_as_muons(simulate):
    events = simulate("Y[mass=30GeV] -> S+[mass=5GeV] S- N[mass=1GeV]", 30)
    signal = [p for event in events for p in particles(event) if p.signal]
    assert {p.pdg for p in signal} == {OWN_CODE + 1, -OWN_CODE - 1}
    assert all(p.charge * p.pdg > 0 for p in signal) and sum(p.long for p in signal) > 30
    made_in_matter = [p for e in events for p in particles(e) if abs(p.mother_pdg) > OWN_CODE]
    assert {p.pdg for p in made_in_matter} <= {11}


@pytest.mark.parametrize(
    "decay, cause",
    [
        ("X -> mu+ mu-", "Or define it: X[mass="),
        ("B0 -> K+ Pi-", "did you mean 'pi-'"),
        ("X[ctau=1] -> mu+ mu-", "the mass of X is not known"),
        ("X[mass=2.5] -> mu+ mu-", "X weighs 2 MeV"),
        ("X[mass=2.5gev] -> mu+ mu-", "'gev' is no unit of mass, which takes MeV"),
        ("X[mass=1GeV,ctau=1ns] -> mu+ mu-", "'ns' is no unit of ctau"),
        ("X[mass=nan] -> mu+ mu-", "mass takes a number from"),
        ("X[mass=1GeV,tau=-1] -> mu+ mu-", "tau takes a number from 0"),
        ("X[mass=1GeV,tau=1,ctau=1] -> mu+ mu-", "ctau repeats"),
        ("X[mass=1GeV,tau=1,width=1] -> mu+ mu-", "not both"),
        ("X[m=1GeV] -> mu+ mu-", "'m' is none of mass"),
        ("X[mass=1GeV -> mu+ mu-", "']' is missing"),
        ("X+[mass=1GeV,charge=-1] -> mu- pi0", "its charge is 1"),
        ("X[mass=1GeV,pdg=13] -> mu+ mu-", "is that of mu-"),
        ("B0 -> K0 f(0)(980)", "write (f(0)(980) -> ...)"),
        ("B0 -> K0 X[mass=1GeV,tau=1]", "X has no decays of its own"),
    ],
)
def test_a_bad_definition_is_refused_with_its_cause(rossi, tmp_path, decay, cause):
    options = ("--decay", decay, "--output", tmp_path / "a.mdf")
    assert cause in rossi("simulate", *options, status=2).stderr

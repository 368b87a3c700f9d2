"""Collisions of beam 1 with the gas in the storage cell (SMOG2), upstream of the pp region."""

from rossi import masses, objects
from rossi.functions import between, both, count, either, mass_as, near
from rossi.lines import routing
from rossi.lines.hadrons import is_d0_to_k_pi
from rossi.lines.muons import DIMUON_MASS, OPPOSITE_CHARGES, dimuons, tag_and_probe
from rossi.lines.setup import GAS_CELL, AddLine, Setup, adder
from rossi.lines.strange import FLIGHT_ALONG_BEAM, LAMBDA_MASS
from rossi.masses import PROTON
from rossi.menu import Menu
from rossi.units import GeV, MeV, mm
from rossi.variables import (
    beam1,
    beam2,
    chi2,
    dira,
    doca,
    fd_chi2,
    first,
    flight_eta,
    flight_rho,
    ghost_score,
    ip,
    ip_chi2,
    is_muon,
    mass,
    muon,
    n_hits,
    ndf,
    p,
    pt,
    pv_z,
    second,
    z,
)

MAIN = [routing.GAS_CELL]
FROM_CELL = between(pv_z, *GAS_CELL)
IN_CELL = between(z, *GAS_CELL)
GOOD_HADRON = (p > 3 * GeV) & (chi2 / ndf < 7.5) & (ghost_score < 0.3)


def add_hadrons(line: AddLine) -> None:
    tracks = objects.tracks().where(FROM_CELL, p > 5 * GeV, chi2 / ndf < 4.5, ghost_score < 0.3)
    line("Hlt1SMOG2SingleTrackVeryHighPt", tracks.where(pt > 5 * GeV), routing_bits=MAIN)
    line("Hlt1SMOG2SingleTrackHighPt", tracks.where(pt > 3 * GeV), prescale=0.1, routing_bits=MAIN)

    displaced = objects.displaced_pairs().where(
        IN_CELL,
        FROM_CELL,
        OPPOSITE_CHARGES,
        doca < 0.2 * mm,
        chi2 < 20,
        fd_chi2 > 25,
        between(flight_eta, 2, 6),
        both((pt > 500 * MeV) & (ip_chi2 > 7) & GOOD_HADRON),
        either(pt > 800 * MeV),
    )
    line("Hlt1SMOG2D2Kpi", displaced.where(is_d0_to_k_pi(100 * MeV)), routing_bits=MAIN)
    line("Hlt1SMOG22BodyGeneric", displaced, prescale=0.3)

    prompt = objects.prompt_pairs().where(IN_CELL, chi2 < 15, both(GOOD_HADRON))
    line("Hlt1SMOG22BodyGenericPrompt", prompt, prescale=0.01)
    charmonium = prompt.where(
        both((pt > 1 * GeV) & (p > 25 * GeV)),
        near(mass_as(PROTON, PROTON), masses.ETA_C, 150 * MeV),
    )
    line("Hlt1SMOG2etacTopp", charmonium, routing_bits=MAIN)


def add_strange(line: AddLine) -> None:
    v0 = objects.v0_pairs().where(FROM_CELL, chi2 < 10, z < 650 * mm)
    kaons = v0.where(ip < 0.3 * mm, near(mass, masses.K0S, 30 * MeV), both(ip_chi2 > 100))
    line("Hlt1SMOG2KsTopipi", kaons, prescale=0.3, routing_bits=MAIN)
    lambdas = v0.where(
        pt > 500 * MeV,
        doca < 0.5 * mm,
        fd_chi2 > 180,
        FLIGHT_ALONG_BEAM > 12 * mm,
        flight_rho > 2 * mm,
        dira > 0.99985,
        first((pt > 450 * MeV) & (ip > 0.08 * mm) & (ip_chi2 > 16)),
        second((pt > 150 * MeV) & (ip > 0.2 * mm) & (ip_chi2 > 42)),
        LAMBDA_MASS < 1140 * MeV,
    )
    line("Hlt1SMOG2L0Toppi", lambdas, routing_bits=MAIN)


def add_muons(line: AddLine, setup: Setup) -> None:
    muons = objects.tracks().where(
        FROM_CELL, is_muon, pt > 1.25 * GeV, p > 5 * GeV, muon.chi2 < 1.8
    )
    line("Hlt1SMOG2SingleMuon", muons, routing_bits=MAIN)
    pairs = dimuons(setup).where(
        IN_CELL,
        OPPOSITE_CHARGES,
        doca < 0.5 * mm,
        chi2 < 25,
        both((pt > 500 * MeV) & (p > 3 * GeV) & (chi2 / ndf < 11)),
    )
    line("Hlt1SMOG2DiMuonHighMass", pairs.where(DIMUON_MASS > 2.7 * GeV), routing_bits=MAIN)
    line("Hlt1SMOG2DisplacedDiMuon", pairs.where(FROM_CELL, fd_chi2 > 100))

    jpsi = objects.prompt_pairs().where(
        IN_CELL, chi2 < 15, near(DIMUON_MASS, masses.JPSI, 200 * MeV)
    )
    for name, tag_charge in (("Pos", 1), ("Neg", -1)):
        tagged = jpsi.where(tag_and_probe(muon.chi2 < 1.8, GOOD_HADRON, tag_charge))
        line(f"Hlt1SMOG2JPsiToMuMuTaP_{name}Tag", tagged)


def add_unbiased(line: AddLine) -> None:
    """These need no primary vertex."""
    from_cell = objects.velo_tracks().where(IN_CELL, n_hits >= 12, name="velo_tracks_from_cell")
    line("Hlt1SMOG2MinimumBias", from_cell, prescale=3e-5)
    beam1_alone = objects.events().where(beam1, ~beam2)
    line("Hlt1SMOG2BENoBias", beam1_alone, prescale=3e-4)
    few_tracks = between(count(objects.velo_tracks(), "velo_tracks"), 0, 6)
    line("Hlt1SMOG2PassThroughLowMult5", beam1_alone.where(few_tracks), prescale=0.1)


def add(menu: Menu, setup: Setup) -> None:
    line = adder(menu, setup.gas_collision())
    add_hadrons(line)
    add_strange(line)
    if setup.muon_system:
        add_muons(line, setup)
    add_unbiased(adder(menu, setup.any_crossing()))

"""Decays in the magnet, of tracks in the SciFi tracker alone, which LHCb calls T tracks."""

from rossi import magnet
from rossi.candidates import Candidates
from rossi.functions import between, both, named
from rossi.lines import busca
from rossi.lines.muons import DIMUON_MASS, OPPOSITE_CHARGES, SAME_CHARGES
from rossi.lines.setup import AddLine, Setup, adder
from rossi.lines.strange import LAMBDA_MASS
from rossi.menu import Menu
from rossi.units import GeV, MeV, mm
from rossi.variables import chi2, doca, first, flight_rho, mass, p, pt, second, z


def add_strange(line: AddLine, pairs: Candidates) -> None:
    hard = pairs.where(OPPOSITE_CHARGES, pt > 3 * GeV, flight_rho > 250 * mm, chi2 < 8)
    kaons = hard.where(both(p > 8 * GeV), between(mass, 400 * MeV, 650 * MeV))
    line("Hlt1TTrackKs2PiPi", kaons, prescale=1 / 160)
    asymmetry = named("asymmetry", (first.p - second.p) / (first.p + second.p))
    lambdas = hard.where(asymmetry > 0.49, LAMBDA_MASS < 1250 * MeV)
    line("Hlt1TTrackLambda2PPi", lambdas, prescale=1 / 580)


def add_dimuons(line: AddLine, pairs: Candidates) -> None:
    muons = pairs.where(pt > 2420 * MeV, both(magnet.stub_distance() < 4), name="scifi_dimuons")
    kinds = {
        "High": muons.where(pt > 3414 * MeV, both(p > 8.5 * GeV), DIMUON_MASS > 1.5 * GeV),
        "Low": muons.where(flight_rho > 250 * mm, first.p > 8.5 * GeV, DIMUON_MASS < 1.5 * GeV),
    }
    for kind, dimuons in kinds.items():
        name = f"Hlt1TTrack{kind}MassDiMuonDisplaced"
        line(name, dimuons.where(OPPOSITE_CHARGES))
        line(f"{name}SameSign", dimuons.where(SAME_CHARGES), prescale=0.02)


def add(menu: Menu, setup: Setup) -> None:
    line = adder(menu, setup.colliding())
    pairs = magnet.scifi_pairs().where(
        flight_rho > 150 * mm,
        z > 2600 * mm,  # pairs from further upstream gather where the search ends
        doca < 25 * mm,
        name="magnet_pairs",
    )
    add_strange(line, pairs)
    if setup.muon_system:
        add_dimuons(line, pairs)
    busca.scan(menu, "busca_magnet", pairs.where(OPPOSITE_CHARGES), requires=setup.colliding())

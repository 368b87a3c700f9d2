"""Clean decays and tracks for aligning the trackers, the muon stations and the RICH mirrors."""

from rossi import objects
from rossi.functions import between, both
from rossi.lines import routing
from rossi.lines.hadrons import D0_CTAU, is_d0_to_k_pi
from rossi.lines.muons import DIMUON_MASS, GOOD_MUON, OPPOSITE_CHARGES, dimuons
from rossi.lines.setup import IN_PP_REGION, AddLine, Setup, adder
from rossi.menu import Menu
from rossi.units import GeV, MeV, mm
from rossi.variables import chi2, dira, doca, eta, fd_chi2, flight_eta, ip, ndf, p, phi, pt


def add_d0(line: AddLine) -> None:
    d0 = objects.displaced_pairs().where(
        pt > 2 * GeV,
        dira > 0.9995,
        OPPOSITE_CHARGES,
        doca < 0.1 * mm,
        chi2 < 10,
        between(flight_eta, 2, 5),
        D0_CTAU > 0.14 * mm,
        IN_PP_REGION,
        both((pt > 1 * GeV) & (p > 3 * GeV) & (ip > 0.07 * mm)),
        is_d0_to_k_pi(60 * MeV),
    )
    line("Hlt1D2KPiAlignment", d0, prescale=0.002, routing_bits=[routing.TRACKER_ALIGNMENT])


def add_dimuons(line: AddLine, setup: Setup) -> None:
    pairs = dimuons(setup).where(OPPOSITE_CHARGES, doca < 0.2 * mm, chi2 < 10, IN_PP_REGION)
    jpsi = pairs.where(
        pt > 2 * GeV,
        fd_chi2 > 5,
        dira > 0.9995,
        both((pt > 1 * GeV) & (p > 6 * GeV) & (ip > 0.07 * mm)),
        between(DIMUON_MASS, 2996 * MeV, 3196 * MeV),
    )
    bits = [routing.TRACKER_ALIGNMENT, routing.MUON_ALIGNMENT]
    line("Hlt1DiMuonJpsiMassAlignment", jpsi, routing_bits=bits)
    upsilon = pairs.where(
        both((pt > 2 * GeV) & (p > 6 * GeV) & GOOD_MUON), between(DIMUON_MASS, 9 * GeV, 11 * GeV)
    )
    bits = [routing.TRACKER_ALIGNMENT, routing.UPSILON_ALIGNMENT]
    line("Hlt1UpsilonAlignment", upsilon, routing_bits=bits)


def add_mirrors(line: AddLine) -> None:
    """Fast tracks whose light falls on the outermost mirrors, which few tracks reach."""
    rich1 = objects.tracks().where(
        between(eta, 1.60, 2.04),
        p > 30 * GeV,
        pt > 500 * MeV,
        chi2 / ndf < 6,
        between(abs(phi), 0.50, 0.80) | between(abs(phi), 2.30, 2.65),
    )
    line("Hlt1RICH1Alignment", rich1, routing_bits=[routing.RICH1_MIRRORS])
    rich2 = objects.tracks().where(
        between(eta, 2.65, 2.80),
        p > 60 * GeV,
        pt > 500 * MeV,
        chi2 / ndf < 2,
        between(abs(phi), 0.55, 0.65) | between(abs(phi), 2.49, 2.59),
    )
    line("Hlt1RICH2Alignment", rich2, routing_bits=[routing.RICH2_MIRRORS])


def add(menu: Menu, setup: Setup) -> None:
    line = adder(menu, setup.colliding())
    add_d0(line)
    if setup.muon_system:
        add_dimuons(line, setup)
    add_mirrors(line)

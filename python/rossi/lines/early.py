"""Lines of LHCb's first years, which its menu of 2026 has left out."""

from rossi import objects
from rossi.functions import between, both, count, mass_as, minimum, named
from rossi.lines import routing
from rossi.lines.electrons import GOOD_ELECTRON
from rossi.lines.hadrons import is_d0_to_k_pi, two_track_pairs
from rossi.lines.muons import DIMUON_MASS, GOOD_MUON, OPPOSITE_CHARGES, dimuons
from rossi.lines.setup import FROM_PP_REGION, IN_PP_REGION, AddLine, Setup, adder
from rossi.masses import KAON, PION
from rossi.menu import Menu
from rossi.units import GeV, MeV, mm
from rossi.variables import (
    chi2,
    corrected_pt,
    doca,
    flight_eta,
    ghost_score,
    ip_chi2,
    p,
    pt,
    score,
)


def add_charm(line: AddLine) -> None:
    """A whole D0, or two tracks of a charm decay to more. Soft pairs need a lower score."""
    lightest = named("k_pi_mass", minimum(mass_as(KAON, PION), mass_as(PION, KAON)))
    pairs = two_track_pairs().where(
        (score > 0.8) | (pt < 1.5 * GeV) & (score > 0.4),
        both((pt > 250 * MeV) & (p > 2 * GeV)),
        (lightest < 1830 * MeV) | is_d0_to_k_pi(100 * MeV),
    )
    line("Hlt1TwoTrackMVACharmXSec", pairs)


def add_leptons(line: AddLine) -> None:
    """Any two, with no common vertex."""
    is_lepton = GOOD_MUON & (pt > 1 * GeV) | GOOD_ELECTRON & (corrected_pt > 1 * GeV)
    leptons = objects.tracks().where(
        is_lepton, ip_chi2 > 7.4, ghost_score < 0.5, FROM_PP_REGION, name="displaced_leptons"
    )
    line("Hlt1DisplacedLeptons", leptons.where(count(leptons) >= 2))


def add_alignment(line: AddLine, setup: Setup) -> None:
    pairs = dimuons(setup).where(OPPOSITE_CHARGES, IN_PP_REGION)
    bits = [routing.TRACKER_ALIGNMENT, routing.MUON_ALIGNMENT]
    heavy = pairs.where(
        doca < 0.2 * mm, chi2 < 25, both((pt > 300 * MeV) & (p > 6 * GeV)), DIMUON_MASS > 9 * GeV
    )
    line("Hlt1DiMuonHighMassAlignment", heavy, routing_bits=bits)
    displaced = pairs.where(
        chi2 < 6,
        between(flight_eta, 2, 5),
        both((pt > 500 * MeV) & (ip_chi2 > 6)),
        DIMUON_MASS > 2.7 * GeV,
    )
    line("Hlt1DisplacedDiMuonAlignment", displaced, routing_bits=bits)


def add(menu: Menu, setup: Setup) -> None:
    line = adder(menu, setup.colliding())
    add_charm(line)
    if setup.muon_system:
        add_alignment(line, setup)
    if setup.muon_system and setup.calorimeter:
        add_leptons(line)

"""Single electrons, dielectrons, and an electron with a muon."""

from rossi import algorithms as alg
from rossi import objects, reconstruction
from rossi.candidates import Candidates
from rossi.functions import between, both, named, pair_mass
from rossi.lines.muons import GOOD_MUON, MAIN, NO_CLONES, OPPOSITE_CHARGES, SAME_CHARGES
from rossi.lines.setup import FROM_PP_REGION, IN_PP_REGION, PP_REGION_START, AddLine, Setup, adder
from rossi.lines.strange import FLIGHT_ALONG_BEAM
from rossi.masses import ELECTRON
from rossi.menu import Menu
from rossi.units import GeV, MeV, mm
from rossi.variables import (
    brem_energy,
    chi2,
    corrected_pt,
    doca,
    electron,
    eta,
    first,
    flight_rho,
    ip,
    ip_chi2,
    is_electron,
    mass,
    ndf,
    p,
    pt,
    second,
    z,
)

CORRECTED_P = p + brem_energy
DIELECTRON_MASS = pair_mass(first(CORRECTED_P), ELECTRON, second(CORRECTED_P), ELECTRON)
GOOD_ELECTRON = electron.score > 0.7
TIGHT_VERTEX = (doca < 0.082 * mm) & (chi2 < 7.4) & IN_PP_REGION


def add_single(line: AddLine) -> None:
    electrons = objects.tracks().where(
        GOOD_ELECTRON, chi2 / ndf < 3, FROM_PP_REGION, name="Hlt1TrackElectronMVA_tracks"
    )
    boundary = alg.one_track_line(
        tracks=electrons.table,
        among=electrons.chosen,
        electrons=reconstruction.electron_ids(),
        alpha_mev=1320 * MeV,
        x0_mev=1 * GeV,
        min_ip_chi2=3,
        name="Hlt1TrackElectronMVA",
    )
    line("Hlt1TrackElectronMVA", boundary.selected, routing_bits=MAIN)
    hard = objects.tracks().where(
        corrected_pt > 12.5 * GeV, is_electron, chi2 / ndf < 100, z > PP_REGION_START
    )
    line("Hlt1SingleHighPtElectron", hard, routing_bits=MAIN)


def add_dielectrons(line: AddLine, pairs: Candidates, prompt_prescale: float) -> None:
    displaced = both((ip_chi2 > 7.44) & GOOD_ELECTRON & (corrected_pt > 380 * MeV))
    line("Hlt1DiElectronDisplaced", pairs.where(OPPOSITE_CHARGES, TIGHT_VERTEX, displaced))

    heavy = pairs.where(
        doca < 0.2 * mm,
        both((pt > 1.5 * GeV) & (p > 14 * GeV) & (eta < 5)),
        between(DIELECTRON_MASS, 8 * GeV, 140 * GeV),
    )
    line("Hlt1DiElectronHighMass", heavy.where(OPPOSITE_CHARGES))
    line("Hlt1DiElectronHighMass_SS", heavy.where(SAME_CHARGES))

    light = pairs.where(pt > 1 * GeV, TIGHT_VERTEX, between(DIELECTRON_MASS, 5 * MeV, 300 * MeV))
    kinds = {
        "Prompt": both((corrected_pt > 500 * MeV) & (electron.score > 0.94)),
        "Displaced": both((ip_chi2 > 4) & (electron.score > 0.73)),
    }
    for kind, tracks in kinds.items():
        prescale = prompt_prescale if kind == "Prompt" else 1
        line(
            f"Hlt1DiElectronLowMass_{kind}",
            light.where(OPPOSITE_CHARGES, tracks),
            prescale=prescale,
        )
        line(f"Hlt1DiElectronLowMass_{kind}_SS", light.where(SAME_CHARGES, tracks), prescale=0.02)


def add_soft_dielectrons(line: AddLine, pairs: Candidates) -> None:
    """From strange decays, far from the beam."""
    strange = pairs.where(
        OPPOSITE_CHARGES,
        doca < 0.1 * mm,
        both(ip > 1.4 * mm),
        flight_rho > 3 * mm,
        between(z, -375 * mm, 635 * mm),
        FLIGHT_ALONG_BEAM > 0 * mm,
        ip / FLIGHT_ALONG_BEAM < 0.0045,
        NO_CLONES,
        DIELECTRON_MASS < 800 * MeV,
        ~between(named("pion_mass", mass), 483 * MeV, 513 * MeV),  # K0S
    )
    line("Hlt1DiElectronSoft", strange)


def add(menu: Menu, setup: Setup) -> None:
    line = adder(menu, setup.colliding())
    add_single(line)
    dielectrons = setup.lepton_pairs().where(both(is_electron), name="dielectrons")
    add_dielectrons(line, dielectrons, setup.thresholds.prompt_dielectron_prescale)
    add_soft_dielectrons(line, dielectrons)
    if setup.muon_system:
        mixed = setup.lepton_pairs().where(
            OPPOSITE_CHARGES,
            TIGHT_VERTEX,
            both((ip_chi2 > 7.44) & (pt > 500 * MeV)),
            first(GOOD_MUON) & second(GOOD_ELECTRON) | second(GOOD_MUON) & first(GOOD_ELECTRON),
        )
        line("Hlt1MuonElectronDisplaced", mixed)

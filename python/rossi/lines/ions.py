"""Lead-lead collisions, which range from two tracks to more than the trackers can resolve."""

from rossi import objects, reconstruction
from rossi.functions import between, both, count
from rossi.lines import routing
from rossi.lines.muons import DIMUON_MASS, OPPOSITE_CHARGES, dimuons
from rossi.lines.setup import FROM_PP_REGION, PP_REGION_START, AddLine, Setup, adder
from rossi.menu import Menu
from rossi.units import GeV, MeV, mm
from rossi.variables import beam1, beam2, chi2, doca, et, pt, velo_open, z

MAIN = [routing.MAIN_PHYSICS]
MAX_ULTRAPERIPHERAL_TRACKS, MAX_ULTRAPERIPHERAL_CLUSTERS = 8, 10
# The busiest events overflow the trackers, which then have no hits at all. Other detectors tell.
MIN_CENTRAL_MUON_HITS = 8000


def add_hadronic(menu: Menu, setup: Setup) -> None:
    """The rate is low enough to keep them all. The busiest are kept without being tracked."""
    pvs = objects.primary_vertices().where(z > PP_REGION_START)
    menu.line("Hlt1HeavyIonPbPbHadronic", pvs, requires=setup.colliding(), routing_bits=MAIN)
    in_cell = setup.gas_collision()
    menu.line("Hlt1HeavyIonPbSMOGHadronic", in_cell, routing_bits=[routing.GAS_CELL])
    colliding = objects.events().where(beam1, beam2, ~velo_open, name="both_beams").selected
    muon_hits = count(reconstruction.muon_hits(), "muon_hits")
    crowded = objects.events().where(muon_hits > MIN_CENTRAL_MUON_HITS, name="crowded").selected
    central = colliding & (~setup.quiet_events() | crowded)
    menu.line("Hlt1HeavyIonPbPbCentral", central, routing_bits=MAIN)
    hard = objects.tracks().where(pt > 4 * GeV, FROM_PP_REGION)
    menu.line("Hlt1HeavyIonPbPbHardTrack", hard, requires=setup.colliding())


def add_ultraperipheral(line: AddLine, setup: Setup) -> None:
    """The ions pass each other, and only their fields collide."""
    line("Hlt1HeavyIonPbPbUPCMB", objects.tracks().where(pt > 100 * MeV), routing_bits=MAIN)
    pairs = dimuons(setup).where(
        OPPOSITE_CHARGES, doca < 0.5 * mm, chi2 < 25, both(pt > 400 * MeV), DIMUON_MASS > 2 * GeV
    )
    line("Hlt1HeavyIonPbPbUPCDiMuon", pairs, routing_bits=MAIN)
    photons = objects.clusters().where(et > 800 * MeV, name="ultraperipheral_photons")
    line("Hlt1HeavyIonPbPbUPCPhoton", photons.where(between(count(photons), 0, 4)), prescale=0.2)
    diphotons = objects.photon_pairs(
        min_et=500 * MeV, min_seed_share=0.5, min_mass=1.3 * GeV, max_mass=100 * GeV
    )
    line("Hlt1HeavyIonPbPbUPCDiPhoton", diphotons.where(pt < 2 * GeV), routing_bits=MAIN)


def add(menu: Menu, setup: Setup) -> None:
    add_hadronic(menu, setup)
    few = count(reconstruction.velo_tracks(), "velo_tracks") <= MAX_ULTRAPERIPHERAL_TRACKS
    dark = count(reconstruction.ecal_clusters(), "clusters") <= MAX_ULTRAPERIPHERAL_CLUSTERS
    nearly_empty = objects.events().where(few, dark, name="nearly_empty").selected
    add_ultraperipheral(adder(menu, setup.colliding() & nearly_empty), setup)

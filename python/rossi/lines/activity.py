"""Something in one detector, with no need of beams, a vertex or a momentum."""

from rossi import objects, reconstruction
from rossi.candidates import Candidates
from rossi.lines import routing
from rossi.menu import Menu
from rossi.units import GeV
from rossi.variables import bend, chi2, energy, n_hits

MAX_STRAIGHT_BEND_PER_MM = 2e-7  # a sagitta of 0.15 mm in the SciFi tracker


def add(menu: Menu, prescale: float = 1) -> None:
    velo = objects.velo_tracks().where(n_hits >= 4)
    scifi = Candidates(reconstruction.scifi_seeds()).where(abs(bend) < MAX_STRAIGHT_BEND_PER_MM)
    muon = Candidates(reconstruction.muon_stubs()).where(chi2 < 10)
    ecal = objects.clusters().where(energy > 1 * GeV)
    for name, candidates, bits in (
        ("Hlt1VeloTrack", velo, [routing.VELO_ALIGNMENT]),
        ("Hlt1StraightSciFiTrack", scifi, [routing.TRACKER_ALIGNMENT]),
        ("Hlt1OneMuonTrackLine", muon, [routing.MUON_ALIGNMENT]),
        ("Hlt1EcalCluster", ecal, []),
    ):
        menu.line(name, candidates, prescale=prescale, routing_bits=bits)

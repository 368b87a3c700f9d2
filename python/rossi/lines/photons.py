"""Photons and jets, and the pi0 that calibrate the calorimeter."""

from rossi import objects, reconstruction
from rossi.candidates import Candidates
from rossi.functions import count, maximum, minimum, named, threshold
from rossi.lines import routing
from rossi.lines.setup import AddLine, Setup, adder
from rossi.menu import Menu
from rossi.units import GeV, MeV
from rossi.variables import et, eta, pt, regions, seed_share

OUTER, MIDDLE, INNER = range(3)  # the calorimeter's regions


def add_photons(line: AddLine) -> None:
    heavy = objects.photon_pairs(
        min_et=2.8 * GeV, min_seed_share=0.6, min_mass=4.2 * GeV, max_mass=21 * GeV
    )
    line(
        "Hlt1DiPhotonHighMass", heavy.where(named("sum_et", et[0] + et[1]) > 6 * GeV, pt > 3 * GeV)
    )
    line("Hlt1SingleHighEtCluster", objects.clusters().where(et > 20 * GeV, seed_share > 0.5))


def add_jets(line: AddLine) -> None:
    jets = Candidates(reconstruction.jets())
    for least, prescale in ((15, 0.001), (30, 0.05), (50, 0.1), (100, 1)):
        line(f"Hlt1ConeJet{least}GeV", jets.where(pt > least * GeV), prescale=prescale)


def add_pi0(line: AddLine) -> None:
    pairs = objects.photon_pairs(min_et=400 * MeV, min_seed_share=0.7, max_mass=500 * MeV)
    pi0 = pairs.where(pt > threshold("pt_per_eta", 200 * MeV) * (10 - eta))
    for name, one, other, prescale in (
        ("Inner", INNER, INNER, 0.035),
        ("MiddleInnerMixed", MIDDLE, INNER, 0.06),
        ("Middle", MIDDLE, MIDDLE, 0.05),
        ("MiddleOuterMixed", OUTER, MIDDLE, 0.06),
        ("Outer", OUTER, OUTER, 0.06),
    ):
        there = minimum(regions[0], regions[1]) == one, maximum(regions[0], regions[1]) == other
        bits = [routing.PI0_CALIBRATION]
        line(f"Hlt1Pi02GammaGamma{name}", pi0.where(*there), prescale=prescale, routing_bits=bits)


def add(menu: Menu, setup: Setup) -> None:
    line = adder(menu, setup.colliding())
    add_photons(line)
    add_jets(line)
    one_pv = objects.events().where(count(objects.primary_vertices()) == 1, name="one_pv")
    add_pi0(adder(menu, setup.colliding() & one_pv.selected))

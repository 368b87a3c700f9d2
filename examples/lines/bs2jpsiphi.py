"""Bs0 -> J/psi phi, to two muons and two kaons. `add(menu)` gives the line to any other menu."""

from rossi import Menu, objects
from rossi.decays import combine
from rossi.functions import near
from rossi.lines import Setup
from rossi.masses import BS, JPSI, PHI
from rossi.units import MeV, mm
from rossi.variables import ip_chi2, is_muon, mass, pt


def add(menu: Menu) -> None:
    muons, kaons = objects.tracks().where(is_muon), objects.tracks().where(pt > 250 * MeV)
    jpsi = combine("J/psi -> mu+ mu-", muons, max_doca=0.2 * mm).where(near(mass, JPSI, 120 * MeV))
    phi = combine("phi -> K+ K-", kaons, max_doca=0.2 * mm, max_mass=PHI + 30 * MeV)
    bs = combine("Bs0 -> J/psi phi", jpsi, phi, max_chi2=25).where(near(mass, BS, 150 * MeV))
    with_jpsi = Setup().colliding() & jpsi.selected  # other events are spared the phi
    menu.line("Hlt1Bs2JpsiPhi", bs.where(ip_chi2 < 25), requires=with_jpsi)


menu = Menu()
add(menu)

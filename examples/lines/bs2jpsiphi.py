"""Bs0 -> J/psi phi, to two muons and two kaons. `add(menu)` gives the line to any other menu."""

from rossi import Menu, objects
from rossi.decays import combine
from rossi.functions import near
from rossi.masses import BS, JPSI, PHI
from rossi.units import MeV, mm
from rossi.variables import chi2, ip_chi2, is_muon, mass, pt


def add(menu: Menu) -> None:
    muons = objects.tracks().where(is_muon, pt > 300 * MeV)
    kaons = objects.tracks().where(pt > 250 * MeV)
    jpsi = combine("J/psi -> mu+ mu-", muons, max_doca=0.2 * mm)
    phi = combine("phi -> K+ K-", kaons, max_doca=0.2 * mm, max_mass=PHI + 20 * MeV)
    bs = combine("Bs0 -> J/psi phi", jpsi.where(near(mass, JPSI, 100 * MeV)), phi)
    menu.line("Hlt1Bs2JpsiPhi", bs.where(near(mass, BS, 150 * MeV), chi2 < 25, ip_chi2 < 25))


menu = Menu()
add(menu)

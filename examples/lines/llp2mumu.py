"""A long-lived particle that decays to two muons, in the VELO or behind it, at any mass."""

from rossi import Menu, objects
from rossi.decays import combine
from rossi.lines import Setup
from rossi.units import GeV, mm
from rossi.variables import chi2, dira, ip, sum_pt, z


def add(menu: Menu) -> None:
    muons = objects.long_lived_muons(in_pairs=True)
    dimuons = combine("X -> mu+ mu-", muons, max_doca=30 * mm, name="long_lived_dimuons")
    vertices = dimuons.where(sum_pt > 1.5 * GeV, chi2 < 100, z < 2400 * mm)  # before the UT
    pointing = vertices.where(ip < 15 * mm, dira > 0.99)  # loosely: it may come from a B decay
    menu.line("Hlt1LongLived2MuMu", pointing, requires=Setup().colliding())


menu = Menu()
add(menu)

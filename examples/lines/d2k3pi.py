"""D0 -> K- pi+ pi+ pi-, and its conjugate. `add(menu)` gives the line to any other menu."""

from rossi import Menu, objects
from rossi.decays import combine
from rossi.masses import D0
from rossi.units import GeV, MeV, mm
from rossi.variables import dira, fd_chi2, ghost_score, ip_chi2, pt


def add(menu: Menu) -> None:
    hadrons = objects.tracks().where(pt > 250 * MeV, ip_chi2 > 4, ghost_score < 0.5)
    d0 = combine(
        "D0 -> K- pi+ pi+ pi-", hadrons, max_doca=0.15 * mm, max_chi2=20,
        min_mass=D0 - 80 * MeV, max_mass=D0 + 80 * MeV,
    )  # fmt: skip
    menu.line("Hlt1D2K3Pi", d0.where(pt > 2 * GeV, fd_chi2 > 40, dira > 0.9998, ip_chi2 < 16))


menu = Menu()
add(menu)

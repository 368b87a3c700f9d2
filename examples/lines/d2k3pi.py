"""D0 -> K- pi+ pi+ pi-, and its conjugate. `add(menu)` gives the line to any other menu."""

from rossi import Menu, objects
from rossi.decays import combine
from rossi.lines import Setup
from rossi.masses import D0
from rossi.units import GeV, MeV, mm
from rossi.variables import dira, fd_chi2, ip_chi2, pt


def add(menu: Menu) -> None:
    hadrons = objects.tracks().where(pt > 250 * MeV, ip_chi2 > 6)
    d0 = combine(
        "D0 -> K- pi+ pi+ pi-", hadrons, max_doca=0.2 * mm, max_chi2=20,
        min_mass=D0 - 100 * MeV, max_mass=D0 + 100 * MeV, name="d2k3pi",
    )  # fmt: skip
    flying = d0.where(pt > 1.5 * GeV, fd_chi2 > 30, dira > 0.9998, ip_chi2 < 12)
    menu.line("Hlt1D2K3Pi", flying, requires=Setup().colliding())


menu = Menu()
add(menu)

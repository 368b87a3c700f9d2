"""K0S and Lambda that decay behind the VELO."""

from rossi import objects
from rossi.functions import between, both
from rossi.lines.setup import FROM_PP_REGION, AddLine, Setup, adder
from rossi.lines.strange import LAMBDA_MASS
from rossi.menu import Menu
from rossi.units import GeV, MeV, mm
from rossi.variables import chi2, detachment, flight_eta, ip, mass, p, pt, signal, z


def add_hard_kaons(line: AddLine) -> None:
    hard = objects.downstream_pairs().where(
        pt > 3.5 * GeV,
        between(mass, 400 * MeV, 600 * MeV),
        between(flight_eta, 2, 4.2),
        chi2 < 20,
        z > 400 * mm,
        FROM_PP_REGION,
        both((pt > 550 * MeV) & (p > 5 * GeV) & (ip > 1 * mm)),
    )
    line("Hlt1DownstreamTwoTrackKs", hard)


def add(menu: Menu, setup: Setup) -> None:
    line = adder(menu, setup.colliding())
    pairs = objects.downstream_pairs()
    kaons = pairs.where(signal > 0.55, between(mass, 417.6 * MeV, 577.6 * MeV))
    lambdas = pairs.where(signal > 0.5, between(LAMBDA_MASS, 1090.7 * MeV, 1140.7 * MeV))
    for name, decays in (("KsToPiPi", kaons), ("LambdaToPPi", lambdas)):
        line(f"Hlt1Downstream{name}", decays.where(detachment > 0.9))
        line(f"Hlt1DownstreamPrompt{name}", decays, postscale=0.001)
    if setup.extended:
        add_hard_kaons(line)

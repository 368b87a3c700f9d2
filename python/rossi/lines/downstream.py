"""K0S and Lambda that decay behind the VELO."""

from rossi import objects
from rossi.functions import between
from rossi.lines.setup import Setup, adder
from rossi.lines.strange import LAMBDA_MASS
from rossi.menu import Menu
from rossi.units import MeV
from rossi.variables import detachment, mass, signal


def add(menu: Menu, setup: Setup) -> None:
    line = adder(menu, setup.colliding())
    pairs = objects.downstream_pairs()
    kaons = pairs.where(signal > 0.55, between(mass, 417.6 * MeV, 577.6 * MeV))
    lambdas = pairs.where(signal > 0.5, between(LAMBDA_MASS, 1090.7 * MeV, 1140.7 * MeV))
    for name, decays in (("KsToPiPi", kaons), ("LambdaToPPi", lambdas)):
        line(f"Hlt1Downstream{name}", decays.where(detachment > 0.9))
        line(f"Hlt1DownstreamPrompt{name}", decays, postscale=0.001)

"""K0S, Lambda and heavier strange baryons that decay inside the VELO."""

from rossi import masses, objects
from rossi.functions import between, both, count, mass_as, named, near
from rossi.lines.setup import IN_PP_REGION, AddLine, Setup, adder
from rossi.masses import KAON, LAMBDA, PION, PROTON
from rossi.menu import Menu
from rossi.units import GeV, MeV, mm
from rossi.variables import (
    chi2,
    dira,
    doca,
    fd_chi2,
    first,
    flight_eta,
    flight_rho,
    ip,
    ip_chi2,
    is_muon,
    mass,
    p,
    pt,
    pv_z,
    second,
    sum_pt,
    versine,
    z,
)

LAMBDA_MASS = mass_as(PROTON, PION)  # the proton takes most of the momentum
FLIGHT_ALONG_BEAM = named("flight_z", z - pv_z)


def add_kaons(line: AddLine, setup: Setup) -> None:
    kaons = objects.v0_pairs().where(
        between(mass, 400 * MeV, 600 * MeV),
        ip < 0.3 * mm,
        chi2 < 10,
        IN_PP_REGION,
        both(ip_chi2 > 100),
    )
    line("Hlt1KsToPiPi", kaons, postscale=0.001)
    if setup.muon_system:
        line("Hlt1KsToPiPiDoubleMuonMisID", kaons.where(both(is_muon)), postscale=0.1)

    clean = objects.v0_pairs().where(
        between(mass, 455 * MeV, 545 * MeV),
        between(flight_eta, 2, 4.2),
        chi2 < 20,
        dira > 0.99,
        named("opening_cosine", 1 - versine) > 0.99,
        IN_PP_REGION,
        both((pt > 460 * MeV) & (p > 5 * GeV) & (ip_chi2 > 50)),
        named("ip_combination", first.ip * second.ip / ip) > 0.72 * mm,
        name="clean_kaons",
    )
    line("Hlt1TwoTrackKs", clean.where(pt > setup.thresholds.kaon_pt))
    line("Hlt1TwoKs", clean.where(count(clean) >= 2))


def add_baryons(line: AddLine) -> None:
    lambdas = objects.v0_pairs().where(
        pt > 1.4 * GeV,
        doca < 0.1 * mm,
        chi2 < 16,
        fd_chi2 > 240,
        between(LAMBDA_MASS, 1090 * MeV, 1140 * MeV),
        first((pt > 1.2 * GeV) & (ip_chi2 > 12)),
        second((pt > 130 * MeV) & (ip_chi2 > 64)),
        IN_PP_REGION,
        name="lambdas",
    )
    line("Hlt1L02PPi", lambdas.where(dira > 0.9997), postscale=0.01)

    companions = objects.tracks().where(
        ip_chi2 > 12, pt > 100 * MeV, objects.WELL_FITTED, name="lambda_companions"
    )
    parents = objects.triplets(
        lambdas, companions, max_doca=0.15 * mm, pair_flies=True, name="lambda_parents"
    ).where(named("lambda_flight_z", first.z - z) > 8 * mm, IN_PP_REGION)
    charmed = parents.where(
        sum_pt > 2.8 * GeV,
        second.pt > 700 * MeV,
        mass_as(LAMBDA, PION) < 3.6 * GeV,
        between(z, -200 * mm, 250 * mm),
        FLIGHT_ALONG_BEAM > 1.5 * mm,
        flight_rho > 0.12 * mm,
    )
    line("Hlt1LambdaLLDetachedTrack", charmed)
    cascades = parents.where(
        FLIGHT_ALONG_BEAM > 8 * mm, dira > 0.9999, second.charge == first.second.charge
    )
    line("Hlt1Xi2LambdaPi", cascades.where(near(mass_as(LAMBDA, PION), masses.XI, 25 * MeV)))
    line("Hlt1Omega2LambdaK", cascades.where(near(mass_as(LAMBDA, KAON), masses.OMEGA, 25 * MeV)))


def add(menu: Menu, setup: Setup) -> None:
    line = adder(menu, setup.colliding())
    add_kaons(line, setup)
    add_baryons(line)

"""Simulated decays, through the whole trigger, give peaks at their particles' masses."""

import math
import random

import pytest

BINS = 20

# Each bin is a line, so the masses are those that cuts see.
SEQUENCE = """
from rossi import Menu, objects
from rossi.functions import between, mass_as
from rossi.lines import Setup, muons, strange
from rossi.masses import KAON, PION
from rossi.variables import charge, mass

candidates, value = {candidates}
menu = Menu()
for bin in range({bins}):
    low = {low} + bin * {width}
    menu.line(str(bin), candidates.where(between(value, low, low + {width})))
"""


def forced(chain, events):
    return lambda _: ("--decay", chain, "--events", events)


def sprayed(code, mass, pt, copies, events, pions=0):
    """Collisions of little but this particle, which is rarely seen or else lost among others."""

    def write(path):
        rng, lines = random.Random(1), ["HepMC::Asciiv3-START_EVENT_LISTING"]
        particles = [(code, mass, pt)] * copies + [(211, 139.57, 1000)] * pions
        for event in range(events):
            lines += [f"E {event} 0 {len(particles)}", "U MEV MM"]
            for number, (own_code, own_mass, own_pt) in enumerate(particles, 1):
                phi, eta = rng.uniform(0, math.tau), rng.uniform(2.3, 3.8)
                p = [own_pt * math.cos(phi), own_pt * math.sin(phi), own_pt * math.sinh(eta)]
                numbers = " ".join(map(str, [*p, math.hypot(*p, own_mass), own_mass]))
                lines.append(f"P {number} 0 {own_code} {numbers} 1")
        path.write_text("\n".join([*lines, "HepMC::Asciiv3-END_EVENT_LISTING", ""]))
        return "--hepmc", path

    return write


SAMPLES = {
    "K0S": sprayed(310, 497.611, 1200, copies=20, events=50, pions=12),
    "Lambda": sprayed(3122, 1115.683, 1500, copies=25, events=80, pions=12),
    "D0": forced("B0 -> (D0 -> K- pi+) (D0 -> K- pi+)", 500),
    "Jpsi": forced("J/psi -> mu+ mu-", 100),
    "pi0": sprayed(111, 134.977, 1400, copies=5, events=200),
}
# The candidates and their mass; then in MeV the true mass, a bin's width and the tolerance.
PEAKS = {
    "K0S": ("objects.v0_pairs(), mass", 497.6, 2, 2.5),
    "Lambda": ("objects.v0_pairs(), strange.LAMBDA_MASS", 1115.7, 1, 0.8),
    "D0": ("objects.displaced_pairs().where(charge == 0), mass_as(KAON, PION)", 1864.8, 7, 5),
    "Jpsi": ("muons.dimuons(Setup()), muons.DIMUON_MASS", 3096.9, 12, 8),
    "pi0": ("objects.photon_pairs(min_et=400, min_seed_share=0.5, max_mass=500), mass", 135, 8, 7),
}


@pytest.mark.parametrize("particle", PEAKS)
def test_a_peak_sits_at_the_mass(rossi, tmp_path, particle):
    candidates, mass, width, tolerance = PEAKS[particle]
    events, sequence, low = tmp_path / "in.mdf", tmp_path / "my.py", mass - width * BINS / 2
    rossi("simulate", *SAMPLES[particle](tmp_path / "in.hepmc"), "--pileup=0", "--output", events)
    sequence.write_text(SEQUENCE.format(candidates=candidates, bins=BINS, low=low, width=width))
    lines = rossi.json("replay", events, "--sequence", sequence)["lines"]
    counts = [lines[str(index)] for index in range(BINS)]

    core = max(range(BINS - 5), key=lambda start: sum(counts[start : start + 6]))
    peak = counts[core : core + 6]
    background = (sum(counts) - sum(peak)) / (BINS - 6)
    signal = [count - background for count in peak]
    mean = sum((core + i + 0.5) * count for i, count in enumerate(signal)) / sum(signal)

    assert sum(peak) >= 30 and sum(peak) / 6 > 2 * background, counts
    assert abs(low + width * mean - mass) < tolerance, counts

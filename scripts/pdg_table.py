#!/usr/bin/env python3
"""Writes constants/pdg.txt from the package `particle`, after a new edition of the PDG's review."""

import re
import textwrap
from importlib import metadata
from pathlib import Path

from particle import Particle

TABLE = Path(__file__).resolve().parents[1] / "constants" / "pdg.txt"
PREFACE = """\
The particles that `rossi simulate --decay` knows beside those of particles.txt. The figures are
the Particle Data Group's, from Scikit-HEP's package `particle` {version}, whose licence follows.
scripts/pdg_table.py writes this file.

{licence}
A particle:  PDG code, charge, mass and width in MeV (0 if not known), then its name and its
             antiparticle's (= if it is its own): first the PDG's, then EvtGen's if they differ
"""


def spelling(name: str) -> str:
    """As host/sim/pdg.c compares names."""
    return re.sub(r"[_()]", "", name)


def evtgen_name(particle: Particle) -> str:
    try:
        return str(particle.evtgen_name)
    except ValueError:
        return str(particle.name)


def is_free(particle: Particle) -> bool:
    code = particle.pdgid
    return not (code.is_quark or code.is_diquark or code.is_nucleus or particle.name == "g")


def figures(particle: Particle) -> str:
    width = particle.width if particle.width_upper else 0  # without an error it is an upper limit
    code, mass = int(particle.pdgid), particle.mass or 0
    return f"{code:<9} {int(particle.charge or 0):2} {mass:<12.9g} {width:<11.5g}"


def rows() -> list[str]:
    """A name that two particles have goes to the PDG's, and to the one with a mass."""
    particles = [p for p in Particle.all() if p.pdgid > 0 and is_free(p)]
    names: dict[Particle, list[str]] = {p: [] for p in particles}
    owners: dict[str, Particle] = {}
    for name_of in (str, evtgen_name):
        for particle in sorted(particles, key=lambda p: p.mass is None):
            own, anti = name_of(particle), name_of(particle.invert())
            new = {spelling(own), spelling(anti)} - owners.keys()
            if new and owners.get(spelling(own), particle) == particle:
                owners |= dict.fromkeys(new, particle)
                names[particle] += [own, "=" if own == anti else anti]
    return [
        " ".join([figures(p), *names[p]])
        for p in sorted(particles, key=lambda p: int(p.pdgid))
        if names[p]
    ]


def main() -> None:
    package = metadata.distribution("particle")
    preface = PREFACE.format(version=package.version, licence=package.read_text("licenses/LICENSE"))
    comment = textwrap.indent(preface, "# ", lambda line: True).replace("# \n", "#\n")
    TABLE.write_text("\n".join([comment, *rows(), ""]))


if __name__ == "__main__":
    main()

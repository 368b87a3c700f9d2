"""Small generator records in HepMC3's text form, in GeV and mm."""

import math
from dataclasses import dataclass, field

MASSES = {13: 0.10566, 22: 0, 111: 0.13498, 211: 0.13957, 321: 0.49368, 2212: 0.93827}


@dataclass
class Node:
    """A particle. One with daughters has their momentum and their invariant mass."""

    pdg: int
    status: int
    energy: float
    momentum: tuple
    daughters: list = field(default_factory=list)
    flight: float = 0


def final(pdg, *momentum, status=1):
    return Node(pdg, status, math.hypot(*momentum, MASSES.get(abs(pdg), 1)), momentum)


def decay(pdg, *daughters, status=2, flight=0):
    momentum = tuple(map(sum, zip(*(each.momentum for each in daughters))))
    return Node(pdg, status, sum(d.energy for d in daughters), momentum, [*daughters], flight)


def k_pi(sign=1, status=1):
    """At a B meson's mass, with a pT of 5 GeV together."""
    kaon = final(321 * sign, 2.5, 2.6, 40, status=status)
    return kaon, final(-211 * sign, 2.5, -2.6, 40, status=status)


def b_to_k_pi():
    return decay(511, *k_pi(), flight=8)


def collision(*more, place=(0, 0, 0), beam_status=4):
    """Two beams that give twelve pions, and `more`. Returns the beams and their vertex."""
    pions = [
        final(211 * (-1) ** i, 0.9 * math.cos(i / 2), 0.9 * math.sin(i / 2), 12 + i)
        for i in range(12)
    ]
    beams = [final(2212, 0, 0, pz, status=beam_status) for pz in (6800, -6800)]
    return beams, (*place, 0), [*pions, *more]


def event(*collisions):
    lines, counts = [], {"V": 0, "P": 0}

    def add_particle(node, origin):
        counts["P"] += 1
        mass = math.sqrt(max(node.energy**2 - math.hypot(*node.momentum) ** 2, 0))
        numbers = " ".join(map(str, [*node.momentum, node.energy, mass, node.status]))
        lines.append(f"P {counts['P']} {origin} {node.pdg} {numbers}")
        return counts["P"]

    def add_vertex(incoming, point, outgoing):
        counts["V"] += 1
        own = -counts["V"]
        lines.append(f"V {own} 0 [{','.join(map(str, incoming))}] @ {' '.join(map(str, point))}")
        for node in outgoing:
            number = add_particle(node, own)
            if node.daughters:
                step = node.flight / math.hypot(*node.momentum)
                end = [at + step * p for at, p in zip(point, [*node.momentum, node.energy])]
                add_vertex([number], end, node.daughters)

    for beams, point, outgoing in collisions:
        add_vertex([add_particle(beam, 0) for beam in beams], point, outgoing)
    return "\n".join([f"E 1 {counts['V']} {counts['P']}", "U GEV MM", *lines, ""])


def listing(*events):
    return (
        "HepMC::Version 3.02.05\nHepMC::Asciiv3-START_EVENT_LISTING\n"
        f"{''.join(events)}HepMC::Asciiv3-END_EVENT_LISTING\n"
    )

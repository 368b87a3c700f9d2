"""Tunes the simulator's built-in collisions, collisions.txt, to Pythia 8.

Only the light hadrons that come straight from a string are described. The simulator decays them
itself, and adds charm and beauty from measured cross-sections.
"""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import fmean, pvariance
from typing import NamedTuple

import numpy as np

from rossi.training.figures import Figure, Fitted
from rossi.training.rows import KEEP_OUT_EVERY
from rossi.training.session import Session, TooFewError

COLLISIONS_AN_EVENT, MOST_COLLISIONS = 3, 30_000
LEAST_OF_A_KIND = 10
MAX_PYTHIA_SEED = 900_000_000
PION = 211
COLLIDER = ["Beams:eCM = 14000", "SoftQCD:all = on"]
FIXED_TARGET = ["Beams:frameType = 2", "Beams:eA = 7000", "Beams:eB = 0", "SoftQCD:inelastic = on"]
# LHCb's simulation has more baryons, strangeness and resonances than Pythia's default tune.
TUNE = [
    "StringFlav:probQQtoQ = 0.125",
    "StringFlav:probStoUD = 0.29",
    "StringFlav:mesonUDvector = 0.8",
    "MultipartonInteractions:pT0Ref = 2.2",
]
KINDS = {
    101: "non_diffractive",
    102: "elastic",
    103: "diffractive_forward",
    104: "diffractive_backward",
    105: "diffractive_double",
}
MAX_RAPIDITY = 10
FIRST_HADRON_STATUS = 81
MIN_SHARE = 3e-5

# A proton strikes 2.3 nucleons of an argon nucleus on average, and each wounded nucleon adds half
# a collision's hadrons.
ARGON_FACTOR = (1 + 2.3) / 2


class Hadron(NamedTuple):
    pdg: int
    pt: float
    rapidity_bin: int


Collision = list[Hadron]


def is_light(pdg: int) -> bool:
    return all(abs(pdg) // place % 10 <= 3 for place in (10, 100, 1000))


def generate(settings: list[str], count: int, seed: int) -> Iterator[tuple[int, Collision]]:
    import pythia8  # only this stage needs it

    pythia = pythia8.Pythia("", False)
    for setting in [*settings, *TUNE, "HadronLevel:Decay = off", "Print:quiet = on"]:
        pythia.readString(setting)
    pythia.readString("Random:setSeed = on")
    pythia.readString(f"Random:seed = {1 + seed % MAX_PYTHIA_SEED}")
    if not pythia.init():
        raise ValueError("Pythia cannot start: $PYTHIA8DATA must name its folder xmldoc")
    for _ in range(count):
        if pythia.next():
            hadrons = [
                Hadron(particle.idAbs(), 1000 * particle.pT(), int(particle.y() + MAX_RAPIDITY))
                for particle in pythia.event
                if particle.status() >= FIRST_HADRON_STATUS
                and particle.isHadron()
                and is_light(particle.id())
                and abs(particle.y()) < MAX_RAPIDITY
            ]
            yield pythia.infoPython().code(), hadrons


def grouped_means(pairs: Iterator[tuple[int, float]]) -> dict[int, float]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return {key: fmean(values) for key, values in groups.items()}


class Spectra:
    """pT is a product of factors for the species, the multiplicity and the rapidity, and of a
    ratio of two gamma variables, which has a thermal bulk and a power-law tail."""

    def __init__(self, collisions: list[Collision]) -> None:
        self.mean_pt = grouped_means((h.pdg, h.pt) for c in collisions for h in c)
        self.usual_count = fmean(len(c) for c in collisions for _ in c)
        log_counts = [math.log(len(c)) for c in collisions for _ in c]
        log_pts = [math.log(h.pt / self.mean_pt[h.pdg]) for c in collisions for h in c]
        self.power = float(np.polyfit(log_counts, log_pts, 1)[0])

    def relative_pts(self, collisions: list[Collision]) -> Iterator[tuple[int, float]]:
        for collision in collisions:
            hardness = (len(collision) / self.usual_count) ** self.power
            for hadron in collision:
                if hadron.pdg in self.mean_pt:
                    yield hadron.rapidity_bin, hadron.pt / self.mean_pt[hadron.pdg] / hardness

    def shape(self, collisions: list[Collision]) -> tuple[float, float]:
        """The two gamma shapes that are most likely, for a ratio with mean 1."""
        scale = grouped_means(self.relative_pts(collisions))
        ratios = [pt / scale[at] for at, pt in self.relative_pts(collisions)][::20]
        mean_log = fmean(map(math.log, ratios))

        def likelihood(shapes: tuple[float, float]) -> float:
            bulk, tail = shapes
            k = bulk / (tail - 1)
            norm = math.lgamma(bulk + tail) - math.lgamma(bulk) - math.lgamma(tail)
            falling = fmean(math.log1p(k * ratio) for ratio in ratios)
            return norm + bulk * math.log(k) + (bulk - 1) * mean_log - (bulk + tail) * falling

        return max(((b / 10, t / 2) for b in range(20, 36) for t in range(8, 30)), key=likelihood)


def kind_row(name: str, share: float, collisions: list[Collision], spectra: Spectra) -> str:
    counts = [len(collision) for collision in collisions]
    mean = fmean(counts)
    shape = mean**2 / (pvariance(counts) - mean) if mean else 1
    density = Counter(h.rapidity_bin for c in collisions for h in c)
    scale = grouped_means(spectra.relative_pts(collisions))
    bins = range(2 * MAX_RAPIDITY)
    return (
        f"kind {name} {share:.4f} {mean * (ARGON_FACTOR if name == 'gas' else 1):.1f} {shape:.2f}\n"
        f"  {' '.join(f'{density[at] / len(collisions):.2f}' for at in bins)}\n"
        f"  {' '.join(f'{scale.get(at, 1):.2f}' for at in bins)}\n"
    )


def compare(texts: list[str], inelastic: list[Collision]) -> list[Figure]:
    """How far each table is from these collisions of Pythia's."""
    pions = [hadron.pt for collision in inelastic for hadron in collision if hadron.pdg == PION]
    figures = []
    for what, pattern, true in (
        ("hadrons a collision", r"^kind non_diffractive \S+ (\S+)", fmean(map(len, inelastic))),
        ("a pion's mean pT", rf"^hadron {PION} \S+ (\S+)", fmean(pions)),
    ):
        found = (re.search(pattern, text, re.MULTILINE) for text in texts)
        before, after = (float(match[1]) / true - 1 if match else None for match in found)
        figures.append(Figure(f"error in {what}", before, after))
    return figures


def collisions(session: Session) -> Fitted:
    count = min(COLLISIONS_AN_EVENT * session.events.count, MOST_COLLISIONS)
    by_kind, kept_out = defaultdict(list), []
    for number, (code, collision) in enumerate(generate(COLLIDER, count, session.options.seed)):
        if number % KEEP_OUT_EVERY:
            by_kind[KINDS[code]].append(collision)
        elif KINDS[code] == "non_diffractive":
            kept_out.append(collision)
    for name in KINDS.values():
        if len(by_kind[name]) < LEAST_OF_A_KIND:
            raise TooFewError(f"too few events: only {len(by_kind[name])} collisions are {name}")
    total = sum(map(len, by_kind.values()))
    inelastic = by_kind["non_diffractive"]
    spectra = Spectra(inelastic)
    bulk, tail = spectra.shape(inelastic)
    text = (
        "# Light hadrons in Pythia 8 at 14 TeV.\n\n"
        "# spectrum: two gamma shapes; mean pT goes as (hadrons / this number) ^ this power\n"
        f"spectrum {bulk} {tail} {spectra.usual_count:.1f} {spectra.power:.3f}\n\n"
        "# kind: name, share of pp collisions, mean and negative-binomial shape of the number of\n"
        "# hadrons; then their density, and a factor on pT, in rapidity from -10 to 10\n"
    )
    for name in KINDS.values():
        text += kind_row(name, len(by_kind[name]) / total, by_kind[name], spectra)
    on_gas = [
        collision for _, collision in generate(FIXED_TARGET, count // 3, session.options.seed)
    ]
    text += kind_row("gas", 0, on_gas, spectra)
    text += "\n# hadron: PDG code, share (with its antiparticle), mean pT in MeV\n"
    species = Counter(h.pdg for c in inelastic for h in c)
    for pdg, number in species.most_common():
        share = number / sum(species.values())
        if share > MIN_SHARE:
            text += f"hadron {pdg} {share:.5f} {spectra.mean_pt[pdg]:.0f}\n"
    old = session.file("collisions").read_text(encoding="utf-8", errors="replace")
    return text, compare([old, text], kept_out)

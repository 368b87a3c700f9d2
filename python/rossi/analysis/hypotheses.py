"""The mass of a line's candidates. A report holds only momenta, so the daughters' masses are read
from the configuration: from the steps of `combine`, or else from the line's cut on a mass."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from rossi import masses
from rossi.analysis.events import MAX_DEPTH
from rossi.analysis.variants import maker
from rossi.running import Json

FourVector = tuple[float, float, float, float]  # E, px, py, pz
Nodes = Mapping[str, Json]

PAIR_MASS = re.compile(r"pair_mass\(\w+\[first\]\.p[^,]*, ([\d.]+), \w+\[second\][^,]*, ([\d.]+),")
OWN_MASS = re.compile(r"(?<![\w.])mass\b")
WINDOW = re.compile(r"(?:versine\)|mass)(?: - ([\d.]+)\) < ([\w.]+)|, ([\w.]+), ([\w.]+)\))")
VETO = re.compile(r"^~|^abs\(.*\) >=? [\w.]+$")
SAME_MASS_MEV = 1
SYMBOLS = {
    0: "γ",
    masses.ELECTRON: "e",
    masses.MUON: "μ",
    masses.PION: "π",
    masses.KAON: "K",
    masses.K0S: "K⁰",
    masses.PROTON: "p",
    masses.PHI: "φ",
    masses.LAMBDA: "Λ",
    masses.D0: "D⁰",
    masses.JPSI: "J/ψ",
}


@dataclass(frozen=True)
class Body:
    """A particle of a decay. Without a `mass`, it has that of its daughters; and those that are
    not named are pions and photons."""

    mass: float | None = None
    daughters: tuple[Body, ...] = ()

    def symbol(self) -> str:
        nearest = min(SYMBOLS, key=lambda mass: abs(mass - (self.mass or 0)))
        is_known = self.mass is not None and abs(nearest - self.mass) < SAME_MASS_MEV
        inside = "".join(daughter.symbol() for daughter in self.daughters)
        return SYMBOLS[nearest] if is_known else inside or "X"

    def ends(self) -> list[float]:
        """The masses of the particles that it ends in, but for photons."""
        if self.daughters:
            return [mass for daughter in self.daughters for mass in daughter.ends()]
        return [self.mass] if self.mass else []

    def fits(self, true_masses: Sequence[float | None]) -> bool:
        """Unless it is known to take a track for something else."""
        ends = self.ends()
        pairs = zip(ends, true_masses) if len(ends) == len(true_masses) else []
        return all(true is None or abs(own - true) < SAME_MASS_MEV for own, true in pairs)

    def four_vector(self, objects: Sequence[Json], place: int, depth: int = 0) -> FourVector:
        """Clusters are photons from the origin. A track without q/p gives NaN."""
        own, mass = objects[place], self.mass
        if own["kind"] == "cluster":
            direction, p, mass = (own["x"], own["y"], own["z"]), own["energy"], 0
        elif own["kind"] == "track":
            direction, p = (own["tx"], own["ty"], 1), 1 / abs(own["q_over_p"] or math.nan)
            mass = masses.PION if mass is None else mass
        else:
            links = own["daughters"] if depth < MAX_DEPTH else []
            bodies = self.daughters or [Body()] * len(links)
            parts = [b.four_vector(objects, link, depth + 1) for b, link in zip(bodies, links)]
            energy, x, y, z = map(sum, zip(*parts)) if parts else [math.nan] * 4
            return energy if mass is None else math.hypot(mass, x, y, z), x, y, z
        if None in (*direction, p):  # as JSON has NaN
            return math.nan, math.nan, math.nan, math.nan
        x, y, z = (p * each / (math.hypot(*direction) or math.nan) for each in direction)
        return math.hypot(mass, p), x, y, z


@dataclass(frozen=True)
class Hypotheses:
    bodies: Sequence[Body]
    window: tuple[float, float] = (0, math.inf)  # MeV

    def label(self) -> str:
        return " or ".join(f"m({body.symbol()})" for body in self.bodies)

    def masses(self, objects: Sequence[Json], place: int) -> list[float]:
        """Of several hypotheses, those in the line's window."""
        vectors = (body.four_vector(objects, place) for body in self.bodies)
        squares = (energy**2 - x**2 - y**2 - z**2 for energy, x, y, z in vectors)
        found = [math.sqrt(square) for square in squares if 0 < square < math.inf]
        return [mass for mass in found if self.window[0] < mass < self.window[1]] or found[:1]


def selections_behind(nodes: Nodes, table: str) -> Iterator[Json]:
    """The selection that makes this table, and those of the same rows that it starts from."""
    node = nodes[maker(table)]
    if "cuts" in node:
        yield node
        for other in node["inputs"].values():
            if nodes[maker(other)].get("inputs", {}).get("rows") == node["inputs"].get("rows"):
                yield from selections_behind(nodes, other)


def origin(nodes: Nodes, table: str) -> Json:
    """The algorithm that made the rows, which others have only chosen among."""
    node = nodes[maker(table)]
    inputs = node.get("inputs", {})
    chosen_among = inputs.get("rows") or inputs.get("parts") or inputs.get("among")
    return origin(nodes, chosen_among) if chosen_among and table.endswith(".chosen") else node


def daughters_of(nodes: Nodes, node: Json) -> tuple[Body, ...]:
    """Those of a vertex from this algorithm, in the order of the report."""
    pion = Body(masses.PION)
    if node["type"] == "triplet_vertices":
        return Body(None, (pion, pion)), pion
    if node["type"] != "combine":
        return (Body(0), Body(0)) if node["type"] == "photon_pairs" else (pion, pion)
    found: list[Body] = []
    for side in ("first", "second"):
        mass = float(node["properties"][f"{side}_mass_mev"]) or None
        if vertices := node["inputs"].get(f"{side}_vertices"):
            own = daughters_of(nodes, nodes[maker(vertices)])
            is_partial = node["properties"].get(f"{side}_is_partial") == "true"
            found += own if is_partial else [Body(mass, own)]
        else:
            found.append(Body(0 if node["inputs"].get(f"{side}_photons") else mass or masses.PION))
    return tuple(found)


def cuts_of(node: Json) -> list[str]:
    """With the variables that the selection defines written out."""
    cuts: list[str] = node["cuts"]
    for name, text in reversed(node.get("variables", {}).items()):
        own = re.compile(rf"(?<![\w.]){re.escape(name)}\b")
        cuts = [text.join(own.split(cut)) for cut in cuts]
    return cuts


def window_of(cut: str, thresholds: Mapping[str, str]) -> tuple[float, float]:
    if not (found := WINDOW.search(cut)):
        return 0, math.inf
    try:
        a, b = (float(thresholds.get(word, word)) for word in found.groups() if word)
    except ValueError:  # a column
        return 0, math.inf
    return (a - b, a + b) if found[1] else (a, b)


def hypotheses_of(nodes: Nodes, line: Json) -> Hypotheses | None:
    """None if the line has no mass to show."""
    if not line.get("candidates"):
        return None
    source = origin(nodes, line["candidates"])
    as_made = Hypotheses([Body(None, daughters_of(nodes, source))])
    if source["type"] in ("combine", "photon_pairs"):
        return as_made
    cuts = [(c, n) for n in selections_behind(nodes, line["candidates"]) for c in cuts_of(n)[::-1]]
    for cut, node in sorted(cuts, key=lambda each: bool(VETO.search(each[0]))):
        if pairs := dict.fromkeys(PAIR_MASS.findall(cut)):
            bodies = [Body(None, (Body(float(a)), Body(float(b)))) for a, b in pairs]
            return Hypotheses(bodies, window_of(cut, node["properties"]))
        if OWN_MASS.search(cut):
            return as_made
    return None


def line_hypotheses(configuration: Json) -> dict[int, Hypotheses]:
    """By the lines' numbers, from 0."""
    nodes = {node["name"]: node for node in configuration["algorithms"]}
    found = enumerate(hypotheses_of(nodes, line) for line in configuration["lines"])
    return {number: own for number, own in found if own}

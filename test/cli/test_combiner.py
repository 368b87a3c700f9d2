"""The combiner against an enumeration of every assignment, on seeded random events."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest
from conftest import read_csv
from given_rows import Event
from rossi import running

MU, PI, K, P, KS = 105.658, 139.570, 493.677, 938.272, 497.611
VARIANCE, PV_VARIANCE = 4e-4, 1e-4  # a track's is the same at every z, so the fit is linear
CALORIMETER_Z = 12600

HEAD = """
from rossi import Menu, objects
from rossi.decays import combine
from rossi.functions import *
from rossi.variables import chi2, et, first, flavour, fourth, mass, p, pt, second, third
tracks, photons = objects.tracks(), objects.clusters()
few, hard = tracks.where(chi2 < 8), tracks.where(pt > 500)
odd, even = tracks.where((chi2 < 3) | (chi2 > 6)), tracks.where(between(chi2, 1.5, 8.5))
phi = combine("phi -> K+ K-", tracks, max_mass=1500)
d0 = combine("D0 -> K- pi+", tracks, min_mass=900, max_mass=1400)
pi0 = combine("pi0 -> gamma gamma", photons)
menu = Menu()
"""


def random_event(rng):
    """Its tracks pass near one point. Their `chi2` is their row, for lists to cut on."""
    point, tracks, clusters = rng.normal(0, [0.5, 0.5, 3]) + np.array([0, 0, 10]), [], []
    for row in range(rng.integers(0, 11)):
        (tx, ty), p = rng.normal(0, 0.05, 2), rng.uniform(3e3, 2e4)
        x, y = point[:2] - point[2] * np.array([tx, ty]) + rng.normal(0, 0.05, 2)
        pt = p * math.hypot(tx, ty) / math.hypot(tx, ty, 1)
        state = {"x": x, "y": y, "tx": tx, "ty": ty, "var_x": VARIANCE, "var_y": VARIANCE}
        tracks.append(
            {**state, "p": p, "pt": pt, "charge": rng.choice([-1, 1]), "chi2": row, "ndf": 1}
        )
    if len(tracks) > 1:  # identical daughters need an order even so
        tracks[1] |= {"p": tracks[0]["p"], "pt": tracks[1]["pt"] * tracks[0]["p"] / tracks[1]["p"]}
    for _ in range(rng.integers(0, 5)):
        (x, y), energy = rng.normal(0, 800, 2), rng.uniform(2e3, 1e4)
        et = energy * math.hypot(x, y) / math.hypot(x, y, CALORIMETER_Z)
        clusters.append({"x": x, "y": y, "energy": energy, "et": et})
    pvs = [{"z": z, **dict.fromkeys(("var_x", "var_y", "var_z"), PV_VARIANCE)} for z in (-40, 0)]
    return Event({"fitted_tracks": tracks, "ecal_clusters": clusters, "primary_vertices": pvs})


@dataclass(frozen=True, eq=False)
class Particle:
    """`identity` has the final particles with their masses and grouping, but not their order."""

    identity: object
    finals: frozenset
    momentum: np.ndarray
    mass: float
    sign: int
    lines: tuple = ()  # that pass through its vertex
    daughters: tuple = ()

    p = property(lambda self: np.linalg.norm(self.momentum))
    pt = property(lambda self: np.linalg.norm(self.momentum[:2]))


def mass_of(*particles):
    energy = sum(math.hypot(each.p, each.mass) for each in particles)
    return math.sqrt(energy**2 - np.linalg.norm(sum(each.momentum for each in particles)) ** 2)


def leaf(name, direction, p, mass, sign, lines=()):
    momentum = p * np.array(direction) / np.linalg.norm(direction)
    return Particle(name, frozenset([name]), momentum, mass, sign, lines)


def weighing(mass, particles):
    return [replace(each, identity=(each.identity, mass), mass=mass) for each in particles]


def mother(daughters, sign=0):
    return Particle(
        frozenset(each.identity for each in daughters),
        frozenset().union(*(each.finals for each in daughters)),
        sum(each.momentum for each in daughters),
        mass_of(*daughters),
        sign,
        sum((each.lines for each in daughters), ()),
        tuple(daughters),
    )


def decays(*slots, keep=lambda *_: True, flavours=(1, -1)):
    """A slot is a list and the sign that it needs. A decay comes once if any order passes."""
    found = {}
    for flavour in flavours:
        lists = [[x for x in xs if x.sign * sign * flavour >= 0] for xs, sign in slots]
        for chosen in itertools.product(*lists):
            finals = [final for each in chosen for final in each.finals]
            if len(set(finals)) == len(finals) and keep(*chosen):
                made = mother(chosen, flavour)
                found.setdefault(made.identity, made)
    return list(found.values())


def fit(lines):
    """The point nearest to the lines, its covariance and its chi2."""
    rows = [[axis == "x", axis == "y", -t[f"t{axis}"]] for t in lines for axis in "xy"]
    design = np.array(rows) / math.sqrt(VARIANCE)
    values = np.array([t[axis] for t in lines for axis in "xy"]) / math.sqrt(VARIANCE)
    covariance = np.linalg.inv(design.T @ design)
    point = covariance @ design.T @ values
    return point, covariance, np.sum((design @ point - values) ** 2)


def doca(earlier, track):
    start = fit(earlier.lines)[0] if earlier.daughters else [*map(earlier.lines[0].get, "xy"), 0]
    normal = np.cross(earlier.momentum, track.momentum)
    offset = np.array([*map(track.lines[0].get, "xy"), 0]) - start
    return abs(offset @ normal) / np.linalg.norm(normal)


class Lists:
    """Those of HEAD, for one event."""

    def __init__(self, event):
        self.tracks = [
            leaf(row, [t["tx"], t["ty"], 1], t["p"], 0, t["charge"], (t,))
            for row, t in enumerate(event.tables["fitted_tracks"])
        ]
        self.photons = weighing(0, [
            leaf(round(c["energy"]) + 100, [c["x"], c["y"], CALORIMETER_Z], c["energy"], 0, 0)
            for c in event.tables["ecal_clusters"]
        ])  # fmt: skip
        self.few, self.hard = self.tracks[:8], [t for t in self.tracks if t.pt > 500]
        self.odd, self.even = self.tracks[:3] + self.tracks[7:], self.tracks[2:9]
        self.phi = self.phis(self.tracks, 1500)
        d0 = decays(self.slot(K, -1), self.slot(PI, 1))
        self.d0 = [each for each in d0 if 900 < each.mass < 1400]
        self.pi0 = [replace(x, sign=0) for x in decays((self.photons, 0), (self.photons, 0))]

    def slot(self, mass, sign, name="tracks"):
        return weighing(mass, getattr(self, name)), sign

    def phis(self, tracks, max_mass):
        kaons = weighing(K, tracks)
        return [replace(x, sign=0) for x in decays((kaons, 1), (kaons, -1)) if x.mass < max_mass]


def three_pions(e, *names, **options):
    return decays(*(e.slot(PI, s, name) for s, name in zip((1, -1, 1), names)), **options)


# The Python of each line, the masses of its tracks in order, and its enumeration.
CASES = {
    "four": (
        'combine("D0 -> K- pi+ pi+ pi-", tracks, min_mass=1800, max_mass=3000)',
        [K, PI, PI, PI],
        lambda e: decays(
            *(e.slot(m, s) for m, s in ((K, -1), (PI, 1), (PI, 1), (PI, -1))),
            keep=lambda *all: 1800 < mass_of(*all) < 3000,
        ),
    ),
    "six": (
        'combine("X -> pi+ pi- pi+ pi- pi+ pi-", few)',
        [PI] * 6,
        lambda e: decays(*(e.slot(PI, s, "few") for s in (1, -1) * 3), flavours=[1]),
    ),
    "one_flavour": (
        'combine("Lambda_c+ -> p+ K- pi+", tracks, conjugates=False)',
        [P, K, PI],
        lambda e: decays(e.slot(P, 1), e.slot(K, -1), e.slot(PI, 1), flavours=[1]),
    ),
    "other_flavour": (
        'combine("[Lambda_c+ -> p+ K- pi+]cc", tracks).where(flavour < 0, every(pt > 300))',
        [P, K, PI],
        lambda e: decays(
            *(e.slot(P, 1), e.slot(K, -1), e.slot(PI, 1)),
            keep=lambda *all: min(each.pt for each in all) > 300,
            flavours=[-1],
        ),
    ),
    "same_sign": (
        'combine("X++ -> mu+ mu+", tracks)',
        [MU, MU],
        lambda e: decays(e.slot(MU, 1), e.slot(MU, 1)),
    ),
    "tag_and_probe": (
        'combine("J/psi -> mu+ mu-", hard, tracks)',
        [MU, MU],
        lambda e: decays(e.slot(MU, 1, "hard"), e.slot(MU, -1)),
    ),
    "three_overlapping_lists": (
        'combine("X -> pi+ pi+ pi+", odd, even, hard).where(either(pt > 900))',
        [PI] * 3,
        lambda e: decays(
            *(e.slot(PI, 1, name) for name in ("odd", "even", "hard")),
            keep=lambda *all: max(each.pt for each in all) > 900,
        ),
    ),
    "cut_on_one_twin": (
        'combine("D+ -> pi+ pi- pi+", tracks, cuts=third.pt > 700)',
        [PI] * 3,
        lambda e: three_pions(e, *["tracks"] * 3, keep=lambda a, b, c: c.pt > 700),
    ),
    "sub_masses": (
        'combine("D+ -> pi+ pi- pi+", tracks, '
        "cuts=[mass_of(first, second) < 900, mass_of(second, (third, 493.677)) > 1000, pt > 800])",
        [PI] * 3,
        lambda e: three_pions(
            *(e, *["tracks"] * 3),
            keep=lambda a, b, c: (
                mass_of(a, b) < 900
                and mass_of(b, replace(c, mass=K)) > 1000
                and mother([a, b, c]).pt > 800
            ),
        ),
    ),
    "vertex": (
        'combine("Lambda_c+ -> p+ K- pi+", tracks, max_doca=0.08, max_chi2=15)',
        [P, K, PI],
        lambda e: decays(
            *(e.slot(P, 1), e.slot(K, -1), e.slot(PI, 1)),
            keep=lambda a, b, c: (
                doca(a, b) < 0.08
                and doca(mother([a, b]), c) < 0.08
                and fit(a.lines + b.lines + c.lines)[2] < 15
            ),
        ),
    ),
    "two_alike": (
        'combine("Bs0 -> phi phi", phi)',
        [K] * 4,
        lambda e: decays((e.phi, 0), (e.phi, 0)),
    ),
    "two_alike_from_two_tables": (
        'combine("Bs0 -> phi phi", combine("phi -> K- K+", hard, max_mass=1800), phi)',
        [K] * 4,
        lambda e: decays((e.phis(e.hard, 1800), 0), (e.phi, 0)),
    ),
    "three_alike": (
        'combine("X -> (phi -> K+ K-) (phi -> K+ K-) (phi -> K+ K-)", few)',
        [K] * 6,
        lambda e: decays(*[(e.phis(e.few, 1e9), 0)] * 3, flavours=[1]),
    ),
    "tagged": (
        'combine("D*+ -> D0 pi+", d0, tracks, cuts=mass_of(first.second, second) < 800)',
        [K, PI, PI],
        lambda e: decays(
            (e.d0, 1), e.slot(PI, 1), keep=lambda d, pi: mass_of(d.daughters[1], pi) < 800
        ),
    ),
    "particle_and_antiparticle": (
        'combine("psi(3770) -> D0 anti-D0", d0)',
        [K, PI, K, PI],
        lambda e: decays((e.d0, 1), (e.d0, -1)),
    ),
    "tree_of_six": (
        'combine("Bc+ -> pi+ (B0 -> (D*- -> D~0 pi-) K+) K-", few, d0, few, hard, hard)',
        [PI, K, PI, PI, K, K],
        lambda e: decays(
            e.slot(PI, 1, "few"),
            (decays((decays((e.d0, -1), e.slot(PI, -1, "few")), 1), e.slot(K, 1, "hard")), 1),
            e.slot(K, -1, "hard"),
        ),
    ),
    "photon_first": (
        'combine("B0 -> gamma K+ pi-", photons, tracks, tracks, cuts=mass_of(first, third) < 900)',
        [K, PI],
        lambda e: decays(
            *((e.photons, 0), e.slot(K, 1), e.slot(PI, -1)),
            keep=lambda photon, _, pion: mass_of(photon, pion) < 900,
        ),
    ),
    "without_a_vertex": (
        'combine("D0 -> K- (rho+ -> pi+ pi0) pi0", tracks, hard, pi0, pi0)',
        [K, PI],
        lambda e: decays(e.slot(K, -1), (decays(e.slot(PI, 1, "hard"), (e.pi0, 0)), 1), (e.pi0, 0)),
    ),
    "plain_pairs": (
        'combine("D+ -> KS0 pi+", objects.pairs(hard, max_doca=1e4, compatible_pv=False), tracks)',
        [PI] * 3,
        lambda e: decays(
            (
                [
                    replace(x, sign=0, mass=KS)
                    for x in decays(*(e.slot(PI, s, "hard") for s in (1, -1)))
                ],
                0,
            ),
            e.slot(PI, 1),
        ),
    ),
}
SEQUENCE = HEAD + "".join(f"menu.line('{name}', {case[0]})\n" for name, case in CASES.items())


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(18)
    return [random_event(rng) for _ in range(24)]


@pytest.fixture(scope="module")
def run(rossi, given, events):
    """The arguments, the folder with the tuples, and the reports of each event."""
    folder, arguments = given.write(events, SEQUENCE)
    tuples = (*(f"--tuple={name}" for name in CASES), "--tuple-folder", folder)
    rossi.replay_made_up(*arguments, "--keep-all", "--output", folder / "out.mdf", *tuples)
    return arguments, folder, list(running.listed_events([folder / "out.mdf"], truth=False))


def identity(objects, place, masses):
    own = objects[place]
    if own["kind"] == "vertex":
        return frozenset([identity(objects, each, masses) for each in own["daughters"]])
    if own["kind"] == "cluster":
        return round(own["energy"]) + 100, 0
    return round(own["chi2_per_ndf"]), next(masses)


@pytest.mark.parametrize("name", CASES)
def test_the_reports_hold_each_decay_of_the_enumeration_once(events, run, name):
    (_, folder, reports), (_, masses, enumerate_decays), total = run, CASES[name], 0
    rows = [row for row in read_csv(folder / f"{name}.csv") if row["chosen"] == "1"]
    for number, (event, report) in enumerate(zip(events, reports)):
        expected = {each.identity: each for each in enumerate_decays(Lists(event))}
        places = [p for line in report["lines"] if line["name"] == name for p in line["candidates"]]
        found = [identity(report["objects"], place, iter(masses)) for place in places]
        assert Counter(found) == Counter(expected.keys())
        own_rows = [row for row in rows if int(row["event"]) == number]
        for row, decay in zip(own_rows, map(expected.get, found)):
            assert float(row["mass"]) == pytest.approx(decay.mass, rel=1e-4)
            assert float(row["p"]) == pytest.approx(decay.p, rel=1e-4)
        total += len(found)
    assert total == len(rows) > 20


def test_identical_daughters_come_in_order_of_momentum(run):
    for name, twins in (("four", ("second", "third")), ("six", ("second", "fourth", "sixth"))):
        for row in read_csv(run[1] / f"{name}.csv"):
            momenta = [float(row[f"{daughter}.p"]) for daughter in twins]
            assert momenta == sorted(momenta, reverse=True)


@pytest.mark.parametrize(
    ("name", "paths"),
    [
        ("four", "first second third fourth"),
        ("two_alike", "first.first first.second second.first second.second"),
        ("photon_first", "second third"),
        ("without_a_vertex", "first second.first"),
    ],
)
def test_the_vertex_is_one_fit_of_all_tracks_and_points_at_its_collision(events, run, name, paths):
    for row in read_csv(run[1] / f"{name}.csv")[::7]:
        get, tracks = lambda key, row=row: float(row[key]), events[int(row["event"])].tables
        lines = [tracks["fitted_tracks"][int(get(f"{path}.chi2"))] for path in paths.split()]
        point, covariance, chi2 = fit(lines)
        position = np.array([*map(get, "xyz")])
        assert np.all(abs(position - point) < 0.02 * np.sqrt(np.diag(covariance)))
        assert get("chi2") == pytest.approx(chi2, rel=5e-3, abs=0.02)
        assert get("ndf") == 2 * len(lines) - 3
        assert get("phi") == pytest.approx(math.atan2(get("ty"), get("tx")), abs=1e-4)
        flight = position - [0, 0, get("pv_z")]
        across = np.array([[1, 0, -get("tx")], [0, 1, -get("ty")]])
        errors = across @ (covariance + PV_VARIANCE * np.eye(3)) @ across.T
        errors += flight[2] ** 2 * np.diag([get("var_tx"), get("var_ty")])
        miss = across @ flight
        assert get("ip_chi2") == pytest.approx(miss @ np.linalg.solve(errors, miss), rel=0.01)
        assert get("fd") == pytest.approx(np.linalg.norm(flight), rel=1e-4)


def test_every_back_end_combines_alike(rossi, run):
    if "simt" in rossi.json("devices")["unavailable"]:
        pytest.skip("this build has no simt kernels")
    rossi("diff", *run[0], "--events=8", "--backend=simt", "--against=cpu")


@pytest.mark.parametrize("limit", ["max_vertices", "max_trials"])
def test_an_event_with_too_many_combinations_is_flagged_and_never_cut(given, events, limit):
    sequence = HEAD + 'menu.line("Mine", combine("X -> p+ K- pi+", tracks, name="x"))'
    free = given.decide(events, sequence)
    held = given.decide(events, sequence, f"--set=x_2.{limit}=24")
    for event, before, after in zip(events, free, held):
        charges = [track["charge"] for track in event.tables["fitted_tracks"]]
        pairs = 2 * charges.count(1) * charges.count(-1)
        work = pairs if limit == "max_vertices" else len(charges) ** 2
        assert after == ({"Hlt1Error"} if work > 24 else before)
    assert {"Hlt1Error"} in held and {"Mine"} in held


def test_a_cut_is_applied_at_the_first_step_that_can_judge_it(rossi, tmp_path):
    cuts = "[first.pt > 1, mass_of(first, second) < 2, mass_of(first, third) > 3, pt > 4]"
    line = f'combine("X -> p+ K- pi+ mu-", tracks, max_mass=3000, cuts={cuts}, name="x")'
    (tmp_path / "my.py").write_text(f"{HEAD}menu.line('Mine', {line})")
    described = rossi.json("inspect", tmp_path / "my.py", "--configuration")["algorithms"]
    settings = {node["name"]: node["properties"] for node in described}
    thresholds = [list(settings[name]) for name in ("x_first", "x_2_cuts", "x_3_cuts", "Mine")]
    assert thresholds == [["min_first_pt"], ["max_mass_1_2"], ["min_mass_1_3"], ["min_pt"]]
    assert float(settings["x_2"]["max_mass_mev"]) == pytest.approx(3000 - PI - MU)


MISTAKES = {
    'combine("D0 K- pi+", tracks)': "must read like",
    'combine("B0 -> (D- -> K+ pi- pi+", tracks)': "')' is missing",
    'combine("B0 -> D- -> K+ pi-", tracks)': "'->' is out of place",
    'combine("D0 -> K pi+", tracks)': "did you mean 'K+'",
    'combine("D0 -> K- pi+ pi0", tracks)': "pi0 has the charge 0",
    'combine("D0 -> K- mu+ nu_mu", tracks)': "leave it out",
    'combine("D0 -> K- pi+ pi0", tracks, pi0)': "for each of K- pi+ pi0",
    'combine("Bs0 -> J/psi phi", phi, d0)': "has J/psi where the candidates are of phi",
    'combine("X -> phi phi phi pi+", phi, phi, phi, tracks)': "7 final particles",
    'combine("D0 -> K- pi+", tracks, max_mass=1.9)': "at least 633.247 MeV",
    'combine("D0 -> K- pi+", tracks, cuts=third.pt > 1)': "nothing called 'third'",
    'combine("D0 -> K- pi+", objects.velo_tracks())': "cannot be made of VeloStates",
    "d0.where(mass_of(first, first.second) > 1)": "would count first twice",
    'combine("X -> K- pi+ pi+ mu-", tracks).where(mass_as(1, 2, 3) > 1)': "3 masses, for 4",
    'combine("X -> K- pi+ pi+", tracks).where(mass_as(1, 2) > 1)': "opening angle",
    'combine("X -> K- pi+", tracks, Candidates(other))': "might use a particle twice",
    "Candidates(alg.combine(first_tracks=other, pvs=pvs).vertices)": "just one of 'second_tracks'",
    "Candidates(alg.combine(first_tracks=other, second_tracks=other, pvs=pvs, twin=1).vertices)": (
        "'twin' must be below"
    ),
    "Candidates(alg.combine(first_vertices=d0.table, first_parts=phi.tables_beside['parts'], "
    "second_tracks=other, pvs=pvs).vertices)": "'first_parts' needs a row for each",
}


@pytest.mark.parametrize("text", MISTAKES, ids=range(len(MISTAKES)))
def test_a_mistake_is_named(rossi, tmp_path, text):
    more = """from rossi import Candidates, algorithms as alg, reconstruction as r
pvs = r.primary_vertices()
with r.using_ut(False):
    other = r.fitted_tracks()
"""
    (tmp_path / "my.py").write_text(f"{HEAD}{more}menu.line('Mine', {text})")
    assert (
        MISTAKES[text] in rossi("inspect", tmp_path / "my.py", "--configuration", status=2).stderr
    )

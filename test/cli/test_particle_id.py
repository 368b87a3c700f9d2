"""Muons, electrons, photons and jets, on events that no score or calibration was fitted to."""

import itertools
import math
import statistics
from collections import Counter
from functools import partial

import awkward as ak
import mdf
import pytest
from rossi import trigger
from stages import Stages

PI0_MASS, BS_MASS = 134.977, 5366.9
EVERYTHING = ["muon_ids()", "muon_stubs()", "electron_ids()", "photon_pairs()", "jets()"]


@pytest.fixture
def simulate(simulated):
    return partial(simulated, "--seed", 31)


@pytest.fixture(scope="module")
def real(rossi, samples, geometry, tmp_path_factory):
    tables = ["ecal_clustering.clusters", "ecal_matching.matches", "photon_pairs.pairs"]
    tables += ["cone_jets.jets", "muon_id.ids", "electron_id.ids"]
    stages = Stages(rossi, tmp_path_factory.mktemp("real"), EVERYTHING, tables)
    return stages.run(samples / "minbias_scifi_v6.mdf", *geometry, "--validate")


def figures(stages, name):
    shares = stages.report["validation"][name]
    return {key: shares[key]["rate"] for key in shares if key != "events"}


def test_real_hadrons_are_seldom_tagged_as_leptons(real):
    assert figures(real, "muon_id")["misidentified"] <= 0.05
    assert figures(real, "electron_id")["misidentified"] <= 0.05


def test_real_leptons_are_tagged(real):
    """Allen tags 9 of 11 muons too. A fifth of the electrons miss the calorimeter."""
    assert figures(real, "muon_id")["efficiency"] >= 9 / 11 - 1e-6
    assert figures(real, "electron_id")["efficiency"] >= 0.65


@pytest.mark.parametrize("options", [("--polarity=down",), ("--polarity=up", "--run3-cabling")])
def test_simulated_leptons_are_tagged_and_hadrons_are_not(rossi, tmp_path, simulate, options):
    events = simulate(
        "--decay", "B0 -> (J/psi -> mu+ mu-) e+ e-", "--events", 150, "--pileup", 1, *options
    )
    stages = Stages(rossi, tmp_path, ["muon_ids()", "electron_ids()"])
    stages.run(events, *options, "--validate")
    for name in ("muon_id", "electron_id"):
        assert figures(stages, name)["efficiency_from_b"] >= 0.8
        assert figures(stages, name)["misidentified"] <= 0.05


def test_the_high_mass_line_keeps_the_jpsi_within_its_cuts(simulate):
    events = trigger(simulate("--process=jpsi2mumu", "--events=600", "--pileup=1"), "hlt1_pp")
    muons = events.decay[abs(events.decay.pdg) == 13]
    within = ak.sum(muons.long & (muons.p > 6000) & (muons.pt > 800), axis=1) == 2
    assert ak.sum(within) > 250
    assert ak.mean(events.decisions.Hlt1DiMuonHighMass[within]) >= 0.85


def test_hard_muons_are_tagged_unless_they_miss_the_stations(rossi, tmp_path, simulate):
    tables = ["muon_id.ids", "muon_acceptance.acceptance"]
    stages = Stages(rossi, tmp_path, ["muon_ids()", "muon_acceptance()"], tables)
    stages.run(simulate("--process=z2mumu", "--events=250", "--pileup=0"))
    tagged = {"0": [], "1": []}
    for track, ids, where in zip(*map(stages.rows, ("long_tracks", *tables))):
        if float(track["pt"]) > 20000:
            tagged[where["misses_stations"]].append(int(ids["is_muon"]))
    assert 5 < len(tagged["1"]) < 0.1 * len(tagged["0"])
    assert statistics.mean(tagged["0"]) > 0.94 and statistics.mean(tagged["1"]) < 0.7


def test_only_tagged_tracks_have_a_muon_score_or_bremsstrahlung(real):
    for row in real.rows("muon_id.ids"):
        assert (row["is_muon"] == "1") == (float(row["score"]) > 0) == (float(row["chi2"]) < 999)
    for row, track in zip(real.rows("electron_id.ids"), real.rows("long_tracks")):
        gain = 1 + float(row["brem_energy"]) / float(track["p"])
        assert row["is_electron"] == "1" or gain == 1
        assert float(row["corrected_pt"]) == pytest.approx(gain * float(track["pt"]), rel=1e-4)


def test_bremsstrahlung_restores_the_momentum(rossi, tmp_path, simulate):
    """Two muons of such a decay show what the electrons' transverse momentum was."""
    means = {}
    for lepton, table in (("mu", "muon_id.ids"), ("e", "electron_id.ids")):
        decay = f"Bs0 -> {lepton}+ {lepton}-"
        stages = Stages(rossi, tmp_path, ["muon_ids()", "electron_ids()"], [table])
        stages.run(simulate("--decay", decay, "--events", 100, "--pileup", 0))
        rows = zip(stages.rows(table), stages.rows("long_tracks"))
        tagged = [(row, track) for row, track in rows if float(row["score"]) > 0.7]
        hard = [(row, track) for row, track in tagged if float(track["pt"]) > 1000]
        means[lepton] = statistics.mean(float(track["pt"]) for _, track in hard)
    corrected = statistics.mean(float(row["corrected_pt"]) for row, _ in hard)
    assert 1.05 * means["e"] < corrected < 1.2 * means["mu"]


def test_hard_muons_leave_stubs_that_point_back(rossi, tmp_path, simulate):
    stages = Stages(rossi, tmp_path, ["muon_stubs()"], ["muon_stubs.stubs"])
    stages.run(simulate("--process", "z2mumu", "--events", 30, "--pileup", 0))
    stubs = [stub for event in stages.by_event("muon_stubs.stubs").values() for stub in event]
    assert 45 <= len(stubs) <= 90
    assert len({(stub["event"], *stub["hits"][:2]) for stub in stubs}) == len(stubs)
    assert statistics.median(abs(stub["ty"] - stub["y"] / stub["z"]) for stub in stubs) < 0.015


def reference_seeds_and_energies(adc, cells, neighbours):
    """CLUE with the default properties, cell by cell."""
    weight = {cell: count for cell, count in enumerate(adc) if count >= 20}
    rank = {
        cell: (count + sum(weight.get(other, 0) for other in neighbours[cell][:4]) / 8, cell)
        for cell, count in weight.items()
    }

    def top(cell):
        for near in (neighbours[cell][:4], neighbours[cell]):
            highest = max(rank[other] for other in (cell, *near) if other in rank)[1]
            if highest != cell:
                return top(highest)
        return cell

    energies = Counter()
    for cell, count in weight.items():
        energies[top(cell)] += count * cells[cell][2]
    return {seed: energy for seed, energy in energies.items() if rank[seed][0] >= 60}


def read_cells(blob):
    """Each cell's x, y and gain, and its neighbours, nearest first."""
    lists, at = [], 20
    for code in "HHff":
        end = at + 4 + int.from_bytes(blob[at : at + 4], "little") * (2 if code == "H" else 4)
        lists.append(memoryview(blob[at + 4 : end]).cast(code))
        at = end
    _, slots, centres, gains = lists
    cells = list(zip(centres[0::2], centres[1::2], gains))

    def distance(cell, other):
        exact = sum(abs(cells[cell][axis] - cells[other][axis]) for axis in (0, 1))
        return round(exact)

    return cells, [
        sorted(
            (o for o in slots[9 * c : 9 * c + 9] if o < len(cells)), key=lambda o: distance(c, o)
        )
        for c in range(len(cells))
    ]


def test_clusters_are_those_of_a_plain_clue(real, samples):
    cells, neighbours = read_cells((samples / "geometry" / "ecal_geometry.bin").read_bytes())
    digits = real.by_event("ecal_digits")
    for event, clusters in real.by_event("ecal_clustering.clusters").items():
        adc = [digit["adc"] for digit in digits[event]]
        expected = reference_seeds_and_energies(adc, cells, neighbours)
        assert [cluster["seed"] for cluster in clusters] == sorted(expected)
        for cluster in clusters:
            energy = cluster["total_et"] * math.cosh(cluster["eta"])
            assert energy == pytest.approx(expected[cluster["seed"]], rel=2e-3)


def momentum(cluster):
    et, phi = cluster["et"], cluster["phi"]
    return et * math.cos(phi), et * math.sin(phi), et * math.sinh(cluster["eta"])


def test_pairs_are_all_those_of_neutral_photons_in_the_window(real):
    matches, pairs = real.by_event("ecal_matching.matches"), real.by_event("photon_pairs.pairs")
    for event, clusters in real.by_event("ecal_clustering.clusters").items():
        neutral = [c for c, match in zip(clusters, matches[event]) if match["track"] < 0]
        photons = [c for c in neutral if c["et"] > 400 and c["seed_share"] >= 0.7]
        expected = {}
        for hard, soft in itertools.combinations(sorted(photons, key=lambda c: -c["et"]), 2):
            px, py, pz = map(sum, zip(momentum(hard), momentum(soft)))
            cosines = math.cosh(hard["eta"] - soft["eta"]) - math.cos(hard["phi"] - soft["phi"])
            mass, pt = math.sqrt(2 * hard["et"] * soft["et"] * cosines), math.hypot(px, py)
            if mass < 500:
                kinematics = [mass, pt, math.asinh(pz / pt), hard["et"], soft["region"]]
                expected[hard["row"], soft["row"]] = pytest.approx(kinematics, rel=1e-3)
        assert expected == {
            tuple(p["clusters"]): [p["mass"], p["pt"], p["eta"], p["et"][0], p["regions"][1]]
            for p in pairs[event]
        }
    assert sum(map(len, pairs.values())) > 50


def test_the_clusters_of_electrons_are_matched(real):
    matches, ids = real.by_event("ecal_matching.matches"), real.by_event("electron_id.ids")
    matched = [
        track["row"] in {match["track"] for match in matches[event]}
        for event in ids
        for track in ids[event]
        if track["score"] > 0.9
    ]
    assert len(matched) > 15 and statistics.mean(matched) > 0.8


@pytest.mark.parametrize(
    "decay, mass, block",
    [
        ("D0 -> (pi0 -> gamma gamma) (pi0 -> gamma gamma)", PI0_MASS, "photon_pairs()"),
        (
            "Bs0 -> gamma gamma",
            BS_MASS,
            "photon_pairs(min_et=1000, min_seed_share=0.4, min_mass=3000, max_mass=9000)",
        ),
    ],
)
def test_two_photons_peak_at_their_mass(rossi, tmp_path, simulate, decay, mass, block):
    stages = Stages(rossi, tmp_path, [block], ["photon_pairs.pairs"])
    stages.run(simulate("--decay", decay, "--events", 250, "--pileup", 0))
    ratios = [float(pair["mass"]) / mass for pair in stages.rows("photon_pairs.pairs")]
    peak = [ratio for ratio in ratios if 0.8 < ratio < 1.2]
    assert len(peak) > 30 and statistics.median(peak) == pytest.approx(1, abs=0.06)


def test_a_hard_muon_is_a_jet_of_its_own_momentum(rossi, tmp_path, simulate):
    stages = Stages(rossi, tmp_path, ["jets()"], ["cone_jets.jets"])
    stages.run(simulate("--process", "z2mumu", "--events", 10, "--pileup", 0))
    tracks, n_checked = stages.by_event("long_tracks"), 0
    for event, jets in stages.by_event("cone_jets.jets").items():
        hardest = max(track["pt"] for track in tracks[event])
        n_checked += hardest > 20000
        assert hardest < 20000 or 0.99 * hardest < jets[0]["pt"] < hardest + 15000
    assert n_checked >= 7


def test_jets_take_each_particle_at_most_once(real):
    tracks, clusters = real.by_event("long_tracks"), real.by_event("ecal_clustering.clusters")
    jets = real.by_event("cone_jets.jets")
    assert sum(map(len, jets.values())) > 10
    for event, own in jets.items():
        assert all(jet["pt"] >= 5000 and abs(jet["phi"]) <= math.pi for jet in own)
        assert sum(jet["n_tracks"] for jet in own) <= len(tracks[event])
        assert 0 < sum(jet["n_clusters"] for jet in own) <= len(clusters[event])


@pytest.mark.parametrize(
    "limit", ["ecal_clustering.max_clusters=20", "photon_pairs.max_pairs=1", "cone_jets.max_jets=1"]
)
def test_a_limit_that_is_passed_flags_the_event(rossi, tmp_path, samples, geometry, limit):
    events = mdf.read(samples / "minbias.mdf")[:1]
    Stages(rossi, tmp_path, EVERYTHING).run(events, *geometry, "--set", limit, flagged=1)


def test_without_the_detectors_no_track_is_a_lepton(rossi, tmp_path, samples, geometry):
    event = mdf.read(samples / "minbias.mdf")[0].remove(mdf.MUON, mdf.ECAL_PACKED)
    stages = Stages(rossi, tmp_path, EVERYTHING, ["muon_id.ids", "electron_id.ids"])
    stages.run([event], *geometry)
    assert {row["score"] for row in stages.rows("muon_id.ids")} == {"0"}
    assert {row["score"] for row in stages.rows("electron_id.ids")} == {"0"}


def test_an_event_ten_times_as_busy_finishes(rossi, tmp_path, busy_event):
    blocks = ["muon_stubs()", "photon_pairs(neutral=False)"]
    stages = Stages(rossi, tmp_path, blocks, ["ecal_clustering.clusters"])
    stages.run(busy_event)
    assert len(stages.rows("muon_hits")) > 1500
    assert len(stages.rows("ecal_clustering.clusters")) > 300


@pytest.mark.parametrize(
    ("block", "table", "limit"),
    [
        ("ecal_clusters()", "ecal_clustering.clusters", "ecal_clustering.max_clusters"),
        ("photon_pairs()", "photon_pairs.pairs", "photon_pairs.max_pairs"),
        ("jets()", "cone_jets.jets", "cone_jets.max_jets"),
    ],
)
def test_an_event_above_a_limit_is_flagged_and_not_cut(
    rossi, real, samples, geometry, tmp_path, block, table, limit
):
    whole = real.by_event(table)
    most = max(map(len, whole.values()))
    fitting = {event: rows for event, rows in whole.items() if 0 < len(rows) < most}
    over = sum(len(rows) == most for rows in whole.values())
    stages = Stages(rossi, tmp_path, [block], [table])
    options = (*geometry, "--set", f"{limit}={most - 1}")
    stages.run(samples / "minbias_scifi_v6.mdf", *options, flagged=over)
    assert stages.report["flags"]["oversized"] == over and stages.by_event(table) == fitting != {}

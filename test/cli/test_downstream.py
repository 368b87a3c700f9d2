"""Downstream tracks and their decays, and the UT hits of long tracks."""

import math
import statistics
from collections import Counter

import mdf
import pytest
from conftest import read_csv

WITH_UT = "menu.run(reconstruction.downstream_decays().vertices)"
WITHOUT_UT = "with reconstruction.using_ut(False): menu.run(reconstruction.fitted_tracks())"
SHOWN_TO_THE_UT = "menu.run(reconstruction.long_tracks_without_ut(reconstruction.DOUBTFUL_SCORE))"
VELO, UT, SCIFI = 2, 3, 5  # the top four bits of an LHCbID
PION_MEV, PROTON_MEV, K_SHORT_MEV, LAMBDA_MEV = 139.570, 938.272, 497.611, 1115.683
DECAYS = {"down": "B0 -> KS0 KS0", "up": "B0 -> Lambda0 Lambda~0"}
TABLES = ("downstream_decays.vertices", "downstream_decays.scores", "downstream_fit.tracks")


class Result:
    def __init__(self, summary, folder):
        self.summary, self.folder = summary, folder

    def table(self, name):
        return read_csv(self.folder / f"{name}.csv")

    def figures(self, kind):
        return self.summary["validation"]["tracks"][kind]

    def efficiency(self, kind, category):
        return self.figures(kind)["categories"][category]["efficiency"]["rate"]


@pytest.fixture(scope="module")
def replay(rossi, tmp_path_factory):
    """Takes a file or a list of events."""

    def run(source, *options, body=WITH_UT):
        folder = tmp_path_factory.mktemp("downstream")
        sequence = folder / "sequence.py"
        sequence.write_text(f"from rossi import Menu, reconstruction\nmenu = Menu()\n{body}\n")
        if isinstance(source, list):
            source = mdf.write(folder / "in.mdf", source)
        options = ("--sequence", sequence, "--dump", folder, *options)
        return Result(rossi.replay_made_up(source, *options), folder)

    return run


@pytest.fixture(scope="module")
def decays(simulated, replay):
    """By polarity. The networks were trained on other seeds."""
    results = {}
    for polarity, decay in DECAYS.items():
        options = ("--decay", decay, "--polarity", polarity, "--seed", 31, "--pileup", 3)
        file = simulated(*options, "--events", 500)
        tables = (f"--dump-table={name}" for name in TABLES)
        results[polarity] = replay(file, "--polarity", polarity, "--validate", *tables)
    return results


@pytest.fixture(scope="module")
def real(replay, samples, geometry):
    return replay(samples / "minbias_scifi_v6.mdf", *geometry, "--validate")


def hits_of(track, detector):
    return [word for word in map(int, track["lhcbids"].split()) if word >> 28 == detector]


@pytest.mark.parametrize("polarity, mother", [("down", "k_short"), ("up", "lambda")])
def test_daughters_of_strange_hadrons_are_found(decays, polarity, mother):
    result = decays[polarity]
    assert result.efficiency("downstream", f"down_{mother}_p5") > 0.7
    assert result.figures("downstream")["ghosts"]["rate"] < 0.2
    assert result.figures("downstream")["momentum"]["median_abs"] < 0.006
    charges = [result.efficiency("downstream", f"down_{s}") for s in ("positive", "negative")]
    assert abs(charges[0] - charges[1]) < 0.07


def test_the_ghost_score_is_a_probability_in_busy_events(simulated, replay):
    file = simulated("--seed", 31, "--pileup", 30, "--events", 30)
    result = replay(file, "--validate", f"--dump-table={TABLES[2]}")
    ghosts = result.figures("downstream")["ghosts"]["rate"]
    scores = [float(track["ghost_score"]) for track in result.table(TABLES[2])]
    assert len(scores) > 500 and ghosts < 0.33
    assert statistics.mean(scores) == pytest.approx(ghosts, abs=0.05)


def test_a_mother_misses_the_beam_by_no_more_than_its_collision(decays):
    """The logarithms are rough, but they keep the order."""
    scores = [row for row in decays["down"].table(TABLES[1]) if float(row["signal"]) > 0]
    excess = [float(row["log_beam_miss"]) - float(row["log_ip"]) for row in scores]
    assert len(excess) > 100 and max(excess) < 0.1 and -3 < statistics.median(excess) < -0.1


def test_a_beauty_hadrons_other_daughters_raise_the_detachment(simulated, replay):
    decay = "B0 -> (KS0 -> pi+ pi-) K+ K- pi+ pi-"
    file = simulated("--decay", decay, "--seed", 31, "--pileup", 0, "--events", 200)
    unconnected = (
        "from rossi.graph import Node, Table\n"
        "node = reconstruction.downstream_decays().scores.node\n"
        "inputs = {name: table for name, table in node.inputs.items() if name != 'long_tracks'}\n"
        "alone = Node(node.algorithm, inputs, node.properties, node.name, node.cuts)\n"
        "menu.run(Table(alone, 'scores'))"
    )

    def mean(column, **body):
        rows = replay(file, f"--dump-table={TABLES[1]}", **body).table(TABLES[1])
        values = [float(row[column]) for row in rows if float(row["signal"]) > 0.5]
        assert len(values) > 20
        return statistics.mean(values)

    assert mean("log_companion_pt") > 1 and mean("log_companion_pt", body=unconnected) == 0
    assert mean("detachment") > mean("detachment", body=unconnected) + 0.03


def masses(result, faster_mass):
    """Of the pairs with a high signal score."""
    momenta = {(t["event"], t["row"]): float(t["p"]) for t in result.table(TABLES[2])}
    for vertex, score in zip(result.table(TABLES[0]), result.table(TABLES[1]), strict=True):
        if float(score["signal"]) > 0.5:
            p1, p2 = (momenta[vertex["event"], vertex[leg]] for leg in ("first", "second"))
            energies = math.hypot(p1, faster_mass) * math.hypot(p2, PION_MEV)
            product = energies - p1 * p2 * (1 - float(vertex["versine"]))
            yield math.sqrt(faster_mass**2 + PION_MEV**2 + 2 * product)


@pytest.mark.parametrize(
    "polarity, faster_mass, mass, width",
    [("down", PION_MEV, K_SHORT_MEV, 7), ("up", PROTON_MEV, LAMBDA_MEV, 3)],
)
def test_decays_peak_at_their_masses(decays, polarity, faster_mass, mass, width):
    offsets = [m - mass for m in masses(decays[polarity], faster_mass)]
    peak = [offset for offset in offsets if abs(offset) < 6 * width]
    assert len(peak) > 20  # the rest are mostly decays of the other kind
    assert abs(statistics.median(peak)) < width / 2
    assert statistics.median(map(abs, peak)) < 0.7 * width


def test_real_downstream_tracks_are_found(real):
    assert real.efficiency("downstream", "down") > 0.42
    assert real.figures("downstream")["ghosts"]["rate"] < 0.2


def test_no_two_downstream_tracks_are_clones(decays):
    tracks = decays["down"].table("downstream_tracks")
    assert all(len(hits_of(track, UT)) in (3, 4) for track in tracks)
    pairs = Counter(
        (track["event"], a, b)
        for track in tracks
        for a in hits_of(track, UT)
        for b in hits_of(track, UT)
        if a < b
    )
    assert max(pairs.values()) == 1


def test_downstream_tracks_use_no_ut_hit_of_a_long_track(real):
    def used(name):
        return {(t["event"], hit) for t in real.table(name) for hit in hits_of(t, UT)}

    assert used("downstream_tracks") and not used("downstream_tracks") & used("long_tracks")


def test_long_tracks_list_their_ut_hits_between_the_others(real):
    tracks = real.table("long_tracks")
    for track in tracks:
        detectors = [int(word) >> 28 for word in track["lhcbids"].split()]
        assert detectors == sorted(detectors) and {VELO, SCIFI} <= set(detectors)
    assert sum(len(hits_of(track, UT)) == 4 for track in tracks) > 0.85 * len(tracks)


def test_the_ut_removes_ghosts_and_no_real_tracks(replay, real, samples, geometry):
    alone = replay(samples / "minbias_scifi_v6.mdf", *geometry, "--validate", body=WITHOUT_UT)
    assert not any(hits_of(track, UT) for track in alone.table("long_tracks"))
    assert real.figures("long")["ghosts"]["rate"] < alone.figures("long")["ghosts"]["rate"]
    assert real.efficiency("long", "long") > alone.efficiency("long", "long") - 0.005


def test_busy_events_have_their_ghost_cut_shifted_in_favour_of_negative_tracks(replay, simulated):
    """So few events cannot show that the charges agree, but they show the shift that it takes."""
    file = simulated("--pileup=57", "--events=4")
    body = "menu.run(reconstruction.long_tracks())"
    even = replay(file, "--validate", "--set=ut_long_tracks.balance_from=100000", body=body)
    shifted = replay(file, "--validate", body=body)
    negative, positive = (
        shifted.efficiency("long", charge) - even.efficiency("long", charge)
        for charge in ("long_negative", "long_positive")
    )
    assert negative > 0 > positive and 0.02 < negative - positive < 0.05


@pytest.mark.parametrize("lost_boards", [range(256), range(128)], ids=["all", "two layers"])
def test_long_tracks_are_kept_as_they_are_without_ut_banks(replay, samples, geometry, lost_boards):
    events = mdf.read(samples / "minbias_scifi_v6.mdf")
    for event in events:
        event.banks = [b for b in event.banks if b.type != mdf.UT or b.source not in lost_boards]
    result = replay(events, *geometry, "--set", "ut_long_tracks.max_score_without_ut=1")
    given = replay(events, *geometry, body=SHOWN_TO_THE_UT)
    assert result.summary["events_flagged"] == 0 and not result.table("downstream_tracks")
    assert result.table("long_tracks") == given.table("long_tracks") != []


def test_tracking_without_ut_banks_is_as_good_as_without_the_ut(replay, samples, geometry):
    events = mdf.read(samples / "minbias_scifi_v6.mdf")
    for event in events:
        event.remove(mdf.UT)
    result, alone = (replay(events, *geometry, "--validate", body=b) for b in (WITH_UT, WITHOUT_UT))
    assert result.efficiency("long", "long") > alone.efficiency("long", "long") - 0.01
    assert result.figures("long")["ghosts"]["rate"] < alone.figures("long")["ghosts"]["rate"] + 0.01


def test_an_event_ten_times_as_busy_finishes_or_is_flagged(replay, busy_event):
    result = replay(busy_event)
    assert len(result.table("ut_hits")) > 6000
    assert result.summary["events_flagged"] == 1 or result.table("downstream_tracks")

"""Long tracks without the UT: how many are found, and that odd events do no harm."""

import math
import struct

import mdf
import pytest
from conftest import read_csv

PREAMBLE = """
from rossi import Menu, algorithms as alg, lines
from rossi.reconstruction import long_tracks_without_ut, scifi_hits, scifi_seeds, velo_states
menu, hits, states = Menu(), scifi_hits(), velo_states()
lines.passthrough(menu)
matched = alg.scifi_matching(velo_states=states, seeds=scifi_seeds()).tracks
followed = alg.scifi_forward(
    hits=hits, velo_states=states, window=2.2, min_pt_mev=200, min_p_mev=3000, max_error_scale=100
).seeds
forward = alg.scifi_matching(velo_states=states, seeds=followed).tracks
rest = alg.scifi_seeding(hits=hits, found=forward).seeds
forward_first = alg.scifi_matching(velo_states=states, seeds=rest, found=forward).tracks
"""


@pytest.fixture
def find(rossi, tmp_path):
    """Gives the report and the dumped tracks, for one of the preamble's ways to find them."""

    def run(events, *options, tracks="long_tracks_without_ut()"):
        if isinstance(events, list):
            events = mdf.write(tmp_path / "in.mdf", events)
        (tmp_path / "tracks.py").write_text(f"{PREAMBLE}menu.run({tracks})\n")
        options += ("--sequence", tmp_path / "tracks.py", "--dump", tmp_path, "--force")
        return rossi.json("replay", events, *options), read_csv(tmp_path / "long_tracks.csv")

    return run


@pytest.fixture
def real(samples):
    return samples / "minbias_scifi_v6.mdf"


def efficiency(report, category, kind="long"):
    return report["validation"]["tracks"][kind]["categories"][category]["efficiency"]["rate"]


def long_figures(report):
    return report["validation"]["tracks"]["long"]


def hits_of(track):
    return [int(word) for word in track["lhcbids"].split()]


def scifi_hits_of(track):
    return [lhcbid for lhcbid in hits_of(track) if lhcbid >> 28 == 5]


def test_real_events_meet_the_targets(find, real, geometry):
    report, _ = find(real, *geometry, "--validate")
    assert efficiency(report, "long_p5", "seeds") >= 0.94
    assert efficiency(report, "long_p5") >= 0.89 and efficiency(report, "long") >= 0.80
    figures = long_figures(report)
    assert figures["ghosts"]["rate"] <= 0.06
    assert figures["momentum"]["median_abs"] <= 0.005
    assert figures["wrong_charge"]["count"] == 0


@pytest.mark.parametrize(
    ("tracks", "least"), [("matched", 0.88), ("forward", 0.78), ("forward_first", 0.88)]
)
def test_each_finder_works_alone_and_in_either_order(find, real, geometry, tracks, least):
    report, _ = find(real, *geometry, "--validate", tracks=tracks)
    assert efficiency(report, "long_p5") >= least
    assert long_figures(report)["ghosts"]["rate"] <= 0.08


def test_forward_tracking_adds_to_the_matched_tracks(find, real, geometry):
    _, matched = find(real, *geometry, tracks="matched")
    _, all_tracks = find(real, *geometry)
    assert {t["lhcbids"] for t in matched} < {t["lhcbids"] for t in all_tracks}


def test_tracks_are_no_clones(find, real, geometry):
    _, tracks = find(real, *geometry)
    for i, track in enumerate(tracks):
        own = scifi_hits_of(track)
        assert len({lhcbid >> 16 for lhcbid in own}) == len(own) >= 8
        for other in (t for t in tracks[:i] if t["event"] == track["event"]):
            assert len(set(own) & set(hits_of(other))) <= 4
            assert hits_of(track)[:3] != hits_of(other)[:3]


def test_a_lower_ghost_score_trades_tracks_for_ghosts(find, real, geometry):
    strict, loose = (
        find(real, *geometry, "--validate", tracks=f"long_tracks_without_ut({score})")[0]
        for score in (0.2, 0.95)
    )
    assert long_figures(strict)["ghosts"]["rate"] < long_figures(loose)["ghosts"]["rate"] / 3
    assert 0.7 < efficiency(strict, "long_p5") < efficiency(loose, "long_p5")


def test_the_other_polarity_swaps_every_charge_and_nothing_else(find, real, geometry):
    down, up = (find(real, *geometry, "--polarity", side)[1] for side in ("down", "up"))
    assert len(down) > 500
    assert up == [{**track, "charge": str(-int(track["charge"]))} for track in down]


@pytest.mark.parametrize("polarity", ["down", "up"])
def test_simulated_charges_are_found_alike(find, beauty, polarity):
    report, _ = find(beauty(polarity), "--events", 40, "--validate")
    positive, negative = (efficiency(report, f"long_{q}") for q in ("positive", "negative"))
    assert min(positive, negative) > 0.8 and abs(positive - negative) < 0.04
    assert efficiency(report, "long_from_b_p5") > 0.9
    assert long_figures(report)["wrong_charge"]["rate"] < 0.002


def test_tracks_of_a_tev_have_finite_momenta(rossi, find, tmp_path):
    file = tmp_path / "z.mdf"
    rossi("simulate", "--process", "z2mumu", "--pileup", 0, "--events", 60, "--output", file)
    momenta = [float(track["p"]) for track in find(file)[1]]
    assert max(momenta) > 1e6 and all(math.isfinite(p) and p > 0 for p in momenta)


def test_an_empty_layer_costs_few_tracks(find, real, geometry):
    _, whole = find(real, *geometry, "--events", 2)
    for layer in 0, 4, 5, 11:
        events = mdf.read(real)[:2]
        for event in events:
            event.banks = [b for b in event.banks if b.type != mdf.SCIFI or b.source // 20 != layer]
        report, tracks = find(events, *geometry)
        assert report["events_flagged"] == 0 and len(tracks) > 0.7 * len(whole)


@pytest.mark.parametrize("absent", [(mdf.SCIFI,), (mdf.VELO_CLUSTERS, mdf.VELO_PIXELS)])
def test_an_absent_detector_gives_no_tracks(find, real, geometry, absent):
    report, tracks = find([mdf.read(real)[0].remove(*absent)], *geometry)
    assert report["events_flagged"] == 0 and tracks == []


def test_duplicate_hits_give_no_duplicate_tracks(rossi, find, real, geometry, tmp_path):
    event = mdf.read(real)[1]
    _, plain = find([event], *geometry)
    for bank in event.of_type(mdf.SCIFI):
        words = struct.unpack_from(f"<{len(bank.payload) // 2 - 2}H", bank.payload, 4)
        doubled = [copy for w in words if w for copy in [w] * (2 - w % 2)]  # the narrow clusters
        bank.payload = bytes(4) + mdf.table("H", doubled)
    _, tracks = find([event], *geometry)
    assert 0.8 * len(plain) < len(tracks) < 1.2 * len(plain)
    options = ("--sequence", tmp_path / "tracks.py", "--backend", "cpu", "--against", "simt")
    rossi("diff", tmp_path / "in.mdf", *geometry, *options, env={"ROSSI_SIMT": "fibres=64,warp=32"})


def test_an_event_ten_times_as_busy_finishes(find, busy_event, tmp_path):
    report, tracks = find(busy_event)
    assert len(read_csv(tmp_path / "scifi_hits.csv")) > 20000
    assert report["events_flagged"] == 0 and len(tracks) > 100


@pytest.mark.parametrize(("finder", "peaks"), [("scifi_seeding", 2000), ("scifi_forward", 40)])
def test_an_event_with_too_many_peaks_is_flagged_on_every_back_end(
    rossi, real, geometry, tmp_path, finder, peaks
):
    options = (real, *geometry, "--set", f"{finder}.max_peaks={peaks}")
    assert 0 < rossi.replay_made_up(*options)["events_flagged"] < 10
    rossi("diff", *options, "--backend", "cpu", "--against", "simt")

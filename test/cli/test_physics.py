"""Bounds on the physics of the whole of `hlt1_pp`, on the shared simulated events."""

from functools import reduce

import pytest
from conftest import read_csv


def found(kind, category):
    return f"validation/tracks/{kind}/categories/{category}/efficiency/rate"


# Each is about three standard errors of this sample from the result. Tighten them as it improves.
BOUNDS = {
    found("velo", "velo"): (0.982, 1),
    "validation/tracks/velo/ghosts/rate": (0, 0.008),
    "validation/tracks/velo/categories/velo/clones/rate": (0, 0.009),
    "validation/pvs/efficiency/rate": (0.92, 1),
    "validation/pvs/false/rate": (0, 0.018),
    found("long", "long"): (0.854, 1),
    found("long", "long_p5"): (0.918, 1),
    found("long", "long_p3_pt0.5"): (0.928, 1),
    found("long", "long_from_b_p5"): (0.91, 1),
    "validation/tracks/long/ghosts/rate": (0, 0.052),
    "validation/tracks/long/momentum/median_abs": (0, 0.0033),
    "validation/tracks/long/pulls/q_over_p/width": (0.98, 1.14),
    "validation/tracks/long/pulls/x/width": (0.96, 1.06),
    found("downstream", "down_strange_p5"): (0.67, 1),
    "validation/tracks/downstream/ghosts/rate": (0, 0.185),
    "validation/muon_id/efficiency/rate": (0.5, 1),  # mostly pions that decay in flight
    "validation/muon_id/misidentified/rate": (0, 0.022),
    "validation/electron_id/efficiency/rate": (0.72, 1),
    "validation/electron_id/misidentified/rate": (0, 0.046),
    "events_accepted": (70, 105),  # of 120
    "lines/Hlt1TwoTrackMVA": (55, 90),
}


def out_of_bounds(summary):
    figures = {path: reduce(dict.get, path.split("/"), summary) for path in BOUNDS}
    return {path: x for path, x in figures.items() if not BOUNDS[path][0] <= x <= BOUNDS[path][1]}


@pytest.mark.parametrize("polarity", ["down", "up"])
def test_the_physics_is_within_its_bounds(rossi, beauty, polarity):
    assert out_of_bounds(rossi.json("replay", beauty(polarity), "--validate")) == {}


@pytest.mark.parametrize(
    ("fault", "noticed_by"),
    [
        ("scifi_forward.max_error_scale=0", found("long", "long_p5")),  # it follows no track
        ("scifi_seeding.passes=1", found("long", "long")),
    ],
)
def test_the_bounds_notice_a_finder_that_is_switched_off(rossi, beauty, fault, noticed_by):
    assert noticed_by in out_of_bounds(rossi.json("replay", beauty(), "--validate", "--set", fault))


@pytest.mark.parametrize(("pileup", "events"), [(3, 200), (30, 16)])
def test_a_ghost_score_is_a_probability_at_any_pileup(rossi, simulated, tmp_path, pileup, events):
    """The scores of all tracks then add up to the number of ghosts."""
    file, table = simulated(f"--pileup={pileup}", f"--events={events}"), "ut_long_tracks.tracks"
    dump = ("--dump", tmp_path, f"--dump-table={table}")
    uncut = "--set=ut_long_tracks.max_ghost_score=1"
    ghosts = rossi.json("replay", file, "--validate", uncut, *dump)["validation"]["tracks"]["long"]
    expected = sum(float(row["ghost_score"]) for row in read_csv(tmp_path / f"{table}.csv"))
    assert expected > 200
    assert ghosts["ghosts"]["count"] == pytest.approx(expected, rel=0.2)

"""The beam is found in each event, wherever the conditions put it."""

import math
import shutil
import struct
from statistics import fmean, median

import pytest
from conftest import ROOT, read_csv
from rossi import histograms

STALE = [(0.2, 0), (-1, 0), (0.7, 0.7), (0, -1)]  # mm
NEVER_MOVED = ("--set", "velo_fit.min_beam_offset_mm=100")


def short_form(x, y):
    return struct.pack("<2f", x, y)


def long_form(x, y, *angles):
    """Version 1, or 2 with the angles between the beams in microradians."""
    numbers = (x, y, 0, *[0] * 6, *angles)
    return struct.pack(f"<I{len(numbers)}f", 2 if angles else 1, *numbers)


@pytest.fixture
def stating(samples, tmp_path_factory):
    """The options for the real geometry, with this beamline.bin."""

    def options(blob):
        folder = tmp_path_factory.mktemp("geometry")
        for each in (samples / "geometry").iterdir():
            shutil.copyfile(each, folder / each.name)
        (folder / "beamline.bin").write_bytes(blob)
        return "--geometry", folder

    return options


@pytest.fixture
def vertices(rossi):
    def validate(path, *options):
        options = ("--sequence", "velo", "--validate", *options)
        return rossi.json("replay", path, *options, status=None)["validation"]["pvs"]

    return validate


@pytest.mark.parametrize("place", STALE)
def test_real_events_are_judged_alike_with_a_stale_beam(rossi, samples, stating, place):
    path, options = samples / "minbias_scifi_v6.mdf", stating(short_form(*place))
    summary = rossi.json("replay", path, *options, "--validate")
    assert summary["events_accepted"] == 1
    assert summary["validation"]["pvs"]["efficiency"]["count"] >= (55 if place == STALE[0] else 54)
    assert summary["validation"]["pvs"]["false"]["count"] <= 1


def test_a_configuration_of_an_earlier_release_finds_the_beam_too(rossi, samples, stating):
    stored = ("--sequence", ROOT / "test/compatibility/0.2.0/output.mdf.yaml")
    options = (*stating(short_form(0.7, -0.7)), *stored, "--validate")
    summary = rossi.json("replay", samples / "minbias_scifi_v6.mdf", *options)
    assert summary["validation"]["pvs"]["efficiency"]["count"] >= 54


@pytest.mark.parametrize(
    "events",
    [
        ("--pileup=1", "--events=600"),
        ("--process=bs2phiphi", "--pileup=0", "--events=150"),
        ("--process=smog2", "--pileup=0", "--events=400"),
    ],
    ids=["pile-up 1", "one beauty collision", "gas cell"],
)
def test_events_with_few_tracks_keep_their_vertices(vertices, simulated, geometry, stating, events):
    path = simulated(*geometry, *events)
    told = vertices(path, *geometry, *NEVER_MOVED)["efficiency"]["rate"]
    assert vertices(path, *geometry)["efficiency"]["rate"] > told - 0.005
    for place in STALE:
        assert vertices(path, *stating(short_form(*place)))["efficiency"]["rate"] > told - 0.02
    assert vertices(path, *stating(short_form(0, 1)), *NEVER_MOVED)["efficiency"]["rate"] < 0.3


def test_beauty_is_accepted_alike_with_a_stale_beam(rossi, simulated, geometry, stating):
    path = simulated(*geometry, "--process=bs2phiphi", "--pileup=0", "--events=150")
    told = rossi.json("replay", path, *geometry)["events_accepted"]
    stale = rossi.json("replay", path, *stating(short_form(0.7, 0.7)))["events_accepted"]
    assert told > 80 and abs(stale - told) <= 3


def test_backward_tracks_keep_their_first_hits_with_a_stale_beam(rossi, samples, stating, tmp_path):
    def tracks(*place):
        folder, options = tmp_path / str(place), (*stating(short_form(*place)), "--sequence=velo")
        rossi("replay", samples / "minbias.mdf", *options, "--dump", folder)
        return {row["lhcbids"] for row in read_csv(folder / "velo_tracks.csv")}

    right = tracks(0, 0)
    assert len(right & tracks(0.7, -0.7)) > 0.98 * len(right)


def test_states_lie_nearest_the_beam_that_was_found(rossi, samples, stating, tmp_path):
    """So counts of tracks along the beam, and cuts on their z, do not depend on the conditions."""

    def tables(*place):
        folder = tmp_path / str(place)
        names = ("velo_fit.states", "beam_activity.activity", "track_fit.tracks")
        dumps = ("--dump", folder, *(f"--dump-table={name}" for name in names))
        rossi("replay", samples / "minbias_scifi_v6.mdf", *stating(short_form(*place)), *dumps)
        return [read_csv(folder / f"{name}.csv") for name in names]

    def step_to_axis(row):
        x, y, tx, ty = (float(row[name]) for name in ("x", "y", "tx", "ty"))
        return abs(x * tx + y * ty) / math.hypot(tx, ty)

    (states, activity, fitted), (_, right, _) = tables(-0.8, 0.5), tables(0, 0)
    assert all(
        math.hypot(float(s["beam_dx"]) - 0.8, float(s["beam_dy"]) + 0.5) < 0.08 for s in states
    )
    assert median(map(step_to_axis, states)) < 0.03 and median(map(step_to_axis, fitted)) < 0.03
    busiest = [fmean(int(row["centre"]) for row in rows) for rows in (activity, right)]
    assert busiest[0] == pytest.approx(busiest[1], rel=0.03)


@pytest.mark.parametrize("place", [(0, 0), (0.03, 0), (-0.6, 0.9)])
def test_histograms_show_how_far_the_beam_is_off(rossi, samples, stating, tmp_path, place):
    options = (*stating(short_form(*place)), "--sequence", "velo", "--histograms", tmp_path)
    rossi("replay", samples / "velo_minbias.mdf", *options, status=None)
    (path,) = tmp_path.glob("*.json")
    for axis, stated in zip("xy", place):
        found = histograms.load(path).histograms[f"velo_fit.beam_d{axis}"]
        centres = [(low + high) / 2 for low, high in zip(found.edges, found.edges[1:])]
        assert sum(found.counts) >= 98
        mean = sum(count * centre for count, centre in zip(found.counts, centres)) / sum(
            found.counts
        )
        assert mean == pytest.approx(-stated, abs=0.01)


def test_crossing_angles_tilt_the_beam_only_in_the_gas_cell(vertices, simulated, geometry, stating):
    """The angles are several times the real ones, and the beam is held where it is stated."""
    tilted = ("--fault=crossing_angle,x=3000,y=-2000", "--events=60", *geometry)
    collisions = simulated("--pileup=2", *tilted)
    gas = simulated("--process=smog2", "--pileup=0", *tilted)
    with_angles, without = stating(long_form(0, 0, 3000, -2000)), stating(long_form(0, 0))
    for options in with_angles, without:
        assert vertices(collisions, *options, *NEVER_MOVED)["efficiency"]["rate"] > 0.93
    assert vertices(gas, *with_angles, *NEVER_MOVED)["efficiency"]["rate"] > 0.85
    assert vertices(gas, *without, *NEVER_MOVED)["efficiency"]["rate"] < 0.3


def test_a_stale_beam_gives_the_same_bytes_everywhere(rossi, samples, stating):
    options = (*stating(long_form(0.6, -0.7, 400, 200)), "--sequence", "velo", "--events", 3)
    for backend, shape in [("cpu", ""), ("simt", "fibres=64,warp=32"), ("simt", "fibres=3,warp=1")]:
        against = ("--backend", backend, "--against", "cpu-scalar")
        rossi("diff", samples / "minbias.mdf", *options, *against, env={"ROSSI_SIMT": shape})

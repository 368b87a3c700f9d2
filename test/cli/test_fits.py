"""Fitted tracks and vertices, against the truth and against plain linear algebra."""

import itertools

import numpy as np
import pytest
from conftest import read_csv

PION_MASS = 139.57039
MAX_DOCA = 0.1
SEQUENCE = f"""
from rossi import Menu, algorithms as alg, reconstruction

common = dict(tracks=reconstruction.fitted_tracks(), pvs=reconstruction.primary_vertices())
pairs = alg.pair_vertices(
    **common, max_doca_mm={MAX_DOCA}, opposite_charges=True, prompt_ip_chi2=0, name="pairs"
).vertices
menu = Menu()
menu.run(alg.triplet_vertices(**common, pairs=pairs, max_doca_mm=0.002, name="triplets"))
"""
TABLES = {
    "tracks": "track_fit.tracks",
    "pairs": "pairs.vertices",
    "triplets": "triplets.vertices",
    "pvs": "pv_finder.pvs",
}


@pytest.fixture(scope="module")
def inputs(samples, geometry, tmp_path_factory):
    sequence = tmp_path_factory.mktemp("sequence") / "vertices.py"
    sequence.write_text(SEQUENCE)
    return (samples / "minbias.mdf", *geometry, "--sequence", sequence)


@pytest.fixture(scope="module")
def event(rossi, inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fits")
    wanted = [f"--dump-table={name}" for name in TABLES.values()]
    rossi("replay", *inputs, "--events", 1, "--dump", folder, *wanted)
    return {
        key: [{c: float(v) for c, v in row.items()} for row in read_csv(folder / f"{name}.csv")]
        for key, name in TABLES.items()
    }


def point(row):
    return np.array([row["x"], row["y"], row["z"]])


def direction(track):
    along = np.array([track["tx"], track["ty"], 1])
    return along / np.linalg.norm(along)


def doca(a, b):
    normal = np.cross(direction(a), direction(b))
    return abs((point(a) - point(b)) @ normal) / np.linalg.norm(normal)


def mass(tracks):
    energy = sum(np.hypot(track["p"], PION_MASS) for track in tracks)
    momentum = sum(track["p"] * direction(track) for track in tracks)
    return np.sqrt(energy**2 - momentum @ momentum)


def least_squares(tracks, z):
    """The point nearest to all the tracks, with their errors taken at z, and its chi2."""
    rows, values = [], []
    for track, (i, axis) in itertools.product(tracks, enumerate("xy")):
        dz, slope = z - track["z"], track[f"t{axis}"]
        variance = track[f"var_{axis}"] + dz * (
            2 * track[f"cov_{axis}_t{axis}"] + dz * track[f"var_t{axis}"]
        )
        rows.append(np.array([i == 0, i == 1, -slope]) / np.sqrt(variance))
        values.append((track[axis] - slope * track["z"]) / np.sqrt(variance))
    position, chi2, *_ = np.linalg.lstsq(np.array(rows), np.array(values), rcond=None)
    return position, chi2[0]


def test_impact_parameters_are_distances_from_the_vertex(event):
    assert len(event["tracks"]) > 50
    for track in event["tracks"]:
        offset = point(event["pvs"][int(track["pv"])]) - point(track)
        distance = np.linalg.norm(np.cross(offset, direction(track)))
        assert track["ip"] == pytest.approx(distance, rel=1e-3, abs=1e-4)
    assert 1 < np.median([track["ip_chi2"] for track in event["tracks"]]) < 3


def test_the_pairs_are_exactly_those_that_pass_the_cuts(event):
    found = {frozenset((pair["first"], pair["second"])) for pair in event["pairs"]}
    assert len(found) == len(event["pairs"]) > 100
    for a, b in itertools.combinations(event["tracks"], 2):
        if abs(doca(a, b) - MAX_DOCA) > 1e-4:
            passes = doca(a, b) < MAX_DOCA and a["charge"] != b["charge"]
            assert (frozenset((a["row"], b["row"])) in found) == passes


def test_a_pair_has_the_position_and_mass_of_its_tracks(event):
    for pair in event["pairs"]:
        tracks = [event["tracks"][int(pair[key])] for key in ("first", "second")]
        position, chi2 = least_squares(tracks, pair["z"])
        assert abs(pair["z"] - position[2]) < 0.05 * np.sqrt(pair["var_z"])
        assert pair["chi2"] == pytest.approx(chi2, rel=0.02, abs=0.01)
        assert pair["mass"] == pytest.approx(mass(tracks), rel=1e-4)
        assert tracks[0]["p"] >= tracks[1]["p"]


def momentum_through(track, vertex):
    """By least squares: the line through the vertex that is nearest to the track's state."""
    slopes, dz = [], track["z"] - vertex["z"]
    for axis in "xy":
        mixed = track[f"cov_{axis}_t{axis}"]
        weight = np.linalg.inv([[track[f"var_{axis}"], mixed], [mixed, track[f"var_t{axis}"]]])
        gradient, seen = np.array([dz, 1]), [track[axis] - vertex[axis], track[f"t{axis}"]]
        slopes.append(gradient @ weight @ seen / (gradient @ weight @ gradient))
    return track["p"] * direction(dict(zip(("tx", "ty"), slopes)))


def test_the_momenta_of_a_pair_are_refitted_at_its_vertex(event):
    moved = 0
    for pair in event["pairs"]:
        tracks = [event["tracks"][int(pair[key])] for key in ("first", "second")]
        total = sum(momentum_through(track, pair) for track in tracks)
        plain = sum(track["p"] * direction(track) for track in tracks)
        assert [pair["tx"], pair["ty"]] == pytest.approx(total[:2] / total[2], abs=2e-6)
        moved += abs(plain[0] / plain[2] - pair["tx"]) > 2e-5
    assert moved > 20


def test_a_triplet_is_a_fit_of_three_different_tracks(event):
    assert len(event["triplets"]) > 20
    for triplet in event["triplets"]:
        pair = event["pairs"][int(triplet["first"])]
        rows = {pair["first"], pair["second"], triplet["second"]}
        tracks = [event["tracks"][int(row)] for row in rows]
        assert len(tracks) == 3
        assert triplet["chi2"] == pytest.approx(
            least_squares(tracks, pair["z"])[1], rel=0.02, abs=0.05
        )
        assert triplet["mass"] == pytest.approx(mass(tracks), rel=2e-3)  # the pair was refitted


def test_too_many_vertices_flag_the_event(rossi, inputs, event):
    enough = len(event["pairs"])
    for limit, flagged in ((enough, 0), (enough - 1, 1)):
        summary = rossi.json("replay", *inputs, "--events", 1, f"--set=pairs.max_vertices={limit}")
        assert summary["flags"]["oversized"] == summary["lines"]["Hlt1Error"] == flagged


def test_fitted_states_have_the_errors_that_they_claim(rossi, inputs):
    validation = rossi.json("replay", *inputs, "--validate")["validation"]
    pulls = validation["tracks"]["long"]["pulls"]
    assert len(pulls) == 5
    for pull in pulls.values():
        assert 0.8 < pull["width"] < 1.25


def test_the_whole_fit_has_the_chi2_that_it_claims_and_few_outliers(rossi, inputs, tmp_path):
    rossi("replay", *inputs, "--dump", tmp_path, "--dump-table=track_fit.fits")
    fits = read_csv(tmp_path / "track_fit.fits.csv")
    assert 0.8 < np.median([float(f["whole_chi2"]) / float(f["whole_ndf"]) for f in fits]) < 1.3
    assert 0.01 < np.mean([float(fit["outliers"]) > 0 for fit in fits]) < 0.12


def test_the_fit_betters_the_momentum_and_most_with_the_ut(rossi, beauty, tmp_path):
    def error(block, with_ut):
        sequence = tmp_path / f"{block}_{with_ut}.py"
        sequence.write_text(
            "from rossi import Menu, reconstruction\nmenu = Menu()\n"
            f"with reconstruction.using_ut({with_ut}):\n    menu.run(reconstruction.{block}())\n"
        )
        summary = rossi.json("replay", beauty(), "--sequence", sequence, "--validate")
        return summary["validation"]["tracks"]["long"]["momentum"]["median_abs"]

    without_ut = error("fitted_tracks", False)
    assert without_ut < 0.95 * error("long_tracks", False)
    assert error("fitted_tracks", True) < 0.95 * without_ut

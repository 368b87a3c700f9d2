"""Splitting of merged pixel clusters, as a command and from Python."""

import numpy as np
import pytest
from conftest import read_csv
from references import UNITS_PER_TRACK, exhaustive_split, pose, residuals
from rossi import split
from rossi.generators import merged_clusters

DONE, ONE_TRACK, OUTSIDE_CONES, REFUSED = range(4)


def check_against_exhaustive(pixels, charges, clusters, lengths, steps):
    """Returns the number of clusters that have several best combinations."""
    options = dict(steps_x=steps[0], steps_y=steps[1], noise=20000 / UNITS_PER_TRACK)
    hits = split(pixels, charges, clusters, lengths=lengths, **options)
    ties = 0
    for c in np.unique(clusters):
        own, found = clusters == c, hits.cluster == c
        tracks = int(charges[own].sum() / 20000 + 0.5)
        assert found.sum() == max(tracks, 1)
        if tracks > 1:
            positions, templates, charge = pose(pixels[own], charges[own], lengths, steps)
            least, best, n_best = exhaustive_split(templates, charge, tracks)
            assert (hits.chi2[found] == least).all()
            assert np.allclose(hits.position[found], positions[best], atol=1e-5)
            ties += n_best > 1
    return ties


@pytest.mark.parametrize(
    ("tracks", "lengths", "steps"),
    [
        (2, (0, 2), (4, 4)),
        (3, (1, -2), (2, 2)),
        (4, (1, 2), (3, 1)),
        (6, (1, 2), (1, 1)),
        (5, (1.5, 0), (1, 1)),
        (7, (0, 0), (1, 1)),
    ],
)
def test_it_equals_exhaustive_search(tracks, lengths, steps):
    made = merged_clusters(15, tracks, seed=tracks, lengths=lengths, separation=0.8)
    check_against_exhaustive(made.pixels, made.charges, made.clusters, lengths, steps)


def test_ties_go_to_the_first_combination():
    blocks = [(w, h, k) for w in (1, 2, 3) for h in (2, 3) for k in (2, 3, 5)]
    rows = [
        (c, x, y, 20000 * k / (w * h))
        for c, (w, h, k) in enumerate(blocks)
        for x in range(w)
        for y in range(h)
    ]
    rows = np.random.default_rng(0).permutation(rows)
    pixels = rows[:, 1:3].astype(int)
    assert check_against_exhaustive(pixels, rows[:, 3], rows[:, 0], (0, 1), (2, 1)) > 5


def test_it_resolves_tracks_better_than_the_whole_cluster():
    made = merged_clusters(100, 3, seed=1)
    hits = split(made.pixels, made.charges, made.clusters)
    right = np.unique(hits.cluster[hits.tracks == 3])
    found = [residuals(hits.position[hits.cluster == c], made.truth[c]) for c in right]
    whole = [hits.centre[hits.cluster == c] - made.truth[c] for c in right]
    assert len(right) > 90 and np.std(found) < 0.5 * np.std(whole)


def test_only_clusters_in_a_cone_are_split():
    directions = [(1, 3.13), (1, -3.13), (1.04, 3.1), (-2, 0.04), (-2, 0.06), (-2, 0)]
    charges = [40000] * 5 + [29000]
    jets = [(1, 3.14), (-2, 0)]
    hits = split([(7, 9)] * 6, charges, range(6), directions=directions, jets=jets)
    assert hits.cluster.tolist() == [0, 0, 1, 1, 2, 3, 3, 4, 5]
    assert hits.status[[4, 7, 8]].tolist() == [OUTSIDE_CONES, OUTSIDE_CONES, ONE_TRACK]
    assert (hits.position[[4, 7, 8]] == (7, 9)).all()
    no_jets = split([(7, 9)], 40000, directions=(0, 0), jets=[])
    assert no_jets.status.tolist() == [OUTSIDE_CONES]


@pytest.mark.parametrize(
    ("pixels", "tracks"),
    [
        ([(0, 0)], 9),
        ([(x, y) for x in range(10) for y in range(13)], 2),
        ([(x, y) for x in range(6) for y in range(6)], 8),
        ([(-32768, -32768), (32767, 32767)], 2),
    ],
    ids=["tracks", "positions", "combinations", "box"],
)
def test_a_problem_past_a_limit_is_refused_and_the_rest_are_split(rossi, tmp_path, pixels, tracks):
    rows = [f"5,{x},{y},{20000 * tracks / len(pixels)}\n" for x, y in pixels]
    (tmp_path / "in.csv").write_text("".join(rows) + "6,0,0,40000\n")
    done = rossi("split", tmp_path / "in.csv", "--output", tmp_path / "out.csv", status=1)
    assert f"cluster 5 is not split: it has {tracks} tracks" in done.stderr
    assert [int(row["status"]) for row in read_csv(tmp_path / "out.csv")] == [REFUSED, DONE, DONE]


SOUND = "0,3,4,40000,1,2\n2,7,8,40000,1,2\n"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,5,5,600,1,2", "it has the pixel (5, 5) twice"),
        ("1,5,6,600,0,2", "its pixels differ in their length_x"),
        ("1,5,6,-6,1,2", "charge must be from 0"),
        ("1,5,6,nan,1,2", "charge is NaN"),
        ("1,nan,6,600,1,2", "x is NaN"),
        ("1,5,6.5,600,1,2", "y must be a whole number"),
        ("1,5,70000,600,1,2", "y must be from -32768"),
        ("1,5,6,600,1,inf", "length_y must be from -32"),
    ],
)
def test_an_impossible_cluster_costs_only_itself(rossi, tmp_path, row, message):
    (tmp_path / "sound.csv").write_text(SOUND)
    (tmp_path / "in.csv").write_text(f"{row}\n{SOUND}1,5,5,40000,1,2\n")
    rossi("split", tmp_path / "sound.csv", "--output", tmp_path / "expected.csv")
    done = rossi("split", tmp_path / "in.csv", "--output", tmp_path / "out.csv", status=1)
    assert f"cluster 1 is not split: {message}" in done.stderr
    hits = read_csv(tmp_path / "out.csv")
    assert [hit for hit in hits if hit["cluster"] != "1"] == read_csv(tmp_path / "expected.csv")
    [refused] = [hit for hit in hits if hit["cluster"] == "1"]
    assert (int(refused["status"]), float(refused["x"])) == (REFUSED, 5)


def test_python_refuses_only_the_impossible_clusters():
    hits = split([(1, 1), (1, 1), (2, 2), (3, 3)], [2e4, 2e4, np.nan, 2e4], [0, 0, 1, 2])
    assert hits.status.tolist() == [REFUSED, REFUSED, ONE_TRACK]


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("event,x,y,charge,length_x,length_y", "no column cluster"),
        ("cluster,x,y,charge,lenght_x,length_y", "no column length_x, but has 'lenght_x'"),
        ("cluster,x,y,charge,length_x,length_y [px]", "no column length_y, but has"),
    ],
)
def test_a_header_is_never_passed_over(rossi, tmp_path, header, message):
    (tmp_path / "in.csv").write_text(f"{header}\n{SOUND}")
    done = rossi("split", tmp_path / "in.csv", "--output", tmp_path / "out.csv", status=2)
    assert message in done.stderr


def test_no_pixels_give_no_hits():
    assert len(split([], []).cluster) == 0


def test_every_back_end_gives_the_same_bytes(same_on_every_back_end, tmp_path):
    merged_clusters(3, 3, seed=3).save(tmp_path / "in.csv")
    same_on_every_back_end("split", tmp_path / "in.csv", "--spread", 0.37, "--length-x", 0.3)

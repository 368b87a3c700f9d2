"""CLUE in two and three dimensions, as a command and from Python."""

import subprocess
import sys

import numpy as np
import pytest
from conftest import PYTHON_PACKAGE, read_csv
from references import SHOWER_CUTS, brute_force_clue, shower_scores
from rossi import clue
from rossi.generators import overlapping_showers

CUTS = dict(dc=2, rhoc=4, deltac=2, deltao=5)
OPTIONS = [f"--{name}={value}" for name, value in CUTS.items()]
REFERENCES = [
    "aniso_1000_20_20_50_50",
    "circles_1000_20_20_90_12",
    "sissa_4000_20_20_80_80",
    "sissa_4000_20_60_80_80",
    "toyDetector_1000_5_10_5_8",
    "toyDetector_10000_5_10_5_8",
]


def load(path):
    return np.genfromtxt(path, delimiter=",", names=True)


@pytest.mark.parametrize("reference", REFERENCES)
def test_it_gives_the_papers_outputs(rossi, samples, tmp_path, reference):
    name, dc, deltao, deltac, rhoc = reference.rsplit("_", 4)
    cuts = ("--dc", dc, "--rhoc", rhoc, "--deltac", deltac, "--deltao", deltao)
    source, output = samples / f"clue/input/{name}.csv", tmp_path / "out.csv"
    summary = rossi.json("clue", source, *cuts, "--neighbour-weight", 1, "--output", output)
    ours, theirs = load(output), load(samples / f"clue/output/{reference}.csv")
    assert ours.dtype.names == theirs.dtype.names
    for column in ("index", "x", "y", "layer", "weight", "rho", "isSeed", "clusterId"):
        assert (ours[column] == theirs[column]).all(), column
    assert np.allclose(ours["delta"], theirs["delta"], rtol=1e-5)
    assert (ours["nh"] != theirs["nh"]).mean() < 0.003  # at equal distances, as `delta` shows
    assert summary["clusters"] == theirs["isSeed"].sum()


def random_points(seed, n=500):
    """Blobs on a grid, for ties, with weights whose sums are exact in any order."""
    random = np.random.default_rng(seed)
    extent = random.choice([0, 5, 60, 3000], 2)
    centres = random.uniform(-extent, extent, (12, 2))
    points = np.rint(2 * random.normal(random.choice(centres, n), 2)) / 2
    points[0] *= random.choice([1, 1e9])
    layers = random.choice([[0], [3, 4, 5, 6, 9, 14], [0, 1, 65535]][seed % 3], n)
    return points, layers, random.integers(0, 9, n) / 4


@pytest.mark.parametrize("seed", range(24))
def test_it_equals_brute_force(seed):
    points, layers, weights = random_points(seed)
    random = np.random.default_rng(seed)
    distances = random.choice([0, 0.5, 1.5, 2.5, 7, 1e4], 3)
    cuts = dict(zip(("dc", "deltac", "deltao"), distances), rhoc=random.choice([0, 2, 6]))
    found = clue(points, weights, layers=layers, **cuts)
    for name, expected in brute_force_clue(points, layers, weights, cuts).items():
        assert (getattr(found, name) == expected).all(), name


@pytest.mark.parametrize("seed", range(12))
def test_showers_equal_brute_force(seed):
    points, layers, weights = random_points(seed, 900)
    weights += 0.25
    flat, linking = dict(dc=1, rhoc=1, deltac=1, deltao=2), dict(CUTS, dc=1.7, deltac=2.2)
    reach = (seed % 4, 1 + seed % 5)
    options = {f"{name}_3d": value for name, value in linking.items()}
    options |= dict(density_layers=reach[0], link_layers=reach[1])
    found = clue(points, weights, layers=layers, **flat, **options)
    cluster = brute_force_clue(points, layers, weights, flat)["cluster"]
    members = [np.flatnonzero(cluster == c) for c in range(cluster.max() + 1)]
    sums, first = np.array([weights[m].sum() for m in members]), [m[0] for m in members]
    shifts = [weights[m] @ (points[m] - points[m[0]]) / weights[m].sum() for m in members]
    centres = np.float32(points[first]) + np.float32(shifts)
    showers = brute_force_clue(centres, layers[first], sums, linking, reach=reach)["cluster"]
    assert showers.max() >= 0
    assert (found.shower == np.where(cluster < 0, -1, showers[cluster])).all()


def test_overlapping_showers_are_separated():
    for seed in range(5):
        made = overlapping_showers([(0.2, 0.4), (5, 4)], seed=seed)
        shower = clue(made.points, made.weights, layers=made.layers, **SHOWER_CUTS).shower
        assert shower.max() == 1
        for found, collected, purity in shower_scores(shower, made.truth):
            assert found and collected > 0.8 and purity > 0.9


def test_a_tile_and_a_chain_hold_any_number_of_points():
    heap = clue(np.zeros((5000, 2)), **CUTS)
    assert (heap.rho == 2500.5).all() and (heap.cluster == 0).all()
    rising = np.arange(20000)
    chain = clue(np.column_stack([rising, 0 * rising]), rising, dc=0, rhoc=1, deltac=1, deltao=1)
    assert (chain.cluster == 0).all() and chain.is_seed[-1]


def test_every_back_end_gives_the_same_bytes(same_on_every_back_end, tmp_path):
    made = overlapping_showers([(0, 0), (3, 2)], n_layers=8)
    jitter = np.random.default_rng(1).normal(0, 0.2, made.points.shape)
    np.savetxt(tmp_path / "in", np.column_stack([made.points + jitter, made.layers, made.weights]))
    same_on_every_back_end("clue", tmp_path / "in", *OPTIONS, "--3d")


PLAIN = "1.5,2,0,3\n2.5,2,0,4.25\n40,2,7,1\n"


@pytest.fixture
def cluster_text(rossi, tmp_path):
    def cluster(text, status=0):
        (tmp_path / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        output = tmp_path / "out.csv"
        done = rossi(
            "clue", tmp_path / "in.csv", *OPTIONS, "--output", output, "--force", status=status
        )
        assert output.exists() == (status == 0)
        return done.stderr if status else [list(row.values()) for row in read_csv(output)]

    return cluster


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.rstrip(),
        "x,y,layer,weight\n" + PLAIN,
        "# y x weight layer\n# from NumPy\n2,1.5,3,0\n2,2.5,4.25,0\n2,40,1,7\n",
        "# hits in one layer\n" + PLAIN.replace(",", " "),
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        "".join(f"\ufeff{line}\r\n" for line in PLAIN.split()),
        '"" " x " y layer weight\n"" 1.5 2 0 3\n"a ""b"" c" 2.5  2 0 4.25\n"" 40 2 7 1\n',
        "\n# a comment\n" + PLAIN.replace("\n", "\n \n,,,\n"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        PLAIN.replace(",", "  "),
        PLAIN.replace(",", ", ").replace("\n", ",\n"),
        ',"Weight",note,Layer,X,Y\n0,"3","a, b",0,1.5,2\n1,4.25,,0,2.5,2\n2,1,c,7,4e1,2\n',
    ],
)
def test_csv_is_read_as_people_save_it(cluster_text, text):
    assert [",".join(row) for row in cluster_text(text)] == [
        "0,1.5,2,0,3,5.125,1,1,0,0",
        "1,2.5,2,0,4.25,5.75,999,-1,1,0",
        "2,40,2,7,1,1,999,-1,0,-1",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "\n1,NaN,0,1\n", "line 5: y is NaN"),
        ("nan,nan,nan,nan\n", "line 1: x is NaN"),
        ("1,2,0,1\r\n\r\n1,2,0\r\n", "line 3: the row is short"),
        ("1,2,0\n", "line 1: the row is short"),
        (PLAIN + "1,2,0,1,9\n", "line 4: 5 fields"),
        ("0,1,2,0,1\n", "line 1: 5 fields"),
        ("1,2x,0,1\n", "line 1: y is not a number: '2x'"),
        (PLAIN + "#DIV/0!,2,0,1\n", "line 4: x is not a number: '#DIV/0!'"),
        ("Hits\n" + PLAIN, "line 1: the header has no column x or x0: give --columns; if this"),
        ("1,,0,1\n", "line 1: y is not a number"),
        ("inf,2,0,1\n", "line 1: x must be from"),
        ("1,2,0.5,1\n", "line 1: layer must be a whole number"),
        ("1,2,-1,1\n", "line 1: layer must be from 0 to 65535"),
        ("y,x,layer,energy\n", "line 1: the header has no column weight"),
        ("x,y,plane,weight\n1,2,0,1\n", "line 1: the header has no column layer"),
        ("x,y,layer,energy\n" + PLAIN, "line 1: the header has no column weight"),
        ("u,v,plane,energy\n" + PLAIN, "line 1: the header has no column x"),
        (
            "# x,y,plane,weight\n" + PLAIN,
            "line 2: in a comment above it: the header has no column layer",
        ),
        ("0,1,2,3\n" + PLAIN, "line 1: this may be a row, or a header"),
        ("x,x,layer,weight\n", "line 1: two columns are called x"),
        (PLAIN.encode("utf-16-le"), "it is not text: byte 1 is a NUL"),
    ],
)
def test_a_bad_row_is_named_by_its_line(cluster_text, text, message):
    assert f"in.csv: {message}" in cluster_text(text, status=2)


def test_no_points_give_no_rows(cluster_text):
    assert cluster_text("") == cluster_text("x,y,layer,weight\n") == []
    assert len(clue([], showers=True, **CUTS).shower) == 0


def test_the_input_is_not_overwritten(rossi, tmp_path):
    (path := tmp_path / "in.csv").write_text(PLAIN)
    assert "also an input" in rossi("clue", path, *OPTIONS, "--output", path, status=2).stderr
    assert path.read_text() == PLAIN


def test_python_names_what_is_wrong():
    with pytest.raises(ValueError, match="points: row 1: x is NaN"):
        clue([[0, 0], [np.nan, 0]], **CUTS)
    with pytest.raises(ValueError, match=r"weights must have the shape \(2,\)"):
        clue([[0, 0], [1, 0]], [1, 2, 3], **CUTS)
    with pytest.raises(ValueError, match="did you mean '--neighbour-weight'"):
        clue([[0, 0]], neighbor_weight=1, **CUTS)


def test_importing_the_package_does_not_import_numpy():
    script = "import sys, rossi; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], cwd=PYTHON_PACKAGE, check=True)

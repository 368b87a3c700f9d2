"""CLUE beyond small planes: any dimension, distance and kernel, and the files that hold them."""

import itertools

import numpy as np
import pytest
from conftest import read_csv
from references import brute_force_clue
from rossi import clue
from test_clue import CUTS, OPTIONS, REFERENCES, load
from test_limits import growth_of_work

METRICS = ("euclidean", "manhattan", "chebyshev")
KERNELS = {
    "flat": lambda widths: np.ones_like(widths),
    "gaussian": lambda widths: np.exp(-(widths**2) / 2),
    "exponential": lambda widths: np.exp(-widths),
}


def assert_equals_brute_force(points, weights, layers, cuts, kernel="flat", scale=(), **space):
    """The densities to a few bits, and all that follows from them exactly."""
    width = cuts["dc"] / 2 or 1
    found = clue(points, weights, layers=layers, kernel=kernel, scale=dict(scale), **cuts, **space)
    factors = np.array([dict(scale).get(d, 1) for d in range(points.shape[1])])
    space["periodic"] = {d: p * factors[d] for d, p in space.get("periodic", {}).items()}
    space |= dict(kernel=lambda apart: KERNELS[kernel](apart / width), rank_by=found.rho)
    expected = brute_force_clue(points * factors, layers, weights, cuts, **space)
    assert np.allclose(found.rho, expected.pop("rho"), rtol=2e-6, atol=1e-6)
    for name, values in expected.items():
        assert (getattr(found, name) == values).all(), name
    return found


@pytest.mark.parametrize("dimensions", range(1, 11))
def test_every_distance_and_kernel_equals_brute_force(dimensions):
    """Blobs lie on the seams of every other coordinate. Half are on a grid, for ties."""
    for case, (metric, kernel) in enumerate(itertools.product(METRICS, KERNELS)):
        random = np.random.default_rng([dimensions, case])
        periodic = {d: 16.0 for d in range(dimensions) if (d + case) % 2 and case % 4}
        centres = 8 * random.integers(-3, 4, (5, dimensions))
        points = random.normal(random.choice(centres, 260), 0.7)
        if (dimensions + case) % 2:
            points = np.rint(2 * points) / 2
        dc = 0.75 * dimensions ** {"euclidean": 0.5, "manhattan": 0.9, "chebyshev": 0.25}[metric]
        cuts = dict(dc=dc, rhoc=2, deltac=1.5 * dc, deltao=random.choice([1.2 * dc, 1e4]))
        cuts = {name: float(np.float32(cut)) for name, cut in cuts.items()}
        weights, layers = random.uniform(0, 2, 260), random.choice([0, 0, 0, 9], 260)
        space = dict(metric=metric, periodic=periodic, scale={0: 0.5} if case % 3 == 1 else {})
        found = assert_equals_brute_force(points, weights, layers, cuts, kernel, **space)
        assert 1 < found.is_seed.sum() < 130 and (found.rho > weights + 0.01).mean() > 0.5


def awkward(name):
    """Returns 700 points, their weights, and the cuts and options that differ from the usual."""
    random = np.random.default_rng(7)
    cloud, weights = random.normal(0, 3, (700, 3)), random.integers(1, 9, 700) / 4
    return {
        "one place": (0 * cloud, weights, {}),
        "two places, Gaussian": (np.sign(cloud[:, :1]) / 2, weights, dict(kernel="gaussian")),
        "equal densities": (np.indices((7, 10, 10)).reshape(3, -1).T, 1 + 0 * weights, dict(dc=0)),
        "far outliers": (np.vstack([cloud[2:], [[1e15, 0, -1e15], [0, 1e7, 0]]]), weights, {}),
        "huge range": (cloud * 10.0 ** random.integers(-30, 14, (700, 1)), weights, {}),
        "tiny dc": (cloud, weights, dict(dc=1e-30, deltao=1e15)),
        "huge dc": (cloud, weights, dict(dc=1e15)),
        "huge dc, wide Gaussian": (cloud, weights, dict(dc=1e15, kernel="gaussian")),
        "dc holds most": (cloud, weights, dict(dc=12)),
        "short periods": (cloud, weights, dict(periodic={0: 3, 1: 2**-10, 2: 1}, deltac=0.25)),
        "weights of any sign": (cloud, weights - 1, dict(rhoc=0)),
        "huge weights": (cloud, np.where(weights > 1.8, 2.0**49, weights), {}),
    }[name]


@pytest.mark.parametrize(
    "name",
    [
        "one place",
        "two places, Gaussian",
        "equal densities",
        "far outliers",
        "huge range",
        "tiny dc",
        "huge dc",
        "huge dc, wide Gaussian",
        "dc holds most",
        "short periods",
        "weights of any sign",
        "huge weights",
    ],
)
@pytest.mark.filterwarnings("ignore:.*too many digits")
def test_awkward_input_equals_brute_force(name):
    points, weights, options = awkward(name)
    cuts = {cut: options.pop(cut, usual) for cut, usual in CUTS.items()}
    assert_equals_brute_force(points, weights, np.zeros(700, int), cuts, **options)


@pytest.mark.parametrize("reference", REFERENCES)
def test_the_tree_gives_the_papers_outputs_too(samples, reference):
    cuts = dict(zip(("dc", "deltao", "deltac", "rhoc"), map(float, reference.split("_")[2:])))
    theirs = load(samples / f"clue/output/{reference}.csv")
    points = np.column_stack([theirs["x"], theirs["y"], 0 * theirs["x"]])
    ours = clue(points, theirs["weight"], layers=theirs["layer"], neighbour_weight=1, **cuts)
    assert (ours.rho == theirs["rho"]).all() and (ours.cluster == theirs["clusterId"]).all()


def test_small_layers_have_the_same_bits_beside_a_large_one():
    """Alone, each takes one block. The sums of these weights depend on their order."""
    random = np.random.default_rng(2)
    points, weights = random.normal(0, 20, (23000, 2)), random.uniform(0, 2, 23000)
    layers = np.concatenate([random.integers(0, 3, 6000), np.full(17000, 50)])
    points[6000:] = random.uniform(-9, 9, (17000, 2))  # within the others' box
    alone, beside = (
        clue(points[:n], weights[:n], layers=layers[:n], showers=True, **CUTS)
        for n in (6000, 23000)
    )
    for name, values in vars(alone).items():
        assert (getattr(beside, name)[:6000] == values).all(), name


def test_a_heap_in_a_plane_is_summed_as_a_whole():
    """Pair by pair this would take minutes, and 32 bits would be off by a thousandth."""
    heap = clue(np.zeros((300_000, 2)), 0.1, neighbour_weight=1, **CUTS)
    assert np.allclose(heap.rho, 30_000, rtol=1e-7) and (heap.cluster == 0).all()


def test_a_kernel_needs_no_cut_off():
    found = clue([[0], [1], [1e3]], **dict(CUTS, dc=1e15), kernel="exponential", kernel_width=2)
    assert np.allclose(found.rho, [1 + np.exp(-0.5) / 2] * 2 + [1], rtol=1e-6)


def test_a_chain_of_any_length_reaches_its_seed():
    rising = np.arange(70000)
    chain = clue(rising[:, None], rising, dc=0, rhoc=1, deltac=1, deltao=1)
    assert (chain.cluster == 0).all() and chain.is_seed[-1]


def test_a_shower_on_a_seam_is_one():
    """The centres of its layer clusters fall on both sides."""
    random = np.random.default_rng(3)
    points, layers = random.normal([0, 180, 5], 0.5, (400, 3)), random.integers(0, 12, 400)
    points[200:, 2] += 30
    found = clue(points, layers=layers, periodic={"y": 360}, showers=True, **CUTS)
    assert found.cluster.max() == 23 and (found.shower == (np.arange(400) >= 200)).all()


def test_values_far_from_zero_keep_their_precision():
    seconds = np.random.default_rng(4).integers(0, 4000, (500, 1)) / 4
    for points, layers in ((seconds, 0), (seconds * [1, 0], None)):
        late, early = (clue(points + start, layers=layers, **CUTS) for start in (1.7e9, 0))
        assert (late.cluster == early.cluster).all()
    with pytest.warns(UserWarning, match="x has too many digits for 32-bit floats"):
        clue(np.vstack([seconds, seconds + 1.7e9]), **CUTS)


@pytest.mark.parametrize(
    "options", ["--periodic=x1=7 --kernel=gaussian --3d", "--metric=manhattan --dc=30"]
)
def test_every_back_end_gives_the_same_bytes(same_on_every_back_end, tmp_path, options):
    random = np.random.default_rng(5)
    rows = random.normal(0, 3, (1100, 5)) ** [1, 1, 1, 0, 2]
    rows[0, 0], rows[-100:, 3] = 1e9, random.integers(0, 5, 100)
    np.savetxt(tmp_path / "in", rows)
    same_on_every_back_end("clue", tmp_path / "in", "--dimensions=3", *OPTIONS, *options.split())


def test_every_back_end_gives_the_same_bytes_in_a_large_plane(same_on_every_back_end, tmp_path):
    rows = np.random.default_rng(5).uniform(0, [400, 400, 0, 5], (16500, 4))
    rows[::300, 2] = 1
    rows.tofile(tmp_path / "in")
    same_on_every_back_end("clue", tmp_path / "in", "--raw", *OPTIONS)


def cloud(n):
    return np.random.default_rng(6).uniform(0, n ** (1 / 3), (n, 3))


@pytest.mark.parametrize(
    ("points", "options"),
    [
        (lambda n: 0 * cloud(n), "--kernel=gaussian"),
        (lambda n: np.vstack([cloud(n), [[-1e15, 1e15, 0]]]), "--dc=1"),
        (cloud, "--dc=1e15 --deltac=1e15"),
    ],
    ids=["one place", "far outlier", "huge cuts"],
)
def test_awkward_input_costs_linear_work(tmp_path, points, options):
    def make(path, scale):
        rows = points(5000 * scale)
        weights = np.random.default_rng(1).uniform(0, 1, len(rows))
        np.column_stack([rows, 0 * weights, weights]).tofile(path)
        output = ("--raw", "--dimensions=3", "--backend=cpu", "--output=/dev/null")
        return ("clue", path, *OPTIONS, *options.split(), *output)

    assert growth_of_work(make, 0, tmp_path / "input") < 4


@pytest.fixture
def run_on(rossi, tmp_path):
    def run(text, options="", status=0):
        (tmp_path / "in.csv").write_text(text)
        output = ("--output", tmp_path / "out.csv", "--force")
        done = rossi(
            "clue", tmp_path / "in.csv", *OPTIONS, *options.split(), *output, status=status
        )
        return done.stderr, [] if status else read_csv(tmp_path / "out.csv")

    return run


SPACE = "1,2,3,4\n2,2,3,5\n1,2,9,1\n"


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        ("x,y,z,weight\n" + SPACE, "", "x,y,z"),
        ("x0,x1,x2,weight\n" + SPACE, "", "x0,x1,x2"),
        ("X1,X2,X3,Weight\n" + SPACE, "", "x1,x2,x3"),
        ("# x0 x1 x2 weight\n" + SPACE.replace(",", " "), "", "x0,x1,x2"),
        (
            '\ufeff"","x2", "weight",x0 , x1\r\n0,3,4,1,2\r\n1,3, 5,2,2\r\n2,9,1,1,2\r\n\r\n',
            "",
            "x0,x1,x2",
        ),
        (SPACE, "--dimensions=3", "x0,x1,x2"),
        ("1,2,3,0,4\n2,2,3,0,5\n1,2,9,0,1\n", "--dimensions=3", "x0,x1,x2"),
        ("eta,phi,t,e\n" + SPACE, "--columns=eta,phi,t --weight-column=e", "eta,phi,t"),
        ("x,y,layer,weight\n" + SPACE, "--columns=x,y,layer", "x0,x1,x2"),
        ("=a,rho,t,weight\n" + SPACE, "--columns==a,rho,t", "x0,x1,x2"),
    ],
)
def test_columns_go_by_name_or_by_option(run_on, text, options, names):
    said, rows = run_on(text, options)
    assert not said and [",".join(row) for row in (rows[0], *map(dict.values, rows))] == [
        f"index,{names},layer,weight,rho,delta,nh,isSeed,clusterId",
        "0,1,2,3,0,4,6.5,1,1,0,0",
        "1,2,2,3,0,5,7,999,-1,1,0",
        "2,1,2,9,0,1,1,999,-1,0,-1",
    ]


@pytest.mark.parametrize(
    ("text", "options", "rho", "remark"),
    [
        ("x\n0\n1\n", "", "1.5", ""),
        ("0\n1\n", "--dimensions=1", "1.5", ""),
        ("x,y,energy\n0,0,5\n1,0,5\n", "", "1.5", "the column 'energy' is not read"),
        ("x,y,z,t,weight\n0,0,0,0,2\n1,0,0,9,2\n", "", "3", "the column 't' is not read"),
        ("x,y,z,layer,weight\n0,0,0,0,2\n1,0,9,0,2\n", "", "3", "z is no coordinate"),
        ("x,layer,weight\n0,0,2\n1,1,2\n", "--layer-column=none --weight-column=none", "1.5", ""),
        ("x,y,plane,weight\n0,0,0,2\n1,0,1,2\n", "--layer-column=plane", "2", ""),
        ("x,y\n0,359.5\n0,720.5\n", "--periodic=y=360", "1.5", ""),
        ("x,y\n0,359\n0,9\n", "--periodic=Y=360 --scale=y=0.1", "1.5", ""),
    ],
)
def test_what_is_read_shows_in_the_density(run_on, text, options, rho, remark):
    said, rows = run_on(text, options)
    assert rows[0]["rho"] == rho and remark in said and bool(said) == bool(remark)


ELEVEN = ",".join(f"x{d}" for d in range(11))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x0,x1,x2\n1,2,3\n1,2,nan\n", "", "line 3: x2 is NaN"),
        ("x0,x1,x2\n\n1,-inf,3\n", "", "line 3: x1 must be from"),
        ("x,y\n1,1e14\n", "--scale=y=100", "line 2: y must be from -1e+13"),
        ("x0,x1,x2\n1,2,3\n1,2\n", "", "line 3: the row is short"),
        ("x0,x1,label\n1,2,3\n1,2\n", "", "line 3: the row is short"),
        ("x0,x1,x2\n1,2,3\n1,2,3,4\n", "", "line 3: 4 fields"),
        (f"\n{ELEVEN}\n", "", "line 2: the header has more than 10 coordinates"),
        ("1," * 12 + "1\n", "", "line 1: 13 fields make more than 10 coordinates"),
        ("1," * 10 + "1\n", "", "give --dimensions (at most 10)"),
        (ELEVEN, f"--columns={ELEVEN}", "--columns: more than 10 coordinates"),
        ("x0,x1,x3\n", "", "line 1: the header has no column x2"),
        ("x,z\n", "", "line 1: the header has no column y"),
        ("x,x0\n", "", "line 1: both x and x0"),
        ("x0,x1,weights\n", "", "line 1: the header has no column weight, but has 'weights'"),
        ("x0,x1\n", "--dimensions=3", "line 1: the header has 2 coordinates"),
        ("x0,x1\n", "--weight-column=e", "line 1: the header has no column e"),
        ("1,2\n", "--columns=a,b", "line 1: --columns needs a header"),
        ("a,b\n", "--columns=a,A", "A is named twice"),
        ("a,b\n", "--columns=a,b --weight-column=b", "only one of"),
        ("x,y\n", "--periodic=phi=6", "--periodic phi=6: that is none of the coordinates"),
        ("x,y\n", "--periodic=y=0", "--periodic needs COLUMN=NUMBER"),
        ("x,y\n", "--periodic=y=2pi", "--periodic needs COLUMN=NUMBER"),
        ("x,y\n", "--scale=y=2 --scale=y=3", "--scale is given twice for y"),
        ("x,y\n", "--metric=cosine", "--metric is one of euclidean, manhattan, chebyshev"),
        ("x,y\n", "--kernel-width=1", "a flat kernel has no --kernel-width"),
    ],
)
def test_a_mistake_is_named(run_on, text, options, message):
    assert message in run_on(text, options, status=2)[0]


def test_python_takes_any_shape_that_is_points():
    assert len(clue(np.empty((0, 5)), showers=True, **CUTS).shower) == 0
    assert clue([[1.0] * 10], 4, **CUTS).is_seed.tolist() == [True]
    for points in (np.zeros(5), np.zeros((3, 11)), np.zeros((3, 0))):
        with pytest.raises(ValueError, match="with 1 to 10 coordinates"):
            clue(points, **CUTS)
    with pytest.raises(ValueError, match="periodic: 2 is none of the coordinates"):
        clue([[0, 0]], periodic={2: 1}, **CUTS)

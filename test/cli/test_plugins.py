"""A plug-in built outside the tree with the kit, as docs/algorithms.md says."""

import os
import shutil
import statistics
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT, build_plugin, read_csv

SEQUENCE = """
from rossi import Menu, algorithms as alg, reconstruction

menu = Menu()
menu.run(alg.hard_tracks(tracks=reconstruction.fitted_tracks(), min_pt_mev=1500).hard)
"""

UNOPTIMISED = "-DCMAKE_BUILD_TYPE=Debug"  # which compiles several times faster


def build_example(folder, *options, edit=None):
    source = shutil.copytree(ROOT / "examples/plugin", folder / "my plug-in")
    if edit:
        (source / "hard_tracks.c").write_text((source / "hard_tracks.c").read_text().replace(*edit))
    return build_plugin(source, folder, *options) / "hard_tracks.so"


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    return build_example(tmp_path_factory.mktemp("plugin"))


@pytest.fixture(scope="module")
def inputs(plugin, samples, geometry):
    (plugin.parent / "my.py").write_text(SEQUENCE)
    sequence = ("--sequence", plugin.parent / "my.py")
    return (samples / "minbias.mdf", *geometry, "--events", 2, "--plugin", plugin, *sequence)


def test_the_guide_shows_the_example():
    code = (ROOT / "examples/plugin/hard_tracks.c").read_text().split("\n", 1)[1]
    assert f"```c\n{code}```" in (ROOT / "docs/algorithms.md").read_text()


def test_an_installed_copy_builds_and_runs_a_plug_in(samples, geometry, tmp_path):
    prefix = tmp_path / "prefix"
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", prefix], check=True, capture_output=True
    )
    assert not [path for path in prefix.rglob("*") if path.is_symlink()]
    plugin = build_example(tmp_path / "build", UNOPTIMISED, f"-DCMAKE_PREFIX_PATH={prefix}")
    assert f"Rossi_DIR:PATH={prefix}" in (plugin.parent / "CMakeCache.txt").read_text()
    (tmp_path / "my.py").write_text(SEQUENCE)
    command = [
        prefix / "bin/rossi",
        "replay",
        samples / "minbias.mdf",
        *geometry,
        "--backend",
        "cpu",
    ]
    command += ["--plugin", plugin, "--sequence", "my.py", "--json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "hard_tracks.hard" in done.stdout, done.stderr


def test_its_algorithm_is_listed(rossi, plugin):
    assert "min_pt_mev" in rossi("algorithms", "hard_tracks", "--plugin", plugin).stdout
    rossi("algorithms", "hard_tracks", status=2)


def test_its_output_can_be_dumped(rossi, inputs, tmp_path):
    tables = ("--dump-table=hard_tracks.hard", "--dump-table=track_fit.tracks")
    rossi("replay", *inputs, "--dump", tmp_path, *tables)
    hard = [(r["event"], r["track"]) for r in read_csv(tmp_path / "hard_tracks.hard.csv")]
    fitted = read_csv(tmp_path / "track_fit.tracks.csv")
    assert hard and hard == [(r["event"], r["row"]) for r in fitted if float(r["pt"]) > 1500]


def test_it_gives_the_same_bits_on_a_block_of_threads(rossi, inputs):
    rossi(
        "diff",
        *inputs,
        "--backend",
        "simt",
        "--against",
        "cpu",
        env={"ROSSI_SIMT": "fibres=64,warp=32"},
    )


@pytest.mark.parametrize("used", [False, True])
def test_it_costs_a_gpu_no_wait(rossi, samples, geometry, plugin, inputs, used):
    def waits(*options):
        command = ("bench", samples / "minbias.mdf", *geometry, "--events", 2, "--repeat", 1)
        return rossi.json(*command, "--backend", "simt", *options)["host_waits_per_batch"]

    sequence = plugin.parent / "my.py" if used else "velo"
    assert waits("--plugin", plugin, "--sequence", sequence) == waits("--sequence", "velo") == 1


def test_its_rows_are_the_same_in_a_gpus_capacities(rossi, inputs, tmp_path):
    options = ("--events", 6, "--batch", 2, "--streams", 1, "--dump-table=hard_tracks.hard")
    for backend in ("simt", "cpu"):
        rossi("replay", *inputs, *options, "--backend", backend, "--dump", tmp_path / backend)
    simt, cpu = (read_csv(tmp_path / name / "hard_tracks.hard.csv") for name in ("simt", "cpu"))
    assert simt == cpu and len({row["event"] for row in cpu}) > 2


def test_python_on_its_own_can_load_it(plugin):
    script = (
        f"import rossi.plugins\nrossi.plugins.load({str(plugin)!r}){SEQUENCE}print(menu.yaml())"
    )
    env = {**os.environ, "PYTHONPATH": str(BUILD / "share/rossi/python")}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert "type: hard_tracks" in done.stdout, done.stderr


def test_its_code_is_part_of_the_identifier_of_a_sequence_that_uses_it(rossi, plugin, tmp_path):
    other = build_example(tmp_path, UNOPTIMISED, edit=("vgt(", "vlt("))
    (tmp_path / "my.py").write_text(SEQUENCE)

    def identifier(sequence, *plugins):
        options = [f"--plugin={each}" for each in plugins]
        return rossi.json("inspect", sequence, "--configuration", *options)["config_id"]

    mine, moved = tmp_path / "my.py", shutil.copy(plugin, tmp_path / "moved.so")
    assert identifier(mine, moved) == identifier(mine, plugin) != identifier(mine, other)
    assert identifier("velo", plugin) == identifier("velo")


def test_another_interface_is_refused_by_name(rossi, tmp_path):
    old = build_example(tmp_path, "-DROSSI_BUILDS=", "-DCMAKE_C_FLAGS=-DPLUGIN_INTERFACE=0")
    message = rossi("algorithms", "--plugin", old, status=2).stderr
    assert str(old) in message and "built for interface 0" in message


def test_a_table_of_another_layout_is_refused(rossi, tmp_path):
    clash = build_example(tmp_path, "-DROSSI_BUILDS=", edit=("HardTracks", "VeloHits"))
    assert (
        "table VeloHits has other columns"
        in rossi("algorithms", "--plugin", clash, status=2).stderr
    )


def test_what_is_no_new_plug_in_is_refused(rossi, plugin, tmp_path):
    twice = rossi("algorithms", "--plugin", plugin, "--plugin", plugin, status=2)
    assert "already an algorithm 'hard_tracks'" in twice.stderr
    assert "No such file" in rossi("algorithms", "--plugin", tmp_path / "none.so", status=2).stderr
    assert "README.md" in rossi("algorithms", "--plugin", ROOT / "README.md", status=2).stderr


def test_its_output_can_be_cut_on_in_a_line(rossi, inputs, tmp_path):
    (tmp_path / "line.py").write_text(
        SEQUENCE.replace("menu.run", "hard = ")
        + "from rossi import Candidates\nfrom rossi.variables import pt\n"
        + "menu.line('Harder', Candidates(hard).where(pt > 2500))\n"
    )
    options = ("--sequence", tmp_path / "line.py", "--events", 10, "--dump", tmp_path)
    rossi("replay", *inputs, *options, "--dump-table=hard_tracks.hard")
    hard = read_csv(tmp_path / "hard_tracks.hard.csv")
    fired = {r["event"] for r in read_csv(tmp_path / "decisions.csv") if r["line"] == "Harder"}
    assert fired == {r["event"] for r in hard if float(r["pt"]) > 2500}
    assert fired and fired < {r["event"] for r in hard}


def test_a_plug_in_can_propagate_through_the_field(rossi, samples, geometry, tmp_path):
    magnet = build_plugin(ROOT / "test/cli/magnet", tmp_path, UNOPTIMISED) / "magnet.so"
    tracks = read_csv(samples / "field/tracks_3000_7000.csv")[::13][:100]
    (tmp_path / "starts.txt").write_text("\n".join(" ".join([*t.values()][:5]) for t in tracks))
    node = "{name: m, type: magnet, properties: {starts: starts.txt}}"
    (tmp_path / "m.yaml").write_text(f"format: 1\nalgorithms: [{node}]")
    options = ("--plugin", magnet, "--sequence", tmp_path / "m.yaml", "--events", 1)
    dump = ("--dump", tmp_path, "--dump-table=m.ends")
    rossi("replay", samples / "minbias.mdf", *geometry, *options, *dump)
    [ends] = read_csv(tmp_path / "m.ends.csv")
    for axis in "xy":
        misses = [abs(float(e) - float(t[f"{axis}1"])) for e, t in zip(ends[axis].split(), tracks)]
        assert statistics.median(misses) < 0.5, statistics.median(misses)  # mm, from LHCb's own


@pytest.mark.parametrize(
    ("name", "rows", "options"),
    [
        ("clue", "0,0,0,1\n1,0,0,2\n1,0,1,3", "--dc 2 --rhoc 1 --deltac 2 --deltao 2 --3d"),
        ("split", "1,0,0,15000\n1,0,1,30000\n1,1,1,15000", ""),
    ],
)
def test_a_shipped_one_builds_outside_the_tree(rossi, tmp_path, name, rows, options):
    source = shutil.copytree(ROOT / "plugins" / name, tmp_path / name)
    own = build_plugin(source, tmp_path / "build", UNOPTIMISED) / f"{name}.so"
    (tmp_path / "in.csv").write_text(rows)
    command = (name, tmp_path / "in.csv", *options.split(), "--backend=cpu", "--output")
    rossi(*command, tmp_path / "shipped.csv")
    rossi(*command, tmp_path / "own.csv", "--plugin", own, env={"ROSSI_HOME": str(source)})
    assert len(read_csv(tmp_path / "own.csv")) == 3
    assert (tmp_path / "own.csv").read_bytes() == (tmp_path / "shipped.csv").read_bytes()

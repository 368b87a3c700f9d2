"""A plug-in built outside the tree with the kit, as docs/plugins.md says."""

import os
import shutil
import subprocess
import sys

import pytest
from conftest import BUILD, ROOT, read_csv

SEQUENCE = """
from rossi import Menu, algorithms as alg, reconstruction

menu = Menu()
menu.run(alg.hard_tracks(tracks=reconstruction.fitted_tracks(), min_pt_mev=1500).hard)
"""


def build_example(folder, *options, edit=None):
    source = shutil.copytree(ROOT / "examples/plugin", folder / "my plug-in")
    if edit:
        (source / "hard_tracks.c").write_text((source / "hard_tracks.c").read_text().replace(*edit))
    configure = ["cmake", "-S", source, "-B", folder, "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={BUILD}"]
    for command in (
        [*configure, "-DROSSI_CUDA=OFF", "-DROSSI_HIP=OFF", *options],
        ["cmake", "--build", folder],
    ):
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return folder / "hard_tracks.so"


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


def test_python_on_its_own_can_load_it(plugin):
    script = (
        f"import rossi.plugins\nrossi.plugins.load({str(plugin)!r}){SEQUENCE}print(menu.yaml())"
    )
    env = {**os.environ, "PYTHONPATH": str(BUILD / "share/rossi/python")}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert "type: hard_tracks" in done.stdout, done.stderr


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

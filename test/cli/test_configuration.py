"""Sequences as a user writes and runs them. The refusals are in test/unit/configuration."""

import os
import re
import subprocess
import sys

import pytest
from conftest import BUILD, PYTHON_PACKAGE, ROOT

EVENTS = 10
LOGIC = """
from rossi import Menu, algorithms as alg, reconstruction
yes = alg.all_events().selected
no = ~alg.all_events(name="other").selected
menu = Menu()
for name in ["yes & yes", "yes & no", "no & yes", "yes | no", "no | yes", "no | no", "~no", "~yes"]:
    menu.line(name, eval(name))
menu.line("yes requires no", yes, requires=no)
menu.line("not yes requires no", ~alg.all_events(name="skipped").selected, requires=no)
print("{ this is neither YAML nor JSON")
"""


def example(language):
    page = (ROOT / "docs" / "configuration.md").read_text()
    return re.search(f"```{language}\n(.*?)```", page, re.DOTALL)[1]


def written(path, text):
    path.write_text(text)
    return path


@pytest.fixture
def trigger(rossi, samples, geometry):
    def run(sequence, *options, command="replay", **settings):
        sample = samples / "minbias_scifi_v6.mdf"
        return rossi.json(command, sample, *geometry, "--sequence", sequence, *options, **settings)

    return run


def test_users_sequence_with_two_instances_counts_alike_in_replay_and_bench(trigger, tmp_path):
    written(tmp_path / "my.py", example("python"))
    counts = trigger("my.py", cwd=tmp_path)["counts"]
    assert counts == trigger("my.py", "--events", EVENTS, command="bench", cwd=tmp_path)["counts"]
    assert counts["velo_tracking.tracks"] == trigger("velo")["counts"]["velo_tracking.tracks"]
    assert counts["velo_tracking.tracks"] != counts["tolerant.tracks"] == counts["velo_fit.states"]
    assert counts["pv_finder.pvs"] > EVENTS
    assert [path.name for path in tmp_path.iterdir()] == ["my.py"]


def test_event_lists_combine(trigger, tmp_path):
    lines = trigger(written(tmp_path / "logic.py", LOGIC))["lines"]
    fired = {name: count for name, count in lines.items() if count}
    assert fired == dict.fromkeys(["yes & yes", "yes | no", "no | yes", "~no"], EVENTS)
    assert len(lines) == 11


def test_skipped_events_have_no_rows(trigger, tmp_path):
    assert trigger(written(tmp_path / "a.yaml", example("yaml")))["counts"]["tracks.tracks"] > 0
    nothing = "  - {name: none, type: events_not, inputs: {first: every.selected}}\nlines:"
    text = example("yaml").replace("events: every", "events: none").replace("lines:", nothing)
    counts = trigger(written(tmp_path / "b.yaml", text))["counts"]
    assert counts["tracks.tracks"] == 0 < counts["decode.hits"]


def test_resolved_configuration_reproduces_the_output(trigger, tmp_path):
    first, second = tmp_path / "first.mdf", tmp_path / "second.mdf"
    changed = trigger("hlt1_pp", "--set", "Hlt1Passthrough.prescale=0.5", "--output", first)
    again = trigger(f"{first}.yaml", "--output", second, "--batch", 3)
    assert again["config_id"] == changed["config_id"] != trigger("hlt1_pp")["config_id"]
    assert 0 < changed["lines"]["Hlt1Passthrough"] < EVENTS
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("source", sorted(ROOT.glob("sequences/*.py")), ids=lambda path: path.stem)
def test_shipped_sequence_is_its_source_whatever_pythons_hash_seed(trigger, source):
    shipped = trigger(source.stem, "--events", 1)["config_id"]
    for seed in "12":
        assert trigger(source, "--events", 1, env={"PYTHONHASHSEED": seed})["config_id"] == shipped


def test_mistake_stops_the_run_before_any_output(rossi, samples, geometry, tmp_path):
    wrong = written(tmp_path / "my.py", "from rossi import algorithms as alg\nalg.velo_decoder()\n")
    options = ["--sequence", wrong, "--output", tmp_path / "out.mdf"]
    message = rossi("replay", samples / "minbias.mdf", *geometry, *options, status=2).stderr
    assert "my.py:2: there is no algorithm 'velo_decoder'; did you mean 'velo_decode'?" in message
    assert list(tmp_path.iterdir()) == [wrong]


@pytest.mark.skipif(sys.version_info < (3, 10), reason="Python does not say what was missing")
def test_misspelt_building_block_gets_the_nearest_name(rossi, samples, geometry, tmp_path):
    wrong = written(tmp_path / "my.py", "import rossi.reconstruction as r\nr.velo_track()\n")
    done = rossi("replay", samples / "minbias.mdf", *geometry, "--sequence", wrong, status=2)
    assert "'velo_tracks'?" in done.stderr


def test_algorithms_command_shows_the_declarations(rossi):
    algorithms = {entry["name"]: entry for entry in rossi.json("algorithms")["algorithms"]}
    listed = [line.split()[0] for line in rossi("algorithms").stdout.splitlines()[:-2]]
    assert listed == sorted(algorithms)
    assert algorithms["velo_tracking"]["inputs"][0]["type"] == "VeloHits"
    page = rossi("algorithms", "pv_finder").stdout
    for entry in algorithms["pv_finder"]["properties"]:
        assert entry["name"] in page and entry["help"] in page
    assert re.search(r"min_z_mm +float = -[\d.]+ mm, from -[\d.]+ to [\d.]+\n", page)
    assert "did you mean 'pv_finder'?" in rossi("algorithms", "pvfinder", status=2).stderr


def test_type_checker_finds_a_wrong_input_output_or_property(tmp_path):
    pytest.importorskip("mypy")
    mistakes = [
        "alg.velo_fit(hits=hits, tracks=hits)",
        "standard.trakcs",
        "alg.velo_trackin(hits=hits)",
        "alg.velo_decode(from_super_pixels='yes')",
        "menu.line('A', hits)",
    ]
    sound = example("python").splitlines()
    written(tmp_path / "my.py", "\n".join(sound + mistakes))
    report = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--cache-dir", BUILD / "mypy_cache", "my.py"],
        cwd=tmp_path,
        env={**os.environ, "MYPYPATH": str(PYTHON_PACKAGE)},
        capture_output=True,
        text=True,
    ).stdout
    lines = [int(number) for number in re.findall(r"^my.py:(\d+): error", report, re.MULTILINE)]
    assert lines == [len(sound) + 1 + i for i in range(len(mistakes))], report

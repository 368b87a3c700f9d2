"""All that release 0.2.0 stored still opens. test/compatibility/README.md lists it."""

import json
import re
import shutil
import tarfile

import pytest
import wire
from conftest import ROOT
from daq import small_events
from rossi import histograms, read

STORED = ROOT / "test/compatibility/0.2.0"


def holds(new, old):
    """Equal, but for keys that were added."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", ["events", "output"])
def test_stored_events_open_whole(rossi, name, tmp_path):
    path = STORED / f"{name}.mdf"
    then = json.loads((STORED / f"{name}.contents.json").read_text())
    assert holds(rossi.json("inspect", path), then["summary"])
    assert holds(rossi.json("inspect", path, "--truth"), then["listing"])
    rossi("merge", path, "--output", tmp_path / "merged.mdf")
    assert (tmp_path / "merged.mdf").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("sequence", ["output.mdf.yaml", "sequence.py"])
def test_stored_configurations_run_on_stored_events(rossi, sequence):
    (then,) = json.loads((STORED / "output.contents.json").read_text())["summary"]["decisions"]
    options = ("--sequence", STORED / sequence, "--backend", "cpu", "--validate", "--json")
    done = rossi("replay", STORED / "events.mdf", *options)
    now = json.loads(done.stdout)
    assert "geometry" not in done.stderr  # the built-in detector is still that of the events
    assert (now["events_in"], now["events_flagged"]) == (2, 0)
    assert now["validation"]["tracks"]["long"]["categories"]["long"]["efficiency"]["rate"] > 0.6
    assert then["lines"].keys() <= now["lines"].keys()
    for line in ("MyHalf", "Hlt1ODINLumi"):  # others may change with better reconstruction
        assert now["lines"][line] == then["lines"][line]
    assert now["lines"]["MyPairs"] > 0


def test_stored_results_are_read(rossi, tmp_path):
    run = histograms.load(STORED / "histograms.json")
    assert run.events == 2 and sum(run.histograms["pv_finder.z"].counts) > 0

    device = next(d for d in rossi.json("devices")["devices"] if d["backend"] == "cpu-scalar")
    name = re.sub("[^A-Za-z0-9]", "-", f"cpu-scalar-{device['name']}")
    shutil.copy(STORED / "profile.json", tmp_path / f"{name}.json")
    options = ("--sequence", "velo", "--backend", "cpu-scalar", "--tuned", "--streams", 3)
    now = rossi.json("bench", STORED / "events.mdf", *options, env={"ROSSI_PROFILES": tmp_path})
    assert now["streams"] == json.loads((STORED / "profile.json").read_text())["streams"]

    (tmp_path / "now.json").write_text(json.dumps(now))
    compared = rossi.json("bench", "--compare", STORED / "bench.json", tmp_path / "now.json")
    assert compared["velo_tracking"]["ratio"] > 0


def test_every_shipped_sequence_loads_with_its_lines_and_a_new_identifier(rossi, tmp_path):
    with tarfile.open(STORED / "sequences.tar.xz") as archive:
        texts = {member.name: archive.extractfile(member).read().decode() for member in archive}
    assert len(texts) == 12
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
        now = rossi.json("inspect", tmp_path / name, "--configuration")
        lines = re.findall("^- name: (.*)", text.partition("\nlines:")[2], re.M)
        assert [line["name"] for line in now["lines"]] == lines != [], name
        assert not text.startswith(f"config_id: {now['config_id']}"), name


def test_a_daemon_takes_a_stored_configuration_by_its_old_identifier_or_from_ctl(rossi, farm):
    yaml = STORED / "output.mdf.yaml"
    then = yaml.read_text().split()[1]
    now = int(rossi.json("inspect", yaml, "--configuration")["config_id"], 0)
    shutil.copy(yaml, farm.folder / f"{then}.yaml")
    daemon = farm.running_daemon("--configurations", farm.folder)
    sender = wire.Sender(farm.context, farm.input)
    sender.await_credit()
    sender.send_batch(1, small_events(1, requested_tck=int(then, 0))[0].record())
    sender.receive(wire.ACKNOWLEDGE)
    assert daemon.ask("status")["config_id"] == now != int(then, 0)
    answer = rossi.json("ctl", daemon.control, "check", "--sequence", yaml)
    assert answer["checked"]["config_id"] == now


def test_the_names_in_an_output_need_none_of_its_algorithms(rossi, tmp_path):
    for part in STORED.glob("output.mdf*"):
        shutil.copy(part, tmp_path)
    output, yaml, merged = (tmp_path / n for n in ("output.mdf", "output.mdf.yaml", "merged.mdf"))
    yaml.write_text(yaml.read_text().replace("  type: ", "  type: gone_"))
    assert "no algorithm 'gone_" in rossi("inspect", yaml, "--configuration", status=2).stderr
    rossi("merge", output, "--output", merged)

    then = json.loads((STORED / "output.contents.json").read_text())
    (counts,) = then["summary"]["decisions"]
    for path in (output, merged):
        assert holds(rossi.json("inspect", path)["decisions"], [counts])
        assert holds(rossi.json("inspect", path, "--truth"), then["listing"])
        assert rossi("inspect", path, "--configuration").stdout == yaml.read_text()
        decisions = read(path).decisions
        assert {line: sum(decisions[line]) for line in counts["lines"]} == counts["lines"]

"""rossi inspect."""

import shutil

import mdf
import pytest


def banks_by_name(summary):
    return {row["name"]: row for row in summary["banks"]}


@pytest.mark.parametrize(
    ("name", "records", "compressed", "packets"),
    [("minbias.mdf", 10, 0, 0), ("minbias_zlib.mdf", 10, 10, 0), ("minbias.mep", 0, 0, 1)],
)
def test_every_container_holds_the_same_events(rossi, samples, name, records, compressed, packets):
    summary = rossi.json("inspect", samples / name)
    assert (summary["records"], summary["compressed_records"]) == (records, compressed)
    assert (summary["packets"], summary["events"], summary["damage"]) == (packets, 10, 0)
    assert summary["runs"] == [
        {"run": 6718861, "events": 10, "lowest_event": 6001, "highest_event": 6010}
    ]
    scifi = [
        bank for event in mdf.read(samples / "minbias.mdf") for bank in event.of_type(mdf.SCIFI)
    ]
    row = banks_by_name(summary)["FTCluster"]
    assert (row["type"], row["version"], row["events"], row["banks"]) == (64, 5, 10, 2400)
    assert row["bytes"] == sum(len(bank.payload) for bank in scifi)


def test_runs_are_counted_apart(rossi, tmp_path):
    numbers = [(5, 30), (6, 1 << 40), (5, 20)]
    events = [mdf.Event([mdf.odin_bank(run=run, event_number=number)]) for run, number in numbers]
    path = mdf.write(tmp_path / "in.mdf", [*events, mdf.Event([mdf.Bank(200)])])
    summary = rossi.json("inspect", path, status=1)
    assert [list(run.values()) for run in summary["runs"]] == [
        [5, 2, 20, 30],
        [6, 1, 1 << 40, 1 << 40],
    ]
    assert summary["events_without_odin"] == 1
    assert banks_by_name(summary)["unknown"]["type"] == 200
    assert "20 to 30" in rossi("inspect", path, status=1).stdout


def test_damage_is_listed_and_sets_the_exit_status(rossi, samples, tmp_path):
    path = tmp_path / "cut.mdf"
    path.write_bytes((samples / "minbias.mdf").read_bytes()[:400000])
    summary = rossi.json("inspect", path, status=1)
    assert (summary["events"], summary["damage"]) == (1, 1)
    assert f"{path}, byte 349460: the file ends inside a record" in summary["damage_messages"][0]


def test_allen_s_decisions_are_read_by_id(rossi, samples):
    (decisions,) = rossi.json("inspect", samples / "expected" / "peer_output.mdf")["decisions"]
    assert not decisions["named"] and len(decisions["lines"]) == 65
    fired = {int(line): count for line, count in decisions["lines"].items() if count}
    assert fired == {1: 2, 3: 1, 7: 2, 15: 1, 19: 1, 51: 10}


@pytest.fixture
def replayed(rossi, samples, geometry, tmp_path):
    output = tmp_path / "out.mdf"
    arguments = ("replay", samples / "minbias_scifi_v6.mdf", *geometry, "--sequence", "passthrough")
    return output, rossi.json(*arguments, "--output", output)


def test_an_output_s_decisions_are_read_by_name(rossi, replayed):
    output, report = replayed
    (decisions,) = rossi.json("inspect", output)["decisions"]
    assert decisions["named"] and decisions["config_id"] == report["config_id"]
    assert decisions["lines"] == report["lines"]
    assert "Hlt1Passthrough" in rossi("inspect", output).stdout


def test_names_of_another_configuration_are_not_used(rossi, samples, replayed, tmp_path):
    other = shutil.copy(samples / "expected" / "peer_output.mdf", tmp_path / "other.mdf")
    shutil.copy(f"{replayed[0]}.yaml", f"{other}.yaml")
    done = rossi("inspect", other)
    assert "Hlt1Passthrough" not in done.stdout
    assert "by decision ID (names need its FILE.yaml)" in done.stdout


@pytest.mark.parametrize(
    "text", ["", "[", "- 1", "config_id: 0\nlines: [1]", "config_id: 0\nlines: [{}]"]
)
def test_a_broken_configuration_only_costs_the_names(rossi, samples, tmp_path, text):
    other = shutil.copy(samples / "expected" / "peer_output.mdf", tmp_path / "other.mdf")
    (tmp_path / "other.mdf.yaml").write_text(text)
    done = rossi("inspect", other)
    assert "by decision ID" in done.stdout and "other.mdf.yaml" in done.stderr

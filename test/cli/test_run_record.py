"""An output's record says what became of every event, and whether the file is whole."""

import json
import shutil
import signal
import subprocess
from pathlib import Path

import mdf
import pytest
from daq import record_of, small_events, until

STATES = ("events_in", "events_accepted", "events_rejected", "events_flagged")


@pytest.fixture
def replay(farm):
    """Returns the path of the output."""

    def run(events, *options, status=0):
        output = farm.folder / f"{farm.name('replayed')}.mdf"
        command = ("replay", farm.file(events), "--sequence", farm.sequence, "--output", output)
        farm.rossi(*command, *options, status=status)
        return output

    return run


def merge(farm, *inputs, status=0):
    """Returns the path of the output, and the messages."""
    output = farm.folder / f"{farm.name('merged')}.mdf"
    return output, farm.rossi("merge", *inputs, "--output", output, status=status).stderr


def events_in(output):
    return sum(run["events_in"] for run in record_of(output)["runs"])


def test_record_counts_each_run_by_state_however_it_is_batched(farm, replay):
    events = small_events(60, run=9) + small_events(40, run=8) + small_events(5, run=9, first=61)
    events[3].remove(mdf.ODIN)
    events[70].banks.append(mdf.Bank(mdf.FRAGMENT_MISSING))
    output = replay(events, status=1)
    record, written = record_of(output), [event.odin.get("run", 0) for event in mdf.read(output)]
    assert (record["closed"], record["size"]) == (True, output.stat().st_size)
    assert [(run["run"], run["events_in"]) for run in record["runs"]] == [(0, 1), (8, 40), (9, 64)]
    for run in record["runs"]:
        assert run["events_in"] == sum(run[state] for state in STATES[1:])
        assert run["events_accepted"] + run["events_flagged"] == written.count(run["run"])
    assert record_of(replay(events, "--batch", 7, "--streams", 2, status=1)) == record
    assert not Path(f"{output}.journal").exists()


def test_record_says_what_decided(rossi, samples, geometry, tmp_path):
    def basis(*options):
        output = tmp_path / "out.mdf"
        command = ("replay", samples / "velo_minbias.mdf", "--sequence", "velo", "--events", 2)
        summary = rossi.json(*command, *geometry, *options, "--output", output, "--force")
        (run,) = record_of(output)["runs"]
        assert run["config_id"] == summary["config_id"] and run["adjustments"] == []
        return {key: run[key] for key in ("version", "geometry", "conditions", "polarity")}

    def changed(one, other):
        return {key for key in one if one[key] != other[key]}

    usual, moved = basis(), shutil.copytree(geometry[1], tmp_path / "moved")
    assert usual["polarity"] == "down" and rossi("--version").stdout.split()[1] == usual["version"]
    assert changed(usual, basis("--polarity", "up")) == {"conditions", "polarity"}
    for blob, expected in [("beamline.bin", {"conditions"}), ("ecal_geometry.bin", {"geometry"})]:
        sound = (moved / blob).read_bytes()
        (moved / blob).chmod(0o644)
        (moved / blob).write_bytes(mdf.flip(sound, 4, 1))
        assert changed(usual, basis("--geometry", moved)) == expected
        (moved / blob).write_bytes(sound)


def test_inspect_shows_the_record(farm, replay):
    output = replay(small_events(50, run=12))
    (shown,) = farm.rossi.json("inspect", output)["run_records"]
    assert shown["runs"] == record_of(output)["runs"] and shown["fault"] is None
    row = farm.rossi("inspect", output).stdout.splitlines()[-1].split()
    assert row[:5] == ["12", *(str(shown["runs"][0][state]) for state in STATES)]


def test_one_flipped_bit_is_noticed(farm, replay):
    output = replay(small_events(20))
    output.write_bytes(mdf.flip(output.read_bytes(), 150, 1))
    assert "wrong checksum" in farm.rossi("inspect", output, status=1).stderr
    assert "wrong checksum" in merge(farm, output, status=1)[1]
    unguarded = replay(small_events(20), "--no-checksum")
    assert farm.rossi.json("inspect", unguarded)["checksummed_records"] == 0


CUTS = {
    "within a record": lambda records: b"".join(records[:5]) + records[5][:100],
    "between records": lambda records: b"".join(records[:5]),
    "to nothing": lambda records: b"",
    "zeros for its end": lambda records: b"".join(records[:-1]) + bytes(len(records[-1])),
    "made longer": lambda records: b"".join(records + records[:1]),
}


@pytest.mark.parametrize("cut", CUTS)
def test_closed_file_that_is_not_whole_is_damage_for_every_reader(farm, replay, cut):
    output = replay(small_events(30))
    output.write_bytes(CUTS[cut](mdf.split_records(output.read_bytes())))
    for command in (["inspect"], ["inspect", "--candidates"], ["replay", "--sequence", "velo"]):
        assert str(output) in farm.rossi(*command, output, status=1).stderr
    summary = farm.rossi.json("merge", output, "--output", farm.output, status=1)
    assert summary["damage"] and not summary["torn_tails"]


def test_other_events_of_the_same_size_do_not_match(farm, replay):
    one, other = (
        replay(small_events(20, run), "--keep-all", "--set", "Half.prescale=1") for run in (1, 2)
    )
    shutil.copy(other, one)
    assert "other events" in farm.rossi("inspect", one, status=1).stderr
    assert "other events" in merge(farm, one, status=1)[1]


def test_damaged_record_is_named_and_a_foreign_one_is_none(farm, replay):
    output = replay(small_events(20))
    record = Path(f"{output}.json")
    record.write_bytes(record.read_bytes()[:200])
    assert f"{record} is damaged" in farm.rossi("inspect", output, status=1).stderr
    record.write_text('{"comment": "my own notes"}')
    assert farm.rossi.json("inspect", output)["run_records"] == []
    merged, messages = merge(farm, output)
    assert "too low" in messages and record_of(merged)["counts_may_be_too_low"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_replay_that_is_stopped_does_not_look_finished(farm, ending):
    command = [farm.rossi.program, "replay", "-", "--sequence", farm.sequence, "--batch", "10"]
    journal = Path(f"{farm.output}.journal")
    with subprocess.Popen([*command, "--output", farm.output], stdin=subprocess.PIPE) as replay:
        replay.stdin.write(farm.file(small_events(2000, size=4000)).read_bytes())
        replay.stdin.flush()
        until(lambda: journal.exists() and journal.stat().st_size)
        replay.send_signal(ending)
        replay.wait()
    summary = farm.rossi.json("inspect", farm.output, status=1)
    (record,) = summary["run_records"]
    assert not record["closed"] and "was stopped" in record["fault"]
    assert 0 < record["runs"][0]["events_accepted"] <= summary["events"]
    assert "not closed" in merge(farm, farm.output, status=1)[1]


@pytest.fixture
def left_open(farm):
    """The file of a daemon that was killed after it had acknowledged 100 events."""
    daemon = farm.daemon()
    farm.feeder(farm.file(small_events(100)), "--batch", 10).finish()
    daemon.kill()
    return farm.files()[0]


def test_killed_daemon_leaves_its_counts(farm, replay, left_open):
    (record,) = farm.rossi.json("inspect", left_open)["run_records"]
    expected = record_of(replay(small_events(100)))
    assert not record["closed"] and record["runs"] == expected["runs"]
    with left_open.open("ab") as file, open(f"{left_open}.journal", "a") as journal:
        file.write(small_events(1, first=101)[0].record()[:100])
        journal.write('{"run":1,"eve')
    merged, messages = merge(farm, left_open)
    assert "torn tail" in messages and record_of(merged) == expected


def test_open_file_that_lacks_acknowledged_events_is_damage(farm, left_open):
    left_open.write_bytes(left_open.read_bytes()[:-10])
    assert "does not match its record" in merge(farm, left_open, status=1)[1]


def test_open_file_without_its_journal_is_damage(farm, left_open):
    Path(f"{left_open}.journal").unlink()
    assert "is missing" in merge(farm, left_open, status=1)[1]


def test_batch_is_counted_once_through_any_number_of_merges(farm, left_open):
    daemon = farm.daemon("--batch", 3)
    farm.feeder(farm.file(small_events(150)), "--batch", 10).finish()
    daemon.terminate()
    first, _ = merge(farm, left_open)
    both, messages = merge(farm, first, *farm.files())
    assert (events_in(first), events_in(both), messages) == (100, 150, "")


def test_other_events_with_the_same_numbers_are_not_taken_for_a_copy(farm, replay):
    none = ("--set", "Half.prescale=0")
    merged, messages = merge(farm, *(replay(small_events(9, size=n), *none) for n in (100, 200)))
    assert events_in(merged) == 18 and "may be too high" in messages


def test_every_configuration_stays_named_through_merges(farm, replay):
    other = farm.folder / "other.yaml"
    other.write_text(farm.sequence.read_text().replace("Half", "Other"))
    parts = replay(small_events(20, run=1)), replay(small_events(20, run=2), "--sequence", other)
    twice, _ = merge(farm, merge(farm, *parts)[0])
    decisions = farm.rossi.json("inspect", twice)["decisions"]
    assert [next(iter(each["lines"])) for each in decisions] == ["Half", "Other"]
    listed = farm.rossi("inspect", twice, "--candidates").stdout
    shown = farm.rossi("inspect", twice, "--configuration").stdout
    assert all(name in text for name in ("Half", "Other") for text in (listed, shown))
    tables = json.loads(Path(f"{twice}.2.json").read_text())
    assert tables["decisions"]["Hlt1SelectionID"]["1"] == "OtherDecision"
    assert len({run["config_id"] for run in record_of(twice)["runs"]}) == 2

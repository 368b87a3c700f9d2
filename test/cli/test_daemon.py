"""The daemon gives the bytes of a replay, however the events reach it."""

import re
import sys

import mdf
import pytest
from conftest import ROOT
from daq import small_events, until

TIMED_LINE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z rossi: ")


@pytest.mark.parametrize("first", ["feeder", "daemon"])
def test_real_events_over_tcp_in_either_order(farm, samples, geometry, first):
    farm.input, path = farm.tcp(), samples / "minbias.mdf"
    options = (*geometry, "--sequence", "passthrough")
    starters = {
        "feeder": lambda: farm.feeder(path, "--batch", 3),
        "daemon": lambda: farm.daemon(*options),
    }
    started = {first: starters.pop(first)()}
    started[first].await_log("rossi: ")
    started |= {name: start() for name, start in starters.items()}
    assert started["feeder"].finish()["events_acknowledged"] == 10
    summary = started["daemon"].terminate()
    assert farm.merged() == farm.replayed(path, *options)
    assert (summary["events_in"], summary["events_accepted"], summary["events_flagged"]) == (
        10,
        10,
        0,
    )
    assert summary["events_per_second"] > 0 and summary["lines"]["Hlt1Error"] == 0
    assert {"backend", "config_id"} <= summary.keys()
    assert all(TIMED_LINE.match(line) for line in started["daemon"].log.splitlines())


@pytest.mark.parametrize("name", ["minbias.mdf", "minbias.mep", "minbias_zlib.mdf"])
@pytest.mark.parametrize("form", ["mdf", "mep"])
def test_any_container_is_sent_in_either_format(farm, samples, name, form):
    daemon = farm.daemon("--batch", 2)
    farm.feeder(samples / name, "--batch", 5, "--format", form).finish()
    assert daemon.terminate()["events_in"] == 10
    assert farm.merged() == farm.replayed(samples / name)


def test_packet_keeps_each_events_own_order_of_banks(farm):
    events = small_events(40)
    for event in events[::3]:
        event.banks = [*event.banks[::-1], event.banks[1]]
    path, daemon = farm.file(events), farm.daemon()
    farm.feeder(path, "--format", "mep").finish()
    daemon.terminate()
    assert farm.merged() == farm.replayed(path)


@pytest.mark.parametrize("declines", [None, "feeder", "daemon"])
def test_shared_memory_is_used_unless_an_end_declines(farm, declines):
    path, decline = farm.file(small_events(500)), {declines: ["--no-shared-memory"]}
    daemon = farm.daemon(*decline.get("daemon", []))
    farm.feeder(path, "--batch", 10, *decline.get("feeder", [])).finish()
    assert daemon.terminate()["batches_shared"] == (0 if declines else 50)
    assert farm.merged() == farm.replayed(path)


def test_packet_of_30000_events_is_one_batch_that_is_cut_in_place(farm):
    path, daemon = farm.file(small_events(30_000, size=8)), farm.daemon()
    farm.feeder(path, "--format", "mep", "--batch", 30_000).finish()
    summary = daemon.terminate()
    assert (summary["batches_shared"], summary["events_in"]) == (1, 30_000)
    assert farm.merged() == farm.replayed(path)


def test_two_daemons_share_a_feeder_and_an_output_name(farm):
    path = farm.file(small_events(1000))
    daemons = [farm.running_daemon(), farm.running_daemon()]
    feeder = farm.feeder(path, "--batch", 10, "--repeat", 10_000, "--rate", 5000)
    until(lambda: all(daemon.ask("status")["events_in"] for daemon in daemons))
    feeder.kill()
    farm.feeder(path, "--batch", 10).finish()
    assert all(daemon.terminate()["events_in"] for daemon in daemons)
    assert len(farm.files()) == 2 and farm.merged() == farm.replayed(path)


def test_one_daemon_serves_two_feeders(farm):
    events, second = small_events(600), farm.ipc()
    daemon = farm.daemon("--input", second)
    feeders = [
        farm.feeder(farm.file(events[::2]), "--batch", 7),
        farm.feeder(farm.file(events[1::2]), "--batch", 50, "--format", "mep", bind=second),
    ]
    assert [feeder.finish()["events_acknowledged"] for feeder in feeders] == [300, 300]
    assert [each["batches_acknowledged"] for each in daemon.terminate()["inputs"]] == [43, 6]
    assert farm.merged() == farm.replayed(farm.file(events))


def test_files_roll_over_by_run_and_by_size(farm):
    path = farm.file(small_events(400, run=7) + small_events(10, run=8))
    (farm.folder / "out_0000000007_0002.mdf").touch()
    daemon = farm.daemon("--file-size", 0.01)
    farm.feeder(path, "--batch", 20).finish()
    daemon.terminate()
    taken, *written = sorted(farm.files(), key=lambda file: file.stat().st_size > 0)
    assert taken.name == "out_0000000007_0002.mdf" and len(written) > 5
    for file in written:
        assert file.stat().st_size <= 0.01 * 2**20
        assert {event.odin["run"] for event in mdf.read(file)} == {int(file.name.split("_")[1])}
    assert "Half" in farm.rossi.json("inspect", written[-1])["decisions"][0]["lines"]
    assert farm.merged() == farm.replayed(path)


def test_feeders_of_two_runs_give_a_file_for_each(farm):
    second, paths = farm.ipc(), [farm.file(small_events(400, run)) for run in (7, 8)]
    daemon, pace = farm.daemon("--input", second), ("--batch", 10, "--rate", 1000)
    for feeder in [farm.feeder(paths[0], *pace), farm.feeder(paths[1], *pace, bind=second)]:
        feeder.finish()
    daemon.terminate()
    assert [file.read_bytes() for file in farm.files()] == list(map(farm.replayed, paths))


def test_daemon_drops_events_only_if_told_to(farm):
    command = ("daemon", "--input", farm.input, "--sequence", farm.sequence, "--json")
    assert "--discard" in farm.rossi(*command, status=2).stderr
    assert "not both" in farm.rossi(*command, "--discard", "--output", farm.output, status=2).stderr
    daemon = farm.start(farm.rossi.program, *command, "--discard")
    farm.feeder(farm.file(small_events(20))).finish()
    assert daemon.terminate()["events_in"] == 20


def test_line_break_in_a_path_does_not_split_a_log_line(farm):
    path = farm.folder / "two\nlines\x1b[2J.mdf"
    path.write_bytes(small_events(1)[0].record() + b"\0junk" * 20)
    daemon, feeder = farm.daemon("--output", farm.folder / "out\nput.mdf"), farm.feeder(path)
    feeder.finish(status=1)
    daemon.terminate()
    assert all(map(TIMED_LINE.match, (feeder.log + daemon.log).splitlines()))
    first, *_ = farm.rossi("replay", path, "--sequence", farm.sequence, status=1).stderr.split("\n")
    assert "two\\nlines\\x1b[2J.mdf, byte" in first and "out\\nput" in daemon.log


def test_merged_file_is_described_like_a_replay(farm):
    path, daemon = farm.file(small_events(20, run=1) + small_events(20, run=2)), farm.daemon()
    farm.feeder(path).finish()
    daemon.terminate()
    assert farm.merged() == farm.replayed(path)
    for extension in ("yaml", "json"):
        (merged,), (replayed,) = (
            farm.folder.glob(f"{stem}*.{extension}") for stem in ("merged", "replayed")
        )
        assert merged.read_bytes() == replayed.read_bytes()


def test_paced_feeder_is_never_faster_than_its_rate(farm):
    daemon = farm.daemon()
    summary = farm.feeder(farm.file(small_events(100)), "--batch", 10, "--rate", 400).finish()
    daemon.terminate()
    assert summary["seconds"] > 70 / 400


def test_damage_is_reported_and_the_rest_is_processed(farm):
    records = [event.record(with_checksum=True) for event in small_events(30)]
    records[5], records[12] = b"foreign bytes between two records", mdf.flip(records[12], 150)
    path = farm.folder / "damaged.mdf"
    path.write_bytes(b"".join(records))
    daemon, feeder = farm.daemon(), farm.feeder(path)
    assert feeder.finish(status=1)["damage"] == 2 and "damaged.mdf, byte" in feeder.log
    summary = daemon.terminate()
    assert (summary["events_in"], summary["damage"]) == (28, 0) and "wrong checksum" in feeder.log
    assert farm.merged() == farm.replayed(path, status=1)


def test_empty_input_needs_no_daemon(farm):
    assert farm.feeder(farm.file([])).finish()["batches"] == 0


@pytest.mark.parametrize("command", ["daemon", "replay"])
def test_consumer_of_the_protocol_page_gets_the_output(farm, command):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.S)
    path, endpoint, received = farm.file(small_events(300)), farm.ipc(), farm.folder / "received"
    farm.start(sys.executable, "-c", program, endpoint, received)
    if command == "daemon":
        daemon = farm.daemon("--output", endpoint, "--batch", 8)
        farm.feeder(path, "--batch", 20).finish()
        daemon.terminate()
    else:
        farm.rossi("replay", path, "--sequence", farm.sequence, "--batch", 8, "--output", endpoint)
    assert received.read_bytes() == farm.replayed(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--output", "/no/folder/out.mdf"), "cannot write /no/folder/out.mdf"),
        (("--output", "."), "is a folder"),
        (("--input", "127.0.0.1"), "is no endpoint"),
        (("--control", "tcp://127.0.0.1:port"), "is no endpoint"),
        (("--sequence", "velo", "--geometry", "/no/geometry"), "/no/geometry"),
        (("--conditions", "/no/runs"), "--conditions: /no/runs"),
        (("--configurations", "/no/store"), "--configurations: /no/store"),
        (("--backend", "abacus"), "abacus"),
    ],
)
def test_daemon_that_cannot_start_says_why(farm, options, message):
    daemon = farm.daemon(*options, control=True)
    daemon.finish(status=2)
    assert message in daemon.log and not farm.files()


def test_feeder_says_that_its_port_is_taken(farm):
    farm.input, path = farm.tcp(), farm.file(small_events(1))
    farm.feeder(path).await_log("waiting")
    assert "already in use" in farm.rossi("feed", path, "--bind", farm.input, status=2).stderr


def test_a_feeder_repeats_the_events_that_it_holds(farm):
    events, daemon = small_events(30), farm.daemon()
    fed = farm.feeder(farm.file(events), "--events", 20, "--repeat", 3, "--batch", 8).finish()
    assert fed["events_acknowledged"] == daemon.terminate()["events_in"] == 60
    once = farm.replayed(farm.file(events[:20]))
    assert b"".join(file.read_bytes() for file in farm.files()) == 3 * once

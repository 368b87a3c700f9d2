"""One event whose ODIN bank picks something that does not exist stops no trigger."""

import struct

import mdf
import pytest
import wire
from daq import small_events

STRAY_RUN = 1 << 24 | 1


@pytest.fixture
def conditions(farm):
    """For run 1 alone."""
    (farm.folder / "runs/1").mkdir(parents=True)
    (farm.folder / "runs/1/polarity.bin").write_bytes(struct.pack("<f", -1))
    return ("--conditions", farm.folder / "runs")


def with_strays(count, **odin):
    """Every third event is one."""
    events = small_events(3 * count)
    for event in events[1::3]:
        event.set_odin(**odin)
    return events


def flagged(farm, data):
    farm.output.write_bytes(data)
    return [event.number for event in mdf.read(farm.output) if event.accepted_lines == [1]]


@pytest.mark.parametrize("run", [STRAY_RUN, 0])
@pytest.mark.parametrize("codec", [None, "zlib"])
def test_replay_flags_an_event_of_a_run_without_conditions(farm, conditions, run, codec):
    path = farm.file(with_strays(99, run=run), codec=codec)
    done = farm.rossi.json("replay", path, "--sequence", farm.sequence, *conditions, status=1)
    assert (done["events_in"], done["events_flagged"], done["flags"]["no_conditions"]) == (
        297,
        99,
        99,
    )
    output = farm.replayed(path, *conditions, status=1)
    assert flagged(farm, output) == list(range(2, 298, 3))
    assert output == farm.replayed(path, *conditions, "--batch", 2, status=1)


def test_real_event_with_a_wrong_run_number_costs_only_itself(farm, samples, geometry):
    events = mdf.read(samples / "minbias.mdf")
    (farm.folder / "runs").mkdir()
    (farm.folder / "runs" / str(events[0].odin["run"])).symlink_to(geometry[1])
    events[4].set_odin(run=events[4].odin["run"] ^ 1 << 24)
    options = (*geometry, "--conditions", farm.folder / "runs")
    summary = farm.rossi.json("replay", farm.file(events), *options, status=1)
    assert (summary["events_flagged"], summary["events_accepted"], summary["damage"]) == (1, 1, 1)


@pytest.mark.parametrize("events", [with_strays(100, run=2), small_events(1, run=2)], ids=len)
def test_a_hundred_or_no_others_are_an_error(farm, conditions, events):
    command = ("replay", farm.file(events), "--sequence", farm.sequence, *conditions)
    last = farm.rossi(*command, status=2).stderr.splitlines()[-1]
    assert last.startswith("rossi: no conditions for run 2")


def test_compressed_record_whose_header_hides_the_run_is_flagged(farm, conditions):
    records = [event.record(codec="zlib") for event in small_events(9)]
    records[4] = mdf.record(small_events(1, STRAY_RUN, first=5)[0].body, run=1, codec="zlib")
    (path := farm.folder / "hidden.mdf").write_bytes(b"".join(records))
    for batch in (1, 4, 9):
        assert flagged(farm, farm.replayed(path, *conditions, "--batch", batch, status=1)) == [5]


def test_daemon_flags_a_stray_run_and_goes_on(farm, conditions):
    path, daemon = farm.file(with_strays(20, run=STRAY_RUN)), farm.daemon(*conditions)
    farm.feeder(path, "--format", "mep").finish()
    assert daemon.terminate()["flags"]["no_conditions"] == 20 and len(farm.files()) == 1
    replayed = farm.replayed(path, *conditions, status=1)
    assert sorted(mdf.split_records(farm.merged())) == sorted(mdf.split_records(replayed))
    assert farm.last_record("merged") == farm.last_record("replayed")


@pytest.mark.parametrize("codec", [None, "zlib"])
def test_daemon_flags_a_stray_tck_under_any_configuration(farm, codec):
    (store := farm.folder / "store").mkdir()
    (store / "0x00000001.yaml").write_text(farm.sequence.read_text().replace("0.5", "1"))
    events = small_events(10) + small_events(10, first=11, requested_tck=1)
    for stray in (events[3], events[14], events[15]):
        stray.set_odin(requested_tck=0x77)
    daemon, sender = farm.daemon("--configurations", store), wire.Sender(farm.context, farm.input)
    sender.await_credit()
    sender.send_batch(1, b"".join(event.record(codec=codec) for event in events))
    assert sender.receive(wire.ACKNOWLEDGE).count == 20
    assert daemon.terminate()["flags"]["no_configuration"] == 3
    assert flagged(farm, farm.merged()) == [4, 15, 16]


def test_batch_that_stops_every_daemon_is_set_aside_once_others_get_through(farm, conditions):
    events = small_events(200) + small_events(100, run=2) + small_events(2000, first=201)
    aside, daemon = farm.folder / "aside.mdf", farm.running_daemon(*conditions)
    feeder = farm.feeder(farm.file(events), "--batch", 100, "--set-aside", aside)
    while feeder.alive:
        if daemon.ask("status")["state"] == "ERROR":
            daemon.obey("reset", "configure", "start")
    assert feeder.finish(status=1)["events_acknowledged"] == 2200
    assert mdf.read(aside) == events[200:300]


def test_no_batch_is_set_aside_while_none_gets_through(farm, conditions):
    events = small_events(200) + small_events(300, run=2)
    daemon = farm.running_daemon(*conditions)
    feeder = farm.feeder(farm.file(events), "--batch", 100, "--max-attempts", 2)
    for recovery in range(12):
        daemon.await_status(state="ERROR")
        if recovery == 11:
            (farm.folder / "runs/2").symlink_to("1")
        daemon.obey("reset", "configure", "start")
    assert feeder.finish()["events_acknowledged"] == 500


def test_no_batch_is_set_aside_while_every_receiver_dies(farm):
    feeder = farm.feeder(farm.file(small_events(20)), "--batch", 10, "--max-attempts", 2)
    for _ in range(8):
        doomed = wire.Receiver(farm.context, farm.input)
        doomed.next_batch()
        doomed.socket.close()
    farm.daemon()
    assert feeder.finish()["events_acknowledged"] == 20

"""Whatever fails, no event is lost, and none is left doubled after a merge."""

import os
import random
import resource
import shutil
import time
from pathlib import Path

import mdf
import pytest
import wire
from daq import small_events, until, with_fault
from test_backends import devices, modules, stand_in  # noqa: F401


def finish_with_a_sound_daemon(farm, feeder, path):
    daemon = farm.daemon()
    summary = feeder.finish()
    daemon.terminate()
    assert farm.merged() == farm.replayed(path)
    assert farm.last_record("merged") == farm.last_record("replayed")
    return summary


@pytest.mark.parametrize("transport", [(), ("--no-shared-memory",)], ids=["shared", "socket"])
def test_daemons_killed_at_random_moments(farm, transport):
    """One batch is held back here, so that the feeder outlives all the victims."""
    chance, path = random.Random(1), farm.file(small_events(2000, size=4000))
    feeder = farm.feeder(path, "--batch", 8, "--max-attempts", 100, *transport)
    holder = wire.Receiver(farm.context, farm.input, count=1)
    holder.next_batch()
    for _ in range(10):
        victim = farm.daemon("--batch", 3, "--file-size", 0.2)
        victim.await_log("connected")
        time.sleep(chance.uniform(0, 0.01))
        victim.kill()
    holder.socket.close()
    summary = finish_with_a_sound_daemon(farm, feeder, path)
    assert summary["events_acknowledged"] == 2000 and summary["receivers_lost"] > 1


@pytest.mark.parametrize("transport", [(), ("--no-shared-memory",)], ids=["shared", "socket"])
def test_feeders_killed_at_random_moments(farm, transport):
    chance, path = random.Random(2), farm.file(small_events(500, size=1000))
    daemon = farm.running_daemon(*transport)
    for _ in range(5):
        before = daemon.await_status(batches_held=0)["batches_received"]
        victim = farm.feeder(path, "--batch", 8, "--repeat", 1000, "--rate", 20_000)
        until(lambda before=before: daemon.ask("status")["batches_received"] > before)
        time.sleep(chance.uniform(0, 0.02))
        victim.kill()
    farm.feeder(path, "--batch", 50).finish()
    assert daemon.terminate()["events_in"] > 500
    assert farm.merged() == farm.replayed(path)
    assert farm.last_record("merged")["counts_may_be_too_high"]


def test_feeder_that_starts_again_with_the_same_batches_is_counted_once(farm):
    path, daemon = farm.file(small_events(500)), farm.running_daemon()
    victim = farm.feeder(path, "--batch", 8, "--repeat", 1000, "--rate", 20_000)
    until(lambda: daemon.ask("status")["batches_acknowledged"])
    victim.kill()
    daemon.kill()
    finish_with_a_sound_daemon(farm, farm.feeder(path, "--batch", 8, "--format", "mep"), path)


def test_sigterm_in_mid_run_doubles_nothing(farm):
    path = farm.file(small_events(2000))
    feeder, first = farm.feeder(path, "--batch", 10, "--rate", 4000), farm.daemon()
    first.await_log("writing")
    done, second = first.terminate()["events_in"], farm.daemon()
    feeder.finish()
    assert done + second.terminate()["events_in"] == 2000
    assert farm.merged() == farm.replayed(path)


def test_full_disk_is_an_error_that_reset_leaves(farm):
    path, limit = farm.file(small_events(1000)), resource.RLIMIT_FSIZE
    daemon = farm.running_daemon()
    unlimited = resource.prlimit(daemon.popen.pid, limit)
    resource.prlimit(daemon.popen.pid, limit, (50_000, unlimited[1]))
    feeder = farm.feeder(path, "--batch", 30, "--max-attempts", 1)
    status = daemon.await_status(state="ERROR")
    assert "cannot write" in status["error"] and status["batches_held"] == 0 and feeder.alive
    assert farm.replayed(path).startswith(farm.merged())
    resource.prlimit(daemon.popen.pid, limit, unlimited)
    daemon.obey("reset", "configure", "start")
    feeder.finish()
    assert daemon.terminate()["events_in"] == 1000
    assert farm.merged() == farm.replayed(path)


@pytest.mark.parametrize(
    ("options", "env", "cause"),
    [
        (("--output", "/dev/full"), None, "No space left"),
        ((), with_fault("sync"), "Input/output error"),
    ],
    ids=["write", "sync"],
)
def test_batch_is_not_acknowledged_unless_it_is_on_the_disk(farm, options, env, cause):
    path = farm.file(small_events(100))
    feeder, daemon = farm.feeder(path, "--batch", 20), farm.daemon(*options, env=env)
    summary = daemon.finish(status=2)
    assert summary["batches_acknowledged"] == 0 and cause in summary["error"]
    assert not farm.files()
    finish_with_a_sound_daemon(farm, feeder, path)


MISHAPS = {
    "file deleted": lambda file: file.unlink(),
    "file moved": lambda file: file.rename(file.with_name("elsewhere")),
    "file replaced": lambda file: Path(shutil.copy(file, f"{file}.copy")).replace(file),
    "file emptied": lambda file: os.truncate(file, 0),
    "folder deleted": lambda file: shutil.rmtree(file.parent),
    "folder moved": lambda file: file.parent.rename(file.parent.with_name("elsewhere")),
    "journal deleted": lambda file: Path(f"{file}.journal").unlink(),
    "configuration deleted": lambda file: Path(f"{file}.yaml").unlink(),
}


@pytest.mark.parametrize("mishap", MISHAPS)
def test_batch_is_not_acknowledged_unless_it_is_under_its_name(farm, mishap):
    (folder := farm.folder / "disk").mkdir()
    daemon = farm.daemon("--output", folder / "out.mdf")
    sender = wire.Sender(farm.context, farm.input)
    sender.await_credit()
    batch = b"".join(event.record() for event in small_events(20))
    sender.send_batch(1, batch)
    sender.receive(wire.ACKNOWLEDGE)
    MISHAPS[mishap](*folder.glob("*.mdf"))
    sender.send_batch(2, batch)
    assert sender.receive(wire.RETURN).ticket == 2
    assert "while it was open" in daemon.finish(status=2)["error"]


def test_file_that_is_gone_at_the_end_is_an_error(farm):
    daemon = farm.daemon()
    farm.feeder(farm.file(small_events(20))).finish()
    farm.files()[0].unlink()
    assert "deleted or moved" in daemon.terminate(status=2)["error"]


def test_stalled_consumer_stops_the_credit_and_is_dead_time(farm):
    path, endpoint = farm.file(small_events(400)), farm.ipc()
    daemon = farm.running_daemon("--output", endpoint, "--drain-timeout", 0.1)
    stalled = wire.Receiver(farm.context, endpoint)
    feeder = farm.feeder(path, "--batch", 20)
    before = daemon.await_status(events_in=80, batches_held=4)
    until(lambda: daemon.ask("status")["dead_seconds"] > before["dead_seconds"] + 0.2)
    stopped = daemon.obey("stop")
    assert (stopped["events_in"], stopped["batches_acknowledged"], stopped["batches_returned"]) == (
        80,
        0,
        4,
    )

    daemon.obey("start")
    daemon.await_status(events_in=160)
    stalled.socket.close()
    consumer, received = wire.Receiver(farm.context, endpoint), b""
    for _ in range(20):
        received += (batch := consumer.next_batch()).body
        consumer.acknowledge(batch)
    assert feeder.finish()["dead_seconds"] > 0
    daemon.terminate()
    farm.output.write_bytes(received)
    assert farm.merged() == farm.replayed(path)


def test_device_error_leaves_the_batch_unacknowledged(farm, stand_in):  # noqa: F811
    path = farm.file(small_events(200))
    daemon = farm.running_daemon(
        "--backend", "cuda", "--streams", 1, env={**stand_in, "STAND_IN_FAIL": "launch:4"}
    )
    feeder = farm.feeder(path, "--batch", 20)
    status = daemon.await_status(state="ERROR")
    assert "injected failure" in status["error"]
    assert status["events_in"] == 20 * status["batches_acknowledged"] < 200
    assert finish_with_a_sound_daemon(farm, feeder, path)["batches_sent_again"] >= 1
    daemon.obey("reset")
    daemon.await_log("starting afresh")
    assert daemon.await_status(state="NOT_READY")["events_in"] == 0
    daemon.terminate()


def test_watchdog_reports_a_stuck_stream_and_frees_its_batch(farm):
    path = farm.file(small_events(20), codec="zlib")
    daemon = farm.running_daemon("--watchdog", 0.2, env=with_fault("hang"))
    feeder = farm.feeder(path)
    assert "is stuck" in daemon.await_status(state="ERROR", stuck=True)["error"]
    assert finish_with_a_sound_daemon(farm, feeder, path)["receivers_lost"] == 1
    daemon.obey("reset")
    daemon.await_log("starting afresh")
    daemon.await_status(state="NOT_READY", stuck=False)
    daemon.terminate()


def test_batch_that_kills_every_daemon_is_set_aside_and_no_other(farm):
    events, aside = small_events(100), farm.folder / "aside.mdf"
    events[35].banks[1].payload = b"POISON"
    keep_all = ("--set", "Half.prescale=1")
    feeder = farm.feeder(
        farm.file(events), "--batch", 10, "--max-attempts", 3, "--set-aside", aside
    )
    deaths = 0
    while feeder.alive:
        assert deaths <= 3
        daemon = farm.daemon(*keep_all, env=with_fault("poison"))
        until(lambda daemon=daemon: not (daemon.alive and feeder.alive))
        deaths += not daemon.alive
    summary = feeder.finish(status=1)
    assert (deaths, summary["batches_set_aside"], summary["events_acknowledged"]) == (3, 1, 90)
    offset = sum(len(event.record()) for event in events[:30])
    assert f"10 events of run 1, from {farm.folder}/input" in feeder.log
    assert f"byte {offset}, after 3 attempts" in feeder.log and mdf.read(aside) == events[30:40]
    assert farm.merged() == farm.replayed(farm.file(events[:30] + events[40:]), *keep_all)

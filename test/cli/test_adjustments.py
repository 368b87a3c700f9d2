"""Masks and scales that change in mid-run, and the record that lets a replay follow them.
scripts/adjustments.py has the long forms."""

import random
import time
from pathlib import Path

import mdf
import pytest
import wire
from conftest import BUILD
from daq import LIGHT_SEQUENCE, Feed, journal_of, prescale, record_of, small_events, with_fault

PP = ("--sequence", "hlt1_pp")
CELLS = ["ecal 1000", "ecal 4000"]


def records_of(path):
    return list(mdf.split_records(path.read_bytes()))


def subjects(holder):
    return [adjustment["subject"] for adjustment in holder["adjustments"]]


def numbers(data):
    return [mdf.parse_record(record).number for record in mdf.split_records(data)]


def test_prescale_changes_without_a_stop_and_is_lifted(farm):
    events, daemon, feed = small_events(300), farm.running_daemon("--batch", 7), Feed(farm)
    feed(events[:100], 50)
    adjust = ("ctl", daemon.control, "adjust")
    shown = farm.rossi(*adjust, "--prescale", "Half=0.9", "--reason", "a test").stdout
    expected = {"kind": "prescale", "subject": "Half", "value": 0.9, "by": "operator"}
    expected["reason"] = "a test"
    line = "prescale of Half at 0.9, by the operator: a test"
    assert line in shown and line in daemon.log
    assert daemon.await_status(state="RUNNING")["adjustments"] == [expected]
    feed(events[100:200], 50)
    assert farm.rossi.json(*adjust, "--lift", "Half")["adjustments"] == []
    feed(events[200:], 50)
    daemon.terminate()

    (output,), path = farm.files(), farm.file(events)
    plain, adjusted = record_of(output)["runs"]
    assert (plain["events_in"], plain["adjustments"]) == (200, [])
    assert (adjusted["events"], adjusted["adjustments"]) == ([[101, 200]], [expected])
    usual = numbers(farm.replayed(path))
    raised = numbers(farm.replayed(path, "--set", "Half.prescale=0.9"))
    wanted = {n for n in raised if 100 < n <= 200} | {n for n in usual if not 100 < n <= 200}
    assert numbers(output.read_bytes()) == sorted(wanted) != usual
    for record, batch in ((output, 1000), (f"{output}.json", 3)):
        assert farm.replayed(path, "--record", record, "--batch", batch) == output.read_bytes()
        assert farm.last_record("replayed") == record_of(output)
    shown = farm.rossi("inspect", output).stdout
    assert "events 101-200" in shown and line in shown


def test_replay_gives_each_file_of_a_killed_daemon_whatever_its_events(farm):
    """The numbers have gaps and no order, some events lack ODIN, and the files hold only a part."""
    events = random.Random(3).sample(small_events(1000), 240)
    for event in events[5::40]:
        event.remove(mdf.ODIN)
    daemon, feed = farm.running_daemon("--file-size", 0.012), Feed(farm)
    for first in range(0, 240, 40):
        prescale(daemon, 1 - first / 400)
        feed(events[first : first + 30], 10)
    daemon.kill()
    assert len(farm.files()) > 2 and not record_of(farm.files()[-1])["closed"]
    path = farm.file(events)
    for output in farm.files():
        assert farm.replayed(path, "--record", output, status=None) == output.read_bytes()
    every = [f"--record={output}" for output in farm.files()]
    assert farm.replayed(path, *every, status=None) == b"".join(map(Path.read_bytes, farm.files()))


def test_replay_refuses_a_record_that_it_cannot_follow(farm):
    daemon, feed, path = farm.running_daemon(), Feed(farm), farm.file(small_events(10))
    prescale(daemon, 1)
    feed(small_events(20))
    daemon.terminate()
    (output,) = farm.files()
    replay = ("replay", path, "--sequence", farm.sequence, "--record")
    assert "counts 20 events, but the input has 10" in farm.rossi(*replay, output).stderr
    assert "no run record" in farm.rossi(*replay, path, status=2).stderr
    assert "--sequence" in farm.rossi(*replay, output, "--set=Half.prescale=1", status=2).stderr
    assert "input" in farm.rossi(*replay, output, "--output", output, "--force", status=2).stderr
    side = Path(f"{output}.json")
    side.write_text(side.read_text().replace('"subject": "Half"', '"subject": "Gone"'))
    assert "no line 'Gone'" in farm.rossi(*replay, output, status=2).stderr


def test_an_operators_adjustments_outlast_a_crash(farm):
    state = ("--state", farm.folder / "state")
    daemon = farm.running_daemon(*state)
    standing = prescale(daemon, 0.1)["adjustments"]
    daemon.kill()
    status = farm.daemon(*state, control=daemon.control).ask("status")
    assert (status["state"], status["adjustments"]) == ("RUNNING", standing)


def test_scales_go_with_their_configuration(farm):
    (farm.folder / "0x00000007.yaml").write_text(LIGHT_SEQUENCE.replace("Half", "Other"))
    daemon, feed = farm.running_daemon("--configurations", farm.folder), Feed(farm)
    prescale(daemon, 1)
    feed(small_events(20) + small_events(20, first=21, requested_tck=7))
    assert subjects(daemon.ask("status")) == [] and "configuration has changed" in daemon.log
    prescale(daemon, 1, "Other")
    feed(small_events(20, first=41, requested_tck=7))
    daemon.terminate()
    runs = [[subjects(run) for run in record_of(path)["runs"]] for path in farm.files()]
    assert runs == [[["Half"]], [[], ["Other"]]]


def test_faulty_request_changes_nothing(farm):
    daemon = farm.daemon(*PP, control=True)
    assert "NOT_READY" in daemon.ask("adjust", lift=["scifi:12"])["refusal"]
    daemon.obey("configure")
    adjust = ("ctl", daemon.control, "adjust", "--mask=scifi:12")
    for option, cause in {
        "--mask=scifi:999": "no such source",
        "--mask=ecal 9999": "no such readout channel",
        "--mask=muon 0": "no such readout channel",
        "--mask=/etc/passwd": "not a source",
        "--prescale=Hlt1TrackMVB=1": "Hlt1TrackMVA",
        "--prescale=Hlt1TrackMVA=2": "from 0 to 1",
        "--prescale=Hlt1TrackMVA=nan": "a line and a number",
        "--lift=ecal 7": "no adjustment of",
        f"--reason={'x' * 201}": "200 bytes",
    }.items():
        assert cause in farm.rossi(*adjust, option, status=1).stderr
    assert daemon.ask("status")["adjustments"] == []
    assert (
        "go with adjust" in farm.rossi("ctl", daemon.control, "stop", "--lift=x", status=2).stderr
    )

    farm.rossi(*adjust, "--mask=ecal 0x10")
    assert subjects(daemon.obey("start", "stop")) == ["ecal 16", "scifi:12"]
    assert subjects(daemon.obey("configure")) == []
    assert "lifted: mask of ecal 16, by configure" in daemon.log


@pytest.mark.parametrize("backend", ["cpu", "simt", "cuda"])
def test_masks_equal_those_of_the_configuration(farm, simulated, stand_in_home, tmp_path, backend):
    folder, path = (
        tmp_path / "geometry",
        simulated("--events=9", "--pileup=2", "--process=b2kstmumu"),
    )
    farm.rossi("simulate", "--events=1", "--true-geometry", folder, "--output", tmp_path / "one")
    farm.rossi("replay", path, "--dump", tmp_path / "dump")
    hits = (tmp_path / "dump/velo_hits.csv").read_text().splitlines()[1::3]
    channels = sorted({f"velo {hit.split(',')[1]}" for hit in hits})[:900] + CELLS
    sources = [f"muon:{board}" for board in range(5)]
    (folder / "masked_channels.txt").write_text("\n".join(channels))
    trigger = (*PP, "--keep-all", "--set=tck=5")
    settings = (f"--set=masked_sources={','.join(sources)}", "--set=Hlt1Passthrough.prescale=1")
    masked = farm.replayed(path, *trigger, *settings, "--geometry", folder, status=None)
    masked, plain = (list(mdf.split_records(x)) for x in (masked, farm.replayed(path, *trigger)))

    env = {"ROSSI_CUDA_DRIVER": str(BUILD / "test/stand_in/cuda.so")}
    env["ROSSI_HOME"] = str(stand_in_home)
    daemon = farm.running_daemon(*trigger, "--backend", backend, "--streams=1", env=env)
    events, feed = records_of(path), Feed(farm)
    feed(events[:2])
    made = [{"kind": "mask", "subject": subject} for subject in channels + sources]
    daemon.obey("adjust", make=made)
    standing = subjects(prescale(daemon, 1, "Hlt1Passthrough"))
    feed(events[2:7])
    daemon.obey("adjust", lift=standing)
    feed(events[7:])
    daemon.terminate()
    (output,) = farm.files()
    assert records_of(output) == plain[:2] + masked[2:7] + plain[7:]
    scaled = farm.replayed(path, *trigger, settings[1])
    assert masked[2:7] != list(mdf.split_records(scaled))[2:7]
    assert farm.replayed(path, *trigger, "--record", output, status=None) == output.read_bytes()


def share(batches):
    return sum(b["events_accepted"] for b in batches) / sum(b["events_in"] for b in batches)


def test_hot_cells_are_masked_until_they_recover(farm, simulated):
    fault = "--fault=hot:ecal,id=1000,id=4000,from=201,until=1500"
    path = simulated("--events=4000", "--pileup=0", fault)
    daemon, feed, events = farm.running_daemon(*PP), Feed(farm), records_of(path)
    feed(events[:1500], 100)
    status = daemon.ask("status")
    assert subjects(status) == CELLS and {a["by"] for a in status["adjustments"]} == {"daemon"}
    assert not any(alarm["active"] for alarm in status["alarms"])
    feed(events[1500:], 100)
    status = daemon.terminate()
    assert (status["adjustments"], status["events_in"]) == ([], 4000)
    assert daemon.log.count("adjustment: ") == daemon.log.count("as it has recovered") == 2

    (output,) = farm.files()
    batches = journal_of(output)
    assert all(subjects(batch) == CELLS for batch in batches[3:15])
    assert share(batches[2:3]) > 0.9 and share(batches[3:15]) < share(batches[15:]) + 0.02 < 0.1
    assert farm.replayed(path, *PP, "--record", output, status=1) == output.read_bytes()


def test_daemon_can_be_told_to_make_none(farm, simulated):
    path = simulated("--events=60", "--pileup=0", "--fault=hot:ecal,id=1000,id=4000")
    for options, expected in (((), CELLS), (("--no-auto-adjust",), [])):
        daemon = farm.daemon(*PP, *options)
        farm.feeder(path).finish()
        assert subjects(daemon.terminate()) == expected


def test_noisy_source_is_masked_until_it_recovers(farm, simulated):
    path = simulated("--events=400", "--pileup=0", "--fault=noisy:scifi,id=12,until=200")
    daemon, feed, events = farm.running_daemon(*PP), Feed(farm), records_of(path)
    feed(events[:200] * 6, 50)
    status = daemon.ask("status")
    assert subjects(status) == ["scifi:12"] and 40 < status["events_degraded"] <= 50
    feed(events[200:] * 11, 50)
    assert subjects(daemon.terminate()) == [] and daemon.log.count("adjustment: ") == 1


def test_noisy_muon_board_is_judged_in_the_crossings_that_decode_it(farm, simulated):
    """Outside physics the menu leaves the muon banks alone, so they seem sound."""
    fault = "--fault=noisy:muon,id=6,occupancy=1,until=50"
    events = mdf.read(simulated("--events=100", "--pileup=0", fault))
    empty = [event.copy().set_odin(crossing_type=0, event_type=2) for event in events[:50]]
    opened = [event.copy().set_odin(event_type=3) for event in events[:50]]
    daemon, feed = farm.running_daemon(*PP), Feed(farm)
    feed(events[:10] + empty + events[10:50] + empty, 50)
    assert subjects(daemon.ask("status")) == ["muon:6"]
    feed((empty + opened) * 12, 100)
    assert subjects(daemon.ask("status")) == ["muon:6"]
    feed(events[50:] * 24, 100)
    assert subjects(daemon.terminate()) == [] and daemon.log.count("adjustment: ") == 1


def test_sound_events_cause_none(farm, beauty, simulated):
    daemon = farm.daemon(*PP)
    farm.feeder(beauty(), "--batch=40", "--repeat=3").finish()
    farm.feeder(simulated("--events=200", "--pileup=1", "--fault=usual_fill")).finish()
    assert daemon.terminate()["events_in"] == 560 and "adjustment" not in daemon.log


def test_line_is_held_to_its_share_and_released(farm):
    farm.sequence.write_text(LIGHT_SEQUENCE.replace("0.5}", "0.5, max_share: 0.1}"))
    events, daemon, feed = small_events(9000, size=8), farm.running_daemon(), Feed(farm)
    feed(events[:4000], 200)
    (held,) = daemon.ask("status")["adjustments"]
    assert (held["kind"], held["subject"], held["by"]) == ("postscale", "Half", "daemon")
    assert held["value"] == 0.125 and "max_share of 0.1" in held["reason"]
    prescale(daemon, 0.04)
    feed(events[4000:], 200)
    assert [a["kind"] for a in daemon.terminate()["adjustments"]] == ["prescale"]
    (output,) = farm.files()
    batches = journal_of(output)
    assert share(batches[:1]) > 0.4 and 0.05 < share(batches[1:20]) < 0.1
    assert farm.replayed(farm.file(events), "--record", output, status=1) == output.read_bytes()


TWO_LINES = LIGHT_SEQUENCE.replace("lines:", "lines:\n  - {name: All, decision: all.selected}")


def test_two_daemons_with_kills_and_adjustments_lose_and_double_nothing(farm):
    """Line All keeps every event. A batch is held back, so the feeder outlives the victims."""
    farm.sequence.write_text(TWO_LINES)
    chance, events = random.Random(1), small_events(3000, size=2000)
    feeder = farm.feeder(farm.file(events), "--batch=8", "--max-attempts=100", "--rate=3000")
    holder = wire.Receiver(farm.context, farm.input, count=1)
    holder.next_batch()
    options = ("--batch=3", "--file-size=0.2")
    survivor = farm.running_daemon(*options)
    for _ in range(8):
        victim = farm.daemon(*options, control=True)
        victim.obey("configure")
        prescale(victim, chance.random())
        victim.obey("start")
        prescale(survivor, chance.random())
        time.sleep(chance.uniform(0, 0.02))
        victim.kill()
    holder.socket.close()
    assert feeder.finish()["events_acknowledged"] == 3000
    survivor.terminate()
    assert numbers(farm.merged()) == list(range(1, 3001))
    record = farm.last_record("merged")
    assert sum(run["events_in"] for run in record["runs"]) == 3000 and len(record["runs"]) > 2
    assert not {"counts_may_be_too_high", "adjustments_may_differ", "records_uncounted"} & {*record}


def test_routes_of_a_daemon_equal_those_of_a_replay(farm):
    farm.sequence.write_text(TWO_LINES.replace("0.5}", "0.5, routing_bits: [3]}"))
    path, daemon = farm.file(small_events(200)), farm.daemon(f"--route=3,4={farm.folder}/half.mdf")
    farm.feeder(path, "--batch=30").finish()
    daemon.kill()
    everything = farm.replayed(path, f"--route=3,4={farm.folder}/replayed_half")
    half = farm.merged(*farm.folder.glob("half_*.mdf"))
    assert half == (farm.folder / "replayed_half").read_bytes() != everything == farm.merged()
    clash = farm.daemon(f"--route=3={farm.folder}/./out.dat")
    clash.finish(status=2)
    assert "another output has that name" in clash.log


def test_ctl_status_fails_for_a_node_in_error(farm):
    sound, failed = farm.daemon(control=True), farm.running_daemon(env=with_fault("sync"))
    farm.rossi("ctl", sound.control, failed.control, "status")
    farm.feeder(farm.file(small_events(10)))
    failed.await_status(state="ERROR")
    assert farm.rossi.json("ctl", sound.control, failed.control, "status", status=1)["ok"]
    farm.rossi("ctl", failed.control, "reset")

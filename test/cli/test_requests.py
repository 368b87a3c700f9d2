"""Run control may come from another user. It gets neither the daemon's rights nor its time."""

import errno
import json
import os
import signal

import pytest
from conftest import BUILD
from daq import small_events, until

import zmq

# It notes the process ID of whichever program ran it.
SCRIPT = """
import os
from rossi import Menu, objects

with open({mark!r}, "a") as mark:
    print(os.getppid(), file=mark)
menu = Menu()
menu.line("Tracks", objects.tracks())
"""

CALIBRATED = """
format: 1
algorithms:
  - {name: cells, type: ecal_decode}
  - name: clusters
    type: ecal_clustering
    inputs: {digits: cells.digits}
"""
SHIPPED_CALIBRATION = BUILD / "share/rossi/constants/ecal_calibration.txt"


@pytest.fixture
def script(farm):
    path, mark = farm.folder / "menu.py", farm.folder / "mark"
    path.write_text(SCRIPT.format(mark=str(mark)))
    return path, mark


def other_calibration(path):
    numbers = [word for line in SHIPPED_CALIBRATION.open() for word in line.split("#")[0].split()]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"# caf\xe9\r\n" + " ".join(["0.5", *numbers[1:]]).encode())
    return path


def config_id(farm, *options, **how):
    return farm.rossi.json("replay", farm.file([]), "--backend", "cpu", *options, **how)[
        "config_id"
    ]


@pytest.mark.parametrize("command", ["check", "configure"])
def test_request_cannot_make_the_daemon_run_python(farm, script, command):
    (path, mark), daemon = script, farm.daemon(control=True)
    assert "cannot name the file" in daemon.ask(command, sequence=str(path))["refusal"]
    assert not daemon.ask(command, sequence=str(path), yaml=path.read_text())["ok"]
    assert not mark.exists()


def test_ctl_runs_the_python_and_sends_its_menu(farm, script):
    path, mark = script
    daemon = farm.daemon(control=True, env={"ROSSI_PYTHON": "/bin/false"})
    reply = farm.rossi.json("ctl", daemon.control, "configure", "--sequence", path)
    assert mark.read_text().split() != [str(daemon.popen.pid)] and reply["sequence"] == str(path)
    assert reply["config_id"] == config_id(farm, "--sequence", path)
    path.write_text("1 / 0")
    done = farm.rossi("ctl", daemon.control, "check", "--sequence", path, status=1)
    assert "ZeroDivisionError" in done.stderr


def test_daemon_runs_its_own_python_only_at_its_start(farm, script):
    path, mark = script
    daemon = farm.daemon("--sequence", path, control=True)
    assert "Tracks" in daemon.obey("check", "configure", set=["Tracks.prescale=0.5"])["lines"]
    path.write_text(path.read_text().replace("Tracks", "Edited"))
    assert "has changed since" in daemon.ask("configure")["refusal"]
    assert mark.read_text().split() == [str(daemon.popen.pid)]


def test_request_learns_nothing_of_the_daemons_files(farm):
    farm.sequence.write_text(CALIBRATED)
    daemon = farm.daemon(control=True, cwd=farm.folder)
    private = farm.folder / "private"
    upwards = "../" * 20 + str(private)

    def refusals():
        requests = []
        for name in (str(private), private.name, upwards):
            requests += [{"sequence": name}, {"set": [f"clusters.calibration={name}"]}]
            for value in (name, {"file": name, "hash": 1}):
                yaml = f"{CALIBRATED}    properties: {{calibration: {json.dumps(value)}}}"
                requests += [{"sequence": "sent", "yaml": yaml}]
        return [daemon.ask("check", **request)["refusal"] for request in requests]

    while_absent = refusals()
    private.write_text("confidential: 1\n")
    assert refusals() == while_absent


def test_ctl_sends_the_constants_that_it_names(farm):
    farm.sequence.write_text(CALIBRATED)
    daemon = farm.daemon(control=True)
    desk = other_calibration(farm.folder / "desk/mine.txt").parent
    (desk / "menu.yaml").write_text(f"{CALIBRATED}    properties: {{calibration: mine.txt}}")
    expected = config_id(farm, "--sequence", desk / "menu.yaml")
    assert expected != daemon.obey("configure")["config_id"]
    for options, folder in [
        (("--sequence", desk / "menu.yaml"), farm.folder),
        (("--set", "clusters.calibration=mine.txt"), desk),
    ]:
        reply = farm.rossi.json("ctl", daemon.control, "configure", *options, cwd=folder)
        assert reply["config_id"] == expected


def test_a_folder_of_constants_serves_a_daemon_and_is_sent_by_ctl(farm):
    farm.sequence.write_text(CALIBRATED)
    own = other_calibration(farm.folder / "own/ecal_calibration.txt").parent
    sent = farm.folder / "sent"
    sent.mkdir()
    (sent / "ecal_calibration.txt").write_text("0.1 1 2 3")
    daemon = farm.daemon("--constants", own, control=True)
    first, second = (
        config_id(farm, "--sequence", farm.sequence, "--constants", each) for each in (own, sent)
    )
    assert daemon.obey("configure")["config_id"] == first != second
    # Without its files, the name of a folder makes the daemon open nothing.
    assert daemon.obey("configure", constants=str(sent))["config_id"] == first
    command = ("ctl", daemon.control, "configure", "--constants", sent)
    assert farm.rossi.json(*command)["config_id"] == second
    (sent / "field.txt").touch()
    assert "only at its start" in farm.rossi(*command, status=1).stderr


def test_daemons_own_files_serve_every_request(farm):
    farm.sequence.write_text(CALIBRATED)
    own = ("--set", f"clusters.calibration={other_calibration(farm.folder / 'own.txt')}")
    daemon = farm.daemon(*own, control=True)
    expected = config_id(farm, "--sequence", farm.sequence, *own)
    assert daemon.obey("configure")["config_id"] == expected
    assert daemon.obey("configure", sequence="sent", yaml=CALIBRATED)["config_id"] == expected


def test_shipped_and_written_configurations_can_be_sent(farm):
    daemon, output = farm.daemon(control=True), farm.folder / "written.mdf"
    expected = config_id(farm, "--output", output)
    for sequence in ("hlt1_pp", f"{output}.yaml"):
        reply = farm.rossi.json("ctl", daemon.control, "check", "--sequence", sequence)
        assert reply["checked"]["config_id"] == expected


def test_configuration_too_large_to_send_is_named(farm):
    farm.sequence.write_text(farm.sequence.read_text() + "#" * 2**20)
    done = farm.rossi("ctl", farm.ipc(), "check", "--sequence", farm.sequence, status=1)
    assert "above the limit" in done.stderr


def stall(farm, daemon, command):
    """Sends a command whose sequence is a pipe. Returns, once the daemon is reading that, the
    socket that awaits the reply, the pipe's other end, and the sequence's text."""
    text = farm.sequence.read_text()
    farm.sequence.unlink()
    os.mkfifo(farm.sequence)
    asker = farm.cleanup.enter_context(farm.context.socket(zmq.REQ))
    asker.connect(daemon.control)
    asker.send_json({"version": 1, "command": command})

    def writer():
        try:
            return os.open(farm.sequence, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            assert error.errno == errno.ENXIO

    return asker, farm.cleanup.enter_context(os.fdopen(until(writer), "w")), text


def reply_to(asker):
    until(lambda: asker.poll(0))
    return asker.recv_json()


def test_events_flow_and_sigterm_is_heard_during_a_check(farm):
    daemon = farm.running_daemon()
    asker, _, _ = stall(farm, daemon, "check")
    farm.feeder(farm.file(small_events(30))).finish()
    assert daemon.terminate()["events_in"] == 30
    assert "exiting" in reply_to(asker)["refusal"]


def test_old_configuration_cannot_start_while_a_new_one_loads(farm):
    daemon = farm.daemon(control=True)
    daemon.obey("configure")
    asker, pipe, text = stall(farm, daemon, "configure")
    assert "being configured" in daemon.ask("start")["refusal"]
    pipe.write(text.replace("Half", "Other"))
    pipe.close()
    assert reply_to(asker)["ok"] and "Other" in daemon.obey("start")["lines"]


def test_sigterm_is_heard_while_the_daemons_own_python_runs(farm, script):
    path, mark = script
    os.mkfifo(pipe := farm.folder / "pipe")
    path.write_text(path.read_text() + f"open({str(pipe)!r}).read()\n")
    daemon = farm.daemon("--sequence", path, control=True)
    until(mark.exists)
    with pipe.open("w"):
        daemon.popen.terminate()
        daemon.finish(-signal.SIGTERM)


def test_checks_that_come_together_are_all_answered(farm):
    daemon = farm.daemon(control=True)
    askers = [farm.cleanup.enter_context(farm.context.socket(zmq.REQ)) for _ in range(8)]
    for number, asker in enumerate(askers):
        asker.connect(daemon.control)
        asker.send_json({"version": 1, "command": "check", "set": [f"Half.prescale=0.{number}"]})
    assert len({reply_to(asker)["checked"]["config_id"] for asker in askers}) == len(askers)

"""A socket takes nothing's place, and nobody who talks to it can fill the memory."""

import json
import os
import re
import socket
import stat
from contextlib import suppress
from pathlib import Path

import pytest
import wire
from daq import small_events, until
from test_access import as_client, as_server, keys  # noqa: F401

import zmq

MB = 1 << 20
STATUS = json.dumps({"version": 1, "command": "status"}).encode()
GREETING = b"\xff\0\0\0\0\0\0\0\0\x7f\3\1NULL".ljust(64, b"\0")
READY = b"\4\x19\5READY\x0bSocket-Type\0\0\0\3REQ"


def path_of(endpoint):
    return Path(endpoint.removeprefix("ipc://"))


def binders(farm, endpoint):
    """Each command line that binds."""
    events, light = farm.file(small_events(3)), ("--sequence", farm.sequence, "--backend", "cpu")
    daemon = ("daemon", "--input", farm.input, *light)
    return [
        ("feed", events, "--bind", endpoint),
        ("replay", events, *light, "--output", endpoint),
        (*daemon, "--output", endpoint),
        (*daemon, "--output", farm.output, "--control", endpoint),
    ]


def refusal(farm, command):
    process = farm.start(farm.rossi.program, *command)
    process.finish(status=2)
    return process.log


@pytest.mark.parametrize("kind", ["file", "link", "pipe"])
def test_bind_replaces_nothing_but_a_socket(farm, kind):
    path = path_of(endpoint := farm.ipc())
    {"file": Path.touch, "link": lambda p: p.symlink_to("gone"), "pipe": os.mkfifo}[kind](path)
    before = path.lstat()
    for command in binders(farm, endpoint):
        assert "is not a socket" in refusal(farm, command)
        assert path.lstat() == before


def test_bind_leaves_a_live_socket_to_its_owner(farm):
    first = farm.running_daemon()
    for command in binders(farm, first.control):
        assert "listening there already" in refusal(farm, command)
    assert first.ask("status")["state"] == "RUNNING"


def test_one_daemon_cannot_bind_a_path_twice(farm):
    daemon = farm.daemon("--output", (endpoint := farm.ipc()), control=endpoint)
    daemon.finish(status=2)
    assert "listening there already" in daemon.log


def test_one_of_several_daemons_takes_a_dead_socket(farm):
    (killed := farm.running_daemon()).kill()
    rivals = [farm.daemon(control=killed.control) for _ in range(6)]
    until(lambda: sum(rival.alive for rival in rivals) <= 1)
    assert killed.ask("status")["state"] == "NOT_READY"


def test_exit_leaves_whatever_has_taken_the_sockets_name(farm):
    daemon = farm.running_daemon()
    (path := path_of(daemon.control)).unlink()
    path.write_text("mine")
    daemon.terminate()
    assert path.read_text() == "mine"


def test_abstract_socket_leaves_a_file_of_its_name(farm):
    (file := farm.folder / f"@{Path(farm.sockets).name}").touch()
    farm.daemon(control=f"ipc://{file.name}", cwd=farm.folder).obey("status")
    assert file.exists()


@pytest.mark.parametrize(("folder", "writers"), [(0o2770, 0o220), (0o770, 0o200), (0o3777, 0o200)])
def test_only_a_group_that_shares_the_folder_may_connect(farm, folder, writers):
    Path(farm.sockets).chmod(folder)
    daemon = farm.running_daemon(umask=0o022)
    assert stat.S_IMODE(path_of(daemon.control).stat().st_mode) & 0o222 == writers


def peak_mb(process):
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


@pytest.mark.parametrize(("count", "size"), [(10, 60 * MB), (600, MB), (700_000, 0)])
def test_request_of_many_frames_is_refused_without_being_held(farm, count, size):
    daemon = farm.running_daemon()
    before, frame = peak_mb(daemon), zmq.Frame(bytes(size)) if size else b""
    reply = farm.request(daemon.control, *[frame] * count)
    assert ("above the limit" if size else "one frame") in reply["refusal"]
    assert peak_mb(daemon) < before + 30 and daemon.obey("status")["state"] == "RUNNING"


def test_unfinished_requests_hold_little_and_block_nobody(farm):
    daemon = farm.running_daemon()
    before = peak_mb(daemon)
    for _ in range(100):
        client = farm.cleanup.enter_context(socket.socket(socket.AF_UNIX))
        client.connect(str(path_of(daemon.control)))
        with suppress(ConnectionError):
            client.sendall(GREETING)
            client.sendall(READY + b"\1\0\2" + MB.to_bytes(8, "big") + bytes(MB - 1))
    assert farm.request(daemon.control, STATUS.ljust(MB))["ok"]
    assert peak_mb(daemon) < before + 60


def test_heartbeat_is_answered(farm):
    daemon, pong = farm.running_daemon(), b"\4\7\4PONGhi"
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(wire.PATIENCE_SECONDS)
        client.connect(str(path_of(daemon.control)))
        client.sendall(GREETING + READY + b"\4\x09\4PING\0\0hi")
        with client.makefile("rb") as answers:
            answers.read(answers.read(len(GREETING) + 2)[-1])  # its greeting and READY
            assert answers.read(len(pong)) == pong


def test_client_with_several_requests_under_way_is_served(farm):
    daemon = farm.running_daemon()
    with farm.context.socket(zmq.DEALER) as client:
        client.connect(daemon.control)
        for _ in range(20):
            client.send_multipart([b"", STATUS])
        for _ in range(20):
            until(lambda: client.poll(0))
            assert json.loads(client.recv_multipart()[1])["ok"]


def send_until_dropped(peer):
    with peer.get_monitor_socket(zmq.EVENT_DISCONNECTED) as dropped:
        peer.send_multipart([zmq.Frame(bytes(60 * MB))] * 10)
        until(lambda: dropped.poll(0))
        peer.disable_monitor()


def test_large_frames_are_not_held_by_a_sender(farm):
    feeder = farm.feeder(farm.file(small_events(5)))
    receiver = wire.Receiver(farm.context, farm.input)
    receiver.next_batch()
    before = peak_mb(feeder)
    send_until_dropped(receiver.socket)
    assert peak_mb(feeder) < before + 30


def test_frames_far_above_max_message_are_not_held(farm):
    sender, daemon = wire.Sender(farm.context, farm.input), farm.daemon("--max-message", 1)
    sender.await_credit()
    before = peak_mb(daemon)
    sender.send(*[zmq.Frame(bytes(60 * MB))] * 10)
    daemon.await_log("far above the limit")
    assert peak_mb(daemon) < before + 30


def test_large_frames_are_not_held_behind_keys(farm, keys):  # noqa: F811
    daemon = farm.daemon(*as_server(keys), control=True)
    farm.rossi("ctl", daemon.control, "check", *as_client(keys, "friend"))
    before = peak_mb(daemon)
    with farm.context.socket(zmq.REQ) as client:
        client.curve_secretkey, client.curve_publickey, client.curve_serverkey = (
            (keys / name).read_bytes()[:40] for name in ("friend.key", "friend.pub", "server.pub")
        )
        client.connect(daemon.control)
        send_until_dropped(client)
    assert peak_mb(daemon) < before + 30


@pytest.mark.parametrize(
    "head", [b"POST / HTTP/1.1\r\nContent-Length: 600000000\r\n\r\n", b"GET / HTTP/1.1\r\nLong: "]
)
def test_monitor_holds_no_large_request(farm, head):
    port = int(farm.tcp().rsplit(":", 1)[1])
    daemon = farm.running_daemon("--monitor", port)
    before = peak_mb(daemon)
    with socket.create_connection(("127.0.0.1", port)) as client, pytest.raises(ConnectionError):
        for piece in [head, *[b"x" * MB] * 500]:
            client.sendall(piece)
    assert peak_mb(daemon) < before + 30

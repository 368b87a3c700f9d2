"""A client without the key gets nothing. Every socket here is on loopback."""

import pytest
import wire
from daq import small_events

import zmq


@pytest.fixture
def keys(farm):
    """The folder with the keys of a server, of a friend whom it allows, and of a stranger."""
    for name in ("server", "friend", "stranger"):
        farm.rossi("keys", farm.folder / name)
    (farm.folder / "allowed").write_text(
        "# the farm\n\n" + (farm.folder / "friend.pub").read_text()
    )
    return farm.folder


def as_server(keys):
    return ("--key", keys / "server.key", "--allow", keys / "allowed")


def as_client(keys, name):
    return ("--key", keys / f"{name}.key", "--server-key", keys / "server.pub")


def test_feeder_serves_only_allowed_daemons(farm, keys):
    farm.input, path = farm.tcp(), farm.file(small_events(50))
    feeder = farm.feeder(path, "--batch", 10, "--no-shared-memory", *as_server(keys))
    for outsider in (farm.daemon(), farm.daemon(*as_client(keys, "stranger"))):
        outsider.await_log("the handshake failed")
        assert outsider.terminate()["batches_received"] == 0
    friend = farm.daemon(*as_client(keys, "friend"))
    summary = feeder.finish()
    assert summary["denied_clients"] > 0 and summary["batches_sent_again"] == 0
    assert friend.terminate()["events_in"] == 50 and farm.merged() == farm.replayed(path)


def test_control_and_output_are_for_allowed_clients_only(farm, keys):
    def consumer(name):
        secret, public, server = (
            (keys / file).read_bytes()[:40] for file in (f"{name}.key", f"{name}.pub", "server.pub")
        )
        return wire.Receiver(
            farm.context,
            output,
            curve_secretkey=secret,
            curve_publickey=public,
            curve_serverkey=server,
        )

    output = farm.tcp()
    daemon = farm.daemon("--output", output, *as_server(keys), control=farm.tcp())
    for command in ("configure", "start"):
        farm.rossi("ctl", daemon.control, command, *as_client(keys, "friend"))
    outsiders = [wire.Receiver(farm.context, output), consumer("stranger")]
    for options in ((), as_client(keys, "stranger")):
        farm.rossi("ctl", daemon.control, "exit", "--timeout", 0.3, *options, status=2)
    daemon.await_log("denied a client")
    feeder, friend = farm.feeder(farm.file(small_events(50))), consumer("friend")
    friend.acknowledge(friend.next_batch())
    feeder.finish()
    assert daemon.alive and not any(each.socket.poll(0, zmq.POLLIN) for each in outsiders)


def test_other_addresses_need_keys_or_the_opt_out(farm, keys):
    """The interface `lo` and the address 127.1 are loopback, but are not known as such."""
    path, bound = farm.file(small_events(5)), farm.tcp("lo")
    connected = bound.replace("lo:", "127.1:")
    for command in (
        ("feed", path, "--bind", bound),
        ("replay", path, "--sequence", farm.sequence, "--output", bound),
        ("daemon", "--input", connected, "--discard"),
        ("daemon", "--input", farm.input, "--control", bound, "--discard"),
        ("daemon", "--input", farm.input, "--output", bound),
        ("ctl", connected, "status"),
    ):
        assert "not a loopback address" in farm.rossi(*command, status=2).stderr
    farm.input = connected
    for server, client in [
        (["--insecure"], ["--insecure"]),
        (as_server(keys), as_client(keys, "friend")),
    ]:
        daemon = farm.daemon(*client)
        farm.feeder(path, *server, bind=bound).finish()
        assert daemon.terminate()["events_in"] == 5


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-8", "\r"), ("utf-16", "\r\n")]
)
def test_keys_are_read_as_editors_save_them(farm, keys, encoding, end):
    lines = ["# our farm", "", (keys / "friend.pub").read_text().strip(), "short"]
    (keys / "allowed").write_bytes(end.join(lines).encode(encoding))
    done = farm.rossi("daemon", "--input", farm.input, "--discard", *as_server(keys), status=2)
    assert "allowed, line 4: expected a key" in done.stderr


def test_mistakes_with_keys_are_named(farm, keys):
    def complaint(*options):
        return farm.rossi("daemon", "--input", farm.input, "--discard", *options, status=2).stderr

    assert "protects nothing" in complaint("--key", keys / "server.key")
    assert "--allow needs --key" in complaint("--allow", keys / "allowed")
    assert "--server-key needs --key" in complaint("--server-key", keys / "server.pub")
    (keys / "allowed").write_text("# nobody\n")
    assert "holds no key" in complaint(*as_server(keys))
    (keys / "allowed").write_text("# somebody\nshort\n")
    assert "line 2" in complaint(*as_server(keys))
    (keys / "server.key").chmod(0o644)
    assert "chmod 600" in complaint(*as_server(keys))
    before = (keys / "friend.key").read_text()
    assert "exists" in farm.rossi("keys", keys / "friend", status=2).stderr
    assert (keys / "friend.key").read_text() == before

"""No reader passes a record in which a bit has changed."""

import mdf
import pytest
import rossi as package
import wire
from daq import small_events


def records(count, **options):
    return [e.record(with_checksum=True, **options) for e in small_events(count, size=20)]


@pytest.mark.parametrize("codec", [None, "zlib"])
def test_every_bit_of_a_record_is_guarded(rossi, tmp_path, codec):
    (sound,) = records(1, codec=codec)
    flipped = [mdf.flip(sound, bit // 8, 1 << bit % 8) for bit in range(8 * len(sound))]
    (path := tmp_path / "flipped.mdf").write_bytes(sound + sound.join(flipped) + sound)
    summary = rossi.json("inspect", path, status=1)
    assert (summary["events"], summary["damage"]) == (len(flipped) + 1, len(flipped))


@pytest.fixture
def damaged(farm):
    """Five events, of which the third has one bit of a payload changed."""
    parts = records(5)
    parts[2] = mdf.flip(parts[2], len(parts[2]) - 8, 1)
    (path := farm.folder / "damaged.mdf").write_bytes(b"".join(parts))
    return path


@pytest.mark.parametrize(
    "command",
    [
        "replay --sequence light.yaml --backend cpu",
        "bench --sequence light.yaml --backend cpu",
        "diff --sequence light.yaml --backend cpu --against cpu-scalar",
        "inspect",
        "inspect --candidates",
        "merge --output merged.mdf",
    ],
)
def test_command_names_a_wrong_checksum(farm, damaged, command):
    done = farm.rossi(*command.split(), damaged, status=1, cwd=farm.folder)
    assert "wrong checksum" in done.stderr


@pytest.mark.parametrize("options", [(), ("--batch", 1), ("--format", "mep")])
def test_feeder_names_a_wrong_checksum_and_sends_the_rest(farm, damaged, options):
    daemon, feeder = farm.daemon(), farm.feeder(damaged, *options)
    assert feeder.finish(status=1)["events_acknowledged"] == 4 and "wrong checksum" in feeder.log
    assert daemon.terminate()["events_in"] == 4


def test_daemon_names_a_wrong_checksum(farm, damaged):
    sender, daemon = wire.Sender(farm.context, farm.input), farm.daemon()
    sender.await_credit()
    sender.send_batch(1, damaged.read_bytes())
    assert sender.receive(wire.ACKNOWLEDGE).count == 4
    assert daemon.terminate()["damage"] == 1 and "wrong checksum" in daemon.log


def test_python_reader_names_a_wrong_checksum(damaged):
    with pytest.warns(UserWarning, match="wrong checksum"):
        assert len(package.read(damaged)) == 4

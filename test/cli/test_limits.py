"""Each limit of docs/files.md: input at the limit is taken, and input past it is refused by name.

The inputs are in limit_cases.py, so that measure_limits.py can time the same ones.
"""

import resource

import mdf
import pytest
from conftest import BUILD
from limit_cases import (
    AT_LIMIT,
    MEMORY_CAP,
    PAST_LIMIT,
    QUADRATIC,
    header,
    show,
    small_event,
    with_hole,
)

# A sanitizer reserves terabytes of address space.
SANITIZED = "ROSSI_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()


def cap_memory():
    if not SANITIZED:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


@pytest.mark.parametrize("name", PAST_LIMIT)
def test_input_past_a_limit_is_refused_under_a_memory_cap(rossi, tmp_path, name):
    case = PAST_LIMIT[name]
    path = tmp_path / "input"
    done = rossi(*case.make(path), status=case.status, preexec_fn=cap_memory)
    path.unlink()
    assert case.message in done.stderr
    if case.status == 1 and "inspect" in done.args:  # the sound event after the fault is kept
        assert done.stdout.split()[:2] == ["Events", "1"]


@pytest.mark.parametrize("name", AT_LIMIT)
def test_input_at_a_limit_is_taken(rossi, tmp_path, name):
    path = tmp_path / "input"
    assert rossi(*AT_LIMIT[name](path)).stderr == ""
    path.unlink()


@pytest.mark.parametrize("name", QUADRATIC)
def test_input_that_invites_quadratic_work_is_read(rossi, tmp_path, name):
    make, status = QUADRATIC[name]
    rossi(*make(tmp_path / "input", 1), status=status, preexec_fn=cap_memory)


def test_memory_does_not_grow_with_the_square_of_the_overrides(rossi):
    overrides = [f"velo_tracking.key{i}=1" for i in range(20_000)]
    done = rossi(*show("velo", *overrides), status=2, preexec_fn=cap_memory)
    assert "has no property 'key0'" in done.stderr


def test_a_peer_that_sends_an_overlong_frame_is_dropped(farm):
    from daq import small_events

    import zmq

    feeder = farm.feeder(farm.file(small_events(1)))
    peer = farm.context.socket(zmq.DEALER)
    with peer, peer.get_monitor_socket(zmq.EVENT_DISCONNECTED) as events:
        peer.connect(farm.input)
        peer.send(bytes(1 << 20), copy=False)
        assert events.poll(60_000)
        peer.disable_monitor()
    farm.daemon()
    assert feeder.finish()["refused_messages"] == 0


def test_a_file_may_end_with_a_record_above_the_limit(rossi, tmp_path):
    size = 100 << 20
    holds_a_record = header(size) + small_event().record()
    found = rossi.json(*with_hole(holds_a_record, size, end=b"")(tmp_path / "input"), status=1)
    assert (found["events"], found["damage"]) == (0, 1)


def test_an_event_of_too_many_banks_is_not_triggered(rossi, tmp_path):
    crowded = small_event()
    crowded.banks += [mdf.Bank(mdf.SCIFI)] * 100_000
    path = mdf.write(tmp_path / "input.mdf", [crowded, small_event()])
    summary = rossi.json("replay", path, "--sequence", "velo", status=1)
    assert summary["events_in"] == 1

"""Each limit of docs/files.md: input at the limit is taken, and input past it is refused by name.

The inputs are in limit_cases.py, so that measure_limits.py can time the same ones.
"""

import re
import resource
import subprocess

import mdf
import pytest
from conftest import BUILD, Rossi
from limit_cases import (
    AT_LIMIT,
    MEMORY_CAP,
    PAST_LIMIT,
    QUADRATIC,
    clue,
    header,
    show,
    small_event,
    text,
    with_hole,
)

# A sanitizer reserves terabytes of address space.
SANITIZED = "ROSSI_SANITIZE:STRING=\n" not in (BUILD / "CMakeCache.txt").read_text()
MOST_GROWTH = 3.2  # which leaves room for a sort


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


def instructions(arguments, status):
    """Valgrind counts them, so the result does not depend on the machine's load."""
    tool = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"]
    command = [*tool, Rossi.program, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=600)
    assert done.returncode == status, done.stderr[-2000:]
    return int(re.search(rb"I +refs: +([0-9,]+)", done.stderr)[1].replace(b",", b""))


def growth_of_work(make, status, path):
    """For three times the input: at most 3 if the work is linear, and up to 9 if quadratic."""
    if SANITIZED:
        pytest.skip("Valgrind cannot run a sanitized program")
    small, large = (instructions(make(path, scale), status) for scale in (1, 3))
    return large / small


@pytest.mark.parametrize("name", QUADRATIC)
def test_input_that_invites_quadratic_work_costs_linear_work(rossi, tmp_path, name):
    make, status = QUADRATIC[name]
    rossi(*make(tmp_path / "input", 10), status=status, preexec_fn=cap_memory)
    assert growth_of_work(make, status, tmp_path / "input") < MOST_GROWTH


def test_work_that_is_quadratic_is_noticed(tmp_path):
    """CLUE tries every pair of points at one place, as its page says."""
    crowd = text(lambda scale: "0,0,0,1\n" * 1500 * scale, clue)
    assert growth_of_work(crowd, 0, tmp_path / "input") > MOST_GROWTH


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

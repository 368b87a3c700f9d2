"""What a card does before it takes data, and how little a batch then asks of its driver."""

import collections
import json
import struct

import mdf
import pytest
from daq import small_events
from test_backends import devices, modules, stand_in  # noqa: F401

VENDORS = ["cuda", "hip"]


@pytest.fixture
def card(rossi, stand_in, tmp_path):  # noqa: F811
    """Runs a command on a stand-in with one thread to a block, and counts the driver's calls."""

    def run(*command, status=0, **env):
        log = tmp_path / "calls"
        log.write_text("")
        env = {**stand_in, "STAND_IN_THREADS": "1", "STAND_IN_LOG": str(log), **env}
        done = rossi(*command, env=env, status=status)
        assert "not given back" not in done.stderr
        done.calls = collections.Counter(log.read_text().split())
        return done

    return run


@pytest.fixture(scope="module")
def two_runs(simulated, samples, tmp_path_factory):
    """Quiet events, then busy ones of a run with the other polarity. They outlast the proof."""
    folder = tmp_path_factory.mktemp("runs")
    files = []
    for run, polarity, pile_up in ((1, "down", 1), (2, "up", 6)):
        options = ("--process=b2kstmumu", f"--polarity={polarity}", f"--pileup={pile_up}")
        files.append(simulated(*options, f"--seed={run}", "--events=48"))
        (folder / str(run)).mkdir()
        (folder / f"{run}/beamline.bin").symlink_to(samples / "geometry/beamline.bin")
        (folder / f"{run}/polarity.bin").write_bytes(struct.pack("<f", 2 * run - 3))
    return (*files, "--conditions", folder, "--batch", 8)


@pytest.fixture(scope="module")
def cpu_bytes(rossi, two_runs, tmp_path_factory):
    output = tmp_path_factory.mktemp("cpu") / "out.mdf"
    rossi("replay", *two_runs, "--backend", "cpu", "--output", output)
    assert len(mdf.read(output)) > 20
    return output.read_bytes()


@pytest.mark.parametrize("vendor", VENDORS)
@pytest.mark.parametrize("algorithm", ["velo_fit", "muon_id"])
def test_card_that_spoils_a_table_takes_no_data(card, two_runs, tmp_path, vendor, algorithm):
    command = ("replay", *two_runs, "--backend", vendor, "--streams", 3)
    done = card(*command, "--output", tmp_path / "out.mdf", status=2, STAND_IN_SKIP=algorithm)
    assert f"{vendor} device 0 (Stand-in 0) is not used" in done.stderr
    assert f"first differs from the CPU in algorithm {algorithm}," in done.stderr
    assert not any(path.read_bytes() for path in tmp_path.glob("out.mdf"))
    assert done.calls["launch_graph"] > 0


def test_auto_goes_on_with_the_cpu(card, two_runs, cpu_bytes, tmp_path):
    command = ("replay", *two_runs, "--streams", 3, "--output", tmp_path / "out.mdf", "--json")
    done = card(*command, STAND_IN_SKIP="muon_id")
    assert done.stderr.count("in algorithm muon_id") == 1 and "the CPU takes over" in done.stderr
    assert json.loads(done.stdout)["backend"].startswith("cpu-")
    assert (tmp_path / "out.mdf").read_bytes() == cpu_bytes


def test_card_that_spoils_only_the_candidates_takes_no_data(card, two_runs):
    command = ("replay", *two_runs, "--backend", "cuda", "--streams", 1)
    done = card(*command, status=2, STAND_IN_SKIP="stream_copy_candidates")
    assert "column candidates" in done.stderr


@pytest.mark.parametrize("vendor", VENDORS)
@pytest.mark.parametrize("graphs", ["1", "0"])
def test_bytes_hold_across_runs_and_reruns(card, two_runs, cpu_bytes, tmp_path, vendor, graphs):
    command = ("replay", *two_runs, "--backend", vendor, "--streams", 1)
    done = card(*command, "--output", tmp_path / "out.mdf", ROSSI_GRAPHS=graphs)
    assert (tmp_path / "out.mdf").read_bytes() == cpu_bytes
    assert (done.calls["launch_graph"] > done.calls["make_runnable"] > 2) == (graphs == "1")
    assert done.calls["wait_for_event"] > 12 + 4 + 3 + 4  # batches, proofs, conditions and reruns


@pytest.mark.parametrize(
    "call", ["begin_capture", "end_capture", "make_runnable", "pin", "locate_pinned"]
)
def test_driver_that_refuses_a_short_cut_gives_the_same_bytes(
    card, two_runs, cpu_bytes, tmp_path, call
):
    command = ("replay", *two_runs, "--backend", "cuda", "--streams", 1)
    done = card(*command, "--output", tmp_path / "out.mdf", STAND_IN_FAIL=f"{call}:1")
    assert f"failing {call}" in done.stderr
    assert (tmp_path / "out.mdf").read_bytes() == cpu_bytes


def test_modules_and_conditions_are_loaded_once_a_card(card, two_runs):
    def calls(streams, *options):
        command = ("replay", two_runs[0], "--events", 1, "--backend", "cuda", "--streams", streams)
        return card(*command, *options).calls

    one, two, three = calls(1), calls(2), calls(3)
    assert one["load_module"] == three["load_module"] > 30
    assert calls(4, "--device", "0,1")["load_module"] == 2 * one["load_module"]
    each = three["allocate"] - two["allocate"]
    assert one["allocate"] - each >= 1 + 8  # the reserve, and a table for each kind of conditions


@pytest.mark.parametrize("vendor", VENDORS)
@pytest.mark.parametrize("sample", ["minbias.mdf", "minbias.mep"])
def test_a_batch_takes_one_wait_and_few_calls(card, samples, geometry, vendor, sample):
    command = ("bench", samples / sample, *geometry, "--backend", vendor, "--streams", 1)
    done = card(*command, "--repeat", 2, "--json")
    bench = json.loads(done.stdout)
    assert bench["host_waits_per_batch"] == 1 and 0 < bench["driver_calls_per_batch"] <= 10
    assert bench["events_accepted"] == 1


@pytest.fixture(scope="module")
def broken_packets(simulated, tmp_path_factory):
    """Events with error banks, stray words and silent sources, in packets of 25."""
    faults = [f"--fault={kind}:{d},count=2" for d in ("ut", "muon") for kind in ("error", "stray")]
    faults += ["--fault=silent:scifi,count=3", "--fault=noisy:velo,count=1"]
    sound = ("--process=b2kstmumu", "--pileup=2", "--events=30", "--run3-cabling")
    events = mdf.read(simulated(*sound)) + mdf.read(simulated(*sound, *faults))
    events = events[::2] + events[1::2]
    folder = tmp_path_factory.mktemp("packets")
    packets = (mdf.production_mep(events[at : at + 25], by_source=True) for at in range(0, 60, 25))
    (folder / "in.mep").write_bytes(b"".join(packets))
    return folder


@pytest.mark.parametrize(
    ("options", "env"),
    [
        ((), {}),
        (("--batch", 7), {}),
        (("--memory", 2), {}),
        (("--batch", 20), {"ROSSI_PINNING": "0"}),
        (("--set", "masked_sources=velo_clusters:5,muon:3"), {}),
    ],
    ids=["whole", "in parts", "split", "staged", "masked"],
)
def test_packets_that_a_card_indexes_give_all_that_the_cpu_finds(
    card, broken_packets, tmp_path, options, env
):
    def results(backend):
        command = ("replay", broken_packets / "in.mep", "--run3-cabling", "--backend", backend)
        command += ("--streams", 1, "--keep-all", "--output", tmp_path / backend, "--json")
        done = card(*command, *options, status=None, **env)
        summary = json.loads(done.stdout)
        keys = ("degraded", "flags", "absent", "error_banks", "unknown_banks", "alarms", "counts")
        return (tmp_path / backend).read_bytes(), {key: summary[key] for key in keys}, done.calls

    output, summary, calls = results("cuda")
    assert (output, summary) == results("cpu")[:2]
    assert summary["error_banks"] > 10 and len(summary["degraded"]) > 4
    assert (calls["locate_pinned"] > 0) == (not env) and calls["pin"] >= calls["unpin"]


def test_daemon_reads_a_feeders_memory_in_place(farm, stand_in, simulated, tmp_path):  # noqa: F811
    path, log = simulated("--events=60", "--pileup=1"), tmp_path / "calls"
    env = {**stand_in, "STAND_IN_THREADS": "1", "STAND_IN_LOG": str(log)}
    daemon = farm.daemon("--backend", "cuda", "--sequence", "velo", "--keep-all", env=env)
    farm.feeder(path, "--format", "mep", "--batch", 6).finish()
    assert daemon.terminate()["batches_shared"] == 10
    assert farm.merged() == farm.replayed(path, "--sequence", "velo", "--keep-all")
    calls = collections.Counter(log.read_text().split())
    assert calls["locate_pinned"] > calls["pin"] == calls["unpin"] > 0


def test_daemon_acknowledges_nothing_from_a_card_that_fails(farm, stand_in):  # noqa: F811
    env = {**stand_in, "STAND_IN_SKIP": "all_events"}
    daemon = farm.running_daemon("--backend", "cuda", env=env)
    farm.feeder(farm.file(small_events(200)), "--batch", 20)
    status = daemon.await_status(state="ERROR")
    assert "first differs from the CPU" in status["error"] and not status["batches_acknowledged"]

"""What a card does before it takes data, and how little a batch then asks of its driver."""

import collections
import json
import struct

import mdf
import pytest
from test_backends import devices, modules, stand_in  # noqa: F401

VENDORS = ["cuda", "hip"]


@pytest.fixture
def card(rossi, stand_in, tmp_path):  # noqa: F811
    """Runs a command on a stand-in with one thread to a block, and counts the driver's calls."""

    def run(*command, status=0, **env):
        log = tmp_path / "calls"
        log.unlink(missing_ok=True)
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
    assert done.calls["wait_for_event"] > 12 + 4 + 3 + 8  # batches, proofs, conditions and reruns


@pytest.mark.parametrize("call", ["begin_capture", "end_capture", "make_runnable"])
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

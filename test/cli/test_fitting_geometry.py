"""Events are triggered with their own polarity, and not at all with another detector's geometry."""

import shutil
import struct

import mdf
import pytest
from daq import record_of


@pytest.fixture(scope="module")
def simulated(rossi, tmp_path_factory):
    """A file of run 1 for each polarity."""
    folder = tmp_path_factory.mktemp("polarities")
    for polarity in ("down", "up"):
        options = ("--events", 4, "--pileup", 2, "--process", "bs2phiphi", "--polarity", polarity)
        rossi("simulate", *options, "--output", folder / polarity)
    return {polarity: folder / polarity for polarity in ("down", "up")}


def test_recorded_polarity_is_used_event_by_event(farm, simulated):
    options = ("--sequence", "hlt1_pp", "--keep-all")
    told = [farm.replayed(path, *options, "--polarity", name) for name, path in simulated.items()]
    assert farm.replayed(simulated["up"], *options) == told[1]
    assert farm.replayed(*simulated.values(), *options) == b"".join(told)
    assert [run["polarity"] for run in farm.last_record("replayed")["runs"]] == ["down", "up"]
    daemon = farm.daemon(*options)
    farm.feeder(simulated["up"], "--format", "mep").finish()
    daemon.terminate()
    assert farm.merged() == told[1] and record_of(*farm.files())["runs"][0]["polarity"] == "up"


def test_polarity_that_contradicts_the_events_is_refused(farm, simulated):
    command = ("replay", simulated["up"], "--output", farm.output)
    done = farm.rossi(*command, "--polarity", "down", status=2)
    assert "simulated with the field up, but --polarity says down" in done.stderr
    assert not list(farm.folder.glob("out*"))


def test_conditions_and_polarity_must_agree(farm, simulated, samples):
    (folder := farm.folder / "runs/1").mkdir(parents=True)
    shutil.copy(samples / "geometry/beamline.bin", folder)
    (folder / "polarity.bin").write_bytes(struct.pack("<f", -1))
    options = ("--conditions", folder.parent)
    farm.rossi("replay", simulated["down"], *options, "--polarity", "down")
    done = farm.rossi("replay", simulated["down"], *options, "--polarity", "up", status=2)
    assert "--polarity says up, but --conditions has the field down for run 1" in done.stderr
    assert "polarity.bin" in farm.rossi("replay", simulated["up"], *options, status=2).stderr


def test_simulation_of_another_detector_is_refused(farm, simulated, geometry):
    done = farm.rossi("replay", simulated["down"], "--run3-cabling", status=2)
    assert "leave out --geometry and --run3-cabling" in done.stderr
    farm.rossi("simulate", "--events", 1, *geometry, "--output", farm.output)
    assert "give it as --geometry" in farm.rossi("replay", farm.output, status=2).stderr


@pytest.mark.parametrize("name", ["minbias.mdf", "minbias.mep", "minbias_zlib.mdf"])
def test_real_events_without_their_geometry_are_refused(farm, samples, name):
    done = farm.rossi("replay", samples / name, "--output", farm.output, status=2)
    (message,) = done.stderr.splitlines()
    assert "--geometry" in message and not list(farm.folder.glob("out*"))
    assert (
        "geometry is wrong" in farm.rossi("replay", samples / name, "--batch", 3, status=2).stderr
    )


def test_daemon_without_the_geometry_returns_its_batches(farm, samples):
    feeder = farm.feeder(samples / "minbias.mdf")
    summary = farm.daemon("--sequence", "hlt1_pp").finish(status=2)
    assert "--geometry" in summary["error"] and summary["batches_returned"] == 1
    assert feeder.alive and not farm.files()


@pytest.mark.parametrize(("share", "status"), [(0.05, 0), (0.7, 2)])
def test_faulty_boards_are_not_taken_for_a_wrong_geometry(farm, samples, geometry, share, status):
    events = mdf.read(samples / "minbias.mdf")
    for event in events:
        banks = event.of_type(mdf.SCIFI)
        for bank in banks[: int(share * len(banks))]:
            bank.version = 99
    done = farm.rossi("replay", farm.file(events), *geometry, status=status)
    assert ("geometry is wrong" in done.stderr) == (status == 2)

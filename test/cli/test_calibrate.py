"""rossi calibrate. scripts/figures/mending.py measures it on full samples."""

import json
import shutil
import struct

import mdf
import pytest

HALF_LAYERS = "move:scifi_half_layer"
BROKEN = (
    *(f"hot:{detector},count=4,occupancy=0.5" for detector in ("velo", "ut", "scifi", "muon")),
    "hot:ecal,count=4",
    "hot:ecal,count=2,seed=2,occupancy=0.2,adc=1500",
    "silent:velo_module,id=23,id=28-29",
    "move:velo_half,id=1,x=0.4,y=-0.2",
    "move:beam,x=-0.6,y=0.8",
    f"{HALF_LAYERS},id=7,x=1",
    f"{HALF_LAYERS},id=16,x=-0.3",
)


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def applied(entry):
    return [axis["applied"] for axis in entry.values()]


def quarters(found):
    return [quarter["x"]["applied"] for quarter in found["scifi_quarters"]]


def by_quarter(shifts):
    """From the shifts of half-layers, by their IDs."""
    return [shifts.get(q // 4 * 2 + q % 2, 0) for q in range(48)]


@pytest.fixture
def moved_geometry(rossi, tmp_path):
    """A folder in which these faults' elements are moved."""

    def folder_of(*faults, options=()):
        folder = tmp_path / f"geometry{len(list(tmp_path.iterdir()))}"
        options = (*options, "--events=1", "--pileup=0", *(f"--fault={f}" for f in faults))
        rossi("simulate", *options, "--output=/dev/null", "--true-geometry", folder)
        (folder / "calibrated_on.bin").unlink(missing_ok=True)
        return folder

    return folder_of


@pytest.fixture
def calibrate(rossi, tmp_path):
    return lambda *options: rossi.json(
        "calibrate", *options, "--output", tmp_path / "out", "--force"
    )


@pytest.fixture(scope="module")
def broken(rossi, once):
    """A folder with the events, the true geometry and the calibrated one, and what both said."""

    def fill(folder):
        options = ("--events=120", "--pileup=5", "--run3-cabling", "--polarity=up", "--json")
        options += ("--output", folder / "events.mdf", "--true-geometry", folder / "true")
        said = rossi("simulate", *options, *(f"--fault={fault}" for fault in BROKEN))
        (folder / "truth.json").write_text(said.stdout)
        said = rossi("calibrate", folder / "events.mdf", "--output", folder / "1", "--json")
        (folder / "found.json").write_text(said.stdout)

    folder = once(("calibrate", BROKEN), fill)
    return folder, *(json.loads((folder / f"{n}.json").read_text()) for n in ("truth", "found"))


def test_many_faults_at_once_are_found(broken):
    _, truth, found = broken
    hot = {detector: set() for detector in found["hot_channels"]}
    for fault in truth["faults"][:6]:
        hot[fault["fault"].split(",")[0].removeprefix("hot:")] |= set(fault["ids"])
    hot["velo"] = {pixel for pixel in hot["velo"] if pixel >> 20 & 63 not in (23, 28, 29)}
    assert {detector: set(ids) for detector, ids in found["hot_channels"].items()} == hot
    assert not any(found["dead_channels"].values()) and found["dead_velo_modules"] == [23, 28, 29]
    assert applied(found["beam"]) == pytest.approx([-0.6, 0.8], abs=0.01)
    assert applied(found["velo_halves"]["A"]) == pytest.approx([0.4, -0.2, 0], abs=0.01)
    assert applied(found["velo_halves"]["C"]) == [0, 0, 0]
    expected = by_quarter({7: 1, 16: -0.3})
    assert quarters(found) == pytest.approx(expected, abs=0.05)
    assert [bool(shift) for shift in quarters(found)] == [bool(shift) for shift in expected]


def test_the_folder_mends_the_trigger_without_a_word(rossi, broken):
    folder, *_ = broken

    def replay(*options):
        done = rossi("replay", folder / "events.mdf", "--validate", "--json", *options, status=None)
        report = json.loads(done.stdout)
        long = report["validation"]["tracks"]["long"]["categories"]["long"]["efficiency"]["rate"]
        return report["events_accepted"], long, done

    shutil.copy(folder / "1/masked_channels.txt", folder / "true")
    (before, _, _), (_, best, _) = replay(), replay("--geometry", folder / "true")
    after, efficiency, done = replay("--geometry", folder / "1")
    assert before > 100 and after < 15 and efficiency == pytest.approx(best, abs=0.005)
    assert (done.returncode, done.stderr) == (0, "")
    *same, done = replay("--conditions", folder)
    assert same == [after, efficiency] and done.stderr == ""
    mask = (folder / "1/velo_geometry.bin").read_bytes()[16376:]
    assert mask == struct.pack("<I", 1 << 25 - 23 // 2 | 1 << 25 - 28 // 2)


def test_a_second_calibration_keeps_the_first(calibrate, broken, tmp_path):
    folder, *_ = broken
    calibrate(folder / "events.mdf", "--geometry", folder / "1")
    assert files_of(tmp_path / "out") == files_of(folder / "1")


def test_a_sound_detector_is_left_alone(calibrate, beauty, moved_geometry, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/masked_channels.txt").write_text("ecal 1  # of an earlier calibration\n")
    found = calibrate(beauty())
    assert not found["changed"] and found["passes"] == 1
    assert files_of(tmp_path / "out") == files_of(moved_geometry())


@pytest.mark.parametrize(
    "shifts",
    [
        {i: 0.5 if 0xB4693A >> i & 1 else -0.5 for i in range(24)},
        dict.fromkeys(range(24), 0.8),
        dict.fromkeys(range(8, 16), -0.3),
    ],
    ids=["either way", "all", "a station"],
)
def test_shifts_that_are_alike_settle_the_weak_mode(calibrate, beauty, moved_geometry, shifts):
    wrong = moved_geometry(*(f"{HALF_LAYERS},id={i},x={-x}" for i, x in shifts.items()))
    found = calibrate(beauty(), "--geometry", wrong)
    assert quarters(found) == pytest.approx(by_quarter(shifts), abs=0.05)


def test_the_ut_tells_how_far_each_half_moved(calibrate, beauty, moved_geometry, tmp_path):
    wrong = moved_geometry("move:velo_half,id=0,x=0.3", "move:velo_half,id=1,x=0.9,z=0.8")
    found = calibrate(beauty(), "--geometry", wrong, "--streams=1")
    (cx, _, cz), (ax, _, az) = (applied(found["velo_halves"][side]) for side in "CA")
    assert [cx, ax] == pytest.approx([-0.3, -0.9], abs=0.02)
    assert az - cz == pytest.approx(-0.8, abs=0.04)
    alone = files_of(tmp_path / "out")
    calibrate(beauty(), "--geometry", wrong, "--streams=3")
    assert files_of(tmp_path / "out") == alone


@pytest.mark.parametrize("name", ["minbias.mdf", "minbias.mep", "velo_minbias.mdf"])
def test_lhcbs_samples_change_nothing(rossi, samples, geometry, tmp_path, name):
    done = rossi("calibrate", samples / name, *geometry, "--output", tmp_path / "out")
    assert files_of(tmp_path / "out") == files_of(geometry[1])
    assert "Nothing is significant" in done.stdout and "too few events" in done.stderr


def test_lhcbs_blobs_keep_their_forms(calibrate, samples, geometry, moved_geometry, tmp_path):
    wrong = moved_geometry("move:velo_half,id=0,y=0.1", options=geometry)
    tail = (5.0, 1, 2, 3, 4, 5, 6, 200, 0)
    (wrong / "beamline.bin").write_bytes(struct.pack("<I11f", 2, 0.2, 0, *tail))
    with (wrong / "velo_geometry.bin").open("ab") as blob:
        blob.write(struct.pack("<2I", 1 << 7, 0xABCD))
    (wrong / "masked_channels.txt").write_bytes(b"\xef\xbb\xbfecal 7 # mine\r\n")
    found = calibrate(samples / "velo_minbias.mdf", "--geometry", wrong)
    assert "scifi" in found["too_few_events"]
    out = files_of(tmp_path / "out")
    version, x, y, *rest = struct.unpack("<I11f", out["beamline.bin"])
    assert (version, *rest) == (2, *tail) and [x, y] == pytest.approx([0, 0], abs=0.01)
    ours, theirs = (
        struct.unpack_from("<2496f", blob, 6392)
        for blob in (out["velo_geometry.bin"], files_of(geometry[1])["velo_geometry.bin"])
    )
    assert ours == pytest.approx(theirs, abs=0.01)
    assert out["velo_geometry.bin"][16376:] == struct.pack("<2I", 0, 0xABCD)  # the module is back
    assert b"ecal 7 # mine" in out["masked_channels.txt"]


def test_copies_of_an_event_are_not_evidence(rossi, samples, geometry, tmp_path):
    mdf.write(tmp_path / "copies.mdf", mdf.read(samples / "minbias.mdf")[:4] * 20)
    done = rossi("calibrate", tmp_path / "copies.mdf", *geometry, "--output", tmp_path / "out")
    assert "76 events were copies" in done.stderr
    assert files_of(tmp_path / "out") == files_of(geometry[1])


def test_what_cannot_be_calibrated_is_refused(rossi, beauty, moved_geometry, tmp_path):
    def refusal(*options, output=tmp_path / "out", **more):
        return rossi("calibrate", *options, "--output", output, status=2, **more).stderr

    given = moved_geometry()
    (tmp_path / "junk.mdf").write_bytes(bytes(range(256)))
    assert "a pipe will not do" in refusal("-", input="")
    assert "no sound event" in refusal(tmp_path / "junk.mdf")
    assert "--polarity" in refusal(beauty(), "--polarity=up")
    assert "--force" in refusal(beauty(), output=given)
    assert "input" in refusal(beauty(), "--geometry", given, "--force", output=given)
    assert not (tmp_path / "out").exists()

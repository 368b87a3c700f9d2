"""A faulty source costs only its own data, and the lines decide on the rest."""

import shutil

import mdf
import pytest
from conftest import ROOT
from stages import Stages

DETECTORS = ("velo", "ut", "scifi", "muon", "ecal")
CABLINGS = ((), ("--run3-cabling",))
SAMPLE = ("--events=12", "--seed=5")
DAQ_ERROR, UT_ERROR, MUON_ERROR, SCIFI_ERROR, CALO_ERROR = 89, 68, 50, 88, 78
RICH_1, SCIFI_A, HCAL = 4 << 11, 7 << 11, 12 << 11
DECODERS = ["velo_hits()", "ut_hits()", "scifi_hits()", "muon_hits()", "ecal_digits()"]


def outcome(summary):
    return [summary[f"events_{state}"] for state in ("accepted", "flagged", "degraded")]


@pytest.fixture
def real(rossi, samples, geometry, tmp_path):
    """Triggers the ten real events, of which a sound detector has one accepted, after a change."""

    def run(change, *options, status=0):
        events = mdf.read(samples / "minbias_scifi_v6.mdf")
        for event in events:
            change(event)
        output = tmp_path / "out.mdf"
        source = mdf.write(tmp_path / "in.mdf", events)
        summary = rossi.json(
            "replay", source, *geometry, "--output", output, "--force", *options, status=status
        )
        return summary | {"written": len(mdf.read(output))}

    return run


def adding(*bank):
    return lambda event: event.banks.append(mdf.Bank(*bank))


def retyping(kind, source, to):
    def change(event):
        next(bank for bank in event.of_type(kind) if bank.source == source).type = to

    return change


@pytest.mark.parametrize("bank", [(DAQ_ERROR, 0, RICH_1 | 1), (CALO_ERROR, 0, HCAL), (81, 0, 7)])
def test_an_error_bank_of_a_detector_that_is_not_read_is_only_counted(real, bank):
    summary = real(adding(*bank))
    assert (outcome(summary), summary["error_banks"], summary["written"]) == ([1, 0, 0], 10, 1)


@pytest.mark.parametrize(
    ("kind", "to", "name"), [(mdf.UT, UT_ERROR, "ut:3"), (mdf.MUON, MUON_ERROR, "muon:3")]
)
def test_the_error_banks_that_hold_hits_are_decoded(real, kind, to, name):
    summary = real(retyping(kind, 3, to))
    assert (outcome(summary), summary["written"]) == ([1, 0, 10], 1)
    assert summary["degraded"] == {name: {"error_bank": 10}}
    assert summary["counts"] == real(lambda event: None)["counts"]


def test_an_error_bank_beside_the_plain_one_costs_nothing(real):
    def double(event):
        for kind, error in (mdf.UT, UT_ERROR), (mdf.MUON, MUON_ERROR):
            bank = event.of_type(kind)[0]
            event.banks.insert(1, mdf.Bank(error, bank.version, bank.source, bank.payload))

    assert real(double)["counts"] == real(lambda event: None)["counts"]


def test_a_masked_source_degrades_nothing(real):
    change = retyping(mdf.SCIFI, 20, SCIFI_ERROR)
    assert real(change)["degraded"] == {"scifi:20": {"error_bank": 10}}
    assert outcome(real(change, "--set", "masked_sources=scifi:20")) == [1, 0, 0]


def test_a_stray_scifi_word_costs_only_itself(real):
    def insert(event):
        bank = event.of_type(mdf.SCIFI)[0]
        stray = (15 << 9 | 40 << 2).to_bytes(2, "little") + (99 << 9).to_bytes(2, "little")
        bank.payload = bank.payload[:4] + stray + bank.payload[4:]

    summary = real(insert)
    assert (outcome(summary), summary["written"]) == ([1, 0, 10], 1)
    assert summary["counts"] == real(lambda event: None)["counts"]


def test_a_stored_list_of_flags_keeps_no_degraded_event(real):
    stored = ROOT / "test/compatibility/0.2.0/output.mdf.yaml"
    assert "error_bank, bad_bank" in stored.read_text()
    sound = real(lambda event: None, "--sequence", stored)
    summary = real(adding(DAQ_ERROR, 0, SCIFI_A), "--sequence", stored)
    assert summary["lines"]["Hlt1Error"] == 0 and summary["events_degraded"] == 10
    assert summary["written"] == sound["written"] < 10


def test_hlt1_error_bank_keeps_its_sample(real):
    summary = real(adding(DAQ_ERROR, 0, RICH_1), "--set", "Hlt1ErrorBank.prescale=0.5")
    assert 0 < summary["lines"]["Hlt1ErrorBank"] < 10


def test_the_prescale_of_hlt1_error_applies_to_flagged_events(real):
    oversized = ("--sequence", "velo", "--set", "velo_decode.max_words=1")
    none = ("--set", "Hlt1Error.prescale=0")
    assert real(lambda event: None, *oversized, status=1)["written"] == 10
    summary = real(lambda event: None, *oversized, *none, status=1)
    assert (summary["events_flagged"], summary["written"]) == (10, 0)


@pytest.mark.parametrize("cabling", CABLINGS)
@pytest.mark.parametrize("kind", ["error", "stray", "noisy"])
def test_a_fault_in_every_event_is_named_and_costs_few_hits(rossi, simulated, kind, cabling):
    faults = [f"--fault={kind}:{detector},count=1" for detector in DETECTORS]
    faults[DETECTORS.index("muon")] += ",occupancy=0.9" * (kind == "noisy")  # above its limit
    sound = rossi.json("replay", simulated(*SAMPLE, *cabling))
    broken = rossi.json("replay", simulated(*SAMPLE, *cabling, *faults))
    assert outcome(sound)[1:] == [0, 0] and outcome(broken)[1:] == [0, 12]
    assert broken["events_accepted"] <= sound["events_accepted"] + 1
    assert len(broken["degraded"]) == len(DETECTORS)
    for table in "velo_decode.hits", "ut_decode.hits", "scifi_decode.hits":
        assert broken["counts"][table] == pytest.approx(sound["counts"][table], rel=0.04)


@pytest.mark.parametrize("cabling", CABLINGS)
def test_faults_give_the_same_bytes_everywhere(simulated, same_on_every_back_end, cabling):
    faults = [f"--fault={k}:{d},count=1" for d in DETECTORS for k in ("stray", "noisy")]
    same_on_every_back_end("replay", simulated("--events=2", *cabling, *faults), "--keep-all")


def test_a_busy_event_has_no_noisy_source(rossi, busy_event, tmp_path):
    assert Stages(rossi, tmp_path, DECODERS).run(busy_event).report["degraded"] == {}


def test_the_innermost_ecal_cards_are_not_noisy_at_high_pile_up(rossi, tmp_path):
    events = tmp_path / "busy.mdf"
    rossi("simulate", "--events=16", "--pileup=40", "--output", events)
    assert rossi.replay_made_up(events, "--sequence=hlt1_pp_fast")["degraded"] == {}


# Masks by channel

ID_COLUMNS = {"velo": "lhcbid", "ut": "lhcbid", "scifi": "lhcbid", "muon": "tile"}


@pytest.fixture
def masked(samples, tmp_path):
    """The options for the real geometry with this masked_channels.txt."""
    folder = tmp_path / "geometry"
    shutil.copytree(samples / "geometry", folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)

    def options(text, encoding="utf-8"):
        (folder / "masked_channels.txt").write_bytes(text.encode(encoding))
        return "--geometry", folder

    return options


@pytest.mark.parametrize("backend", ["cpu", "simt"])
def test_masked_channels_give_no_hits(rossi, samples, geometry, masked, tmp_path, backend):
    stages, events = Stages(rossi, tmp_path, DECODERS), mdf.read(samples / "minbias.mdf")[1:2]
    before = {d: stages.run(events, *geometry).rows(f"{d}_hits") for d in ID_COLUMNS}
    cells = stages.rows("ecal_digits")
    pads = [hit for hit in before["muon"] if hit["uncrossed"] == "1"]  # each is a channel
    chosen = {d: {hit[ID_COLUMNS[d]] for hit in (before | {"muon": pads})[d][::3]} for d in before}
    lines = [f"{d} {channel}" for d in chosen for channel in chosen[d]] + ["ecal 17", "ecal 0x1000"]
    stages.run(events, *masked("\n".join(lines)), "--backend", backend)
    for detector, column in ID_COLUMNS.items():
        kept = [hit for hit in before[detector] if hit[column] not in chosen[detector]]
        assert chosen[detector] and stages.rows(f"{detector}_hits") == kept
    cells[17]["adc"] = cells[4096]["adc"] = ""
    assert stages.rows("ecal_digits") == cells


def test_masks_are_read_as_people_save_them(rossi, samples, masked):
    def counts(*text):
        return rossi.json("replay", samples / "minbias.mdf", "--sequence=velo", *masked(*text))[
            "counts"
        ]

    plain = counts("velo 0x2002D2D5\n")
    assert plain["velo_decode.hits"] == counts("")["velo_decode.hits"] - 1
    assert counts("# hot\r\n\r\n VELO\t738382549 # as dumped\r\n", "utf-16") == plain


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rich 5", "'rich' is not velo"),
        ("ecal", "ecal must be followed by the ID of one channel"),
        ("ecal 1 2", "ecal must be followed"),
        ("ecal -1", "ecal must be followed"),
        *((f"{d} 6016", f"{d} has no readout channel 6016") for d in (*DETECTORS, "plume")),
    ],
)
def test_a_faulty_mask_is_refused_with_its_line(rossi, samples, masked, line, message):
    options = ("--sequence=velo", *masked(f"ecal 1\n{line}\n"))
    done = rossi("replay", samples / "minbias.mdf", *options, status=2)
    assert f"masked_channels.txt: line 2: {message}" in done.stderr

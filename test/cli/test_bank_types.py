"""What Allen takes from collision data gives its hits, and what Allen steps over costs nothing."""

import struct
from dataclasses import replace

import mdf
import pytest
from stages import Stages

TABLES = ("velo_hits", "ut_hits", "scifi_hits", "muon_hits", "ecal_digits")
OLD_VELO, UT_ERROR, MUON_ERROR = 8, 68, 50
# Non-zero-suppressed, calibration and special banks, by the type of the same boards' data.
OTHER_TYPES = {
    mdf.VELO_CLUSTERS: (87, 97),
    mdf.UT: (67, 69, 98, 99),
    mdf.SCIFI: (74, 75, 76, 82),
    mdf.MUON: (49, 79),
    mdf.CALO: (83,),
}
OWN_ERRORS_WITHOUT_HITS = {mdf.VELO_CLUSTERS: 29, mdf.SCIFI: 88, mdf.CALO: 78}
DAQ_ERRORS = (*range(89, 97), 100, 101)


@pytest.fixture
def decode(rossi, tmp_path):
    """The number of degraded events, and the tables."""
    stages = Stages(rossi, tmp_path, [f"{table}()" for table in TABLES])

    def run(events):
        report = rossi.json(
            "replay",
            mdf.write(tmp_path / "in.mdf", events),
            *("--sequence", stages.sequence, "--dump", tmp_path, "--force"),
        )
        assert report["events_flagged"] == 0
        return report["events_degraded"], [(tmp_path / f"{t}.csv").read_text() for t in TABLES]

    return run


@pytest.fixture
def event(simulated):
    return mdf.read(simulated("--events", 1, "--pileup", 3, "--run3-cabling"))[0]


def longest(event, bank_type):
    return max(event.of_type(bank_type), key=lambda bank: len(bank.payload))


def test_type_8_holds_super_pixels(decode, event):
    event.remove(mdf.VELO_CLUSTERS)
    usual = decode([event])
    for bank in event.of_type(mdf.VELO_PIXELS)[::2]:
        bank.type = OLD_VELO
    assert decode([event]) == usual and usual[1][0].count("\n") > 100


def test_special_banks_are_stepped_over(decode, event):
    usual = decode([event])
    for data_type, others in OTHER_TYPES.items():
        event.banks += [replace(longest(event, data_type), type=other) for other in others]
    assert decode([event]) == usual and usual[0] == 0


def test_ut_and_muon_error_banks_keep_their_hits(decode, event):
    _, usual = decode([event])
    longest(event, mdf.UT).type = UT_ERROR
    muon = longest(event, mdf.MUON)
    muon.type, muon.payload = MUON_ERROR, muon.payload[:1] + b"\xff\xff\xff" + muon.payload[1:]
    assert decode([event]) == (1, usual)


def test_other_error_banks_count_as_absent(decode, event):
    cases = [(data_type, error) for data_type in OTHER_TYPES for error in DAQ_ERRORS[:2]]
    cases += [*OWN_ERRORS_WITHOUT_HITS.items(), *((mdf.UT, error) for error in DAQ_ERRORS[2:])]
    in_error, absent = event.copy(), event.copy()
    for data_type, error in cases:
        longest(in_error, data_type).type = error
        absent.banks.remove(longest(absent, data_type))
    assert decode([in_error]) == (1, decode([absent])[1])


@pytest.mark.parametrize(
    ("bank_type", "tail"),
    [(mdf.VELO_CLUSTERS, b"xyz"), (mdf.VELO_PIXELS, b"x"), (mdf.SCIFI, b"x")],
)
def test_part_of_a_word_at_the_end_costs_no_hit(decode, event, bank_type, tail):
    if bank_type == mdf.VELO_PIXELS:
        event.remove(mdf.VELO_CLUSTERS)
    _, usual = decode([event])
    longest(event, bank_type).payload += tail
    assert decode([event]) == (1, usual)


def test_velo_words_after_the_count_are_left_out(decode, simulated):
    (event,) = mdf.read(simulated("--events", 1, "--pileup", 3))
    _, usual = decode([event])
    longest(event, mdf.VELO_CLUSTERS).payload += struct.pack("<I", 3 << 29 | 5 << 12 | 5 << 2)
    assert decode([event]) == (1, usual)


def test_spare_bits_and_bytes_are_no_fault(decode, event):
    usual = decode([event])
    for bank in event.of_type(mdf.UT):
        words = struct.unpack(f"<{len(bank.payload) // 2}H", bank.payload)
        spare_bits = (0, 0xFFFF, 0, 0, *[0xC000] * (len(words) - 4))
        bank.payload = mdf.table("H", [word | bits for word, bits in zip(words, spare_bits)])
    for bank in event.of_type(mdf.UT):
        if not any(bank.payload[:2] + bank.payload[4:8]):
            bank.payload = b"\xff" * 20  # too short to hold hits, whatever its counts say
    for bank in event.of_type(mdf.SCIFI):
        bank.payload = b"\xff" * 4 + bank.payload[4:]  # the header of a bank that lost words
    for bank in event.of_type(mdf.MUON, mdf.CALO):
        bank.payload += b"\xff" * 5
    assert decode([event]) == usual and usual[0] == 0

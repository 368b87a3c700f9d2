"""The UT's banks give the hits that they stand for, and impossible ones degrade their event."""

import random
import struct

import mdf
import pytest
from conftest import read_csv
from stages import Stages

FIRST_SECTOR_ID = 0x3041E400  # of lane 2 of board 0


@pytest.fixture
def decode(rossi, tmp_path):
    return Stages(rossi, tmp_path, ["ut_hits()"]).reader("ut_hits", by_id)


def by_id(rows):
    return {(int(row["event"]), int(row["lhcbid"])): row for row in rows}


def event_with(samples, *banks):
    event = mdf.read(samples / "minbias.mdf")[0]
    event.remove(mdf.UT)
    event.banks += banks
    return event


def cluster_bank(words, board=0, count=None):
    count = len(words) if count is None else count
    return mdf.Bank(mdf.UT, 3, board, mdf.table("H", [count, 128, *words]))


def strip_bank(lanes, source=0):
    """`lanes` has a list of (strip, charge) for each lane that is hit."""
    payload = bytearray(32 * max((len(strips) + 1) // 2 for strips in lanes.values()))
    for lane, strips in lanes.items():
        payload[(4, 5, 6, 7, 0, 1)[lane]] = len(strips)
        for i, (strip, charge) in enumerate(strips):
            at = 32 * (i // 2) + 28 - 4 * lane + 2 * (i % 2)
            struct.pack_into("<H", payload, at, strip << 5 | charge)
    return mdf.Bank(mdf.UT, 4, source, bytes(payload))


def test_real_hits_are_the_expected_ones(decode, samples, geometry):
    flagged, hits = decode(samples / "minbias.mdf", *geometry)
    expected = by_id(read_csv(samples / "expected" / "ut_hits.csv.gz"))
    assert flagged == 0 and hits.keys() == expected.keys()
    for key, row in expected.items():
        assert all(abs(float(hits[key][name]) - float(row[name])) < 5e-4 for name in row), key


@pytest.mark.parametrize("source", [0, 0x3001])
def test_neighbouring_strips_make_one_hit_at_their_centre(decode, samples, geometry, source):
    bank = strip_bank({2: [(250, 19), (251, 18), (300, 25), (400, 0)], 5: [(7, 21)]}, source)
    flagged, hits = decode([event_with(samples, bank)], *geometry)
    assert flagged == 0 and len(hits) == 3
    assert float(hits[6001, FIRST_SECTOR_ID + 250]["x_at_y0"]) == pytest.approx(-722.9176, abs=5e-4)


def test_long_runs_are_dropped_or_cut(decode, samples, geometry):
    events = [event_with(samples, strip_bank({2: [(strip, 9) for strip in range(200)]}))]
    assert decode(events, *geometry) == (0, {})
    _, hits = decode(events, *geometry, "--set", "ut_decode.drop_long_runs=false")
    assert list(hits) == [(6001, FIRST_SECTOR_ID + 64)]


def test_reversed_sectors_count_strips_from_the_other_edge(decode, samples, tmp_path):
    folder = tmp_path / "geometry"
    folder.mkdir()
    for file in (samples / "geometry").iterdir():
        (folder / file.name).write_bytes(file.read_bytes())
    blob = bytearray((folder / "ut_geometry.bin").read_bytes())
    blob[4 + 4192 * 8 + 4 * 2 + 3] |= 0x80  # the sign of z of sector 2
    (folder / "ut_geometry.bin").write_bytes(blob)
    _, hits = decode([event_with(samples, strip_bank({2: [(12, 9)]}))], "--geometry", folder)
    x = float(hits[6001, FIRST_SECTOR_ID + 12]["x_at_y0"])
    assert x == pytest.approx(-770.510 + 500 * 0.19, abs=1e-3)


def test_version_4_returns_the_simulated_hits(rossi, decode, tmp_path):
    file = tmp_path / "simulated.mdf"
    rossi("simulate", "--events", 3, "--seed", 5, "--run3-cabling", "--output", file)
    events = mdf.read(file)
    banks = [bank for bank in events[0].banks if bank.type == mdf.UT]
    assert {(bank.version, bank.source >> 11) for bank in banks} == {(4, 5), (4, 6)}
    flagged, hits = decode(file, "--run3-cabling")
    decoded = [lhcbid for _, lhcbid in hits]
    truth = b"".join(b.payload for e in events for b in e.banks if b.type == mdf.TRUE_PARTICLES)
    true_share = sum(struct.pack("<I", lhcbid) in truth for lhcbid in decoded) / len(decoded)
    assert flagged == 0 and len(hits) > 1500 and true_share > 0.85  # the rest is noise


IMPOSSIBLE_BANKS = {
    "unknown version": [mdf.Bank(mdf.UT, 5, 0, cluster_bank([8]).payload)],
    "short header": [mdf.Bank(mdf.UT, 3, 0, b"\0\0")],
    "missing board": [cluster_bank([8], board=50)],
    "board out of range": [cluster_bank([8], board=2000)],
    "count beyond the payload": [cluster_bank([8], count=3)],
    "lane 6": [cluster_bank([6 << 11])],
    "unconnected lane": [cluster_bank([2 << 11], board=27)],
    "board sent twice": [cluster_bank([8]), cluster_bank([16])],
    "strips in an unconnected lane": [strip_bank({3: [(1, 9)]}, source=27)],
    "strips beyond the payload": [
        mdf.Bank(mdf.UT, 4, 0, strip_bank({0: [(1, 9)] * 3}).payload[:32])
    ],
    "overflowing lane": [strip_bank({0: [(2 * i, 9) for i in range(255)]})],
}


@pytest.mark.parametrize("name", IMPOSSIBLE_BANKS)
def test_an_impossible_bank_is_left_out_and_the_others_are_decoded(decode, samples, geometry, name):
    event = event_with(samples, *IMPOSSIBLE_BANKS[name], cluster_bank([0x8825], board=1))
    flagged, hits = decode([event], *geometry, degraded=1)
    assert flagged == 0 and list(hits) == [(6001, 0x3041D009)]


def test_a_stray_word_or_a_noisy_lane_costs_only_itself(decode, samples, geometry):
    quiet = [cluster_bank([8], board=board) for board in (1, 2)]
    sound = decode([event_with(samples, cluster_bank([8, 16]), *quiet)], *geometry)
    for extra in [7 << 11], [1 << 11 | strip << 2 for strip in range(300)]:
        event = event_with(samples, cluster_bank([8, *extra, 16]), *quiet)
        assert decode([event], *geometry, degraded=1) == sound


def test_too_many_hits_flag_the_event(decode, samples, geometry):
    flagged, hits = decode(samples / "minbias.mdf", *geometry, "--set", "ut_decode.max_hits=2107")
    assert flagged == 1 and len(hits) == 12868 - 2108


def test_random_bytes_give_only_hits_inside_the_detector(decode, samples, geometry):
    chance = random.Random(1)

    def bank(board):
        header = bytes(chance.choice((0, 0, 0, 1, 3, 9)) for _ in range(8))
        payload = (header + chance.randbytes(400))[: chance.randrange(400)]
        return mdf.Bank(mdf.UT, chance.choice((3, 4)), board, payload)

    events = [event_with(samples, *map(bank, range(300))) for _ in range(5)]
    flagged, hits = decode(events, *geometry, degraded=5)
    assert flagged == 0 and len(hits) > 100
    assert all(abs(float(hit["x_at_y0"])) < 900 for hit in hits.values())

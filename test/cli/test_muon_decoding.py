"""The muon banks give the hits that they stand for, and impossible ones degrade their event."""

import random
import shutil
import struct

import mdf
import pytest
from conftest import read_csv
from stages import Stages, damaged_copies, unordered

SIDE_A, LINKS, CHANNELS, TIMES = 13 << 11, 24, 48, 12


@pytest.fixture
def muon(rossi, tmp_path):
    return Stages(rossi, tmp_path, ["muon_hits()"])


@pytest.fixture
def event(samples):
    return mdf.read(samples / "minbias.mdf")[0]


@pytest.fixture(scope="module")
def expected(samples):
    return read_csv(samples / "expected" / "muon_hits.csv.gz")


@pytest.fixture(scope="module")
def cabling(samples):
    """For each bank of version 2, the tile at each address."""
    blob, at, banks = (samples / "geometry" / "muon_geometry.bin").read_bytes(), 12, []
    while at < len(blob):
        (count,) = struct.unpack_from("<Q", blob, at)
        banks.append(struct.unpack_from(f"<{count}I", blob, at + 8))
        at += 8 + 4 * count
    return banks


@pytest.fixture(scope="module")
def recabled(samples, cabling, tmp_path_factory):
    """The real stations with a cabling of version 3: its option, and the tile of each channel."""
    tiles = [tile for bank in cabling for tile in bank if tile]
    random.Random(1).shuffle(tiles)
    channels = tiles + [0] * (44 * LINKS * CHANNELS - len(tiles))
    random.Random(2).shuffle(channels)
    folder = shutil.copytree(
        samples / "geometry", tmp_path_factory.mktemp("v3") / "g", copy_function=shutil.copyfile
    )
    words = [3] + [0] * 22 + [LINKS] * 44 + [0] * (2 * 44 * LINKS) + channels
    (folder / "muon_geometry.bin").write_bytes(mdf.table("I", words))
    tables = (folder / "muon_tables.bin").read_bytes()
    (folder / "muon_tables.bin").write_bytes(struct.pack("<I", 3) + tables[4:])
    return ("--geometry", folder), channels


def digits_of(event, cabling):
    """The time of each tile that fired."""
    digits = {}
    for bank in event.of_type(mdf.MUON):
        words = struct.unpack(f"<{len(bank.payload) // 2}H", bank.payload)
        at = 2 + words[0] + words[0] % 2
        for _block in range(4):
            for word in words[at + 1 : at + 1 + words[at]]:
                digits[cabling[bank.source][word & 0xFFF]] = word >> 12
            at += 1 + words[at]
    return digits


def link_record(times):
    """`times` is by channel."""
    if not times:
        return b"\0"
    nibbles = f"{sum(1 << channel for channel in times):012x}"
    nibbles += "".join(f"{times[channel]:x}" for channel in sorted(times)[:TIMES])
    nibbles += "0" * (1 - len(nibbles) % 2)
    return bytes.fromhex(f"{len(nibbles) // 2:x}{nibbles}")


def link_banks(digits, channels, with_mask):
    links = [{} for _ in range(len(channels) // CHANNELS)]
    for channel, tile in enumerate(channels):
        if tile in digits:
            links[channel // CHANNELS][channel % CHANNELS] = digits[tile]
    for half in range(len(links) // LINKS):
        own = links[half * LINKS : (half + 1) * LINKS]
        mask = sum(1 << link for link, times in enumerate(own) if times)
        head = b"\x20" + mask.to_bytes(3, "big") if with_mask else b"\0"
        records = b"".join(link_record(times) for times in own if times or not with_mask)
        yield mdf.Bank(mdf.MUON, 3, SIDE_A | half, (head + records).ljust(LINKS + 1, b"\0"))


def with_banks(event, *banks):
    event.remove(mdf.MUON).banks += banks
    return event


def test_real_hits_are_the_expected_ones(muon, samples, geometry, expected):
    hits = muon.run(samples / "minbias.mdf", *geometry).rows("muon_hits")
    assert unordered(hits) == unordered(expected)


def test_the_order_of_the_banks_does_not_matter(muon, event, geometry):
    hits = muon.run([event], *geometry).rows("muon_hits")
    event.banks.reverse()
    assert muon.run([event], *geometry).rows("muon_hits") == hits


def test_the_encoder_of_these_tests_writes_the_documented_records():
    assert link_record({3: 9}).hex() == "60000000000089"
    assert link_record({0: 5, 9: 7, 47: 12}).hex() == "780000000020157c"


@pytest.mark.parametrize("with_mask", [False, True])
def test_real_digits_in_version_3_give_the_same_hits(
    muon, samples, cabling, recabled, expected, with_mask
):
    geometry, channels = recabled
    events = [
        with_banks(event, *link_banks(digits_of(event, cabling), channels, with_mask))
        for event in mdf.read(samples / "minbias.mdf")
    ]
    assert unordered(muon.run(events, *geometry).rows("muon_hits")) == unordered(expected)


def test_hits_past_the_twelfth_of_a_link_have_time_zero(muon, event, recabled):
    geometry, channels = recabled
    links = [channels[at : at + CHANNELS] for at in range(0, len(channels), CHANNELS)]
    tiles = [tile for tile in min(links, key=lambda link: link.count(0)) if tile]
    banks = link_banks(dict.fromkeys(tiles, 5), channels, with_mask=False)
    hits = muon.run([with_banks(event, *banks)], *geometry).rows("muon_hits")
    times = {int(hit["tile"]): int(hit["time"]) for hit in hits if hit["uncrossed"] == "1"}
    assert set(times.values()) == {0, 5}
    assert all(time == 5 * (tiles.index(tile) < TIMES) for tile, time in times.items())


def test_a_synchronisation_bank_is_ignored(muon, event, recabled):
    bank = mdf.Bank(mdf.MUON, 3, SIDE_A, b"\x10" + b"\xff" * 30)
    assert muon.run([with_banks(event, bank)], *recabled[0]).rows("muon_hits") == []


def block_bank(*words, version=2, source=0):
    return mdf.Bank(mdf.MUON, version, source, struct.pack(f"<{len(words)}H", *words))


IMPOSSIBLE_BANKS = {
    "address": block_bank(0, 0, 1, 1536, 0, 0, 0),
    "count": block_bank(0, 0, 1, 1, 0, 0, 2, 2),
    "pad list": block_bank(9, 0, 0, 0, 0, 0),
    "missing block": block_bank(0, 0, 1, 1, 0, 0),
    "source": block_bank(0, 0, 1, 1, 0, 0, 0, 0, source=10),
    "version": block_bank(0, 0, 1, 1, 0, 0, 0, 0, version=3),
}


@pytest.mark.parametrize("name", IMPOSSIBLE_BANKS)
def test_an_impossible_bank_is_left_out_and_the_others_are_decoded(muon, event, geometry, name):
    with_banks(event, IMPOSSIBLE_BANKS[name], block_bank(0, 0, 1, 0x7467, 0, 0, 0, 0, source=9))
    hits = muon.run([event], *geometry, degraded=1).rows("muon_hits")
    assert [(int(hit["tile"]), hit["time"]) for hit in hits] == [(0x083322EC, "7")]


def test_impossible_records_are_left_out(muon, event, recabled):
    full = link_record(dict.fromkeys(range(CHANNELS), 1))
    banks = [
        (0, b"\0" + full + b"\x30" + bytes(40)),  # a record of four bytes
        (0, b"\0" + full + bytes(22) + full[:-1]),  # the last one overruns
        (0, b"\0" + full + bytes(22)),  # one is missing
        (44, b"\0" + full + bytes(23)),
    ]
    events = [with_banks(event.copy(), mdf.Bank(mdf.MUON, 3, *bank)) for bank in banks]
    assert muon.run(events, *recabled[0], degraded=len(events)).rows("muon_hits") == []


def test_a_bank_that_comes_twice_is_left_out(muon, event, geometry):
    first, *others = event.of_type(mdf.MUON)
    without = muon.run([with_banks(event, *others)], *geometry).rows("muon_hits")
    events = [with_banks(event, first, *others, first)]
    assert muon.run(events, *geometry, degraded=1).rows("muon_hits") == without


def test_a_stray_digit_costs_only_itself(muon, event, geometry):
    with_banks(event, block_bank(0, 0, 3, 0x7467, 0xFFF, 0x2467, 0, 0, 0, source=9))
    hits = muon.run([event], *geometry, degraded=1).rows("muon_hits")
    assert [(int(hit["tile"]), hit["time"]) for hit in hits] == [(0x083322EC, "7")]


def test_every_channel_at_once_gives_every_pad_or_a_flag(muon, event, geometry, cabling):
    banks = [
        block_bank(0, 0, len(tiles), *range(len(tiles)), 0, 0, 0, source=source)
        for source, tiles in enumerate(cabling)
    ]
    events = [with_banks(event, *banks)]
    assert muon.run(events, *geometry, flagged=1).rows("muon_hits") == []
    hits = muon.run(events, *geometry, "--set", "muon_decode.max_hits=50000").rows("muon_hits")
    assert len(hits) == len({hit["tile"] for hit in hits}) == 2 * 18432 + 2 * 4608


def test_damaged_banks_do_no_harm(muon, event, geometry, cabling, recabled):
    banks = link_banks(digits_of(event, cabling), recabled[1], with_mask=True)
    for sound, options in [(event, geometry), (with_banks(event.copy(), *banks), recabled[0])]:
        events = damaged_copies(sound, mdf.MUON, 100, random.Random(3))
        report = muon.run(events, *options, degraded=None).report
        assert report["events_in"] == 100 and report["events_degraded"] > 30

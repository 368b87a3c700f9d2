"""SciFi banks give the hits that they stand for; impossible ones degrade their event."""

import random
import struct
from itertools import groupby

import mdf
import pytest
from conftest import read_csv
from stages import Stages

FIRST_ID = 0x50040000  # of link 0 of bank 0


@pytest.fixture
def decode(rossi, tmp_path):
    return Stages(rossi, tmp_path, ["scifi_hits()"]).reader("scifi_hits")


def word(channel, half=0, wide=0, link=0):
    return link << 9 | channel << 2 | half << 1 | wide


def bank(words, version=6, source=0):
    return mdf.Bank(mdf.SCIFI, version, source, bytes(4) + mdf.table("H", words))


def event_of(*banks, number=1):
    return mdf.Event([mdf.odin_bank(run=1, event_number=number), *banks])


def channels(rows):
    return sorted(int(row["lhcbid"]) - FIRST_ID for row in rows)


def assert_in_order_of_x(rows):
    def zone(row):
        return int(row["event"]), int(row["lhcbid"]) >> 15

    assert [zone(row) for row in rows] == sorted(map(zone, rows))
    for _, hits in groupby(rows, zone):
        x = [float(hit["x0"]) for hit in hits]
        assert x == sorted(x)


@pytest.mark.parametrize("file", ["minbias.mdf", "minbias_scifi_v6.mdf"])
def test_real_hits_are_the_expected_ones_in_order_of_x(decode, samples, geometry, file):
    flagged, rows = decode(samples / file, *geometry)
    expected = read_csv(samples / "expected" / "scifi_hits.csv.gz")
    assert flagged == 0
    assert_in_order_of_x(rows)
    for table in rows, expected:
        table.sort(key=lambda row: (row["event"], row["lhcbid"]))
    for row, wanted in zip(rows, expected, strict=True):
        assert all(abs(float(row[name]) - float(wanted[name])) < 2e-3 for name in wanted), row


def test_version_5_can_be_read_word_by_word(decode, samples, geometry):
    option = ("--set", "scifi_decode.v5_word_by_word=true")
    _, rows = decode(samples / "minbias.mdf", *geometry, *option, "--events", 1)
    assert len(rows) == 7187
    assert sum(int(row["lhcbid"]) & 0xFFFFF for row in rows) == 4785199389


def test_every_version_returns_the_same_simulated_hits(rossi, decode, tmp_path):
    found = {}
    for version in range(4, 9):
        cabling = ["--run3-cabling"] * (version >= 7)
        file = tmp_path / f"v{version}.mdf"
        options = ("--bank-version", f"scifi={version}", "--events", 2, "--seed", 3)
        rossi("simulate", *options, *cabling, "--output", file)
        assert {b.version for b in mdf.read(file)[0].of_type(mdf.SCIFI)} == {version}
        flagged, rows = decode(file, *cabling)
        assert flagged == 0 and len(rows) > 2000
        assert_in_order_of_x(rows)
        found[version] = channels(rows)
    assert found[5] == found[6] and found[7] == found[8]
    assert len(set(found[4]) & set(found[6])) > 0.7 * len(found[6])  # the narrow clusters
    assert len(found[8]) == pytest.approx(len(found[6]), rel=0.2)


OPEN, CLOSE = {"wide": 1, "half": 1}, {"wide": 1}
CLUSTERS = {
    "six channels, v5": (5, [0x013F, 0x014B], [80]),
    "six channels, v6": (6, [0x013F, 0x014D], [80]),
    "each word, v4": (4, [0x013F, 0x014B], [79, 82]),
    "eleven channels, v5": (5, [0x00E7, 0x0105], [57, 61, 65]),
    "eleven channels, v6": (6, [0x00E7, 0x0109], [57, 61, 65]),
    "a whole SiPM": (6, [word(1, **OPEN), word(127, **CLOSE)], list(range(1, 128, 4))),
    "three wide words, v5": (5, [0x013F, 0x014B, word(99, **OPEN)], [80, 99]),
    "only the last zero is padding": (6, [0, word(9), word(20)], [0, 9, 20]),
    "a repeated word": (6, [word(9), word(9)], [9, 9]),
    "no partner in the link": (6, [word(9, **OPEN), word(20, link=1, **CLOSE)], [9, 148]),
    "a partner that is not higher": (6, [word(9, **OPEN), word(9, **CLOSE), word(30)], [30]),
    "no opening mark": (6, [word(9, **CLOSE), word(20)], [20]),
    "no closing mark": (6, [word(9, **OPEN), word(14, **OPEN), word(30)], [30]),
    "a narrow partner": (6, [word(9, **OPEN), word(14), word(30)], [30]),
}


def test_words_give_the_hits_that_the_format_says(decode):
    cases = list(CLUSTERS.values())
    events = [event_of(bank(w, version), number=n) for n, (version, w, _) in enumerate(cases)]
    flagged, rows = decode(events)
    found = {
        name: channels(row for row in rows if int(row["event"]) == n)
        for n, name in enumerate(CLUSTERS)
    }
    assert flagged == 0
    assert found == {name: hits for name, (_, _, hits) in CLUSTERS.items()}


def test_version_8_can_be_read_with_the_marks_of_version_7(rossi, decode, tmp_path):
    file = tmp_path / "v7.mdf"
    options = ("--bank-version", "scifi=7", "--events", 1, "--run3-cabling")
    rossi("simulate", *options, "--output", file)
    events = mdf.read(file)
    for relabelled in events[0].of_type(mdf.SCIFI):
        relabelled.version = 8
    true = decode(file, "--run3-cabling")
    assert decode(events, "--run3-cabling", "--set", "scifi_decode.v8_marked_as_v7=true") == true
    assert decode(events, "--run3-cabling") != true


IMPOSSIBLE_BANKS = {
    "unknown version": [bank([word(5)], version=9)],
    "version of another cabling": [bank([word(5)], version=8)],
    "unknown source": [bank([word(5)], source=240)],
    "short header": [mdf.Bank(mdf.SCIFI, 6, 0, b"\0\0")],
    "half a word": [mdf.Bank(mdf.SCIFI, 6, 0, bytes(7))],
    "too many words": [bank([word(5)] * 744)],
    "repeated source": [bank([word(5)]), bank([word(6)])],
}


def test_an_impossible_bank_is_left_out_and_the_others_are_decoded(decode):
    sound = bank([word(7)], source=1)
    events = [event_of(*b, sound, number=n) for n, b in enumerate(IMPOSSIBLE_BANKS.values())]
    flagged, rows = decode(events, degraded=len(events))
    assert flagged == 0
    assert channels(rows) == [16 * 128 + 7] * len(events)


@pytest.mark.parametrize("link, place", [(24, 4), (16, 4), (15, 0), (9, 2), (0, 4), (0, 2)])
def test_a_word_on_an_impossible_link_is_left_out(decode, link, place):
    words = [word(10 + i, link=1 + i) for i in range(4)]
    stray = [*words[:place], word(99, link=link), *words[place:]]
    assert decode([event_of(bank(stray))], degraded=1) == decode([event_of(bank(words))])


def test_absent_and_empty_banks_give_no_hits(decode):
    events = [event_of(), event_of(mdf.Bank(mdf.SCIFI, 6, 0)), event_of(bank([]))]
    assert decode(events) == (0, [])


def test_too_many_hits_flag_the_event(decode):
    event = event_of(bank([word(channel) for channel in range(1, 11)]))
    assert decode([event], "--set", "scifi_decode.max_hits=9") == (1, [])
    assert len(decode([event], "--set", "scifi_decode.max_hits=10")[1]) == 10


def test_random_words_decode_alike_on_every_back_end(rossi, tmp_path):
    draw = random.Random(1)

    def random_bank(source):
        words = [draw.getrandbits(13) for _ in range(draw.randrange(60))]
        words.sort(key=lambda w: w >> 9)
        if draw.random() < 0.02:
            words.append(draw.getrandbits(16))
        payload = bytes(4) + struct.pack(f"<{len(words)}H", *words)
        return mdf.Bank(mdf.SCIFI, draw.choice((4, 5, 6)), source, payload)

    events = [event_of(*map(random_bank, range(0, 240, 2)), number=n) for n in range(3)]
    file = mdf.write(tmp_path / "random.mdf", events)
    seeds = Stages(rossi, tmp_path, ["scifi_seeds()"]).sequence
    for backend in "cpu-scalar", "simt":
        options = ("--sequence", seeds, "--backend", "cpu", "--against", backend)
        rossi("diff", file, *options, env={"ROSSI_SIMT": "fibres=64,warp=32"})

"""PLUME's banks, made here by the layouts of docs/reconstruction.md."""

import random
import struct

import mdf
import pytest
from reports import LUMINOSITY_EVENT, listed
from stages import Stages

FIRST, SECOND, TIMING, CHANNELS = 0x5001, 0x5002, 0x5003, 22


@pytest.fixture
def decode(rossi, tmp_path):
    def run(*banks, degraded=0):
        event = mdf.Event([mdf.odin_bank(run=1, event_number=1), *banks])
        stages = Stages(rossi, tmp_path, ["plume_channels()"])
        rows = stages.run([event], degraded=degraded).by_event("plume_channels")[1]
        return [(row["board"], row["channel"], row["adc"], row["over_threshold"]) for row in rows]

    return run


def make_board(board, count=CHANNELS, steps=128):
    draw = random.Random(board).randrange
    return [(board, channel, draw(4096 * steps) / steps, draw(2)) for channel in range(count)]


def board_bank(board, version, source):
    words = [flag << 31 | int(adc * 128) << 12 | 0xABC for _, _, adc, flag in board]
    order = ">" if version == 3 else "<"
    return mdf.Bank(mdf.PLUME, version, source, struct.pack(f"{order}{len(words)}I", *words))


def test_version_1_holds_both_boards(decode):
    channels = make_board(0, 32, steps=1) + make_board(1, 32, steps=1)
    bits = "".join(str(flag) for *_, flag in channels)
    bits += "".join(f"{int(adc):012b}" for _, _, adc, _ in channels)
    bank = mdf.Bank(mdf.PLUME, 1, FIRST, int(bits, 2).to_bytes(len(bits) // 8, "big"))
    assert decode(bank) == [channel for channel in channels if channel[1] < CHANNELS]


@pytest.mark.parametrize("version", [2, 3, 4])
def test_later_versions_have_a_bank_for_each_board(decode, version):
    first, second = make_board(0), make_board(1)
    banks = [(second, SECOND), (make_board(2), TIMING), (first, FIRST)]
    channels = decode(*(board_bank(board, version, source) for board, source in banks))
    expected = first if version == 2 else first + second
    assert channels == [pytest.approx(channel, abs=1e-4) for channel in expected]


@pytest.mark.parametrize("count, version, copies", [(21, 4, 1), (22, 9, 1), (22, 1, 1), (22, 4, 2)])
def test_an_impossible_bank_is_left_out(decode, count, version, copies):
    bad = [board_bank(make_board(0, count), version, FIRST)] * copies
    channels = decode(*bad, board_bank(make_board(1), 4, SECOND), degraded=1)
    assert {board for board, *_ in channels} <= {1}
    assert len(channels) == (0 if version == 1 else CHANNELS)


def test_the_luminosity_summary_has_each_channel_and_its_flag(rossi, tmp_path):
    boards = make_board(0, steps=1), make_board(1, steps=1)
    odin = mdf.odin_bank(run=1, event_number=1, orbit=1, event_type=LUMINOSITY_EVENT)
    event = mdf.Event([odin, board_bank(boards[0], 4, FIRST), board_bank(boards[1], 4, SECOND)])
    rossi("replay", mdf.write(tmp_path / "in.mdf", [event]), "--output", tmp_path / "out.mdf")
    counters = listed(rossi, tmp_path / "out.mdf")[0]["luminosity"]
    values = [adc for board in boards for _, _, adc, _ in board]
    assert [counters[f"PlumeLumiADC{c:02}"] for c in range(2 * CHANNELS)] == values
    assert counters["PlumeAvgLumiADC"] == sum(values) // len(values)
    for board, name in zip(boards, ("PlumeLumiOverthrLow", "PlumeLumiOverthrHigh")):
        assert counters[name] == int("".join(str(flag) for *_, flag in board), 2)

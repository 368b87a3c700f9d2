"""The ECal's banks give the digits that they stand for, and impossible ones degrade their event."""

import random
from dataclasses import replace

import mdf
import pytest
from conftest import read_csv
from stages import Stages, damaged_copies, unordered

CELLS, CARD_CHANNELS, HCAL = 6016, 32, 12 << 11
CALO_VERSIONS = (4, 5, 6)


@pytest.fixture
def ecal(rossi, tmp_path):
    return Stages(rossi, tmp_path, ["ecal_digits()"])


@pytest.fixture(scope="module")
def simulated(rossi, tmp_path_factory):
    """One event, in packed banks (version 2) and in each version of Calo banks."""
    folder, events = tmp_path_factory.mktemp("calo"), {}
    for version in (2, *CALO_VERSIONS):
        file, cabling = folder / f"{version}.mdf", ["--run3-cabling"] * (version > 2)
        options = ("--events", 1, "--seed", 4, "--bank-version", f"ecal={version}")
        rossi("simulate", *options, *cabling, "--output", file)
        (events[version],) = mdf.read(file)
    return events


def values(stages):
    """None for a cell that is absent."""
    return [int(row["adc"]) if row["adc"] else None for row in stages.rows("ecal_digits")]


def test_real_digits_are_the_expected_ones(ecal, samples, geometry):
    digits = ecal.run(samples / "minbias.mdf", *geometry).rows("ecal_digits")
    assert unordered(digits) == unordered(read_csv(samples / "expected" / "ecal_digits.csv.gz"))


@pytest.mark.parametrize("version", CALO_VERSIONS)
def test_each_calo_version_gives_the_same_digits(ecal, simulated, version):
    assert {bank.version for bank in simulated[version].of_type(mdf.CALO)} == {version}
    digits = values(ecal.run([simulated[version]], "--run3-cabling"))
    assert digits == values(ecal.run([simulated[4]], "--run3-cabling"))
    text = "".join(bank.payload[12:].hex() for bank in simulated[4].of_type(mdf.CALO))
    fields = [int(text[at : at + 3], 16) - 256 for at in range(0, len(text), 3)]
    signals = sorted(adc for adc in fields if 0 < adc < 3839)  # empty slots have none
    assert len(signals) > CELLS / 3 and sorted(adc for adc in digits if adc > 0) == signals


@pytest.mark.parametrize("version", CALO_VERSIONS)
def test_a_fibre_gives_its_fields_or_is_absent(ecal, simulated, version):
    event = simulated[version].copy()
    bank = event.of_type(mdf.CALO)[0]
    fibre, off = [0x0FF10011, 0x73271020, 0xFC10EFFF], [0xFFF000FF, 0xF000FFF0, 0x00FFF000]
    words = [0] * (0 if version == 6 else 3) + off + fibre + off * 10
    bank.payload = b"".join(w.to_bytes(4, "big" if version == 4 else "little") for w in words)
    event.remove(mdf.CALO).banks += [bank, replace(bank, source=HCAL | bank.source & 0x7FF)]
    present = [adc for adc in values(ecal.run([event], "--run3-cabling")) if adc is not None]
    assert sorted(present) == sorted([-1, 0, 23, 551, 2, -4, 14, 3839])


def with_word(bank, index, change):
    words = bank.words
    words[index] = change(words[index])
    return replace(bank, payload=mdf.table("I", words))


IMPOSSIBLE_PACKED = {
    "cut": lambda bank: [replace(bank, payload=bank.payload[:-4])],
    "stray bytes": lambda bank: [replace(bank, payload=bank.payload + bytes(2))],
    "version": lambda bank: [replace(bank, version=4)],
    "card code": lambda bank: [with_word(bank, 0, lambda word: word & ~(0x1FF << 14))],
    "pattern": lambda bank: [with_word(bank, 3, lambda word: word | 0xFF)],
    "repeated": lambda bank: [bank, bank],
}
IMPOSSIBLE_CALO = {
    "cut": lambda bank: [replace(bank, payload=bank.payload[:-4])],
    "version": lambda bank: [replace(bank, version=7)],
    "source": lambda bank: [replace(bank, source=bank.source | 0x7FF)],
    "repeated": lambda bank: [bank, bank],
}


def check_that_only_its_cells_are_lost(ecal, event, bank_type, damage, *options, lost=None):
    first = event.of_type(bank_type)[0]
    event.banks = [bank for bank in event.banks if bank is not first]
    without = values(ecal.run([event], *options))
    assert without.count(None) in range(CARD_CHANNELS, 9 * CARD_CHANNELS, CARD_CHANNELS)
    whole = values(ecal.run([mdf.Event([*event.banks, first])], *options))
    event.banks += damage(first)
    found = values(ecal.run([event], *options, degraded=1))
    if lost is None:
        assert found == without
    else:
        assert [adc for adc, right in zip(found, whole) if adc != right] == [None] * lost


@pytest.mark.parametrize("name", IMPOSSIBLE_PACKED)
def test_an_impossible_packed_bank_is_left_out(ecal, samples, geometry, name):
    event, damage = mdf.read(samples / "minbias.mdf")[0], IMPOSSIBLE_PACKED[name]
    lost = {"version": None, "repeated": None, "stray bytes": 0}.get(name, CARD_CHANNELS)
    check_that_only_its_cells_are_lost(ecal, event, mdf.ECAL_PACKED, damage, *geometry, lost=lost)


@pytest.mark.parametrize("name", IMPOSSIBLE_CALO)
def test_an_impossible_calo_bank_is_left_out(ecal, simulated, name):
    event, damage = simulated[5].copy(), IMPOSSIBLE_CALO[name]
    check_that_only_its_cells_are_lost(ecal, event, mdf.CALO, damage, "--run3-cabling")


def test_banks_of_the_other_cabling_are_left_out(ecal, simulated):
    event = simulated[5].copy().remove(mdf.SIMULATION_STAMP)
    assert values(ecal.run([event], degraded=1)) == [None] * CELLS


@pytest.mark.parametrize("version, bank_type", [(2, mdf.ECAL_PACKED), (5, mdf.CALO)])
def test_damaged_banks_do_no_harm(rossi, tmp_path, simulated, version, bank_type):
    events = damaged_copies(simulated[version], bank_type, 30, random.Random(5))
    stages = Stages(rossi, tmp_path, ["photon_pairs()", "jets()"])
    stages.run(events, *["--run3-cabling"] * (version > 2), degraded=None)
    assert stages.report["events_in"] == 30 and stages.report["events_degraded"] > 10

"""Primary vertices from each half of the VELO."""

import numpy as np
import pytest
from conftest import read_csv
from rossi import histograms

EVENTS = ("--events=40", "--pileup=4")


@pytest.mark.parametrize("shift", [(0, 0, 0), (0.15, -0.1, 0.4)])
def test_the_offset_between_the_halves_is_that_of_a_moved_half(rossi, simulated, tmp_path, shift):
    moved = ["--fault=move:velo_half,id=1,x={},y={},z={}".format(*shift)] if any(shift) else []
    file = simulated(*EVENTS, *moved)
    options = ("--dump", tmp_path, "--dump-table=half_offsets.offsets", "--histograms", tmp_path)
    rossi.replay_made_up(file, "--sequence=velo_halves", *options)
    offsets = read_csv(tmp_path / "half_offsets.offsets.csv")
    found = [np.median([float(row[f"d{axis}"]) for row in offsets]) for axis in "xyz"]
    assert len(offsets) > 40
    assert found[:2] == pytest.approx([-shift[0], -shift[1]], abs=0.02)
    assert found[2] == pytest.approx(-shift[2], abs=0.1)
    dx = histograms.load(tmp_path / "1.json").histograms["half_offsets.dx"]
    assert sum(dx.counts) + dx.below + dx.above == len(offsets)


def test_the_whole_velos_vertices_are_still_those_that_are_checked(rossi, simulated):
    alone, with_halves = (
        rossi.json("replay", simulated(*EVENTS), "--sequence", sequence, "--validate")
        for sequence in ("velo", "velo_halves")
    )
    assert alone["validation"] == with_halves["validation"]
    for side in "ac":
        share = with_halves["counts"][f"pvs_{side}.pvs"] / alone["counts"]["pv_finder.pvs"]
        assert 0.7 < share < 1.1


def test_every_back_end_finds_the_same(rossi, simulated):
    arguments = (simulated(*EVENTS), "--events=6", "--sequence=velo_halves")
    for backend in {"cpu-avx2", "simt"} - set(rossi.json("devices")["unavailable"]):
        compared = ("--backend", backend, "--against", "cpu-scalar")
        assert "identical" in rossi("diff", *arguments, *compared).stdout

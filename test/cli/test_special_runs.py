"""The menus for lead ions, an open VELO and no field meet simulated events of their own."""

import mdf
import pytest
from test_menu import unscaled
from test_simulate import vertices

ION = "Hlt1HeavyIon"


def lines_of(rossi, file, sequence, *options):
    summary = rossi.json("replay", file, "--sequence", sequence, *unscaled(sequence), *options)
    assert summary["events_flagged"] == 0
    return summary["lines"]


def test_lead_collisions_range_from_grazing_to_too_busy_to_track(rossi, simulated):
    file = simulated("--process=pbpb", "--events=20")
    events = mdf.read(file)
    assert all(len(vertices(event)) <= 1 for event in events)
    sizes = sorted(sum(len(b.payload) for b in event.of_type(mdf.SCIFI)) for event in events)
    assert sizes[-1] > 10 * sizes[2]
    summary = rossi.json("replay", file, "--sequence=hlt1_pbpb")
    lines = summary["lines"]
    assert 0 < summary["events_flagged"] == lines["Hlt1Error"] <= lines[f"{ION}PbPbCentral"]
    tracked, central = lines[f"{ION}PbPbHadronic"], lines[f"{ION}PbPbCentral"]
    assert tracked >= 8 and tracked + central >= 18
    assert lines[f"{ION}PbSMOGHadronic"] == lines[f"{ION}PbPbUPCDiPhoton"] == 0


def test_a_coherent_jpsi_is_alone_in_its_event(rossi, simulated):
    lines = lines_of(rossi, simulated("--process=pbpb_upc", "--events=40"), "hlt1_pbpb")
    assert lines[f"{ION}PbPbUPCDiMuon"] >= 16 and lines[f"{ION}PbPbUPCMB"] >= 30
    assert lines[f"{ION}PbPbHadronic"] == 0


def test_lead_on_gas_has_a_vertex_in_the_cell(rossi, simulated):
    lines = lines_of(rossi, simulated("--process=pbgas", "--events=20"), "hlt1_pbpb")
    assert lines[f"{ION}PbSMOGHadronic"] >= 16 and lines[f"{ION}PbPbHadronic"] <= 2


@pytest.mark.parametrize(
    ("option", "message"),
    [("--pileup=3", "no pile-up"), ("--decay=D0 -> K- pi+", "one signal")],
)
def test_lead_refuses_what_is_for_protons(rossi, tmp_path, option, message):
    command = ("simulate", "--process=pbpb", option, "--output", tmp_path / "lead.mdf")
    assert message in rossi(*command, status=2).stderr


def test_only_the_menu_for_an_open_velo_selects_with_one(rossi, tmp_path):
    file, geometry = tmp_path / "open.mdf", tmp_path / "true"
    fault = ("--fault=open_velo,x=5", "--true-geometry", geometry)
    rossi("simulate", "--process=b2kstmumu", "--events=30", *fault, "--output", file)
    usual, own = (
        lines_of(rossi, file, sequence, "--geometry", geometry)
        for sequence in ("hlt1_pp", "hlt1_pp_velo_open")
    )
    assert usual["Hlt1TwoTrackMVA"] == 0 and own["Hlt1TwoTrackMVA"] >= 5
    assert usual["Hlt1VeloMicroBiasVeloClosing"] >= 25


def test_without_a_field_tracks_are_straight(rossi, simulated):
    file = simulated("--events=50", "--fault=magnet_off")
    assert lines_of(rossi, file, "hlt1_magnet_off")["Hlt1StraightSciFiTrack"] >= 45

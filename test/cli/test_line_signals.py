"""The lines for rarer decays fire on their simulated signals, and seldom on minimum bias."""

from collections import Counter

import hepmc_records as hepmc
import mdf
import pytest
from test_menu import EXTENDED, unscaled

SEQUENCE = "hlt1_pp_extended"
LEAST_ACCEPTED = 3


def pair(mass, first, second=None):
    """A heavy parent gives two chances in each event, and the momentum that the lines ask for."""
    return f"X[mass={mass}GeV] -> ({first}) ({second or first})"


def like_sign_muons(mass):
    """The electrons take the charge, and hardly any momentum."""
    return f"Y[mass={mass + 2}MeV,ctau=100mm] -> (H++[mass={mass}MeV] -> mu+ mu+) e- e-"


# Lifetimes are such that most decay where the line looks. A line has its events, and its decay.
K0S = "(KS0[ctau=2mm] -> pi+ pi-)"
LAMBDA = "(Lambda0[ctau=4mm] -> p+ pi-)"
CONJUGATE = "Xi_c~0 -> (Xi~+ -> (Lambda~0 -> p~- pi+) pi+) pi-"
SIGNALS = {
    "KsLLDetachedTrack": (60, pair(12, f"D+ -> {K0S} pi+", f"D- -> {K0S} pi-")),
    "D2Kshh TwoTrackMVACharmXSec": (60, pair(16, f"D0[ctau=0.3mm] -> {K0S} pi+ pi-")),
    "Kplus2PiPiPi": (80, pair(3, "K+[ctau=3mm] -> pi+ pi- pi+", "K- -> pi- pi+ pi-")),
    "Kplus2PiMuMu": (70, pair(3, "K+[ctau=3mm] -> pi+ mu+ mu-", "K- -> pi- mu+ mu-")),
    "Kplus2PiEE": (200, pair(5, "K+[ctau=3mm] -> pi+ e+ e-", "K- -> pi- e+ e-")),
    "TauToPhiMu": (60, pair(14, "tau+ -> (phi -> K+ K-) mu+", "tau- -> (phi -> K+ K-) mu-")),
    "DiElectronSoft": (130, pair(3, "KS0[ctau=5mm] -> e+ e-")),
    "DownstreamTwoTrackKs": (60, pair(12, "KS0 -> pi+ pi-")),
    "DownstreamGammaToEE": (90, "X[mass=30GeV] -> gamma gamma gamma gamma gamma gamma"),
    "Dst2D0PiAlignment": (
        50,
        pair(20, "D*+ -> (D0 -> K- pi+) pi+", "D*- -> (D~0 -> K+ pi-) pi-"),
    ),
    "DiMuonHighMassAlignment DisplacedDiMuonAlignment DisplacedLeptons DiMuonDisplacedSoftPT": (
        30,
        "X[mass=10GeV,ctau=1mm] -> mu+ mu-",
    ),
    "DiMuonDisplacedSoftPT_SS": (40, "B0 -> mu+ mu+ pi- pi-"),
    "TTrackKs2PiPi": (120, pair(8, "KS0[ctau=50mm] -> pi+ pi-")),
    "TTrackLambda2PPi": (150, pair(8, "Lambda[ctau=100mm] -> p+ pi-")),
    "TTrackLowMassDiMuonDisplaced": (60, pair(10, "Y[mass=1GeV,ctau=100mm] -> mu+ mu-")),
    "TTrackHighMassDiMuonDisplaced": (60, pair(20, "Y[mass=2.5GeV,ctau=100mm] -> mu+ mu-")),
    "TTrackLowMassDiMuonDisplacedSameSign": (60, pair(10, like_sign_muons(1000))),
    "TTrackHighMassDiMuonDisplacedSameSign": (60, pair(20, like_sign_muons(2500))),
    "VeloLargeClusters": (20, pair(5, "Y[mass=6MeV] -> e+ e- e+ e- e+ e-")),
    "XiOmegaLLL": (
        60,
        pair(16, f"Xi_c0[ctau=0.3mm] -> (Xi-[ctau=4mm] -> {LAMBDA} pi-) pi+", CONJUGATE),
    ),
    "DownstreamD2Kshh": (120, pair(16, "D0[ctau=0.3mm] -> (KS0 -> pi+ pi-) pi+ pi-")),
    "D02KsKsDDDD": (150, pair(16, "D0 -> (KS0[ctau=15mm] -> pi+ pi-) (KS0 -> pi+ pi-)")),
    "DiMuonNoIPNorm": (20, pair(8, "Y[mass=1GeV] -> mu+ mu-")),
    "DiMuonNoIPNorm_SS": (20, "X[mass=8GeV] -> mu+ mu+ mu- mu-"),
    "DownstreamBuScaPostScaled": (130, pair(10, "Y[mass=800MeV,ctau=30mm] -> pi+ pi-")),
    "DownstreamBuScaKK": (140, pair(12, "Y[mass=1500MeV,ctau=50mm] -> K+ K-")),
    "DownstreamBuScaMuMu": (40, pair(12, "Y[mass=2GeV,ctau=50mm] -> mu+ mu-")),
    "DownstreamBuScaElEl": (150, pair(10, "Y[mass=700MeV,ctau=30mm] -> e+ e-")),
}
WIDER = "--set=velo_cluster_sizes.min_eta=2"  # few simulated decays come nearer the beam than 5
SAMPLE_OF = {f"Hlt1{line}": run for run, lines in enumerate(SIGNALS, 1) for line in lines.split()}


@pytest.fixture(scope="module")
def signals(simulated):
    """A run for each."""
    common = ("--pileup=0", "--no-truth")
    return [
        simulated("--decay", decay, f"--seed={run}", f"--events={events}", *common)
        for run, (events, decay) in enumerate(SIGNALS.values(), 1)
    ]


@pytest.fixture(scope="module")
def accepted(rossi, signals, once):
    """By run, the events that each line accepts."""

    def fill(folder):
        options = (
            "--sequence",
            SEQUENCE,
            *unscaled(SEQUENCE),
            WIDER,
            "--output",
            folder / "out.mdf",
        )
        (folder / "lines").write_text(" ".join(rossi.json("replay", *signals, *options)["lines"]))

    folder = once("line signals", fill)
    names, counts = (folder / "lines").read_text().split(), Counter()
    for event in mdf.read(folder / "out.mdf"):
        counts.update((event.odin["run"], names[line]) for line in event.accepted_lines)
    return counts


def test_every_line_of_the_extended_menu_has_a_signal():
    assert EXTENDED <= set(SAMPLE_OF)


@pytest.mark.parametrize("line", SAMPLE_OF)
def test_a_line_fires_on_its_signal(accepted, line):
    assert accepted[SAMPLE_OF[line], line] >= LEAST_ACCEPTED


def test_the_lines_are_quiet_on_minimum_bias(rossi, simulated):
    file = simulated("--events=200", "--no-truth")
    summary = rossi.json("replay", file, "--sequence", SEQUENCE, *unscaled(SEQUENCE))
    counts = {line: summary["lines"][line] for line in SAMPLE_OF}
    assert max(counts.values()) <= 8 and sum(counts.values()) <= 20, counts
    assert summary["events_flagged"] == 0


def test_beam_imaging_sees_the_gas_with_one_beam_and_with_both(rossi, simulated):
    file = simulated("--process=smog2", "--all-slots", "--events=100", "--pileup=1", "--no-truth")
    summary = rossi.json("replay", file, "--sequence=hlt1_pp_vdm", *unscaled("hlt1_pp_vdm"))
    lines = {name.removeprefix("Hlt1"): count for name, count in summary["lines"].items()}
    assert sum(lines[name] for name in ("NoBeam", "BeamOne", "BeamTwo", "BothBeams")) == 100
    assert 0 < lines["BGIPVsCylBeamOne"] <= lines["BeamOne"]
    assert min(lines["BGIPVsCylUpBeamBeam"], lines["BGIPVsCylIRBeamBeam"]) > 10
    assert lines["BGIPVsCylNoBeam"] == lines["BGIPVsCylDownBeamBeam"] == 0


@pytest.mark.parametrize(
    ("crossing_type", "line"), [(0, "NoBeam"), (2, "BeamTwo"), (3, "DownBeamBeam")]
)
def test_beam_imaging_sees_collisions_of_stray_protons(
    rossi, simulated, tmp_path, crossing_type, line
):
    """They collide away from the usual place, or in a crossing where ODIN expects no collision."""
    events = mdf.read(simulated("--beam-z=275", "--events=30", "--pileup=1", "--no-truth"))
    for each in events:
        each.set_odin(crossing_type=crossing_type)
    options = ("--sequence=hlt1_pp_vdm", *unscaled("hlt1_pp_vdm"))
    lines = rossi.json("replay", mdf.write(tmp_path / "in.mdf", events), *options)["lines"]
    assert lines[f"Hlt1BGIPVsCyl{line}"] >= LEAST_ACCEPTED


@pytest.mark.parametrize(("z", "expected"), [(0, [1, 0, 0]), (500, [1, 1, 0]), (850, [1, 1, 1])])
def test_tomography_places_a_spray_of_pions_beside_the_beam(rossi, tmp_path, z, expected):
    """The pions fly upstream, since the last place has no module behind it."""
    beams, place, _ = hepmc.collision(place=(12, 0, z))
    pions = [hepmc.final(211, 0.1 * x, 0.1 * y, -3) for x in (0, 1, 2) for y in (-2, 0, 2)]
    record, file = tmp_path / "sprays.hepmc", tmp_path / "sprays.mdf"
    crossing = hepmc.event(hepmc.collision(), (beams, place, pions))
    record.write_text(hepmc.listing(*[crossing] * 20))
    rossi("simulate", "--hepmc", record, "--pileup=0", "--no-truth", "--output", file)
    options = ("--sequence=hlt1_velo_tomography", *unscaled("hlt1_velo_tomography"))
    lines = rossi.json("replay", file, *options)["lines"]
    names = ("_zIntegrated", "Downstreamz", "_DWFS")
    assert [lines[f"Hlt1MaterialVertexSeeds{name}"] > 10 for name in names] == expected


@pytest.mark.parametrize(("sequence", "each"), [(SEQUENCE, 2), ("hlt1_velo_tomography", 1)])
def test_every_back_end_finds_the_same(rossi, signals, tmp_path, sequence, each):
    events = [event for file in signals for event in mdf.read(file)[:each]]
    arguments = (mdf.write(tmp_path / "in.mdf", events), "--sequence", sequence)
    absent = rossi.json("devices")["unavailable"]
    for backend in ("cpu-avx2", "cpu-avx512", "simt"):
        if backend not in absent:
            compared = ("--backend", backend, "--against", "cpu-scalar")
            assert "identical" in rossi("diff", *arguments, *compared).stdout

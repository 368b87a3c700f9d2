"""rossi simulate and rossi demo.

test/data/pythia_beauty.hepmc.gz holds three collisions as Pythia 8.312 wrote them, at 14 TeV with
HardQCD:hardbbbar, pTHatMin 10, and neither multiple interactions nor initial-state radiation.
"""

import gzip
import json
import math
import resource
import struct
from collections import Counter, namedtuple
from statistics import fmean

import mdf
import pytest
from conftest import ROOT, read_csv

PYTHIA = ROOT / "test" / "data" / "pythia_beauty.hepmc.gz"
Particle = namedtuple(
    "Particle",
    "key pdg p pt eta phi x y z long down velo ut scifi from_b from_d strange signal "
    "mother mother_pdg ancestor ancestor_pdg ancestor_pt decay_time charge n_pvs hits",
)
PARTICLE = struct.Struct("<2i7f9?4i3fI")
EVERY_DETECTOR = """
from rossi import Menu, reconstruction as r
menu = Menu()
menu.run(r.long_tracks(), r.ut_hits(), r.muon_hits(), r.ecal_digits())
"""
MASSES = {11: 0.511, 13: 105.658, 211: 139.570, 321: 493.677}


def particles(event):
    stream, at = b"".join(bank.payload for bank in event.of_type(mdf.TRUE_PARTICLES)), 4
    while at < len(stream):
        fields, hits = PARTICLE.unpack_from(stream, at), []
        at += PARTICLE.size
        for _ in range(3):
            hits.append(struct.unpack_from("<I", stream, at)[0])
            at += 4 + 4 * hits[-1]
        yield Particle(*fields, hits)


def vertices(event):
    return list(struct.iter_unpack("<i3d", event.of_type(mdf.TRUE_VERTICES)[0].payload[4:]))


def invariant_mass(daughters):
    energy = sum(math.hypot(d.p, MASSES[abs(d.pdg)]) for d in daughters)
    px = sum(d.pt * math.cos(d.phi) for d in daughters)
    py = sum(d.pt * math.sin(d.phi) for d in daughters)
    pz = sum(math.sqrt(d.p**2 - d.pt**2) for d in daughters)
    return math.sqrt(energy**2 - px**2 - py**2 - pz**2)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "events.mdf"


@pytest.fixture
def every_detector(tmp_path):
    path = tmp_path / "every_detector.py"
    path.write_text(EVERY_DETECTOR)
    return ("--sequence", path)


@pytest.fixture
def simulate(rossi, output):
    def run(*options):
        rossi("simulate", "--output", output, "--force", *options)
        return mdf.read(output)

    return run


@pytest.fixture
def refusal(rossi, output):
    """The message of a run that cannot start."""

    def run(*options, status=2):
        message = rossi("simulate", "--output", output, *options, status=status).stderr
        assert not output.exists()
        return message

    return run


def test_bytes_depend_on_the_seed_and_not_on_threads_or_length(rossi, output):
    def run(*options):
        rossi("simulate", "--output", output, "--force", "--pileup", 2, *options)
        return output.read_bytes()

    alone = run("--events", 35, "--seed", 7, "--streams", 1)
    assert run("--events", 35, "--seed", 7, "--streams", 5) == alone
    assert alone.startswith(run("--events", 3, "--seed", 7))
    first = mdf.read(output)
    assert [(e.odin["run"], e.number) for e in first] == [(7, 1), (7, 2), (7, 3)]
    run("--events", 3, "--seed", 8)
    assert vertices(mdf.read(output)[0]) != vertices(first[0])


def test_without_truth_the_other_banks_are_the_same(simulated):
    def banks(*options):
        events = mdf.read(simulated("--pileup=1", "--events=3", *options))
        return [(bank.type, bank.source, bank.payload) for e in events for bank in e.banks]

    whole = banks()
    others = [bank for bank in whole if bank[0] not in (mdf.TRUE_PARTICLES, mdf.TRUE_VERTICES)]
    assert banks("--no-truth") == others != whole


def test_minimum_bias_is_as_busy_and_as_hard_as_lhcbs(
    rossi, simulate, output, samples, geometry, every_detector
):
    def figures(path):
        report = rossi.json("replay", path, *geometry, *every_detector, "--validate")
        truth = [p for event in mdf.read(path) for p in particles(event)]
        counts = [sum(p.velo for p in truth), sum(p.long for p in truth)]
        counts += [
            report["counts"][f"{name}_decode.hits"] for name in ("velo", "ut", "scifi", "muon")
        ]
        tracks = report["validation"]["tracks"]
        rates = [tracks[kind]["ghosts"]["rate"] for kind in ("velo", "long")]
        rates += [tracks[k]["categories"][k]["efficiency"]["rate"] for k in ("velo", "long")]
        return [count / report["events_in"] for count in counts], rates

    simulate(*geometry, "--events", 150)
    (counts, rates), (real_counts, real_rates) = figures(output), figures(samples / "minbias.mdf")
    assert counts == pytest.approx(real_counts, rel=0.15)
    assert rates == pytest.approx(real_rates, abs=0.05)


@pytest.mark.parametrize(
    ("signal", "codes", "mass", "width"),
    [
        (("--process", "bs2phiphi"), [321] * 4, 5366.92, 1),
        (("--process", "b2kstmumu"), [13, 13, 211, 321], 5279.66, 1),
        (("--process", "b2kstee"), [11, 11, 211, 321], 5279.66, 1),
        (("--process", "d2kpi"), [211, 321], 1864.84, 1),
        (("--process", "jpsi2mumu"), [13, 13], 3096.9, 1),
        (("--process", "z2mumu"), [13, 13], 91188, 30000),
        (("--decay", "B0 -> (D- -> K+ pi- pi-) pi+"), [211, 211, 211, 321], 5279.66, 1),
        (("--decay", "psi(2S)->(J/psi->mu+ mu-)pi+ pi-"), [13, 13, 211, 211], 3686.1, 1),
    ],
)
def test_signal_is_in_the_acceptance_and_has_its_mothers_mass(simulate, signal, codes, mass, width):
    whole = []
    for event in simulate(*signal, "--events", 20, "--pileup", 0):
        daughters = [p for p in particles(event) if p.signal and math.hypot(p.x, p.y) < 5]
        if sorted(abs(p.pdg) for p in daughters) == codes:
            whole.append(daughters)
    assert len(whole) >= 12
    for daughters in whole:
        assert invariant_mass(daughters) == pytest.approx(mass, abs=width)
        assert all(0.0099 < math.asin(p.pt / p.p) < 0.401 and p.eta > 0 for p in daughters)
        assert all(p.from_b == (5000 < mass < 6000) for p in daughters)


def test_both_flavours_of_a_signal_are_made(simulate):
    events = simulate("--process", "d2kpi", "--events", 20, "--pileup", 0)
    assert {p.ancestor_pdg for e in events for p in particles(e) if p.signal} == {421, -421}


def test_photons_of_a_signal_reach_the_calorimeter(
    rossi, simulate, output, every_detector, tmp_path
):
    def bright_cells(process):
        simulate("--process", process, "--events", 30, "--pileup", 0)
        rossi("replay", output, *every_detector, "--dump", tmp_path, "--force")
        return sum(int(row["adc"]) > 600 for row in read_csv(tmp_path / "ecal_digits.csv"))

    assert bright_cells("bs2gammagamma") > 20 > bright_cells("jpsi2mumu")


def test_smog2_collides_in_the_gas_cell_on_top_of_pileup(simulate):
    events = simulate("--process", "smog2", "--events", 15, "--pileup", 3)
    assert all(-541 < vertices(event)[0][3] < -341 for event in events)
    assert fmean(len(vertices(event)) for event in events) > 2.5
    assert sum(p.signal and p.long for event in events for p in particles(event)) > 30


def test_pileup_and_beam_offset_are_as_asked(simulate):
    events = simulate(
        "--events", 60, "--pileup", 3, "--beam-x", 0.8, "--beam-y", -0.4, "--beam-z", 90
    )
    _, x, y, z = zip(*(vertex for event in events for vertex in vertices(event)))
    assert len(x) / len(events) == pytest.approx(3.15, abs=0.7)
    assert (fmean(x), fmean(y)) == pytest.approx((0.8, -0.4), abs=0.01)
    assert fmean(z) == pytest.approx(90, abs=20)


def test_only_slots_with_both_beams_have_proton_collisions(simulate):
    events = simulate("--all-slots", "--events", 80, "--pileup", 0, "--lumi-share", 0.5)
    assert Counter(e.odin["crossing_type"] for e in events) == {0: 4, 1: 4, 2: 4, 3: 68}
    assert all(len(vertices(e)) == 1 for e in events if e.odin["crossing_type"] == 3)
    assert all(not vertices(e) for e in events if e.odin["crossing_type"] == 0)
    assert 25 < sum(e.odin["event_type"] >> 3 & 1 for e in events) < 55


@pytest.mark.parametrize("options", [("--polarity", "up"), ("--run3-cabling",)], ids=" ".join)
def test_replay_follows_the_simulated_detector(rossi, simulate, output, options):
    simulate("--events", 4, *options)
    right = rossi("replay", output, "--validate", "--json")
    assert right.stderr == ""
    long_tracks = json.loads(right.stdout)["validation"]["tracks"]["long"]
    assert long_tracks["categories"]["long_p5"]["efficiency"]["rate"] > 0.7
    assert long_tracks["wrong_charge"]["rate"] < 0.05


def test_bank_version_can_be_chosen(simulate, refusal):
    assert "SciFi" in refusal("--bank-version", "scifi=99")
    assert "--bank-version takes" in refusal("--bank-version", "rich=3")
    (event,) = simulate("--events", 1, "--bank-version", "scifi=5")
    assert {bank.version for bank in event.of_type(mdf.SCIFI)} == {5}


def test_pythias_collisions_keep_their_momenta_and_ancestry(simulate):
    events = simulate("--hepmc", PYTHIA, "--pileup", 0)
    rows = [line.split() for line in gzip.decompress(PYTHIA.read_bytes()).decode().splitlines()]
    listed = [(int(r[3]), 1000 * math.hypot(*map(float, r[4:7]))) for r in rows if r[:1] == ["P"]]
    from_beauty = 0
    for event in events:
        ((_, *origin),) = vertices(event)
        for particle in particles(event):
            flight = math.dist(origin, (particle.x, particle.y, particle.z))
            if flight < 1e-3:
                assert (particle.pdg, pytest.approx(particle.p, rel=1e-6)) in listed
            from_beauty += particle.from_b and 0.01 < flight < 50
    assert len(events) == 3 and from_beauty > 10


def cut_inside_a_line(text):
    return text[: text.rindex("\nP ") + 20]


def replace_last(old, new):
    return lambda text: new.join(text.rsplit(old, 1))


@pytest.mark.parametrize(
    ("damage", "cause", "events"),
    [
        (cut_inside_a_line, "cut short", 2),
        (lambda text: text[: text.rindex("\nP ") + 1], "ends after", 2),
        (lambda text: text[: text.rindex("HepMC::")], "END_EVENT_LISTING is missing", 3),
        (replace_last("e+00", "e+0x"), "malformed", 2),
        (replace_last("e-01", "e+99"), "out of range", 2),
        (replace_last("\nV -", "\nV -9"), "vertex", 2),
        (replace_last("\nP ", "\n? "), "ends after", 2),
        (replace_last("U GEV", "U TEV"), "units", 2),
    ],
)
def test_damaged_hepmc_is_named_and_sound_events_are_kept(rossi, output, damage, cause, events):
    path = output.with_name("damaged.hepmc")
    path.write_text(damage(gzip.decompress(PYTHIA.read_bytes()).decode()))
    done = rossi("simulate", "--hepmc", path, "--pileup", 0, "--output", output, status=1)
    assert "damaged.hepmc, line" in done.stderr and cause in done.stderr
    assert (len(mdf.read(output)) if output.exists() else 0) == events


def test_hepmc_file_with_too_few_collisions_is_reported(rossi, output):
    done = rossi("simulate", "--hepmc", PYTHIA, "--events", 5, "--output", output, status=1)
    assert "only 3 collisions" in done.stderr and len(mdf.read(output)) == 3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--process", "higgs"), "unknown process 'higgs'; the processes are minbias, bs2phiphi"),
        (("--process", "d2kpi", "--decay", "D0 -> K+ K-"), "one signal"),
        (("--decay", "B0 -> K+ pie"), "unknown particle 'pie'"),
        (("--decay", "B0 -> K+ pi+"), "charge"),
        (("--decay", "D0 -> B+ pi-"), "weighs"),
        (("--decay", "B0 -> (D- -> K+ pi- pi- pi+"), "D- has charge"),
        (("--decay", "B0 -> pi+ (D- -> K+ pi- pi-"), "')' is missing"),
        (("--decay", "B0 K+ pi-"), "'->' must follow"),
        (("--decay", "B0 -> K+ ("), "a particle is missing"),
        (("--decay", "B0 ->" + " pi0" * 9), "more than 8 daughters"),
        (("--decay", "B0 ->" + " (D0 -> pi0 pi0 pi0 pi0)" * 7), "more than 32 particles"),
        (("--hepmc", PYTHIA, "--all-slots"), "need both beams"),
        (("--decay", "p+ -> e+ pi0"), "stable"),
        (("--signal", "B0"), "use --decay"),
        (("--hepmc", PYTHIA, "--signal", "B 0"), "no particle's name"),
        (("--hepmc", PYTHIA, "--signal", "B0 -> K+ pi+"), "charge"),
        (("--hepmc", "missing.hepmc"), "cannot open missing.hepmc"),
        (("--hepmc", __file__), "not a HepMC3 text file"),
        (("--geometry", "nowhere"), "nowhere"),
    ],
)
def test_bad_request_is_refused_with_its_cause(refusal, options, cause):
    assert cause in refusal(*options)


def test_existing_output_and_the_input_are_not_overwritten(rossi, output):
    output.write_bytes(PYTHIA.read_bytes())
    assert "--force" in rossi("simulate", "--output", output, status=2).stderr
    done = rossi("simulate", "--hepmc", output, "--output", output, "--force", status=2)
    assert "also an input" in done.stderr and output.read_bytes() == PYTHIA.read_bytes()


def test_full_disk_is_an_error_and_leaves_whole_events(rossi, output):
    assert "No space left" in rossi("simulate", "--output", "/dev/full", status=2).stderr

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))

    done = rossi("simulate", "--output", output, status=2, preexec_fn=limit_file_size)
    assert f"{len(mdf.read(output))} whole events were written" in done.stderr


def test_demo_shows_efficiencies_and_leaves_nothing_behind(rossi, tmp_path):
    place = {"cwd": tmp_path, "env": {"TMPDIR": str(tmp_path)}}
    text = rossi("demo", "--events", 20, **place).stdout
    for figure in ("VELO tracks found", "long tracks found", "any line", "events a second"):
        assert figure in text
    report = rossi.json("demo", "--events", 20, "--sequence", "passthrough", **place)
    assert (report["events_accepted"], report["signal"]["events_accepted"]) == (20, 5)
    assert not list(tmp_path.iterdir())


def test_a_sample_made_in_parts_is_the_same_sample(simulated):
    def made(first, count):
        return simulated("--pileup=1", f"--first-event={first}", f"--events={count}").read_bytes()

    assert made(1, 3) + made(4, 9) == made(1, 12)

"""rossi simulate --hepmc. HepMC3's own library, through pyhepmc, writes the other forms."""

import bz2
import gzip
import json
import lzma
import math

import mdf
import pyhepmc
import pytest
from hepmc_records import b_to_k_pi, collision, decay, event, final, k_pi, listing
from test_simulate import PYTHIA, particles, vertices


class Simulated:
    def __init__(self, done, output):
        self.messages = done.stderr
        self.summary = json.loads(done.stdout or "{}")
        self.bytes = output.read_bytes() if output.exists() else b""
        self.events = mdf.read(output) if self.bytes else []
        self.truth = [list(particles(each)) for each in self.events]

    def signal(self, number=0):
        """The codes of those that were born near the beam."""
        own = [p for p in self.truth[number] if p.signal and math.hypot(p.x, p.y) < 4]
        return sorted(p.pdg for p in own)

    def flights(self, *momenta_gev, collision=0):
        """How far from their collision the first event's particles of these momenta start."""
        start = vertices(self.events[0])[collision][1:]
        return [
            math.dist(start, (p.x, p.y, p.z))
            for p in self.truth[0]
            if any(p.p == pytest.approx(1000 * each, rel=1e-6) for each in momenta_gev)
        ]


@pytest.fixture
def simulate(rossi, tmp_path):
    def run(content, *options, status=0):
        path, output = tmp_path / "in.hepmc", tmp_path / "out.mdf"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        output.unlink(missing_ok=True)
        words = ("--hepmc", path, "--pileup", 0, "--output", output, "--json", *options)
        return Simulated(rossi("simulate", *words, status=status), output)

    return run


@pytest.fixture
def rewritten(tmp_path):
    def rewrite(text, form, change=lambda event: None):
        (tmp_path / "from").write_text(text)
        source = pyhepmc.open(tmp_path / "from")
        with source, pyhepmc.open(tmp_path / "to", "w", format=form) as sink:
            for each in source:
                change(each)
                sink.write(each)
        return (tmp_path / "to").read_text()

    return rewrite


def one(*more, **options):
    return listing(event(collision(*more, **options)))


def pythia():
    return gzip.decompress(PYTHIA.read_bytes()).decode()


PIONS = [math.hypot(0.9, 12 + i) for i in range(12)]
K_PI = math.hypot(2.5, 2.6, 40)


def test_hepmc_2_gives_the_events_of_hepmc_3(simulate, rewritten):
    text = one(decay(521, final(211, 1, 1, 30), decay(-421, *k_pi(), flight=3), flight=8))
    assert simulate(rewritten(text, "hepmc2")).bytes == simulate(text).bytes


@pytest.mark.parametrize("form", ["hepmc2", "hepmc3"])
def test_pythias_particles_are_read_as_hepmc3_reads_them(simulate, rewritten, form):
    """In other units, and away from the origin."""
    listed = []

    def change(record):
        listed.append(
            [
                (p.pid, 1000 * p.momentum.p3mod(), p.production_vertex.position.p3mod())
                for p in record.particles
                if p.status == 1 and abs(p.parents[0].pid) in (411, 421, 431, 511, 521, 531, 1, 2)
            ]
        )
        for vertex in record.vertices:
            vertex.position = vertex.position + pyhepmc.FourVector(1, -1, 60, 5)
        record.set_units(pyhepmc.Units.MEV, pyhepmc.Units.CM)

    made, displaced = simulate(rewritten(pythia(), form, change)), 0
    for own, truth, record in zip(listed, made.truth, made.events):
        ((_, *start),) = vertices(record)
        for pdg, p, flight in own:
            for true in (t for t in truth if t.pdg == pdg and t.p == pytest.approx(p, rel=1e-6)):
                assert math.dist(start, (true.x, true.y, true.z)) == pytest.approx(flight, abs=1e-3)
                displaced += flight > 0.1
    assert len(made.events) == 3 and displaced >= 5


def test_the_order_of_an_events_lines_does_not_matter(simulate):
    text = one(b_to_k_pi())
    lines = text.splitlines(keepends=True)
    assert simulate("".join([*lines[:3], *lines[-2:2:-1], lines[-1]])).bytes == simulate(text).bytes


def test_a_cycle_is_read(simulate):
    text = one(decay(21, decay(1, final(211, 1, 0, 30), status=11), status=11))
    cyclic = text.replace("V -2 0 [15]", "V -2 0 [16,15]").replace("V -3 0 [16]", "V -3 0 []")
    assert len(simulate(cyclic).flights(math.hypot(1, 30))) == 1


@pytest.mark.parametrize("form", ["hepmc2", "hepmc3"])
@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\nP", "\rP"),
        lambda text: "*** PYTHIA ***\nPrinted before the events\n" + text,
        lambda text: text.replace("U GEV MM\n", "H 0 0 0\n# a note\nX 1\n"),
        lambda text: text.replace("E 1 ", "E 98765432101 "),
        lambda text: text + "HepMC::IO_GenEvent-COMMENT\nE = mc2\n",
        lambda text: text.rstrip(),
        lambda text: gzip.compress(text.encode()),
    ],
    ids=["windows", "CR", "mixed", "banner", "others", "number", "comment", "no newline", "gzip"],
)
def test_files_as_they_are_saved_give_the_clean_result(simulate, rewritten, form, change):
    text = rewritten(one(b_to_k_pi()), form)
    assert simulate(change(text)).bytes == simulate(text).bytes


def test_joined_files_keep_their_own_versions_and_units(simulate, rewritten):
    text = one(b_to_k_pi())
    other = rewritten(text, "hepmc2", lambda e: e.set_units(pyhepmc.Units.MEV, pyhepmc.Units.MM))
    joined = simulate(other + text.replace("U GEV MM\n", ""), "--signal", "B0")
    assert len(joined.truth) == 2
    for truth in joined.truth:
        assert pytest.approx(1000 * K_PI, rel=1e-5) in [particle.p for particle in truth]


def test_an_empty_record_is_an_empty_collision(simulate):
    made = simulate(listing(event(), event(collision())))
    assert [bool(truth) for truth in made.truth] == [False, True]


def without_last(start):
    def change(text):
        begin = text.rindex(f"\n{start}")
        return text[:begin] + text[text.index("\n", begin + 1) :]

    return change


@pytest.mark.parametrize(
    ("form", "damage", "cause"),
    [
        ("hepmc2", without_last("P "), "too few of its particles"),
        ("hepmc2", without_last("V "), "1 of its 2 vertices"),
        ("hepmc2", lambda text: text[: text.rindex("\nP ") + 30], "cut short"),
        ("hepmc3", without_last("V "), "vertex -2 is named, but not listed"),
        ("hepmc3", lambda text: "P 16 ".join(text.rsplit("P 17 ", 1)), "listed twice"),
        ("hepmc3", lambda text: "[99]".join(text.rsplit("[15]", 1)), "particle 99 is named"),
        ("hepmc3", lambda text: "nan".join(text.rsplit("4.0000000000000000e+01", 1)), "range"),
    ],
)
def test_damage_is_named_and_earlier_events_are_kept(simulate, rewritten, form, damage, cause):
    text = rewritten(listing(event(collision(b_to_k_pi())) * 2), form)
    made = simulate(damage(text), status=1)
    assert "in.hepmc, line" in made.messages and cause in made.messages
    assert len(made.events) == 1


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_message_counts_lines_as_an_editor_does(simulate, end):
    lines = one().splitlines()
    text = end.join([*lines[:3], "", "P x", *lines[3:]])
    assert "in.hepmc, line 5:" in simulate(text.encode(), status=1).messages


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (lzma.compress(one().encode()), "xz -dc"),
        (bz2.compress(one().encode()), "bzip2 -dc"),
        (one().encode("utf-16"), "UTF-16"),
        (("\n" + one()).encode("utf-16"), "UTF-16"),
        (("\ufeff\r\n" + one()).encode("utf-16-be"), "UTF-16"),
        (one().encode("utf-16-le"), "UTF-16"),
        (one().encode("utf-16-be"), "UTF-16"),
        ('<LesHouchesEvents version="1.0">\n', "Les Houches"),
        (one().split("LISTING\n", 1)[1], "no header"),
    ],
    ids=["xz", "bzip2", "utf-16", "blank", "big", "no mark", "big, no mark", "lhe", "no header"],
)
def test_another_format_is_named(simulate, content, advice):
    assert advice in simulate(content, status=2).messages


@pytest.mark.parametrize("status", [2, 777, 888, 889, 91])
def test_a_decay_is_simulated_whatever_its_status(simulate, status):
    made = simulate(one(decay(511, *k_pi(status=999), status=status, flight=8)))
    assert made.flights(K_PI) == pytest.approx([8, 8], abs=1e-3)
    assert sum(p.from_b and p.mother_pdg == 511 for p in made.truth[0]) == 2
    assert made.signal() == ([-211, 321] if status == 889 else [])


@pytest.mark.parametrize("status", [2, 3])
def test_beams_of_older_generators_are_not_transported(simulate, status):
    assert simulate(one(beam_status=status)).bytes == simulate(one()).bytes


@pytest.mark.parametrize("form", ["hepmc2", "hepmc3"])
def test_tracks_start_at_the_true_vertex(simulate, rewritten, form):
    made = simulate(rewritten(one(b_to_k_pi(), place=(0.8, -0.3, 60)), form))
    assert made.flights(*PIONS) == pytest.approx([0] * 12, abs=1e-4)
    assert made.flights(K_PI) == pytest.approx([8, 8], abs=1e-3)
    assert vertices(made.events[0])[0][0] >= 10


def test_each_collision_of_a_record_is_a_true_vertex(simulate):
    made = simulate(listing(event(collision(), collision(b_to_k_pi(), place=(0, 0, -40)))))
    first, second = vertices(made.events[0])
    assert second[3] - first[3] == pytest.approx(-40) and min(first[0], second[0]) >= 10
    assert made.flights(K_PI, collision=1) == pytest.approx([8, 8], abs=1e-3)


@pytest.mark.parametrize(
    ("pdg", "status"), [(1000822079, 1), (1000022, 1), (21, 1), (211, 83)], ids=str
)
def test_a_particle_that_cannot_be_followed_is_skipped_and_counted(simulate, pdg, status):
    made = simulate(one(final(pdg, 0.01, 0, -5000, status=status)))
    assert made.bytes == simulate(one()).bytes and made.summary["particles_skipped"] == 1
    assert f"PDG code {pdg} and the status {status}" in made.messages


def test_a_file_of_which_nothing_is_simulated_is_a_fault(simulate):
    assert "no final particle" in simulate(one().replace(" 1\n", " 83\n"), status=1).messages


def test_a_long_lived_particle_decays_as_the_generator_said(simulate):
    muons = final(13, 0.5, 0.225257, 10), final(-13, 0.5, -0.225257, 10)
    made = simulate(one(decay(310, *muons, flight=50)), "--signal", "KS0")
    assert made.signal() == [-13, 13]
    assert made.flights(math.hypot(0.5, 0.225257, 10)) == pytest.approx([50, 50], rel=1e-3)


def test_a_radiating_particle_keeps_its_last_momentum(simulate):
    made = simulate(one(decay(13, final(13, 1, 0, 20), final(22, 0.5, 0, 10))))
    assert len(made.flights(math.hypot(1, 20))) == 1 and not made.flights(math.hypot(1.5, 30))


@pytest.mark.parametrize("name", ["B0", "B~0", "511", "-511", "B0 -> K+ pi-", "B~0 -> pi+ K-"])
def test_the_signal_is_named_by_particle_code_or_decay(simulate, name):
    made = simulate(one(b_to_k_pi()), "--signal", name)
    assert made.signal() == [-211, 321]
    assert {p.ancestor_pt for p in made.truth[0] if p.signal} == {5000}


PHOTON = final(22, 0.1, 0, 2)
PI_ZERO = decay(111, final(22, 0.1, 0.07, 2), final(22, 0.1, -0.07, 2))
MUONS = final(13, 1, 1.5, 30), final(-13, 1, -1.5, 30)


@pytest.mark.parametrize(
    ("name", "particle", "fits"),
    [
        ("B0 -> K+ pi-", decay(511, *k_pi(), PHOTON), True),
        ("B0 -> K+ pi-", decay(511, decay(-511, *k_pi(-1))), True),
        ("B0 -> K+ pi- mu+ mu-", decay(511, decay(313, *k_pi()), *MUONS), True),
        ("B0 -> (J/psi -> mu+ mu-) K+ pi-", decay(511, decay(443, *MUONS), *k_pi()), True),
        ("B0 -> (J/psi -> mu+ mu-) K+ pi-", decay(511, *MUONS, *k_pi()), False),
        ("B0 -> K+ pi-", decay(511, *k_pi(), PI_ZERO), False),
        ("B0 -> K+ pi- pi0", decay(511, *k_pi()), False),
        ("B0 -> K+ pi-", decay(511, decay(313, *k_pi()), PHOTON), False),
        ("B0 -> K+ pi- pi0", decay(511, decay(-421, *k_pi()), PI_ZERO), False),
        ("9900012", decay(9900012, *k_pi(), status=22, flight=9), True),
    ],
)
def test_collisions_without_the_signal_are_passed_over(simulate, name, particle, fits):
    text = listing(event(collision()), event(collision(particle)))
    made = simulate(text, "--signal", name, status=0 if fits else 1)
    assert len(made.events) == fits
    assert f"{2 - fits} collisions were passed over" in made.messages


def test_the_true_pt_and_lifetime_are_the_named_signals(simulate):
    """The D0 comes from a B, and is listed twice."""
    d0 = decay(421, decay(-421, *k_pi()), flight=4)
    made = simulate(one(decay(521, d0, final(211, 3, 0, 30), flight=8)), "--signal", "D0")
    kaon = next(p for p in made.truth[0] if p.signal)
    assert made.signal() == [-211, 321] and kaon.from_b and kaon.ancestor_pt == 5000
    mass = math.sqrt(d0.energy**2 - math.hypot(5, 80) ** 2)
    assert kaon.decay_time == pytest.approx(4 * mass / math.hypot(5, 80) / 0.299792, rel=1e-4)

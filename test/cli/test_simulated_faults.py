"""rossi simulate --fault: each fault does what it says, and nothing else."""

import math
from collections import Counter
from statistics import fmean, median

import mdf
import pytest
from conftest import read_csv
from test_simulate import particles, vertices

DETECTORS = ("velo", "ut", "scifi", "ecal", "muon")
TYPES = {
    "velo": {mdf.VELO_PIXELS, mdf.VELO_CLUSTERS},
    "ut": {mdf.UT},
    "scifi": {mdf.SCIFI},
    "ecal": {mdf.ECAL_PACKED, mdf.CALO},
    "muon": {mdf.MUON},
}
TRUTH = {mdf.TRUE_PARTICLES, mdf.TRUE_VERTICES, mdf.TRUE_CHAIN}
DECODERS = """
from rossi import Menu, reconstruction as r
menu = Menu()
menu.run(r.velo_hits(), r.ut_hits(), r.scifi_hits(), r.muon_hits(), r.ecal_digits())
"""
cablings = pytest.mark.parametrize("cabling", [(), ("--run3-cabling",)], ids=["old", "run3"])


class Sample:
    def __init__(self, rossi, folder, faults, options):
        self.rossi, self.folder, self.path = rossi, folder, folder / "events.mdf"
        folder.mkdir()
        options = ("--events=4", *options, *(f"--fault={fault}" for fault in faults))
        self.faults = rossi.json("simulate", "--output", self.path, *options)["faults"]
        self.events = mdf.read(self.path)

    def decode(self):
        """The rows of each detector, by (event, ID)."""
        (self.folder / "decoders.py").write_text(DECODERS)
        options = ("--sequence", self.folder / "decoders.py", "--dump", self.folder / "dump")
        self.summary = self.rossi.json("replay", self.path, *options, status=None)
        rows = {}
        for detector in DETECTORS:
            name = "ecal_digits" if detector == "ecal" else f"{detector}_hits"
            key = {"ecal": "index", "muon": "tile"}.get(detector, "lhcbid")
            table = read_csv(self.folder / "dump" / f"{name}.csv")
            rows[detector] = {(int(row["event"]), int(row[key], 0)): row for row in table}
        return rows

    def banks(self):
        return {
            (event.number, bank.type, bank.source): bank.payload
            for event in self.events
            for bank in event.banks
            if bank.type not in TRUTH
        }

    def true_hits(self):
        return [sum(p.hits[i] for e in self.events for p in particles(e)) for i in range(3)]


@pytest.fixture
def sample(rossi, tmp_path):
    names = map(str, range(100))
    return lambda *faults, options=(): Sample(rossi, tmp_path / next(names), faults, options)


def changed_banks(one, other):
    one, other = one.banks(), other.banks()
    return {key for key in one.keys() | other.keys() if one.get(key) != other.get(key)}


@cablings
@pytest.mark.parametrize("kind", ["silent", "noisy", "error", "stray"])
def test_a_faulty_source_changes_its_own_bank_and_no_other(sample, kind, cabling):
    sound = sample(options=cabling)
    broken = sample(*(f"{kind}:{d},count=1,from=2,until=3" for d in DETECTORS), options=cabling)
    expected = {
        (number, bank.type, bank.source)
        for detector, fault in zip(DETECTORS, broken.faults)
        for bank in sound.events[0].banks
        for number in (2, 3)
        if bank.type in TYPES[detector] and [bank.source] == fault["ids"]
    }
    new = broken.banks().keys() - sound.banks().keys()
    assert len(expected) == 2 * 6 and changed_banks(sound, broken) - new == expected
    error_types = [92] * 5 if cabling else [29, 34, 50, 68, 88]
    assert sorted(key[1] for key in new) == (sorted(2 * error_types) if kind == "error" else [])
    assert expected.isdisjoint(broken.banks()) == (kind in ("silent", "error"))


@cablings
@pytest.mark.parametrize("detector", DETECTORS)
def test_a_stray_word_is_impossible_to_the_decoder(sample, cabling, detector):
    broken = sample(f"stray:{detector},count=1,until=3", options=(*cabling, "--pileup=1"))
    broken.decode()
    assert broken.summary["events_degraded"] == 3


@cablings
def test_hot_channels_are_decoded_under_their_ids(sample, cabling):
    broken = sample(*(f"hot:{d},count=3" for d in DETECTORS), options=(*cabling, "--pileup=0"))
    rows = broken.decode()
    for detector, fault in zip(DETECTORS, broken.faults):
        for channel in fault["ids"]:
            assert sum((event, channel) in rows[detector] for event in range(1, 5)) >= 2, detector
    assert {rows["ecal"][1, cell]["adc"] for cell in broken.faults[3]["ids"]} == {"2000"}


def test_lost_hits_leave_the_truth(sample):
    sound = sample()
    broken = sample("silent:velo_half,id=1", "dead:ut", "error:scifi,count=100")
    (velo, ut, scifi), (all_velo, all_ut, all_scifi) = broken.true_hits(), sound.true_hits()
    assert 0.4 < velo / all_velo < 0.6 and ut == 0 < all_ut and 0.4 < scifi / all_scifi < 0.7
    rows, all_rows = broken.decode(), sound.decode()
    assert rows["velo"].keys() == {key for key in all_rows["velo"] if not key[1] >> 20 & 1}


def test_dead_channels_are_those_named(sample):
    sound = sample().decode()
    cell = max(sound["ecal"], key=lambda key: int(sound["ecal"][key]["adc"]))
    sensor = 0x20000000 + (8 << 18)
    rows = sample(f"dead:ecal,id={cell[1]}", f"dead:velo,id={sensor}-{sensor + 0x3FFFF}").decode()
    assert rows["ecal"][cell]["adc"] == "0"
    assert {key[1] >> 18 & 255 for key in sound["velo"].keys() ^ rows["velo"].keys()} == {8}


def test_moved_elements_see_the_same_particles_from_elsewhere(sample):
    sound = sample()
    moved = sample("move:velo_half,id=1,x=0.1,y=-0.2", "move:scifi_half_layer,id=7,x=0.5")
    assert {key[1] for key in changed_banks(sound, moved)} == TYPES["velo"] | TYPES["scifi"]
    before, after = sound.decode(), moved.decode()

    def shifts(detector, axes, element_of):
        """Of each element: the median offset to the nearest hit of the sound detector."""
        places, offsets = {}, {}
        for (event, channel), row in before[detector].items():
            places.setdefault((event, channel >> 14), []).append([float(row[a]) for a in axes])
        for (event, channel), row in after[detector].items():
            at = [float(row[axis]) for axis in axes]
            if old := places.get((event, channel >> 14)):
                nearest = min(old, key=lambda place: math.dist(place, at))
                offset = [a - b for a, b in zip(at, nearest)]
                offsets.setdefault(element_of(channel), []).append(offset)
        return {key: [median(axis) for axis in zip(*rows)] for key, rows in offsets.items()}

    velo = shifts("velo", "xy", lambda channel: channel >> 20 & 1)
    assert velo[0] == [0, 0] and velo[1] == pytest.approx([-0.1, 0.2], abs=0.03)
    scifi = shifts("scifi", ["x0"], lambda c: 2 * ((c >> 16 & 15) - 4) + (c >> 14 & 1))
    assert scifi.pop(7) == pytest.approx([-0.5], abs=0.05) and not any(x for (x,) in scifi.values())


def test_beam_faults_keep_the_collisions_and_the_stamp(sample):
    sound, moved = sample(), sample("move:beam,x=0.5,z=10", "crossing_angle,y=4000")
    for one, other in zip(sound.events, moved.events):
        assert one.of_type(mdf.SIMULATION_STAMP) == other.of_type(mdf.SIMULATION_STAMP)
        for (_, x, y, z), (_, *place) in zip(vertices(one), vertices(other)):
            assert place == pytest.approx([x + 0.5, y, z + 10])
    one, other = ({p.key: p for p in particles(s.events[0]) if p.key < 60} for s in (sound, moved))
    kicks = [
        (other[k].pt * math.sin(other[k].phi) - one[k].pt * math.sin(one[k].phi)) / one[k].p
        for k in one.keys() & other.keys()
    ]
    assert median(kicks) == pytest.approx(0.002, rel=0.05)


def test_an_open_velo_loses_the_most_forward_particles(sample):
    def seen(events):
        return [p for event in events for p in particles(event) if p.velo and p.key == p.mother]

    closed, opened = seen(sample().events), seen(sample("open_velo").events)
    assert any(p.eta > 4.5 for p in closed) and len(opened) > len(closed) / 5
    assert all(p.eta < 4.3 for p in opened)


def test_without_a_field_soft_particles_reach_the_scifi(sample):
    def soft(events):
        return sum(p.long and p.p < 1500 for event in events for p in particles(event))

    assert soft(sample("magnet_off").events) > 3 * soft(sample().events) + 10


def test_share_is_of_events_and_picks_are_not_of_the_run(sample):
    runs = [
        sample("error:ut,count=1,share=0.3", options=("--events=60", "--pileup=0", f"--seed={n}"))
        for n in (1, 2)
    ]
    assert runs[0].faults == runs[1].faults
    counts = [
        Counter(bank.type for bank in event.banks)[68] for run in runs for event in run.events
    ]
    assert fmean(counts) == pytest.approx(0.3, abs=0.12)


@cablings
def test_the_usual_fill_does_not_depend_on_threads(sample, cabling):
    one, three = (
        sample("usual_fill", options=(*cabling, "--events=20", "--pileup=1", f"--streams={n}"))
        for n in (1, 3)
    )
    assert one.path.read_bytes() == three.path.read_bytes()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("hott:ecal", "did you mean 'hot'"),
        ("hot:rich,count=1", "hot:velo hot:ut"),
        ("hot:ecal", "say which channels"),
        ("hot:ut,count=1,adc=3", "'adc' is not one of its settings: id= count="),
        ("dead:ecal,id=6016", "no channel 6016"),
        ("dead:ecal,id=3-5,id=4", "an ID twice"),
        ("silent:scifi,id=9999", "no source 9999"),
        ("silent:velo_module,count=53", "only 52"),
        ("move:velo_half,x=nan", "from -2 to 2"),
        ("move:velo_half,id=2,x=1", "no element 2"),
        ("magnet_off,x=1", "it has none"),
    ],
)
def test_a_fault_that_makes_no_sense_is_refused(rossi, tmp_path, fault, message):
    done = rossi("simulate", "--fault", fault, "--output", tmp_path / "events.mdf", status=2)
    assert f"--fault '{fault}'" in done.stderr and message in done.stderr
    assert not (tmp_path / "events.mdf").exists()

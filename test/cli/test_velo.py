"""VELO decoding, tracks, fits and primary vertices."""

import bisect
import math
import random
import statistics
import struct
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import mdf
import pytest
from conftest import read_csv

VELO_BANKS = (mdf.VELO_CLUSTERS, mdf.VELO_PIXELS)
FRACTION_BITS = 3 << 26
FROM_PIXELS = ("--set", "velo_decode.from_super_pixels=true")


@dataclass
class Result:
    summary: dict
    folder: Path

    def table(self, name):
        return read_csv(self.folder / f"{name}.csv")

    @property
    def hits(self):
        return positions(self.table("velo_hits"))

    @property
    def tracks(self):
        return [list(map(int, row["lhcbids"].split())) for row in self.table("velo_tracks")]

    @property
    def quality(self):
        """Efficiency, ghosts and clones."""
        tracks = self.summary["validation"]["tracks"]["velo"]
        category = tracks["categories"]["velo"]
        return category["efficiency"]["rate"], tracks["ghosts"]["rate"], category["clones"]["rate"]

    @property
    def pvs(self):
        return self.summary["validation"]["pvs"]


@pytest.fixture
def replay(rossi, geometry, tmp_path):
    """Takes a file or a list of events. Later options override the geometry."""

    def run(source, *options, dump=True, status=0):
        folder = tmp_path / f"dump{len(list(tmp_path.iterdir()))}"
        if isinstance(source, list):
            source = mdf.write(tmp_path / "in.mdf", source)
        options = (*geometry, *options, *(("--dump", folder) if dump else ()))
        return Result(
            rossi.json("replay", source, "--sequence", "velo", *options, status=status), folder
        )

    return run


@pytest.fixture
def simulate(rossi, geometry, tmp_path):
    def run(*options):
        rossi("simulate", *geometry, *options, "--output", tmp_path / "simulated.mdf")
        return tmp_path / "simulated.mdf"

    return run


@pytest.fixture
def changed_geometry(samples, tmp_path):
    """Takes the name of a blob, and a function from its bytes to new ones. Gives the options."""

    def make(name, change):
        folder = tmp_path / "geometry"
        folder.mkdir()
        for blob in (samples / "geometry").iterdir():
            data = blob.read_bytes()
            (folder / blob.name).write_bytes(change(data) if blob.name == name else data)
        return "--geometry", folder

    return make


@pytest.fixture
def events(samples):
    return mdf.read(samples / "minbias.mdf")


def positions(rows):
    return sorted((int(r["event"]), int(r["lhcbid"]), *(float(r[c]) for c in "xyz")) for r in rows)


def assert_same_hits(found, expected):
    assert [hit[:2] for hit in found] == [hit[:2] for hit in expected]
    assert max(math.dist(a[2:], b[2:]) for a, b in zip(found, expected, strict=True)) < 1e-4


def sensor_of(lhcbid):
    return lhcbid >> 18 & 255


def counted_bank(kind, version, sensor, words):
    return mdf.Bank(kind, version, sensor, mdf.table("I", [len(words), *words]))


def words_by_sensor(event, kind):
    return {bank.source: bank.words[1:] for bank in event.of_type(kind)}


def with_banks(event, banks):
    """A copy of the event with only these VELO banks."""
    event = event.copy().remove(*VELO_BANKS)
    event.banks += banks
    return event


def with_words(event, words, kind=mdf.VELO_CLUSTERS, version=3):
    return with_banks(event, [counted_bank(kind, version, s, w) for s, w in words.items()])


def as_version_4(event, kind):
    """Banks and words are shuffled, and retina banks get padding."""
    shuffle, words, banks = random.Random(1).shuffle, words_by_sensor(event, kind), []
    for pair in range(104):
        even, odd = words[2 * pair], words[2 * pair + 1]
        mixed = even + ([w | 1 << 23 for w in odd] if kind == mdf.VELO_PIXELS else [*odd, 0, 0])
        shuffle(mixed)
        side = 2 if pair // 2 % 2 else 3
        banks.append(mdf.Bank(kind, 4, side << 11 | pair, mdf.table("I", mixed)))
    shuffle(banks)
    return with_banks(event, banks)


def overlaid(events):
    words = defaultdict(list)
    for event in events:
        for sensor, some in words_by_sensor(event, mdf.VELO_CLUSTERS).items():
            words[sensor] += some
    return with_words(events[0], words)


# Decoding


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(
    ("kind", "table"),
    [(mdf.VELO_CLUSTERS, "velo_hits"), (mdf.VELO_PIXELS, "velo_hits_from_super_pixels")],
)
def test_hits_equal_the_expected_ones(replay, samples, events, kind, table, paired):
    if paired:
        result = replay([as_version_4(event, kind) for event in events])
    else:
        result = replay(events, *(FROM_PIXELS if kind == mdf.VELO_PIXELS else ()))
    assert_same_hits(result.hits, positions(read_csv(samples / "expected" / f"{table}.csv.gz")))


def test_retina_version_2_is_read_in_eighths(replay, events):
    def in_eighths(sensor, word):
        return 1 << 29 | sensor % 4 << 24 | (word >> 10 & 4095) << 12 | (word & 1023) << 1

    words = words_by_sensor(events[1], mdf.VELO_CLUSTERS)
    words = {sensor: [in_eighths(sensor, word) for word in some] for sensor, some in words.items()}
    expected = sorted((e, i & ~FRACTION_BITS, *at) for e, i, *at in replay(events[1:2]).hits)
    assert replay([with_words(events[1], words, version=2)]).hits == expected

    odd_eighths = replay([with_words(events[0], {0: [0x50B4AEAD]}, version=2)]).hits
    assert_same_hits(odd_eighths, [(6001, 0x2002D2D5, -7.0958, -3.3738, -288.081)])


def test_each_event_falls_back_on_its_own_super_pixels(replay, events):
    mixed = replay([events[1], events[2].copy().remove(mdf.VELO_CLUSTERS)]).hits
    assert mixed == replay(events[1:2]).hits + replay(events[2:3], *FROM_PIXELS).hits


def flood_fill(pixels):
    """The column and row of each 8-connected cluster's centre, rounded down."""
    left, centres = set(pixels), []
    while left:
        cluster = [left.pop()]
        for column, row in cluster:
            touching = left & {(column + c, row + r) for c in (-1, 0, 1) for r in (-1, 0, 1)}
            left -= touching
            cluster += touching
        centres.append(tuple(sum(values) // len(cluster) for values in zip(*cluster, strict=True)))
    return centres


def test_dense_pixels_cluster_as_a_flood_fill_does(replay, events):
    """Every pixel has a word of its own that claims to be isolated, and one word is empty."""
    generator, words, expected = random.Random(2), {}, []
    for sensor in range(16):
        columns = range(*[(0, 30), (240, 270), (738, 768)][sensor % 3])
        rows = [*range(20), *range(236, 256)]
        pixels = [(c, r) for c in columns for r in rows if generator.random() < 0.04 * (sensor + 1)]
        generator.shuffle(pixels)
        words[sensor] = [9 << 8] + [
            1 << 31 | c // 2 << 14 | r // 4 << 8 | 1 << (c % 2 * 4 + r % 4) for c, r in pixels
        ]
        expected += [2 << 28 | sensor << 18 | c << 8 | r for c, r in flood_fill(pixels)]
    hits = replay([with_words(events[0], words, mdf.VELO_PIXELS)]).hits
    assert [hit[1] for hit in hits] == sorted(expected)


def test_the_order_of_banks_changes_nothing(replay, events):
    reordered = with_banks(events[1], events[1].of_type(mdf.VELO_CLUSTERS)[::-1])
    assert replay([reordered]).table("velo_tracks") == replay(events[1:2]).table("velo_tracks")


LAST_COLUMNS = {mdf.VELO_CLUSTERS: 768 << 12, mdf.VELO_PIXELS: 384 << 14 | 1}
DAMAGE = {
    "version": lambda kind, words: [counted_bank(kind, 5, 40, words)],
    "sensor": lambda kind, words: [counted_bank(kind, 3, 208, words)],
    "pair": lambda kind, words: [mdf.Bank(kind, 4, 104, mdf.table("I", words))],
    "count": lambda kind, words: [mdf.Bank(kind, 3, 40, mdf.table("I", [1 << 30, *words]))],
    "length": lambda kind, words: [
        mdf.Bank(kind, 3, 40, counted_bank(kind, 3, 40, words).payload[:-1])
    ],
    "column": lambda kind, words: [counted_bank(kind, 3, 40, [LAST_COLUMNS[kind]])],
    "repeat": lambda kind, words: [counted_bank(kind, 3, 40, words)] * 2,
}


@pytest.mark.parametrize("kind", VELO_BANKS)
@pytest.mark.parametrize("damage", DAMAGE)
def test_an_impossible_bank_degrades_its_event_and_gives_no_hits(replay, events, kind, damage):
    words = words_by_sensor(events[1], kind)
    bad = DAMAGE[damage](kind, words.pop(40))
    sound = with_words(events[1], words, kind)
    result = replay([with_banks(sound, sound.of_type(kind) + bad), events[5]])
    assert (result.summary["events_flagged"], result.summary["events_degraded"]) == (0, 1)
    assert result.hits == replay([sound, events[5]]).hits


@pytest.mark.parametrize("kind", VELO_BANKS)
def test_a_stray_word_or_a_noisy_sensor_costs_only_itself(replay, events, kind):
    words = words_by_sensor(events[1], kind)
    noise = [(3 * i << 14) | 1 for i in range(60)] * 30
    broken = words | {40: [LAST_COLUMNS[kind], *words[40]], 81: words[81] + noise}
    result = replay([with_words(events[1], broken, kind)])
    assert [*result.summary["degraded"].values()] == [{"impossible_word": 1}, {"noisy": 1}]
    assert result.hits == replay([with_words(events[1], words | {81: []}, kind)]).hits


# Tracks


def test_tracks_of_the_real_sample_are_efficient_and_clean(replay, samples):
    efficiency, ghosts, clones = replay(
        samples / "velo_minbias.mdf", "--validate", dump=False
    ).quality
    assert efficiency >= 0.982 and ghosts <= 0.01 and clones <= 0.02


def test_a_track_has_its_own_hits_in_falling_stations(replay, events):
    tracks = replay(events[:1]).tracks
    assert len(tracks) > 400
    for track in tracks:
        stations = [sensor_of(hit) // 8 for hit in track]
        assert len(track) >= 3
        assert {a - b for a, b in zip(stations, stations[1:], strict=False)} <= {1, 2}
    assert len({hit for track in tracks for hit in track}) == sum(map(len, tracks))


def tilt_sensors(blob):
    """Turns every sensor by 0.02 rad about its u axis, and moves it."""
    sensors = []
    for s, values in enumerate(struct.iter_unpack("<12f", blob[6392:])):
        cos, sin = math.cos(0.02), math.sin(0.02)
        for u, v, normal in values[0:3], values[3:6], values[6:9]:
            sensors += [u, cos * v + sin * normal, cos * normal - sin * v]
        sensors += [value + 0.1 * math.sin(s + axis) for axis, value in enumerate(values[9:])]
    return blob[:6392] + mdf.table("f", sensors)


def test_hits_follow_tilted_sensors(replay, events, changed_geometry):
    options = changed_geometry("velo_geometry.bin", tilt_sensors)
    blob = (options[1] / "velo_geometry.bin").read_bytes()
    hits = replay(events[5:6], *options).hits
    whole_pixels = [hit for hit in hits if not hit[1] & FRACTION_BITS]
    assert len(whole_pixels) > 200
    for _, lhcbid, *position in whole_pixels:
        (u,) = struct.unpack_from("<f", blob, 224 + 4 * (lhcbid >> 8 & 1023))
        v = 0.055 * ((lhcbid & 255) + 0.5)
        m = struct.unpack_from("<12f", blob, 6392 + 48 * sensor_of(lhcbid))
        expected = [m[3 * axis] * u + m[3 * axis + 1] * v + m[9 + axis] for axis in range(3)]
        assert math.dist(position, expected) < 2e-4


def test_events_with_few_hits_or_none_give_nothing(replay, events):
    words = words_by_sensor(events[0], mdf.VELO_CLUSTERS)
    result = replay(
        [
            with_banks(events[0], []),
            with_words(events[1], dict.fromkeys(range(208), ())),
            with_banks(events[2], [mdf.Bank(kind, 3, 5) for kind in VELO_BANKS]),
            with_words(events[3], {0: words[0][:1]}),
            with_words(events[4], {sensor: words[sensor] for sensor in range(192, 208)}),
        ]
    )
    assert result.summary["events_flagged"] == 0
    assert result.tracks == result.table("pvs") == []


def test_doubled_hits_lose_no_track(replay, events):
    doubled = replay([overlaid([event, event]) for event in events], "--validate", dump=False)
    assert doubled.quality[0] > 0.97 and doubled.summary["events_flagged"] == 0


def test_an_event_ten_times_as_busy_is_reconstructed(replay, events):
    apart = {tuple(track) for track in replay(events).tracks if len(track) >= 6}
    result = replay([overlaid(events)])
    assert result.summary["events_flagged"] == 0 and len(result.hits) == 20652
    owner = {hit: number for number, track in enumerate(result.tracks) for hit in track}
    shared = [sum(owner.get(hit, -1) == owner.get(track[2]) for hit in track) for track in apart]
    assert sum(count >= 4 for count in shared) > 0.9 * len(apart)


@pytest.mark.parametrize(
    "limit",
    [
        "velo_decode.max_words=2000",
        "velo_tracking.max_station_hits=90",
        "velo_tracking.max_work=20000",
    ],
)
def test_an_event_above_a_limit_is_flagged_and_not_cut(replay, events, limit):
    result = replay([events[0], events[5]], "--set", limit)
    assert result.summary["events_flagged"] == 1
    assert result.tracks == replay(events[5:6]).tracks


def in_one_spot(n_hits):
    """So many hits within two pixels, in each of the last 12 modules of one side."""
    spot = [1 << 29 | (2800 + n % 8) << 10 | 700 + n // 8 % 8 for n in range(n_hits)]
    return dict.fromkeys(range(112, 208, 8), spot)


def test_a_hostile_event_is_flagged_for_its_work_and_a_busy_one_is_not(replay, samples, events):
    hostile = with_words(events[0], in_one_spot(1000))
    busiest = overlaid(mdf.read(samples / "velo_upgrade2.mdf")[:2])
    options = ("--set", "velo_decode.noisy_words=2000")
    assert replay([busiest], *options, dump=False).summary["events_flagged"] == 0
    result = replay([hostile, events[5]], *options)
    assert result.summary["events_flagged"] == 1 and len(result.hits) > 12000
    assert result.tracks == replay(events[5:6]).tracks


def test_work_is_counted_alike_everywhere(replay, events):
    def is_flagged(limit, backend):
        options = ("--backend", backend, "--set", f"velo_tracking.max_work={limit}")
        return replay(events[5:6], *options, dump=False).summary["events_flagged"]

    work = bisect.bisect(range(1 << 15), False, key=lambda limit: not is_flagged(limit, "cpu"))
    for backend in "cpu-scalar", "simt":
        assert (is_flagged(work - 1, backend), is_flagged(work, backend)) == (1, 0)


def test_awkward_events_give_the_same_bytes_everywhere(rossi, geometry, events, tmp_path):
    """Equal hits make ties, and a crowd in one spot makes more doublets than a list holds."""
    crowd = {
        s: [1 << 29 | (2800 + n % 5) << 10 | 900 + n // 50 for n in range(150)]
        for s in range(160, 208, 8)
    }
    awkward = [
        overlaid([events[5]] * 2),
        overlaid(events[1:4]),
        with_words(events[0], crowd),
        as_version_4(events[5], mdf.VELO_CLUSTERS),
        as_version_4(events[6], mdf.VELO_PIXELS),
        with_banks(events[0], []),
    ]
    path = mdf.write(tmp_path / "awkward.mdf", awkward)
    for backend, shape in [("cpu", ""), ("simt", "fibres=64,warp=32"), ("simt", "fibres=3,warp=1")]:
        options = ("--sequence", "velo", "--backend", backend, "--against", "cpu-scalar")
        rossi("diff", path, *geometry, *options, env={"ROSSI_SIMT": shape})


# Fits


def test_fitted_states_lie_on_their_hits(replay, events):
    result = replay(events[:1], "--dump-table", "velo_fit.states")
    hits = {hit[1]: hit[2:] for hit in result.hits}
    near, far = [], []
    for track, row in zip(result.tracks, result.table("velo_fit.states"), strict=True):
        s = {name: float(value) for name, value in row.items()}
        assert s["var_position"] * s["var_slope"] > s["cov_position_slope"] ** 2
        assert abs(s["x"] * s["tx"] + s["y"] * s["ty"]) < 1e-4 or abs(s["z"]) > 1000
        x, y, z = hits[track[0 if s["backward"] else -1]]
        if math.hypot(s["x"], s["y"]) < 0.2:
            assert (z < s["z"]) == s["backward"]
        near.append(
            math.hypot(s["x"] + s["tx"] * (z - s["z"]) - x, s["y"] + s["ty"] * (z - s["z"]) - y)
        )
        x, y, z = hits[track[0]]
        far.append(
            math.hypot(
                s["end_x"] + s["end_tx"] * (z - 770) - x, s["end_y"] + s["end_ty"] * (z - 770) - y
            )
        )
    for distances in near, far:
        assert 0.002 < statistics.median(distances) < 0.012 and max(distances) < 1


# Primary vertices


def test_vertices_of_the_real_sample_are_found(replay, samples):
    pvs = replay(samples / "minbias_scifi_v6.mdf", "--validate", dump=False).pvs
    assert pvs["efficiency"]["count"] >= 54 and pvs["false"]["count"] <= 1


def test_vertices_in_the_gas_cell_are_found_with_honest_errors(replay, simulate):
    result = replay(simulate("--process", "smog2", "--pileup", 0, "--events", 100), "--validate")
    assert result.pvs["efficiency"]["rate"] > 0.85 and result.pvs["false"]["count"] <= 2
    assert min(float(pv["z"]) for pv in result.table("pvs")) < -490
    assert all(0.7 < result.pvs["pulls"][axis]["width"] < 1.3 for axis in "xyz")


def test_the_beam_line_starts_from_the_conditions(replay, simulate, changed_geometry):
    path = simulate("--beam-x", 1.1, "--beam-y", -0.4, "--events", 15)
    moved = changed_geometry("beamline.bin", lambda _: struct.pack("<2f", 1.1, -0.4))
    held = ("--validate", "--set", "velo_fit.min_beam_offset_mm=100")
    result = replay(path, *moved, *held, dump=False)
    assert result.quality[0] > 0.975 and result.pvs["efficiency"]["rate"] > 0.88
    assert replay(path, *held, dump=False).pvs["efficiency"]["rate"] < 0.1


def test_beauty_decays_are_seldom_taken_for_collisions(replay, simulate):
    path = simulate("--process", "bs2phiphi", "--pileup", 0, "--events", 150)
    unguarded = replay(path, "--validate", "--set", "pv_finder.decay_reach_mm=0", dump=False)
    false = replay(path, "--validate", dump=False).pvs["false"]["count"]
    assert false <= 7 and 2 * false < unguarded.pvs["false"]["count"]

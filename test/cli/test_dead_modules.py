"""VELO tracks across modules that are dead, masked, or silent for no stated reason."""

import shutil
import struct
from collections import Counter
from dataclasses import dataclass
from statistics import fmean

import mdf
import pytest
from conftest import read_csv
from test_simulate import PARTICLE, Particle

SCATTERED = {23, 28, 29, 43, 45, 47}  # as in one of LHCb's sequences
DEAD_MODULES = {
    "scattered": SCATTERED,
    "six of a side": set(range(21, 33, 2)),
    "three stations": set(range(26, 32)),
    "every other one of a side": set(range(16, 40, 4)),
    "sides in turn": {20, 22, 24, 27, 29, 31},
    "among the last": set(range(44, 50)),
}
EVENTS = 30


def module_of(lhcbid):
    return lhcbid >> 20 & 63


def long_particles(event):
    """The VELO hits of each."""
    stream, at = b"".join(bank.payload for bank in event.of_type(mdf.TRUE_PARTICLES)), 4
    while at < len(stream):
        fields, hits = PARTICLE.unpack_from(stream, at), []
        at += PARTICLE.size
        for _ in range(3):
            (count,) = struct.unpack_from("<I", stream, at)
            hits.append(struct.unpack_from(f"<{count}I", stream, at + 4))
            at += 4 + 4 * count
        if Particle(*fields, hits).long:
            yield hits[0]


def without(events, dead):
    def is_left(bank):
        return bank.type != mdf.VELO_CLUSTERS or bank.source // 4 not in dead

    return [mdf.Event(list(filter(is_left, event.banks))) for event in events]


def shares_found(events, tracks, dead):
    """Of long particles with hits in four stations left, and of those with hits in more, the share
    that has a track. Track and particle must each have 70% of their hits in common."""
    owner = {(event, hit): t for t, (event, hits) in enumerate(tracks) for hit in hits}
    four, more = [], []
    for event in events:
        number = event.number
        for hits in long_particles(event):
            left = len({module_of(hit) // 2 for hit in hits if module_of(hit) not in dead})
            shared = Counter(owner[number, hit] for hit in hits if (number, hit) in owner)
            found = any(n >= 0.7 * max(len(tracks[t][1]), left) for t, n in shared.items())
            if left >= 4:
                (four if left == 4 else more).append(found)
    return fmean(four), fmean(more)


@dataclass
class Result:
    tracks: list  # each one's event and hits
    ghosts: float
    clones: float


@pytest.fixture(scope="module")
def events(samples):
    return mdf.read(samples / "velo_minbias.mdf")[:EVENTS]


@pytest.fixture
def replay(rossi, geometry, tmp_path):
    def run(events, *options):
        path, folder = mdf.write(tmp_path / "in.mdf", events), tmp_path / "dump"
        shutil.rmtree(folder, ignore_errors=True)
        options = (*geometry, "--sequence", "velo", "--validate", "--dump", folder, *options)
        velo = rossi.json("replay", path, *options, status=None)["validation"]["tracks"]["velo"]
        rows = read_csv(folder / "velo_tracks.csv")
        tracks = [(int(row["event"]), list(map(int, row["lhcbids"].split()))) for row in rows]
        return Result(tracks, velo["ghosts"]["rate"], velo["categories"]["velo"]["clones"]["rate"])

    return run


@pytest.fixture
def marked(samples, tmp_path):
    """The options for a geometry that marks the stations of these modules."""

    def options(modules):
        folder = shutil.copytree(
            samples / "geometry", tmp_path / "marked", copy_function=shutil.copyfile
        )
        with (folder / "velo_geometry.bin").open("ab") as blob:
            blob.write(struct.pack("<I", sum({1 << 25 - module // 2 for module in modules})))
        return "--geometry", folder

    return options


@pytest.mark.parametrize("choice", DEAD_MODULES)
def test_tracks_cross_six_dead_modules(replay, events, choice):
    dead = DEAD_MODULES[choice]
    result = replay(without(events, dead))
    four, more = shares_found(events, result.tracks, dead)
    assert four > 0.85 and more > 0.96
    assert result.ghosts < 0.02 and result.clones < 0.03
    hits = [(event, hit) for event, track in result.tracks for hit in track]
    assert len(set(hits)) == len(hits)
    for _, track in result.tracks:
        modules = list(map(module_of, track))
        assert modules == sorted(set(modules), reverse=True)


def test_masked_modules_are_crossed_as_absent_ones_are(replay, events):
    sensors = [4 * module + sensor for module in SCATTERED for sensor in range(4)]
    mask = "masked_sources=" + ",".join(f"velo_clusters:{sensor}" for sensor in sensors)
    assert replay(events[:5], "--set", mask) == replay(without(events[:5], SCATTERED))


def test_a_module_that_the_geometry_marks_is_crossed_though_it_has_noise(replay, events, marked):
    dead = set(range(29, 41, 2))  # a mask read mirrored would name none of these
    hot_pixel = mdf.table("I", [1, 1 << 29 | 400 << 12 | 100 << 2])
    noisy = without(events, dead)
    for event in noisy:
        event.banks += [mdf.Bank(mdf.VELO_CLUSTERS, 3, 4 * module, hot_pixel) for module in dead]
    result = replay(noisy, *marked(dead))
    assert shares_found(events, result.tracks, dead)[1] > 0.96 and result.clones < 0.03


def test_dead_modules_give_the_same_bytes_everywhere(rossi, geometry, events, tmp_path):
    choices = [*DEAD_MODULES.values(), set(range(0, 52, 2)), set(range(4, 48)), {49, 50, 51}]
    broken = [without([event], dead)[0] for event, dead in zip(events, choices)]
    path = mdf.write(tmp_path / "broken.mdf", broken)
    for backend, shape in [("cpu", ""), ("simt", "fibres=64,warp=32")]:
        options = ("--sequence", "velo", "--backend", backend, "--against", "cpu-scalar")
        rossi("diff", path, *geometry, *options, env={"ROSSI_SIMT": shape})

"""Sums, counts and extremes around a candidate, against a search through every row."""

import math
from collections import defaultdict

import numpy as np
import pytest
from conftest import read_csv
from given_rows import Event
from rossi import Candidates, ConfigurationError, objects
from rossi.functions import cone, delta_r
from rossi.variables import pt

SEQUENCE = """
from rossi import Menu, objects, reconstruction, variables as V
from rossi.decays import combine
from rossi.functions import cone, delta_r, vertex_ip
from rossi.variables import candidate, et, first, ip, pt, pv, velo_track

tracks, clusters, velo = objects.tracks(), objects.clusters(), objects.velo_tracks()
near = cone(tracks, 0.7)
common = dict(
    n=near.count(),
    total=near.sum(pt),
    hardest=near.max(pt),
    nearest=cone(tracks).min(delta_r),
    hard=cone(tracks.where(pt > 500), 1.5).count(),
    alone=near.isolation(),
    calo=cone(clusters, 0.4).sum(et),
    in_velo=cone(velo, 0.6).count(),
)
pairs = objects.displaced_pairs()
kinds = {
    "tracks": tracks.beside(long=reconstruction.long_tracks()).define(velo=velo_track),
    "clusters": clusters.beside(match=reconstruction.cluster_matches()).define(by=V.track),
    "pairs": pairs.define(
        of_first=first(near.sum(pt)),
        same_pv=near.where(pv == candidate.pv, pt > candidate.second.pt).count(),
        apart=cone(pairs).count(),
        miss=cone(tracks).min(vertex_ip),
    ),
    "triplets": objects.triplets(pairs.where(pt > 1500), tracks.where(ip > 0.1), max_doca=0.2),
    "photons": objects.photon_pairs(min_et=400, min_seed_share=0.5, max_mass=600),
}
far, photons = tracks.where(ip > 0.08, pt > 400), clusters.where(et > 700)
early = [V.third(near.count()) >= 1, near.count() >= 1]
decays = {
    "four": combine("D0 -> K- pi+ pi+ pi-", far, max_doca=0.3, cuts=early),
    "nested": combine("B0 -> (phi -> K+ K-) gamma", far, far, photons, max_doca=0.2),
}
for name, decay in decays.items():
    kinds[name] = decay.define(**{f"final{n}": V.finals[n] for n in range(4)})
kinds["four"] = kinds["four"].define(of_third=V.third(near.count()))
menu = Menu()
menu.line("velo", velo)
for name, kind in kinds.items():
    menu.line(name, kind.define(**common).where(V.n >= 2, V.alone < 0.4))
"""

LINES = ("velo", "tracks", "clusters", "pairs", "triplets", "photons", "four", "nested")
OWN_TRACKS = {
    "tracks": ["row"],
    "pairs": ["first", "second"],
    "triplets": ["first.first", "first.second", "second"],
    "four": ["final0", "final1", "final2", "final3"],
    "nested": ["final0", "final1"],
}
OWN_CLUSTERS = {"clusters": ["row"], "photons": ["clusters_0", "clusters_1"], "nested": ["second"]}


@pytest.fixture(scope="module")
def arguments(beauty, tmp_path_factory):
    path = tmp_path_factory.mktemp("cones") / "my.py"
    path.write_text(SEQUENCE)
    return beauty(), "--sequence", path


def direction(row):
    if "phi" in row:
        return row["eta"], row["phi"]
    if "tx" in row:
        sign = -1 if row.get("backward") else 1
        eta = math.asinh(1 / math.hypot(row["tx"], row["ty"]))
        return sign * eta, math.atan2(sign * row["ty"], sign * row["tx"])
    total = sum(row[f"{d}.et"] * np.exp(1j * row[f"{d}.phi"]) for d in ("first", "second"))
    return row["eta"], np.angle(total)


def distance(one, other):
    (eta1, phi1), (eta2, phi2) = one["direction"], other["direction"]
    return math.hypot(eta1 - eta2, math.remainder(phi1 - phi2, 2 * math.pi))


class OnTheEdgeError(Exception):
    """Rounding decides whether some row is in the cone."""


def within(centre, rows, radius):
    distances = [distance(centre, row) for row in rows]
    if any(abs(each - radius) < 1e-5 for each in distances):
        raise OnTheEdgeError
    return [row for row, each in zip(rows, distances) if each < radius]


def miss(vertex, track):
    offset = [vertex[axis] - track[axis] for axis in "xyz"]
    along = [track["tx"], track["ty"], 1]
    return np.linalg.norm(np.cross(offset, along)) / np.linalg.norm(along)


def search(line, row, event):
    own = {int(row[key]) for key in OWN_TRACKS.get(line, [])}
    own_clusters = {row[key] for key in OWN_CLUSTERS.get(line, [])}
    own_velo = {event["tracks"][track]["velo"] for track in own}
    tracks = [t for t in event["tracks"] if t["row"] not in own]
    clusters = [c for c in event["clusters"] if c["row"] not in own_clusters and c["by"] not in own]
    near = within(row, tracks, 0.7)
    total, own_pt = sum(t["pt"] for t in near), row.get("pt", row.get("et"))
    found = {
        "n": len(near),
        "total": total,
        "hardest": max((t["pt"] for t in near), default=0),
        "nearest": min((distance(row, t) for t in tracks), default=1e9),
        "hard": sum(t["pt"] > 500 for t in within(row, tracks, 1.5)),
        "alone": own_pt / (own_pt + total),
        "calo": sum(c["et"] for c in within(row, clusters, 0.4)),
        "in_velo": len(within(row, [v for v in event["velo"] if v["row"] not in own_velo], 0.6)),
    }
    if line == "pairs":
        first = event["tracks"][int(row["first"])]
        around = within(first, [t for t in event["tracks"] if t is not first], 0.7)
        found["of_first"] = sum(t["pt"] for t in around)
        found["same_pv"] = sum(t["pv"] == row["pv"] and t["pt"] > row["second.pt"] for t in near)
        found["apart"] = sum(not own & {p["first"], p["second"]} for p in event["pairs"])
        found["miss"] = min(miss(row, t) for t in tracks)
    if line == "four":
        third = event["tracks"][int(row["final2"])]
        found["of_third"] = len(within(third, event["tracks"], 0.7)) - 1
        assert found["of_third"] >= 1
    return found


def test_cones_equal_a_search_through_every_row(rossi, arguments, tmp_path):
    tuples = [f"--tuple={line}" for line in LINES]
    rossi("replay", *arguments, "--events=4", *tuples, "--tuple-folder", tmp_path)
    events = defaultdict(lambda: defaultdict(list))
    for line in LINES:
        for texts in read_csv(tmp_path / f"{line}.csv"):
            row = {key: float(text) for key, text in texts.items() if "true" not in key}
            events[texts["event"]][line].append({**row, "direction": direction(row)})
    for line in LINES[1:]:
        outcomes = []
        for event in events.values():
            for row in event[line][:: 1 + len(event[line]) // 25]:
                try:
                    expected = search(line, row, event)
                except OnTheEdgeError:
                    continue
                found = {key: row[key] for key in expected}
                assert found == pytest.approx(expected, rel=1e-5, abs=2e-5), line
                if line != "four" or row["cuts_passed"]:  # its first cut drops copies
                    assert row["chosen"] == (row["n"] >= 2 and row["alone"] < np.float32(0.4))
                outcomes.append(row["chosen"])
        assert len(outcomes) > 10 and 0 < sum(outcomes) < len(outcomes), line


def test_a_sum_has_the_same_bits_on_every_back_end(rossi, given, tmp_path):

    rng = np.random.default_rng(2)
    columns = {"pt": (100, 5000), "eta": (2, 5), "phi": (-math.pi, math.pi)}
    tracks = [{key: rng.uniform(*span) for key, span in columns.items()} for _ in range(75)]
    events = [
        Event({"fitted_tracks": tracks[:n], "muon_ids": [{}] * n, "electron_ids": [{}] * n})
        for n in (0, 1, 17, 75)
    ]
    head = "from rossi import Menu, functions, objects, variables\nmenu = Menu()\n"
    head += "tracks = objects.tracks()\ntotal = functions.cone(tracks, 2).sum(variables.pt)\n"
    _, arguments = given.write(events, head + "menu.line('L', tracks.where(total >= 0))")
    rossi.replay_made_up(*arguments, "--tuple=L", "--tuple-folder", tmp_path)
    sums = [float(row["cone_sum_pt"]) for row in read_csv(tmp_path / "L.csv")][::5]
    lines = f"for n, x in enumerate({sums}): menu.line(f'L{{n}}', tracks.where(total == x))"
    _, arguments = given.write(events, head + lines)
    assert given.lines_everywhere(arguments) == {f"L{n}" for n in range(len(sums))}


def test_mistakes_are_named():
    tracks, near = objects.tracks(), cone(objects.tracks(), 0.5)
    unlinked = Candidates(objects.displaced_pairs().table)
    for attempt, message in [
        (lambda: cone(tracks, 0), "radius must be positive"),
        (lambda: cone(tracks.table, 1), "needs candidates"),
        (lambda: tracks.where(delta_r < 1), "only in a cone"),
        (lambda: tracks.where(near.sum(near.count()) < 1), "inside another"),
        (lambda: tracks.where(near.where(pt).count() < 1), "is a number, not a condition"),
        (lambda: objects.primary_vertices().where(near.count() < 1), "have no direction"),
        (lambda: unlinked.where(near.count() < 1), "`link` them first"),
        (lambda: tracks.define(pt=near.count()), "already have a 'pt'"),
        (lambda: tracks.define(a=pt).define(a=pt), "already have a 'a'"),
    ]:
        with pytest.raises(ConfigurationError, match=message):
            attempt()

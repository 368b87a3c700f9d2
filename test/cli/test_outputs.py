"""What the trigger reports: candidates, luminosity counters, tuples, and provenance."""

import json
import math
from collections import Counter

import mdf
import pytest
from conftest import read_csv
from reports import LUMINOSITY_EVENT, listed, sequence

ODD_NAME = 'a/<b>, "c"'

EVERY_KIND = f"""
tracks = objects.tracks().where(pt > 1000)
pairs = objects.pairs(tracks, max_doca=0.1)
menu.line("Tracks", tracks.where(muon.score >= 0, p > 10000), routing_bits=[3])
menu.line({ODD_NAME!r}, pairs.where(pt > 3000, first.muon.score >= 0), routing_bits=[70])
menu.line("Triplets", objects.triplets(pairs, tracks, max_doca=0.02).where(pt > 3000))
menu.line("Downstream", objects.downstream_pairs())
menu.line("Photons", objects.photon_pairs(min_et=400, min_seed_share=0.5, max_mass=300))
menu.line("Velo", objects.velo_tracks().where(n_hits > 14), postscale=0.5)
"""


def candidates(event, line):
    chosen = [
        place for each in event["lines"] if each["name"] == line for place in each["candidates"]
    ]
    return [event["objects"][place] for place in chosen]


def rows_of(path, event):
    return [row for row in read_csv(path) if int(row["event"]) == event["event"]]


@pytest.fixture(scope="module")
def events(rossi, tmp_path_factory):
    path = tmp_path_factory.mktemp("simulated") / "in.mdf"
    rossi("simulate", "--process", "bs2phiphi", "--events", 12, "--seed", 4, "--output", path)
    return path


@pytest.fixture(scope="module")
def every_kind(rossi, events, tmp_path_factory):
    """The folder of a run with every kind of candidate, a dump and tuples."""
    folder = tmp_path_factory.mktemp("kinds")
    tuples = [word for line in ("Tracks", ODD_NAME, "Photons") for word in ("--tuple", line)]
    options = ("--dump", ".", "--output", "out.mdf", "--keep-all", *tuples)
    fitted = "--dump-table=track_fit.tracks"
    rossi("replay", events, *sequence(folder, EVERY_KIND), *options, fitted, cwd=folder)
    return folder


def test_allen_s_output_is_read_to_its_check_values(rossi, samples):
    path = samples / "expected" / "peer_output.mdf"
    summary = rossi.json("inspect", path)
    assert (summary["records"], summary["checksummed_records"], summary["damage"]) == (10, 10, 0)
    special = {
        6001: ([1, 7, 51], [3, 2, 4]),
        6005: ([15, 51], [2, 0, 1]),
        6010: ([1, 3, 7, 19, 51], [5, 5, 4]),
    }
    found = listed(rossi, path)
    assert len(found) == 10 and special.keys() <= {event["event"] for event in found}
    for event in found:
        kinds = Counter(each["kind"] for each in event["objects"])
        counts = [kinds["selection"], kinds["vertex"], kinds["track"]]
        identifiers = [line["id"] for line in event["lines"]]
        assert (identifiers, counts) == special.get(event["event"], ([51], [1, 0, 0]))
        assert event["routing_bits"] == [14]


def test_the_input_banks_come_first_and_unchanged(events, every_kind):
    written = mdf.read(every_kind / "out.mdf")
    assert [event.banks[:-3] for event in written] == [event.banks for event in mdf.read(events)]
    identities = [(bank.type, bank.version, bank.source) for bank in written[0].banks[-3:]]
    assert identities == [(17, 3, 0xF900), (53, 0, 0xF900), (54, 12, 0xF900)]


def test_reported_tracks_are_the_reconstructed_ones(rossi, every_kind):
    seen = Counter()
    for event in listed(rossi, every_kind / "out.mdf"):
        objects = event["objects"]

        def leaves(each, objects=objects):
            daughters = [objects[place] for place in each.get("daughters", [])]
            return [leaf for daughter in daughters for leaf in leaves(daughter)] or [each]

        for line, table, size in (
            ("Tracks", "long", 1),
            (ODD_NAME, "long", 2),
            ("Triplets", "long", 3),
            ("Downstream", "downstream", 2),
            ("Velo", "velo", 1),
        ):
            rows = rows_of(every_kind / f"{table}_tracks.csv", event)
            fits = rows_of(every_kind / "track_fit.tracks.csv", event) if table == "long" else rows
            known = {row["lhcbids"]: fit for row, fit in zip(rows, fits)}
            for candidate in candidates(event, line):
                seen[line] += 1
                assert len(leaves(candidate)) == size
                for track in leaves(candidate):
                    row = known[" ".join(map(str, track["lhcbids"]))]
                    q_over_p = float(row["charge"]) / float(row["p"]) if "p" in row else 0
                    assert track["q_over_p"] == pytest.approx(q_over_p, rel=1e-3)
        hit_lists = [tuple(each["lhcbids"]) for each in objects if each["kind"] == "track"]
        assert len(set(hit_lists)) == len(hit_lists), "a track is stored once"
    assert len(seen) == 5


def test_reported_values_are_those_of_the_chosen_rows(rossi, every_kind):
    files = {"Tracks": "Tracks", ODD_NAME: ODD_NAME.replace("/", "%2F"), "Photons": "Photons"}
    tuples = {line: read_csv(every_kind / f"{file}.csv") for line, file in files.items()}
    seen = set()
    for event in listed(rossi, every_kind / "out.mdf"):
        for line, rows in tuples.items():
            chosen = [r for r in rows if r["chosen"] == "1" and int(r["event"]) == event["event"]]
            assert len(chosen) == len(candidates(event, line))
            for row, candidate in zip(chosen, candidates(event, line)):
                seen.add(line)
                daughters = [event["objects"][place] for place in candidate.get("daughters", [])]
                for prefix, each in zip(("", "first.", "second."), [candidate, *daughters]):
                    for name in ("x", "y", "z", "tx", "ty", "ndf", "chi2", "energy"):
                        if name in each and prefix + name in row:
                            assert each[name] == float(row[prefix + name])
                    if each["kind"] == "cluster":
                        eta = math.asinh(each["z"] / math.hypot(each["x"], each["y"]))
                        assert eta == pytest.approx(float(row[prefix + "eta"]), rel=1e-5)
    assert len(seen) == 3


def test_a_tuple_says_how_far_each_row_gets(every_kind):
    rows = read_csv(every_kind / "Tracks.csv")
    assert len(rows) == len(read_csv(every_kind / "long_tracks.csv"))
    for row in rows:
        assert float(row["muon_ids.score"]) >= 0
        expected = 0 if float(row["pt"]) <= 1000 else 2 if float(row["p"]) <= 10000 else 3
        assert (int(row["cuts_passed"]), row["chosen"] == "1") == (expected, expected == 3)
    first, *flow, last = read_csv(every_kind / "Tracks.cutflow.csv")
    assert first["events"] == "12" and flow[1]["step"] == "pt > min_pt"
    assert last["candidates"] == flow[-1]["candidates"]
    for passed, step in enumerate(flow):
        left = [row["event"] for row in rows if int(row["cuts_passed"]) >= passed]
        assert (int(step["candidates"]), int(step["events"])) == (len(left), len(set(left)))


def test_a_line_in_c_has_the_cut_flow_of_its_preselection(rossi, events, tmp_path):
    options = ("--tuple", "Hlt1TrackMVA", "--tuple-folder", tmp_path / "new")
    accepted = rossi.json("replay", events, *options)["lines"]["Hlt1TrackMVA"]
    flow = read_csv(tmp_path / "new/Hlt1TrackMVA.cutflow.csv")
    assert "ghost_score < max_ghost_score" in [step["step"] for step in flow]
    assert flow[-2]["step"] == "Hlt1TrackMVA" and int(flow[-2]["events"]) == accepted > 0


def test_an_odd_name_stays_text(every_kind):
    assert ODD_NAME in {row["line"] for row in read_csv(every_kind / "decisions.csv")}
    names = json.loads((every_kind / "out.mdf.json").read_text())["decisions"]["Hlt1SelectionID"]
    assert names["2"] == ODD_NAME + "Decision"


@pytest.mark.parametrize(
    "options",
    [("--batch", 5, "--streams", 2), ("--memory", 1), ("--backend", "cpu-scalar")],
    ids=["batches", "splits", "scalar"],
)
def test_reports_do_not_depend_on_how_events_run(rossi, events, every_kind, tmp_path, options):
    configuration = ("--sequence", every_kind / "out.mdf.yaml", "--keep-all")
    rossi("replay", events, *configuration, *options, "--output", tmp_path / "again.mdf")
    assert (tmp_path / "again.mdf").read_bytes() == (every_kind / "out.mdf").read_bytes()


def test_large_reports_are_split_or_flagged(rossi, tmp_path):
    lines = """
tracks = objects.tracks()
menu.line("Tracks", tracks)
for name in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:COPIES]:
    menu.line(name, objects.pairs(tracks, max_doca=1e4, compatible_pv=False, name=f"pairs_{name}"))
"""
    path, output = tmp_path / "in.mdf", tmp_path / "out.mdf"
    rossi("simulate", "--events", 1, "--pileup", 8, "--seed", 3, "--output", path)

    def run(copies):
        options = (*sequence(tmp_path, f"COPIES = {copies}" + lines), "--output", output, "--force")
        summary = rossi.json("replay", path, *options)
        return summary, listed(rossi, output)[0], mdf.read(output)[0]

    n_pairs = run(1)[0]["counts"]["pairs_A.vertices"]
    for wanted, flagged in ((4000, False), (15000, True), (24000, True)):
        copies = -(-wanted // n_pairs)
        summary, event, record = run(copies)
        assert summary["incomplete_reports"] == flagged and len(event["lines"]) == copies + 1
        assert flagged or len(record.of_type(mdf.SELECTIONS)) > 1
        assert any(not line["complete"] for line in event["lines"]) == flagged
        for line, report in zip(event["lines"][1:], record.of_type(mdf.DECISIONS)[0].words[4:]):
            assert len(line["candidates"]) == (n_pairs if line["complete"] else 0)
            assert report & 0xF == (1 if line["complete"] else 3)


def test_a_damaged_report_is_damage(rossi, every_kind, tmp_path):
    event = mdf.read(every_kind / "out.mdf")[0]
    event.banks[-1].payload = event.banks[-1].payload[:-4]
    done = rossi("inspect", mdf.write(tmp_path / "bad.mdf", [event]), "--candidates", status=1)
    assert "bad.mdf, byte 0: HltSelReports has an impossible header" in done.stderr


@pytest.fixture(scope="module")
def luminosity(rossi, events, tmp_path_factory):
    """A long form, a short form and an event of no luminosity."""
    folder = tmp_path_factory.mktemp("luminosity")
    chosen = mdf.read(events)[:3]
    for event, orbit, kind in zip(chosen, (3_000_001, 32, 31), (LUMINOSITY_EVENT,) * 2 + (0,)):
        event.set_odin(orbit=orbit, bunch=7, event_type=kind, gps_time=10**15, crossing_type=3)
    chosen[1].remove(mdf.ECAL_PACKED, mdf.CALO)
    options = ("--dump", folder, "--output", folder / "out.mdf", "--keep-all")
    rossi("replay", mdf.write(folder / "in.mdf", chosen), *options)
    return folder


def test_luminosity_events_get_a_summary_in_lhcb_s_layout(luminosity):
    long, short, other = (e.of_type(mdf.LUMINOSITY) for e in mdf.read(luminosity / "out.mdf"))
    assert (len(long[0].words), len(short[0].words), other) == (59, 22, [])
    assert (long[0].version, long[0].source) == (2, 0xF900)
    words, crossing = long[0].words, 3564 * 3_000_001 + 7
    assert words[1] | words[2] << 32 == 10**15 - 1000 * crossing // 40078
    assert words[3] | words[8] >> 18 << 32 == crossing
    assert words[16] >> 27 == 0b11111 and words[12] >> 31 == 1 and words[21] >> 19 == 0x1FFF
    assert short[0].words[4] & 0x3FFFFF == 0x3FFFFF, "the calorimeter is absent"

    tables = json.loads((luminosity / "out.mdf.json").read_text())["luminosity"]
    fields = {c["name"]: (c["offset"], c["size"]) for c in tables[f"0x{words[0]:08x}"]["counters"]}
    for name, word, first, size in (
        ("VeloTracks", 14, 13, 11),
        ("SciFiT1Q02M0", 22, 0, 13),
        ("SciFiT3Q13M3", 33, 13, 13),
        ("PlumeLumiADC00", 34, 0, 12),
        ("PlumeLumiADC43", 55, 12, 12),
        ("SciFiT2Q02M4", 56, 20, 10),
        ("SciFiT3Q13M4", 57, 20, 10),
        ("SciFiT3Q13M5", 58, 10, 10),
    ):
        assert fields[name] == (32 * word + first, size)
    bits = [bit for first, size in fields.values() for bit in range(first, first + size)]
    assert len(set(bits)) == len(bits)


def test_luminosity_counters_count_the_event(rossi, luminosity):
    event, without_ecal, other = listed(rossi, luminosity / "out.mdf")
    assert other["luminosity"] is None and without_ecal["luminosity"]["ECalET"] is None
    counters, pvs = event["luminosity"], rows_of(luminosity / "pvs.csv", event)
    assert counters["VeloTracks"] == len(rows_of(luminosity / "velo_tracks.csv", event))
    assert sum(counters[f"VeloTracksEtaBin{b}"] for b in range(8)) == counters["VeloTracks"]
    assert 0.7 < counters["VeloFiducialTracks"] / counters["VeloTracks"] < 1
    assert counters["VeloVertices"] == counters["FiducialVeloVertices"] == len(pvs)
    assert min(abs(float(pv["z"]) - counters["VeloVertexZ"]) for pv in pvs) < 1 / 16

    channels = [int(hit["lhcbid"]) for hit in rows_of(luminosity / "scifi_hits.csv", event)]
    modules = Counter((c >> 18 & 3, ("02", "13")[c >> 14 & 1], c >> 11 & 7) for c in channels)
    assert modules == {key: counters["SciFiT{}Q{}M{}".format(*key)] for key in modules}
    assert counters["SciFiT2M123"] == sum(
        n for (t, _, m), n in modules.items() if t == 2 and 0 < m < 4
    )

    halves = [f"ECalET{a}{h}" for a in ("Inner", "Middle", "Outer") for h in ("Top", "Bottom")]
    assert sum(counters[half] for half in halves) == pytest.approx(counters["ECalET"], abs=35)
    counts = sum(int(digit["adc"]) for digit in rows_of(luminosity / "ecal_digits.csv", event))
    assert 1.5 < counters["ECalET"] / counts < 3.5 and counters["ECalEtot"] > 5 * counters["ECalET"]

    tiles = [int(hit["tile"]) for hit in rows_of(luminosity / "muon_hits.csv", event)]
    for zone in range(12):
        hits = sum(tile >> 14 & 15 == zone for tile in tiles)
        fired = counters[f"MuonHitsM{zone // 4 + 2}R{zone % 4 + 1}"]
        assert math.sqrt(hits) <= fired <= 2 * hits


def test_a_second_trigger_s_reports_replace_the_first(rossi, every_kind, tmp_path):
    options = (*sequence(tmp_path, 'menu.line("All", objects.events())'), "--events", 2)
    rossi("replay", every_kind / "out.mdf", *options, "--output", tmp_path / "out.mdf")
    for event in listed(rossi, tmp_path / "out.mdf"):
        assert [line["name"] for line in event["lines"]] == ["All"] and len(event["objects"]) == 1


def test_inspect_shows_lines_and_candidates_as_text(rossi, every_kind):
    text = rossi("inspect", every_kind / "out.mdf", "--candidates").stdout
    assert (
        f"\n  {ODD_NAME}: objects " in text and " track z=" in text and " cluster energy=" in text
    )


def test_inspect_shows_how_configurations_differ(rossi, every_kind, tmp_path):
    output = every_kind / "out.mdf"
    assert "are the same" in rossi("inspect", output, "--against", every_kind / "my.py").stdout
    first, second, *rest = EVERY_KIND.replace("p > 10000", "p > 12000").splitlines()[3:-1]
    lines = [*EVERY_KIND.splitlines()[:3], second, first, *rest]
    other = sequence(tmp_path, "\n".join(lines))[1]
    options = ("--against", other, "--set", "Photons.prescale=0.5")
    found = rossi.json("inspect", output, *options)["differences"]
    changes = {each["what"]: (each["first"], each["second"]) for each in found}
    assert changes["algorithms.Tracks.properties.min_p"] == ("10000", "12000")
    assert changes["lines.Photons.prescale"] == ("0.5", "1")
    assert changes["lines.Velo"][1] is None and "config_id" in changes
    assert changes["order of lines"] == ("Tracks", ODD_NAME)
    assert "min_p\n  - 10000\n  + 12000\n" in rossi("inspect", output, *options).stdout

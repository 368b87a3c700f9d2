"""Each kind of step, in a made-up later release: the shipped files with one more format.

A migrated configuration must resolve to the same as one that is written for that release.
"""

import json
import re
import shutil
import subprocess
import sys

import pytest
import wire
from conftest import BUILD, ROOT, read_csv
from daq import small_events

VELO = """
- {name: decode, type: velo_decode}
- {name: find, type: velo_tracking, inputs: {hits: decode.hits}}
"""
FIT = "- {name: fit, type: velo_fit, inputs: {hits: decode.hits, tracks: find.tracks}}\n"


class Later:
    def __init__(self, rossi, folder):
        self.rossi, self.folder, self.home = rossi, folder, folder / "home"
        self.home.mkdir()
        for part in (BUILD / "share/rossi").iterdir():
            if part.name in ("constants", "migrations"):
                shutil.copytree(part, self.home / part.name)
            else:
                (self.home / part.name).symlink_to(part)
        self.old_format = self.format = rossi.json("algorithms")["format"]
        self.env = {"ROSSI_HOME": str(self.home)}

    def __call__(self, *arguments, **options):
        return self.rossi(*arguments, env=self.env, **options)

    def add_steps(self, steps):
        self.format += 1
        (self.home / f"migrations/to_format_{self.format}.yaml").write_text(steps)

    def write(self, name, algorithms, format):
        (self.folder / name).write_text(f"format: {format}\nalgorithms:{algorithms}")
        return self.folder / name

    def old(self, algorithms):
        return self.write("old.yaml", algorithms, self.old_format)

    def resolve(self, path, *options):
        """The resolved YAML, and the changes that are printed."""
        done = self("inspect", path, "--configuration", *options)
        prefix = f"rossi: migrated {path}: "
        assert all(line.startswith(prefix) for line in done.stderr.splitlines())
        return done.stdout, done.stderr.replace(prefix, "").splitlines()

    def check(self, old, new):
        """Returns the changes, less the last, which must be the new identifier."""
        migrated, changes = self.resolve(self.old(old))
        assert (migrated, []) == self.resolve(self.write("new.yaml", new, self.format))
        assert changes.pop() == f"its config_id is now {migrated.split()[1]}"
        return changes

    def refusal(self, path):
        return self("inspect", path, "--configuration", status=2).stderr


@pytest.fixture
def later(rossi, tmp_path):
    return Later(rossi, tmp_path)


def test_names_change_wherever_they_are_used(later):
    later.add_steps("""
    - {algorithm: fitter, becomes: velo_fit}
    - {algorithm: velo_fit, rename: {found: tracks, pt: assumed_pt_mev, out: states, out.slope: tx}}
    - {algorithm: all_events, rename: {all: selected}}
    """)
    text = """
- {{name: all, type: all_events}}
- name: fit
  type: {type}
  events: all.{all}
  inputs: {{hits: decode.hits, {found}: find.tracks}}
  properties: {{{pt}: 500}}
- name: cut
  type: select
  events: all.{all}
  inputs: {{rows: fit.{out}, other: fit.{out}}}
  properties: {{slope_2: 1}}
  cuts: ['abs({slope}) < slope_2', 'other.{slope} > other [0] . {slope}']
lines: [{{name: All, decision: all.{all}}}]
"""
    old = dict(type="fitter", all="all", found="found", pt="pt", out="out", slope="slope")
    new = dict(zip(old, ("velo_fit", "selected", "tracks", "assumed_pt_mev", "states", "tx")))
    assert later.check(VELO + text.format(**old), VELO + text.format(**new)) == [
        "fit: the type fitter becomes velo_fit",
        "cut: the cut 'abs(slope) < slope_2' becomes 'abs(tx) < slope_2'",
        "cut: the cut 'other.slope > other [0] . slope' becomes 'other.tx > other [0] . tx'",
        "cut: fit.out becomes fit.states",
        "cut: fit.out becomes fit.states",
        "fit: the input found becomes tracks",
        "fit: the property pt becomes assumed_pt_mev",
        "fit: all.all becomes all.selected",
        "cut: all.all becomes all.selected",
        "All: all.all becomes all.selected",
    ]


def test_a_threshold_makes_way_for_a_renamed_column(later):
    later.add_steps("- {algorithm: velo_fit, rename: {states.slope: tx}}")
    cut = "- {name: c, type: select, inputs: {rows: fit.states}, properties: {%s: 1}, cuts: [%s]}"
    old, new = cut % ("tx", "slope < tx"), cut % ("tx_threshold", "tx < tx_threshold")
    later.check(VELO + FIT + old, VELO + FIT + new)


def test_parameters_come_and_go(later):
    later.add_steps("""
    - {algorithm: velo_fit, drop: [passes, seeds, absent]}
    - {algorithm: velo_fit, set: {assumed_pt_mev: 700, hit_error_mm: 0.5}}
    """)
    fit = "- {name: fit, type: velo_fit, inputs: {hits: decode.hits, tracks: find.tracks%s},\n"
    fit += "   properties: {hit_error_mm: 0.02, %s}}"
    old, new = fit % (", seeds: find.seeds", "passes: 3"), fit % ("", "assumed_pt_mev: 700")
    assert later.check(VELO + old, VELO + new) == [
        "fit: passes is gone; it was 3",
        "fit: seeds is gone; it was find.seeds",
        "fit: assumed_pt_mev is set to 700",
    ]


@pytest.mark.parametrize(
    "route",
    ["tracks/hits", "tracks/hits.hits", "/velo_decode.hits", "a/b | /gone.c | /velo_tracking/hits"],
)
def test_a_new_input_is_connected(later, route):
    later.add_steps(f"- {{algorithm: velo_fit, connect: {{hits: {route}, spare: tracks/none}}}}")
    changes = later.check(VELO + FIT.replace("hits: decode.hits, ", ""), VELO + FIT)
    assert changes == ["fit: the new input hits reads decode.hits"]


def test_an_algorithm_is_split_in_each_instance(later):
    later.add_steps("""
    - algorithm: find_and_fit
      split:
        first: velo_tracking
        takes: [max_kink, tracks]
        shares: [hits, hit_error_mm]
        hands_on: [tracks]
    - {algorithm: find_and_fit, becomes: velo_fit}
    """)
    start = "\n- {name: d, type: velo_decode}\n- {name: all, type: all_events}"
    old = """
- name: a
  type: find_and_fit
  events: all.selected
  inputs: &inputs {hits: d.hits}
  properties: &shared {max_kink: 70, hit_error_mm: 0.02, assumed_pt_mev: 500}
- {name: b, type: find_and_fit, inputs: *inputs, properties: *shared}
- {name: c, type: velo_fit, inputs: {hits: d.hits, tracks: b.tracks}}
"""
    new = """
- name: velo_tracking
  type: velo_tracking
  events: all.selected
  inputs: {hits: d.hits}
  properties: &first {max_kink: 70, hit_error_mm: 0.02}
- name: a
  type: velo_fit
  events: all.selected
  inputs: {hits: d.hits, tracks: velo_tracking.tracks}
  properties: &second {hit_error_mm: 0.02, assumed_pt_mev: 500}
- {name: velo_tracking_2, type: velo_tracking, inputs: {hits: d.hits}, properties: *first}
- name: b
  type: velo_fit
  inputs: {hits: d.hits, tracks: velo_tracking_2.tracks}
  properties: *second
- {name: c, type: velo_fit, inputs: {hits: d.hits, tracks: velo_tracking_2.tracks}}
"""
    changes = later.check(start + old, start + new)
    assert "b: its first part becomes velo_tracking_2, of type velo_tracking" in changes
    assert "a: max_kink moves to velo_tracking" in changes
    assert "c: b.tracks becomes velo_tracking_2.tracks" in changes


CLEANED = """\
- {name: once, type: cleaner, inputs: {found: find.tracks}}
- {name: twice, type: cleaner, inputs: {found: once.tracks}}
"""


def test_readers_pass_over_a_removed_algorithm(later):
    later.add_steps("- {algorithm: cleaner, remove: {tracks: found}}")
    old = VELO + CLEANED + FIT.replace("find.", "twice.")
    assert later.check(old, VELO + FIT) == [
        "twice: it is removed, as there is no cleaner any more",
        "once: it is removed, as there is no cleaner any more",
        "fit: twice.tracks gives way to once.tracks",
        "fit: once.tracks gives way to find.tracks",
    ]


@pytest.mark.parametrize(
    "change", [("twice.tracks", "twice.rest"), ("find.tracks", "twice.tracks")]
)
def test_a_reader_that_is_left_with_nothing_is_refused_by_name(later, change):
    later.add_steps("- {algorithm: cleaner, remove: {tracks: found}}")
    old = (VELO + CLEANED + FIT.replace("find.", "twice.")).replace(*change)
    assert re.search(r"old.yaml:7:.*fit reads .* cleaner is gone", later.refusal(later.old(old)))


def test_a_shown_table_follows_its_stand_in_or_goes(later):
    later.add_steps("- {algorithm: cleaner, remove: {tracks: found}}")
    old = VELO + CLEANED + "show: [once.tracks, twice.rest]"
    changes = later.check(old, VELO + "show: [find.tracks]")
    assert changes[2:] == ["show: once.tracks gives way to find.tracks", "show: twice.rest is gone"]


def test_the_readers_of_an_output_are_redirected(later):
    later.add_steps("- {algorithm: velo_tracking, redirect: {sorted_hits: hits}}")
    changes = later.check(VELO + FIT.replace("decode.hits", "find.sorted_hits"), VELO + FIT)
    assert changes == ["fit: find.sorted_hits gives way to decode.hits"]


def test_only_the_later_steps_are_taken_and_then_the_overrides(later):
    later.add_steps("- {algorithm: velo_fit, rename: {a: b, assumed_pt_mev: gone}}")
    later.add_steps("- {algorithm: velo_fit, rename: {b: hit_error_mm}}")
    fit = VELO + FIT[:-2] + ", properties: {%s}}"
    later.check(fit % "a: 0.5", fit % "hit_error_mm: 0.5")
    halfway = later.write("halfway.yaml", fit % "b: 0.5, assumed_pt_mev: 77", later.format - 1)
    resolved, _ = later.resolve(halfway, "--set", "fit.hit_error_mm=0.25")
    assert "hit_error_mm: 0.25\n    assumed_pt_mev: 77\n" in resolved
    assert "unknown format" in later.refusal(later.write("next.yaml", " []", later.format + 1))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("{algorithm: a, renam: {b: c}}", "did you mean 'rename'"),
        ("{algorithm: a, becomes: b, drop: [c]}", "exactly one thing"),
        ("{algorithm: a, drop: c}", "drop must be a list"),
        ("{algorithm: a, split: {takes: [b]}}", "'first' is missing"),
        ("{algorithm: a, retrain: {%s, score: b.c}}", "'same_rate' is missing"),
        ("{algorithm: a, retrain: {%s, same_rate: {0: 1, 1: 0}}}", "must both rise"),
    ],
)
def test_a_faulty_step_is_refused_though_nothing_needs_it(later, step, message):
    later.add_steps("- " + step.replace("%s", "property: p, file: f, hash: 1, same_layout: true"))
    refusal = later.refusal(later.old(VELO))
    assert f"to_format_{later.format}.yaml:1:" in refusal and message in refusal


def test_every_command_migrates_and_says_so(later, farm):
    later.add_steps("- {algorithm: everything, becomes: all_events}")
    old = later.old(" [{name: all, type: everything}]\nlines: [{name: A, decision: all.selected}]")
    identifier = later.resolve(old)[0].split()[1]

    def says_so(text):
        return "everything becomes all_events" in text and f"is now {identifier}" in text

    events = small_events(5, requested_tck=0xABC)
    done = later("replay", farm.file(events), "--sequence", old, "--backend", "cpu", "--json")
    summary = json.loads(done.stdout)
    assert says_so(done.stderr)
    assert (summary["config_id"], summary["lines"]) == (int(identifier, 0), {"A": 5})

    shutil.copy(old, later.folder / "0x00000abc.yaml")
    daemon = farm.running_daemon("--configurations", later.folder, env=later.env)
    sender = wire.Sender(farm.context, farm.input)
    sender.await_credit()
    sender.send_batch(1, b"".join(event.record() for event in events))
    assert sender.receive(wire.ACKNOWLEDGE).count == 5
    assert says_so(daemon.log) and daemon.ask("status")["config_id"] == int(identifier, 0)

    daemon.obey("stop")
    for command in ("check", "configure"):
        assert says_so(later("ctl", daemon.control, command, "--sequence", old).stderr)


# Retraining.

UT_NETWORK = """
- algorithm: ut_long_tracks
  retrain:
    property: network
    file: ut_long_network.txt
    hash: HASH
    same_layout: SAME
    score: tracks.ghost_score
    cuts: [max_ghost_score]
    copied_to: {track_fit.tracks: long_tracks}
    cut_by: {cone_jets.max_ghost_score: tracks}
    same_rate: {0: 0, 0.5: 0.25, 1: 1}
"""


def retrain(later, steps, file, *, bias_at, same_layout=True):
    """Ships weights whose output has a bias lower by 1. Returns a file of the old ones."""
    shipped = later.home / "constants" / file
    old = shutil.copy(shipped, later.folder / "mine.txt")
    recorded = re.search(rf"file: {file}, hash: (\w+)", later.resolve("hlt1_pp")[0])[1]
    rows = [line.split() for line in shipped.read_text().splitlines() if line[0] != "#"]
    rows[bias_at][0] = str(float(rows[bias_at][0]) - 1)
    shipped.write_text("\n".join(map(" ".join, rows)))
    later.add_steps(steps.replace("HASH", recorded).replace("SAME", str(same_layout)))
    return old


def stored(rossi, folder, *options, sequence="hlt1_pp", more=""):
    """A resolved configuration of the present release, with `more` algorithms."""
    text = rossi("inspect", sequence, "--configuration", *options).stdout
    (folder / "stored.yaml").write_text(text.replace("\nlines:", f"\n{more}lines:"))
    return folder / "stored.yaml"


def nodes_of(run, path):
    configuration = json.loads(run("inspect", path, "--configuration", "--json").stdout)
    return {node["name"]: node for node in configuration["algorithms"]}


def moved_properties(before, after):
    return {
        f"{name}.{key}": (value, after[name]["properties"][key])
        for name, node in before.items()
        for key, value in node["properties"].items()
        if value != after[name]["properties"][key]
    }


def test_cuts_on_a_retrained_score_move_and_no_others(rossi, later, tmp_path):
    path = stored(rossi, tmp_path)
    retrain(later, UT_NETWORK, "ut_long_network.txt", bias_at=-2)
    before, after = nodes_of(rossi, path), nodes_of(later, path)
    moved = moved_properties(before, after)
    changes = later.resolve(path)[1]
    assert len(changes) == len(moved) + 1
    assert moved.pop("ut_long_tracks.network") and "new shipped numbers" in changes[0]

    on_long_tracks = [n for n in before.values() if "track_fit.tracks" in n["inputs"].values()]
    expected = {f"{n['name']}.{k}" for n in on_long_tracks for k in n["properties"] if "ghost" in k}
    assert len(expected) > 10
    assert set(moved) == expected | {"ut_long_tracks.max_ghost_score", "cone_jets.max_ghost_score"}
    for name, (old, new) in moved.items():
        assert float(new) == pytest.approx(max(float(old) / 2, 1.5 * float(old) - 0.5))
        assert f"{name.replace('.', ': ')} moves from {old} to {new}" in "\n".join(changes)
    assert all(before[name].get("cuts") == after[name].get("cuts") for name in before)


def test_a_score_from_another_network_keeps_its_cuts(rossi, later, tmp_path):
    path = stored(rossi, tmp_path, sequence="hlt1_pp_no_ut")
    retrain(later, UT_NETWORK, "ut_long_network.txt", bias_at=-2)
    assert nodes_of(later, path) == nodes_of(rossi, path) and later.resolve(path)[1] == []


@pytest.mark.parametrize("hashed", [True, False])
@pytest.mark.parametrize("same_layout", [True, False])
def test_own_weights_stay_with_their_cuts_or_are_refused(rossi, later, farm, same_layout, hashed):
    mine = retrain(later, UT_NETWORK, "ut_long_network.txt", bias_at=-2, same_layout=same_layout)
    mine = mine.rename(mine.with_name("ut_long_network.txt"))  # named like the shipped one
    mine.write_text(re.sub(r"^0 ", "-1 ", mine.read_text(), count=1, flags=re.M))
    path = stored(rossi, later.folder, "--set", f"ut_long_tracks.network={mine}")
    if not hashed:
        path.write_text(re.sub(rf"{{file: {mine}.*}}", mine.name, path.read_text()))
    daemon = farm.daemon(control=True, env=later.env)
    asked = later("ctl", daemon.control, "check", "--sequence", path, status=None)
    if same_layout:
        assert nodes_of(later, path) == nodes_of(rossi, path)
        assert (asked.returncode, asked.stderr) == (0, "")
    else:
        message = "ut_long_network.txt no longer fits ut_long_tracks.network"
        assert message in later.refusal(path) and message in asked.stderr and asked.returncode


def test_a_copy_of_the_old_weights_counts_as_shipped(rossi, later, tmp_path):
    copy = retrain(later, UT_NETWORK, "ut_long_network.txt", bias_at=-2, same_layout=False)
    expected = later.resolve(stored(rossi, tmp_path))[0]
    path = stored(rossi, tmp_path, "--set", f"ut_long_tracks.network={copy}")
    assert later.resolve(path)[0] == expected


CUTS = {
    "number": "score>=0.5",
    "window": "between(score, 0.3, limit)",
    "mirrored": "limit < score",
    "product": "score * score > limit",
    "shared": "(score > limit) & (pairs.chi2 > limit)",
}
SELECTIONS = "".join(
    f"- {{name: {name}, type: select, events: colliding.selected, cuts: ['{cut}'],\n"
    f"   properties: {{{'limit: 0.7' * ('limit' in cut)}}},\n"
    f"   inputs: {{{'pairs: displaced_pairs.vertices, ' * ('pairs' in cut)}"
    "rows: two_track_classifier.scores}}\n"
    for name, cut in CUTS.items()
)


def test_a_retrained_network_selects_at_the_old_rate(rossi, later, beauty, tmp_path):
    """Signal stands in for minimum bias, of which few events have a pair to score."""
    path = stored(rossi, tmp_path, more=SELECTIONS)
    tables = ["two_track_classifier.scores", *(f"{n}.chosen" for n in [*CUTS, "Hlt1TwoTrackMVA"])]

    def passing(run, folder, sequence):
        dump = ("--dump", tmp_path / folder, *(f"--dump-table={table}" for table in tables))
        run("replay", beauty(), "--backend", "cpu", "--sequence", sequence, *dump)
        dumps = (read_csv(tmp_path / folder / f"{table}.csv") for table in tables[1:])
        return [sum(row["chosen"] != "0" for row in rows) for rows in dumps]

    old = passing(rossi, "old", path)
    step = "- algorithm: two_track_classifier\n  retrain:\n    property: network\n"
    step += "    file: two_track.txt\n    hash: HASH\n    same_layout: true\n"
    retrain(later, step, "two_track.txt", bias_at=-2)
    unmoved = passing(later, "new", path)

    script = ROOT / "configuration/migrations/same_rate.py"
    dumps = (tmp_path / side / f"{tables[0]}.csv" for side in ("old", "new"))
    same_rate = subprocess.check_output(
        [sys.executable, script, *dumps, "score", "--passes=above"], text=True
    )
    with (later.home / f"migrations/to_format_{later.format}.yaml").open("a") as steps:
        steps.write(f"    score: scores.score\n    {same_rate}")
    assert min(old) > 20
    assert passing(later, "moved", path) == pytest.approx(old, abs=1, rel=0.015)
    assert all(abs(before - after) > 3 for before, after in zip(old, unmoved)), (old, unmoved)

    cuts = {name: nodes_of(later, path)[name]["cuts"][0] for name in CUTS}
    assert re.fullmatch(r"score>=0\.2\d+", cuts["number"])
    assert re.fullmatch(r"between\(score, 0\.1\d+, limit\)", cuts["window"])

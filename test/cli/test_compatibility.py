"""What every release stored still opens, and all its names still work.

test/compatibility/README.md says what is kept, and how a release is added.
"""

import json
import re
import shutil
import sys

import pytest
from conftest import BUILD, ROOT
from rossi import histograms

sys.path.append(str(ROOT / "test" / "compatibility"))
import names

RELEASES = sorted(path.parent for path in (ROOT / "test" / "compatibility").glob("*/names"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def promised(release, title):
    return names.from_text((release / "names" / f"{title}.txt").read_text())


def missing(old, new):
    gone = [heading for heading in old if heading not in new]
    return gone + [f"{h}: {name}" for h in old if h in new for name in old[h] if name not in new[h]]


def holds(new, old):
    """Equal, but for keys that were added."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("title", names.SURVEYS)
def test_no_name_is_lost(title, tmp_path, monkeypatch):
    monkeypatch.setenv("ROSSI_PYTHON", sys.executable)
    found = names.SURVEYS[title](names.Program(BUILD, tmp_path))
    assert names.FILES in RELEASES
    for release in RELEASES:
        assert missing(promised(release, title), found) == [], release.name


@each_release
def test_python_names_resolve_and_calls_still_fit(release):
    for heading, members in promised(release, "python").items():
        kind, name = heading.split()
        if kind == "call":
            assert names.call_still_works(members, names.parameters_of(names.resolve(name))), name
        for member in members if kind == "python" else []:
            names.resolve(f"{name}.{member}")


@pytest.mark.parametrize(
    ("new", "works"),
    [
        ("a b= * c=", True),
        ("a= b= d= * c= e= **more", True),
        ("a b= c=", True),
        ("a b * c=", False),
        ("a d= b= * c=", False),
        ("a * b= c=", False),
        ("a b=", False),
        ("a b= * c= e", False),
    ],
)
def test_only_additions_to_a_signature_pass(new, works):
    assert names.call_still_works(["a", "b=", "*", "c="], new.split()) == works


@each_release
@pytest.mark.parametrize("name", ["events", "output"])
def test_stored_events_open_whole(rossi, release, name, tmp_path):
    path, then = (
        release / f"{name}.mdf",
        json.loads((release / f"{name}.contents.json").read_text()),
    )
    assert holds(rossi.json("inspect", path), then["summary"])
    assert holds(rossi.json("inspect", path, "--truth"), then["listing"])
    rossi("merge", path, "--output", tmp_path / "merged.mdf")
    assert (tmp_path / "merged.mdf").read_bytes() == path.read_bytes()


@each_release
@pytest.mark.parametrize("sequence", ["output.mdf.yaml", "sequence.py"])
def test_stored_configurations_run_on_stored_events(rossi, release, sequence):
    (then,) = json.loads((release / "output.contents.json").read_text())["summary"]["decisions"]
    options = ("--sequence", release / sequence, "--backend", "cpu", "--validate", "--json")
    done = rossi("replay", release / "events.mdf", *options)
    now = json.loads(done.stdout)
    assert not done.stderr  # so the built-in detector is still the one that the events were made in
    assert (now["events_in"], now["events_flagged"]) == (2, 0)
    assert now["validation"]["tracks"]["long"]["categories"]["long"]["efficiency"]["rate"] > 0.6
    assert then["lines"].keys() <= now["lines"].keys()
    for line in ("MyHalf", "Hlt1ODINLumi"):  # others may change with better reconstruction
        assert now["lines"][line] == then["lines"][line]
    assert now["lines"]["MyPairs"] > 0


@each_release
def test_stored_results_are_read(rossi, release, tmp_path):
    run = histograms.load(release / "histograms.json")
    assert run.events == 2 and sum(run.histograms["pv_finder.z"].counts) > 0

    device = next(d for d in rossi.json("devices")["devices"] if d["backend"] == "cpu-scalar")
    name = re.sub("[^A-Za-z0-9]", "-", f"cpu-scalar-{device['name']}")
    shutil.copy(release / "profile.json", tmp_path / f"{name}.json")
    options = ("--sequence", "velo", "--backend", "cpu-scalar", "--tuned", "--streams", 3)
    now = rossi.json("bench", release / "events.mdf", *options, env={"ROSSI_PROFILES": tmp_path})
    assert now["streams"] == json.loads((release / "profile.json").read_text())["streams"]

    (tmp_path / "now.json").write_text(json.dumps(now))
    compared = rossi.json("bench", "--compare", release / "bench.json", tmp_path / "now.json")
    assert compared["velo_tracking"]["ratio"] > 0

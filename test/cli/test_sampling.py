"""`rossi report` and `rossi tune` on simulated streams and in parts, with one file's results."""

import functools
import itertools
import re
from collections import Counter

import pytest
from rossi import running
from rossi.analysis.tallies import RateTally
from rossi.analysis.trials import Dealt
from rossi.sampling import samples, workers
from rossi.sampling.pipeline import Trigger, tally_part
from rossi.sampling.samples import MOST_EVENTS, Simulated, Stored
from test_terminal import at_a_terminal

LINES = """
from rossi import Menu, objects
from rossi.functions import mass_as, near
from rossi.masses import D0, KAON, PION
from rossi.variables import ip_chi2, pt
menu = Menu()
menu.line("Track", objects.tracks().where(pt > 700, ip_chi2 > 2))
either_way = near(mass_as(KAON, PION), D0, 300) | near(mass_as(PION, KAON), D0, 300)
menu.line("D0", objects.prompt_pairs().where(either_way))
"""
DECAY = "D0 -> K- pi+"
CROSSINGS = ("--pileup=0.5", "--seed=9", "--polarity=up")
STREAMS = ("--simulate=130", "--decay", DECAY, "--signal-events=110", *CROSSINGS)
TUNE = ("tune", "--sequence=my.yaml", "--threshold=Track.min_pt=300:2000:6", "--budget=29000")


@pytest.fixture(scope="module")
def folder(rossi, tmp_path_factory):
    """The signal's file has the name of its decay, as a stream has."""
    folder = tmp_path_factory.mktemp("sampling")
    (folder / "my.py").write_text(LINES)
    (folder / "my.yaml").write_text(rossi("inspect", folder / "my.py", "--configuration").stdout)
    for name, *options in (("minbias", "--events=130"), (DECAY, "--decay", DECAY, "--events=110")):
        rossi("simulate", *options, *CROSSINGS, "--output", folder / name)
    return folder


@pytest.fixture(scope="module")
def of_files(rossi, folder):
    return rossi.json("report", "minbias", "--signal", DECAY, "--sequence=my.yaml", cwd=folder)


def test_a_stream_in_parts_gives_the_report_of_the_file(rossi, folder, of_files, tmp_path):
    options = ("--sequence", folder / "my.yaml", "--workers=3")
    env = {"TMPDIR": str(tmp_path)}
    assert rossi.json("report", *STREAMS, *options, cwd=tmp_path, env=env) == of_files
    assert of_files["total"]["events"] > 0 and of_files["signals"][DECAY]["tos_efficiency"] > 0.1
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
    pages = [(each / "report.html").read_text() for each in (folder, tmp_path)]
    assert re.findall("<img .*?>", pages[0])[:2] == re.findall("<img .*?>", pages[1])[:2]
    assert all(text in pages[1] for text in ("D0 → K- pi+", "<td>up</td>", "<td>0.5 ("))


def test_a_stream_on_dask_tunes_as_the_file_does(rossi, folder):
    expected = rossi.json(*TUNE, "minbias", "--signal", DECAY, cwd=folder)
    cluster = ("--cluster=local", "--workers=2", "--cluster-option=processes=false")
    cluster += ("--cluster-option=protocol=tls",)
    assert rossi.json(*TUNE, *STREAMS, *cluster, cwd=folder) == expected


def test_shards_of_files_give_the_counts_of_one_part(folder, of_files, monkeypatch):
    monkeypatch.setattr(samples, "SMALL_SHARD_BYTES", 1000)
    sample = Stored("", [str(folder / "minbias")])
    trigger = Trigger.of(running.configuration(folder / "my.yaml"), [])
    with workers.on_this_machine(3) as three:
        tally, log = three.count(sample, functools.partial(tally_part, trigger, RateTally({})))
    assert sample.parts(3)[0] == 3 and log.events == 130
    assert [tally.accepted[n] for n in range(3)] == [
        n["events"] for n in of_files["lines"].values()
    ]


@pytest.mark.parametrize("events", [1, 49, 1001, 600_000])
@pytest.mark.parametrize("number", [1, 2, 7, 500])
def test_parts_hold_each_event_once_and_stay_small(events, number):
    count, parts = Simulated("", [], events).parts(number)
    ranges = [[int(word.split("=")[1]) for word in part.simulate] for part in parts]
    sizes = [size for _, size in ranges]
    assert [first for first, _ in ranges] == list(itertools.accumulate(sizes, initial=1))[:-1]
    assert len(sizes) == count and sum(sizes) == events and max(sizes) <= MOST_EVENTS


def test_the_held_out_events_do_not_depend_on_where_parts_end():
    def dealt(lines):
        own = Dealt(fixed=0)
        for line in lines:
            own.add({"lines": [{"id": line + 1}]})
        return own

    for cut in range(5):
        merged = dealt(range(cut))
        merged.merge(dealt(range(cut, 5)))
        assert merged.hands == [Counter([1, 8]), Counter([2, 16]), Counter([4])]


def test_a_terminal_shows_progress(rossi, folder, monkeypatch):
    monkeypatch.chdir(folder)
    *frames, last = at_a_terminal(rossi, *TUNE, "--simulate=60", "--signal", DECAY, *CROSSINGS)
    assert frames[-1].startswith(f"[{'=' * 30}] 60 of 60 events, ") and last == ""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "either from FILE... or from --simulate N"),
        (("--simulate=0.5",), "must be a whole number"),
        (("minbias", "--pileup=3"), "--pileup needs --simulate"),
        (("--simulate=1e6", "--decay=D0 -> K- piplus"), "piplus"),
        (("--simulate=1e6", "--backend=none"), "'none'"),
    ],
)
def test_samples_that_cannot_be_had_say_why(rossi, folder, words, message):
    done = rossi("report", *words, "--sequence=my.yaml", "--output=none.html", status=2, cwd=folder)
    assert message in done.stderr and "Traceback" not in done.stderr
    assert not (folder / "none.html").exists()

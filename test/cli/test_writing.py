"""Every command writes its files in one way: nothing is replaced unasked, or by half a file."""

import os
import resource
import signal
import subprocess

import mdf
import pytest
from conftest import read_csv
from daq import LIGHT_SEQUENCE, small_events, until, with_fault

REPLAY = ("replay", "in.mdf", "--sequence", "light.yaml", "--backend", "cpu")
TUPLES = ("replay", "in.mdf", "--events", 4, "--backend", "cpu", "--tuple", "Hlt1TrackMVA")
CUTS = ("--dc=1", "--rhoc=1", "--deltac=1", "--deltao=1")

# A command, and one of the files that it writes.
WRITERS = {
    "replay": ((*REPLAY, "--output", "out"), "out"),
    "configuration": ((*REPLAY, "--output", "out"), "out.yaml"),
    "record": ((*REPLAY, "--output", "out"), "out.json"),
    "route": ((*REPLAY, "--route", "1=out"), "out"),
    "dump": ((*REPLAY, "--dump", "."), "decisions.csv"),
    "histograms": ((*REPLAY, "--histograms", "."), "1.json"),
    "tuple": (TUPLES, "Hlt1TrackMVA.csv"),
    "cut flow": (TUPLES, "Hlt1TrackMVA.cutflow.csv"),
    "merge": (("merge", "in.mdf", "--output", "out"), "out"),
    "merged record": (("merge", "in.mdf", "--output", "out"), "out.json"),
    "simulate": (("simulate", "--events", 1, "--pileup", 0, "--output", "out"), "out"),
    "trace": (("bench", *REPLAY[1:], "--repeat", 1, "--trace", "out"), "out"),
    "clue": (("clue", "points.csv", *CUTS, "--backend", "cpu", "--output", "out"), "out"),
    "keys": (("keys", "out"), "out.pub"),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mdf.write(tmp_path / "in.mdf", small_events(200))
    (tmp_path / "light.yaml").write_text(LIGHT_SEQUENCE)
    (tmp_path / "points.csv").write_text("x,y,layer,weight\n0,0,0,1\n")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def limit_files_to(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


@pytest.mark.parametrize("writer", WRITERS)
def test_file_is_replaced_only_on_request_and_by_a_whole_one(rossi, folder, writer):
    command, name = WRITERS[writer]
    (folder / name).write_text("precious")
    (folder / name).chmod(0o640)
    before = contents(folder)
    assert f"{name} exists" in rossi(*command, status=2).stderr
    assert contents(folder) == before
    assert "too large" in rossi(*command, "--force", status=2, **limit_files_to(20)).stderr
    assert contents(folder) == before
    assert "quota" in rossi(*command, "--force", status=2, env=with_fault("close")).stderr
    assert contents(folder) == before
    rossi(*command, "--force")
    assert (folder / name).read_bytes() != b"precious"
    assert (folder / name).stat().st_mode & 0o777 == 0o640 and not list(folder.glob(".*"))


@pytest.mark.parametrize(
    "output",
    ["in.mdf", "link", "hard", "list.txt", "light.yaml", "light", "in.mdf.json", "blobs/ecal.bin"],
)
def test_not_even_force_replaces_an_input(rossi, folder, output):
    (folder / "link").symlink_to("in.mdf")
    os.link(folder / "in.mdf", folder / "hard")
    (folder / "list.txt").write_text("in.mdf\n")
    (folder / "in.mdf.json").write_text("{}")
    (folder / "blobs").mkdir()
    (folder / "blobs/ecal.bin").write_text("blob")
    before = contents(folder)
    command = ("replay", "list.txt", *REPLAY[2:], "--geometry", "blobs", "--output", output)
    assert "is also an input" in rossi(*command, "--force", status=2).stderr
    assert contents(folder) == before


def test_side_file_of_one_output_is_not_another_output(rossi, folder):
    done = rossi(*REPLAY, "--output", "out", "--route", "1=./out.json", "--force", status=2)
    assert "twice" in done.stderr and not list(folder.glob("out*"))


@pytest.mark.parametrize("command", [REPLAY, ("merge", "in.mdf")], ids=["replay", "merge"])
def test_input_without_a_sound_event_replaces_nothing(rossi, folder, command):
    rossi(*command, "--output", "out")
    (folder / "in.mdf").write_bytes(b"\x1f\x8b\x08\0 the wrong file" * 9)
    before = contents(folder)
    assert "left as it is" in rossi(*command, "--output", "out", "--force", status=2).stderr
    assert contents(folder) == before


def test_replay_that_is_stopped_leaves_the_old_output_and_no_litter(rossi, folder):
    rossi(*REPLAY, "--output", "out")
    before = contents(folder)
    command = [rossi.program, "replay", "-", *REPLAY[2:], "--output", "out", "--force"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as replay:
        until(lambda: len(contents(folder)) == len(before) + 3)
        replay.terminate()
        assert replay.wait() == -signal.SIGTERM
    assert contents(folder) == before


def test_link_stays_a_link_and_a_redirection_is_written_as_it_is(rossi, folder):
    rossi(*REPLAY, "--output", "plain")
    (folder / "far").write_text("old")
    (folder / "link").symlink_to("far")
    rossi(*REPLAY, "--output", "link", "--force")
    with open("redirected", "wb") as file:
        rossi(*REPLAY, "--output", f"/dev/fd/{file.fileno()}", pass_fds=[file.fileno()])
    assert (folder / "link").is_symlink()
    assert len({(folder / name).read_bytes() for name in ("plain", "far", "redirected")}) == 1


@pytest.mark.parametrize("writer", ["replay", "merge", "simulate"])
def test_side_files_of_an_older_output_do_not_outlive_it(rossi, folder, writer):
    rossi(*REPLAY, "--output", "one")
    rossi(*REPLAY, "--output", "two", "--set", "Half.prescale=1")
    rossi("merge", "one", "two", "--output", "out")
    assert (folder / "out.2.yaml").exists()
    rossi(*WRITERS[writer][0], "--force")
    assert not (folder / "out.2.yaml").exists()
    rossi("inspect", "out")


@pytest.mark.parametrize("name", ["=1+1", "@SUM(1,2)", "-2", '+"a"'])
def test_line_name_is_no_formula_in_csv(rossi, folder, name):
    (folder / "light.yaml").write_text(LIGHT_SEQUENCE.replace("Half", f"'{name}'"))
    rossi(*REPLAY, "--dump", "dump")
    assert {row["line"] for row in read_csv(folder / "dump/decisions.csv")} == {f"'{name}"}

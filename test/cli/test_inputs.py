"""Every command takes its files in the forms that users bring, or says what is wrong with them."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mdf
import pytest
import rossi as package
from conftest import ROOT
from daq import LIGHT_SEQUENCE, small_events

NAMES = ["a b.mdf", "été 𝜇.mdf", "c#.mdf"]
UNTIDY = "# runs\r\n\r\n  a b.mdf \r\nmdf:été 𝜇.mdf # why\r\n\t\r\nFILE:./c#.mdf"
ROOT_FILE = b"root\0\0\xf3\x5c" + bytes(300)
RELEASED = ROOT / "test" / "compatibility" / "0.2.0"
LIGHT = ("--sequence", "light.yaml", "--backend", "cpu", "--streams", 1)

# The options of each command, and how many events its answer tells of.
COMMANDS = {
    "replay": (LIGHT, lambda answer: answer["events_in"]),
    "replay --shard=0/1": (LIGHT, lambda answer: answer["events_in"]),
    "bench": (LIGHT, lambda answer: answer["events_in"]),
    "diff": (LIGHT, lambda answer: answer["events_in"]),
    "inspect": ((), lambda answer: answer["events"]),
    "inspect --candidates": ((), lambda answer: len(answer["events"])),
    "merge": (("--output", "merged.mdf", "--force"), lambda answer: answer["events_out"]),
    "feed": (("--bind", "ipc://events"), lambda answer: answer["events_acknowledged"]),
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Three files of two events each, in a folder below the working one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ROSSI_PYTHON", sys.executable)
    Path("light.yaml").write_text(LIGHT_SEQUENCE)
    Path("my data").mkdir()
    Path("my data/empty").touch()
    Path("my data/x.root").write_bytes(ROOT_FILE)
    paths = [Path("my data", name) for name in NAMES]
    return [mdf.write(path, small_events(2, run=run)) for run, path in enumerate(paths, 1)]


@pytest.fixture(params=COMMANDS)
def command(request, rossi):
    """Gives the number of events and the messages."""
    options, events = COMMANDS[request.param]
    if request.param == "feed":
        request.getfixturevalue("farm").daemon("--input", "ipc://events")

    def run(*names, **how):
        done = rossi(*request.param.split(), *names, *options, "--json", **how)
        return done.stdout and events(json.loads(done.stdout)), done.stderr

    run.name = request.param
    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_an_untidy_list_with_a_byte_order_mark(command, encoding):
    Path("my data/the list.txt").write_bytes(f"\ufeff{UNTIDY}".encode(encoding))
    assert command("file:my data/the list.txt")[0] == 6


def test_prefixes_spaces_and_an_empty_file(command, files):
    names = (f"mdf:{files[0]}", "my data/empty", f"file://{files[1].absolute()}", files[2])
    assert command(*names)[0] == 6


def test_standard_input_and_pipes(command, files):
    first, second = (subprocess.Popen(["cat", file], stdout=subprocess.PIPE) for file in files[:2])
    with first, second:
        names = ("-", f"/dev/fd/{second.stdout.fileno()}", files[2])
        how = {"stdin": first.stdout, "pass_fds": [second.stdout.fileno()]}
        if "--shard" in command.name:
            assert "save it as a file first" in command(*names, **how, status=2)[1]
        else:
            assert command(*names, **how)[0] == 6


def test_a_root_file_is_named_and_costs_no_other(command, files):
    events, said = command(files[0], "my data/x.root", files[1], status=1)
    assert events == 4 and said.count("x.root, byte 0: this is a ROOT file") == 1


def test_nothing_but_an_empty_file(command):
    if command.name == "bench":
        assert "no sound event" in command("my data/empty", status=2)[1]
    else:
        assert command("my data/empty")[0] == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\ufeff# none\r\n".encode("utf-16-le"), "names no file"),
        ("\ufeffa.mdf".encode("utf-16-le") + b"\x00\xd8x", "starts as UTF-16, but byte 12 is not"),
        ("\ufeff".encode("utf-16-le"), "names no file"),
    ],
)
def test_a_faulty_list_in_utf16(rossi, text, cause):
    Path("list").write_bytes(text)
    assert cause in rossi("inspect", "list", status=2).stderr


@pytest.mark.parametrize("size", [0xFEFF, 0xFFFE, 0x1FFFE])
def test_a_record_whose_size_looks_like_a_byte_order_mark_is_no_list(rossi, size):
    Path("odd.mdf").write_bytes(mdf.record(b"a" * (size - mdf.HEADER.size)) + mdf.record(b""))
    assert rossi.json("inspect", "odd.mdf", status=1)["records"] == 2


def test_a_list_in_a_pipe_is_named_as_one(rossi):
    Path("list").write_text(UNTIDY, encoding="utf-16")
    with open("list") as text:
        assert (
            "a list of files cannot be piped in"
            in rossi("inspect", "-", stdin=text, status=1).stderr
        )


@pytest.fixture
def listed_output():
    """A list that names an output of the trigger, in UTF-16."""
    for file in RELEASED.glob("output.mdf*"):
        shutil.copy(file, "my data")
    Path("my data/list").write_text("# one\r\nmdf:output.mdf\r\nempty\r\n", encoding="utf-16")
    return "my data/list"


def test_an_output_keeps_its_line_names_under_any_name(rossi, listed_output):
    plain = package.read("my data/output.mdf").decisions
    for name in (listed_output, "mdf:my data/output.mdf"):
        assert package.read(name).decisions.to_list() == plain.to_list()
    assert "MyPairs" in rossi("inspect", "mdf:my data/output.mdf", "--configuration").stdout
    said = rossi("inspect", "my data/a b.mdf", "--configuration", status=2).stderr
    assert "a b.mdf.yaml is missing" in said


def test_report_takes_lists_and_refuses_pipes(rossi, listed_output):
    names = (f"file:{listed_output}", "my data/x.root", "--sequence=light.yaml")
    done = rossi("report", *names, "--json", status=1)
    assert json.loads(done.stdout)["events"] > 0 and "this is a ROOT file" in done.stderr
    said = rossi("report", *names, "--output=my data/output.mdf", "--force", status=2).stderr
    assert "also an input" in said
    os.mkfifo("pipe")
    for name in ("-", "pipe"):
        assert "save it as a file first" in rossi("report", name, "--force", status=2).stderr


def test_tune_takes_lists_and_standard_input(rossi, listed_output):
    options = ("--sequence=light.yaml", "--budget=30000", "--threshold=Half.prescale=0.1:1:2")
    options += ("--unbiased", "--maximise=accepted", "--over=all")  # the events are few, or made up
    with subprocess.Popen(["cat", *["my data/a b.mdf"] * 9], stdout=subprocess.PIPE) as cat:
        tuned = rossi.json("tune", "-", "--signal", listed_output, *options, stdin=cat.stdout)
    assert tuned["held_out_events"] == 12


@pytest.mark.parametrize(
    ("words", "text", "count", "refusal"),
    [
        (
            ("clue", "--dc=2", "--rhoc=4", "--deltac=2", "--deltao=5"),
            "x,y,layer,weight\n0,0,0,5\n",
            "points",
            "is a ROOT file",
        ),
        (("split",), "cluster,x,y,charge\n0,0,0,9000\n", "clusters", "is a ROOT file"),
        (("simulate", "--force", "--events=1", "--pileup=0", "--hepmc"), None, "events", "HepMC3"),
    ],
    ids=["clue", "split", "simulate"],
)
def test_commands_that_read_text(rossi, words, text, count, refusal):
    text = (
        text or gzip.decompress((ROOT / "test/data/pythia_beauty.hepmc.gz").read_bytes()).decode()
    )
    Path("my data/a text").write_text(text)
    for name in ("-", "file:my data/a text"):
        assert rossi.json(*words, name, "--output=out", "--force", input=text)[count] == 1
    assert refusal in rossi(*words, "my data/x.root", "--output=out", "--force", status=2).stderr

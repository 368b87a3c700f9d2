"""What a person sees: usage, progress, and tables that agree with the JSON."""

import os
import pty
import re
import subprocess
from contextlib import suppress

import mdf
import pytest

CLEAR_LINE = "\r\033[K"


@pytest.fixture(scope="module")
def events(rossi, tmp_path_factory):
    path = tmp_path_factory.mktemp("events") / "events.mdf"
    rossi("simulate", "--process=bs2phiphi", "--events=4", "--pileup=1", "--output", path)
    return path


def at_a_terminal(rossi, *arguments, stdin=b""):
    """What the program draws on standard error, a frame each."""
    screen, terminal = pty.openpty()
    command = [rossi.program, *arguments]
    subprocess.run(command, input=stdin, stdout=subprocess.PIPE, stderr=terminal, check=True)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as file, suppress(OSError):  # which marks its end
        while piece := file.read(4096):
            shown += piece
    return shown.decode().split(CLEAR_LINE)[1:]


def test_replay_draws_a_bar_that_fills_and_is_wiped(rossi, events):
    *frames, last = at_a_terminal(rossi, "replay", events, "--sequence=velo", "--batch=1")
    counts = [re.fullmatch(r"\[=* *\] (\d) events, \d+ a second", frame)[1] for frame in frames]
    assert counts == list("1234") and frames[-1].startswith(f"[{'=' * 30}]") and last == ""


def test_a_pipe_gets_a_count_and_no_bar(rossi, events):
    frames = at_a_terminal(rossi, "replay", "-", "--sequence=velo", stdin=events.read_bytes())
    assert frames[-2].startswith("4 events, ")


def test_simulate_draws_a_bar(rossi):
    frames = at_a_terminal(rossi, "simulate", "--events=2", "--pileup=0", "--output=/dev/null")
    assert frames[-2].startswith(f"[{'=' * 30}] 2 events") and frames[-1] == ""


def test_the_checker_s_table_has_the_figures_of_its_json(rossi, events):
    tracks = rossi.json("replay", events, "--validate")["validation"]["tracks"]
    table = rossi("replay", events, "--validate").stdout
    for kind in ("velo", "long"):
        section = table.split(f"\nTracks: {kind}\n")[1].split("\n\n")[0]
        shares = {name: each["efficiency"] for name, each in tracks[kind]["categories"].items()}
        shares["ghosts"] = tracks[kind]["ghosts"]
        rows = re.findall(r"^  (\S+) +(\d+) / (\d+) +([\d.]+)%", section, re.M)
        shown = {name: (int(count), int(total), float(rate)) for name, count, total, rate in rows}
        assert len(shown) > 3
        for name, share in shares.items():
            if share["total"]:
                expected = (share["count"], share["total"], 100 * share["rate"])
                assert shown[name] == pytest.approx(expected, abs=0.006)
            else:
                assert name not in shown
    assert f" {100 * tracks['long']['momentum']['median_abs']:.3f}%\n" in section


def test_a_damaged_truth_bank_is_named_and_the_rest_are_scored(rossi, events, tmp_path):
    damaged = mdf.read(events)
    damaged[1].of_type(mdf.TRUE_VERTICES)[0].payload += bytes(4)
    command = ("replay", mdf.write(tmp_path / "in.mdf", damaged), "--sequence=velo", "--validate")
    assert "the bank of true vertices is malformed" in rossi(*command, status=1).stderr
    summary = rossi.json(*command, status=1)
    assert (summary["events_in"], summary["damage"], summary["validation"]["events"]) == (4, 1, 3)


def test_the_json_of_simulate_describes_its_file(rossi, tmp_path):
    options = ("--events=2", "--pileup=0.5", "--seed=9", "--output", tmp_path / "out.mdf")
    down = rossi.json("simulate", *options, "--process=d2kpi")
    assert down["bytes_out"] == (tmp_path / "out.mdf").stat().st_size
    expected = {"process": "d2kpi", "events": 2, "run": 9, "pileup": 0.5, "polarity": "down"}
    assert expected.items() <= down.items()
    other = rossi.json("simulate", *options, "--force", "--polarity=up", "--run3-cabling")
    assert other["polarity"] == "up" and other["geometry_id"] != down["geometry_id"]


def test_the_json_of_keys_has_the_public_key_alone(rossi, tmp_path):
    made = rossi.json("keys", tmp_path / "node")
    assert made == {"public_key": (tmp_path / "node.pub").read_text().split()[0]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "Usage: rossi COMMAND"),
        (("simulate",), "--output FILE is required"),
        (("inspect", "velo", "hlt1_pp", "--configuration"), "take one file or sequence"),
        (("replay", "/dev/null", "--geometry=.", "--run3-cabling"), "for the built-in detector"),
        (("feed", "/dev/null", "--bind=ipc://socket", "--format=root"), "is mdf or mep"),
    ],
)
def test_wrong_usage_is_explained(rossi, tmp_path, arguments, message):
    done = rossi(*arguments, status=2, cwd=tmp_path)
    assert message in done.stderr and not done.stdout


def test_a_missing_python_is_named(rossi):
    message = rossi("report", env={"ROSSI_PYTHON": "/no/python"}, status=2).stderr
    assert "cannot run /no/python" in message and "ROSSI_PYTHON" in message


def test_a_summary_that_cannot_be_written_is_an_error(rossi):
    with open("/dev/full", "w") as full:
        command = [rossi.program, "algorithms", "pv_finder"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "cannot write to standard output" in done.stderr


@pytest.mark.parametrize("command", [["algorithms"], ["inspect", "hlt1_pp", "--configuration"]])
def test_a_closed_pipe_is_named_as_the_cause(rossi, command):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [rossi.program, *command], stdout=writer, stderr=subprocess.PIPE, text=True
    )
    os.close(writer)
    assert done.returncode == 2
    assert "Broken pipe" in done.stderr or "its reader has gone" in done.stderr


@pytest.mark.parametrize("command", [["replay"], ["bench", "--repeat=1"]], ids=lambda c: c[0])
def test_summary_fits_a_screen_and_has_no_rows_of_zeros(rossi, events, command):
    rows = rossi(*command, events, "--backend=cpu").stdout.splitlines()
    assert len(rows) <= 25 and "kHz" in rows[-1]
    assert not [row for row in rows if row.startswith("  Hlt1") and row.split()[1] == "0"]


def test_summary_has_the_busiest_lines_with_their_rates(rossi, events):
    lines = rossi.json("replay", events)["lines"]
    rows = re.findall(r"^  (Hlt1\S+) +(\d+) +\S+ +(\S+)$", rossi("replay", events).stdout, re.M)
    busiest = sorted(filter(lines.get, lines), key=lines.get, reverse=True)[:10]
    assert busiest and rows == [(n, str(lines[n]), f"{30000 * lines[n] / 4:.1f}") for n in busiest]


def test_traceback_of_a_sequence_keeps_its_lines(rossi, tmp_path):
    (tmp_path / "my.py").write_text("menu = 1 / 0\n")
    done = rossi("replay", "/dev/null", "--sequence", tmp_path / "my.py", status=2)
    assert "\\n" not in done.stderr and "ZeroDivisionError" in done.stderr.splitlines()[-1]
    assert len(done.stderr.splitlines()) > 1

"""What replay and diff promise, whatever the sequence."""

import resource

import mdf
import pytest
from conftest import read_csv

DUMPS = {
    "velo_hits.csv": "event,lhcbid,x,y,z",
    "velo_tracks.csv": "event,lhcbids",
    "long_tracks.csv": "event,p,pt,charge,lhcbids",
    "pvs.csv": "event,x,y,z,n_tracks",
    "decisions.csv": "event,line",
}


@pytest.fixture(scope="module")
def inputs(samples, geometry):
    return (samples / "minbias_scifi_v6.mdf", *geometry, "--sequence", "passthrough")


def files_of_run(rossi, inputs, folder, *options):
    summary = rossi.json("replay", *inputs, "--output", folder / "out", "--dump", folder, *options)
    return summary, {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def reference(rossi, inputs, tmp_path_factory):
    return files_of_run(rossi, inputs, tmp_path_factory.mktemp("reference"), "--streams", 1)


def test_the_summary_accounts_for_every_event(reference):
    summary, _ = reference
    assert summary["events_in"] == summary["events_accepted"] == 10
    assert summary["events_rejected"] == summary["events_flagged"] == 0
    assert summary["lines"]["Hlt1Passthrough"] == 10 and summary["lines"]["Hlt1Error"] == 0
    assert summary["events_per_second"] > 0 and summary["splits"] == 0


def test_an_accepted_event_keeps_its_banks_and_gains_the_decisions(reference, samples):
    summary, files = reference
    written = [mdf.parse_record(record) for record in mdf.split_records(files["out"])]
    originals = mdf.read(samples / "minbias_scifi_v6.mdf")
    assert len(written) == len(originals)
    for original, event in zip(originals, written):
        assert event.banks[: len(original.banks)] == original.banks
        assert summary["config_id"] in event.of_type(mdf.DECISIONS)[0].words[:2]
    assert b"Hlt1Passthrough" in files["out.yaml"]


def test_dumps_have_the_promised_columns(reference):
    for name, columns in DUMPS.items():
        header, *rows = reference[1][name].decode().splitlines()
        assert header.startswith(columns) and rows


@pytest.mark.parametrize(
    "options",
    ["--streams 2 --batch 1", "--streams 2 --batch 3", "--batch 5", "--memory 3", "--memory 0.01"],
)
def test_streams_batches_and_memory_do_not_change_a_byte(
    rossi, inputs, reference, tmp_path, options
):
    assert files_of_run(rossi, inputs, tmp_path, *options.split())[1] == reference[1]


def test_several_back_ends_share_one_queue(rossi, inputs, reference, tmp_path):
    summary, files = files_of_run(
        rossi, inputs, tmp_path, "--backend", "cpu,cpu-scalar", "--streams", 1, "--batch", 1
    )
    assert summary["backend"].endswith(",cpu-scalar") and summary["streams"] == 2
    assert files == reference[1]


def test_a_small_pool_splits_batches(rossi, inputs, reference, tmp_path):
    summary, files = files_of_run(rossi, inputs, tmp_path, "--memory", 0.7)
    assert summary["splits"] > 0 and files == reference[1]


def test_events_stops_the_replay_early(rossi, inputs):
    assert rossi.json("replay", *inputs, "--events", 7, "--batch", 3)["events_in"] == 7


def test_checksums_are_written_on_request(rossi, inputs, tmp_path):
    rossi("replay", *inputs, "--events", 1, "--checksum", "--output", tmp_path / "out")
    record = (tmp_path / "out").read_bytes()
    assert int.from_bytes(record[12:16], "little") == mdf.checksum(record[16:])


def test_any_table_can_be_dumped(rossi, inputs, tmp_path):
    rossi("replay", *inputs, "--dump", tmp_path, "--dump-table", "pv_finder.pvs")
    table, pvs = read_csv(tmp_path / "pv_finder.pvs.csv"), read_csv(tmp_path / "pvs.csv")
    assert [(row["event"], row["z"]) for row in table] == [(row["event"], row["z"]) for row in pvs]
    refused = rossi("replay", *inputs, "--dump", tmp_path, "--dump-table", "pv_finder.pv", status=2)
    assert "did you mean 'pv_finder.pvs'" in refused.stderr


def test_an_existing_output_needs_force(rossi, inputs, tmp_path):
    output = tmp_path / "out.mdf"
    output.write_text("precious")
    assert "--force" in rossi("replay", *inputs, "--output", output, status=2).stderr
    assert output.read_text() == "precious"
    rossi("replay", *inputs, "--output", output, "--force", "--events", 1)
    assert len(mdf.read(output)) == 1


@pytest.mark.parametrize(
    ("output", "cause"), [("/dev/full", "No space left"), ("/no/such/folder.mdf", "No such file")]
)
def test_an_unwritable_output_is_an_error(rossi, inputs, output, cause):
    message = rossi("replay", *inputs, "--output", output, status=2).stderr
    assert output in message and cause in message


def test_a_failed_write_leaves_only_whole_records(rossi, inputs, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000))

    output = tmp_path / "out.mdf"
    rossi("replay", *inputs, "--batch", 1, "--output", output, status=2, preexec_fn=limit_files)
    assert [event.number for event in mdf.read(output)] == [6001, 6002]


def test_a_run_that_cannot_start_leaves_no_file(rossi, inputs, tmp_path):
    rossi("replay", *inputs, "--backend", "abacus", "--output", tmp_path / "out", status=2)
    rossi("replay", *inputs, "--dump", "/dev/null/x", "--output", tmp_path / "out", status=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("replya x", "did you mean 'replay'"),
        ("replay", "expected FILE"),
        ("replay x --events abc", "whole number, not 'abc'"),
        ("replay x --events -1", "whole number"),
        ("replay x --events 99999999999999999999", "whole number"),
        ("replay x --batch 0", "must be from 1"),
        ("replay x --memory nan", "must be from"),
        ("replay x --stream 2", "did you mean '--streams'"),
        ("replay x --output --json", "--output needs a value"),
        ("replay x --force=no", "takes no value"),
        ("replay x --device 0,,1", "--device needs"),
        ("replay x --polarity left", "down or up"),
        ("bench x --repeat=0", "must be from 1"),
    ],
)
def test_wrong_usage_is_refused_with_its_cause(rossi, arguments, message):
    done = rossi(*arguments.split(), status=2)
    assert message in done.stderr and not done.stdout


def test_every_command_has_help_with_an_example(rossi):
    listed = [line.split()[0] for line in rossi("--help").stdout.splitlines() if line[:2] == "  "]
    assert {"replay", "bench", "diff", "inspect", "algorithms", "devices"} <= set(listed)
    for command in listed:
        assert f"rossi {command}" in rossi(command, "--help").stdout.split("Examples:")[1]


def test_diff_finds_two_back_ends_identical(rossi, inputs):
    summary = rossi.json("diff", *inputs, "--backend", "cpu", "--against", "cpu-scalar")
    assert summary["identical"] and summary["events_in"] == 10

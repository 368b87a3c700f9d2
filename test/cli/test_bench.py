"""What a benchmark reports. No test here depends on how long anything takes."""

import json

import pytest


@pytest.fixture(scope="module")
def inputs(samples, geometry):
    return (samples / "minbias_scifi_v6.mdf", *geometry, "--sequence", "velo", "--backend", "cpu")


@pytest.fixture(scope="module")
def result(rossi, inputs):
    return rossi.json("bench", *inputs, "--events", 30, "--batch", 7, "--repeat", 3, "--streams", 2)


def test_it_counts_what_replay_counts(rossi, inputs, result):
    replayed = rossi.json("replay", *inputs)
    assert result["events_in"] == 30 and result["config_id"] == replayed["config_id"]
    assert result["counts"] == {name: 3 * count for name, count in replayed["counts"].items()}


def test_its_figures_agree_with_each_other(result, inputs):
    rate, spread = result["events_per_second"], result["spread"]
    assert rate == pytest.approx(90 / result["seconds"])
    assert 0 < spread["min"] <= spread["median"] <= spread["max"]
    assert 0 < sum(result["algorithms"].values()) < 2 * result["seconds"]
    body = inputs[0].stat().st_size / 10 - 48
    assert result["input_bytes_per_second"] == pytest.approx(rate * body)


def test_the_peak_of_the_pool_is_what_it_needs(rossi, inputs, result):
    def splits(share):
        megabytes = share * result["peak_pool_bytes"] / 2**20
        return rossi.json(
            "bench", *inputs, "--events", 30, "--batch", 7, "--repeat", 1, "--memory", megabytes
        )["splits"]

    assert splits(1.05) == 0 and splits(0.6) > 0


def test_it_needs_an_event(rossi, tmp_path):
    (tmp_path / "empty.mdf").touch()
    assert "no sound event" in rossi("bench", tmp_path / "empty.mdf", status=2).stderr


def test_a_trace_has_every_algorithm_in_order(rossi, inputs, result, tmp_path):
    rossi("bench", *inputs, "--events", 4, "--repeat", 1, "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [e["name"] for e in events] == [
        "(bank indexing)",
        *result["algorithms"],
        "(fetching candidates)",
        "(output assembly)",
    ]
    for event, following in zip(events, events[1:]):
        assert event["ts"] + event["dur"] == pytest.approx(following["ts"])


def test_two_results_are_set_side_by_side(rossi, result, tmp_path):
    other = {
        **result,
        "repeat": 6,
        "algorithms": {"velo_fit": result["algorithms"]["velo_fit"], "new": 1},
    }
    files = [tmp_path / "a.json", tmp_path / "b.json"]
    for file, content in zip(files, (result, other)):
        file.write_text(json.dumps(content))
    rows = rossi.json("bench", "--compare", *files)
    assert rows["events/s"]["ratio"] == 1 and rows["velo_fit"]["ratio"] == pytest.approx(0.5)
    assert rows["new"]["first"] is None and rows["velo_decode"]["second"] is None
    assert "0.500" in rossi("bench", "--compare", *files).stdout
    files[1].write_text("{}")
    assert "not a result" in rossi("bench", "--compare", *files, status=2).stderr


def test_a_scan_saves_the_profile_that_tuned_takes(rossi, inputs, tmp_path):
    env = {"ROSSI_PROFILES": str(tmp_path / "profiles")}
    assert "bench --scan" in rossi("replay", *inputs, "--tuned", env=env, status=2).stderr
    best = rossi.json("bench", *inputs, "--repeat", 1, "--scan", env=env)
    (path,) = (tmp_path / "profiles").iterdir()
    profile = json.loads(path.read_text())
    assert profile["streams"] == best["streams"] and profile["slice"] in (4, 8)

    path.write_text(json.dumps({**profile, "streams": 3, "slice": 1}))
    tuned = rossi.json("replay", *inputs, "--tuned", env=env)
    assert tuned["streams"] == 3 and tuned["counts"] == best["counts"]
    assert tuned["peak_pool_bytes"] < best["peak_pool_bytes"]
    path.write_text(json.dumps({**profile, "streams": 0}))
    assert "out of range" in rossi("replay", *inputs, "--tuned", env=env, status=2).stderr

"""Histograms, and what the daemon serves over HTTP."""

import json
import os
import re
import shutil
import urllib.error
import urllib.request
from itertools import accumulate

import mdf
import pytest
from conftest import ROOT, read_csv
from daq import small_events, until
from prometheus_client.parser import text_string_to_metric_families
from rossi import histograms

RUN = 6718861
ODD_NAME = 'A<b>"quoted",\\line'
SEQUENCE = f"""
from rossi import Menu, algorithms as alg, reconstruction

menu = Menu()
menu.line({ODD_NAME!r}, alg.all_events().selected)
tracks, pvs = reconstruction.fitted_tracks(), reconstruction.primary_vertices()
pairs = alg.pair_vertices(tracks=tracks, pvs=pvs).vertices
menu.run(alg.pair_scan(name="busca", pairs=pairs, tracks=tracks))
"""


@pytest.fixture(scope="module")
def options(geometry, tmp_path_factory):
    sequence = tmp_path_factory.mktemp("sequence") / "pairs.py"
    sequence.write_text(SEQUENCE)
    return (*geometry, "--sequence", sequence)


@pytest.fixture(scope="module")
def saved(rossi, samples, options, tmp_path_factory):
    folder = tmp_path_factory.mktemp("histograms")
    rossi("replay", samples / "minbias.mdf", *options, "--histograms", folder, "--dump", folder)
    return folder / f"{RUN}.json"


def test_a_histogram_holds_what_was_reconstructed(saved):
    run = histograms.load(saved)
    z, pvs = run.histograms["pv_finder.z"], read_csv(saved.with_name("pvs.csv"))
    bins = list(zip(z.edges, z.edges[1:]))
    assert z.counts == [sum(low <= float(pv["z"]) < high for pv in pvs) for low, high in bins]
    assert run.events == sum(run.histograms["velo_tracking.occupancy"].counts) == 10
    assert run.counters["track_fit.without_pv"] == 0 and run.warning is None


@pytest.mark.parametrize("way", ["--memory 0.5 --streams 2 --batch 8", "--backend simt"])
def test_histograms_do_not_depend_on_how_events_are_run(
    rossi, samples, options, saved, tmp_path, way
):
    shutil.copy(saved, tmp_path)  # a replay replaces it
    rossi(
        "replay",
        "--force",
        samples / "minbias.mdf",
        *options,
        "--histograms",
        tmp_path,
        *way.split(),
        env={"ROSSI_SIMT": "fibres=32,warp=32"},
    )
    assert (tmp_path / saved.name).read_bytes() == saved.read_bytes()


def test_each_run_has_its_file_even_if_it_comes_back(rossi, samples, options, tmp_path):
    events = mdf.read(samples / "minbias.mdf")[:5]
    for event, run in zip(events, (1, 1, 2, 1, 2)):
        event.set_odin(run=run)
    for event in events[1:4]:
        event.banks.append(mdf.Bank(mdf.FRAGMENT_MISSING, 0, 0x3805))
    rossi("replay", mdf.write(tmp_path / "in.mdf", events), *options, "--histograms", tmp_path)
    runs = [histograms.load(tmp_path / f"{run}.json") for run in (1, 2)]
    assert [sum(run.histograms["track_fit.occupancy"].counts) for run in runs] == [3, 2]
    assert [(run.events, run.error_banks) for run in runs] == [(3, {0x3805: 2}), (2, {0x3805: 1})]


def test_the_file_of_a_run_has_its_first_alarm(rossi, samples, geometry, tmp_path):
    collapse = "--sequence=velo", "--set=velo_tracking.max_track_chance=0"
    files = [samples / "minbias.mdf"] * 4
    rossi("replay", *files, *geometry, *collapse, "--histograms", tmp_path, status=1)
    assert "collapsed" in histograms.load(tmp_path / f"{RUN}.json").warning


def monitored_daemon(farm, *options):
    address = farm.tcp().removeprefix("tcp://")
    daemon = farm.running_daemon("--monitor", address, *options)
    return daemon, f"http://{address}"


def idle_feeder(farm):
    """It stays connected and sends nothing, since it waits to read a pipe."""
    pipe = farm.folder / farm.name("pipe")
    os.mkfifo(pipe)
    farm.cleanup.callback(os.close, os.open(pipe, os.O_RDWR))
    return farm.feeder(pipe)


def get(url, **how):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(url, **how), timeout=60) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


def metrics(url):
    families = text_string_to_metric_families(get(f"{url}/metrics")[1])
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


def test_the_daemon_serves_metrics_and_saves_what_replay_saves(farm, samples, options, saved):
    daemon, url = monitored_daemon(farm, *options, "--histograms", farm.folder)
    farm.feeder(samples / "minbias.mdf", "--batch", 4).finish()
    until(lambda: metrics(url).get(("rossi_events_in_total",)) == 10)
    served = metrics(url)
    assert served["rossi_line_accepted_total", ODD_NAME] == 10
    assert served["rossi_rows_total", "velo_decode.hits"] == 20652
    assert served["rossi_state", "RUNNING"] == 1 and served["rossi_collapsed",] == 0
    assert get(f"{url}/health") == (200, "ok\n")
    assert get(f"{url}/other")[0] == 404 and get(url, method="DELETE")[0] == 405
    daemon.terminate()
    assert (farm.folder / saved.name).read_bytes() == saved.read_bytes()


def test_a_killed_daemon_leaves_its_histograms_and_the_next_adds_to_them_once(
    farm, samples, options, saved
):
    file = farm.folder / saved.name

    def daemon_that_has_written(events):
        daemon = farm.running_daemon(*options, "--histograms", farm.folder)
        farm.feeder(samples / "minbias.mdf").finish()
        until(lambda: file.exists() and histograms.load(file).events == events)
        return daemon

    daemon_that_has_written(10).kill()
    assert file.read_bytes() == saved.read_bytes()
    daemon = daemon_that_has_written(20)
    farm.feeder(samples / "minbias.mdf").finish()
    daemon.terminate()
    once, thrice = (histograms.load(path).histograms["pv_finder.z"] for path in (saved, file))
    assert thrice.counts == [3 * count for count in once.counts]


@pytest.mark.parametrize(
    ("address", "cause"), [("0.0.0.0:9100", "--insecure"), ("nine", "expected a port")]
)
def test_a_wrong_address_is_refused(farm, address, cause):
    daemon = farm.daemon("--monitor", address)
    daemon.finish(status=2)
    assert cause in daemon.log


def test_metrics_have_every_histogram_and_the_names_of_sources(farm, samples, options, saved):
    _, url = monitored_daemon(farm, *options, "--reference", saved)
    farm.feeder(samples / "minbias.mdf").finish()
    until(lambda: metrics(url).get(("rossi_events_in_total",)) == 10)
    served, run = metrics(url), histograms.load(saved)
    for name, histogram in run.histograms.items():
        buckets = {
            float(k[2]): n for k, n in served.items() if k[:2] == ("rossi_histogram_bucket", name)
        }
        assert list(buckets)[:-1] == pytest.approx(histogram.edges, abs=1e-6)
        steps = [histogram.below, *histogram.counts, histogram.above]
        assert list(buckets.values()) == list(accumulate(steps))
    scan = run.histograms_2d["busca.mass_by_flight"]
    bins = [n for key, n in served.items() if key[0] == "rossi_histogram_2d_total"]
    assert bins == [n for column in scan.counts for n in column if n] + [scan.outside]
    words = run.histograms["velo_decode.by_source"].counts
    assert served["rossi_source_words_total", "VELO", "velo_clusters:92"] == words[92] > 0
    assert served["rossi_reference_line_share", ODD_NAME] == 1


def test_events_out_are_those_that_were_written(farm):
    """A flagged event is written too, though no line accepts it."""
    _, url = monitored_daemon(farm)
    events = small_events(40)
    for event in events[:7]:
        del event.banks[0]
    farm.feeder(farm.file(events), "--batch", 15).finish()
    until(lambda: metrics(url).get(("rossi_events_in_total",)) == 40)
    served = metrics(url)
    written = sum(len(mdf.read(path)) for path in farm.files())
    assert (
        served["rossi_events_out_total",] == written == served["rossi_events_accepted_total",] + 7
    )


@pytest.mark.parametrize("option", ["--output=", "--route=1="])
def test_ready_needs_running_a_feeder_and_a_folder(farm, option):
    folder = farm.folder / "disk"
    folder.mkdir()
    daemon, url = monitored_daemon(farm, f"{option}{folder}/out.mdf")
    assert get(f"{url}/ready") == (503, "no feeder is connected\n")
    assert metrics(url)["rossi_feeder_connected", "0", farm.input] == 0
    daemon.obey("stop")
    assert get(f"{url}/ready") == (503, "the state is READY\n")
    daemon.obey("start")
    idle_feeder(farm)
    until(lambda: get(f"{url}/ready") == (200, "ok\n"))
    served = metrics(url)
    assert served["rossi_ready",] == served["rossi_feeder_connected", "0", farm.input] == 1
    assert served["rossi_disk_size_bytes",] == shutil.disk_usage(folder).total
    folder.rmdir()
    until(lambda: f"cannot write in {folder}" in get(f"{url}/ready")[1])
    assert get(f"{url}/ready")[0] == 503 and get(f"{url}/health")[0] == 200


def test_ready_needs_a_consumer(farm):
    endpoint = farm.ipc()
    _, url = monitored_daemon(farm, "--output", endpoint)
    idle_feeder(farm)
    until(lambda: get(f"{url}/ready") == (503, "no consumer is connected\n"))
    assert metrics(url)["rossi_consumers",] == 0
    farm.daemon("--input", endpoint, "--output", farm.folder / "second.mdf")
    until(lambda: get(f"{url}/ready")[0] == 200)
    assert metrics(url)["rossi_consumers",] == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"events": 0}, "not the file of a run"),
        ({"histograms": []}, "not the file of a run"),
        ({"lines": None}, "no counts of lines"),
        ({"lines": {"A": "many"}}, "the count of a line"),
        ({"lines": {"A": 6}}, "the count of a line"),
    ],
)
def test_a_wrong_reference_is_refused(farm, change, cause):
    path = farm.folder / "reference.json"
    path.write_text(json.dumps({"format": 1, "events": 5, "histograms": {}, "lines": {}, **change}))
    daemon = farm.daemon("--monitor", farm.tcp().removeprefix("tcp://"), "--reference", path)
    daemon.finish(status=2)
    assert cause in daemon.log and "reference.json" in daemon.log


def test_the_rules_and_the_dashboard_use_only_metrics_that_are_served(farm):
    """packaging/check/farm.py runs them."""
    _, url = monitored_daemon(farm)
    served = set(re.findall(r"# TYPE (\w+)", get(f"{url}/metrics")[1]))
    for name in ("alerts.yml", "dashboard.json"):
        used = re.findall(r"rossi_\w+", (ROOT / "packaging/monitoring" / name).read_text())
        assert used and set(used) <= served | {"rossi_histogram_bucket", "rossi_histogram_count"}

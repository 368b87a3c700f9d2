"""Each alarm names its fault soon, clears after it, and spares a sound run. scripts/alarms.py has
the long forms."""

import json
import shutil

import mdf
import pytest
from daq import record_of, small_events, until
from rossi import Menu, algorithms
from test_monitoring import get, metrics, monitored_daemon

BANKS = {
    "velo": (mdf.VELO_CLUSTERS, mdf.VELO_PIXELS),
    "ut": (mdf.UT,),
    "scifi": (mdf.SCIFI,),
    "muon": (mdf.MUON,),
    "ecal": (mdf.ECAL_PACKED,),
}
HOT_CELLS = ("--events=10", "--fault=hot:ecal,id=1000,id=4000")
QUIET_CROSSINGS = ("--events=60", "--pileup=0")


@pytest.fixture
def alarms(rossi):
    """Those of a replay, by kind and subject. Its status and its messages must agree."""

    def of(*arguments):
        done = rossi("replay", *arguments, "--json", status=None)
        assert done.stdout, done.stderr
        summary = json.loads(done.stdout)
        assert done.returncode == bool(summary["alarms"] or summary["damage"])
        assert all(alarm["message"] in done.stderr for alarm in summary["alarms"])
        return {f"{alarm['kind']} {alarm['subject']}": alarm for alarm in summary["alarms"]}

    return of


@pytest.fixture
def real(samples):
    return mdf.read(samples / "minbias.mdf")


@pytest.fixture
def no_velo(real, tmp_path):
    return mdf.write(tmp_path / "no_velo.mdf", [e.copy().remove(*BANKS["velo"]) for e in real])


@pytest.mark.parametrize("detector", BANKS)
def test_ten_events_show_an_absent_detector(alarms, real, geometry, tmp_path, detector):
    path = mdf.write(tmp_path / "in.mdf", [event.remove(*BANKS[detector]) for event in real])
    assert list(alarms(path, *geometry)) == [f"absent {detector}"]
    assert bool(alarms(path, *geometry, "--sequence=velo")) == (detector == "velo")


def test_super_pixels_stand_in_for_clusters(alarms, real, geometry, tmp_path):
    path = mdf.write(tmp_path / "in.mdf", [event.remove(mdf.VELO_CLUSTERS) for event in real])
    assert not alarms(path, *geometry, "--sequence=velo")


def silence(event, banks):
    event.banks = [bank for bank in event.banks if not any(bank is other for other in banks)]


def send_errors(event, banks):
    for bank in banks:
        bank.type, bank.payload = mdf.FRAGMENT_MISSING, b""


def spoil(event, banks):
    for bank in banks:
        bank.version = 99


def damaged(events, detector, count, damage):
    for event in events:
        damage(event, event.of_type(BANKS[detector][0])[:count])
    return events


@pytest.mark.parametrize(
    ("detector", "tenth", "damage"),
    [
        ("velo", 21, silence),
        ("ut", 18, send_errors),
        ("scifi", 24, spoil),
        ("muon", 2, silence),
        ("ecal", 3, silence),
    ],
)
def test_a_tenth_of_the_sources_is_too_many(
    alarms, real, geometry, tmp_path, detector, tenth, damage
):
    fewer = damaged([event.copy() for event in real], detector, tenth - 1, damage)
    assert not alarms(mdf.write(tmp_path / "fewer.mdf", fewer), *geometry)
    path = mdf.write(tmp_path / "in.mdf", damaged(real, detector, tenth, damage))
    raised = alarms(path, *geometry)
    assert list(raised) == [f"sources {detector}"]
    assert ":0," in raised[f"sources {detector}"]["evidence"]


def test_masked_sources_are_not_missed(alarms, real, geometry, tmp_path):
    path = mdf.write(tmp_path / "in.mdf", damaged(real, "scifi", 30, silence))
    mask = ",".join(f"scifi:{source}" for source in range(30))
    assert not alarms(path, *geometry, f"--set=masked_sources={mask}")


def test_sources_that_send_empty_banks_are_silent(alarms, real, geometry, tmp_path):
    def empty(event, banks):
        for bank in banks:
            bank.payload = bytes(4)

    path = mdf.write(tmp_path / "in.mdf", damaged(real, "velo", 24, empty))
    assert list(alarms(*[path] * 16, *geometry, "--sequence=velo")) == ["sources velo"]


def test_hot_cells_are_named_as_the_mask_takes_them(alarms, simulated, geometry, tmp_path):
    path = simulated(*HOT_CELLS, *geometry)
    raised = alarms(path, *geometry)
    assert list(raised) == ["hot_channel ecal 1000", "hot_channel ecal 4000"]
    folder = shutil.copytree(geometry[1], tmp_path / "geometry")
    folder.chmod(0o755)
    (folder / "masked_channels.txt").write_text("\n".join(a["subject"] for a in raised.values()))
    assert not alarms(path, "--geometry", folder)


def test_a_warm_cell_raises_an_alarm_only_where_it_fires_a_line(alarms, simulated):
    path = simulated(*QUIET_CROSSINGS, "--fault=hot:ecal,id=3000,adc=200")
    assert not alarms(path)
    assert list(alarms(path, "--sequence=hlt1_cosmics")) == ["hot_channel ecal 3000"]


def test_hot_muon_channels_that_make_tracks_are_named(rossi, alarms, tmp_path):
    path = tmp_path / "in.mdf"
    made = rossi.json("simulate", *QUIET_CROSSINGS, "--fault=hot:muon,count=400", "--output", path)
    hot = {f"hot_channel muon {channel}" for channel in made["faults"][0]["ids"]}
    raised = set(alarms(path, "--sequence=hlt1_cosmics"))
    assert raised and raised <= hot


def test_many_flagged_events(alarms, farm):
    def with_every(step):
        events = small_events(500)
        for event in events[::step]:
            event.remove(mdf.ODIN)
        return alarms(farm.file(events), "--sequence", farm.sequence)

    assert list(with_every(10)) == ["flagged bad_odin"] and not with_every(100)


def test_a_line_may_have_a_highest_share(alarms, rossi, farm, tmp_path):
    menu = Menu()
    menu.line("Half", algorithms.all_events().selected, prescale=0.5, max_share=0.25)
    (tmp_path / "menu.yaml").write_text(menu.yaml())
    replay = farm.file(small_events(500)), "--sequence", tmp_path / "menu.yaml"
    assert list(alarms(*replay)) == ["line_share Half"]
    assert not alarms(*replay, "--set=Half.max_share=0.5")
    assert "above 0" in rossi("replay", *replay, "--set=Half.max_share=0", status=2).stderr


@pytest.mark.parametrize(
    ("setting", "stage"),
    [
        ("velo_tracking.max_track_chance=0", "velo_tracks"),
        ("pv_finder.min_tracks=1000", "vertices"),
        ("ut_long_tracks.max_ghost_score=0", "long_tracks"),
    ],
)
def test_the_stage_that_collapses_is_named(alarms, samples, geometry, setting, stage):
    raised = alarms(*[samples / "minbias.mdf"] * 4, *geometry, "--set", setting)
    assert list(raised) == [f"collapse {stage}"]


def test_only_a_sequence_that_needs_the_magnet_misses_it(alarms, simulated):
    path = simulated("--events=50", "--fault=magnet_off")
    assert list(alarms(path)) == ["collapse momenta"]
    assert not alarms(path, "--sequence=hlt1_magnet_off")


def test_an_open_velo_has_no_vertices_to_lose(alarms, simulated):
    assert not alarms(simulated("--events=70", "--fault=open_velo"), "--sequence=velo")


@pytest.mark.parametrize(
    ("move", "subject", "place"),
    [
        ("velo_half,id=1,x=0.1", "velo", "in x"),
        ("velo_half,id=0,y=-1", "velo", "in y"),
        ("scifi_half_layer,id=9,x=0.5", "scifi", "layer 4, at x > 0"),
    ],
)
def test_misalignment_is_found_and_placed(alarms, simulated, move, subject, place):
    alarm = alarms(simulated("--events=40", f"--fault=move:{move}"))[f"misaligned {subject}"]
    assert "rossi calibrate" in alarm["message"] and place in alarm["evidence"]


def test_sound_runs_raise_none(alarms, beauty, simulated, samples, geometry, real, tmp_path):
    assert not alarms(beauty())
    assert not alarms(simulated(*QUIET_CROSSINGS, "--fault=usual_fill", "--all-slots"))
    assert not alarms(*[samples / "minbias.mdf"] * 25, *geometry)
    assert not alarms(samples / "velo_minbias.mdf", *geometry, "--sequence=velo")
    copies = [event.copy().set_odin(event_number=n) for n, event in enumerate(real[:2] * 60)]
    assert not alarms(mdf.write(tmp_path / "in.mdf", copies), *geometry, "--sequence=hlt1_cosmics")


def test_an_alarm_comes_and_goes_at_the_same_events_however_they_are_run(
    rossi, real, geometry, tmp_path
):
    events = [event.copy().set_odin(event_number=n) for n, event in enumerate(real * 10)]
    for event in events:
        event.banks = event.of_type(mdf.ODIN, mdf.VELO_CLUSTERS)
    for event in events[33:45]:
        event.remove(mdf.VELO_CLUSTERS)
    replay = "replay", mdf.write(tmp_path / "in.mdf", events), *geometry, "--sequence=velo"
    (said,) = {rossi(*replay, f"--batch={n}", "--streams=2", status=1).stderr for n in (1, 7, 1000)}
    raised, cleared = said.splitlines()
    assert "event 41: the VELO is absent" in raised and "alarm cleared" in cleared


def test_the_record_keeps_alarms_through_merge_and_distribute(rossi, no_velo, geometry, tmp_path):
    one, spread, merged = (tmp_path / f"{name}.mdf" for name in ("one", "spread", "merged"))
    options = no_velo, no_velo, *geometry, "--sequence=velo", "--keep-all", "--output"
    rossi("replay", *options, one, status=1)
    (alarm,) = record_of(one)["alarms"]
    assert (alarm["run"], alarm["kind"], alarm["subject"]) == (6718861, "absent", "velo")
    assert alarm["message"] in rossi("inspect", one).stdout
    assert alarm["message"] in rossi("merge", one, "--output", merged).stderr
    done = rossi("distribute", *options, spread, "--shards=2", "--workers=1", "--json", status=1)
    assert done.stderr.count(alarm["message"]) == len(json.loads(done.stdout)["alarms"]) == 1
    assert record_of(spread) == record_of(one) and record_of(merged)["alarms"] == [alarm]


def test_a_daemon_is_unhealthy_while_an_alarm_stands(rossi, farm, no_velo, samples, geometry):
    daemon, url = monitored_daemon(farm, *geometry, "--sequence", "velo")
    farm.feeder(no_velo, "--batch", 3).finish()
    until(lambda: "VELO is absent" in get(f"{url}/health")[1])
    assert get(f"{url}/health")[0] == 503 and "VELO is absent" in daemon.log
    assert metrics(url)["rossi_alarm", "absent", "velo"] == metrics(url)["rossi_alarms",] == 1
    assert "VELO is absent" in rossi("ctl", daemon.control, "status").stdout

    farm.feeder(*[samples / "minbias.mdf"] * 6).finish()
    until(lambda: get(f"{url}/health")[0] == 200)
    assert metrics(url)["rossi_alarm", "absent", "velo"] == 0
    daemon.kill()
    assert "VELO is absent" in rossi("inspect", *farm.files()).stdout


def test_the_page_shows_an_alarm(farm, no_velo, geometry, browser):
    browser.get(monitored_daemon(farm, *geometry, "--sequence", "velo")[1])
    farm.feeder(no_velo).finish()
    until(lambda: "VELO is absent" in browser.find_element("id", "alert").text)

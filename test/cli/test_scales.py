"""A line's scales spare the work that only it needs, and change no decision."""

import pytest

MENU = """
from rossi import Menu, objects, reconstruction
from rossi.variables import n_hits, pt, sound

menu = Menu()
gate = objects.events().where(sound).selected
menu.line("Velo", objects.velo_tracks().where(n_hits >= 3), requires=gate, postscale=0.5)
menu.line("Long", objects.tracks().where(pt > 0), requires=gate, prescale=0.25)
"""
EVENTS = 40


@pytest.fixture
def replay(rossi, simulated, tmp_path):
    """Gives the summary and the bytes of the output."""

    def run(*options, more=""):
        (tmp_path / "menu.py").write_text(MENU + more)
        output = tmp_path / "out.mdf"
        summary = rossi.json(
            *("replay", simulated("--events", EVENTS, "--pileup", 3), "--streams", 1, "--force"),
            *("--sequence", tmp_path / "menu.py", "--output", output, *options),
        )
        return summary, output.read_bytes()

    return run


@pytest.mark.parametrize(
    "settings", [[], ["Long.prescale=0"], ["Long.prescale=0.7", "Velo.postscale=0"]]
)
def test_scales_spare_work_and_change_no_byte(replay, tmp_path, settings):
    options = [word for setting in settings for word in ("--set", setting)]
    scaled, output = replay(*options)
    whole, expected = replay(*options, "--dump", tmp_path / "dump")  # which runs everything
    assert output == expected and 0 < scaled["events_accepted"] < EVENTS
    for table in ("velo_tracking.tracks", "scifi_seeding.seeds"):
        assert scaled["counts"][table] < 0.9 * whole["counts"][table]
    for table in ("velo_decode.hits", "scifi_decode.hits"):
        assert scaled["counts"][table] == whole["counts"][table]
    assert (scaled["counts"]["scifi_seeding.seeds"] == 0) == ("Long.prescale=0" in settings)


def test_a_shared_algorithm_runs_where_any_of_its_lines_does(replay):
    def rows(*settings):
        counts = replay(*(word for each in settings for word in ("--set", each)))[0]["counts"]
        return counts["velo_tracking.tracks"], counts["scifi_seeding.seeds"]

    both, only_long, all_velo = rows(), rows("Velo.postscale=0"), rows("Velo.postscale=1")
    assert only_long[0] < both[0] < all_velo[0]
    assert only_long[1] == both[1] == all_velo[1]


def test_a_table_that_is_asked_for_is_made_whatever_the_scales(replay, tmp_path):
    def seeds(*options, **more):
        return replay(*options, **more)[0]["counts"]["scifi_seeding.seeds"]

    unscaled = seeds("--set", "Long.prescale=1")
    assert seeds() < unscaled
    assert seeds(more="menu.run(reconstruction.scifi_seeds())") == unscaled
    assert "unscaled: true" in (tmp_path / "out.mdf.yaml").read_text()
    assert seeds("--tuple", "Long", "--tuple-folder", tmp_path) == unscaled


def test_scales_act_alike_on_a_gpu_and_in_any_batch(replay):
    options = ("--events", 12, "--set", "Velo.postscale=0.2")
    cpu, expected = replay(*options)
    simt, output = replay(*options, "--backend", "simt", "--batch", 5)
    assert output == expected and simt["counts"] == cpu["counts"] and cpu["lines"]["Long"] > 0

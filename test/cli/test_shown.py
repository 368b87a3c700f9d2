"""A sequence can name the tables that --dump and --validate show."""

import pytest
from conftest import read_csv

SEQUENCE = """
from rossi import Menu, algorithms as alg, reconstruction
hits = reconstruction.velo_hits()
few = alg.velo_tracking(name="few", hits=hits, max_seed_kink=0.00001).tracks
usual = alg.velo_tracking(name="usual", hits=hits).tracks
menu = Menu()
menu.run(%s)
menu.show(%s)
"""


@pytest.fixture
def replay(rossi, tmp_path):
    rossi("simulate", "--events=2", "--pileup=3", "--output", tmp_path / "in.mdf")

    def run(made, shown, status=0):
        (tmp_path / "my.py").write_text(SEQUENCE % (made, shown))
        options = ("--sequence", tmp_path / "my.py", "--validate", "--dump", tmp_path, "--force")
        command = ("replay", tmp_path / "in.mdf", *options, "--output", tmp_path / "out")
        return rossi(*command, status=status).stderr if status else rossi.json(*command)

    return run


def test_named_table_is_shown_in_place_of_the_last(replay, tmp_path):
    identifiers, checked = set(), []
    for shown, expected in [("", "usual"), ("few", "few")]:
        summary = replay("few, usual", shown)
        assert (
            len(read_csv(tmp_path / "velo_tracks.csv")) == summary["counts"][f"{expected}.tracks"]
        )
        identifiers.add(summary["config_id"])
        checked.append(summary["validation"]["tracks"]["velo"]["ghosts"]["total"])
    assert checked[1] < checked[0]
    assert len(identifiers) == 1 and "show: [few.tracks]" in (tmp_path / "out.yaml").read_text()


def test_mistakes_are_named(replay):
    assert "only one table of a type" in replay("few, usual", "few, usual", status=2)
    assert "give it to menu.run" in replay("usual", "few", status=2)

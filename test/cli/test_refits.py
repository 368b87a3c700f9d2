"""The fitting scripts that the manual names still run, here on far fewer events."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import BUILD, ROOT

SHORT_TRAINING = """
import network
train = network.train
network.train = lambda *data, **options: train(*data, **{**options, "steps": 200})
"""
RICH_IN_PI0 = """
signal = ("--decay", "B0 -> " + 4 * "(pi0 -> gamma gamma)")
rossi = fit.rossi
fit.rossi = lambda command, *rest: rossi(command, *rest, *signal * (command == "simulate"))
"""
SCRIPTS = {
    "ut_path": ("fit.TRACKS = 1500", ["ut_path"]),
    "ut_tracks": (
        "fit.SAMPLES = [(*sample[:3], 12) for sample in fit.SAMPLES]",
        [
            *("ut_long_network", "ut_long_momentum"),
            *("downstream_network", "downstream_signal", "downstream_detachment"),
        ],
    ),
    "particle_id": (
        "fit.TRAINING = fit.TESTING = [(*fit.TRAINING[0][:2], 5)]",
        ["muon_network", "electron_network"],
    ),
    "ecal_calibration": ("fit.EVENTS = 80" + RICH_IN_PI0, ["ecal_calibration"]),
}


def numbers_of(path):
    lines = [line.partition("#")[0] for line in path.read_text().splitlines()]
    return np.array(" ".join(lines).split(), float)


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_refits_its_constants(tmp_path, script):
    smaller, files = SCRIPTS[script]
    shutil.copytree(ROOT / "constants", tmp_path / "constants")
    done = subprocess.run(
        [sys.executable, "-c", f"{SHORT_TRAINING}import {script} as fit\n{smaller}\nfit.main()"],
        cwd=shutil.copytree(ROOT / "scripts/fit", tmp_path / "scripts/fit"),
        env={**os.environ, "ROSSI_BUILD": str(BUILD), "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    for shipped in (ROOT / "constants").iterdir():
        refitted = tmp_path / "constants" / shipped.name
        assert (refitted.read_text() != shipped.read_text()) == (shipped.stem in files), shipped
        if shipped.stem in files:
            numbers = numbers_of(refitted)
            assert len(numbers) == len(numbers_of(shipped)) and np.isfinite(numbers).all()

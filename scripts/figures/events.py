"""The samples that the figures are measured on."""

from __future__ import annotations

import os
import tempfile
from functools import cache
from pathlib import Path

from processes import rossi

SAMPLES = Path(os.environ["ROSSI_SAMPLES"])
GEOMETRY = ("--geometry", SAMPLES / "geometry")
REAL = (SAMPLES / "minbias_scifi_v6.mdf", *GEOMETRY)
UNSEEN_SEED = 43  # no network or threshold is fitted to it

_scratch = tempfile.TemporaryDirectory()
SCRATCH = Path(_scratch.name)


@cache
def simulated(events: int, *options: object) -> Path:
    path = Path(tempfile.mkdtemp(dir=SCRATCH)) / "events.mdf"
    rossi("simulate", "--events", events, "--seed", UNSEEN_SEED, *options, "--output", path)
    return path

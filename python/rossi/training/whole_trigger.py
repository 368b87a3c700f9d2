"""Runs the standard menu with the old constants and with the new, on the events kept out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from rossi.options import words
from rossi.training.figures import Figure
from rossi.training.rows import replayed
from rossi.training.session import MENU, Session

LINE = "Hlt1TwoTrackMVA"
TABLES = ("ut_long_tracks.tracks", "downstream_tracking.tracks", f"{LINE}.chosen")
# What each figure divides, by what, and its unit.
RATIOS = {
    "true long tracks in an event": ("real long", "events", ""),
    "ghosts among long tracks": ("ghost long", "long", "%"),
    "true downstream tracks in an event": ("real downstream", "events", ""),
    "ghosts among downstream tracks": ("ghost downstream", "downstream", "%"),
    "minimum bias that any line accepts": ("accepted minbias", "minbias", "%"),
    f"minimum bias that {LINE} accepts": ("fired minbias", "minbias", "%"),
    "signal events that any line accepts": ("accepted signal", "signal", "%"),
    f"signal events that {LINE} accepts": ("fired signal", "signal", "%"),
}


def count(session: Session, events: Sequence[str], constants: Sequence[str]) -> Counter[str]:
    options = [f"--sequence={MENU}", *constants, *(f"--dump-table={table}" for table in TABLES)]
    counts: Counter[str] = Counter()
    for chunk in replayed(session, events, options):
        long, downstream, pairs = chunk.tables
        counts["events"] += int(chunk.kept_out.sum())
        for name, tracks in (("long", long), ("downstream", downstream)):
            real = tracks["true_pdg"][chunk.kept_out[tracks.event]] != 0
            counts[name] += len(real)
            counts[f"real {name}"] += int(real.sum())
            counts[f"ghost {name}"] += int((~real).sum())
        fired = np.bincount(pairs.event[pairs["chosen"] > 0], minlength=len(chunk.kept_out)) > 0
        for name, among in (("minbias", ~chunk.has_signal), ("signal", chunk.has_signal)):
            for prefix, passed in (("", True), ("accepted ", chunk.accepted), ("fired ", fired)):
                counts[prefix + name] += int(np.sum(chunk.kept_out & among & passed))
    return counts


def compare(session: Session) -> list[Figure]:
    simulated = session.events.simulated
    usual = [kind for kind in ("minbias", "heavy") if kind in simulated]
    events = session.events.of(*(usual or simulated))
    before = count(session, events, words(session.options, ["constants"]))
    after = count(session, events, session.events.new_constants())
    figures = [
        Figure("minimum-bias events", before["minbias"], after["minbias"], ""),
        Figure("signal events", before["signal"], after["signal"], ""),
    ]
    for what, (part, whole, unit) in RATIOS.items():
        old, new = (side[part] / side[whole] if side[whole] else None for side in (before, after))
        figures.append(Figure(what, old, new, unit))
    return figures

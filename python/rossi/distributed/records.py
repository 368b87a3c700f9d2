"""Adds the run records of shards into the record that one replay would have written."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path

from rossi.running import Json

COUNTS = ("events_in", "events_accepted", "events_rejected", "events_flagged")
CONTENTS = ("size", "records", "checksum")
POLARITIES = ("down", None, "up")


def basis(run: Json) -> tuple[object, ...]:
    """What decided the events. The program keeps a record's entries in this order."""
    hashes = (run["geometry"] or "", run["conditions"] or "")
    return run["run"], run["config_id"], *hashes, POLARITIES.index(run["polarity"]), run["version"]


def add_run(total: Json, run: Json) -> None:
    total.update({key: total[key] + run[key] for key in COUNTS})
    total["lowest_event"] = min(total["lowest_event"], run["lowest_event"])
    total["highest_event"] = max(total["highest_event"], run["highest_event"])
    total["digest"] = f"{(int(total['digest'], 16) + int(run['digest'], 16)) % 2**64:016x}"


def added(parts: Iterable[Path]) -> bytes:
    total: Json = {}
    runs: dict[tuple[object, ...], Json] = {}
    for part in parts:
        record = json.loads(part.read_bytes())
        total = record | {key: total.get(key, 0) + record[key] for key in CONTENTS}
        for run in record["runs"]:
            if runs.setdefault(basis(run), run) is not run:
                add_run(runs[basis(run)], run)
    total["checksum"] %= 2**32
    total["runs"] = [runs[key] for key in sorted(runs)]
    return (json.dumps(total, indent=1, ensure_ascii=False) + "\n").encode()

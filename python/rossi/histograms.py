"""Reads the file of a run that `--histograms DIR` saved."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path

FORMAT = 1


@dataclass(frozen=True)
class Histogram:
    """`matplotlib.pyplot.stairs(h.counts, h.edges)` draws it."""

    help: str
    low: float
    high: float
    counts: list[int]
    below: int
    above: int

    @property
    def edges(self) -> list[float]:
        width = (self.high - self.low) / len(self.counts)
        return [self.low + i * width for i in range(len(self.counts) + 1)]


@dataclass(frozen=True)
class Run:
    run: int
    events: int
    histograms: dict[str, Histogram]
    counters: dict[str, int]
    error_banks: dict[int, int]  # by source ID
    warning: str | None


def load(path: str | os.PathLike[str]) -> Run:
    saved = json.loads(Path(path).read_text(encoding="utf-8"))
    if not isinstance(saved, dict) or saved.get("format") != FORMAT or "histograms" not in saved:
        raise ValueError(f"{os.fspath(path)} is not a file of histograms in format {FORMAT}")
    return Run(
        saved["run"],
        saved["events"],
        {name: Histogram(**fields) for name, fields in saved["histograms"].items()},
        saved["counters"],
        {int(source, 16): count for source, count in saved["error_banks"].items()},
        saved.get("warning"),
    )

"""Reads the file of a run that `--histograms DIR` saved."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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
        return even_edges(self.low, self.high, len(self.counts))


@dataclass(frozen=True)
class Histogram2d:
    """`counts[i][j]` is of the i-th bin in x and the j-th in y, as NumPy's `histogram2d` has it."""

    help: str
    x_edges: list[float]
    y_edges: list[float]
    counts: list[list[int]]
    outside: int


def even_edges(low: float, high: float, bins: int) -> list[float]:
    width = (high - low) / bins
    return [low + i * width for i in range(bins + 1)]


def two_dimensional(saved: dict[str, Any]) -> Histogram2d:
    flat, y_bins = saved["counts"], saved["y_bins"]
    counts = [flat[start : start + y_bins] for start in range(0, len(flat), y_bins)]
    x_edges = even_edges(saved["low"], saved["high"], len(counts))
    y_edges = even_edges(saved["y_low"], saved["y_high"], y_bins)
    return Histogram2d(saved["help"], x_edges, y_edges, counts, saved["below"] + saved["above"])


@dataclass(frozen=True)
class Run:
    run: int
    events: int
    histograms: dict[str, Histogram]
    counters: dict[str, int]
    error_banks: dict[int, int]  # by source ID
    warning: str | None
    histograms_2d: dict[str, Histogram2d] = field(default_factory=dict)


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
        {name: two_dimensional(each) for name, each in saved.get("histograms_2d", {}).items()},
    )

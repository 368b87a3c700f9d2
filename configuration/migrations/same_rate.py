"""Prints the `same_rate` of a retrain step, from dumps of one table on the same minimum bias.

Each pair is a cut on the old score, and the cut on the new one that as many rows pass.
"""

from __future__ import annotations

import argparse
import csv
from pathlib import Path

# The old cuts that get a pair. Scores run from 0 to 1, and cuts crowd towards both ends.
KNOTS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.94, 0.97, 0.99)


def scores(dump: Path, column: str, sign: int, per_event: bool) -> list[float]:
    """Times `sign`, with the best first."""
    best: dict[object, float] = {}
    with dump.open(newline="") as file:
        for number, row in enumerate(csv.DictReader(file)):
            key = (row.get("run"), row["event"]) if per_event else number
            score = sign * float(row[column])
            best[key] = max(score, best.get(key, score))
    return sorted(best.values(), reverse=True)


def same_rate(old: list[float], new: list[float], sign: int) -> dict[float, float]:
    """A knot is left out if no row or every row passes it, or the same as pass the last one."""
    pairs = {0.0: 0.0}
    for knot in KNOTS:
        passing = sum(score > sign * knot for score in old)
        if 0 < passing < len(new):
            cut = float(f"{sign * (new[passing - 1] + new[passing]) / 2:.6g}")
            if max(pairs.values()) < cut < 1:
                pairs[knot] = cut
    return {**pairs, 1.0: 1.0}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="the table's CSV, from the old weights")
    parser.add_argument("new", type=Path, help="and from the new")
    parser.add_argument("column")
    parser.add_argument("--passes", choices=("above", "below"), required=True, help="a cut")
    parser.add_argument("--per-event", action="store_true", help="count events, by their best row")
    options = parser.parse_args()
    sign = 1 if options.passes == "above" else -1
    dumps = (options.old, options.new)
    old, new = (scores(dump, options.column, sign, options.per_event) for dump in dumps)
    print(f"same_rate: {same_rate(old, new, sign)}")


if __name__ == "__main__":
    main()

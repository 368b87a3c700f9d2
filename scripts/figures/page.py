"""Reads and rewrites the tables of a page that stand between `figures:` comments."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE, README = ROOT / "docs/performance.md", ROOT / "README.md"
Table = list[Sequence[object]]  # the header is the first row


def markdown(table: Table) -> str:
    rows = [table[0], ["---"] * len(table[0]), *table[1:]]
    return "".join(
        "|" + "".join(f" {cell} |".replace("  ", " ") for cell in r) + "\n" for r in rows
    )


def locate(page: Path, name: str) -> re.Match[str]:
    found = re.search(rf"<!-- figures: {name} -->\n(.*?)<!-- end -->", page.read_text(), re.S)
    if not found:
        raise SystemExit(f"{page} has no table '{name}'")
    return found


def rewrite(page: Path, name: str, text: str) -> None:
    found = locate(page, name)
    page.write_text(found.string[: found.start(1)] + text + found.string[found.end(1) :])


def cells(name: str) -> dict[str, dict[str, str]]:
    """A table of docs/performance.md, by the first cell of a row and then by column."""
    lines = [line for line in locate(PAGE, name)[1].splitlines() if line.startswith("|")]
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0]: dict(zip(header[1:], row[1:])) for row in rows}


def headline() -> str:
    """The README's table, copied from the page so that the two cannot differ."""
    tracks = cells("tracks")
    backend, rate = next(iter(cells("rate")["`hlt1_pp`"].items()))
    table: Table = [
        ["", "Rossi's `hlt1_pp`", "Allen"],
        [f"events a second on one core, with {backend}", rate, ""],
    ]
    for row in ("long tracks found above 5 GeV", "long ghosts", "primary vertices found"):
        table.append([row, tracks[row]["`hlt1_pp`"], tracks[row]["Allen's best"]])
    return markdown(table)

"""What a stage says of the old constants and the new, on what it kept out of its fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple


class Figure(NamedTuple):
    """A value is None where there is none. With the unit "%", values are fractions."""

    what: str
    before: float | None
    after: float | None
    unit: str = "%"


Fitted = tuple[str, list[Figure]]  # of a stage: the text of its file, and its figures


def cell(value: float | None, unit: str) -> str:
    if value is None:
        return "-"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{100 * value:.3g}%" if unit == "%" else f"{value:.4g} {unit}".rstrip()


def table(title: str, figures: Sequence[Figure]) -> str:
    rows = [(title, "before", "after")]
    rows += [(f"  {f.what}", cell(f.before, f.unit), cell(f.after, f.unit)) for f in figures]
    return "\n".join(f"{what:<60} {before:>15} {after:>15}" for what, before, after in rows)

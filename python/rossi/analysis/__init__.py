"""Reads and studies what the trigger decided. docs/analysis.md is the guide."""

from rossi.errors import require

require("reading the trigger's output", "awkward", "numpy")

"""The standard lines. Each function adds its line to a menu."""

from __future__ import annotations

from rossi import algorithms as alg
from rossi.menu import Menu

PHYSICS_ROUTING_BIT = 14


def passthrough(menu: Menu, prescale: float = 1e-4) -> None:
    """Accepts events whatever they hold."""
    menu.line(
        "Hlt1Passthrough",
        alg.all_events().selected,
        prescale=prescale,
        routing_bits=[PHYSICS_ROUTING_BIT],
    )

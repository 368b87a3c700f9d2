"""hlt1_pp for the highest rate: fewer slow tracks, and no UT or downstream lines."""

from rossi.lines import Setup, proton_menu

menu = proton_menu(Setup(upstream_tracker=False, fast_tracking=True))

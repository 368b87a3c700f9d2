"""hlt1_pp without the upstream tracker."""

from rossi.lines import Setup, proton_menu

menu = proton_menu(Setup(upstream_tracker=False))

"""hlt1_pp without the muon stations."""

from rossi.lines import Setup, proton_menu

menu = proton_menu(Setup(muon_system=False))

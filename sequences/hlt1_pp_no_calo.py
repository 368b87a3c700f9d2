"""hlt1_pp without the calorimeter."""

from rossi.lines import Setup, proton_menu

menu = proton_menu(Setup(calorimeter=False))

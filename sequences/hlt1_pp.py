"""The menu for proton-proton collisions and the gas cell, with no global event cut."""

from rossi.lines import Setup, proton_menu

menu = proton_menu(Setup())

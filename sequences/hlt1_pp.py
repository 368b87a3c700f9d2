"""The menu for proton-proton collisions, with no global event cut."""

from rossi import Menu, lines

menu = Menu()
lines.passthrough(menu)

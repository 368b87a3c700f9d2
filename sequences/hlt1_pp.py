"""The menu for proton-proton collisions, with no global event cut."""

from rossi import Menu, lines, reconstruction

menu = Menu()
menu.run(reconstruction.long_tracks())
lines.passthrough(menu)

"""The full reconstruction, with every event accepted."""

from rossi import Menu, lines, reconstruction

menu = Menu()
menu.run(reconstruction.long_tracks())
lines.passthrough(menu, prescale=1)

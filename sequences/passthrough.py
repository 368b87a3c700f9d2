"""The full reconstruction, with every event accepted."""

from rossi import Menu, lines

menu = Menu()
lines.passthrough(menu, prescale=1)

"""The sequence velo, with the vertices of each half and the offsets between them."""

from rossi import Menu, halves

menu = Menu()
halves.add(menu)

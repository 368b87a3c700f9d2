"""VELO decoding, tracks and primary vertices."""

from rossi import Menu, reconstruction

menu = Menu()
menu.run(reconstruction.primary_vertices())

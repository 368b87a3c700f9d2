"""VELO decoding, tracks and primary vertices."""

from rossi import Menu

menu = Menu()

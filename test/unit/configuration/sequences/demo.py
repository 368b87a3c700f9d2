"""A shipped sequence, as far as the loader's tests can tell."""

from rossi import Menu
from rossi import algorithms as alg

menu = Menu()
menu.line("Demo", alg.demo_filter(points=alg.demo_source().points).selected)

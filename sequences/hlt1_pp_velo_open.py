"""hlt1_pp, with physics lines that also run while the VELO is open."""

from rossi.lines import Setup, proton_menu

menu = proton_menu(Setup(velo_may_be_open=True))

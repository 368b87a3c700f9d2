"""hlt1_pp, and the lines that need reconstruction of their own or that LHCb has left out."""

from rossi.lines import Setup, proton_menu

menu = proton_menu(Setup(extended=True))

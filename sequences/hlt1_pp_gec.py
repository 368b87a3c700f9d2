"""hlt1_pp, with physics lines that skip the busiest events."""

from rossi.lines import Setup, proton_menu

menu = proton_menu(Setup(global_event_cut=True))

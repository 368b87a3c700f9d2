"""For van der Meer scans: hlt1_pp, with every line for beam imaging and none of those scaled."""

from rossi.lines import Setup, proton_menu

menu = proton_menu(Setup(beam_imaging=True))

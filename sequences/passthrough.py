"""The full reconstruction, with every event accepted."""

from rossi import Menu, lines, objects, reconstruction

menu = Menu()
menu.run(
    reconstruction.fitted_tracks(),
    reconstruction.muon_ids(),
    reconstruction.electron_ids(),
    reconstruction.jets(),
    objects.displaced_pairs().table,
    objects.prompt_pairs().table,
    objects.v0_pairs().table,
    objects.downstream_pairs().table,
    lines.Setup().lepton_pairs().table,
)
lines.passthrough(menu, prescale=1)

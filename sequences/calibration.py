"""What `rossi calibrate` looks at: every detector's hits, primary vertices and long tracks."""

from rossi import Menu, reconstruction

menu = Menu()
menu.run(
    reconstruction.primary_vertices(),
    reconstruction.long_tracks(),
    reconstruction.muon_hits(),
    reconstruction.ecal_digits(),
)

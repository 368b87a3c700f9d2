"""Units to multiply by, as in `2 * GeV`. Rossi works in mm, MeV, ns and radians."""

mm = 1.0
um = 1e-3 * mm
cm = 10 * mm
m = 1000 * mm

MeV = 1.0
keV = 1e-3 * MeV
GeV = 1e3 * MeV
TeV = 1e6 * MeV

ns = 1.0
ps = 1e-3 * ns

rad = 1.0
mrad = 1e-3 * rad

"""Masses of particles, from the Particle Data Group's review of 2024."""

from rossi.units import MeV

ELECTRON = 0.511 * MeV
MUON = 105.658 * MeV
PI0 = 134.977 * MeV
PION = 139.570 * MeV
KAON = 493.677 * MeV
K0S = 497.611 * MeV
PROTON = 938.272 * MeV
PHI = 1019.461 * MeV
LAMBDA = 1115.683 * MeV
XI = 1321.71 * MeV
OMEGA = 1672.45 * MeV
D0 = 1864.84 * MeV
D_PLUS = 1869.66 * MeV
DS = 1968.35 * MeV
LAMBDA_C = 2286.46 * MeV
ETA_C = 2984.1 * MeV
JPSI = 3096.900 * MeV
B_PLUS = 5279.41 * MeV
B0 = 5279.72 * MeV
BS = 5366.93 * MeV
LAMBDA_B = 5619.57 * MeV

"""For each line, an event that it accepts and a like one that it rejects.

A case is a function that makes an event, then its argument for the first and for the second.
"""

import mdf
from given_rows import Event
from made_events import (
    collision,
    crossing,
    decay,
    displaced,
    electron,
    in_cell,
    kaon,
    muon,
    photons,
    pion,
    proton,
    rows,
    velo_tracks,
)

# Lower limits than the shipped ones keep the events small.
MAX_PAIRS, MAX_SCIFI_CLUSTERS = 20, 3
K0S, LAMBDA, D0, JPSI = 497.6, 1115.7, 1864.8, 3096.9
SCIFI_ERROR_BANK = 88


def two_body(first, second, *, pt, flight=0, make=collision):
    """As a function of the mass."""
    return lambda mass: make(decay(mass, first, second, flight=flight), pt=pt)


def flying(mass, first, second, *, pt, make=collision):
    """As a function of the flight."""
    return lambda flight: make(decay(mass, first, second, flight=flight), pt=pt)


def charged(mass, lepton, *, pt, flight=0):
    """As a function of the second lepton's charge; the first is positive."""
    return lambda charge: collision(decay(mass, lepton(1), lepton(charge), flight=flight), pt=pt)


def single(particle, make=collision):
    """As a function of the pT."""
    return lambda pt: make(particle, pt=pt)


def tagged(make, flight):
    """As a function of the charge of the one muon that is identified."""
    return lambda q: make(decay(JPSI, muon(q), pion(-q), flight=flight), pt=3000)


def k0s(daughter=pion):
    return decay(K0S, daughter(1), daughter(-1), flight=100)


def lambda0(flight=80):
    return decay(LAMBDA, proton(1), pion(-1), flight=flight)


def d0(flight=8):
    return decay(D0, kaon(-1), pion(1), flight=flight)


HADRONS = {
    # The boundary at 4.6 GeV is IP chi2 = 27.3.
    "TrackMVA": (lambda chi2: collision(displaced(pion(1), chi2), pt=4600), 28, 27),
    "TwoTrackMVA": (flying(3000, kaon(1), kaon(1), pt=6000), 15, 0.2),
    "D2KPi": (two_body(pion(-1), kaon(1), pt=4000, flight=8), D0 + 90, D0 + 110),
    "D2KK": (two_body(kaon(-1), kaon(1), pt=4000, flight=8), D0 - 90, D0 - 110),
    "D2PiPi": (flying(D0, pion(-1), pion(1), pt=4000), 2.1, 1.8),
    "Dst2D0Pi": (two_body(d0(), pion(1), pt=6000), D0 + 145, D0 + 165),
    "Dst2D0PiAlignment": (two_body(d0(), pion(1), pt=6000), D0 + 145, D0 + 165),
    "B2HH": (two_body(pion(-1), pion(1), pt=5000, flight=8), 5280, 4500),
    "DisplacedPhi2KK": (two_body(kaon(-1), kaon(1), pt=3000, flight=40), 1019.5, 1045),
    "HighPtPhi2KK": (single(decay(1019.5, kaon(-1), kaon(1))), 5500, 4000),
    "DiProtonHighMass": (two_body(proton(-1), proton(1), pt=8000), 9400, 8300),
    "KsToPiPi": (two_body(pion(-1), pion(1), pt=1500, flight=100), K0S, 610),
    "KsToPiPiDoubleMuonMisID": (lambda kind: collision(k0s(kind), pt=1500), muon, pion),
    "TwoTrackKs": (single(k0s()), 3550, 3450),
    "TwoKs": (lambda count: collision(*[k0s()] * count, pt=1500), 2, 1),
    "L02PPi": (two_body(proton(1), pion(-1), pt=2000, flight=80), LAMBDA, 1145),
    "LambdaLLDetachedTrack": (flying(2286, lambda0(), pion(1), pt=5000), 5, 1.4),
    "Xi2LambdaPi": (two_body(lambda0(), pion(-1), pt=3000, flight=40), 1321.7, 1360),
    "Omega2LambdaK": (two_body(lambda0(), kaon(-1), pt=3000, flight=30), 1672.5, 1640),
}


def downstream(particle, *, signal=0.9, detachment=0.9):
    tables = collision(particle, pt=1500).tables
    scores = [{"signal": signal, "detachment": detachment}]
    return Event({"downstream_fitted_tracks": tables["fitted_tracks"], "decay_scores": scores})


DOWNSTREAM = {
    "DownstreamKsToPiPi": (lambda score: downstream(k0s(), detachment=score), 0.92, 0.88),
    "DownstreamPromptKsToPiPi": (lambda s: downstream(k0s(), signal=s, detachment=0), 0.6, 0.5),
    "DownstreamLambdaToPPi": (lambda score: downstream(lambda0(), detachment=score), 0.92, 0.88),
    "DownstreamPromptLambdaToPPi": (lambda v0: downstream(v0(), detachment=0), lambda0, k0s),
}


def soft_dimuon(score):
    return collision(decay(250, muon(1), muon(-1, score), flight=40), pt=350, eta=4)


MUONS = {
    "TrackMuonMVA": (lambda s: collision(displaced(muon(1, s), 200), pt=1800), 0.65, 0.55),
    "SingleHighPtMuon": (lambda kind: collision(kind(1), pt=13000), muon, pion),
    "SingleHighPtMuonNoMuID": (single(pion(1)), 13000, 12000),
    "LowPtMuon": (single(displaced(muon(1), 10)), 550, 450),
    "DiMuonHighMass": (two_body(muon(1), muon(-1), pt=2000), 2750, 2650),
    "DiMuonDisplaced": (flying(1000, muon(1), muon(-1), pt=1000), 5, 0.2),
    "DiMuonDisplacedSoftPT": (soft_dimuon, 0.9, 0.85),
    "DiMuonDisplacedSoftPT_SS": (charged(300, muon, pt=700, flight=20), 1, -1),
    "LowPtDiMuon": (charged(600, muon, pt=500), -1, 1),
    "DiMuonNoIP": (charged(1000, muon, pt=2500), -1, 1),
    "DiMuonNoIP_SS": (charged(1000, muon, pt=2500), 1, -1),
    "DiMuonDrellYan": (two_body(muon(1), muon(-1), pt=4000), 5100, 4900),
    "DiMuonDrellYan_SS": (charged(6000, muon, pt=4000), 1, -1),
    "DiMuonDrellYan_VLowMass": (two_body(muon(1), muon(-1), pt=4000), 4900, 5100),
    "DiMuonDrellYan_VLowMass_SS": (charged(4000, muon, pt=4000), 1, -1),
    "DiMuonSoft": (two_body(muon(1), muon(-1), pt=1000, flight=100), K0S, 450),
    "DetJpsiToMuMuPosTagLine": (tagged(collision, 10), 1, -1),
    "DetJpsiToMuMuNegTagLine": (tagged(collision, 10), -1, 1),
}

ELECTRONS = {
    "TrackElectronMVA": (single(displaced(electron(1), 30)), 3400, 3200),
    "SingleHighPtElectron": (lambda kind: collision(kind(1), pt=13000), electron, pion),
    "DiElectronDisplaced": (flying(1500, electron(1), electron(-1), pt=2000), 5, 0.2),
    "DiElectronHighMass": (two_body(electron(1), electron(-1), pt=4000), 8200, 7800),
    "DiElectronHighMass_SS": (charged(9000, electron, pt=4000), 1, -1),
    "DiElectronLowMass_Prompt": (two_body(electron(1), electron(-1), pt=3000), 280, 320),
    "DiElectronLowMass_Prompt_SS": (charged(200, electron, pt=3000), 1, -1),
    "DiElectronLowMass_Displaced": (flying(200, electron(1), electron(-1), pt=3000), 30, 1),
    "DiElectronLowMass_Displaced_SS": (charged(200, electron, pt=3000, flight=30), 1, -1),
    "DiElectronSoft": (two_body(electron(1), electron(-1), pt=1000, flight=100), K0S, 412),
    "MuonElectronDisplaced": (
        lambda kind: collision(decay(2000, muon(1), kind(-1), flight=8), pt=3000),
        electron,
        muon,
    ),
}


def pi0(regions):
    return photons((1000, 70), (1000, -70), et=950, regions=regions)


def jet(pt):
    return rows("jets", pt=1000 * pt)


CALORIMETER = {
    "DiPhotonHighMass": (lambda et: photons((2000, 0), (0, 2000), et=et), 3100, 2950),
    "SingleHighEtCluster": (lambda et: photons((2000, 0), et=et), 21000, 19000),
    **{f"ConeJet{pt}GeV": (jet, pt + 1, pt - 1) for pt in (15, 30, 50, 100)},
    "Pi02GammaGammaInner": (pi0, (2, 2), (2, 1)),
    "Pi02GammaGammaMiddleInnerMixed": (pi0, (2, 1), (1, 1)),
    "Pi02GammaGammaMiddle": (pi0, (1, 1), (0, 1)),
    "Pi02GammaGammaMiddleOuterMixed": (pi0, (0, 1), (0, 2)),
    "Pi02GammaGammaOuter": (lambda n: photons((1000, 70), (1000, -70), et=950, n_pvs=n), 1, 2),
}


def from_z(particle, pt):
    return lambda z: collision(particle, pt=pt, pv_z=z)


GAS_CELL = {
    "SMOG2SingleTrackVeryHighPt": (from_z(pion(1), 5500), -450, -300),
    "SMOG2SingleTrackHighPt": (single(pion(1), in_cell), 3100, 2900),
    "SMOG2D2Kpi": (from_z(d0(), 2000), -450, -550),
    "SMOG22BodyGeneric": (flying(1500, pion(1), pion(-1), pt=2000, make=in_cell), 8, 0.2),
    "SMOG22BodyGenericPrompt": (from_z(decay(2000, pion(1), pion(-1)), 2000), -450, 0),
    "SMOG2etacTopp": (two_body(proton(1), proton(-1), pt=6000, make=in_cell), 2984, 3200),
    "SMOG2KsTopipi": (two_body(pion(1), pion(-1), pt=1500, flight=100, make=in_cell), K0S, 540),
    "SMOG2L0Toppi": (lambda flight: in_cell(lambda0(flight), pt=2000), 80, 15),
    "SMOG2SingleMuon": (lambda chi2: in_cell(muon(1, chi2=chi2), pt=1500), 1.7, 1.9),
    "SMOG2DiMuonHighMass": (two_body(muon(1), muon(-1), pt=1000, make=in_cell), 2750, 2650),
    "SMOG2DisplacedDiMuon": (flying(1000, muon(1), muon(-1), pt=1500, make=in_cell), 20, 0.2),
    "SMOG2JPsiToMuMuTaP_PosTag": (tagged(in_cell, 0), 1, -1),
    "SMOG2JPsiToMuMuTaP_NegTag": (tagged(in_cell, 0), -1, 1),
    "SMOG2MinimumBias": (lambda hits: velo_tracks(1, -450, hits), 12, 11),
    "SMOG2BENoBias": (lambda beams: crossing(crossing_type=beams), 1, 3),
    "SMOG2PassThroughLowMult5": (lambda count: velo_tracks(count, crossing_type=1), 5, 6),
}


def beam_gas(z):
    """As a function of the crossing's type."""
    return lambda beams: velo_tracks(10, z, crossing_type=beams)


BEAM_GAS = {
    "BeamGas": (beam_gas(-320), 1, 3),
    "BGIPseudoPVsNoBeam": (beam_gas(2000), 0, 1),
    "BGIPseudoPVsBeamOne": (beam_gas(0), 1, 2),
    "BGIPseudoPVsBeamTwo": (lambda z: velo_tracks(10, z, crossing_type=2), -2900, -3100),
    "BGIPseudoPVsUpBeamBeam": (lambda count: velo_tracks(count, -800), 10, 9),
    "BGIPseudoPVsDownBeamBeam": (lambda z: velo_tracks(10, z), 270, 230),
    "BGIPseudoPVsIRBeamBeam": (velo_tracks, 28, 27),
}


def vertex(z=0, n_tracks=10, x=0, beams=3):
    found = {"x": x, "z": z, "n_tracks": n_tracks}
    return Event({"primary_vertices": [found]}, {"crossing_type": beams})


BEAM_IMAGING = {
    "BGIPVsCylNoBeam": (lambda beams: vertex(beams=beams), 0, 1),
    "BGIPVsCylBeamOne": (lambda x: vertex(x=x, beams=1), 2.9, 3.1),
    "BGIPVsCylBeamTwo": (lambda count: vertex(n_tracks=count, beams=2), 10, 9),
    "BGIPVsCylUpBeamBeam": (vertex, -260, -240),
    "BGIPVsCylDownBeamBeam": (vertex, 260, 240),
    "BGIPVsCylIRBeamBeam": (lambda count: vertex(n_tracks=count), 28, 27),
    **{
        name: (lambda beams: crossing(crossing_type=beams), own, own ^ 1)
        for own, name in enumerate(("NoBeam", "BeamOne", "BeamTwo", "BothBeams"))
    },
}


def spray(z, count=3, x=6):
    """VELO tracks that leave one point."""
    states = [{"x": x, "z": z, "tx": 0.05 * k, "ty": 0.1} for k in range(count)]
    return Event(velo_tracks(count).tables | {"velo_states": states})


TOMOGRAPHY = {
    "MaterialVertexSeedsDownstreamz": (spray, 310, 290),
    "MaterialVertexSeeds_DWFS": (lambda count: spray(750, count), 3, 2),
    "MaterialVertexSeeds_zIntegrated": (lambda x: spray(0, x=x), 3.6, 3.4),
}

ALIGNMENT = {
    "D2KPiAlignment": (two_body(kaon(-1), pion(1), pt=4000, flight=8), D0 + 50, D0 + 70),
    "DiMuonJpsiMassAlignment": (two_body(muon(1), muon(-1), pt=3000, flight=8), JPSI, 3220),
    "UpsilonAlignment": (two_body(muon(1), muon(-1), pt=3000), 9460, 8900),
    "RICH1Alignment": (lambda phi: collision(pion(1), pt=11000, eta=1.9, phi=phi), -2.5, -2.2),
    "RICH2Alignment": (lambda eta: collision(pion(1), pt=9000, eta=eta, phi=0.6), 2.7, 2.85),
}


def with_banks(banks):
    return Event(banks=banks)


def crowd(tracks):
    return collision(*(pion((-1) ** i) for i in range(tracks)), pt=1500)


def scifi_clusters(count):
    return rows("scifi_hits", count)


def square_clusters(count):
    """A track along the beam, with this many hits that are 2 x 2 pixels."""
    square = (
        3 << 29 | 3 << 23 | 2 << 10 | 2
    )  # the fourth shape with its centroid between four pixels
    words = [square | (column << 12) for column in range(count)]
    tables = {
        "velo_hits": [{"lhcbid": column << 8} for column in range(count)],
        "velo_tracks": [{"n_hits": count, "hits": [*range(count), *[0] * (26 - count)]}],
        "velo_states": [{"tx": 0.01}],
    }
    bank = mdf.Bank(mdf.VELO_CLUSTERS, 3, 0, mdf.table("I", [count, *words]))
    return Event(tables, banks=[bank])


TECHNICAL = {
    "VeloLargeClusters": (square_clusters, 5, 4),
    "ODINLumi": (lambda kind: crossing(event_type=kind), 0x8, 0x4),
    "ODIN1kHzLumi": (lambda n: crossing(event_type=0x8, orbit=n), 3_000_000_031, 3_000_000_032),
    "ODINCalib": (lambda kind: crossing(trigger_type=kind), 7, 6),
    "TAEPassthrough": (lambda flag: crossing(tae_first=flag, tae_central=flag), 1, 0),
    "NonZeroSuppress": (lambda flag: crossing(non_zero_suppressed=flag), 1, 0),
    "ODINNoBias": (lambda kind: crossing(event_type=kind), 0x4, 0x8),
    "VeloMicroBias": (velo_tracks, 1, 0),
    "VeloMicroBiasVeloClosing": (lambda kind: velo_tracks(1, event_type=kind), 0x1, 0),
    "Passthrough": (with_banks, [], [mdf.odin_bank()]),
    "GECPassthrough": (scifi_clusters, MAX_SCIFI_CLUSTERS, MAX_SCIFI_CLUSTERS + 1),
    "ErrorBank": (with_banks, [mdf.Bank(SCIFI_ERROR_BANK, 0, 0, bytes(4))], []),
    "PassthroughLargeEvent": (crowd, 10, 8),
    "Error": (crowd, 10, 8),
}

IONS = {
    "HeavyIonPbPbHadronic": (lambda z: collision(pt=1, pv_z=z), 0, -450),
    "HeavyIonPbSMOGHadronic": (lambda z: collision(pt=1, pv_z=z), -450, 0),
    "HeavyIonPbPbCentral": (scifi_clusters, MAX_SCIFI_CLUSTERS + 1, MAX_SCIFI_CLUSTERS),
    "HeavyIonPbPbHardTrack": (single(pion(1)), 4100, 3900),
    "HeavyIonPbPbUPCMB": (
        lambda count: Event(collision(pion(1), pt=500).tables | velo_tracks(count).tables),
        8,
        9,
    ),
    "HeavyIonPbPbUPCDiMuon": (two_body(muon(1), muon(-1), pt=100), JPSI, 1900),
    "HeavyIonPbPbUPCPhoton": (lambda et: photons((1000, 0), et=et), 900, 700),
    "HeavyIonPbPbUPCDiPhoton": (lambda x: photons((1000, 0), (x, 1), et=1500), -1000, 3000),
}

ACTIVITY = {
    "VeloTrack": (lambda hits: velo_tracks(1, n_hits=hits), 4, 3),
    "StraightSciFiTrack": (lambda bend: rows("scifi_seeds", bend=bend), -1e-7, -1e-6),
    "OneMuonTrackLine": (lambda chi2: rows("muon_stubs", chi2=chi2), 5, 15),
    "EcalCluster": (lambda energy: rows("ecal_clusters", energy=energy), 1100, 900),
}

FAMILIES = (HADRONS, MUONS, ELECTRONS, CALORIMETER, GAS_CELL, BEAM_GAS, ALIGNMENT, TECHNICAL)
CASES = {
    f"Hlt1{name}": (make(accepted), make(rejected))
    for family in (*FAMILIES, DOWNSTREAM, IONS, ACTIVITY, BEAM_IMAGING, TOMOGRAPHY)
    for name, (make, accepted, rejected) in family.items()
}

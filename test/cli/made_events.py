"""Events with one perfectly measured decay, or a few other objects. Units are mm and MeV."""

import math
from dataclasses import dataclass, field

from given_rows import Event

TRACK_VARIANCE, PV_VARIANCE = 0.015**2, 0.01**2
ECAL_Z = 12650


@dataclass
class Particle:
    mass: float
    charge: int = 0
    daughters: tuple = ()
    flight: float = 0
    columns: dict = field(default_factory=dict)  # of its track, or as muon_score and the like


def pion(charge, **columns):
    return Particle(139.570, charge, columns=columns)


def kaon(charge):
    return Particle(493.677, charge)


def proton(charge):
    return Particle(938.272, charge)


def muon(charge, score=0.99, chi2=1):
    return Particle(105.658, charge, columns={"muon": {"is_muon": 1, "score": score, "chi2": chi2}})


def electron(charge, score=0.99):
    return Particle(0.511, charge, columns={"electron": {"is_electron": 1, "score": score}})


def decay(mass, *daughters, flight=0):
    return Particle(mass, daughters=daughters, flight=flight)


def norm(vector):
    return math.hypot(*vector)


def combined(a, u, b=0, v=(0, 0, 0)):
    return [a * x + b * y for x, y in zip(u, v)]


def daughter_momenta(mother, momentum):
    """In the mother's frame they leave at right angles to its flight and to the beam."""
    mass, (m1, m2) = mother.mass, (daughter.mass for daughter in mother.daughters)
    energy = (mass**2 + m1**2 - m2**2) / (2 * mass)
    across = math.sqrt(energy**2 - m1**2) / norm(momentum[:2])
    first = combined(energy / mass, momentum, across, (-momentum[1], momentum[0], 0))
    return first, combined(1, momentum, -1, first)


def track(particle, momentum, origin, pv_z):
    (px, py, pz), p, pt = momentum, norm(momentum), norm(momentum[:2])
    offset = combined(1, origin, -1, (0, 0, pv_z))
    along = sum(x * y for x, y in zip(offset, momentum)) / p
    ip = norm(combined(1, offset, -along / p, momentum))
    return {
        **dict(zip("xyz", origin)),
        **{"tx": px / pz, "ty": py / pz, "p": p, "pt": pt, "charge": particle.charge},
        **{"var_x": TRACK_VARIANCE, "var_y": TRACK_VARIANCE, "var_tx": 1e-8, "var_ty": 1e-8},
        **{"eta": math.asinh(pz / pt), "phi": math.atan2(py, px), "chi2": 10, "ndf": 10},
        **{"pv_z": pv_z, "ip": ip, "ip_chi2": ip**2 / (TRACK_VARIANCE + PV_VARIANCE)},
        **particle.columns,
    }


def tracks(particle, momentum, origin, pv_z):
    end = combined(1, origin, particle.flight / norm(momentum), momentum)
    if not particle.daughters:
        return [track(particle, momentum, end, pv_z)]
    shares = zip(particle.daughters, daughter_momenta(particle, momentum))
    return [row for daughter, share in shares for row in tracks(daughter, share, end, pv_z)]


def pv(z):
    return {"z": z, "var_x": PV_VARIANCE, "var_y": PV_VARIANCE, "var_z": 25 * PV_VARIANCE}


def collision(*particles, pt, eta=3.0, phi=0.0, pv_z=0.0, **odin):
    """The particles leave one primary vertex, each a radian further round the beam."""
    rows = []
    for turn, particle in enumerate(particles):
        momentum = combined(pt, (math.cos(phi + turn), math.sin(phi + turn), math.sinh(eta)))
        rows += tracks(particle, momentum, (0, 0, pv_z), pv_z)
    tables = {
        "primary_vertices": [pv(pv_z)],
        "fitted_tracks": rows,
        "muon_ids": [row.get("muon", {"chi2": 999}) for row in rows],
        "muon_acceptance": [{"misses_stations": row.get("misses_stations", 0)} for row in rows],
        "electron_ids": [{"corrected_pt": row["pt"], **row.get("electron", {})} for row in rows],
    }
    return Event(tables, odin)


def in_cell(*particles, pt):
    return collision(*particles, pt=pt, pv_z=-450, crossing_type=1)


def without_pv(event):
    none = {"pv": -1, "pv_z": -1e9, "ip": -1e9, "ip_chi2": -1e9}
    rows = [row | none for row in event.tables["fitted_tracks"]]
    return Event(event.tables | {"primary_vertices": [], "fitted_tracks": rows}, event.odin)


def displaced(particle, ip_chi2):
    particle.columns["ip_chi2"] = ip_chi2
    return particle


def photons(*places, et, regions=(0, 0), n_pvs=1):
    rows = [
        {"x": x, "y": y, "et": et, "energy": et * norm((x, y, ECAL_Z)) / norm((x, y))}
        | {"seed_share": 0.8, "region": region}
        for (x, y), region in zip(places, regions)
    ]
    tables = {"ecal_clusters": rows, "cluster_matches": [{"track": -1}] * len(rows)}
    return Event(tables | {"primary_vertices": [pv(10 * i) for i in range(n_pvs)]})


def velo_tracks(count, z=0, n_hits=12, **odin):
    rows = {"velo_states": [{"z": z}] * count, "velo_tracks": [{"n_hits": n_hits}] * count}
    return Event(rows | {"velo_hits": [{}]}, odin)


def rows(table, count=1, **columns):
    return Event({table: [columns] * count})


def crossing(**odin):
    return Event(odin=odin)

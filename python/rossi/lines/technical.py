"""Luminosity, calibration, unbiased samples and faults."""

from rossi import algorithms as alg
from rossi import objects, reconstruction
from rossi.candidates import Candidates
from rossi.functions import count
from rossi.lines import routing
from rossi.lines.setup import Setup
from rossi.menu import Menu
from rossi.variables import (
    large_clusters,
    luminosity,
    no_bias,
    non_zero_suppressed,
    orbit_phase,
    sound,
    time_alignment,
    trigger_type,
    velo_open,
)

CALIBRATION_TRIGGER = 7  # of ODIN's trigger types


def passthrough(menu: Menu, prescale: float = 1e-4) -> None:
    """Accepts events whatever they hold."""
    menu.line("Hlt1Passthrough", objects.events().where(sound), prescale=prescale)


def luminosity_counters(setup: Setup) -> Candidates:
    """A line with these as its candidates gives its events an HltLumiSummary bank."""
    ecal = alg.ecal_sums(digits=reconstruction.ecal_digits()).sums if setup.calorimeter else None
    counters = alg.luminosity_counters(
        velo_states=reconstruction.velo_states(),
        pvs=reconstruction.primary_vertices(),
        scifi_hits=reconstruction.scifi_hits(),
        quiet=setup.quiet_events(),
        ecal=ecal,
        muon=alg.muon_occupancy().occupancy if setup.muon_system else None,
        muon_stubs=reconstruction.muon_stubs() if setup.muon_system else None,
        plume=reconstruction.plume_channels(),
    )
    return Candidates(counters.counters)


def add_timing_lines(menu: Menu, setup: Setup) -> None:
    menu.line(
        "Hlt1ODINLumi",
        luminosity_counters(setup),
        requires=objects.events().where(luminosity, name="luminosity_events").selected,
        routing_bits=[routing.LUMINOSITY],
    )
    for name, cuts, bit in (
        ("Hlt1ODIN1kHzLumi", luminosity & (orbit_phase == 1), routing.LUMINOSITY),
        ("Hlt1ODINCalib", trigger_type == CALIBRATION_TRIGGER, routing.CALIBRATION_TRIGGER),
        ("Hlt1TAEPassthrough", time_alignment, routing.TIME_ALIGNMENT),
        ("Hlt1NonZeroSuppress", non_zero_suppressed, routing.UNSUPPRESSED_READOUT),
    ):
        menu.line(name, objects.events().where(cuts), routing_bits=[bit])
    menu.line("Hlt1ODINNoBias", objects.events().where(no_bias))


def add_micro_bias(menu: Menu) -> None:
    active = objects.events().where(count(objects.velo_tracks(), "velo_tracks") >= 1)
    bits = [routing.VELO_ALIGNMENT, routing.VELO_MICRO_BIAS]
    menu.line("Hlt1VeloMicroBias", active.where(~velo_open), postscale=0.001, routing_bits=bits)
    menu.line(
        "Hlt1VeloMicroBiasVeloClosing",
        active.where(velo_open),
        postscale=0.003,
        routing_bits=[routing.VELO_MICRO_BIAS],
    )


def add_large_clusters(menu: Menu, setup: Setup) -> None:
    """A track along the beam that ionises heavily."""
    sizes = alg.velo_cluster_sizes(
        hits=reconstruction.velo_hits(),
        tracks=reconstruction.velo_tracks(),
        states=reconstruction.velo_states(),
    )
    menu.line(
        "Hlt1VeloLargeClusters",
        objects.velo_tracks().beside(sizes=sizes.counts).where(large_clusters >= 5),
        requires=setup.any_crossing(),
        routing_bits=[routing.LARGE_CLUSTERS],
    )


def add_fault_lines(menu: Menu) -> None:
    menu.flag_line("Hlt1ErrorBank", "error_bank", prescale=1e-4, routing_bits=[routing.ERROR_BANK])
    menu.flag_line("Hlt1PassthroughLargeEvent", "oversized", routing_bits=[routing.OVERSIZED])


def add(menu: Menu, setup: Setup) -> None:
    add_timing_lines(menu, setup)
    add_micro_bias(menu)
    add_large_clusters(menu, setup)
    passthrough(menu)
    menu.line("Hlt1GECPassthrough", setup.quiet_events(), prescale=1e-4)
    add_fault_lines(menu)

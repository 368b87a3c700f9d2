"""The report finds each line's mass, fits real peaks, and invents none."""

import numpy as np
import pytest
from rossi import masses, running
from rossi.analysis import hypotheses, plots, spectra, tallies
from rossi.analysis.verdicts import Aim
from rossi.sampling.pipeline import Trigger, tally_part
from rossi.sampling.samples import Simulated


def spectrum_of(*samples):
    spectrum = spectra.Spectrum(5)
    for value in np.concatenate(samples):
        spectrum.add(value)
    return spectrum


def test_a_fit_of_true_decays_has_honest_errors():
    random, pulls = np.random.default_rng(1), []
    for _ in range(40):
        tails = random.uniform(1700, 2000, 10)
        peak = spectra.fit_true_decays(spectrum_of(random.normal(1865, 9, 300), tails))
        pulls.append(np.array([peak.mean - 1865, peak.sigma - 9]) / peak.errors()[:2])
    assert abs(np.mean(pulls, axis=0)).max() < 0.6 and 0.7 < np.std(pulls) < 1.3


def test_a_peak_is_told_from_the_background_under_it():
    random = np.random.default_rng(2)
    background = 2700 + random.exponential(900, 3000)
    peak = spectra.search_for_peak(spectrum_of(random.normal(3097, 14, 200), background))
    found = np.array([peak.mean, peak.sigma, peak.entries])
    assert (abs(found - [3097, 14, 200]) < 3 * np.array(peak.errors())).all()


@pytest.mark.parametrize("count", [12, 150, 20_000])
def test_a_smooth_background_has_no_peak(count):
    random = np.random.default_rng(count)
    for shape in (random.random(count), random.exponential(1, count), random.gamma(3, 1, count)):
        assert spectra.search_for_peak(spectrum_of(1000 + 200 * shape)) is None


def test_one_value_many_times_is_no_trouble():
    same = spectrum_of(np.full(30, 500.0))
    assert spectra.search_for_peak(same) is None
    assert spectra.fit_true_decays(same).mean == pytest.approx(500)


def test_the_standard_menu_s_lines_have_their_own_hypotheses():
    configuration = running.configuration("hlt1_pp")
    found = hypotheses.line_hypotheses(configuration)
    by_name = {line["name"]: found.get(n) for n, line in enumerate(configuration["lines"])}
    expected = {
        "Hlt1D2KPi": "m(Kπ) or m(πK)",
        "Hlt1D2PiPi": "m(ππ)",
        "Hlt1DisplacedPhi2KK": "m(KK)",
        "Hlt1Dst2D0Pi": "m(D⁰π)",
        "Hlt1Xi2LambdaPi": "m(Λπ)",
        "Hlt1DiMuonHighMass": "m(μμ)",
        "Hlt1DiElectronHighMass": "m(ee)",
        "Hlt1DiPhotonHighMass": "m(γγ)",
    }
    assert {name: by_name[name].label() for name in expected} == expected
    assert by_name["Hlt1D2KPi"].window == pytest.approx((masses.D0 - 100, masses.D0 + 100))
    assert by_name["Hlt1TrackMVA"] is by_name["Hlt1TwoTrackMVA"] is None


def test_true_decays_of_four_bodies_peak_apart_from_the_rest(tmp_path):
    """The line has no window, and takes the pions for the kaons just as gladly."""
    decay, label, mass = "Bs0 -> (phi -> K+ K-) pi+ pi-", "m(KKππ)", masses.BS
    (tmp_path / "my.py").write_text(
        "from rossi import Menu, objects, decays, variables as v\n"
        "tracks = objects.tracks().where(v.pt > 250, v.ip_chi2 > 4)\n"
        "menu = Menu()\n"
        f"menu.line('Mine', decays.combine({decay!r}, tracks, max_doca=0.2, max_chi2=20))\n"
    )
    configuration = running.configuration(tmp_path / "my.py")
    own = hypotheses.line_hypotheses(configuration)
    part = Simulated("", ["--decay", decay, "--pileup=0"], 150).beginning(150)
    tally, _ = tally_part(Trigger.of(configuration, []), tallies.SignalTally(own, Aim()), part)
    assert own[0].label() == label and tally.chains.text() == decay.replace("->", "→")
    whole = tally.masses[0, tallies.WHOLE]
    peak = spectra.fit_true_decays(whole)
    assert peak.mean == pytest.approx(mass, abs=20) and peak.sigma < 45
    assert len(whole) < len(tally.masses[0, tallies.PARTIAL])
    assert tally.masses[0, tallies.BACKGROUND].quantiles(0.5)[0] < mass - 500


def test_lines_that_are_drawn_together_differ_in_colour():
    size = len(plots.PALETTE)
    colours = plots.colours_of([1, 1 + size, 1 + 2 * size, *range(100)])
    assert len({colours[1], colours[1 + size], colours[1 + 2 * size]}) == 3
    assert plots.colours_of([3, 1, 0, 2]) == plots.colours_of(range(4))

"""Reports, tuning and studies give the figure that they name, and none where there is none."""

import json
import math

import hepmc_records as records
import numpy as np
import pytest
import uproot
from conftest import read_csv
from rossi import masses, read, trigger
from rossi.analysis import export, studies

LINES = """
from rossi import Menu, algorithms, objects
from rossi.functions import both, mass_as, near
from rossi.masses import D0, KAON, PION
from rossi.variables import charge, ip_chi2, pt
menu = Menu()
menu.line("=1+1", objects.tracks().where(pt > 1500, ip_chi2 > 9))
menu.line("Track", objects.tracks().where(pt > 1500))
menu.line("Pair[2]", objects.displaced_pairs().where(charge == 0, both(ip_chi2 > 4)))
menu.line("Photons", objects.photon_pairs(min_et=1000, min_seed_share=0.3, max_mass=7000))
menu.line("Random", algorithms.all_events().selected, prescale=0.2)
"""
SEQUENCE = ("--sequence", "my.py")


@pytest.fixture(scope="module")
def folder(rossi, tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    (folder / "my.py").write_text(LINES)
    beauty = records.event(records.collision(records.b_to_k_pi()))
    (folder / "b.hepmc").write_text(records.listing(beauty * 20))
    for name, options in {
        "minbias": ("--events", 90, "--pileup", 1),
        "unnamed": ("--hepmc", "b.hepmc", "--pileup", 0),
        "named": ("--hepmc", "b.hepmc", "--pileup", 0, "--signal", "B0"),
        "photons": ("--process", "bs2gammagamma", "--events", 40, "--pileup", 1),
        "tau": ("--decay", "tau- -> mu- mu+ mu-", "--events", 40, "--pileup", 3),
    }.items():
        rossi("simulate", *options, "--output", f"{name}.mdf", cwd=folder)
    rossi("replay", "minbias.mdf", *SEQUENCE, "--output", "kept.mdf", cwd=folder)
    return folder


@pytest.fixture
def report(rossi, folder, tmp_path):
    def run(*words):
        outputs = ("--output", tmp_path / "page", "--csv", tmp_path / "rates.csv", "--force")
        result = rossi.json("report", *words, *SEQUENCE, *outputs, cwd=folder)
        return result, (tmp_path / "page").read_text(), read_csv(tmp_path / "rates.csv")

    return run


@pytest.fixture
def tune(rossi, folder):
    def run(signal, threshold, *words, background="minbias.mdf", status=0):
        line = threshold.split(".")[0]
        words += ("--signal", signal, "--threshold", threshold, "--line", line, "--budget", 29999)
        words = ("--over=all", *words)
        return rossi("tune", background, *words, *SEQUENCE, status=status, cwd=folder)

    return run


@pytest.fixture(scope="module")
def tau(folder):
    return trigger(folder / "tau.mdf", folder / "my.py")


def test_tos_needs_a_signal_and_candidates_to_match(folder, report):
    signals = [f"--signal={name}.mdf" for name in ("unnamed", "named", "photons")]
    result, page, _ = report("minbias.mdf", *signals, "--over=all")
    unnamed, named, photons = result["signals"].values()
    assert unnamed["efficiency"] == named["efficiency"] > 0.8 and named["tos_efficiency"] > 0.8
    assert {own["tos_efficiency"] for own in [unnamed, *unnamed["lines"].values()]} == {None}
    assert "rossi simulate --signal" in page and "<td>–</td><td>–</td>" in page.split("<h3>")[1]
    assert named["lines"]["Random"]["tos_efficiency"] is None
    own = photons["lines"]["Photons"]
    assert own["efficiency"] > own["tos_efficiency"] > 0.2, "half the photons miss the ECal"
    with pytest.raises(ValueError, match="no particle as the signal"):
        studies.tos(trigger(folder / "unnamed.mdf", folder / "my.py"))


def test_clusters_of_another_events_photons_are_not_tos(folder):
    events = trigger(folder / "photons.mdf", folder / "my.py")
    assert np.isfinite(studies.true_pt(events)).all()
    events["signal"] = events.signal[::-1]
    assert not studies.tos(events, "Photons").any()


def test_accepted_events_alone_give_no_rate_and_no_efficiency(folder, report, tune):
    result, page, rows = report("minbias.mdf", "kept.mdf", "--signal", "kept.mdf")
    assert result["total"]["khz"] is None and result["total"]["gb_per_s"] is None
    assert result["signals"]["kept.mdf"]["efficiency"] is None
    assert {row["khz"] for row in rows} == {""} and "gives no rate" in page and " ± " not in page
    done = tune("named.mdf", "Track.min_pt=500:2000:4", background="kept.mdf", status=2)
    assert "only events that a trigger accepted" in done.stderr
    for events in (read(folder / "kept.mdf"), trigger(folder / "kept.mdf", folder / "my.py")):
        with pytest.raises(ValueError, match="no rate"):
            studies.rate(events[:5])


def test_files_that_kept_all_events_or_a_random_few_give_rates(rossi, folder, report, tmp_path):
    expected = studies.rate(trigger(folder / "minbias.mdf", folder / "my.py")).khz
    for name, options in {
        "all": (*SEQUENCE, "--keep-all"),
        "through": ("--sequence=passthrough",),
    }.items():
        rossi("replay", "minbias.mdf", *options, "--output", tmp_path / name, cwd=folder)
        assert studies.rate(trigger(tmp_path / name, folder / "my.py")).khz == expected
    assert studies.rate(read(tmp_path / "all")).khz == expected
    assert report("kept.mdf", "--unbiased")[0]["total"]["khz"] == 30000


def test_a_name_is_no_formula_and_no_array(report, tau, tmp_path):
    assert report("minbias.mdf", "--events", 3)[2][0]["line"] == "'=1+1"
    export.to_root(tau, tmp_path / "a.root")
    with uproot.open(tmp_path / "a.root") as file:
        assert file["decisions"]["Pair(2)"].array().tolist() == tau.decisions["Pair[2]"].tolist()


def test_a_newline_in_a_path_does_not_split_a_message(rossi, folder, tmp_path):
    (tmp_path / "a\nb").touch()
    done = rossi("report", "minbias.mdf", "--output", tmp_path / "a\nb", status=2, cwd=folder)
    assert done.stderr.count("\n") == 1 and r"a\nb exists" in done.stderr


def test_tuning_maximises_tos_and_says_so(folder, tune):
    """Pile-up fires the line more often than the soft muons do."""

    def efficiency(how, cut):
        options = ("--set", f"Track.min_pt={cut}")
        return how(trigger(folder / "tau.mdf", folder / "my.py", *options), "Track").mean()

    text = tune("tau.mdf", "Track.min_pt=1000:2000:2").stdout
    tos, accepted = efficiency(studies.tos, 1000), efficiency(studies.accepted, 1000)
    assert f"TOS efficiency for tau.mdf: {tos:.1%}" in text and tos < accepted - 0.1
    assert (
        f"{accepted:.1%}"
        in tune("tau.mdf", "Track.min_pt=1000:2000:2", "--maximise=accepted").stdout
    )


def test_report_and_tune_give_the_efficiencies_of_one_particle(folder, report, tune, tau):
    aim = ("--particle=mu-", "--over=reconstructible")
    expected = studies.efficiencies(tau, "Track", particle="mu-")
    result, page, _ = report("minbias.mdf", "--signal=tau.mdf", *aim)
    own = result["signals"]["tau.mdf"]
    assert own["lines"]["Track"]["tos_efficiency"] == expected.tos.value
    assert own["denominator"] == {"over": "reconstructible", "events": expected.tos.total}
    assert expected.tos.total > studies.efficiencies(tau).tos.total and "For mu-." in page
    done = tune("tau.mdf", "Track.min_pt=1500:9000:2", "--maximise=tis", "--json", *aim)
    assert json.loads(done.stdout)["efficiencies"] == {"tau.mdf": expected.tis.value}
    done = tune("tau.mdf", "Track.min_pt=1500:9000:2", "--particle=D0", status=2)
    assert "tau.mdf: the signal's chain has no 'D0'" in done.stderr


def test_tuning_does_not_loosen_a_cut_for_the_rest_of_the_event(rossi, folder, tune):
    """The signal goes backwards, so only the collision's pions can fire the line."""
    pions = records.final(211, 1, 1, -20), records.final(-211, 1, -1, -20)
    event = records.event(records.collision(records.decay(421, *pions, flight=1)))
    (folder / "back.hepmc").write_text(records.listing(event * 5))
    rossi(
        "simulate", "--hepmc=back.hepmc", "--signal=D0", "--pileup=0", "--output=back", cwd=folder
    )
    assert "Track.min_pt=2000\n" in tune("back", "Track.min_pt=800:2000:2").stdout


def test_tos_is_whole_when_the_variants_overflow_a_report(rossi, folder, tune):
    """Each of 400 lines takes all the tracks of 20 collisions."""
    options = ("--hepmc=b.hepmc", "--signal=B0", "--pileup=20", "--events=1")
    rossi("simulate", *options, "--output=busy.mdf", cwd=folder)
    done = tune("busy.mdf", "Track.min_pt=0:1:400", "--input-rate=1", "--events=3", "--json")
    assert json.loads(done.stdout)["efficiencies"] == {"busy.mdf": 1}


@pytest.mark.parametrize(
    ("signal", "threshold", "message"),
    [
        ("unnamed.mdf", "Track.min_pt=500:2000:4", "no particle as the signal"),
        ("named.mdf", "Random.prescale=0:0.5:3", "no tracks or clusters"),
    ],
)
def test_tuning_without_tos_is_refused(tune, signal, threshold, message):
    done = tune(signal, threshold, status=2)
    assert message in done.stderr and "--maximise accepted" in done.stderr


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_mass_needs_one_for_each_track(tau, count):
    with pytest.raises(ValueError, match=f"have 2, not {count}"):
        studies.mass(studies.candidates(tau, "Pair[2]"), *[masses.PION] * count)


def test_true_pt_and_lifetime_are_those_of_any_signal(tau):
    whole = [e for e in tau.tolist() if sum(abs(p["pdg"]) == 13 for p in e["signal"]) == 3]
    expected = {
        e["event"]: abs(
            sum(p["pt"] * np.exp(1j * p["phi"]) for p in e["signal"] if abs(p["pdg"]) == 13)
        )
        for e in whole
    }
    found = dict(zip(tau.event.tolist(), studies.true_pt(tau)))
    assert len(expected) > 20
    assert {number: found[number] for number in expected} == pytest.approx(expected, abs=0.1)
    assert math.isclose(np.nanmean(studies.true_lifetime(tau)), 0.29, rel_tol=0.4)

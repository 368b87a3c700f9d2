"""TOS, TIS and their denominators; the truth in tuples; the signal's cut flows; exported tuples."""

import math
import struct

import awkward as ak
import mdf
import numpy as np
import pyarrow.parquet
import pytest
import uproot
from conftest import read_csv
from rossi import read_tuple, trigger
from rossi.analysis import export, studies, tuples
from test_simulate import particles

LINES = """
from rossi import Menu, algorithms, objects
from rossi.decays import combine
from rossi.functions import mass_as, near
from rossi.masses import JPSI, MUON
from rossi.variables import charge, et, is_muon, pt
menu = Menu()
hard = objects.tracks().where(pt > 1500, name="hard")
muons = hard.where(is_muon, name="muons")
pairs = objects.pairs(muons, max_doca=1)
menu.line("Dimuon", pairs.where(charge == 0, near(mass_as(MUON, MUON), JPSI, 150)))
menu.line("Track", objects.tracks().where(pt > 500))
menu.line("Pair", objects.pairs(objects.tracks().where(pt > 500), max_doca=0.2).where(charge == 0))
menu.line("Cluster", objects.clusters().where(et > 1500))
menu.line("Photons", objects.photon_pairs(min_et=1000, min_seed_share=0.3, max_mass=50000))
kaons = objects.tracks().where(pt > 300, name="kaons")
soft_muons = objects.tracks().where(is_muon, name="soft_muons")
jpsi = combine("J/psi -> mu+ mu-", soft_muons, max_doca=1, min_mass=2900, max_mass=3300)
bs = combine("Bs0 -> J/psi K+ K-", jpsi, kaons, kaons, max_doca=1, min_mass=5000, max_mass=5700)
menu.line("Bs", bs.where(pt > 2000))
menu.line("Random", algorithms.all_events().selected)
"""
DECAYS = {
    "bs": "Bs0 -> (J/psi -> mu+ mu-) (phi -> K+ K-)",
    "neutral": "X[mass=20GeV] -> (pi0 -> gamma gamma) gamma",
    "electrons": "B+ -> K+ (chi[mass=3GeV] -> e+ e-)",
}
TUPLES = [f"--tuple={line}" for line in ("Bs", "Dimuon", "Track", "Pair", "Cluster", "Photons")]


class Sample:
    def __init__(self, rossi, path, folder):
        self.path, self.folder = path, folder
        (folder / "my.py").write_text(LINES)
        rossi.replay_made_up(
            path, "--sequence", folder / "my.py", *TUPLES, "--tuple-folder", folder
        )
        self.events = trigger(path, folder / "my.py")

    def rows(self, line):
        return read_tuple(self.folder / f"{line}.csv")

    def events_with(self, rows):
        return np.isin(self.events.event.to_numpy(), rows.event.to_numpy())


def sample_fixture(name):
    @pytest.fixture(scope="module", name=name)
    def sample(rossi, simulated, tmp_path_factory):
        path = simulated("--decay", DECAYS[name], "--events", 70, "--pileup", 0.5)
        return Sample(rossi, path, tmp_path_factory.mktemp(name))

    return sample


_bs, _neutral, _electrons = map(sample_fixture, DECAYS)


def test_denominators_are_those_of_the_listed_daughters(bs):
    def expected(mothers, count, holds):
        daughters = (
            [p for p in particles(event) if p.signal and p.mother_pdg in mothers]
            for event in mdf.read(bs.path)
        )
        return [sum(map(holds, each)) == count for each in daughters]

    whole = studies.denominator(bs.events)
    assert whole.tolist() == expected((443, 333), 4, lambda p: p.long or p.down)
    dimuon = studies.denominator(bs.events, "long", particle="J/psi")
    assert dimuon.tolist() == expected((443,), 2, lambda p: p.long)
    assert 5 < whole.sum() < dimuon.sum() < studies.denominator(bs.events, "all").sum() == 70
    muons = bs.events.decay[abs(bs.events.decay.pdg) == 13]
    inside = ak.all((muons.eta > 2) & (muons.eta < 5), axis=1)
    assert studies.denominator(bs.events, "acceptance", particle=443).tolist() == inside.tolist()
    with pytest.raises(ValueError, match="did you mean 'long'"):
        studies.denominator(bs.events, "lng")


def test_a_line_on_one_daughter_is_independent_of_the_other(bs):
    tos = studies.tos(bs.events, "Dimuon", particle="J/psi")
    assert tos.sum() > 5 and not (tos & ~studies.tos(bs.events, "Dimuon")).any()
    assert not studies.tos(bs.events, "Dimuon", particle="phi").any()
    assert not studies.tos(bs.events, "Dimuon", particle="J/psi -> mu+").any()
    assert studies.tis(bs.events, "Dimuon", particle="phi")[tos].mean() > 0.8
    assert studies.tis(bs.events, "Dimuon").sum() < 3
    for name in (443, "443", "J/psi(1S)", "B_s~0 -> J/psi"):
        assert (studies.tos(bs.events, "Dimuon", particle=name) == tos).all()
    with pytest.raises(ValueError, match=r"no 'D0'.* Bs~?0, J/psi, phi"):
        studies.tos(bs.events, particle="D0")


def test_efficiencies_are_of_reconstructible_decays(bs):
    counted = studies.denominator(bs.events)
    masks = (how(bs.events, "Track") for how in (studies.accepted, studies.tos, studies.tis))
    found = studies.efficiencies(bs.events, "Track")
    expected = [studies.Fraction((mask & counted).sum(), counted.sum()) for mask in masks]
    assert [found.decision, found.tos, found.tis] == expected
    assert found.tis.passed <= found.tistos.total <= counted.sum() and "TOS if TIS" in str(found)
    assert studies.efficiencies(bs.events, "Track", over="all").tos.total == 70
    blind = studies.efficiencies(bs.events, "Random")
    assert (blind.decision.value, blind.tos, blind.tis) == (1, None, None)


VELO, UT, SCIFI = ([code << 28 | hit for hit in range(10)] for code in (2, 3, 5))


@pytest.mark.parametrize(
    ("pdg", "own", "secondary", "verdict"),
    [
        (211, VELO[:7] + SCIFI[:7], [], "TOS"),
        (211, VELO[:6] + UT + SCIFI, [], "neither"),
        (211, SCIFI[:1], [], "neither"),
        (211, UT, [], "TIS"),
        (211, [], VELO + SCIFI, "neither"),
        (22, [], VELO + SCIFI, "TOS"),
    ],
)
def test_a_track_goes_by_its_shares_in_the_velo_and_the_scifi(pdg, own, secondary, verdict):
    signal = studies.TrueSignal(
        [{"pdg": pdg, "lhcbids": own, "secondary_lhcbids": secondary, "showers": []}]
    )
    track = {"tracks": [{"lhcbids": VELO + UT + SCIFI}], "clusters": []}
    assert (signal.makes(track), signal.is_independent_of(track)) == (
        verdict == "TOS",
        verdict == "TIS",
    )


def test_truth_without_a_chain_gives_nearly_the_same(bs, tmp_path):
    """As LHCb's has none."""
    mdf.write(tmp_path / "lhcb.mdf", [e.remove(mdf.TRUE_CHAIN) for e in mdf.read(bs.path)])
    events = trigger(tmp_path / "lhcb.mdf", bs.folder / "my.py")
    for particle in (None, "J/psi", "phi"):
        known, inferred = (studies.denominator(e, particle=particle) for e in (bs.events, events))
        assert (known <= inferred).all() and inferred.sum() < 1.25 * known.sum()
        known, inferred = (studies.tos(e, "Pair", particle=particle) for e in (bs.events, events))
        assert (known == inferred).all() and known.any()


@pytest.mark.parametrize(("at", "cause"), [(0, "its counts"), (20, "particle 0 is impossible")])
def test_a_damaged_chain_is_reported(rossi, bs, tmp_path, at, cause):
    event = mdf.read(bs.path)[0]
    (bank,) = event.of_type(mdf.TRUE_CHAIN)
    bank.payload = bank.payload[:at] + struct.pack("<I", 1000) + bank.payload[at + 4 :]
    path = mdf.write(tmp_path / "damaged.mdf", [event])
    assert cause in rossi("inspect", path, "--truth", status=1).stderr


def test_clusters_are_matched_to_photons_and_to_merged_pions(neutral):
    rows = neutral.rows("Cluster")
    rows = rows[(rows.chosen == 1) & (rows.true_signal == 1)]
    for pdg in (22, 111):
        own = rows[rows.true_pdg == pdg]
        assert len(own) > 8 and np.median(own.energy / own.true_p) == pytest.approx(1, abs=0.1)
    assert (studies.tos(neutral.events, "Cluster") == neutral.events_with(rows)).all()
    assert studies.efficiencies(neutral.events, "Cluster", particle="pi0").tos.value > 0.75
    pairs = neutral.rows("Photons")
    whole = pairs[(pairs.true_whole == 1) & (pairs.true_pdg == 9900001)]
    unsaturated = np.quantile(whole.mass, 0.85)  # a cell holds only 10 GeV of ET
    assert len(whole) > 5 and unsaturated == pytest.approx(20000, rel=0.1)


def test_a_converted_photon_is_still_the_signal_s(neutral):
    photons = ak.flatten(neutral.events.signal)
    converted = photons[ak.num(photons.secondary_lhcbids) > 0]
    assert ak.sum(ak.num(converted.showers) > 1) > 3
    tracks = neutral.rows("Track")
    tracks = tracks[tracks.true_signal == 1]
    assert set(abs(tracks.true_pdg).tolist()) == {11} and set(tracks.true_mother_pdg) == {22}


def test_bremsstrahlung_counts_as_its_electron(electrons):
    """A photon from before the magnet lands where the electron first pointed."""
    rows = electrons.rows("Cluster")
    rows = rows[abs(rows.true_pdg) == 11]
    chains = dict(zip(electrons.events.event.tolist(), electrons.events.decay.tolist()))
    straight = 0
    for row in rows[["event", "true_key", "eta", "phi"]].tolist():
        (own,) = (each for each in chains[row["event"]] if each["key"] == row["true_key"])
        straight += math.dist((own["eta"], own["phi"]), (row["eta"], row["phi"])) < 0.03
    assert 10 < straight < len(rows) - 10
    on_chi = studies.tos(electrons.events, "Cluster", particle="chi")
    assert (on_chi >= electrons.events_with(rows[rows.chosen == 1])).all() and on_chi.any()


def test_a_tuple_names_the_true_particles(bs):
    rows = bs.rows("Pair")
    for pdg, daughter in ((443, 13), (333, 321)):
        own = rows[(rows.true_pdg == pdg) & (rows.true_signal == 1)]
        assert ak.all(own.true_whole == 1) and set(abs(own.true_mother_pdg).tolist()) == {531}
        assert np.median(abs(own["second.true_pdg"])) == daughter
        assert np.median(own.p / own.true_p) == pytest.approx(1, abs=0.01)
    mixed = rows[(abs(rows.true_pdg) == 531) & (rows.true_signal == 1)]
    assert len(mixed) > 10 and ak.all(mixed.true_whole == 0) and ak.all(mixed.true_lifetime > 0)
    assert ak.all(rows.true_signal <= rows["first.true_signal"] * rows["second.true_signal"])
    matched = bs.events_with(rows[(rows.chosen == 1) & (rows.true_signal == 1)])
    assert (matched == studies.tos(bs.events, "Pair")).mean() > 0.94
    counted = bs.events_with(rows[rows.true_reconstructible == 1])
    assert (counted == studies.denominator(bs.events) & bs.events_with(rows)).all()


def test_a_whole_decay_is_matched_at_each_level(bs):
    rows = bs.rows("Bs")
    whole = rows[rows.true_whole == 1]
    assert len(whole) > 5 and set(abs(whole.true_pdg).tolist()) == {531}
    assert np.median(whole.mass) == pytest.approx(5367, abs=20)
    names = ("first.true_pdg", "first.second.true_pdg", "third.true_pdg", "third.true_mother_pdg")
    assert [np.median(abs(whole[name])) for name in names] == [443, 13, 321, 333]
    steps = read_csv(bs.folder / "Bs.signal.cutflow.csv")
    assert {"soft_muons", "kaons", "Bs"} < {step["step"].split(":")[0] for step in steps}
    counted = studies.denominator(bs.events)
    passed = bs.events_with(whole[whole.chosen == 1])
    assert int(steps[-1]["signal_events"]) == (passed & counted).sum() > 3
    assert (passed != studies.tos(bs.events, "Bs")).sum() < 3


def test_events_without_truth_match_nothing(rossi, bs, tmp_path):
    events = [e.remove(mdf.TRUE_PARTICLES, mdf.TRUE_VERTICES) for e in mdf.read(bs.path)[:3]]
    options = ("--sequence", bs.folder / "my.py", "--tuple=Pair", "--tuple-folder", tmp_path)
    rossi.replay_made_up(mdf.write(tmp_path / "data.mdf", events), *options)
    rows = read_tuple(tmp_path / "Pair.csv")
    assert set(rows.true_key.tolist()) == {-1} and not ak.any(rows["first.true_signal"])
    assert {row["signal_efficiency"] for row in read_csv(tmp_path / "Pair.cutflow.csv")} == {""}


def test_a_cut_flow_gives_each_cut_s_cost(bs):
    rows = bs.rows("Dimuon")
    rows = rows[(rows.true_signal == 1) & (rows.true_reconstructible == 1)]
    first, *flow, last = read_csv(bs.folder / "Dimuon.cutflow.csv")
    left = decays = int(first["signal_events"])
    assert decays == studies.denominator(bs.events).sum()
    for passed, step in enumerate(flow):
        own = rows[rows.cuts_passed >= passed]
        now = len(set(own.event.tolist()))
        counts = [int(step[f"signal_{name}"]) for name in ("events", "candidates", "lost")]
        assert counts == [now, len(own), left - now]
        left = now
    assert float(last["signal_efficiency"]) == pytest.approx(left / decays, abs=1e-4) and left


def test_the_signal_s_flow_has_the_cuts_on_the_daughters(bs):
    tracks = bs.rows("Track")
    tracks = tracks[(tracks.true_signal == 1) & (tracks.true_reconstructible == 1)]

    def with_two(rows):
        particles = np.unique(np.stack([rows.event.to_numpy(), rows.true_key.to_numpy()]), axis=1)
        return (np.unique(particles[0], return_counts=True)[1] >= 2).sum()

    steps = read_csv(bs.folder / "Dimuon.signal.cutflow.csv")
    flow = {step["step"]: int(step["signal_events"]) for step in steps}
    assert flow["tracks and clusters found"] == with_two(tracks)
    assert flow["hard: pt > min_pt"] == with_two(tracks[tracks.pt > 1500]) > 0
    assert flow["muons: muon_ids.is_muon"] < with_two(tracks)
    own = read_csv(bs.folder / "Dimuon.cutflow.csv")[1:]
    assert list(flow.values())[-len(own) :] == [int(step["signal_events"]) for step in own]


def test_exported_tuples_hold_the_trigger_s_floats(rossi, bs, tmp_path, monkeypatch):
    source = bs.folder / "Track.csv"
    assert rossi.json("export", source, "--output", tmp_path / "a.root")["rows"] > 500
    monkeypatch.setattr(tuples, "PIECE_BYTES", 1)
    export.tuple_to_parquet([source, source], tmp_path / "a.parquet")
    assert pyarrow.parquet.ParquetFile(tmp_path / "a.parquet").num_row_groups == 2
    table = pyarrow.parquet.read_table(tmp_path / "a.parquet")
    with uproot.open(tmp_path / "a.root") as file:
        tree = file["tuple"].arrays(library="np")
    for name, values in tree.items():
        assert table[name].to_numpy().tobytes() == 2 * values.tobytes()
    assert (tree["charge"].dtype, tree["pv"].dtype) == (np.float32, np.int64)
    reported = studies.candidates(bs.events, "Track").tracks[:, 0]
    for name in ("x", "tx", "ty"):
        assert tree[name][tree["chosen"] == 1].tobytes() == reported[name].to_numpy().tobytes()
    with pytest.raises(FileExistsError):
        export.tuple_to_root(source, tmp_path / "a.root")


HEADER = "run,event,row,cuts_passed,chosen,first.pt,pv"


@pytest.mark.parametrize("rows", [[], ["1,2,0,0,0,5,1", "", "1,2,1,0,0,0.1,-1", "1,2,2,0,0,nan,0"]])
def test_a_tuple_of_the_last_release_is_exported_as_a_user_saved_it(tmp_path, rows):
    (tmp_path / "a.csv").write_bytes("\r\n".join([HEADER, *rows, ""]).encode("utf-8-sig"))
    export.tuple_to_root(tmp_path / "a.csv", tmp_path / "a.root")
    with uproot.open(tmp_path / "a.root") as file:
        values = file["tuple"]["first_pt"].array(library="np")
    np.testing.assert_array_equal(values, np.float32([5, 0.1, "nan"] if rows else []))


@pytest.mark.parametrize(
    "text",
    ["", "step,events\ninput,1\n", f"{HEADER}\n1,2,0,0,0,5,1\n1,2", f"{HEADER}\n1,2,0,0,0,x,1"],
)
def test_what_is_no_tuple_is_refused(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=r"a\.csv is no (sound )?tuple"):
        export.tuple_to_parquet(tmp_path / "a.csv", tmp_path / "a.parquet")
    assert not (tmp_path / "a.parquet").exists()

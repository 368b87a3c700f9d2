"""A mask hides a source that exists, or is refused."""

import mdf
import pytest

DETECTORS = {"old": (), "run3": ("--run3-cabling",)}
KINDS = {
    mdf.VELO_CLUSTERS: "velo_clusters",
    mdf.VELO_PIXELS: "velo_pixels",
    mdf.UT: "ut",
    mdf.SCIFI: "scifi",
    mdf.MUON: "muon",
    mdf.ECAL_PACKED: "ecal",
    mdf.CALO: "ecal",
}


@pytest.fixture(scope="module")
def events(rossi, tmp_path_factory):
    folder = tmp_path_factory.mktemp("masks")
    for name, options in DETECTORS.items():
        rossi("simulate", "--events=2", "--pileup=20", *options, "--output", folder / name)
    return folder


@pytest.mark.parametrize(
    ("detector", "mask"),
    [
        *(("old", f"{kind}:9999") for kind in sorted({*KINDS.values(), "plume"})),
        *(("old", mask) for mask in ("scifi:240", "velo_clusters:208", "muon:10", "ecal:28")),
        *(
            ("run3", mask)
            for mask in ("scifi:12", "ut:0x3803", "velo_pixels:0x1068", "ecal:0x5FFF")
        ),
    ],
)
def test_a_source_that_does_not_exist_is_refused(rossi, events, detector, mask):
    options = (*DETECTORS[detector], "--set", f"masked_sources=muon:1,{mask}")
    done = rossi("replay", events / detector, *options, status=2)
    assert f"masked_sources: there is no such source as {mask.split(':')[0]}:" in done.stderr


def test_it_is_refused_in_yaml_and_for_a_detector_that_is_not_read(rossi, events, tmp_path):
    (tmp_path / "my.yaml").write_text("format: 1\nmasked_sources: scifi:9999\nalgorithms: []")
    done = rossi("replay", events / "old", "--sequence", tmp_path / "my.yaml", status=2)
    assert "no such source as scifi:9999" in done.stderr


def mask_of_all(path):
    banks = mdf.read(path)[0].of_type(*KINDS)
    return "masked_sources=" + ",".join(f"{KINDS[bank.type]}:{bank.source}" for bank in banks)


@pytest.mark.parametrize("detector", [*DETECTORS, "real"])
def test_every_source_that_sends_a_bank_can_be_masked(rossi, request, events, detector):
    path, options = events / detector, DETECTORS.get(detector)
    if detector == "real":
        path = request.getfixturevalue("samples") / "minbias.mdf"
        options = request.getfixturevalue("geometry")
    summary = rossi.json("replay", path, *options, "--set", mask_of_all(path))
    assert not any(rows for table, rows in summary["counts"].items() if "hits" in table)


@pytest.mark.parametrize(
    ("detector", "as_sent", "other_form"),
    [
        ("old", "ut:4", "ut:0x2803"),
        ("old", "muon:3", "muon:0x6803"),
        ("run3", "velo_clusters:0x1806", "velo_clusters:12"),
    ],
)
def test_a_board_is_hidden_under_either_form_of_its_id(
    rossi, events, detector, as_sent, other_form
):
    def counts(mask):
        options = (*DETECTORS[detector], "--set", f"masked_sources={mask}")
        return rossi.json("replay", events / detector, *options)["counts"]

    assert counts(other_form) == counts(as_sent) != counts("")

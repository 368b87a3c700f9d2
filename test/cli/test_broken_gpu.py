"""Under `auto`, a card that does not start is never passed over in silence."""

import pytest
from conftest import BUILD
from daq import small_events
from test_backends import devices, make_home, modules, stand_in  # noqa: F401


@pytest.fixture(params=["cuda", "hip"])
def one_driver(request, stand_in):  # noqa: F811
    other = "HIP" if request.param == "cuda" else "CUDA"
    return {**stand_in, f"ROSSI_{other}_DRIVER": "/no/driver.so"}


@pytest.fixture(params=["init", "load_module", "create_queue", "old driver", "module", "device"])
def broken(request, one_driver, modules, tmp_path):  # noqa: F811
    """The environment and the options of a failure, and words of its cause."""
    if request.param == "old driver":
        drivers = {
            name: "libm.so.6"
            for name, file in one_driver.items()
            if file.endswith(("/cuda.so", "/hip.so"))
        }
        return {**one_driver, **drivers}, (), "too old"
    if request.param == "module":
        home = make_home(tmp_path / "home", modules - {"velo_decode"})
        return {**one_driver, "ROSSI_HOME": str(home)}, (), "is missing"
    if request.param == "device":
        return one_driver, ("--device", 2), "the driver sees 2"
    return {**one_driver, "STAND_IN_FAIL": f"{request.param}:1"}, (), "injected failure"


def test_daemon_does_not_start_without_its_card(farm, broken):
    env, options, cause = broken
    daemon = farm.daemon("--backend", "auto", *options, env=env)
    daemon.await_log("rossi: ")
    assert cause in daemon.log and "--backend cpu" in daemon.log
    daemon.finish(status=2)
    assert farm.running_daemon("--backend", "cpu", *options, env=env).terminate()


@pytest.mark.parametrize("command", ["replay", "bench", "diff"])
def test_other_commands_say_why_they_take_the_cpu(farm, broken, command):
    env, options, cause = broken
    done = farm.rossi(
        *(command, farm.file(small_events(3)), "--sequence", farm.sequence, *options),
        *(("--against", "cpu-scalar") if command == "diff" else ()),
        env=env,
    )
    assert done.stderr.count("running on cpu-") == 1 and cause in done.stderr


def test_clue_says_why_it_takes_the_cpu(farm, one_driver, tmp_path):
    (points := tmp_path / "points.csv").write_text("x,y,layer,weight\n0,0,0,1\n")
    home = make_home(tmp_path / "home", [])
    (home / "plugins").symlink_to(BUILD / "share/rossi/plugins")
    cuts = ("--dc=5", "--rhoc=8", "--deltac=5", "--deltao=10")
    done = farm.rossi(
        "clue",
        points,
        *cuts,
        "--output",
        tmp_path / "clusters.csv",
        env={**one_driver, "ROSSI_HOME": str(home)},
    )
    assert "since the GPU does not start" in done.stderr


def test_driver_on_a_machine_without_a_card_is_no_fault(farm, one_driver):
    env = {**one_driver, "STAND_IN_NO_CARD": "1", "CUDA_VISIBLE_DEVICES": ""}
    assert farm.running_daemon("--backend", "auto", env=env).terminate()
    command = ("replay", farm.file(small_events(3)), "--sequence", farm.sequence)
    assert farm.rossi(*command, env=env).stderr == ""

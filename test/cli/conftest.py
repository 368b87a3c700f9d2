"""Fixtures for tests that run the program as a user does."""

import compileall
import csv
import fcntl
import gzip
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ROSSI_BUILD", ROOT / "build")).resolve()
SAMPLES = Path(os.environ.get("ROSSI_SAMPLES", ROOT.parent / "shared" / "data")).resolve()
PYTHON_PACKAGE = BUILD / "share" / "rossi" / "python"
sys.path[:0] = [str(PYTHON_PACKAGE), str(ROOT / "scripts/plugins"), str(ROOT / "scripts/figures")]


def pytest_configure(config):
    """Hundreds of tests start Python, which would compile the package anew each time."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(PYTHON_PACKAGE, quiet=2)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its threads spin, and the cores are taken


class Rossi:
    """Runs the program. Every call checks the exit status, which is 0 unless given or None."""

    program = BUILD / "rossi"

    def __call__(self, *arguments, status=0, env=None, **options):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            capture_output=True,
            text=True,
            timeout=600,
            env={**os.environ, **(env or {})},
            **options,
        )
        assert status is None or done.returncode == status, done.stderr
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def replay_made_up(self, *arguments, status=0):
        """The summary for events that stand for no real run, and so may well raise an alarm."""
        done = self("replay", *arguments, "--json", status=None)
        assert done.stdout, done.stderr
        summary = json.loads(done.stdout)
        assert done.returncode == (1 if summary["alarms"] else status), done.stderr
        return summary


def read_csv(path):
    """The rows of a dump or of an expected table, as dictionaries of strings."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        return list(csv.DictReader(file))


def build_plugin(source, folder, *options):
    """Builds a CMake project with the kit, for the CPU only, and returns `folder`."""
    options = (f"-DCMAKE_PREFIX_PATH={BUILD}", "-DROSSI_CUDA=OFF", "-DROSSI_HIP=OFF", *options)
    for arguments in (["-S", source, "-B", folder, "-G", "Ninja", *options], ["--build", folder]):
        done = subprocess.run(["cmake", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return folder


@pytest.fixture(scope="session")
def rossi():
    return Rossi()


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """once(key, fill) gives a folder that `fill` has filled, once for all of pytest's workers."""
    base = tmp_path_factory.getbasetemp()
    shared = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "shared"

    def folder_of(key, fill):
        folder = shared / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "done").exists():
                fill(folder)
                (folder / "done").touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def simulated(rossi, once):
    """The file of `rossi simulate` with these options. Tests share it, and must not change it."""

    def file_of(*options):
        def fill(folder):
            rossi("simulate", *options, "--output", folder / "events.mdf", "--force")

        return once(("simulate", *map(str, options)), fill) / "events.mdf"

    return file_of


@pytest.fixture(scope="session")
def beauty(simulated):
    """Bs -> phi phi at the usual pile-up, by polarity: the sample of test_physics.py's bounds."""
    return lambda polarity="down": simulated(
        "--process=bs2phiphi", "--events=120", f"--polarity={polarity}", "--seed=43"
    )


@pytest.fixture(scope="session")
def busy_event(simulated):
    """Ten times the usual pile-up."""
    return simulated("--pileup=76", "--events=1")


@pytest.fixture(scope="session")
def samples():
    """The folder of real samples. Without it the test is skipped, or fails under CI."""
    if not (SAMPLES / "minbias.mdf").exists():
        message = f"no real samples in {SAMPLES}: set ROSSI_SAMPLES to their folder"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)
    return SAMPLES


@pytest.fixture(scope="session")
def geometry(samples):
    """The options that select the real geometry."""
    return ("--geometry", samples / "geometry")


@pytest.fixture(scope="session")
def given(rossi, tmp_path_factory, once):
    """Triggers rows that a test has made."""
    from given_rows import Given  # which imports this file

    return Given(rossi, tmp_path_factory, once)


@pytest.fixture
def farm(rossi, tmp_path):
    """Starts daemons and feeders."""
    from daq import Farm  # only these tests need pyzmq

    farm = Farm(rossi, tmp_path)
    with farm.cleanup:
        yield farm


@pytest.fixture
def browser(tmp_path):
    """Headless Chromium. Without it the test is skipped, or fails under CI."""
    from selenium import webdriver

    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not program or not driver:
        message = "no browser: install chromium and chromium-driver"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(message)
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ("headless", "no-sandbox", "no-proxy-server", "disable-background-networking"):
        options.add_argument(f"--{flag}")
    options.add_argument(f"--user-data-dir={tmp_path / 'browser'}")
    options.add_argument("--window-size=1400,1200")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


@pytest.fixture(scope="session")
def stand_in_home(rossi, tmp_path_factory):
    """The shipped files with empty GPU modules, since a stand-in driver runs the `simt` kernels."""
    if "simt" in rossi.json("devices")["unavailable"]:
        pytest.skip("this build has no simt kernels")
    home, share = tmp_path_factory.mktemp("home"), BUILD / "share/rossi"
    for part in share.iterdir():
        if part.name not in ("cuda", "hip", "plugins"):
            (home / part.name).symlink_to(part)
    (home / "plugins").mkdir()
    plugins = [shutil.copy(plugin, home / "plugins") for plugin in share.glob("plugins/*.so")]
    kernels = rossi.json("devices", *(f"--plugin={plugin}" for plugin in plugins))["kernels"]
    for folder in (home, *(Path(f"{plugin}.modules") for plugin in plugins)):
        for vendor, extension in (("cuda", "fatbin"), ("hip", "hsaco")):
            (folder / vendor).mkdir(parents=True)
            for kernel in kernels:
                (folder / vendor / f"{kernel['module']}.{extension}").touch()
    return home


@pytest.fixture
def same_on_every_back_end(rossi, request, tmp_path):
    """Checks that a command writes the same --output wherever it can run here."""

    def check(*arguments):
        names = {device["backend"] for device in rossi.json("devices")["devices"]}
        runs = [(name, {}) for name in names]
        if "simt" in names:
            runs += [("simt", {"ROSSI_SIMT": f"fibres=64,warp={warp}"}) for warp in (32, 64)]
            driver, home = BUILD / "test/stand_in/cuda.so", request.getfixturevalue("stand_in_home")
            runs += [("cuda", {"ROSSI_CUDA_DRIVER": str(driver), "ROSSI_HOME": str(home)})]
        outputs = set()
        for name, env in runs:
            rossi(*arguments, "--backend", name, "--output", tmp_path / "same", "--force", env=env)
            outputs.add((tmp_path / "same").read_bytes())
        assert len(outputs) == 1

    return check

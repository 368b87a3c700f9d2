"""scripts/layers.py, which scripts/lint.sh runs on the tree, finds each kind of breach."""

import shutil
import subprocess
import sys

import pytest
from conftest import ROOT

HEADERS = """main/trigger/job.h stream/declare.h stream/pool.h device/model/velo.h
device/velo/filter.h host/sim/event.h docs/architecture.md"""


@pytest.fixture
def check(tmp_path):
    def run(name, text, **others):
        files = dict.fromkeys(HEADERS.split(), "") | others | {name: text}
        for path, content in files.items():
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_text(content)
        shutil.copy(ROOT / "docs/architecture.md", tmp_path / "docs")
        command = [sys.executable, ROOT / "scripts/layers.py", tmp_path]
        return subprocess.run(command, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        (
            "host/io/a.c",
            '/* a\n */\n#include "main/trigger/job.h"',
            ":3: host/io/ may not include main/",
        ),
        (
            "host/io/a.c",
            '#include "../../main/trigger/job.h"',
            "may not include main/trigger/job.h",
        ),
        ("host/sim/a.h", "#  include <device/velo/filter.h>", "may not include device/velo/"),
        ("device/ut/a.c", '#include "stream/pool.h"', "may not include stream/pool.h"),
        ("device/model/a.h", '#include "device/velo/filter.h"', "may not include device/velo/"),
        ("stream/a.c", '#include "device/model/velo.h"', "may not include device/model/"),
        ("stream/a.c", "if (kind == RAW_UT) return;", "names the detector 'ut'"),
        ("zmq/a.c", "SciFiHits hits;", "names the detector 'scifi'"),
        ("device/velo/a.c", "#ifdef __CUDACC__", "names the back end 'cudacc'"),
        ("device/velo/a.c", "if (LANES == 1) return;", "asks how wide its vectors are"),
        ("plugins/clue/a.c", "x = _mm512_add_ps(a, b);", "names the back end 'mm512'"),
        ("main/output/a.c", '#include "main/trigger/job.h"', "may not include main/trigger/"),
        ("main/trigger/a.c", '#include "host/sim/event.h"', "may not include host/sim/"),
        ("extras/a.c", "", "its folder is not in the table"),
    ],
)
def test_a_breach_is_found(check, name, text, fault):
    done = check(name, text)
    assert done.returncode == 1 and done.stdout.startswith(name) and fault in done.stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "device/ut/a.c",
            '#include "stream/declare.h"\n#include "device/velo/filter.h"\nint chip;',
        ),
        ("stream/a.c", '#include <stdio.h>\n/* of the VELO */ char q = \'"\', *output = "scifi";'),
        ("main/output/a.c", '#include "stream/pool.h"\nVeloHits on_cuda;'),
    ],
)
def test_what_the_rules_allow_passes(check, name, text):
    done = check(name, text)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_circle_of_files_is_found(check):
    others = {"main/trigger/job.c": '#include "main/trigger/loop.h"'}
    done = check("main/trigger/loop.h", '#include "main/trigger/job.h"', **others)
    assert done.returncode == 1 and "in a circle" in done.stdout

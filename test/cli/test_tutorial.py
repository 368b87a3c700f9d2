"""Does what docs/tutorial.md says."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import BUILD, PYTHON_PACKAGE, ROOT


def test_the_tutorial_leads_to_a_rate_an_efficiency_and_a_peak(tmp_path):
    text = (ROOT / "docs" / "tutorial.md").read_text()
    for name, code in re.findall(r"Save this as `(\S+)`:\s+```python\n(.*?)```", text, re.S):
        (tmp_path / name).write_text(code)
    commands = "".join(re.findall(r"```sh\n(.*?)```", text, re.S))
    path = os.pathsep.join([str(BUILD), str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-euc", commands],
        cwd=tmp_path,
        env={**os.environ, "PATH": path, "PYTHONPATH": str(PYTHON_PACKAGE)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")

    def printed(label):
        return float(re.search(rf"^{label}: ([\d.]+)", done.stdout, re.M)[1])

    assert printed("rate") < 2000
    assert 3 < printed("on the signal itself") <= printed("efficiency") < 60
    assert printed("peak") == pytest.approx(1865, abs=10)
    assert "algorithms.MyD0.properties.min_" in done.stdout
    assert "m(Kπ) and m(πK) of MyD0" in (tmp_path / "report.html").read_text()

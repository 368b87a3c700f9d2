"""The packages that analysis needs and sequences do not."""

from __future__ import annotations

import importlib.util
import sys
import sysconfig
from pathlib import Path


class MissingExtraError(ImportError):
    """Says what to install."""


def how_to_install(packages: str) -> str:
    managed = Path(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED").exists()
    if managed and sys.prefix == sys.base_prefix:  # pip would refuse
        return (
            f"run `{sys.executable} -m venv --system-site-packages DIR && "
            f"DIR/bin/pip install {packages}`, and set ROSSI_PYTHON to DIR/bin/python"
        )
    return f"run `{sys.executable} -m pip install {packages}`"


def require(purpose: str, *packages: str) -> None:
    missing = [name for name in packages if importlib.util.find_spec(name) is None]
    if missing:
        raise MissingExtraError(
            f"{purpose} needs packages that are not installed: {how_to_install(' '.join(missing))}"
        )

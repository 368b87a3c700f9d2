"""The packages that analysis needs and sequences do not."""

from __future__ import annotations

import importlib.util
import sys


class MissingExtraError(ImportError):
    """Says what to install."""


def require(purpose: str, *packages: str) -> None:
    missing = [name for name in packages if importlib.util.find_spec(name) is None]
    if missing:
        raise MissingExtraError(
            f"{purpose} needs packages that are not installed: "
            f"run `{sys.executable} -m pip install {' '.join(missing)}`"
        )

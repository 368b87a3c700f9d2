"""In a wheel this is share/rossi/python/rossi.py, where the program looks for its Python package.

It gives way to the package, which lies above, without putting all of site-packages on the path:
the interpreter may be that of another environment.
"""

import importlib.util
import sys
from pathlib import Path

spec = importlib.util.spec_from_file_location("rossi", Path(__file__).parents[3] / "__init__.py")
assert spec and spec.loader
sys.modules["rossi"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["rossi"])

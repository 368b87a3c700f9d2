#!/usr/bin/env bash
# Checks the format, the layers, the lint and the types of all code. Run it after a build.
source "$(dirname "$0")/common.sh"

install_list ci.txt
use_python_packages python-lint.txt
cd "$root"

git ls-files -z '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
python scripts/layers.py
ruff format --check .
ruff check .
# The built package is the source package with its generated modules.
MYPYPATH=$build/share/rossi/python mypy "$build/share/rossi/python/rossi" sequences \
  configuration/migrations python/*.py packaging scripts
# The analyser chases pointers through a large heap, which huge pages make quicker.
GLIBC_TUNABLES=glibc.malloc.hugetlb=1 python scripts/tidy.py "$build"

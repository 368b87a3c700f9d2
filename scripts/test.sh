#!/usr/bin/env bash
# Installs what is missing, builds Rossi and runs the tests. Arguments go to pytest.
# Tests on real events read them from $ROSSI_SAMPLES, and are skipped without them.
source "$(dirname "$0")/common.sh"

build_rossi
install_list test.txt
use_python_packages python-test.txt
cd "$root"
ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure
# One worker more than the cores, since tests of daemons and clusters spend time waiting.
ROSSI_BUILD=$build python -m pytest --quiet -rsfE --numprocesses $(($(nproc) + 1)) --dist worksteal "$@"

#!/usr/bin/env bash
# Runs tests under a sanitizer, in a build of its own.
#   scripts/sanitize.sh address        with UBSan: the C tests, and those that feed in bad input
#   scripts/sanitize.sh address all    every test, which takes several times as long
#   scripts/sanitize.sh thread         the kernels on `simt`, and the streams
source "$(dirname "$0")/common.sh"
cd "$root"
build=$build/${1:?address or thread}
export ROSSI_BUILD=$build
export ROSSI_CMAKE_OPTIONS="-DCMAKE_BUILD_TYPE=Debug -DROSSI_CUDA=OFF -DROSSI_HIP=OFF"

if [[ $1 == address ]]; then
  ROSSI_CMAKE_OPTIONS+=" -DROSSI_SANITIZE=address,undefined -DROSSI_BUILDS=avx2;simt"
  [[ ${2:-} == all ]] && exec scripts/test.sh
  exec scripts/test.sh test/cli/test_{files,inspect,replay,merge,daemon_protocol,*decod*}.py
fi

ROSSI_CMAKE_OPTIONS+=" -DROSSI_SANITIZE=thread -DROSSI_BUILDS=simt"
build_rossi rossi test_primitives
ctest --test-dir "$build" --output-on-failure -R 'primitives|missing_sync'
# The whole trigger, with every barrier, on two streams and two blocks at once. A race makes the program fail.
events=$build/events.mdf
"$build/rossi" simulate --process b2kstmumu --pileup 2 --events 4 --seed 1 --output "$events" --force
ROSSI_SIMT=fibres=64,warp=32,blocks=2 "$build/rossi" replay "$events" --backend simt --streams 2 --batch 2 \
  --dump "$build/dump" --force --keep-all --output /dev/null --json >/dev/null
echo "No race."

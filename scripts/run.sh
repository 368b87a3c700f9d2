#!/usr/bin/env bash
# Installs what is missing, builds Rossi and runs it.
#   scripts/run.sh                        the demo: simulates events and triggers them
#   scripts/run.sh FILE... [OPTION...]    triggers files, as `rossi replay`
#   scripts/run.sh COMMAND ...            any command of `rossi`
source "$(dirname "$0")/common.sh"

build_rossi rossi gpu_modules manual
if (($# == 0)); then
  set -- demo
elif [[ -f $1 || $1 == *[./]* ]]; then
  set -- replay "$@"
fi
exec "$build/rossi" "$@"

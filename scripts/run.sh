#!/usr/bin/env bash
# Installs what is missing, builds Rossi and runs it.
#   scripts/run.sh                        the demo: simulates events and triggers them
#   scripts/run.sh FILE... [OPTION...]    triggers files, as `rossi replay`
#   scripts/run.sh COMMAND ...            any command of `rossi`
source "$(dirname "$0")/common.sh"

# The widest vectors that the processor has, by the conditions of stream/backend/cpu.c.
widest_build() {
  has() { for flag; do grep -qw "$flag" /proc/cpuinfo || return; done; }
  if [[ $(uname -m) == aarch64 ]]; then
    echo neon
  elif has avx2 fma bmi2 avx512{f,bw,dq,vl}; then
    echo avx512
  elif has avx2 fma bmi2; then
    echo avx2
  fi
}

# A first build has only what this machine will run. scripts/test.sh adds the rest.
if ! is_configured; then
  options=(-DROSSI_TESTS=OFF -DROSSI_BUILDS="$(widest_build)" "$(few_cuda_architectures)")
  nvidia-smi --list-gpus &>/dev/null || options+=(-DROSSI_CUDA=OFF)
  [[ -e /dev/kfd ]] || options+=(-DROSSI_HIP=OFF)
  mkdir -p "$build"
  touch "$build/narrowed"
  configure "${options[@]}"
fi
compile rossi gpu_modules manual

if (($# == 0)); then
  set -- demo
elif [[ -f $1 || $1 == *[./]* ]]; then
  set -- replay "$@"
fi
exec "$build/rossi" "$@"

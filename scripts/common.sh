# Shared by the scripts of this folder, which source it.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${ROSSI_BUILD:-$root/build}

# Installs those of the Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "Not Debian or Ubuntu: make sure that you have the equivalents of: $*" >&2
    return
  fi
  local missing=() package sudo=
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || sudo=sudo
  $sudo apt-get update -qq >&2
  $sudo env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# install_list FILE...: the packages that files of scripts/packages/ list.
install_list() {
  # shellcheck disable=SC2046
  install_packages $(cd "$root/scripts/packages" && sed 's/#.*//' "$@")
}

# build_rossi [TARGET...]. $ROSSI_CMAKE_OPTIONS holds any further options for CMake.
build_rossi() {
  install_list build.txt
  if [[ ! -f $build/build.ninja && ! -f $build/Makefile ]]; then
    # shellcheck disable=SC2086
    cmake -S "$root" -B "$build" -G Ninja ${ROSSI_CMAKE_OPTIONS:-} >&2
  fi
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" \
    ${1:+--target "$@"} >&2
}

# Makes a Python environment with the packages of a requirements file, and puts it on the path.
use_python_packages() {
  local environment=${ROSSI_VENV:-$root/build/venv} requirements=$root/scripts/packages/$1
  [[ -x $environment/bin/pip ]] || python3 -m venv "$environment"
  if ! cmp -s "$requirements" "$environment/$1"; then
    "$environment/bin/pip" install --quiet --disable-pip-version-check -r "$requirements" >&2
    cp "$requirements" "$environment/$1"
  fi
  PATH=$environment/bin:$PATH
}

# The oldest Python that pyproject.toml declares, from conda-forge.
oldest_python=$root/build/oldest-python/bin/python
install_oldest_python() {
  [[ -x $oldest_python ]] || quietly micromamba create --yes --prefix "${oldest_python%/bin/*}" \
    --override-channels --channel conda-forge python=3.9
}

# Runs a command, and shows what it printed only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { printf '%s\nFailed: %s\n' "$output" "$*" >&2; return 1; }
}

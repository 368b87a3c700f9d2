#!/usr/bin/env bash
# Tries what scripts/release.sh made, in dist/ or $ROSSI_DIST, and the commit that is checked out.
#   scripts/check-release.sh [CHECK...]
#
#   quick    the wheel in a new environment, and the Debian package unpacked, on this machine
#   alarms   the packaged program on 30,000 events: none may raise an alarm, and each fault must
#   wheel    the wheel, then its extras and `rossi train`, with no compiler or C libraries installed
#   deb      the Debian package, with its unit, man page and completions, and its removal
#   service  its unit under systemd, in a QEMU guest, on the events of $ROSSI_SAMPLES
#   git      pip on a git URL: its refusals, its build, and a plug-in built with its kit
#   sdist    pip on the source archive
#   readme   scripts/run.sh and scripts/test.sh, with no compiler at the start
#
# All but `quick` run by default. From `wheel` on, each gets a new minimal root of this machine's
# Debian release, from $ROSSI_MIRROR or debootstrap's own, and so needs to be run as root.
# $ROSSI_DEMO_EVENTS shortens the demo.
source "$(dirname "$0")/common.sh"
dist=$(realpath -m "${ROSSI_DIST:-$root/dist}")
samples=${ROSSI_SAMPLES:-$root/../shared/data}
(($#)) || set -- alarms wheel deb service git sdist readme
scratch=$(mktemp -d -p "${TMPDIR:-/var/tmp}")
trap clean_up EXIT

clean_up() {
  if [[ -d $scratch/root ]]; then
    echo "The root of the check that failed is kept in $scratch/root." >&2
  else
    rm -rf --one-file-system "$scratch"
  fi
}

fail() {
  echo "$*" >&2
  exit 2
}

check_quick() {
  local installed=("$root/packaging/check/installed.py" --events 20 --gpu)
  python3 -m venv --without-pip "$scratch/venv"
  use_python_packages python-release.txt
  pip --python "$scratch/venv/bin/python" install --quiet --no-index --no-compile "$dist"/*.whl
  "$scratch/venv/bin/python" "${installed[@]}" --libraries "$scratch/venv"
  dpkg-deb --extract "$dist"/*.deb "$scratch/deb"
  PYTHONPATH=$scratch/deb/usr/lib/python3/dist-packages \
    /usr/bin/python3 "${installed[@]}" "$scratch/deb/usr"
}

check_alarms() {
  local real=()
  [[ ! -d $samples/geometry ]] || real=(--samples "$samples")
  dpkg-deb --extract "$dist"/*.deb "$scratch/alarms"
  python3 "$root/scripts/alarms.py" "$scratch/alarms/usr/bin/rossi" "${real[@]}"
}

make_minimal_root() {
  local minimal=$scratch/minimal
  install_packages debootstrap git
  quietly debootstrap --variant=minbase --include=ca-certificates \
    "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$minimal" ${ROSSI_MIRROR:+"$ROSSI_MIRROR"}
  # It reaches packages as this machine does, and starts no service.
  cp -rL /usr/local/share/ca-certificates "$minimal/usr/local/share"
  quietly chroot "$minimal" update-ca-certificates
  cp /etc/hosts "$minimal/etc"
  printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$minimal/usr/sbin/policy-rc.d"
  echo force-unsafe-io >"$minimal/etc/dpkg/dpkg.cfg.d/scratch"

  mkdir "$minimal/release"
  [[ ! -d $dist ]] || cp -r "$dist" "$minimal/release/dist"
  cp -r "$root/packaging/check" "$minimal/release"
  # Not shallow: git 2.39 would then start processes without end in pip's partial clone.
  git -c advice.detachedHead=false clone --quiet "file://$root" "$minimal/release/rossi"
}

# Mounts and processes end with the check, since it has namespaces of its own.
check_in_root() {
  local name variables=(HOME=/root PATH=/usr/sbin:/usr/bin LANG=C.UTF-8
    DEBIAN_FRONTEND=noninteractive PIP_CERT=/etc/ssl/certs/ca-certificates.crt)
  for name in http_proxy https_proxy no_proxy PIP_INDEX_URL CMAKE_BUILD_PARALLEL_LEVEL \
    ROSSI_DEMO_EVENTS; do
    [[ -z ${!name:-} ]] || variables+=("$name=${!name}")
  done
  [[ -d $scratch/minimal ]] || make_minimal_root
  cp -a "$scratch/minimal" "$scratch/root"
  [[ $1 != service ]] || cp -rL "$samples"/{geometry,minbias_scifi_v6.mdf} "$scratch/root/release"
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child sh -ec '
    mount -t proc proc "$0/proc"
    mount -t sysfs -o ro sysfs "$0/sys"
    mount -t tmpfs tmpfs "$0/dev/shm"
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$0/dev/pts"
    exec chroot "$0" env -i "$@"' "$scratch/root" "${variables[@]}" /release/check/in-root.sh "$1"
  rm -rf --one-file-system "$scratch/root"
}

for check; do
  [[ $check =~ ^(quick|alarms|wheel|deb|service|git|sdist|readme)$ ]] || fail "There is no check '$check'."
  [[ $check =~ quick|alarms ]] || ((EUID == 0)) || fail "The check '$check' must be run as root."
  [[ $check =~ git|readme || -f $dist/SHA256SUMS ]] || fail "Run scripts/release.sh first."
done
passed=()
for check; do
  echo "== $check"
  if [[ $check == service && ! -d $samples/geometry ]]; then
    [[ -z ${CI:-} ]] || fail "The check 'service' needs the real samples: set ROSSI_SAMPLES."
    echo "Skipped: no real samples in $samples. Set ROSSI_SAMPLES to their folder."
    continue
  fi
  if [[ $check =~ quick|alarms ]]; then "check_$check"; else check_in_root "$check"; fi
  passed+=("$check")
done
echo "All is well with: ${passed[*]}"

#!/usr/bin/env bash
# Makes the wheel, the source archive and the Debian package. It needs nvcc and hipcc.
#   scripts/release.sh [FOLDER]    into dist/ unless FOLDER is given
# It builds in build/release, or packs the build in $ROSSI_BUILD. $DEBFULLNAME and $DEBEMAIL name the
# package's maintainer. scripts/check-release.sh then tries what it made.
source "$(dirname "$0")/common.sh"
umask 022
dist=$(realpath -m "${1:-$root/dist}")
build=$(realpath -m "${ROSSI_BUILD:-$root/build/release}")
ROSSI_CMAKE_OPTIONS="-DROSSI_CUDA=ON -DROSSI_HIP=ON -DROSSI_TESTS=OFF
                     -UROSSI_CUDA_ARCHITECTURES ${ROSSI_CMAKE_OPTIONS:-}"

build_rossi rossi gpu_modules manual
quietly "$root/scripts/kernel-resources" "$build"
install_list release.txt
use_python_packages python-release.txt
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir made

quietly cpack --config "$build/CPackConfig.cmake" -B debian \
  ${DEBEMAIL:+-D "CPACK_DEBIAN_PACKAGE_MAINTAINER=${DEBFULLNAME:-Rossi} <$DEBEMAIL>"}
mv debian/*.deb made

quietly python -m build --no-isolation --sdist --outdir made "$root"

quietly python -m build --no-isolation --wheel --outdir plain "$root" \
  --config-setting cmake.define.ROSSI_BUILT="$build"
quietly auditwheel repair --zip-compression-level 0 --wheel-dir repaired plain/*.whl
quietly wheel unpack --dest unpacked repaired/*.whl
python "$root/packaging/wheel/notices.py" "$build/rossi" unpacked/*
quietly wheel pack --dest-dir made unpacked/*

(cd made && sha256sum rossi* >SHA256SUMS)
mkdir -p "$dist"
rm -f "$dist"/rossi{-*.whl,-*.tar.gz,_*.deb} # of another version
cp made/* "$dist"
cd made && du -h -- rossi*

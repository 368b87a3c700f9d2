# `cpack` in the build folder makes the Debian package.
set(here ${CMAKE_CURRENT_LIST_DIR})
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${here}/layout.cmake)

set(CPACK_PACKAGE_NAME rossi)
set(CPACK_PACKAGE_CONTACT "The Rossi developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "first-level software trigger for the LHCb detector")
set(CPACK_PACKAGE_DESCRIPTION
"Rossi reads LHCb's raw events, reconstructs each in full on a GPU or a CPU,
and writes those that a line accepts. This package holds the program with its
sequences and GPU modules, the Python package, the kit for plug-ins, and a
systemd unit for the daemon.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "python3 (>= 3.9)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, gcc, make, python3-numpy, python3-scipy, python3-venv")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${here}/postinst ${here}/prerm ${here}/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
